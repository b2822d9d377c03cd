import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../../model/duration.js';
import { NO_FACTS } from '../../../model/facts.js';
import { Cluster } from '../../../planner/cluster/cluster.js';
import { withReading } from '../../../planner/demand/observe.js';
import { isGrowing, lifeOfSaving, settlesAt } from '../../../planner/demand/trend.js';
import { planNext } from '../../../planner/next.js';
import { Round } from '../../../planner/round/round.js';
import { NOW, node, offering, pod } from '../../builders.js';
import { FALLING, pool, type Readings, RISING, recordOf, removed, STILL, slope } from './moving.js';
import { codes, scene, workload } from './scene.js';

describe('the record of demand', () => {
  it.each<[string, Readings, boolean]>([
    ['a steady rise', slope(100, 120, 120), true],
    ['the same rise in two minutes', slope(100, 120, 2), true],
    ['the same rise in ten seconds', slope(100, 120, 1 / 6), false],
    ['a rise that paused for longer than it took', slope(100, 120, 2, 3), false],
    ['a long rise that ended an hour ago', slope(100, 120, 600, 61), false],
    ['a rise after a fall', [...slope(120, 100, 60, 60), ...slope(100, 106, 60)], true],
    ['a fall after a rise', [...slope(100, 120, 60, 10), ...slope(120, 116, 10)], false],
    [
      'one jump',
      [
        [60, 100],
        [1, 150],
      ],
      false,
    ],
    [
      'noise',
      [
        [30, 100],
        [20, 101],
        [10, 102],
      ],
      false,
    ],
  ])('takes %s for growth or not', (_, readings, expected) => {
    expect(isGrowing(recordOf(readings), NOW)).toBe(expected);
  });

  it.each<[string, Readings, number]>([
    ['never moved', [[60, 100]], Number.POSITIVE_INFINITY],
    [
      'halved three hours ago',
      [
        [600, 100],
        [180, 50],
      ],
      3 * HOUR,
    ],
    [
      'moved 2% in the hour for which it is known',
      [
        [60, 100],
        [30, 98],
      ],
      5 * HOUR,
    ],
    [
      'came back after a blip',
      [
        [600, 100],
        [31, 150],
        [30, 100],
      ],
      30 * MINUTE,
    ],
  ])('says how long a saving lasts where demand %s', (_, readings, expected) => {
    expect(lifeOfSaving(recordOf(readings), NOW)).toBe(expected);
  });

  it('waits out a jump, but no slope, and a pool that keeps jumping only once', () => {
    expect(
      settlesAt(
        recordOf([
          [60, 100],
          [1, 80],
        ]),
      ),
    ).toBe(NOW + 4 * MINUTE);
    expect(settlesAt(recordOf(slope(120, 100, 120)))).toBe(0);
    const jumps = Array.from({ length: 30 }, (_, i) => [29 - i, i % 2 ? 80 : 100]);
    expect(settlesAt(recordOf(jumps))).toBe(NOW - 23 * MINUTE);
  });

  it('stays small, and stays the same object while little changes', () => {
    const record = recordOf([...slope(100, 200, 60, 60), ...slope(200, 400, 60)]);
    expect(record.left).toHaveLength(24);
    const nudged = { wanted: record.wanted + 0.1, wantedInAll: record.wantedInAll + 0.1 };
    expect(withReading(record, nudged, NOW + HOUR)).toBe(record);
  });

  it('takes pods that go to another pool for no change', () => {
    const record = withReading(recordOf([[60, 100]]), { wanted: 50, wantedInAll: 100 }, NOW);
    expect(record).toMatchObject({ level: 0, left: [], wanted: 50 });
  });

  it('counts a workload for the replicas that it wants, whatever a drain or a surge leaves running', () => {
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: 'owner-web' };
    const wanted = (running: number, replicas: number) => {
      const pods = Array.from({ length: running }, (_, i) => pod(`web-${i}`, 'a', { owner }));
      const workloads = [workload('ReplicaSet', 'web', { replicas })];
      return planNext(scene({ nodes: [node('a')], pods, workloads, facts: { ...NO_FACTS, demand: [] } })).demand[0]!
        .wanted;
    };
    expect([wanted(3, 4), wanted(5, 4), wanted(4, 2)]).toEqual([wanted(4, 4), wanted(4, 4), wanted(2, 2)]);
  });
});

describe('a pool whose demand moves', () => {
  const nearlyFull = Array(12).fill(36);

  it.each<[string, number[], Readings, number]>([
    ['at rest, a nearly full node', nearlyFull, STILL, 1],
    ['a day after a fall, the same', nearlyFull, slope(120, 100, 120, 24 * 60), 1],
    ['while it falls, no such node', nearlyFull, FALLING, 0],
    ['while it falls, one that is two thirds empty', [15, ...Array(11).fill(38)], FALLING, 1],
    ['while it rises, no such node', [15, ...Array(11).fill(38)], RISING, 0],
    ['while it rises, a nearly empty one', [3, 38, 38, 38], RISING, 1],
  ])('loses, %s', (_, loads, readings, count) => {
    expect(removed(pool(loads, readings))).toHaveLength(count);
  });

  it('asks less of an eviction the more of the pool stands idle', () => {
    expect(removed(pool([22, ...Array(11).fill(38)], FALLING))).toEqual([]);
    expect(removed(pool(Array(12).fill(22), FALLING))).not.toEqual([]);
  });

  it('watches a full pool that it has only just seen, and no wasteful one', () => {
    const firstSeen = (loads: number[], minutes: number) => {
      const input = pool(loads, STILL);
      const { demand } = planNext({ ...input, now: NOW - minutes * MINUTE, facts: { ...NO_FACTS, demand: [] } });
      return removed({ ...input, facts: { ...NO_FACTS, demand } }).length;
    };
    expect([firstSeen(nearlyFull, 1), firstSeen(nearlyFull, 2), firstSeen(Array(8).fill(30), 0)]).toEqual([0, 1, 2]);
  });

  it('takes a pool for full where either resource is', () => {
    const input = pool(nearlyFull, STILL, { spec: { requests: { cpu: 100, memory: 2 ** 20 } } });
    expect(planNext({ ...input, facts: { ...NO_FACTS, demand: [] } }).demand).toMatchObject([{ wasFull: true }]);
  });

  it('says why a saving is not taken', () => {
    const cluster = new Cluster(pool(nearlyFull, FALLING));
    expect(codes(new Round(cluster).refusals({ sources: [cluster.candidate('n0')!] }))).toEqual(['ShortLived']);
  });

  it('launches no replacement while it grows', () => {
    const catalog = [offering(4), offering(2)];
    expect(removed(pool([5], STILL, { catalog }))).toEqual(['n0']);
    expect(removed(pool([5], RISING, { catalog }))).toEqual([]);
    const cluster = new Cluster(pool([5], RISING, { catalog }));
    const proposal = { sources: cluster.candidates(), launches: cluster.launchables(cluster.pools[0]!).slice(0, 1) };
    expect(codes(new Round(cluster).refusals(proposal))).toEqual(['PoolGrowing']);
  });
});

describe('without consolidateAfter', () => {
  const unset = { pool: { consolidateAfter: undefined } };
  const podEvents = new Map(['n0', 'n1'].map((name) => [name, NOW - MINUTE]));

  it('a node goes although its pods come and go, which a set one forbids', () => {
    expect(removed(pool([2, 30], STILL, { ...unset, podEvents }))).toEqual(['n0']);
    expect(removed(pool([2, 30], STILL, { pool: { consolidateAfter: '5m' }, podEvents }))).toEqual([]);
  });

  it('a node that has just emptied waits', () => {
    const justEmptied = new Map([['n0', NOW - MINUTE]]);
    expect(removed(pool([0], STILL, { ...unset, podEvents: justEmptied }))).toEqual([]);
    expect(removed(pool([0], STILL, unset))).toEqual(['n0']);
  });

  it('the pool waits after a jump, which 0s does not', () => {
    const dropped = (ago: number): Readings => [
      [60, 200],
      [ago, 100],
    ];
    expect(planNext(pool([2, 30], dropped(4), unset))).toMatchObject({ commands: [], waitsOnTime: true });
    expect(removed(pool([2, 30], dropped(5), unset))).toEqual(['n0']);
    expect(removed(pool([2, 30], dropped(1), { pool: { consolidateAfter: '0s' } }))).toEqual(['n0']);
  });
});

describe('the remembered target', () => {
  it.each(['n0', 'n1', 'n2'])('is kept where another is as good: %s goes', (name) => {
    const facts = { target: { drops: [name], launches: {} } };
    expect(removed(pool([25, 25, 25], STILL, { facts }))).toEqual([name]);
  });

  it('gives way to a clearly better one', () => {
    const facts = { target: { drops: ['n0'], launches: {} } };
    const { target } = planNext(pool([10, 10, 10], STILL, { facts }));
    expect(target.drops).toHaveLength(2);
  });

  it('names the types that are yet to come', () => {
    const catalog = [offering(4), offering(2, { price: 0.05 })];
    const { target, commands } = planNext(pool([19, 19], STILL, { catalog, pool: { budgets: [{ nodes: '1' }] } }));
    const launched = commands.flatMap(({ replacements }) => replacements).length;
    expect(target).toEqual({ drops: ['n0', 'n1'], launches: { 'general/c2/a/on-demand': 2 - launched } });
  });
});
