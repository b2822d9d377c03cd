import { sleep, workflowInfo } from '@temporalio/workflow';
import { controllerOf } from '../../model/task-queue.js';
import { allMoves, openMoves } from './activities.js';
import type { Deadline } from './drain.js';
import type { Run } from './run.js';
import { consultHook } from './waits.js';

export async function admit(run: Run): Promise<void> {
  const { parent, taskQueue } = workflowInfo();
  const byController = parent?.workflowId === controllerOf(taskQueue);
  run.terms = await run.once({ name: 'admit', summary: 'read the terms' }, { byController });
}

export async function mark(run: Run): Promise<void> {
  await run.enter('mark', 'closing the nodes to new pods');
  await run.do({ name: 'mark', summary: 'close the nodes', moves: allMoves });
}

export async function letBindingsLand(run: Run): Promise<void> {
  await run.enter('sleep', 'letting bindings under way land');
  await sleep(run.terms.validationTTL, { summary: 'bindings under way land' });
}

export async function revalidate(run: Run): Promise<void> {
  await run.enter('revalidate', 'judging the command on fresh reads');
  await run.do({ name: 'revalidate', summary: 'judge the command on fresh reads', moves: allMoves });
}

export async function reserve(run: Run): Promise<void> {
  await run.enter('reserve', 'reserving room for each pod');
  await run.do({ name: 'reserve', summary: "reserve each pod's room", moves: allMoves });
}

export async function verify(run: Run, deadline: Deadline): Promise<void> {
  await run.enter('verify', 'waiting for successors to be Ready and volumes to detach');
  const summary = 'await Ready successors and detached volumes';
  await run.once({ name: 'verify', summary, moves: openMoves, waits: true }, run.state.baselines, deadline());
  if (run.command.method === 'part') return;
  const delay = await run.once({ name: 'leaveLoadBalancers', summary: 'leave load balancers' });
  if (delay === 0) return;
  run.describe('waiting for load balancers to drop the nodes');
  await sleep(delay, { summary: 'load balancers drop the nodes' });
}

export async function deleteMachines(run: Run): Promise<void> {
  const { drainTimeout, removalTimeout } = run.terms;
  const { baselines } = run.state;
  await run.enter('delete', 'deleting the machines');
  await consultHook(run, 'beforeDelete');
  const handedOver = await run.do(
    { name: 'deleteMachines', summary: 'delete the machines', moves: openMoves, waits: true },
    baselines,
  );

  const [awaited, timeout] =
    handedOver.length > 0 ? ['the autoscaler to remove the nodes', removalTimeout] : ['the nodes to go', drainTimeout];
  run.describe(`waiting for ${awaited}`);
  await run.once(
    { name: 'awaitRemoval', summary: 'wait until the nodes are gone', waits: true },
    handedOver,
    Date.now() + timeout,
  );

  const { unreachable, moves } = run.command;
  if (!unreachable && !moves.some(({ how }) => how === 'last' || how === 'after-node-gone')) return;
  run.describe('waiting for the last successors to be Ready');
  await run.once(
    { name: 'verifyAfterDeletion', summary: 'await the last successors', moves: openMoves, waits: true },
    baselines,
    Date.now() + drainTimeout,
  );
}
