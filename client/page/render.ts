import { monthly } from '../output/money.js';
import { notesOf } from '../output/plan.js';
import { VERSION } from '../version.js';
import { pageOf, readBundle } from './bundle.js';
import { collect, type PageSource } from './collect.js';
import type { PageData } from './data.js';

/**
 * One file that loads nothing. Text from the cluster enters only as JSON with no `<` in it, the script shows it only
 * as text nodes, and the content policy lets no other script run.
 */
export async function renderPage(
  source: PageSource & { readonly title: string; readonly now: number },
): Promise<string> {
  const { plan, title, now } = source;
  const [script, style] = await Promise.all([readBundle('main.js'), readBundle('main.css')]);
  const data: PageData = {
    title,
    at: new Date(now).toISOString(),
    version: VERSION,
    cost: plan.cost,
    notes: notesOf(plan),
    ...collect(source),
  };
  const json = JSON.stringify(data).replace(
    /[<\u007f-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const body = `
<noscript>This plan takes the monthly cost from ${monthly(plan.cost.before)} to ${monthly(plan.cost.after)}. Open the file in a browser that runs JavaScript to see how.</noscript>
<script type="application/json" id="data">${json}</script>
`;
  return pageOf({ title: 'Ebbtide plan', style, body, script });
}
