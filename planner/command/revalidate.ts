import { formatPrice, type Move, type RunningCommand } from '../../model/command.js';
import { isTerminating, keyOf, type Pod } from '../../model/pod.js';
import { reasonFor } from '../../model/reasons.js';
import { type Refusal, refused, type Verdict } from '../../model/refusal.js';
import { forgoneBy } from '../cluster/bill.js';
import type { Candidate } from '../cluster/candidate.js';
import { Cluster } from '../cluster/cluster.js';
import { driftedAgain } from '../cluster/drift.js';
import type { PlanInput } from '../cluster/input.js';
import { type Launchable, nodeFrom } from '../cluster/launchable.js';
import { roundPrice } from '../cluster/prices.js';
import { Bounds } from '../round/bounds.js';
import { BudgetUse } from '../round/budget-use.js';
import { movesOf } from '../round/command.js';
import { partOf } from '../round/parts.js';
import { isEmptyAndUnpriced } from '../round/policy.js';
import { totalPrice } from '../round/proposal.js';
import { acceptedHosts, acceptedWaits } from '../round/trial.js';
import type { Host } from '../scheduling/layout.js';
import { relocate } from '../scheduling/placing/relocate.js';
import { renewalOf, renewalsDue } from '../search/methods/renewal.js';
import { findLaunchable, firstLaunchable } from './launch.js';
import { notACandidate } from './manual.js';

/**
 * `start`: before anything is launched. `awaiting`: while protected jobs run. `launched`: on the nodes that really
 * joined. `draining`: between evictions.
 */
export type CommandStage = 'start' | 'awaiting' | 'launched' | 'draining';

export interface Revalidated {
  /** Those still to make. `to` is the real name of a replacement that has joined. */
  readonly moves: readonly Move[];
  readonly savings: number;
  /** By uid, pods that must not be evicted just now. */
  readonly waits: Readonly<Record<string, Refusal>>;
  /** Uids of pods for which more than room decides, so that each is checked again just before its eviction. */
  readonly entangled: readonly string[];
  /** Protected jobs that still run. */
  readonly awaits: readonly string[];
}

/** Whether it only delays an eviction. A drain causes such hazards itself, and a wait for jobs may outlast them. */
function passesAt(stage: CommandStage, hazard: Refusal): boolean {
  if (stage === 'start' || !reasonFor(hazard).passes) return false;
  // Before its first eviction, a command waits only for what other commands' drains cause.
  return stage !== 'launched' || ['NotEnoughPdb', 'ImpliedPdb', 'LastReadyPod'].includes(hazard.code);
}

interface Arrival {
  readonly host: Host;
  readonly price: number;
  readonly launchable?: Launchable;
  /** It joined with less than the catalog promised. */
  readonly short: boolean;
}

function isConsolidation({ reason }: RunningCommand): boolean {
  return reason === 'Empty' || reason === 'Underutilized';
}

function findSources(
  cluster: Cluster,
  command: RunningCommand,
  stage: CommandStage,
): Verdict<{ sources: Candidate[] }> {
  const sources: Candidate[] = [];
  for (const { name, uid } of command.sources) {
    const candidate = cluster.candidate(name);
    if (cluster.layout.hosts.get(name)?.node.uid !== uid)
      return refused({ code: 'NodeGone', node: name, message: `node ${name} has gone` });
    if (!candidate) return refused(notACandidate(cluster, name));
    const renewal = renewalsDue(cluster, candidate).find(({ reason }) => reason === command.reason);
    if (
      !renewal &&
      !isConsolidation(command) &&
      command.reason !== 'Manual' &&
      (stage === 'start' || command.unreachable)
    ) {
      return refused({
        code: 'NoLongerDue',
        node: name,
        message: `node ${name} is no longer ${command.reason.toLowerCase()}`,
      });
    }
    if (command.method === 'part')
      sources.push(partOf(candidate, (pod) => command.moves.some(({ uid }) => uid === pod.uid)));
    else sources.push(...(renewal ? renewalOf(cluster, candidate, renewal).sources : [candidate]));
  }
  return { ok: true, sources };
}

function findArrivals(cluster: Cluster, command: RunningCommand): Verdict<{ arrivals: Map<string, Arrival> }> {
  const { layout, prices } = cluster;
  const arrivals = new Map<string, Arrival>();
  for (const replacement of command.replacements) {
    const joined = command.joined?.[replacement.name];
    if (joined === undefined) {
      const launchable = firstLaunchable(cluster, replacement);
      if ('code' in launchable) return refused(launchable);
      const host = layout.add(nodeFrom(launchable.template, `${command.id}-${replacement.name}`));
      arrivals.set(replacement.name, { host, price: launchable.price, launchable, short: false });
      continue;
    }
    const found = findLaunchable(cluster, replacement.pool, replacement);
    const launchable = 'code' in found ? undefined : found;
    const host = layout.hosts.get(joined);
    if (!host) return refused({ code: 'NodeGone', node: joined, message: `replacement ${joined} has gone` });
    layout.addDaemons(host);
    const short = Object.entries(launchable?.template.allocatable ?? {}).some(
      ([name, amount]) => (host.node.allocatable[name] ?? 0) < amount,
    );
    const price = prices.ofNode(host.node) ?? Number.POSITIVE_INFINITY;
    arrivals.set(replacement.name, {
      host,
      price: isConsolidation(command) || Number.isFinite(price) ? price : replacement.price,
      launchable,
      short,
    });
  }
  return { ok: true, arrivals };
}

/** The checks that only make sense before the command has changed anything. */
function admissionRefusals(
  cluster: Cluster,
  command: RunningCommand,
  sources: readonly Candidate[],
  arrivals: readonly Arrival[],
): Refusal[] {
  const launches = arrivals.flatMap(({ launchable }) => launchable ?? []);
  const refusals = [
    ...new BudgetUse(cluster).refusals(sources, command.reason),
    ...new Bounds(cluster).refusals({ sources, launches }),
  ];
  if (sources.length > 1) refusals.push(...cluster.spent.refusals(sources));
  for (const { pods, node } of command.reason === 'Empty' ? sources : []) {
    const pod = pods.find(({ nodeName }) => nodeName !== undefined);
    if (pod)
      refusals.push({
        code: 'NotEmpty',
        node: node.name,
        pod: keyOf(pod),
        message: `${keyOf(pod)} has arrived on node ${node.name}`,
      });
  }
  return refusals;
}

/**
 * A pause or an outage can outlast the hours in which a pool may be disrupted. Only a budget of zero counts here, since a
 * percentage shifts as other commands launch and delete.
 */
function closedBudgets(cluster: Cluster, command: RunningCommand, sources: readonly Candidate[]): Refusal[] {
  const present = new Set(sources.flatMap(({ pods }) => pods.flatMap((pod) => (isTerminating(pod) ? [] : pod.uid))));
  if (command.hasEvicted || command.moves.some(({ uid }) => !present.has(uid))) return [];
  const budgets = new BudgetUse(cluster);
  return budgets.refusals(
    sources.filter(({ pool }) => budgets.limit(pool, command.reason) === 0),
    command.reason,
  );
}

/** The wait for jobs is over by now, so these have become protected since. */
function newlyProtected(sources: readonly Candidate[]): Refusal[] {
  return sources.flatMap(({ node, awaits }) =>
    awaits.map(keyOf).map((pod) => ({
      code: 'JobsStillRunning',
      node: node.name,
      pod,
      message: `${pod} has become protected, and still runs`,
    })),
  );
}

/** Sorts what stands against the sources into what ends the command, and what only delays one eviction. */
function sortHazards(
  sources: readonly Candidate[],
  stage: CommandStage,
): { fatal: Refusal[]; waits: Record<string, Refusal> } {
  const fatal: Refusal[] = [];
  const waits: Record<string, Refusal> = {};
  for (const source of sources) {
    for (const hazard of [...source.hazards, ...source.waits]) {
      const pod = source.host.pods.find((each) => keyOf(each) === hazard.pod);
      if (stage !== 'start' && pod && isTerminating(pod)) continue;
      if (pod && passesAt(stage, hazard)) waits[pod.uid] ??= hazard;
      else fatal.push(hazard);
    }
  }
  return { fatal, waits };
}

/** Checks a running command against a fresh view of the cluster. It takes nothing on the command's word. */
export function revalidate(input: PlanInput, command: RunningCommand, stage: CommandStage): Verdict<Revalidated> {
  const cluster = new Cluster({ ...input, facts: undefined }, command);
  const { layout } = cluster;
  const found = findSources(cluster, command, stage);
  if (!found.ok) return found;
  const { sources } = found;
  const launched = findArrivals(cluster, command);
  if (!launched.ok) return launched;
  const arrivals = [...launched.arrivals.values()];

  const { fatal, waits } = sortHazards(sources, stage);
  if (stage === 'start') fatal.push(...admissionRefusals(cluster, command, sources, arrivals));
  else if (stage !== 'awaiting') fatal.push(...closedBudgets(cluster, command, sources), ...newlyProtected(sources));
  const joined = Object.values(command.joined ?? {});
  if (command.reason === 'Drifted') fatal.push(...cluster.pools.flatMap((pool) => driftedAgain(pool, joined)));
  const { bill } = cluster;
  const forgone = forgoneBy(input, {
    sources: sources.map(({ node }) => ({ name: node.name, machine: bill.machineOf(node) })),
    launches: arrivals.map(({ host }) => bill.machineOf(host.node)),
    joined,
  });
  const savings = roundPrice(totalPrice(sources) - totalPrice(arrivals) - forgone);
  const mustPay =
    isConsolidation(command) &&
    command.method !== 'part' &&
    !(arrivals.length === 0 && isEmptyAndUnpriced({ sources }));
  if ((stage === 'start' || stage === 'launched') && mustPay && savings <= 0) {
    const cost = Number.isFinite(savings) ? `${formatPrice(totalPrice(arrivals))}/h` : 'an unknown price';
    fatal.push({
      code: stage === 'start' ? 'NoCheaperOption' : 'ReplacementTooDear',
      message: `the replacements, at ${cost}, would save nothing`,
    });
  }
  if (fatal.length > 0) return refused(...fatal);

  const pods = sources.flatMap(({ pods, awaits }) =>
    pods.filter((pod) => pod.nodeName !== undefined && !awaits.includes(pod)),
  );
  const planned = new Map(
    command.moves.map(({ uid, to }) => [uid, launched.arrivals.get(to)?.host ?? layout.hosts.get(to)]),
  );
  const wishes = new Map<Pod, Host>();
  for (const pod of pods) {
    const host = planned.get(pod.uid);
    if (host && cluster.isOpen(host)) wishes.set(pod, host);
  }
  const stageOf = { cluster, accepts: (host: Host): boolean => cluster.isOpen(host) };
  const fit = relocate(layout, { pods, wishes, hosts: () => acceptedHosts(stageOf), ...acceptedWaits(sources) });
  if (!fit.ok) {
    const small = stage === 'launched' ? arrivals.find(({ short }) => short)?.host.node.name : undefined;
    if (small === undefined) return fit;
    return refused(
      { code: 'ReplacementTooSmall', node: small, message: `replacement ${small} is smaller than the catalog said` },
      ...fit.refusals,
    );
  }

  const planNames = new Map(
    [...launched.arrivals].map(([name, { host }]) => [host.node.name, command.joined?.[name] ?? name]),
  );
  return {
    ok: true,
    moves: movesOf(cluster, sources, fit.placements).map((move) => ({
      ...move,
      to: planNames.get(move.to) ?? move.to,
    })),
    savings: Number.isFinite(savings) ? savings : command.savings,
    waits,
    entangled: pods.filter((pod) => layout.isEntangled(pod)).map(({ uid }) => uid),
    awaits: sources.flatMap(({ awaits }) => awaits.map(keyOf)),
  };
}
