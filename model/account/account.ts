import { DAY, HOUR } from '../duration.js';
import type { Costs } from './events.js';
import type { Regrowth } from './regrowth.js';
import { accrue, adjust, compact, type Row, type Series, sumRows, type Tiers, totalOf } from './series.js';

// Times are Unix milliseconds. To change a shape here, see kube/account.ts.

export type Amounts = readonly (readonly [pool: string, perHour: number])[];

/** A node that has lately joined, and what that did to the saving. */
export interface Launch {
  readonly at: number;
  readonly node: string;
  readonly uid?: string;
  readonly pool?: string;
  /** What it has cancelled. */
  readonly took: Amounts;
  /** The part of its price for which there was no saving to cancel. */
  readonly left: number;
  /** What `left` was at first. */
  readonly beyond: number;
  /** Ebbtide launched it ahead of demand. */
  readonly isAhead?: boolean;
}

/** What has been counted: these, and everything up to `horizon`. */
export interface Counted<Entry extends { readonly at: number }> {
  readonly horizon: number;
  readonly entries: readonly Entry[];
}

/** The fold of the account's events, and its checkpoint: plain JSON, bounded whatever the cluster's size or age. */
export interface Account {
  readonly version: 1;
  /** A dry run's: it holds what the plan would have saved. */
  readonly estimate: boolean;
  readonly openedAt: number;
  /** Money is counted up to here. */
  readonly at: number;
  /** When the cluster was last looked at. */
  readonly readAt: number;
  /** By pool, at the prices of the last change. */
  readonly savings: Amounts;
  /** Prices now, against those. */
  readonly priceLevel: number;
  /** Unset in an estimate, and until the first costs are read. */
  readonly regrowth?: Regrowth;
  readonly costs: Amounts;
  /** Each namespace's cost by the hour, and its part of the saving, as a fraction. */
  readonly namespaces: readonly Row[];
  readonly basket: Costs['basket'];
  readonly notes: readonly string[];
  readonly launches: Counted<Launch>;
  readonly records: Counted<{ readonly at: number; readonly name: string }>;
  readonly byPool: Series;
  readonly byNamespace: Series;
}

/** After a longer silence nobody knows what the cluster did, so nothing is counted. */
const LONGEST_SILENCE = HOUR;
/** Stands for the namespace of a pool that runs no pod. */
export const NO_PODS = '(no pods)';

const YEAR = 366 * DAY;
const POOL_TIERS: Tiers = [
  ['minute', 2 * HOUR],
  ['hour', 14 * DAY],
  ['day', 400 * DAY],
  ['month', 5 * YEAR],
];
const NAMESPACE_TIERS: Tiers = [
  ['hour', DAY],
  ['day', 62 * DAY],
  ['month', 5 * YEAR],
];
/** For each series. An estimate is part of the controller's memory, which Temporal wants far smaller than a ConfigMap. */
const SERIES_BYTES = { account: 320_000, estimate: 80_000 };

export function openAccount(at: number, { estimate = false } = {}): Account {
  const nothing = { savings: [], costs: [], namespaces: [], basket: [], notes: [], byPool: [], byNamespace: [] };
  const none = { horizon: -1, entries: [] };
  return {
    version: 1,
    estimate,
    openedAt: at,
    at,
    readAt: at,
    priceLevel: 1,
    launches: none,
    records: none,
    ...nothing,
  };
}

export function sum(amounts: Amounts): number {
  return amounts.reduce((total, [, amount]) => total + amount, 0);
}

/** The saving falls with prices, and never rises above what it was made at. */
export function savingsNow({ savings, priceLevel }: Account): Amounts {
  return savings.map(([pool, amount]) => [pool, amount * Math.min(1, priceLevel)]);
}

/** What is being paid and saved, by the hour. */
export function poolRates(account: Account): Row[] {
  const savings = savingsNow(account);
  const [saved, loss] = [sum(savings), lossOf(account)];
  const kept = saved > 0 ? 1 - ((account.regrowth?.excess ?? 0) - loss) / saved : 1;
  return sumRows([
    ...account.costs.map(([pool, cost]): Row => [pool, cost, 0]),
    ...savings.map(([pool, amount]): Row => [pool, 0, amount * kept]),
  ]);
}

/** What regrowth costs by the hour beyond the whole saving. The rate stops at zero, and the money pays for the rest. */
export function lossOf(account: Account): number {
  return Math.max(0, (account.regrowth?.excess ?? 0) - Math.max(0, sum(savingsNow(account))));
}

function withLoss(rates: readonly Row[], loss: number): readonly Row[] {
  const whole = totalOf(rates).cost;
  return whole > 0 ? rates.map(([name, cost, saved]) => [name, cost, saved - (loss * cost) / whole]) : rates;
}

export function namespaceRates(account: Account): Row[] {
  const { saved } = totalOf(poolRates(account));
  return account.namespaces.map(([name, cost, part]) => [name, cost, part * saved]);
}

/** Counts the time up to `now`. An earlier time changes nothing. */
export function advance(account: Account, now: number): Account {
  if (now <= account.at) return account;
  const span = { from: account.at, to: Math.min(now, account.readAt + LONGEST_SILENCE) };
  const loss = lossOf(account);
  return {
    ...account,
    at: now,
    byPool: accrue(account.byPool, POOL_TIERS[0][0], span, withLoss(poolRates(account), loss)),
    byNamespace: accrue(account.byNamespace, NAMESPACE_TIERS[0][0], span, withLoss(namespaceRates(account), loss)),
  };
}

/** Takes back what was counted at these rates over a span that has passed. */
export function takeBack(account: Account, rates: Amounts, span: { from: number; to: number }): Account {
  const hours = (span.to - Math.max(span.from, account.openedAt)) / HOUR;
  const rows = rates.flatMap(([pool, rate]): Row[] => (rate > 0 && hours > 0 ? [[pool, 0, -rate * hours]] : []));
  if (rows.length === 0) return account;
  const { saved } = totalOf(rows);
  const shared = account.namespaces.map(([name, , part]): Row => [name, 0, part * saved]);
  return { ...account, byPool: adjust(account.byPool, rows), byNamespace: adjust(account.byNamespace, shared) };
}

export function compacted(account: Account): Account {
  const room = { bytes: SERIES_BYTES[account.estimate ? 'estimate' : 'account'], now: account.at };
  return {
    ...account,
    byPool: compact(account.byPool, { tiers: POOL_TIERS, ...room }),
    byNamespace: compact(account.byNamespace, { tiers: NAMESPACE_TIERS, ...room }),
  };
}
