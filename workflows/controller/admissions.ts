import type { SearchAttributePair } from '@temporalio/common';
import {
  ApplicationFailure,
  condition,
  log,
  proxyActivities,
  startChild,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { Mutex } from 'async-mutex';
import type { ControllerActivities } from '../../activities/controller/index.js';
import type { RollAdmission } from '../../activities/controller/rolls.js';
import { type Command, formatPrice, poolNamesOf, summarize } from '../../model/command.js';
import type { ManualRequest, PassPlan } from '../../model/controller.js';
import type { ControllerHappening } from '../../model/controller-events.js';
import { MINUTE } from '../../model/duration.js';
import type { Memory } from '../../model/memory.js';
import { type Refusal, refused } from '../../model/refusal.js';
import type { RollRequest } from '../../model/roll.js';
import { DISRUPTION_WORKFLOW, type DisruptionInput } from '../disruption/messages.js';
import { type Admission, SEARCH_KEYS } from '../messages.js';
import { factsOf, manualRefusals, runningIds, stillSound } from './projections.js';

const MAX_MANUAL_NODES = 100;
/** Less than the CLI waits. */
const REQUEST_LIFE = 2.5 * MINUTE;
const TOO_LATE: Refusal = { code: 'Cancelled', message: 'the request waited too long for its turn; ask again' };
/** Temporal takes at most 2 KiB for one search attribute. */
const MAX_ATTRIBUTE_BYTES = 1800;

const options = { heartbeatTimeout: '10s', retry: { maximumAttempts: 3, initialInterval: '200ms' } } as const;
const { planCommands } = proxyActivities<ControllerActivities>({ ...options, startToCloseTimeout: '5m' });
const { planRemoval, planRoll } = proxyActivities<ControllerActivities>({ ...options, scheduleToCloseTimeout: '2m' });

/** The run's memory as it stands, and the one way to change it. */
export interface State {
  readonly memory: () => Memory;
  readonly record: (what: ControllerHappening) => void;
}

/** Plans and starts commands, one plan at a time, so that no two count on the same node, room or budget. */
export class Admissions {
  private readonly mutex = new Mutex();
  private readonly starting = new Set<string>();

  constructor(private readonly state: State) {}

  /** Without those that the server may not have created yet, which a sweep would take for lost. */
  startedIds(): string[] {
    return runningIds(this.state.memory()).filter((id) => !this.starting.has(id));
  }

  admitPlanned(): Promise<PassPlan> {
    return this.mutex.runExclusive(async () => {
      const then = { memory: this.state.memory(), at: Date.now() };
      const plan = await planCommands(factsOf(then.memory, then.at));
      this.state.record({ type: 'PassPlanned', plan });
      const sound = stillSound(plan.commands, then, this.state.memory());
      await Promise.all(sound.map((command) => this.start(command, plan.searchAttributes)));
      return plan;
    });
  }

  async admitManual({ nodes, requestedBy, rehearse }: ManualRequest): Promise<Admission> {
    // Only these fields: anything else might be too large for an activity's input.
    const request = { nodes, requestedBy, rehearse: Boolean(rehearse) };
    const askedAt = Date.now();
    // A new controller learns its rate limits from its first sweep.
    const knowsBrakes = (): boolean => this.state.memory().settings !== undefined;
    if (!knowsBrakes() && !(await condition(knowsBrakes, '1m')))
      return refused({ code: 'StaleCache', message: 'the controller has not yet seen the cluster' });
    return this.mutex.runExclusive(async () => {
      const planned = await planRemoval(request, factsOf(this.state.memory(), Date.now()));
      if (!planned.ok) return planned;
      const { command, searchAttributes } = planned;
      // A command may have ended while this one was planned.
      const refusals = manualRefusals(this.state.memory(), command, Date.now());
      if (refusals.length) return refused(...refusals);
      // A request that an outage delayed must not start a command after its sender has given up.
      if (Date.now() - askedAt > REQUEST_LIFE) return refused(TOO_LATE);
      if (request.rehearse) return { ok: true, command };
      return { ok: true, command, id: await this.start(command, searchAttributes, request.requestedBy) };
    });
  }

  admitRoll({ pool, soak, requestedBy, rehearse }: RollRequest): Promise<RollAdmission> {
    const request = { pool, soak, requestedBy, rehearse: Boolean(rehearse) };
    const askedAt = Date.now();
    return this.mutex.runExclusive(async () => {
      // Checked before the activity, whose result is what a later version recalls the roll from.
      if (Date.now() - askedAt > REQUEST_LIFE) return refused(TOO_LATE);
      const admission = await planRoll(request, factsOf(this.state.memory(), Date.now()));
      if (admission.ok && admission.terms) this.state.record({ type: 'RollStarted', terms: admission.terms });
      return admission;
    });
  }

  private async start(command: Command, searchAttributes: boolean, requestedBy?: string): Promise<string> {
    const id = `ebb-${uuid4().replaceAll('-', '').slice(0, 12)}`;
    const input: DisruptionInput = { id, command, controllerId: workflowInfo().workflowId, requestedBy };
    // Entered first, since the command may report at once. If it never starts, the next sweep finds that out.
    this.state.record({ type: 'CommandAdmitted', id, command, requestedBy });
    this.starting.add(id);
    await startChild(DISRUPTION_WORKFLOW, {
      workflowId: id,
      args: [input],
      // A command outlives this run, and the controller's own cancellation.
      parentClosePolicy: 'ABANDON',
      cancellationType: 'ABANDON',
      staticSummary: summarize(command),
      staticDetails: describe(command),
      typedSearchAttributes: searchAttributes ? attributesOf(command) : undefined,
    }).finally(() => this.starting.delete(id));
    log.info(`started: ${summarize(command)}`, { command: id, nodes: command.sources.map(({ name }) => name) });
    return id;
  }
}

function isName(name: unknown): boolean {
  return typeof name === 'string' && name.length > 0 && name.length <= 253;
}

export function checkRollRequest(request: RollRequest): void {
  const { pool, soak = 0, requestedBy } = request ?? {};
  if (!isName(pool) || !isName(requestedBy) || !(Number.isFinite(soak) && soak >= 0))
    throw ApplicationFailure.nonRetryable('give a pool, requestedBy, and a soak in milliseconds or none', 'InputError');
}

export function checkManualRequest(request: ManualRequest): void {
  const { nodes, requestedBy } = request ?? {};
  if (!Array.isArray(nodes) || !nodes.length || nodes.length > MAX_MANUAL_NODES || !nodes.every(isName))
    throw ApplicationFailure.nonRetryable(`give 1 to ${MAX_MANUAL_NODES} node names`, 'InputError');
  if (!isName(requestedBy)) throw ApplicationFailure.nonRetryable('say who asks, in requestedBy', 'InputError');
}

/** Markdown, for the Temporal UI. */
function describe({ reason, method, sources, replacements, moves }: Command): string {
  const code = (text: string): string => `\`${text.replace(/[`\p{Cc}]/gu, '').slice(0, 100)}\``;
  const lines = [
    ...sources.map(({ name, pool, price }) => `- Remove ${code(name)} from ${code(pool)}, ${formatPrice(price)}/h`),
    ...replacements.map(({ instanceType, price }) => `- Launch ${code(instanceType)}, ${formatPrice(price)}/h`),
  ];
  const more = lines.length > 40 ? [`- and ${lines.length - 40} more`] : [];
  return [`${reason} (${method}). Pods to move: ${moves.length}.`, '', ...lines.slice(0, 40), ...more].join('\n');
}

function attributesOf(command: Command): SearchAttributePair[] {
  const { reason, sources } = command;
  const fitting = (values: string[]): string[] => {
    let bytes = 0;
    return [...new Set(values)].filter((value) => {
      bytes += value.length + 3;
      return bytes <= MAX_ATTRIBUTE_BYTES;
    });
  };
  return [
    { key: SEARCH_KEYS.node, value: fitting(sources.map(({ name }) => name)) },
    { key: SEARCH_KEYS.pool, value: fitting(poolNamesOf(command)) },
    { key: SEARCH_KEYS.reason, value: reason },
  ];
}
