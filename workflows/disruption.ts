import { CancellationScope } from '@temporalio/workflow';
import type { Outcome } from '../model/command.js';
import { conclude } from './disruption/conclude.js';
import { drain } from './disruption/drain.js';
import { launchReplacements } from './disruption/launch.js';
import type { DisruptionInput } from './disruption/messages.js';
import { Run } from './disruption/run.js';
import { admit, deleteMachines, letBindingsLand, mark, reserve, revalidate, verify } from './disruption/steps.js';
import { awaitApproval, awaitJobs, awaitSoak } from './disruption/waits.js';

/** One command. It always ends with an outcome, also when it fails or is cancelled. */
export async function disruption(input: DisruptionInput): Promise<Outcome> {
  const run = new Run(input);
  try {
    await admit(run);
    await (run.command.method === 'ahead' ? launchReplacements(run) : removeNodes(run));
  } catch (error) {
    run.fail(error);
  }
  // Take back what is left, undo the command unless its machines have gone, and record the outcome.
  return CancellationScope.nonCancellable(() => conclude(run));
}

async function removeNodes(run: Run): Promise<void> {
  await awaitApproval(run);

  // 1. Close the nodes to new pods.
  await mark(run);

  // 2. Let bindings that were already under way land.
  await letBindingsLand(run);

  // 3. Judge again what is on the nodes now.
  await revalidate(run);
  while (run.command.awaits?.length) {
    await awaitJobs(run);
    await revalidate(run);
  }

  // 4. Launch the replacements, and wait until they have joined.
  await launchReplacements(run);

  // 5. Check fit and price on the real nodes, and reserve each pod's room.
  await reserve(run);

  // An unreachable node cannot drain: its pods are replaced once it is gone.
  if (!run.command.unreachable) {
    // 6. Evict in waves, giving up each pod's room just as its successor comes for it.
    const deadline = await drain(run);

    // 7. Wait until successors are Ready and volumes detached.
    await verify(run, deadline);
    await awaitSoak(run);
  }

  // 8. Delete the machines. After a part, the node waits for its other pods' window.
  if (run.command.method !== 'part') await deleteMachines(run);
}
