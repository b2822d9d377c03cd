import { instanceTypeOf } from '../../model/node.js';
import type { Pool } from '../../model/pool.js';
import type { Snapshot } from '../../model/snapshot.js';
import { configSchema } from '../../providers/config.js';
import type { Hints } from '../../providers/kind.js';
import { distinct } from '../../providers/origin.js';
import { resolvePools } from '../../providers/pools.js';
import { detectProvider, kindOf, PROVIDERS } from '../../providers/registry.js';
import { clean } from '../output/text.js';
import { count, some } from '../output/words.js';

function comment(indent: string, text: string): string {
  return `${indent}# ${clean(text)}`;
}

function poolLines(pool: Pool, { inherited, onlyDeletes }: Hints): string[] {
  const types = distinct(pool.members.map(({ node }) => instanceTypeOf(node)));
  const faults = distinct(
    [pool.refusal, ...pool.members.map(({ refusal }) => refusal)].map((refusal) => refusal?.message),
  );
  const own = [
    '    policy: Balanced               # or WhenEmpty, or WhenEmptyOrUnderutilized (any saving counts)',
    '    budgets: [{ nodes: "10%" }]    # how many nodes may be disrupted at once',
  ];
  return [
    comment('  ', `${count(pool.members.length, 'node')}${types.length > 0 ? `: ${some(types)}` : ''}`),
    ...faults.slice(0, 3).map((fault) => comment('  ', `To fix first: ${fault}`)),
    `  - name: ${clean(JSON.stringify(pool.name))}`,
    ...(inherited ? [comment('    ', inherited)] : own),
    "    minSavingsPercent: 10          # of the removed nodes' price",
    '    headroomPercent: 10            # CPU and memory kept free for bursts',
    '    maxNodesPerCommand: 5',
    ...(onlyDeletes ? [] : ['    maxPodsPerReplacement: 60      # so that no node holds too much']),
  ];
}

/** A commented config for the cluster, with settings that suit production. */
export function suggestConfig(snapshot: Snapshot): string {
  const { provider, evidence } = detectProvider(snapshot) ?? {};
  const pools = resolvePools(snapshot, configSchema.parse({ provider }));
  const hints = kindOf(provider)?.hints ?? {};
  const { noPools, skipNodesByDefault = true } = hints;
  const choices = PROVIDERS.flatMap(({ name, standIn }) => (standIn ? [] : name));
  return [
    '# Check this file with `ebbtide doctor --config FILE`, and see what it would do with `ebbtide plan --config FILE`.',
    '',
    ...(provider
      ? [`# Chosen because ${evidence}.`, `provider: ${provider}`]
      : [
          '# No controller that launches nodes was found. `plan` needs none; the worker needs one of:',
          `# provider: ${choices.join(' | ')}`,
        ]),
    ...(noPools && pools.length === 0 ? ['', ...noPools.map((line) => comment('', line))] : []),
    '',
    '# Without a catalog, the list prices of AWS, Azure or GCP apply. Elsewhere prices are then estimates, and nodes',
    '# are only deleted. `ebbtide catalog > catalog.csv` writes one.',
    '# catalog: catalog.csv',
    '',
    '# `ebbtide plan` shows how much each of these holds back.',
    '# drain:',
    `#   allowEmptyDir: true                       # evict pods with emptyDir volumes, whose content is lost`,
    `#   skipNodesWithSystemPods: ${!skipNodesByDefault}`,
    `#   skipNodesWithCustomControllerPods: ${!skipNodesByDefault}`,
    '',
    ...(pools.length > 0
      ? ['# Only nodes of these pools are ever removed.', 'pools:', ...pools.flatMap((pool) => poolLines(pool, hints))]
      : ['# Without `pools`, every pool that the provider shows is consolidated with the default settings.']),
  ]
    .map((line) => line.trimEnd())
    .join('\n');
}
