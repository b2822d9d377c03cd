import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { Account } from '../model/account/account.js';
import type { KubeApi } from './api.js';
import { MANAGED_BY } from './lease.js';
import { paths } from './paths.js';

// The account's checkpoint is one ConfigMap, replaced whole. It holds both the money and what has been counted, so
// whatever crashes, each event is in it once or not yet.

export const ACCOUNT_NAME = 'ebbtide-savings';
const KEY = 'account.json.gz';
const VERSION = 1;
/** Several times the largest that we write. */
const MAX_BYTES = 8 * 2 ** 20;

const time = z.number().min(-1).max(8e15);
const amounts = z.array(z.tuple([z.string(), z.number()]));
const rows = z.array(z.tuple([z.string(), z.number(), z.number()]));
const series = z.array(z.object({ from: time, to: time, watched: z.number(), rows }));
const launch = z.object({
  at: time,
  node: z.string(),
  uid: z.string().optional(),
  pool: z.string().optional(),
  took: amounts,
  left: z.number(),
  beyond: z.number(),
  isAhead: z.boolean().optional(),
});

/** A worker drops the fields that it does not know. So any change needs a new version, and a step from the old. */
const accountSchema: z.ZodType<Account> = z.object({
  version: z.literal(VERSION),
  estimate: z.boolean(),
  openedAt: time,
  at: time,
  readAt: time,
  savings: amounts,
  priceLevel: z.number(),
  regrowth: z
    .object({
      ceiling: z.number(),
      held: z.number(),
      ebb: z.number(),
      excess: z.number(),
      least: z.object({ from: time, cost: z.number(), demand: z.number() }),
    })
    .optional(),
  costs: amounts,
  namespaces: rows,
  basket: amounts,
  notes: z.array(z.string()),
  launches: z.object({ horizon: time, entries: z.array(launch) }),
  records: z.object({ horizon: time, entries: z.array(z.object({ at: time, name: z.string() })) }),
  byPool: series,
  byNamespace: series,
});

const storedSchema = z.object({
  metadata: z.looseObject({ resourceVersion: z.string() }),
  binaryData: z.record(z.string(), z.string()).default({}),
});

export interface Checkpoint {
  readonly account: Account;
  /** As read, with its version and whatever labels others have put on it. */
  readonly metadata?: object;
}

/** Undefined if there is none yet. It throws for one that cannot be read, so that nobody writes over it. */
export async function readAccount(
  api: KubeApi,
  namespace: string,
  signal?: AbortSignal,
): Promise<Checkpoint | undefined> {
  const stored = storedSchema.optional().parse(await api.find(paths.configMaps(namespace, ACCOUNT_NAME), { signal }));
  if (!stored) return undefined;
  const what = `the savings account in the ConfigMap ${namespace}/${ACCOUNT_NAME}`;
  const content = unpack(stored.binaryData[KEY] ?? '');
  const { data: later } = z.object({ version: z.number().gt(VERSION) }).safeParse(content);
  if (later) throw new Error(`${what} is of the later version ${later.version}: upgrade Ebbtide`);
  const { data: account } = accountSchema.safeParse(content);
  if (!account) throw new Error(`${what} is damaged: restore it, or delete it to begin a new one`);
  return { account, metadata: stored.metadata };
}

function unpack(base64: string): unknown {
  try {
    return JSON.parse(gunzipSync(Buffer.from(base64, 'base64'), { maxOutputLength: MAX_BYTES }).toString());
  } catch {
    return undefined;
  }
}

/** Fails with 409 if someone else has written since the checkpoint was read. */
export async function writeAccount(
  api: KubeApi,
  namespace: string,
  { account, metadata }: Checkpoint,
  signal?: AbortSignal,
): Promise<void> {
  const binaryData = { [KEY]: gzipSync(JSON.stringify(account)).toString('base64') };
  const first = { name: ACCOUNT_NAME, labels: { [MANAGED_BY.key]: MANAGED_BY.value } };
  await (metadata
    ? api.put(paths.configMaps(namespace, ACCOUNT_NAME), { metadata, binaryData }, { signal })
    : api.post(paths.configMaps(namespace), { metadata: first, binaryData }, { signal }));
}
