import type { RunningCommand } from './command.js';
import type { Demand } from './demand.js';
import type { Past } from './memory.js';
import type { Resources } from './resources.js';
import type { Roll, RollScope } from './roll.js';
import type { RememberedTarget } from './target.js';

export type RollFacts = RollScope & Pick<Roll, 'state' | 'revision' | 'stage' | 'running' | 'takeBacks'>;

/** What the worker and its controller know, and the cluster does not show. Plain JSON. */
export interface Facts {
  readonly running: readonly RunningCommand[];
  /** Unset where there is no controller to ask. The brakes that read it then stop nothing. */
  readonly past?: Past;
  /** The node that runs an embedded Temporal. */
  readonly hostNode?: string;
  /** `offeringKey`s that recently failed to launch. */
  readonly unavailable: readonly string[];
  /** By instance type, the allocatable of a node that joined smaller than the catalog said. */
  readonly realSizes: Readonly<Record<string, Resources>>;
  /** `Coverage.resumeAt` of the last search, so that one that was cut short starts elsewhere. */
  readonly resumeAt: number;
  /** As of the last pass. Unset where there is no controller to ask: each pool is then taken to be at rest. */
  readonly demand?: readonly Demand[];
  readonly target?: RememberedTarget;
  /** Unset where there is no controller to run any. */
  readonly rolls?: readonly RollFacts[];
  /** The nodes that have lately replaced drifted ones. */
  readonly renewed?: readonly string[];
}

export const NO_FACTS: Facts = { running: [], unavailable: [], realSizes: {}, resumeAt: 0 };
