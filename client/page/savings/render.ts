import type { SavingsReport } from '../../../model/account/report.js';
import { formatPrice } from '../../../model/command.js';
import { money, rate } from '../../output/money.js';
import { compared, comparison, daysOf, sides, toMinute } from '../../output/savings.js';
import { clean } from '../../output/text.js';
import { share } from '../../output/words.js';
import { VERSION } from '../../version.js';
import { pageOf, readBundle } from '../bundle.js';
import { chart } from './chart.js';
import { html, type Markup } from './markup.js';

/** One file that loads nothing and has no script, so it can be mailed and printed. */
export async function renderSavings(report: SavingsReport, cluster: string): Promise<string> {
  const style = await readBundle('savings.css');
  const title = `${report.estimate ? 'Estimated savings' : 'Savings'} for ${clean(cluster)}`;
  return pageOf({ title: html`Ebbtide: ${title}`.text, style, body: body(report, title).text });
}

function body(report: SavingsReport, title: string): Markup {
  const { estimate, from, to } = report;
  const byName = (kind: string, entries: SavingsReport['pools']): Markup =>
    table(
      [kind, ...comparison(estimate), 'Now, an hour'],
      entries.map((each) => [each.name, ...compared(estimate, each.cost, each.toDate), formatPrice(each.perHour)]),
    );
  const periods = report.periods.map((span) => [daysOf(span), ...compared(estimate, span.cost, span.saved)]);
  const [without, within, saved] = comparison(estimate);
  const lost = report.series.some((span) => span.saved < 0) ? html`<span class="lost">Lost</span>` : '';
  const legend = html`<p class="key"><span class="without">${without ?? ''}</span><span class="with">${within ?? ''}</span><span class="saved">${saved ?? ''}</span>${lost}</p>`;
  return html`<main>
<header><b class="brand">Ebbtide</b><span class="muted">${title} · ${toMinute(from)} to ${toMinute(to)} UTC</span>
${estimate ? html`<b class="badge">Estimate from a dry run</b>` : ''}</header>
${summary(report)}
${card('Cost over time', 'By the hour; times are UTC', html`${legend}${chart(report)}`)}
${card('How this is counted', '', html`${[report.baseline, ...report.notes].map((note) => html`<p class="note">${clean(note)}</p>`)}`)}
${card('By pool', '', byName('Pool', report.pools))}
${card('By namespace', "Each pool's figures, shared by what the pods request", byName('Namespace', report.namespaces))}
${card('By date', '', table(['Days', ...comparison(estimate)], periods))}
<footer><p>Made by Ebbtide ${VERSION}. It counts the pools' machines, and no disks or traffic. A month is 730 hours, and money is in the currency of the prices.</p></footer>
</main>`;
}

function summary({ estimate, toDate, cost, perHour, costPerHour }: SavingsReport): Markup {
  const [period, now] = [sides(estimate, cost, toDate), sides(estimate, costPerHour, perHour)];
  const figure = (label: string, text: string): Markup => html`<div><dt>${label}</dt><dd>${text}</dd></div>`;
  return html`<section class="summary"><div>
<h1>${estimate ? 'Would have saved' : 'Saved'} <em>${money(toDate)}</em></h1>
<p class="lead">${share(toDate, period.without)} of what the pools ${estimate ? 'cost' : 'would have cost'} in this period. ${estimate ? 'The plan would now save' : 'Now saving'} ${rate(perHour)}, or ${share(perHour, now.without)}.</p>
</div><dl class="figures">
${figure(estimate ? 'Cost' : 'Baseline, with no consolidation', money(period.without))}
${figure(estimate ? 'With the plan' : 'Cost', money(period.with))}
</dl></section>`;
}

function card(title: string, hint: string, content: Markup): Markup {
  return html`<section class="card"><h2>${title}<small>${hint}</small></h2>${content}</section>`;
}

function table(headings: readonly string[], rows: readonly (readonly string[])[]): Markup {
  if (rows.length === 0) return html`<p class="empty">Nothing was counted in this period.</p>`;
  const head = headings.map((heading) => html`<th>${heading}</th>`);
  const lines = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${clean(cell)}</td>`)}</tr>\n`);
  return html`<div class="sheet"><table><thead><tr>${head}</tr></thead><tbody>${lines}</tbody></table></div>`;
}
