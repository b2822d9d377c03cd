import type { Settings } from '../../../inputs/settings.js';
import type { Subject } from '../../../kube/access.js';
import type { KubeApi } from '../../../kube/api.js';
import { messageOf } from '../../../model/errors.js';
import { type Finding, fault, ok } from '../../../model/finding.js';
import type { Pool } from '../../../model/pool.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { withTraits } from '../../../providers/config.js';
import { listSnapshot, readFleet } from '../../../providers/fleet.js';
import { resolvePools } from '../../../providers/pools.js';
import { withClusterProvider } from '../../../providers/recognise.js';
import { detectProvider } from '../../../providers/registry.js';
import { count } from '../../output/words.js';
import { checkPermissions } from './permissions.js';
import { checkPools } from './pools.js';
import { checkPrices } from './prices.js';
import { checkRivals, listPrograms } from './rivals.js';
import { checkTemporal } from './temporal.js';

export type Diagnosis = (Finding & { readonly check: string })[];

interface Options {
  readonly subject: Subject;
  readonly dryRun: boolean;
  /** There is no config, so the provider that suits the cluster is checked. */
  readonly guessProvider: boolean;
}

/** Runs every check that the earlier ones leave possible. It changes nothing. */
export async function diagnose(api: KubeApi, settings: Settings, options: Options): Promise<Diagnosis> {
  const diagnosis: Diagnosis = [];
  async function run(check: string, ifItFails: string, findings: () => Promise<Finding[]>): Promise<void> {
    const found = await findings().catch((error: unknown) => [fault(messageOf(error), ifItFails)]);
    diagnosis.push(...found.map((finding) => ({ check, ...finding })));
  }

  let { config } = settings;
  let snapshot = undefined as Snapshot | undefined;
  await run('cluster', 'Check the kubeconfig, its context and your rights.', async () => {
    snapshot = await listSnapshot(api);
    config = options.guessProvider
      ? withTraits({ ...config, provider: detectProvider(snapshot)?.provider })
      : withClusterProvider(config, snapshot);
    return [ok(`${api.server}: ${count(snapshot.nodes.length, 'node')}, ${count(snapshot.pods.length, 'pod')}`)];
  });
  await run(
    'permissions',
    'Check the kubeconfig. Asking about a service account takes the right to create subjectaccessreviews.',
    () => checkPermissions(api, config, options),
  );
  await run('temporal', 'Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the credentials.', () =>
    checkTemporal(api, config),
  );
  if (!snapshot) return diagnosis;

  const seen = snapshot;
  let pools: Pool[] = [];
  await run(
    'provider',
    `Check that the controller behind ${config.provider} is installed, and may be read.`,
    async () => {
      const withFleet = config.provider ? { ...seen, fleet: await readFleet(api, config) } : seen;
      pools = resolvePools(withFleet, config);
      return checkPools(seen, config, pools);
    },
  );
  await run('prices', 'Check the catalog.', () => checkPrices({ ...settings, config }, seen, pools));
  await run('rivals', 'Check your rights.', async () =>
    checkRivals({ snapshot: seen, config, pools, dryRun: options.dryRun, programs: await listPrograms(api) }),
  );
  return diagnosis;
}
