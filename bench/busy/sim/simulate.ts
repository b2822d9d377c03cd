import type { CommandEvent } from '../../../model/events.js';
import { LAUNCHED_BY } from '../../../model/marks.js';
import type { Node } from '../../../model/node.js';
import { Random } from '../../../planner/search/packing/random.js';
import { type ConfigInput, configSchema } from '../../../providers/config.js';
import { ZONES } from '../../objects.js';
import { demandOver, type Traffic } from '../day.js';
import { MECHANISMS, type Mechanism } from './churn.js';
import { Clock, type Process } from './clock.js';
import { type Sample, sample } from './measure.js';
import { Provisioner } from './provisioner.js';
import { POOL } from './records.js';
import { Scheduler } from './scheduler.js';
import { Tenants } from './tenants.js';
import { Worker } from './worker.js';
import { World } from './world.js';

/** Of the traffic. */
export const START = Date.parse('2026-06-01T00:00:00Z');
const SAMPLES_A_DAY = 960;

export interface Scenario {
  readonly traffic: Traffic;
  /** For the scheduler's and the provisioner's ties. */
  readonly seed: number;
  /** Settings of the one pool, and the rest of the config. */
  readonly pool?: Partial<NonNullable<ConfigInput['pools']>[number]>;
  readonly settings?: ConfigInput;
  /** The time between passes. Default: the config's `interval`. */
  readonly gap?: number;
  /** Default: true. */
  readonly steers?: boolean;
  /** How the cluster's own churn is put to work. Default: in every way. */
  readonly churn?: readonly Mechanism[];
  /** Default: true. Without a worker the cluster only grows. */
  readonly hasWorker?: boolean;
  /** Runs from the start of the traffic, to look on. */
  readonly beside?: (worker: Worker) => Process;
}

export interface Run {
  readonly samples: readonly Sample[];
  /** The events of each command. The last ones may not have ended. */
  readonly commands: readonly (readonly CommandEvent[])[];
  /** The nodes that joined after the start, as they last were. */
  readonly launched: readonly { readonly node: Node; readonly price: number; readonly byUs: boolean }[];
  /** Milliseconds that pods waited for a node. */
  readonly pending: number;
}

/** Plays the traffic on a cluster that Karpenter has just provisioned for the peak. */
export function simulate(scenario: Scenario): Run {
  const { traffic, seed, steers = true, churn = MECHANISMS, hasWorker = true } = scenario;
  const { pace } = traffic;
  // As beside Karpenter, which would launch a node rather than bend a preference.
  const defaults = { provider: 'simulated', softTaints: false };
  const pools = [{ ...POOL, zones: ZONES, launchAhead: true, ...scenario.pool }];
  const config = configSchema.parse({ ...defaults, pools, ...scenario.settings });

  const clock = new Clock(START - 4 * (pace.boot + pace.startup));
  const world = new World(clock, pace, new Random(seed));
  new Provisioner(world, new Scheduler(world));
  const tenants = new Tenants(world, traffic);
  const worker = new Worker(world, tenants, { config, gap: scenario.gap ?? config.interval, steers, churn });
  clock.runUntil(START);

  const before = { launched: world.launched.length, waited: world.waited };
  clock.start(tenants.play());
  if (scenario.beside) clock.start(scenario.beside(worker));
  if (hasWorker) clock.start(worker.run());
  const step = pace.day / SAMPLES_A_DAY;
  const samples = demandOver(traffic, step).map((moment) => {
    clock.runUntil(START + moment.at + step / 2);
    return sample(world, moment);
  });
  clock.runUntil(START + traffic.length);

  const waiting = [...world.pending].reduce((sum, { pod }) => sum + clock.now - pod.createdAt, 0);
  return {
    samples,
    commands: worker.logs,
    launched: world.launched
      .slice(before.launched)
      .map(({ node, type }) => ({ node, price: type.price, byUs: LAUNCHED_BY in node.labels })),
    pending: world.waited - before.waited + waiting,
  };
}
