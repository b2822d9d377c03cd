import { MINUTE } from '../../model/duration.js';
import { isPlaceholder, LAUNCHED_BY } from '../../model/marks.js';
import { conditionOf, isReady, isReclaimed, type Node } from '../../model/node.js';
import { isLive, keyOf, type Pod, runsOnce } from '../../model/pod.js';
import type { Refusal } from '../../model/refusal.js';
import { isOld, type RollScope } from '../../model/roll.js';
import type { PlanInput } from '../cluster/input.js';
import { Owners, workloadName } from '../drainability/owners.js';

/** A pod may take this long to become Ready, or to recover. */
const GRACE = 5 * MINUTE;
/** Many a pod restarts once while it waits for another. */
const RESTARTS = 2;
/** Restarts that are older say nothing of how a pod is now. */
const RESTART_MEMORY = 60 * MINUTE;
const MOST_EXCUSED = 100;
export const MOST_FAULTS = 5;
const BAD_IF_TRUE = ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'];

function isRestarting({ restarts }: Pod, now: number): boolean {
  return restarts !== undefined && restarts.count >= RESTARTS && now - restarts.lastAt < RESTART_MEMORY;
}

function serves(pod: Pod): boolean {
  return isLive(pod) && pod.nodeName !== undefined && !isPlaceholder(pod) && !runsOnce(pod);
}

function hasFailed(pod: Pod, now: number): boolean {
  return isRestarting(pod, now) || (!pod.ready && now - (pod.unreadySince ?? pod.createdAt) >= GRACE);
}

function nodesOf(input: PlanInput, scope: RollScope): { old: Node[]; fresh: Node[] } {
  const pool = input.resolvePools(input.snapshot, input.config).find(({ name }) => name === scope.pool);
  const staying = (pool?.members ?? []).filter(({ node, leaving }) => !leaving && !isReclaimed(node));
  return {
    old: staying.flatMap((member) => (isOld(scope, member) ? member.node : [])),
    fresh: staying.flatMap((member) => (isOld(scope, member) ? [] : member.node)),
  };
}

function podsOn({ snapshot }: PlanInput, nodes: readonly Node[]): Pod[] {
  const names = new Set<string | undefined>(nodes.map(({ name }) => name));
  return snapshot.pods.filter((pod) => names.has(pod.nodeName) && serves(pod));
}

/**
 * The pool's workloads that are unwell already, so that a gate does not blame the next nodes for them. After a stage that
 * `excused` some, no other is excused for failing on the new nodes alone: that is what the gate looks for.
 */
export function unwellWorkloads(input: PlanInput, scope: RollScope, excused?: readonly string[]): string[] {
  const { old, fresh } = nodesOf(input, scope);
  const owners = new Owners(input.snapshot);
  const unwellOn = (nodes: readonly Node[]): string[] =>
    podsOn(input, nodes).flatMap((pod) => (hasFailed(pod, input.now) ? workloadName(owners, pod) : []));
  const unwell = [...unwellOn(old), ...unwellOn(fresh).filter((name) => excused?.includes(name) ?? true)];
  return [...new Set(unwell)].slice(0, MOST_EXCUSED);
}

function faultOf(node: Node, { config, now }: PlanInput): string | undefined {
  // One that someone else has just launched is still booting.
  if (!isReady(node))
    return now - node.createdAt < config.launchTimeout && !(LAUNCHED_BY in node.labels) ? undefined : 'is not Ready';
  const watched = [...BAD_IF_TRUE.map((type) => ({ type, status: 'True' })), ...config.conditions];
  const bad = watched.find(({ type, status }) => conditionOf(node, type)?.status === status);
  return bad && `has ${bad.type}=${bad.status}`;
}

export interface Health {
  readonly faults: readonly Refusal[];
  /** A pod that is unready, and may yet recover. The gate does not pass meanwhile. */
  readonly doubt?: string;
  readonly nodes: readonly string[];
}

/** How the roll's new nodes and the pods on them are. Pods that came after `soakedAt` raise no doubt, or a busy pool would never pass. */
export function healthOf(
  input: PlanInput,
  scope: RollScope,
  { excused, soakedAt }: { excused: readonly string[]; soakedAt: number },
): Health {
  const { now, snapshot } = input;
  const { old, fresh } = nodesOf(input, scope);
  const owners = new Owners(snapshot);
  // What fails on the old nodes too has another cause.
  const failingAnyway = podsOn(input, old).filter((pod) => hasFailed(pod, now));
  const ignored = new Set([...excused, ...failingAnyway.map((pod) => workloadName(owners, pod))]);
  const pods = podsOn(input, fresh).filter((pod) => !ignored.has(workloadName(owners, pod)));

  const ofNodes = fresh.flatMap((node): Refusal[] => {
    const fault = faultOf(node, input);
    return fault ? [{ code: 'RollUnhealthy', node: node.name, message: `the new node ${node.name} ${fault}` }] : [];
  });
  const ofPods = pods
    .filter((pod) => hasFailed(pod, now))
    .map((pod): Refusal => {
      const fault = isRestarting(pod, now) ? `has restarted ${pod.restarts?.count} times` : 'is not Ready';
      const message = `${keyOf(pod)} on the new node ${pod.nodeName} ${fault}`;
      return { code: 'RollUnhealthy', node: pod.nodeName, pod: keyOf(pod), message };
    });
  const doubted = pods.find((pod) => !pod.ready && (pod.unreadySince ?? pod.createdAt) <= soakedAt);
  return {
    faults: [...ofNodes, ...ofPods],
    doubt: doubted && `${keyOf(doubted)} is not Ready`,
    nodes: fresh.map(({ name }) => name),
  };
}
