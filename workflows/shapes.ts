import type { ControllerHappening } from '../model/controller-events.js';
import type { ToldEvent } from '../model/events.js';
import { REASONS } from '../model/reasons.js';

// Anybody who can write to Temporal can send a signal, and none can be taken back, so handlers check what they get.
// They do so without zod, which the sandbox would load anew for every workflow.

type Shape = (value: unknown) => boolean;

const isObject = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]';
const text =
  (longest: number): Shape =>
  (value) =>
    typeof value === 'string' && value.length <= longest;
const oneOf =
  (values: readonly unknown[]): Shape =>
  (value) =>
    values.includes(value);
const optional =
  (shape: Shape): Shape =>
  (value) =>
    value === undefined || shape(value);
const listOf =
  (shape: Shape): Shape =>
  (value) =>
    Array.isArray(value) && value.every(shape);
const recordOf =
  (shape: Shape): Shape =>
  (value) =>
    isObject(value) && Object.entries(value).every(([key, entry]) => name(key) && shape(entry));
const object =
  (fields: Readonly<Record<string, Shape>>): Shape =>
  (value) =>
    isObject(value) && Object.entries(fields).every(([key, shape]) => shape(value[key]));
/** For what the controller remembers: its memory must fit in one payload. */
const within =
  (characters: number, shape: Shape): Shape =>
  (value) =>
    shape(value) && JSON.stringify(value).length <= characters;

const name = text(600);
const step: Shape = (value) => typeof value === 'string' && /^[a-z][a-z-]{0,30}$/.test(value);
const count: Shape = (value) => Number.isSafeInteger(value) && Number(value) >= 0;

const refusal = object({
  code: oneOf(Object.keys(REASONS)),
  message: text(Infinity),
  node: optional(name),
  workload: optional(name),
});
const outcome = object({
  result: oneOf(['completed', 'partial', 'undone']),
  refusals: within(200_000, listOf(within(10_000, refusal))),
  deleted: listOf(name),
  launched: within(50_000, listOf(object({ node: name }))),
  evictions: count,
  savings: Number.isFinite,
});
const launch = { replacement: name, option: object({ instanceType: name, zone: name, capacityType: name }) };
const TOLD_FIELDS: Readonly<Record<ToldEvent['type'], Readonly<Record<string, Shape>>>> = {
  StepStarted: { step },
  ReplacementLaunched: { ...launch, node: name, realSize: optional(within(1000, recordOf(Number.isFinite))) },
  LaunchFailed: { ...launch, unavailable: oneOf([true, false]), shortage: optional(oneOf([true])) },
  CommandEnded: { outcome },
};
const told = Object.entries(TOLD_FIELDS).map(([type, fields]) => object({ type: oneOf([type]), ...fields }));
const approval = optional(object({ by: optional(name) }));

export function isApproval(value: unknown): value is { readonly by?: string } | undefined {
  return approval(value);
}

/** The events of a `commandEvents` signal, less any of the wrong shape. */
export function toldEvents(payload: unknown): (ToldEvent & { readonly id: string })[] {
  if (!isObject(payload) || typeof payload.id !== 'string' || !Array.isArray(payload.events)) return [];
  const { id, events } = payload;
  return events.filter((event) => told.some((shape) => shape(event))).map((event: ToldEvent) => ({ ...event, id }));
}

const decisions = Object.entries<Record<string, Shape>>({
  StageStarted: { zone: name, size: count, excused: within(50_000, listOf(name)) },
  StagePassed: {},
  RollStopped: { refusals: within(50_000, listOf(refusal)) },
  RollCompleted: {},
}).map(([type, fields]) => object({ type: oneOf([type]), ...fields }));
const decided = object({ id: name, revision: count, decision: (value) => decisions.some((shape) => shape(value)) });
const ordered = object({
  id: name,
  order: object({ type: oneOf(['RollPaused', 'RollResumed', 'RollCancelled']), by: name }),
});

/** The event of a `rollDecided` or `rollOrdered` signal, unless it has the wrong shape. */
export function rollEvents(payload: unknown): ControllerHappening[] {
  const type = decided(payload) ? 'RollDecided' : ordered(payload) && 'RollOrdered';
  return type && isObject(payload) ? [{ ...payload, type } as ControllerHappening] : [];
}
