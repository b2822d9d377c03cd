import { DAY, HOUR } from '../duration.js';
import { DUST } from './series.js';

// A cluster that ebbs and grows back a few pods at a time can cost more than it did before, in many small nodes. The
// baseline kept its nodes and would not have. Left alone, that dearer peak would become the baseline for good.

/** Costs are by the hour. Demand is what the pods request, in any unit. */
export interface Regrowth {
  /** The most that the baseline is taken to cost, and the demand that it has held for that. */
  readonly ceiling: number;
  readonly held: number;
  /** What was lately saved because demand had fallen. No more than this is put down to regrowth. */
  readonly ebb: number;
  /** What the cluster, with the saving put back, now costs above the ceiling. */
  readonly excess: number;
  /** The least cost and demand since `from`. Rollouts and replacements pass within an hour, and so raise nothing. */
  readonly least: { readonly from: number; readonly cost: number; readonly demand: number };
}

export interface Reading {
  readonly at: number;
  /** The cluster's cost with the saving put back, and that saving. */
  readonly cost: number;
  readonly saving: number;
  readonly demand: number;
  /** Prices, against those of the last reading. */
  readonly priceChange: number;
}

/** Any cluster has room for a little more than it has been seen to hold. */
const SLACK = 1.05;
/** Long enough to span a week's rhythm. */
const EBB_HALF_LIFE = 7 * DAY;

export function regrowthAfter(before: Regrowth | undefined, reading: Reading): Regrowth {
  const { at, cost, saving, demand, priceChange } = reading;
  const now = { from: at, cost, demand };
  if (!before) return { ceiling: cost, held: demand, ebb: 0, excess: 0, least: now };

  let { held } = before;
  let ceiling = before.ceiling * priceChange;
  let ebb = Math.max(before.ebb, held > 0 ? Math.min(saving, ceiling * (1 - demand / held)) : 0);
  let least = {
    from: before.least.from,
    cost: Math.min(before.least.cost * priceChange, cost),
    demand: Math.min(before.least.demand, demand),
  };
  if (at - least.from >= HOUR) {
    if (least.demand > held * SLACK) {
      const grown = held > 0 ? (ceiling * least.demand) / held : least.cost;
      [ceiling, held] = [Math.max(ceiling, Math.min(grown, least.cost)), least.demand];
    }
    ceiling = Math.max(ceiling, least.cost - ebb);
    ebb *= 0.5 ** ((at - least.from) / EBB_HALF_LIFE);
    least = now;
  }
  const excess = Math.min(cost - ceiling, ebb);
  return { ceiling, held, ebb, least, excess: excess > DUST ? excess : 0 };
}
