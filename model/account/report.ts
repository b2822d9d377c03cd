import { formatPrice } from '../command.js';
import { DAY, HOUR } from '../duration.js';
import { type Account, advance, lossOf, NO_PODS, namespaceRates, poolRates } from './account.js';
import { type Bucket, type Row, rollUp, type Series, sumRows, totalOf, within } from './series.js';

// Everything that shows a saving is made here, so that all agree. Times are RFC 3339.

export interface Figures {
  /** What is being saved now. */
  readonly perHour: number;
  /** The money saved in the period. */
  readonly toDate: number;
  /** What the nodes really cost now, and in the period. */
  readonly costPerHour: number;
  readonly cost: number;
}

export interface Savings extends Figures {
  /** A dry run's: nothing was saved, and these are what the plan would have saved. */
  readonly estimate: boolean;
  /** The part of the period that the account covers. */
  readonly from: string;
  readonly to: string;
  /** The hours in between for which a worker watched the cluster. */
  readonly hours: number;
  /** When it last did. */
  readonly updatedAt: string;
}

export interface Span {
  readonly from: string;
  readonly to: string;
  readonly hours: number;
  readonly cost: number;
  readonly saved: number;
}

/** What `status` and `history` show. */
export interface SavingsSummary extends Savings {
  /** The last hour, day, week and 30 days, as far as the account is older. */
  readonly lately: readonly Span[];
}

/** What `savings -o json` prints. */
export interface SavingsReport extends Savings {
  /** The largest saving first. */
  readonly pools: readonly (Figures & { readonly name: string })[];
  readonly namespaces: readonly (Figures & { readonly name: string })[];
  /** As finely as it is kept. */
  readonly series: readonly Span[];
  /** The same by the day, or by the month for a long period. */
  readonly periods: readonly Span[];
  /** What the saving is measured against. */
  readonly baseline: string;
  readonly notes: readonly string[];
}

/** Unix milliseconds. Without `since` and `until`, all the time up to `now`. */
export interface Period {
  readonly now: number;
  readonly since?: number;
  readonly until?: number;
}

const BASELINE =
  'The baseline is the same cluster with no consolidation, in which the capacity that Ebbtide removed would have ' +
  'served later growth. So each node that someone else launches cancels that much of the saving, down to zero. The ' +
  'time for which a replacement ran beside its source is taken off, and so is what it costs extra to grow back after ' +
  'an ebb.';
const ESTIMATE_BASELINE =
  "This is a dry run's estimate, and nothing has been saved. It sets what the cluster cost against what it would " +
  "have cost at each moment with Ebbtide's plan carried out, and leaves out the time that the plan would take.";
/** A worker looks far more often than this. */
const STALE = HOUR / 2;
const LONGEST_BY_DAY = 62 * DAY;
const LATELY = [HOUR, DAY, 7 * DAY, 30 * DAY];

function tidy(amount: number): number {
  return Number(amount.toFixed(8)) || 0;
}

function iso(time: number): string {
  return new Date(time).toISOString();
}

function boundsOf({ openedAt }: Account, { now, since = openedAt, until = now }: Period): { from: number; to: number } {
  const from = Math.max(since, openedAt);
  return { from, to: Math.max(from, Math.min(until, now)) };
}

function rowsOf(series: Series): Row[] {
  return sumRows(series.flatMap(({ rows }) => rows));
}

function figuresOf(rates: readonly Row[], amounts: readonly Row[]): Figures {
  const [now, period] = [totalOf(rates), totalOf(amounts)];
  return { perHour: tidy(now.saved), toDate: tidy(period.saved), costPerHour: tidy(now.cost), cost: tidy(period.cost) };
}

function savingsOf(account: Account, period: Period): Savings {
  const bounds = boundsOf(account, period);
  const series = within(account.byPool, bounds);
  return {
    estimate: account.estimate,
    ...figuresOf(poolRates(account), rowsOf(series)),
    from: iso(bounds.from),
    to: iso(bounds.to),
    hours: tidy(series.reduce((sum, { watched }) => sum + watched, 0) / HOUR),
    updatedAt: iso(account.readAt),
  };
}

export function summaryOf(stored: Account, now: number): SavingsSummary {
  const account = advance(stored, now);
  const lately = LATELY.filter((length) => now - length > account.openedAt).map((length): Span => {
    const { from, to, hours, cost, toDate } = savingsOf(account, { now, since: now - length });
    return { from, to, hours, cost, saved: toDate };
  });
  return { ...savingsOf(account, { now }), lately };
}

export function reportOf(stored: Account, period: Period): SavingsReport {
  const account = advance(stored, period.now);
  const bounds = boundsOf(account, period);
  const series = within(account.byPool, bounds);
  const pools = rowsOf(series);
  const unit = bounds.to - bounds.from > LONGEST_BY_DAY ? 'month' : 'day';
  const savings = savingsOf(account, period);
  return {
    ...savings,
    pools: named(poolRates(account), pools),
    namespaces: named(namespaceRates(account), fitted(rowsOf(within(account.byNamespace, bounds)), totalOf(pools))),
    series: series.map(spanOf),
    periods: rollUp(series, () => unit).map(spanOf),
    baseline: account.estimate ? ESTIMATE_BASELINE : BASELINE,
    notes: [...account.notes, ...caveats(account, savings, period)],
  };
}

function spanOf({ from, to, watched, rows }: Bucket): Span {
  const { cost, saved } = totalOf(rows);
  return { from: iso(from), to: iso(to), hours: tidy(watched / HOUR), cost: tidy(cost), saved: tidy(saved) };
}

function named(rates: readonly Row[], amounts: readonly Row[]): SavingsReport['pools'] {
  const [rateOf, amountOf] = [rates, amounts].map((rows) => new Map(rows.map((row) => [row[0], [row]])));
  const names = new Set([...rates, ...amounts].map(([name]) => name));
  return [...names]
    .map((name) => ({ name, ...figuresOf(rateOf?.get(name) ?? [], amountOf?.get(name) ?? []) }))
    .sort((a, b) => b.toDate - a.toDate || b.perHour - a.perHour || b.cost - a.cost);
}

/** Namespaces are kept less finely than pools, so a period cuts them differently. This makes the two add up alike. */
function fitted(rows: readonly Row[], total: { cost: number; saved: number }): Row[] {
  const own = totalOf(rows);
  const size = rows.reduce((sum, [, , saved]) => sum + Math.abs(saved), 0);
  if (size === 0 && own.cost === 0) return total.cost || total.saved ? [[NO_PODS, total.cost, total.saved]] : [];
  return rows.map(([name, cost, saved]) => {
    const part = size > 0 ? Math.abs(saved) / size : cost / own.cost;
    return [name, own.cost > 0 ? (cost * total.cost) / own.cost : 0, saved + part * (total.saved - own.saved)];
  });
}

function caveats(account: Account, { from, to, hours, updatedAt }: Savings, { now, since, until }: Period): string[] {
  const unwatched = (Date.parse(to) - Date.parse(from)) / HOUR - hours;
  const loss = lossOf(account);
  const cuts = (time = 0): boolean =>
    account.byPool.some((bucket) => bucket.from < time && time < bucket.to && bucket.to - bucket.from > HOUR);
  return [
    (since ?? until ?? now) < account.openedAt && `The account begins at ${iso(account.openedAt)}.`,
    now - account.readAt > STALE && `No worker has kept the account since ${updatedAt}, so "now" means then.`,
    loss > 0 &&
      `Nodes that came back after an ebb now cost ${formatPrice(loss)}/h more than the baseline, which comes off the money saved.`,
    unwatched >= 0.1 && `No worker watched for ${unwatched.toFixed(1)} hours of the period, which count for nothing.`,
    (cuts(since) || cuts(until)) && 'The period cuts a day, month or year that is kept whole, and counts a part of it.',
  ].filter((note) => note !== false);
}
