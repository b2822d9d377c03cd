import type { Savings } from '../../model/account/report.js';
import type { AuditRecord } from '../../model/audit.js';
import { formatPrice } from '../../model/command.js';
import { formatDuration, SECOND } from '../../model/duration.js';
import { totalsOf } from '../history.js';
import { indent } from './command.js';
import { rate } from './money.js';
import { headline } from './savings.js';
import { type Cell, clean, paint, table } from './text.js';
import { describeTimeline } from './timeline.js';
import { count, grouped, share, some } from './words.js';

function toSecond(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z');
}

function took({ startedAt, endedAt }: AuditRecord): string {
  return formatDuration(Date.parse(endedAt) - Date.parse(startedAt));
}

function resultOf({ result, refusals: [first] }: AuditRecord): Cell {
  return { text: first ? `${result} (${first.code})` : result, style: result === 'completed' ? 'green' : 'yellow' };
}

export function describeHistory(records: readonly AuditRecord[], account?: Savings): string[] {
  const { commands, undone, removed, launched, evictions, savings } = totalsOf(records);
  const rows = records.map((record) => [
    toSecond(record.endedAt),
    record.id,
    record.requestedBy ? `${record.reason} (${record.requestedBy})` : record.reason,
    resultOf(record),
    some(record.nodes.length > 0 ? record.nodes.map(({ name }) => name) : record.launched.map(({ node }) => node), 1),
    record.evictions,
    took(record),
    formatPrice(record.savings.predicted),
    formatPrice(record.savings.real),
  ]);
  return [
    table(['ENDED', 'ID', 'REASON', 'RESULT', 'NODES', 'PODS>', 'TOOK>', 'PREDICTED/H>', 'SAVED/H>'], rows),
    '',
    `${count(commands, 'command')}, ${grouped(undone)} undone: ${count(removed, 'node')} removed, ${grouped(launched)} launched, ${count(evictions, 'pod')} moved.`,
    ...(savings.predicted > 0
      ? [`They achieved ${share(savings.atEnd, savings.predicted)} of the predicted saving.`]
      : []),
    ...(account ? [headline(account)] : []),
  ];
}

export function describeRecord(record: AuditRecord): string[] {
  const facts = [
    ['Result', record.result],
    ...record.refusals.map(({ code, message }) => ['Because', `${code}: ${message}`]),
    ['Reason', `${record.reason}, by the ${record.method} method`],
    ['Asked by', record.requestedBy ?? 'the controller'],
    ['Approved by', record.approvedBy],
    ['Time', `${toSecond(record.startedAt)} to ${toSecond(record.endedAt)} (${took(record)})`],
    ['Steps', record.steps.map(({ step, seconds }) => `${step} ${formatDuration(seconds * SECOND)}`).join(', ')],
    ['Predicted', rate(record.savings.predicted)],
    ['Saved', rate(record.savings.real)],
    ...Object.entries(record.omitted ?? {}).map(([list, more]) => ['Left out', `${grouped(more)} more ${list}`]),
  ];
  const nodes = [
    ...record.nodes.map(({ name, pool, price, deleted }) => [
      deleted ? 'removed' : 'kept',
      name,
      formatPrice(price),
      pool,
    ]),
    ...record.launched.map(({ node, price, instanceType, zone, capacityType }) => [
      'launched',
      node,
      formatPrice(price),
      [instanceType, zone, capacityType].filter(Boolean).join(', '),
    ]),
  ];
  const moves = record.moves.map(({ pod, from, to, landedOn = '', interrupts }) => [
    pod,
    from,
    to,
    landedOn,
    interrupts ? 'interrupted its workload' : '',
  ]);
  return [
    paint('bold', record.id),
    ...facts.flatMap(([name = '', text]) => (text ? `  ${paint('dim', name.padEnd(13))}${clean(text)}` : [])),
    '',
    indent(table(['FATE', 'NODE', 'PRICE/H>', ''], nodes)),
    '',
    indent(moves.length ? table(['POD', 'FROM', 'PLANNED ON', 'LANDED ON', ''], moves) : 'No pod was moved.'),
    '',
    indent(describeTimeline(record)),
  ];
}
