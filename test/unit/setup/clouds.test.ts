import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { checkRivals } from '../../../client/setup/doctor/rivals.js';
import { suggestConfig } from '../../../client/setup/init.js';
import { parseConfig } from '../../../inputs/config/parse.js';
import { parseSnapshot } from '../../../inputs/snapshot/read.js';
import { plan } from '../../../planner/plan.js';
import { type ConfigInput, configSchema } from '../../../providers/config.js';
import { resolvePools } from '../../../providers/pools.js';
import { node, snapshot } from '../../builders.js';
import { type Cloud, cloudCluster, NOW } from './clouds.js';

const read = (cloud: Cloud) => parseSnapshot(Readable.from([Buffer.from(JSON.stringify(cloudCluster(cloud)))]));

describe.each(['eks', 'gke', 'aks'] as const)('a cluster shaped like %s', (cloud) => {
  const planWith = async (config: ConfigInput) =>
    plan({ snapshot: await read(cloud), config: configSchema.parse(config), resolvePools, now: Date.parse(NOW) });

  test('with no config, plan finds deletions at estimated prices, among real workers only', async () => {
    const { cost, commands, kept } = await planWith({});
    expect(cost.estimated).toBe(true);
    expect(cost.after).toBeLessThan(cost.before * 0.75);
    expect(commands.flatMap((command) => command.replacements)).toEqual([]);
    const offered = [...commands.flatMap((command) => command.nodes), ...kept.map((entry) => entry.node)];
    expect(offered).toHaveLength(15);
    expect(offered.join()).not.toMatch(/fargate|virtual/);
    const unknown = kept.flatMap((entry) => entry.reasons).filter(({ code }) => code === 'UnknownScheduler');
    expect(unknown).toMatchObject([{ message: expect.stringContaining('volcano') }]);
  });

  test('each switch is shown to hold money, and turning them off frees it', async () => {
    const switches = ['skipNodesWithLocalStorage', 'skipNodesWithSystemPods', 'skipNodesWithCustomControllerPods'];
    const { blockers, cost } = await planWith({});
    expect(blockers.filter(({ savings }) => savings > 0).map(({ subject }) => subject)).toEqual(
      expect.arrayContaining(switches.map((name) => `drain.${name}`)),
    );
    const freed = await planWith({ drain: Object.fromEntries(switches.map((name) => [name, false])) });
    expect(freed.cost.after).toBeLessThan(cost.after);
  });

  test('init writes a config that is read back, and whose pools hold every worker', async () => {
    const cluster = await read(cloud);
    const config = parseConfig(suggestConfig(cluster), 'ebbtide.yaml');
    expect(config.provider).toBe('cluster-autoscaler');
    expect(
      resolvePools(cluster, config)
        .map((pool) => pool.members.length)
        .sort((a, b) => a - b),
    ).toEqual([3, 12]);
  });

  test('init sets no wait that a busy pool would never see the end of', async () => {
    const cluster = await read(cloud);
    const config = parseConfig(suggestConfig(cluster), 'ebbtide.yaml');
    expect(config.cooldown.afterAdd).toBe(0);
    expect(resolvePools(cluster, config).map((pool) => pool.consolidateAfter)).toEqual([undefined, undefined]);
  });
});

test("init keeps a group's name as text, and names no provider where it sees none", () => {
  const hostile = node('n', {
    labels: { agentpool: 'a"\nprovider: simulated', 'node.kubernetes.io/instance-type': 'x\nsearch: prefix' },
  });
  expect(parseConfig(suggestConfig(snapshot({ nodes: [hostile] })), 'f')).toMatchObject({
    provider: 'cluster-autoscaler',
    search: 'full',
    pools: [{ name: 'a"\nprovider: simulated' }],
  });
  expect(parseConfig(suggestConfig(snapshot({ nodes: [node('n')] })), 'f').provider).toBeUndefined();
});

test.each([
  ['the default flags', [], 'warning', /up to 50% full/],
  ['a low threshold alone', ['--scale-down-utilization-threshold', '0.01'], 'fault', /counts DaemonSets/],
  [
    'empty nodes only',
    ['--scale-down-utilization-threshold=0.01', '--ignore-daemonsets-utilization', '--v=4'],
    'ok',
    /limited to empty/,
  ],
  ['a long wait', ['--scale-down-unneeded-time=1h'], 'fault', /waits longer/],
])('doctor on Cluster Autoscaler with %s', (_, args, level, message) => {
  const programs = [{ name: 'kube-system/ca', image: 'registry.example/cluster-autoscaler:v1.34.0', args }];
  const config = configSchema.parse({ provider: 'cluster-autoscaler' });
  expect(checkRivals({ snapshot: snapshot(), config, pools: [], programs }).at(-1)).toMatchObject({
    level,
    message: expect.stringMatching(message),
  });
});

test('doctor says that GKE cannot be limited to empty nodes', async () => {
  const config = configSchema.parse({ provider: 'cluster-autoscaler' });
  expect(checkRivals({ snapshot: await read('gke'), config, pools: [], programs: [] })).toMatchObject([
    { fix: expect.stringContaining('GKE has no setting') },
  ]);
});
