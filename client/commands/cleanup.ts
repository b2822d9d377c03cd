import { setTimeout as sleep } from 'node:timers/promises';
import { type OrphanTerms, settleOrphan } from '../../activities/controller/orphans.js';
import { loadSettings } from '../../inputs/settings.js';
import { mayRegisterWebhooks } from '../../kube/access.js';
import { ACCOUNT_NAME } from '../../kube/account.js';
import type { KubeApi } from '../../kube/api.js';
import { cleanNodes, deleteOwnObjects } from '../../kube/cleanup.js';
import { connect } from '../../kube/connect.js';
import { listRegistrations } from '../../kube/gates.js';
import { RENEWALS, readLease } from '../../kube/lease.js';
import { paths } from '../../kube/paths.js';
import type { Config } from '../../model/config/config.js';
import { SECOND } from '../../model/duration.js';
import type { Node } from '../../model/node.js';
import type { Snapshot } from '../../model/snapshot.js';
import { type FullConfig, withTraits } from '../../providers/config.js';
import { createProvider } from '../../providers/create.js';
import { listFleet, listSnapshot } from '../../providers/fleet.js';
import type { Provider, UnsettledLaunch } from '../../providers/provider.js';
import { showsObjectsOf } from '../../providers/recognise.js';
import { PROVIDERS } from '../../providers/registry.js';
import { removeSteering } from '../../steering/lifter.js';
import type { ControlOptions } from '../control/control.js';
import { findNamespace } from '../control/namespace.js';
import { describeEdit, describePatches } from '../output/adoption.js';
import { clean, notice, print } from '../output/text.js';
import { count } from '../output/words.js';
import { adoptablePools, editPools } from '../setup/adoptable.js';

export async function run(
  options: ControlOptions & { config?: string; keepHistory?: boolean; deleteSavings?: boolean },
): Promise<number> {
  const { config } = await loadSettings(options.config);
  const { api } = await connect(options);
  const namespace = await findNamespace(api, options.namespace ?? (options.config ? config.namespace : undefined));
  const { signal } = new AbortController();

  const providers = await providersIn(api, config);
  const spare = async (node: Node): Promise<boolean> =>
    (await Promise.all(providers.map((provider) => provider.isTerminating(node, signal)))).includes(true);
  const removed = await cleanNodes(api, spare);
  removed['half-made replacement'] = 0;
  for (const provider of providers)
    removed['half-made replacement'] += await settleLaunches(api, provider, config, signal);

  if (await isRenewed(api, namespace)) {
    report(removed);
    notice(
      'A worker is running, so its Leases, pause switch, history and adopted pools stay. Stop it, and run this again.',
    );
    return 1;
  }
  const adopted = adoptablePools({ objects: await listFleet(api) }).filter(({ state }) => state !== 'unadopted');
  const gaveBack = await editPools(api, adopted, { direction: 'give-back' });
  const webhooks = (await mayRegisterWebhooks(api)) ? (await listRegistrations(api)).map(({ name }) => name) : [];
  removed.webhook = webhooks.length;
  removed['scheduling gate'] = await removeSteering(api, webhooks);
  removed['launched machine'] = 0;
  for (const provider of providers) removed['launched machine'] += (await provider.disown?.(signal)) ?? 0;
  report({
    ...removed,
    ...(await deleteOwnObjects(api, namespace, options)),
    'adopted pool': gaveBack.filter(({ refused }) => !refused).length,
  });
  if (await api.find(paths.configMaps(namespace, ACCOUNT_NAME)))
    print('The savings account stays: `ebbtide savings` reads it, and --delete-savings deletes it.');
  for (const edit of gaveBack) print(...describeEdit(edit, { direction: 'give-back', made: true }));
  const pending = gaveBack.filter(({ refused, appliedBy }) => refused || appliedBy);
  if (pending.length > 0) print(...describePatches(pending));
  return gaveBack.some(({ refused }) => refused) ? 1 : 0;
}

/** No sweep comes after an uninstall, so a node that has not joined by now gets no more time. */
async function settleLaunches(api: KubeApi, provider: Provider, config: Config, signal: AbortSignal): Promise<number> {
  let snapshot: Promise<Snapshot> | undefined;
  const terms: OrphanTerms = {
    api,
    provider,
    launchTimeout: 0,
    validationTTL: config.validationTTL,
    snapshot: () => (snapshot ??= listSnapshot(api, config)),
    guardDeletion: async () => undefined,
  };
  const launches = await provider.unsettled(signal);
  const settle = async (launch: UnsettledLaunch): Promise<void> => {
    let state = await settleOrphan(terms, launch, signal);
    for (; state === 'closed'; state = await settleOrphan(terms, launch, signal)) await sleep(SECOND);
    if (state === 'settled') return;
    await provider.keep(launch.name, signal);
    notice(`The replacement ${launch.name} has not joined, but is in use, so it stays.`);
  };
  await Promise.all(launches.map(settle));
  return launches.length;
}

function report(removed: Readonly<Record<string, number>>): void {
  const lines = Object.entries(removed).flatMap(([what, number]) => (number ? `  ${count(number, what)}` : []));
  print(...(lines.length ? ['Removed the traces of:', ...lines.map(clean)] : ['Found no trace of Ebbtide.']));
}

/** The config's provider; without one, each that the cluster shows. */
async function providersIn(api: KubeApi, config: FullConfig): Promise<Provider[]> {
  if (config.provider) return [await createProvider(api, () => config)];
  const fleet = { objects: await listFleet(api) };
  const shown = PROVIDERS.filter((kind) => showsObjectsOf(kind, fleet));
  const kinds = [...shown, ...PROVIDERS.filter(({ standIn }) => standIn)];
  return Promise.all(kinds.map(({ name }) => createProvider(api, () => withTraits({ ...config, provider: name }))));
}

/** A worker that was killed a moment ago leaves a Lease that looks fresh, so only a renewal shows one that runs. */
async function isRenewed(api: KubeApi, namespace: string): Promise<boolean> {
  const first = await readLease(api, namespace);
  if (!first) return false;
  const deadline = Date.now() + (2 * first.spec.leaseDurationSeconds * SECOND) / RENEWALS + SECOND;
  while (Date.now() < deadline) {
    await sleep(200);
    if ((await readLease(api, namespace))?.spec.renewTime !== first.spec.renewTime) return true;
  }
  return false;
}
