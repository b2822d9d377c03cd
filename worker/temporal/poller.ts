import { NativeConnection, type NativeConnectionOptions, Worker } from '@temporalio/worker';
import { commandActivities } from '../../activities/command/index.js';
import type { ControllerContext } from '../../activities/controller/context.js';
import type { ControllerActivities } from '../../activities/controller/index.js';
import { rollActivities } from '../../activities/roll/index.js';
import { LOOPBACK } from '../../servers/ports.js';
import { HEARTBEAT_INTERVAL, heartbeating } from '../heartbeat.js';
import type { Lifetime } from '../lifetime.js';
import { installRuntime } from '../log.js';
import type { TemporalTarget } from './environment.js';

/** The SDK's worker, which polls this version's task queue and runs both workflows and all activities. */
export async function createPoller(
  target: TemporalTarget,
  context: ControllerContext,
  { taskQueue, code, activities }: { taskQueue: string; code: string; activities: ControllerActivities },
  lifetime: Lifetime,
): Promise<Worker> {
  installRuntime(context.log);
  const options = target.connection as NativeConnectionOptions;
  // Within one machine, compression only costs CPU time on both sides.
  const isLocal = target.connection.address.startsWith(`${LOOPBACK}:`);
  const connection = await NativeConnection.connect(
    isLocal ? { ...options, grpcCompression: { codec: 'none' } } : options,
  );
  lifetime.defer(() => connection.close());
  return Worker.create({
    connection,
    namespace: target.namespace,
    taskQueue,
    workflowBundle: { code },
    activities: { ...activities, ...commandActivities(context), ...rollActivities(context) },
    interceptors: { activity: [heartbeating] },
    maxHeartbeatThrottleInterval: HEARTBEAT_INTERVAL,
    // Activities mostly wait, and an undo must never queue behind other commands' waits.
    maxConcurrentActivityTaskExecutions: 1000,
    maxCachedWorkflows: 200,
    // After a crash, a workflow's next task waits this long for the dead worker.
    stickyQueueScheduleToStartTimeout: '3s',
    shutdownGraceTime: '2s',
    shutdownForceTime: '20s',
  });
}
