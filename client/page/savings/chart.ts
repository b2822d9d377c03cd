import type { SavingsReport, Span } from '../../../model/account/report.js';
import { formatPrice } from '../../../model/command.js';
import { DAY, HOUR, MINUTE } from '../../../model/duration.js';
import { sides, toMinute } from '../../output/savings.js';
import { html, type Markup } from './markup.js';

// The plot stretches to its box, and the labels are placed by percentages, so text keeps its size at any width.
const SIZE = 1000;
const MOST_STEPS = 240;
const MOST_TICKS = 6;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14, 30, 61, 91, 183, 365, 730, 1826].map((days) => days * DAY),
];

/** Costs by the hour over a span. */
interface Step {
  readonly from: number;
  readonly to: number;
  readonly with: number;
  readonly without: number;
}

/** Runs of steps with no gap in them. Spans too short to see are joined. */
function runsOf({ series, estimate }: SavingsReport, shortest: number): Step[][] {
  const runs: Span[][] = [];
  for (const span of series) {
    const run = runs.at(-1);
    const last = run?.at(-1);
    if (!run || !last || last.to !== span.from) runs.push([span]);
    else if (Date.parse(last.to) - Date.parse(last.from) >= shortest) run.push(span);
    else {
      const sums = { hours: last.hours + span.hours, cost: last.cost + span.cost, saved: last.saved + span.saved };
      run[run.length - 1] = { from: last.from, to: span.to, ...sums };
    }
  }
  const stepOf = ({ from, to, hours, cost, saved }: Span): Step => ({
    from: Date.parse(from),
    to: Date.parse(to),
    ...sides(estimate, cost / hours, saved / hours),
  });
  return runs.map((run) => run.filter(({ hours }) => hours > 0).map(stepOf));
}

/** 1, 2 or 5 times a power of ten. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function multiples(step: number, from: number, to: number): number[] {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, index) => (first + index) * step);
}

function timeLabel(time: number, step: number): string {
  const text = new Date(time).toISOString();
  if (step >= 61 * DAY) return text.slice(0, 7);
  return time % DAY === 0 ? text.slice(5, 10) : text.slice(11, 16);
}

/** The cost by the hour with and without Ebbtide, and the saving or loss as the band between them. */
export function chart(report: SavingsReport): Markup {
  const [from, to] = [Date.parse(report.from), Date.parse(report.to)];
  const runs = runsOf(report, (to - from) / MOST_STEPS);
  const steps = runs.flat();
  const highest = Math.max(0, ...steps.flatMap((step) => [step.with, step.without]));
  if (highest === 0) return html`<p class="empty">No cost was counted in this period.</p>`;

  const costStep = roundStep(highest / 5);
  const top = costStep * (Math.floor(highest / costStep) + 1);
  const timeStep = TIME_STEPS.find((step) => (to - from) / step <= MOST_TICKS) ?? to - from;
  const x = (time: number): number => Number(((SIZE * (time - from)) / (to - from)).toFixed(1));
  const y = (cost: number): number => Number((SIZE * (1 - Math.max(0, cost) / top)).toFixed(1));
  const line = (run: readonly Step[], side: 'with' | 'without'): string[] =>
    run.flatMap((step) => [step.from, step.to].map((time) => `${x(time)},${y(step[side])}`));
  const percent = (position: number): string => `${(100 * position) / SIZE}%`;

  const drawn = runs.map((run) => {
    const [lower, upper] = [line(run, 'with'), line(run, 'without')];
    const lesser = line(
      run.map((step) => ({ ...step, with: Math.min(step.with, step.without) })),
      'with',
    ).reverse();
    const floor = [run.at(-1)?.to ?? to, run[0]?.from ?? from].map((time) => `${x(time)},${SIZE}`);
    return html`<polygon class="paid" points="${[...lower, ...floor].join(' ')}"/>
<polygon class="saved" points="${[...upper, ...lesser].join(' ')}"/>
<polygon class="lost" points="${[...lower, ...lesser].join(' ')}"/>
<polyline class="without" points="${upper.join(' ')}"/><polyline class="with" points="${lower.join(' ')}"/>`;
  });
  const tips = steps.map((step) => {
    const text = `${toMinute(new Date(step.from).toISOString())} UTC: ${formatPrice(step.with)}/h with Ebbtide, ${formatPrice(step.without)}/h without`;
    return html`<rect class="tip" x="${x(step.from)}" width="${(x(step.to) - x(step.from)).toFixed(1)}" height="${SIZE}"><title>${text}</title></rect>`;
  });
  const levels = multiples(costStep, 0, top + costStep / 2).map((cost) => {
    const at = percent(y(cost));
    return html`<line x2="100%" y1="${at}" y2="${at}"/><text class="cost" x="-8" y="${at}">${Number(cost.toPrecision(3))}</text>`;
  });
  const times = multiples(timeStep, from, to).map(
    (time) => html`<text class="time" x="${percent(x(time))}" y="100%" dy="20">${timeLabel(time, timeStep)}</text>`,
  );
  return html`<div class="chart"><svg role="img" aria-label="The cost by the hour, with and without Ebbtide">${levels}${times}
<svg viewBox="0 0 ${SIZE} ${SIZE}" preserveAspectRatio="none">${drawn}${tips}</svg></svg></div>`;
}
