import type { Demand } from '../../../model/demand.js';
import { MINUTE } from '../../../model/duration.js';
import { NO_FACTS } from '../../../model/facts.js';
import { Cluster } from '../../../planner/cluster/cluster.js';
import { withReading } from '../../../planner/demand/observe.js';
import { planNext } from '../../../planner/next.js';
import { NOW, node, offering, pod, podSpec } from '../../builders.js';
import { scene } from './scene.js';

/** Readings as `[minutes ago, percent]`, the oldest first. */
export type Readings = [number, number][];

export function recordOf([[ago, first], ...rest]: any, now?: Demand): Demand {
  const last = rest.at(-1)?.[1] ?? first;
  const unit = (now?.wanted ?? last) / last;
  const reading = (percent: number) => ({ wanted: percent * unit, wantedInAll: percent * unit });
  const start: Demand = { pool: 'general', since: NOW - ago * MINUTE, ...reading(first), level: 0, left: [] };
  return (rest as Readings).reduce(
    (all, [at, percent]) => withReading(all, reading(percent), NOW - at * MINUTE),
    start,
  );
}

/** From `from` to `to` percent in 20 even steps, which end `ended` minutes ago. */
export function slope(from: number, to: number, minutes: number, ended = 0): Readings {
  return Array.from({ length: 21 }, (_, i) => [ended + (minutes * (20 - i)) / 20, from + ((to - from) * i) / 20]);
}

/** Nodes of 4 cores, each with this many pods of a tenth of a core, and a pool whose demand has moved so. */
export function pool(loads: number[], readings: Readings, more: any = {}) {
  const spec = podSpec({ requests: { cpu: 100, memory: 400 * 2 ** 20 }, ...more.spec });
  const nodes = loads.map((_, i) => node(`n${i}`, more.node?.(i)));
  const pods = loads.flatMap((count, i) =>
    Array.from({ length: count }, (_, j) => pod(`p${i}-${j}`, `n${i}`, { spec })),
  );
  const { spec: _spec, node: _node, ...rest } = more;
  const fields = { nodes, pods, catalog: [offering(4)], ...rest };
  const [now] = new Cluster(scene({ ...fields, facts: { ...NO_FACTS, demand: [] } })).demand.values();
  return scene({ ...fields, facts: { ...NO_FACTS, demand: [recordOf(readings, now)], ...more.facts } });
}

export const removed = (input: any) =>
  planNext(input).commands.flatMap(({ sources }) => sources.map(({ name }) => name));
export const STILL: Readings = [[60, 100]];
export const FALLING = slope(120, 100, 120);
export const RISING = slope(80, 100, 120);
