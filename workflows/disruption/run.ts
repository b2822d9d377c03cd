import {
  CancellationScope,
  getExternalWorkflowHandle,
  log,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Terms } from '../../activities/command/admit.js';
import type { StepCommand } from '../../activities/command/index.js';
import { admit, apply, type CommandState, hasReached, type TrackedCommand } from '../../model/command-state.js';
import { messageOf } from '../../model/errors.js';
import {
  type CommandEvent,
  type Happening,
  happened,
  isRepeat,
  isTold,
  notBefore,
  timeOf,
} from '../../model/events.js';
import type { Milestone, Step } from '../../model/steps.js';
import { literal } from '../markdown.js';
import { commandEvents } from '../messages.js';
import { isApproval } from '../shapes.js';
import {
  type ActivityName,
  type ArgsOf,
  type Call,
  isRefusal,
  Refused,
  type ResultOf,
  refusalsOf,
  schedule,
} from './activities.js';
import { approveSignal, type DisruptionInput, progressQuery } from './messages.js';

/** One command's log of events, and the state that they fold to. */
export class Run {
  private readonly log: CommandEvent[];
  private folded: CommandState;
  private told = 0;
  /** An activity has ended without returning what it saw. */
  private hasGap = false;
  private admitted?: Terms;
  private detail = 'starting';

  constructor(readonly input: DisruptionInput) {
    const { id, command, requestedBy } = input;
    const at = workflowInfo().startTime.toISOString();
    const first = { type: 'CommandAdmitted', at, id, command, requestedBy } as const;
    [this.log, this.folded] = [[first], admit(first)];
    setHandler(approveSignal, (approval: unknown) => {
      const isAwaited = this.state.approvedBy === undefined && this.state.steps.every(({ step }) => step === 'approve');
      if (isApproval(approval) && isAwaited) this.note({ type: 'CommandApproved', by: approval?.by ?? 'unknown' });
    });
    setHandler(progressQuery, () => {
      const { steps, approvedBy, outcome } = this.state;
      return { steps, detail: this.detail, approvedBy, outcome };
    });
  }

  get events(): readonly CommandEvent[] {
    return this.log;
  }

  get state(): CommandState {
    return this.folded;
  }

  get command(): TrackedCommand {
    return this.folded.command;
  }

  get terms(): Terms {
    if (!this.admitted) throw new Error('the command has not been admitted');
    return this.admitted;
  }

  set terms(terms: Terms) {
    this.admitted = terms;
  }

  hasReached(step: Milestone): boolean {
    return hasReached(this.state, step);
  }

  /** For what the workflow itself decides. */
  note(what: Happening): void {
    this.append(happened(what, Date.now()));
  }

  fail(error: unknown): void {
    this.note({ type: 'CommandRefused', refusals: refusalsOf(error) });
  }

  /** `doing` is what the command is said to do meanwhile. */
  async enter(step: Step, doing: string): Promise<void> {
    this.note({ type: 'StepStarted', step });
    this.describe(doing);
    log.info(`step ${step}`, { command: this.command.id });
    await this.report();
  }

  describe(detail: string): void {
    this.detail = detail;
    const trail = this.state.steps
      .map(({ step, endedAt }) => (endedAt === undefined ? `**${step}**` : step))
      .join(' → ');
    setCurrentDetails(`${trail}\n\n${literal(detail)}`);
  }

  /** Tells the controller what is new. The command goes on without one: the next finds it by its marks. */
  async report(): Promise<void> {
    const events = this.log.slice(this.told).filter(isTold);
    this.told = this.log.length;
    if (events.length === 0) return;
    const { id, controllerId } = this.input;
    await CancellationScope.nonCancellable(() =>
      getExternalWorkflowHandle(controllerId).signal(commandEvents, { id, events }),
    ).catch(() => log.warn('the controller could not be told', { command: id }));
  }

  /** Runs an activity once, takes in its events, and throws `Refused` if it says no. A pause is such a refusal. */
  async once<Name extends ActivityName>(call: Call<Name>, ...args: ArgsOf<Name>): Promise<ResultOf<Name>> {
    const result = await schedule(call, this.commandFor(call), args).catch((error: unknown) => {
      this.hasGap = true;
      throw error;
    });
    for (const event of result.events) this.append(event);
    if (!result.ok) throw new Refused(...result.refusals);
    return result.value;
  }

  /** Runs an activity, and again after each pause. */
  do<Name extends ActivityName>(call: Call<Name>, ...args: ArgsOf<Name>): Promise<ResultOf<Name>> {
    return this.throughPauses(() => this.once(call, ...args));
  }

  /** Starts `work` over after each pause, so that it reads everything afresh. */
  async throughPauses<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        // A launch ahead of demand would be stale by the end of the pause.
        if (!isRefusal(error, 'Paused') || this.command.method === 'ahead') throw error;
        const [detail, since] = [this.detail, Date.now()];
        this.note({ type: 'CommandPaused', message: messageOf(error) });
        this.describe(messageOf(error));
        // Before the sleep not every source is marked.
        const marked = this.hasReached('sleep') ? this.command.sources : [];
        await this.once({ name: 'awaitResume', summary: 'paused', waits: true, neverGivesUp: true }, marked);
        this.note({ type: 'CommandResumed', after: Date.now() - since });
        this.describe(detail);
      }
    }
  }

  private append(event: CommandEvent): void {
    if (isRepeat(this.log, event)) return;
    const next = notBefore(this.state.at, event);
    this.log.push(next);
    this.folded = apply(this.folded, next);
  }

  private commandFor({ moves }: Call<ActivityName>): StepCommand {
    const last = this.log.findLast(({ type }) => type !== 'StepStarted' && type !== 'CommandRefused');
    const seen = { at: last ? timeOf(last) : this.state.at, hasGap: this.hasGap };
    return { ...this.command, workloads: undefined, moves: moves?.(this.command.moves) ?? [], seen };
  }
}
