import { z } from 'zod';
import type { AuditRecord } from '../audit.js';
import { SECOND } from '../duration.js';
import { timeOf } from '../events.js';
import type { AccountEvent, CommandRecorded, NodeLaunched, OwnLaunch } from './events.js';

export interface StoredRecord {
  readonly name: string;
  readonly storedAt: number;
  readonly record: AuditRecord;
}

/** What the account reads of a command's events. */
const eventSchema = z.object({
  type: z.string(),
  at: z.string(),
  node: z.string().optional(),
  createdAt: z.number().optional(),
  launch: z.string().optional(),
  option: z.object({ price: z.number() }).optional(),
  command: z.object({ replacements: z.array(z.object({ pool: z.string() })) }).optional(),
});

type Log = readonly z.output<typeof eventSchema>[];

const reductionSchema = z.object({ type: z.literal('SavingReduced'), by: z.number() });

const RENEWALS = ['Drifted', 'Expired', 'Unhealthy'];

/**
 * What an audit record tells the account. It begins with the launches of the nodes that it names, since one may have
 * come and gone while nobody looked.
 */
export function eventsOfRecord({ name, storedAt, record }: StoredRecord): AccountEvent[] {
  const log = (record.events ?? []).flatMap((event) => eventSchema.safeParse(event).data ?? []);
  const [startedAt, endedAt] = [Date.parse(record.startedAt), Date.parse(record.endedAt)];
  const marks = log.filter((event) => event.type === 'NodeMarked');
  const deleted = record.nodes.filter((node) => node.deleted);
  const launches = launchesOf(record, log);
  const ahead = record.method === 'ahead' ? record.launched.map(({ node }) => node) : [];

  const sources = deleted.map(({ name: node, uid, pool, price }): NodeLaunched => {
    // A node of unknown age may have been launched just before: that cancels the most.
    const createdAt = marks.find((mark) => mark.node === node)?.createdAt ?? startedAt;
    return { type: 'NodeLaunched', at: Math.min(createdAt, startedAt), node, uid, pool, price };
  });
  const replacements = launches.flatMap(({ node, price, requestedAt }): NodeLaunched[] =>
    node === undefined ? [] : [{ type: 'NodeLaunched', at: requestedAt, node, price }],
  );
  const deletion = log.find(({ type }) => type === 'NodeDeleted');
  // Nodes' creation times are rounded down to the second.
  const deletedAt = deletion ? Math.floor(timeOf(deletion) / SECOND) * SECOND : endedAt;
  const recorded: CommandRecorded = {
    type: 'CommandRecorded',
    at: endedAt,
    record: name,
    storedAt,
    closedAt: Math.min(marks[0] ? timeOf(marks[0]) : startedAt, deletedAt),
    renews: RENEWALS.includes(record.reason),
    sources: record.nodes.map((node) => node.name),
    deleted: deleted.map((node) => node.name),
    savings: savingsOf(record, log),
    launches: launches.filter(({ node = '' }) => !ahead.includes(node)),
    ahead,
  };
  return [...sources, ...replacements, recorded];
}

function savingsOf({ method, nodes, savings, events = [] }: AuditRecord, log: Log): CommandRecorded['savings'] {
  if (method === 'ahead') return (log[0]?.command?.replacements ?? []).map(({ pool }) => [pool, 0]);
  // The account takes off the whole of each node that someone else launched, so not the successors' part of it too.
  const reductions = events.flatMap((event) => reductionSchema.safeParse(event).data?.by ?? []);
  const net = savings.real + (reductions.at(-1) ?? 0);
  const deleted = nodes.filter((node) => node.deleted && node.price > 0);
  const gross = deleted.reduce((sum, { price }) => sum + price, 0);
  if (gross > 0) return deleted.map(({ pool, price }) => [pool, (net * price) / gross]);
  return nodes.slice(0, 1).map(({ pool }) => [pool, net]);
}

function launchesOf({ launched, startedAt, endedAt }: AuditRecord, log: Log): OwnLaunch[] {
  const until = Date.parse(endedAt);
  const known = new Map<string, OwnLaunch>();
  for (const event of log) {
    if (event.launch === undefined) continue;
    const asked = event.option && { price: event.option.price, requestedAt: timeOf(event), until };
    const launch: OwnLaunch | undefined = known.get(event.launch) ?? asked;
    if (!launch) continue;
    known.set(event.launch, {
      ...launch,
      node: event.node ?? launch.node,
      ...(event.type === 'ReplacementRemoved' && { until: timeOf(event) }),
    });
  }
  const logged = [...known.values()];
  // A record may lack events: it is an old one, or was too large.
  const others = launched.filter(({ node }) => !logged.some((launch) => launch.node === node));
  return [...logged, ...others.map(({ node, price }) => ({ node, price, requestedAt: Date.parse(startedAt), until }))];
}
