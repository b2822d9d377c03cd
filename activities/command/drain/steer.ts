import { randomBytes } from 'node:crypto';
import { ApiError } from '../../../kube/api.js';
import { liftGate, nominate, setExpectation } from '../../../kube/gates.js';
import { PLACEHOLDER_PRIORITY } from '../../../kube/placeholders.js';
import type { TrackedMove } from '../../../model/command-state.js';
import { SECOND } from '../../../model/duration.js';
import { evictionCue, isLive, keyOf, type Pod } from '../../../model/pod.js';
import { expectationOf, expecting, meets } from '../../../steering/expectations.js';
import { exemptNamespaces } from '../../../steering/mutations.js';
import type { Attempt } from '../attempt/attempt.js';
import { each } from '../attempt/each.js';
import { Room } from '../room/room.js';
import { STRANDED_AFTER } from '../workloads/stranding.js';
import type { Arrival, SteeringView } from './arrivals.js';

function isSteerable(pod: Pod, ownNamespace: string): boolean {
  const { neverPreempts, priority, ephemeralVolumes } = pod.spec;
  // If the worker dies, the placeholder stays, and the successor must be able to displace it.
  const displaces = !neverPreempts && priority > PLACEHOLDER_PRIORITY;
  // One whose claim is yet to be made fails its first try, which clears the nomination.
  const isPrompt = ephemeralVolumes.length === 0 && !evictionCue(pod);
  return displaces && isPrompt && !exemptNamespaces(ownNamespace).includes(pod.namespace);
}

export function steeringViewOf({ cache, config, context }: Attempt, reserved: ReadonlyMap<string, Pod>): SteeringView {
  const { isOn, allowance } = context.steering;
  const expectations = [...reserved].flatMap(([uid, placeholder]) => {
    const expectation = expectationOf(placeholder);
    return expectation ? [[uid, expectation] as const] : [];
  });
  return {
    allowance,
    expectations: new Map(expectations),
    gated: cache.gatedPods(),
    maySteer: (pod) => isOn && isSteerable(pod, config.namespace),
  };
}

/** For a write without which the pod can still be moved. */
async function isAccepted({ context }: Attempt, pod: Pod, write: Promise<boolean>): Promise<boolean> {
  try {
    return await write;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    context.log.warn({ pod: keyOf(pod), error: error.message }, 'cannot steer');
    return false;
  }
}

/** A policy or a missing right that refuses to update the old pod would keep its successor gated for good. */
export function couldLiftGate(attempt: Attempt, pod: Pod): Promise<boolean> {
  return isAccepted(attempt, pod, liftGate(attempt.api, pod, { dryRun: true, signal: attempt.signal }));
}

/** Tells the webhooks to gate the pod's successor. False if that cannot be done. */
export async function expectSuccessor(attempt: Attempt, pod: Pod): Promise<boolean> {
  const { api, cache, signal } = attempt;
  const placeholder = new Room(attempt).reserved().get(pod.uid);
  const id = randomBytes(4).toString('hex');
  if (!placeholder || !(await isAccepted(attempt, pod, setExpectation(api, placeholder, expecting(pod, id), signal))))
    return false;
  // The webhook learns of it from the cache.
  await cache.until(() => expectationOf(cache.podByUid(placeholder.uid))?.id === id, { signal, timeout: SECOND });
  return true;
}

/** The pod stays for now. */
export async function expectNoSuccessor(attempt: Attempt, pod: Pod): Promise<void> {
  const placeholder = new Room(attempt).reserved().get(pod.uid);
  if (placeholder) await isAccepted(attempt, pod, setExpectation(attempt.api, placeholder, null, attempt.signal));
}

/** Passes each room from its placeholder to its successor, and checks where that lands. */
export async function handOver(attempt: Attempt, arrivals: readonly Arrival[]): Promise<void> {
  const reserved = new Room(attempt).reserved();
  const nodeOf = ({ move }: Arrival): string => reserved.get(move.uid)?.nodeName ?? move.to;
  await attempt.guardWrite();
  await each([...new Set(arrivals.map(nodeOf))], (node) => {
    const here = arrivals.filter((arrival) => nodeOf(arrival) === node);
    return attempt.context.steering.onNode(node, () => handOverOn(attempt, node, here));
  });
}

async function handOverOn(attempt: Attempt, node: string, arrivals: readonly Arrival[]): Promise<void> {
  const { api, cache, context, signal } = attempt;
  const successors = arrivals.map(({ successor }) => successor);
  const refused = new Set<Pod>();
  // In this order the room is never unguarded: a nominated pod keeps it from others of no higher priority.
  await each(
    successors,
    async (pod) => (await isAccepted(attempt, pod, nominate(api, pod, node, signal))) || refused.add(pod),
  );
  await new Room(attempt).release(arrivals.map(({ move }) => move.uid));
  await each(successors, (pod) => liftGate(api, pod, { signal }));

  const isDecided = (pod: Pod | undefined): boolean => !pod || !isLive(pod) || !!pod.nodeName || pod.unschedulable;
  const current = ({ uid }: Pod): Pod | undefined => cache.podByUid(uid);
  await cache.until(() => successors.map(current).every(isDecided), { signal, timeout: STRANDED_AFTER });
  for (const successor of successors) {
    const pod = current(successor);
    if (!pod?.nodeName && !pod?.unschedulable) continue;
    context.steering.landed(pod.nodeName === node && !refused.has(successor));
    if (pod.nodeName !== node)
      context.log.info({ pod: keyOf(pod), planned: node, node: pod.nodeName }, 'a successor missed its planned node');
  }
}

/** Counts as a miss each of these moves whose successor was expected, and has come without a gate. */
export function countUngated(attempt: Attempt, moves: readonly TrackedMove[], steered: ReadonlySet<string>): void {
  const { cache, context } = attempt;
  const reserved = new Room(attempt).reserved();
  for (const { uid, pod: key, releasedAt = Date.now() } of moves) {
    const expectation = expectationOf(reserved.get(uid));
    if (!expectation) continue;
    // Creation times are rounded down to the second.
    const isNew = (pod: Pod): boolean => pod.createdAt > releasedAt - 2 * SECOND && pod.uid !== uid;
    const pod = cache
      .podsIn(key.slice(0, key.indexOf('/')))
      .find(
        (each) => meets(each, expectation) && isNew(each) && !each.spec.hasSchedulingGates && !steered.has(each.uid),
      );
    if (!pod) continue;
    context.steering.landed(false);
    context.log.info({ pod: keyOf(pod) }, 'a successor came without a gate');
  }
}
