import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { excusedByReclaim } from '../../../activities/command/attempt/reclaimed.js';
import { NO_FACTS } from '../../../model/facts.js';
import { hardTaint } from '../../../model/marks.js';
import { CAPACITY_TYPE, INSTANCE_TYPE } from '../../../model/well-known.js';
import { reclaimedOfferings } from '../../../planner/cluster/reclaimed.js';
import { launchPlan } from '../../../planner/command/launch.js';
import { revalidate } from '../../../planner/command/revalidate.js';
import { plan } from '../../../planner/plan.js';
import { claimFor } from '../../../providers/karpenter/claim.js';
import { nodePoolSchema } from '../../../providers/karpenter/records.js';
import { CATALOG, NOW, node, offering, pod } from '../../builders.js';
import { karpenterNode, nodePool } from '../providers/fleet.js';
import { keptFor, outline, scene } from './scene.js';

const SPOT = { [CAPACITY_TYPE]: 'spot' };
const spot = (cores: number, price: number, instanceType = `c${cores}`) =>
  offering(cores, { instanceType, capacityType: 'spot', price });
/** Larger types cost a little less a core. */
const WITH_SPOT = [...CATALOG, spot(2, 0.04), spot(4, 0.078), spot(8, 0.154), spot(16, 0.3)];

function service(count: number, more: object = {}) {
  const names = Array.from({ length: count }, (_, index) => `n${index}`);
  return {
    nodes: names.map((name) => node(name)),
    pods: names.map((name, index) => pod(`web-${index}`, name, { cpu: 3500, ...more })),
    catalog: WITH_SPOT,
    pool: { mixCapacityTypes: true },
  };
}

const launched = (result: any): any[] => result.commands.flatMap(({ replacements }: any) => replacements);

function podsOnSpot(result: any): number {
  const names = launched(result).flatMap(({ name, capacityType }) => (capacityType === 'spot' ? name : []));
  const ends = new Map(result.commands.flatMap(({ moves }: any) => moves.map(({ pod, to }: any) => [pod, to])));
  return [...ends.values()].filter((to) => names.includes(to)).length;
}

function largestShare(result: any): number {
  const cores = new Map<string, number>();
  for (const { instanceType } of launched(result).filter(({ capacityType }) => capacityType === 'spot'))
    cores.set(instanceType, (cores.get(instanceType) ?? 0) + Number(instanceType.slice(1)));
  return Math.max(...cores.values()) / [...cores.values()].reduce((a, b) => a + b);
}

describe('which pods go to spot', () => {
  const term = { labels: [{ key: CAPACITY_TYPE, operator: 'In', values: ['spot'] }], fields: [] };
  const preferences = { nodeAffinity: [term], podAffinity: [], podAntiAffinity: [], spread: [] };
  const tolerations = [{ key: 'kubernetes.azure.com/scalesetpriority', value: 'spot' }];
  const movable = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' };
  it.each<[string, number, object, number]>([
    ['replicated, stateless ones', 2, {}, 2],
    ['not a single replica', 1, {}, 0],
    ["not a StatefulSet's", 2, { kind: 'StatefulSet' }, 0],
    ["not a Job's, though it may be evicted", 2, { kind: 'Job', annotations: movable }, 0],
    ['a single replica that prefers spot', 1, { spec: { preferences } }, 1],
    ["a StatefulSet's that tolerates spot by name", 2, { kind: 'StatefulSet', spec: { tolerations } }, 2],
  ])('%s', (_, count, more, moved) => {
    expect(podsOnSpot(plan(scene(service(count, more))))).toBe(moved);
  });

  it.each([
    ['cloud.google.com/gke-spot', 'true', 1],
    ['spotInstance', '', 1],
    ['lifecycle', 'Ec2Spot', 1],
    ['cloud.google.com/gke-preemptible', 'false', 0],
    ['spot.io/node-lifecycle', 'od', 0],
    ['lifecycle', 'non-spot', 0],
    ['dedicated', 'hotspot', 0],
  ])('a single replica that tolerates or prefers %s=%s', (key, value, moved) => {
    const nodeAffinity = [{ labels: [{ key, operator: 'In', values: [value] }], fields: [] }];
    for (const spec of [{ tolerations: [{ key, value }] }, { preferences: { ...preferences, nodeAffinity } }])
      expect(podsOnSpot(plan(scene(service(1, { spec }))))).toBe(moved);
  });

  it('a node is split, so that its single replica stays on demand', () => {
    const pods = [pod('web-0', 'a', { cpu: 6000 }), pod('web-1', 'a', { cpu: 6000 }), pod('admin-0', 'a')];
    const result = plan(scene({ ...service(0), nodes: [node('a', { cores: 16 })], pods }));
    const home = result.commands.flatMap(({ moves }) => moves).findLast(({ pod }) => pod === 'default/admin-0')!.to;
    expect([podsOnSpot(result), launched(result).find(({ name }) => name === home).capacityType]).toEqual([
      2,
      'on-demand',
    ]);
  });

  it.each([
    [0, 12],
    [50, 6],
    [60, 4],
    [100, 0],
  ])('minOnDemandPercent: %i lets %i of 12 go', (minOnDemandPercent, moved) => {
    const pool = { mixCapacityTypes: true, minOnDemandPercent, budgets: [{ nodes: 2 }] };
    expect(podsOnSpot(plan(scene({ ...service(12), pool })))).toBe(moved);
  });

  it('minOnDemandPercent counts on no pod that a running command moves, and lets that command go on', () => {
    const pool = { mixCapacityTypes: true, minOnDemandPercent: 50 };
    const running = plan(scene({ ...service(4), pool }), { rounds: 1 }).commands.map((each, i) => ({
      ...each,
      id: `ebb-${i}`,
    }));
    expect(running.flatMap(({ moves }) => moves)).toHaveLength(2);
    const input = scene({ ...service(4), pool, facts: { ...NO_FACTS, running } });
    expect(podsOnSpot(plan(input))).toBe(0);
    expect(running.map((command) => revalidate(input, command, 'start').ok)).not.toContain(false);
  });
});

describe('spot is spread', () => {
  it.each([100, 2])('over sizes, %i nodes at a time', (nodes) => {
    const result = plan(scene({ ...service(12), pool: { mixCapacityTypes: true, budgets: [{ nodes }] } }));
    expect(podsOnSpot(result)).toBe(12);
    expect(largestShare(result)).toBeLessThanOrEqual(0.5);
  });

  it.each([
    [0.087, 0.5],
    [0.16, 1],
  ])('over a second type at %f against 0.08, up to a premium of 5%%', (price, share) => {
    const result = plan(scene({ ...service(12), catalog: [offering(4), spot(4, 0.08), spot(4, price, 'm4')] }));
    expect(largestShare(result)).toBe(share);
    expect(result.cost.after).toBeLessThanOrEqual(12 * 0.08 * 1.05);
  });

  it('but not in a pool of three nodes', () => {
    expect(
      largestShare(plan(scene({ ...service(3), catalog: [offering(4), spot(4, 0.08), spot(4, 0.081, 'm4')] }))),
    ).toBe(1);
  });

  it('and stays so where spot may replace spot', () => {
    const nodes = service(4).nodes.map(({ name }, i) =>
      node(name, { labels: { ...SPOT, [INSTANCE_TYPE]: i < 2 ? 'c4' : 'm4' } }),
    );
    const catalog = [spot(4, 0.08), spot(4, 0.082, 'm4')];
    const result = plan(scene({ ...service(4), nodes, catalog, pool: { spotToSpot: true } }));
    expect(result.commands).toEqual([]);
    expect(keptFor(result, 'n3')).toContain('SpotSpread');
  });
});

describe('spot stays spread', () => {
  const PRICES: Record<string, number> = { red: 0.08, green: 0.081, blue: 0.082 };
  const COLOURS = [offering(4), ...Object.entries(PRICES).map(([type, price]) => spot(4, price, type))];

  /** Such as `red:3`, for a red spot node with three pods, which fill it. `c4` is on demand. */
  function pool(machines: string, settings: object = {}, more: object = {}) {
    const all = machines.split(' ').map((each, index) => [`n${index}`, ...each.split(':')] as [string, string, string]);
    const nodes = all.map(([name, type]) =>
      node(name, { labels: type in PRICES ? { ...SPOT, [INSTANCE_TYPE]: type } : {} }),
    );
    const pods = all.flatMap(([name, type, count], i) =>
      Array.from({ length: Number(count) }, (_, j) =>
        pod(`${type in PRICES ? 'web' : name}-${10 * i + j}`, name, { cpu: 1200 }),
      ),
    );
    return scene({ nodes, pods, catalog: COLOURS, pool: { mixCapacityTypes: true, ...settings }, ...more });
  }

  function typesAfter(input: any, search: any = 'full'): string {
    const result = plan(input, { search });
    const gone = result.commands.flatMap(({ nodes }) => nodes);
    const old = input.snapshot.nodes.map(({ name, labels }: any) => ({ name, instanceType: labels[INSTANCE_TYPE] }));
    const left = [...old, ...launched(result)].filter(({ name }) => !gone.includes(name));
    return left
      .map(({ instanceType }) => instanceType)
      .sort()
      .join(' ');
  }

  it('and no on-demand node pays for swapping a dearer type back for the cheapest', () => {
    const facts = { ...NO_FACTS, unavailable: ['red/a/spot'] };
    const input = pool('green:3 blue:3 green:3 c4:3', { budgets: [{ nodes: 1 }] }, { facts });
    expect(outline(plan(input))).toEqual(['1: n3 > blue']);
  });

  describe.each(['full', 'prefix'])('when the %s search shrinks the pool', (search) => {
    it.each([1, 100])('%i at a time', (nodes) => {
      for (const machines of [
        'green:2 green:3 green:3 blue:1 blue:3',
        'green:2 green:2 green:2 blue:2 blue:2 blue:2',
        'green:0 green:3 green:3 blue:0 blue:3 blue:3',
      ])
        expect(typesAfter(pool(machines, { budgets: [{ nodes }] }), search), machines).toBe('blue blue green green');
    });

    it('but an empty node still goes, and so does one that costs over 5% of the pool more', () => {
      expect(typesAfter(pool('green:3 green:3 green:3 blue:0 blue:3'), search)).toBe('blue green green green');
      const catalog = [spot(4, 0.08, 'green'), spot(4, 0.12, 'blue')];
      const input = pool('green:2 green:3 green:3 blue:1 blue:3', {}, { catalog });
      expect(typesAfter(input, search)).toBe('blue green green green');
    });
  });

  it('and a large, even pool shrinks in few rounds', () => {
    const nodes = Array.from({ length: 60 }, (_, i) =>
      node(`n${i}`, { labels: { ...SPOT, [INSTANCE_TYPE]: i % 2 ? 'red' : 'blue' } }),
    );
    const pods = nodes.map(({ name }, i) => pod(`app${i % 30}-${i}`, name, { cpu: 1200 }));
    const input = scene({ nodes, pods, catalog: COLOURS, pool: { budgets: [{ nodes: 20 }] } });
    // Its budget alone would take two.
    expect(plan(input).commands.at(-1)!.round).toBeLessThanOrEqual(6);
    expect(typesAfter(input)).toBe(`${'blue '.repeat(10)}${'red '.repeat(10)}`.trim());
  });

  it('though the cloud takes the cheapest type of each claim, and all are made at once', () => {
    const input = pool('c4:3 c4:3 c4:3 c4:3', { maxNodesPerCommand: 1 });
    const cheapest = plan(input, { rounds: 1 }).commands.flatMap((command) =>
      command.replacements.map((each) => {
        const { instanceTypes }: any = launchPlan(input, { ...command, id: 'ebb-1' }, each.name, each);
        return Object.keys(PRICES).find((type) => instanceTypes.includes(type));
      }),
    );
    expect(cheapest).toHaveLength(4);
    expect(cheapest.filter((type) => type === 'red')).toHaveLength(2);
  });

  it('and a type that would crowd the pool is the last fallback', () => {
    const [replacement] = launched(plan(pool('red:3 red:3 green:3 c4:3')));
    expect([replacement, ...replacement.fallbacks].map(({ instanceType }) => instanceType)).toEqual([
      'green',
      'blue',
      'red',
    ]);
  });
});

describe('with Karpenter', () => {
  const only = (...values: string[]) => ({ key: CAPACITY_TYPE, operator: 'In', values });
  const poolOf = (name: string, requirements: object[], weight?: number) =>
    nodePool(name, { template: { requirements }, spec: { weight }, disruption: { budgets: [{ nodes: '100%' }] } });
  function cluster(nodePools: object[], more: object = {}) {
    const members = ['n0', 'n1'].map((name) => karpenterNode(name));
    const fleet = { objects: [...nodePools, ...members.map(({ claim }) => claim)] };
    const settings = { provider: 'karpenter', pools: undefined };
    return scene({ ...service(2), nodes: members.map(({ node }) => node), fleet, settings, ...more });
  }
  const BOTH = poolOf('default', [only('spot', 'on-demand')]);
  const FALLBACK = poolOf('default', [only('on-demand')], 10);

  it.each<[string, object[], string[]]>([
    ['a pool that allows both kinds goes back to spot', [BOTH], ['default', 'default']],
    ['an on-demand pool does not', [FALLBACK], []],
    [
      'a fallback goes back to the heavier spot pool, empty as that is',
      [FALLBACK, poolOf('spot', [only('spot')], 50)],
      ['spot', 'spot'],
    ],
    ['but not to a lighter one', [FALLBACK, poolOf('spot', [only('spot')], 5)], []],
  ])('%s', (_, nodePools, pools) => {
    expect(launched(plan(cluster(nodePools))).map(({ pool }) => pool)).toEqual(pools);
  });

  it('a note says why no node goes back to a heavier pool', () => {
    const { notes } = plan(cluster([FALLBACK, poolOf('spot', [only('spot')], 50)], { catalog: CATALOG }));
    expect(notes).toContainEqual(expect.stringMatching(/suits pool spot, .*none has a price for \S+ spot/));
  });

  it('and why a NodePool that is not Ready gets no replacement', () => {
    const conditions = [{ type: 'Ready', status: 'False', reason: 'NodeClassNotFound' }];
    expect(plan(cluster([{ ...BOTH, status: { conditions } }]))).toMatchObject({
      commands: [],
      notes: expect.arrayContaining([expect.stringContaining('NodePool default is not Ready (NodeClassNotFound)')]),
    });
  });

  it('the config has the last word', () => {
    const settings = { provider: 'karpenter', pools: [{ name: 'default', mixCapacityTypes: false }] };
    expect(plan(cluster([BOTH], { settings })).commands).toEqual([]);
  });

  it('a shortage keeps all spot of its zone out of the plan', () => {
    expect(plan(cluster([BOTH], { facts: { ...NO_FACTS, unavailable: ['*/a/spot'] } })).commands).toEqual([]);
  });

  const choosy = (minValues: number) =>
    poolOf('default', [only('spot', 'on-demand'), { key: INSTANCE_TYPE, operator: 'Exists', minValues }]);

  it('a spot claim lists each type that holds the pods and saves money', () => {
    const input = cluster([choosy(2)]);
    const command = { ...plan(input).commands[0]!, id: 'ebb-1' };
    const [replacement] = command.replacements;
    const launch: any = launchPlan(input, command, replacement!.name, replacement!);
    const claim: any = claimFor(
      { ...launch, name: 'x', commandId: 'x', option: replacement },
      nodePoolSchema.parse(choosy(2)),
    );
    // c2 is too small, and c16 costs more than the source.
    expect(claim.spec.requirements).toContainEqual({
      key: INSTANCE_TYPE,
      operator: 'In',
      values: ['c4', 'c8'],
      minValues: 2,
    });
  });

  it('but none that was lately reclaimed', () => {
    const input = cluster([BOTH]);
    const [planned] = plan({ ...input, facts: { ...NO_FACTS, unavailable: ['c4/a/spot'] } }).commands;
    const [replacement] = planned!.replacements;
    const launch = launchPlan(input, { ...planned!, id: 'ebb-1' }, replacement!.name, replacement!);
    expect(launch).toMatchObject({ instanceTypes: expect.not.arrayContaining(['c4']) });
  });

  it('too narrow a choice for minValues keeps the node', () => {
    const result = plan(cluster([choosy(3)]));
    expect([result.commands, keptFor(result, 'n0')]).toEqual([[], expect.arrayContaining(['MinValues'])]);
  });
});

it('allowing spot never makes a plan dearer', () => {
  const load = fc.array(fc.record({ cpu: fc.constantFrom(250, 500, 1000, 1500), app: fc.nat(5) }), { maxLength: 5 });
  const machines = fc.array(fc.record({ cores: fc.constantFrom(8, 16), load }), { minLength: 1, maxLength: 7 });
  const discounts = fc.array(fc.constantFrom(0.3, 0.6, 0.9, 0.98, 1.2), { minLength: 4, maxLength: 4 });
  const property = fc.property(machines, discounts, fc.constantFrom(1, 2, 100), (machines, discounts, nodes) => {
    const fields = {
      nodes: machines.map(({ cores }, i) => node(`n${i}`, { cores })),
      pods: machines.flatMap(({ load }, i) =>
        load.map(({ cpu, app }, j) => pod(`app${app}-${10 * i + j}`, `n${i}`, { cpu })),
      ),
      catalog: [
        ...CATALOG,
        ...CATALOG.map((row, i) => ({ ...row, capacityType: 'spot', price: row.price! * discounts[i]! })),
      ],
    };
    const cost = (mixCapacityTypes: boolean) =>
      plan(scene({ ...fields, pool: { mixCapacityTypes, budgets: [{ nodes }] } })).cost.after;
    expect(cost(true)).toBeLessThanOrEqual(cost(false) + 1e-9);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

it('not even where the search loses its way among more offerings', () => {
  const loads = [
    '7:1500 3:500 4:250',
    '1:500 5:500',
    '5:1000',
    '3:1500',
    '6:1000 0:1500 7:1000 2:250 6:1500',
    '1:500',
    '5:250',
  ];
  const fields = {
    nodes: [16, 16, 8, 8, 16, 16, 8, 8, 8, 8].map((cores, i) => node(`n${i}`, { cores })),
    pods: loads.flatMap((load, i) =>
      load.split(' ').map((each, j) => pod(`app${each[0]}-${10 * i + j}`, `n${i}`, { cpu: Number(each.slice(2)) })),
    ),
    catalog: [...CATALOG, spot(2, 0.098), spot(4, 0.196), spot(8, 0.48), spot(16, 0.96)],
  };
  const cost = (mixCapacityTypes: boolean) =>
    plan(scene({ ...fields, pool: { mixCapacityTypes, budgets: [{ nodes: 1 }] } })).cost.after;
  expect(cost(true)).toBeLessThanOrEqual(cost(false));
});

describe('a reclaim', () => {
  const going = node('b', { labels: SPOT, deletedAt: NOW });

  it('names the offering to avoid, unless the removal is ours', () => {
    const ours = { ...going, taints: [hardTaint('ebbtide.sh/', 'ebb-1')] };
    expect(reclaimedOfferings([going, going, node('c', { deletedAt: NOW }), node('d', { labels: SPOT })])).toEqual([
      'c4/a/spot',
    ]);
    expect(reclaimedOfferings([ours])).toEqual([]);
  });

  it.each([
    ['a destination that is going', going, 'PodStranded', 'NodeGone'],
    ['a destination that has gone', undefined, 'SuccessorNotReady', 'NodeGone'],
    ['no destination that is well', node('b', { labels: SPOT }), 'PodStranded', 'PodStranded'],
    ['no policy that refuses the pod', going, 'SuccessorRefused', 'SuccessorRefused'],
  ] as const)('excuses %s', (_, destination, code, ends) => {
    const command = { moves: [{ pod: 'default/web-0', uid: 'u', from: 'a', to: 'b' }], replacements: [] };
    const [refusal] = excusedByReclaim([{ code, message: '', workload: 'web' }], command, () => destination);
    expect([refusal!.code, 'workload' in refusal!]).toEqual([ends, ends === code]);
  });
});
