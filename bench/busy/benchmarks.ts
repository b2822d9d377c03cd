import { writeFileSync } from 'node:fs';
import { MINUTE } from '../../model/duration.js';
import { show, summary } from '../table.js';
import { PRESSED, REAL, traffic } from './day.js';
import { plot } from './plot.js';
import type { Mechanism } from './sim/churn.js';
import { type Run, type Scenario, simulate } from './sim/simulate.js';
import { type Summary, summarize } from './sim/summary.js';

export interface BusyOptions {
  readonly seeds: readonly number[];
  /** How many Deployments. The number of nodes swings around it. */
  readonly size: number;
  /** Minutes between the passes of a day in real proportions. */
  readonly gap: number;
  readonly steers: boolean;
  readonly launchAhead: boolean;
  /** Where to write the first seed's cost over time, as SVG. */
  readonly plot?: string;
  readonly churn: readonly Mechanism[];
}

const COLUMNS: readonly [heading: string, digits: number, of: (summary: Summary) => number][] = [
  ['OVER FLOOR', 3, ({ overFloor }) => overFloor],
  ['WHILE DEMAND FALLS', 3, ({ falling }) => falling],
  ['WHILE IT RISES', 3, ({ rising }) => rising],
  ['EVICTIONS', 0, ({ evictions }) => evictions],
  ['A POD A DAY', 2, ({ evictionsAPodADay }) => evictionsAPodADay],
  ['LAUNCHES', 0, ({ launches }) => launches],
  ['PENDING POD-SECONDS', 0, ({ pendingPodSeconds }) => pendingPodSeconds],
  ['COMMANDS', 0, ({ commands }) => commands],
  ['UNDONE', 1, ({ undone }) => undone],
  ['MEAN NODES', 0, ({ meanNodes }) => meanNodes],
  ['MOST NODES', 0, ({ mostNodes }) => mostNodes],
  ['EXCESS: IDLE ROOM', 3, ({ excess }) => excess.idle],
  ['EXCESS: DEARER TYPES', 3, ({ excess }) => excess.types],
  ['EXCESS: IN TRANSIT', 3, ({ excess }) => excess.transit],
  ['EVICTED: WITH A LAUNCH', 2, ({ shares }) => shares.replacing],
  ['EVICTED: WHILE DEMAND RISES', 2, ({ shares }) => shares.rising],
  ['EVICTED: AGAIN', 2, ({ shares }) => shares.again],
];

function report(title: string, scenarios: readonly Scenario[]): Run[] {
  const played = scenarios.map(simulate);
  const runs = played.map((run, index) => {
    const result = summarize(run, scenarios[index]!.traffic);
    return COLUMNS.map(([, , of]) => of(result));
  });
  const means = summary(
    runs,
    COLUMNS.map(([, digits]) => digits),
  );
  const rows = COLUMNS.map(([heading, digits], row) => [
    heading,
    ...runs.map((run) => run[row]!.toFixed(digits)),
    means[row]!,
  ]);
  show(title, ['', ...scenarios.map(({ seed }) => `SEED ${seed}>`), 'MEAN (WORST)>'], rows);
  return played;
}

/** The day of the live runs, with their settings. */
export function pressed({ seeds, steers, launchAhead, churn }: BusyOptions): void {
  const pool = { consolidateAfter: '0s', policy: 'WhenEmptyOrUnderutilized', launchAhead } as const;
  report(
    'A day in 16 minutes, with consolidateAfter: 0s',
    seeds.map((seed) => ({ traffic: traffic({ seed, pace: PRESSED }), seed, pool, steers, churn })),
  );
}

export function inRealTime(days: number, options: BusyOptions): void {
  const { seeds, size, gap, steers, launchAhead, churn } = options;
  const scenarios = seeds.map((seed) => ({
    traffic: traffic({ seed, pace: REAL, days, deployments: size }),
    seed,
    pool: { launchAhead },
    gap: gap * MINUTE,
    steers,
    churn,
  }));
  const span = `${days === 1 ? 'day' : `${days} days`} of ${size} Deployments`;
  const [first] = report(
    `${days === 1 ? 'A ' : ''}${span} with default settings, a pass every ${gap} minutes`,
    scenarios,
  );
  const [scenario] = scenarios;
  if (options.plot === undefined || !first || !scenario) return;
  const { evictionsAPodADay, mostNodes } = summarize(first, scenario.traffic);
  const chart = {
    title: 'Cost by the hour of a cluster that never rests',
    subtitle: `A simulated ${span} on up to ${mostNodes} nodes. Default settings; ${evictionsAPodADay.toFixed(2)} evictions a pod a day.`,
    length: scenario.traffic.length,
    worked: first.samples,
    alone: simulate({ ...scenario, hasWorker: false }).samples,
  };
  writeFileSync(options.plot, plot(chart));
}
