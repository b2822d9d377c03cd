import { condition, sleep } from '@temporalio/workflow';
import type { HookName } from '../../activities/command/hook.js';
import { formatDuration, MINUTE, SECOND } from '../../model/duration.js';
import { soak } from '../roll/soak.js';
import { Refused } from './activities.js';
import type { Run } from './run.js';

/** Short at first and longer as a wait goes on, so that one of days still has a small history. */
function nextLook(since: number, deadline: number): number {
  const longest = Math.max(MINUTE, (deadline - since) / 500);
  return Math.max(SECOND, Math.min((Date.now() - since) / 10, longest));
}

function sleepUpTo(deadline: number, delay: number, summary: string): Promise<void> {
  return sleep(Math.ceil(Math.min(delay, deadline - Date.now())), { summary });
}

/** Nothing is marked yet. */
export async function awaitApproval(run: Run): Promise<void> {
  const timeout = run.terms.approvalTimeout;
  if (timeout === undefined) return;
  await run.enter('approve', `waiting for: ebbtide approve ${run.command.id}`);
  if (await condition(() => run.state.approvedBy !== undefined, timeout, { summary: 'approval' })) return;
  throw new Refused({ code: 'ApprovalExpired', message: `not approved within ${formatDuration(timeout)}` });
}

/** The nodes stay closed while their protected pods finish. At the cap they are reopened, never forced. */
export async function awaitJobs(run: Run): Promise<void> {
  await run.enter('await-jobs', 'waiting for protected jobs');
  const { waitForJobs } = run.terms;
  const [first] = run.state.steps.filter(({ step }) => step === 'await-jobs');
  const deadline = (first?.startedAt ?? Date.now()) + waitForJobs;
  const look = { name: 'runningJobs', summary: 'look for protected jobs' } as const;
  for (let pods = run.command.awaits ?? []; pods[0]; pods = await run.once(look)) {
    const subject = pods.length > 1 ? `${pods[0]} and ${pods.length - 1} more` : pods[0];
    if (Date.now() >= deadline) {
      const message = `${subject} did not finish within ${formatDuration(waitForJobs)}`;
      throw new Refused({ code: 'JobsStillRunning', message, pod: pods[0] });
    }
    run.describe(`waiting for ${subject} to finish`);
    await sleepUpTo(deadline, nextLook(deadline - waitForJobs, deadline), 'protected jobs run');
  }
}

/** Returns once the hook, if there is one, has allowed every source. */
export async function consultHook(run: Run, name: HookName): Promise<void> {
  const maxDelay = run.terms.hookDelays[name];
  if (maxDelay === undefined) return;
  const nodes = run.command.sources.map((source) => source.name);
  const ask = { name: 'callHook', summary: `ask the ${name} hook`, waits: true } as const;
  let delays = await run.do(ask, name, nodes);
  const since = Date.now();
  const deadline = since + maxDelay;
  for (let first = delays[0]; first; first = delays[0]) {
    const why = first.message && `: ${first.message}`;
    if (Date.now() >= deadline) {
      const message = `the ${name} hook delayed ${first.node} for more than ${formatDuration(maxDelay)}${why}`;
      throw new Refused({ code: 'HookRefused', message, node: first.node });
    }
    run.describe(`the ${name} hook delays ${first.node}${why}`);
    const asked = Math.min(...delays.map(({ retryAfter }) => retryAfter));
    await sleepUpTo(deadline, Math.max(asked, nextLook(since, deadline)), `the ${name} hook delays`);
    delays = await run.do(
      ask,
      name,
      delays.map(({ node }) => node),
    );
    if (delays.length === 0) run.describe(`the ${name} hook has allowed it`);
  }
}

/** A roll's canary keeps its old node, closed and empty, until the new ones have passed the health gate. */
export async function awaitSoak(run: Run): Promise<void> {
  const { roll } = run.command;
  if (!roll?.gate) return;
  await run.enter('soak', 'keeping the old node while its successors prove themselves');
  const faults = await soak(roll, roll.gate, (detail) => run.describe(detail));
  if (faults.length > 0) throw new Refused(...faults);
}
