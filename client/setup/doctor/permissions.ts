import pLimit from 'p-limit';
import { isAllowed, type Subject } from '../../../kube/access.js';
import type { KubeApi } from '../../../kube/api.js';
import type { Config } from '../../../model/config/config.js';
import { InputError } from '../../../model/errors.js';
import { type Finding, fault, ok } from '../../../model/finding.js';
import type { Right } from '../../../model/rights.js';
import { kindOf } from '../../../providers/registry.js';
import { count } from '../../output/words.js';
import { rightsFor } from './rights.js';

export function serviceAccount(text: string): Subject {
  const [, namespace, name] = /^([a-z\d-]+)[/:]([a-z\d.-]+)$/.exec(text) ?? [];
  if (!name) throw new InputError(`--service-account takes NAMESPACE/NAME, not ${JSON.stringify(text)}`);
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  return { user: `system:serviceaccount:${namespace}:${name}`, groups };
}

export async function checkPermissions(
  api: KubeApi,
  config: Config,
  options: { subject: Subject; dryRun: boolean },
): Promise<Finding[]> {
  const rights = rightsFor(config, options.dryRun);
  const kind = kindOf(config.provider);
  const other = await kind?.otherCluster?.(config);
  const limit = pLimit(8);
  const ask = (right: Right): Promise<boolean> =>
    // Another cluster is reached with the credentials in its kubeconfig.
    other && right.group === kind?.resources?.group ? isAllowed(other, right) : isAllowed(api, right, options.subject);
  const allowed = await Promise.all(rights.map((right) => limit(ask, right))).finally(() => other?.close());

  const missing = new Map<string, string[]>();
  for (const { verb, group, resource, namespace, name } of rights.filter((_, index) => !allowed[index])) {
    const what = `${resource}${group && ` (${group})`}${name ? ` named ${name}` : ''}${namespace ? ` in namespace ${namespace}` : ''}`;
    missing.set(what, [...(missing.get(what) ?? []), verb]);
  }
  const who = options.subject?.user ?? 'the current user';
  if (missing.size === 0)
    return [
      ok(`${who} has the ${count(rights.length, 'right')} that ${options.dryRun ? 'a dry run' : 'the worker'} needs`),
    ];
  const lines = [...missing].map(([what, verbs]) => `${verbs.join(', ')}: ${what}`);
  if (missing.get('pods')?.some((verb) => verb === 'create' || verb === 'patch'))
    lines.push(
      "Grant create and patch on all pods only together with the chart's admission policies, which limit them.",
    );
  return [fault(`${who} lacks rights`, ['Install the Helm chart with this config, or grant:', ...lines].join('\n'))];
}
