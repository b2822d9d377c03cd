/** The kinds of reason, each with its heading in the docs. */
export const REASON_KINDS = {
  /** These count even on a node that is unreachable. */
  'opt-out': 'Someone has opted out',
  pod: 'A pod keeps its node',
  /** A repair is exempt from these. */
  availability: 'A workload cannot spare a pod',
  unmodelled: 'Nobody can tell where a pod would fit',
  room: 'There is no room',
  price: 'It does not pay, or is not allowed',
  node: 'The node and its pool',
  brake: 'The node waits',
  halt: 'No command may start',
  command: 'A command was undone',
} as const;

export interface Reason {
  readonly kind: keyof typeof REASON_KINDS;
  /** It passes by itself as drains and rollouts end, so a drain or a search waits for it. */
  readonly passes?: boolean;
  /**
   * How it counts when it ends a command. A `failure` that is no workload's fault starts the pool's cool-down and counts
   * towards its breaker. A `veto` leaves only the command's nodes alone for a while. Unset: a race that was lost.
   */
  readonly counts?: 'failure' | 'veto';
  /** The node is needed, or will go anyway, so `plan` does not rank it as a blocker. */
  readonly nothingToLift?: boolean;
  /** Markdown, for the docs. */
  readonly meaning: string;
  readonly remedy: string;
}

/** Every reason for which a node stays, or a command is refused or undone. `npm run docs` makes the docs' tables from it. */
const TABLE = {
  DoNotDisrupt: {
    kind: 'opt-out',
    meaning:
      'The pod has an opt-out, or its node, its namespace or an owner has. Also given for an object that could not be read.',
    remedy: 'Remove the opt-out that the message names, or give it a duration.',
  },
  NotSafeToEvictAnnotation: {
    kind: 'opt-out',
    meaning: 'The pod is annotated `safe-to-evict: "false"`, or its namespace or an owner is.',
    remedy: 'Remove the annotation safe-to-evict: "false".',
  },
  WaitsForCompletion: {
    kind: 'opt-out',
    meaning: 'The pod is annotated `safe-to-evict: on-completion`.',
    remedy: 'Let the pod finish, or set waitForJobs on the pool.',
  },
  CustomRule: {
    kind: 'opt-out',
    meaning: 'The pod is held by a rule of your own.',
    remedy: 'See the rule that was added to this worker.',
  },
  ScaleDownDisabledAnnotation: {
    kind: 'opt-out',
    meaning: 'The node is annotated `scale-down-disabled`.',
    remedy: "Remove the node's scale-down-disabled annotation.",
  },
  DoNotRepair: {
    kind: 'opt-out',
    meaning: 'The node is unhealthy, and annotated `do-not-repair`.',
    remedy: 'Remove the do-not-repair annotation.',
  },

  ControllerNotFound: {
    kind: 'pod',
    meaning: 'The pod has a controller that is gone.',
    remedy: 'Delete the pod, or give it a controller again.',
  },
  MinReplicasReached: {
    kind: 'pod',
    meaning: 'The pod has fewer replicas than `drain.minReplicaCount`.',
    remedy: 'Add replicas, or lower drain.minReplicaCount.',
  },
  MultiplePdbs: {
    kind: 'pod',
    meaning: 'The pod is selected by several PDBs, so the Eviction API would refuse it.',
    remedy: 'Make only one PDB select the pod.',
  },
  ToleratesDisruption: {
    kind: 'pod',
    meaning:
      'The pod tolerates the mark, so it could come straight back. If it is safe to evict, it goes last instead.',
    remedy: 'Narrow the toleration, or annotate the pod safe-to-evict: "true".',
  },
  UnknownScheduler: {
    kind: 'pod',
    meaning: 'The pod has a scheduler outside `schedulerNames`.',
    remedy: "Add the scheduler to schedulerNames if it uses kube-scheduler's filters.",
  },
  RestartsAsGroup: {
    kind: 'pod',
    meaning: 'The pod is in a LeaderWorkerSet, a JobSet or a gang, all of which would restart.',
    remedy: 'Move the group by hand, or run it in a pool of its own.',
  },
  MidRollout: {
    kind: 'pod',
    passes: true,
    meaning:
      'The pod belongs to a Deployment, StatefulSet or Argo Rollout that is rolling out, so its successor may differ.',
    remedy: 'Let the rollout finish.',
  },
  UnreadyLowerOrdinal: {
    kind: 'pod',
    passes: true,
    meaning: 'The pod would not be recreated while an earlier pod of its StatefulSet is unready.',
    remedy: 'Make the earlier pods of the StatefulSet Ready.',
  },
  JobBackoffLimit: {
    kind: 'pod',
    meaning: "The pod would fail its Job if it were evicted, counting the plan's other evictions.",
    remedy: 'Raise backoffLimit, ignore DisruptionTarget in podFailurePolicy, or set waitForJobs on the pool.',
  },
  StartFirstUnsafe: {
    kind: 'pod',
    meaning: 'The pod was asked to start first, and cannot.',
    remedy: 'Annotate the pod ebbtide.sh/start-first: "false" to accept a plain eviction.',
  },
  MissingRight: {
    kind: 'pod',
    counts: 'failure',
    meaning: 'The pod can be moved safely only with a right that the worker lacks.',
    remedy: 'Grant the right that the message names; ebbtide doctor lists them all.',
  },
  NotEnoughPdb: {
    kind: 'pod',
    passes: true,
    meaning: 'The pod is covered by a PDB that allows no disruption, or whose last one another command uses.',
    remedy: 'Add a replica or loosen the PDB; a single replica moves if it can start first.',
  },
  RunsOnce: {
    kind: 'pod',
    meaning:
      "The pod is a Job's, or is not always restarted, so its work would be lost. The node stays until it ends. A Job whose failure policy ignores disruption is exempt.",
    remedy: 'Let the pod finish, set waitForJobs on the pool, or annotate the pod safe-to-evict: "true".',
  },
  NotReplicated: {
    kind: 'pod',
    meaning: "The pod has no controller, or an operator's.",
    remedy: 'Annotate the pod safe-to-evict: "true"; for an operator, turn off skipNodesWithCustomControllerPods.',
  },
  UnmovableKubeSystemPod: {
    kind: 'pod',
    meaning: 'The pod is young or of unknown age, in `kube-system`, and has no PDB.',
    remedy: 'Give the pod a PDB, or turn off drain.skipNodesWithSystemPods.',
  },
  LocalStorageRequested: {
    kind: 'pod',
    meaning: 'The pod would lose a hostPath or emptyDir volume.',
    remedy: 'List the volumes in safe-to-evict-local-volumes, or set drain.allowEmptyDir.',
  },
  OutsideWindow: {
    kind: 'pod',
    meaning: 'The hours in `ebbtide.sh/only-during` on the pod, an owner or its namespace are closed.',
    remedy: 'Wait, or widen the hours.',
  },
  DisruptionCap: {
    kind: 'pod',
    meaning: "Moving the node's pods would pass the cap in `ebbtide.sh/max-disruptions`.",
    remedy: 'Wait, or raise the cap.',
  },
  UnreadableAnnotation: {
    kind: 'pod',
    meaning:
      'A value of `ebbtide.sh/only-during` or `ebbtide.sh/max-disruptions` cannot be read, so it allows nothing.',
    remedy: 'Correct the annotation that the message names.',
  },
  WindowsClash: {
    kind: 'pod',
    nothingToLift: true,
    meaning:
      "The hours of the node's pods and pool never meet, and emptying it in parts cannot be done or does not pay.",
    remedy: 'Make the hours overlap.',
  },
  InParts: {
    kind: 'pod',
    nothingToLift: true,
    meaning: "The hours of the node's pods never meet, so a worker empties it in parts, each in its own window.",
    remedy: 'None needed.',
  },
  Resting: {
    kind: 'pod',
    meaning:
      "The pod is a StatefulSet's, or its move interrupted its workload, and Ebbtide moved it within `drain.restAfterMove`.",
    remedy: 'Wait, or lower drain.restAfterMove.',
  },

  LastReadyPod: {
    kind: 'availability',
    passes: true,
    meaning: 'The pod is the last Ready pod of a workload that is short of replicas.',
    remedy: "Make the workload's other replicas Ready, or scale it down.",
  },
  SuccessorFailed: {
    kind: 'availability',
    passes: true,
    meaning: 'The pod is Ready, and its workload has not recovered from an earlier eviction.',
    remedy: "Find out why the workload's new pods do not become Ready.",
  },
  ImpliedPdb: {
    kind: 'availability',
    passes: true,
    meaning:
      "The pod has no PDB, and a quarter of its workload's replicas (or one) are unavailable or in another command.",
    remedy: 'Make the workload Ready again, or give it a PDB of its own.',
  },

  UnresolvedVolume: {
    kind: 'unmodelled',
    meaning: 'The pod has a claim whose volume cannot be found.',
    remedy: 'Include PersistentVolumeClaims and PersistentVolumes in the snapshot, or repair the claim.',
  },
  UnmodelledConstraint: {
    kind: 'unmodelled',
    meaning: 'The pod has a constraint that the model cannot judge, such as a DRA claim.',
    remedy: 'Move the pod by hand.',
  },

  NoPlaceToMovePods: {
    kind: 'room',
    nothingToLift: true,
    meaning: 'A pod fits on no other node.',
    remedy: 'Free room, loosen the constraint, or allow an instance type that fits.',
  },
  SpreadNeedsNodeGone: {
    kind: 'room',
    meaning: 'A topology spread counts the emptied node, so the pod fits only once that is gone.',
    remedy: 'Set nodeTaintsPolicy: Honor on the constraint, or acceptSpreadWait on the pool.',
  },
  AntiAffinityNeedsPodGone: {
    kind: 'room',
    meaning: 'The old pod repels its successor until it has ended.',
    remedy: 'Set acceptAntiAffinityWait on the pool.',
  },
  ReservationLost: {
    kind: 'room',
    meaning: 'Other pods took the room, and there is no other.',
    remedy: 'None needed: other pods took the room.',
  },

  NoCheaperOption: {
    kind: 'price',
    nothingToLift: true,
    meaning: 'No cheaper node or layout holds the pods.',
    remedy: 'Allow more instance types, or lower the requests of its pods.',
  },
  BelowMinSavings: {
    kind: 'price',
    meaning: 'It would save less than `minSavings` or `minSavingsPercent`.',
    remedy: 'Lower minSavings or minSavingsPercent.',
  },
  NotBalanced: {
    kind: 'price',
    meaning: 'It would save too little for the pods that it moves.',
    remedy: 'Set policy: WhenEmptyOrUnderutilized.',
  },
  ShortLived: {
    kind: 'price',
    meaning: "Its pool's demand is moving, so the saving would not last long enough to pay for the evictions.",
    remedy: 'Nothing: scale-ins empty the node, new pods fill it, or it goes once demand is steady.',
  },
  PoolGrowing: {
    kind: 'price',
    meaning: 'Its pool is growing, so no node is launched to replace it.',
    remedy: 'Nothing: it is judged again once the pool stops growing.',
  },
  NoPrice: {
    kind: 'price',
    meaning:
      'The catalog has no price for the node, and it has pods. It is left out of costs, and never counted as free. ' +
      'Or its price is only an estimate, so it may be deleted but is not replaced.',
    remedy: "Add the node's instance type to a catalog.",
  },
  Prepaid: {
    kind: 'price',
    nothingToLift: true,
    meaning: 'It is already paid for.',
    remedy: 'Remove the node from prices.prepaid once its term ends.',
  },
  Committed: {
    kind: 'price',
    nothingToLift: true,
    meaning: 'A commitment pays for it, used or not, so the bill would not fall.',
    remedy: 'Nothing: it is judged again once the commitment ends, or other nodes use it up.',
  },
  Headroom: {
    kind: 'price',
    meaning: 'The pool would have less than `headroomPercent` unrequested.',
    remedy: 'Lower headroomPercent.',
  },
  CapacityType: {
    kind: 'price',
    meaning: 'It would mix capacity types, or replace spot with spot.',
    remedy: 'Set mixCapacityTypes or spotToSpot on the pool.',
  },
  SpotSpread: {
    kind: 'price',
    nothingToLift: true,
    meaning: "One instance type would hold more than half of the pool's spot capacity, for a small saving.",
    remedy: 'Allow more instance types.',
  },
  MinValues: {
    kind: 'price',
    meaning: "Fewer spot types would hold the pods and save money than the NodePool's `minValues` asks for.",
    remedy: 'Allow more instance types, or lower minValues.',
  },
  CommandTooLarge: {
    kind: 'price',
    meaning:
      'More nodes than `maxNodesPerCommand`, or more nodes or evictions than one of the `rateLimits` ever allows.',
    remedy: 'Raise maxNodesPerCommand or rateLimits, or name fewer nodes.',
  },
  PoolLimit: {
    kind: 'price',
    meaning: "A replacement would pass the NodePool's limits or its group's maximum.",
    remedy: "Raise the pool's limits or its group's maximum size.",
  },

  LocalVolume: {
    kind: 'node',
    meaning: 'A claim is bound to storage that only this node has, whether or not a pod uses it.',
    remedy: 'Move the data and delete the claim, or delete the claim if its data may go.',
  },
  NodeStarting: {
    kind: 'node',
    meaning: 'It is less than 15 minutes old, and still has a start-up taint or a GPU that it does not offer yet.',
    remedy: 'Wait: a node gets 15 minutes to finish starting.',
  },
  NotInPool: {
    kind: 'node',
    meaning: 'The node is in no pool, or no pool has the name that was given.',
    remedy: "For a worker node, add a pool whose selector matches it. Otherwise check the pool's name.",
  },
  NodeNotFound: { kind: 'node', meaning: 'The node does not exist.', remedy: "Check the node's name." },
  NodeNotReady: {
    kind: 'node',
    meaning: 'It could not finish a drain. Only a repair removes it.',
    remedy: 'Repair the node, or set repairAfter for its condition.',
  },
  NodeLeaving: {
    kind: 'node',
    nothingToLift: true,
    meaning: 'Something else is removing it.',
    remedy: 'Wait for the node to go.',
  },
  InCommand: {
    kind: 'node',
    passes: true,
    nothingToLift: true,
    meaning:
      'A command is removing it, sending pods to it, moving pods of the same spread or affinity group, or using the same commitment.',
    remedy: 'Wait for the running command, or cancel it.',
  },
  HostsEbbtide: {
    kind: 'node',
    meaning: 'The embedded Temporal server runs on it.',
    remedy: 'Use an outside Temporal, or run the worker on a node outside the pools.',
  },
  TooRecent: {
    kind: 'node',
    meaning:
      "`consolidateAfter` has not passed. Where that is unset, the node is new or newly empty, or its pool's demand has just jumped.",
    remedy: 'Wait, or lower consolidateAfter.',
  },
  Rolling: {
    kind: 'node',
    nothingToLift: true,
    meaning: 'Its pool is being rolled, and is not consolidated meanwhile.',
    remedy: 'Let the roll end, or cancel it.',
  },
  CannotLaunch: {
    kind: 'node',
    meaning: 'The pool cannot be rolled, since nothing can be launched in it.',
    remedy: 'Use a provider that launches nodes, with a catalog and instanceTypes that suit the pool.',
  },
  ConsolidationOff: {
    kind: 'node',
    meaning: '`consolidateAfter` is `Never`.',
    remedy: 'Give consolidateAfter a duration.',
  },
  NotEmpty: {
    kind: 'node',
    meaning: 'The policy is `WhenEmpty`, or a pod came to a node that was to go as empty.',
    remedy: 'Choose a policy other than WhenEmpty.',
  },
  MinNodes: {
    kind: 'node',
    meaning: 'The pool or its node group is at its minimum.',
    remedy: "Lower minNodes or the group's minimum size.",
  },
  ProviderRefused: {
    kind: 'node',
    counts: 'failure',
    meaning: 'The provider cannot remove this machine.',
    remedy: 'Run ebbtide doctor.',
  },
  RivalConsolidation: {
    kind: 'node',
    meaning: 'Karpenter still consolidates the pool itself. A plan and a dry run show what would run all the same.',
    remedy: 'Run ebbtide adopt with the NodePool.',
  },
  NotAdopted: {
    kind: 'node',
    meaning: 'The config names no provider, so Ebbtide acts only on adopted pools.',
    remedy: 'Adopt the pool, or name the provider in the config.',
  },
  TooManyUnhealthy: {
    kind: 'node',
    meaning: "So many of the pool's nodes are unhealthy that repair has stopped.",
    remedy: 'Find out why so many nodes are unhealthy.',
  },

  Budget: {
    kind: 'brake',
    passes: true,
    meaning: 'The budget is used up, closed at this time, or too small for nodes that must go together.',
    remedy: 'Wait for the budget to open, or raise it.',
  },
  LaterRound: {
    kind: 'brake',
    nothingToLift: true,
    meaning: 'It would go after the rounds that were asked for.',
    remedy: 'Plan more rounds.',
  },
  Cooldown: {
    kind: 'brake',
    meaning: 'Its pool waits after a node was added or deleted, or after a failure.',
    remedy: 'Wait, or shorten the cool-down.',
  },
  UnneededTime: {
    kind: 'brake',
    meaning: 'The node has not been in the plan for `unneededTime`.',
    remedy: 'Wait, or lower unneededTime.',
  },
  RateLimit: {
    kind: 'brake',
    passes: true,
    meaning: 'One of the `rateLimits` is used up.',
    remedy: 'Wait, or raise rateLimits.',
  },
  BackOff: {
    kind: 'brake',
    meaning: 'A command failed a short while ago on this node, or on a workload that runs there.',
    remedy: 'Wait; ebbtide history says what failed.',
  },
  DryRun: { kind: 'brake', meaning: 'The worker only plans.', remedy: 'Start the worker without --dry-run.' },

  Paused: { kind: 'halt', counts: 'veto', meaning: 'Someone paused Ebbtide.', remedy: 'Run ebbtide resume.' },
  BreakerOpen: {
    kind: 'halt',
    meaning: 'Commands keep failing in the pool, or many nodes are unready.',
    remedy: 'Fix what ebbtide status reports.',
  },
  StaleCache: {
    kind: 'halt',
    meaning: "The worker's view of the cluster is out of date.",
    remedy: "Restore the worker's connection to the API server.",
  },
  NotLeader: {
    kind: 'halt',
    meaning: 'Workers of another Temporal namespace hold the Lease.',
    remedy: 'Stop the workers that use the other Temporal namespace.',
  },

  ApprovalExpired: {
    kind: 'command',
    counts: 'veto',
    meaning: 'Nobody approved the command in time.',
    remedy: 'Approve within approvalTimeout.',
  },
  NotAdmitted: {
    kind: 'command',
    meaning: 'The controller did not start this workflow.',
    remedy: 'Ask with ebbtide disrupt.',
  },
  Cancelled: { kind: 'command', counts: 'veto', meaning: 'Someone cancelled it.', remedy: 'None needed.' },
  MarkRemoved: {
    kind: 'command',
    counts: 'veto',
    meaning: 'Someone took its taint off a node.',
    remedy: 'None needed.',
  },
  Upgraded: {
    kind: 'command',
    meaning: 'A worker of another version took over.',
    remedy: 'None needed: the nodes are planned anew.',
  },
  NoLongerDue: {
    kind: 'command',
    meaning: 'The node has recovered, or no longer drifts or expires.',
    remedy: 'None needed.',
  },
  NodeGone: { kind: 'command', meaning: 'A node vanished, or came back under the same name.', remedy: 'None needed.' },
  PlaceholderRefused: {
    kind: 'command',
    counts: 'failure',
    meaning: 'A quota or admission policy refuses the pods that hold room.',
    remedy: 'Change the placeholder settings, or the quota or policy that refuses them.',
  },
  LaunchFailed: {
    kind: 'command',
    counts: 'failure',
    meaning: 'No option could be launched, or none joined in time.',
    remedy: "Check the provider's events and the cloud's capacity.",
  },
  RollUnhealthy: {
    kind: 'command',
    counts: 'failure',
    meaning: "A roll's health gate failed.",
    remedy: 'Mend the new nodes or their image, and then resume the roll.',
  },
  SpotUnavailable: {
    kind: 'command',
    meaning: 'The cloud had no spot capacity. Spot is left alone in that zone for a while, and the pool goes on.',
    remedy: 'None needed.',
  },
  ReplacementTooSmall: {
    kind: 'command',
    counts: 'failure',
    meaning: 'The node that joined does not hold the pods.',
    remedy: "Correct the type's size in the catalog.",
  },
  ReplacementTooDear: {
    kind: 'command',
    counts: 'failure',
    meaning: 'The node that joined saves nothing.',
    remedy: "Correct the catalog's prices.",
  },
  DriftedAgain: {
    kind: 'command',
    counts: 'failure',
    meaning: 'The replacement of a drifted node has drifted itself.',
    remedy: 'Make new nodes match their pool, and resume the roll if there is one.',
  },
  PodStranded: {
    kind: 'command',
    counts: 'failure',
    meaning: 'A successor is Unschedulable.',
    remedy: "Read the successor's scheduling events.",
  },
  WorkloadGrew: {
    kind: 'command',
    meaning: 'A workload gained pods during the drain, and one of them needs the node.',
    remedy: 'None needed.',
  },
  SuccessorRefused: {
    kind: 'command',
    counts: 'failure',
    meaning:
      "The API server would not admit a pod's successor: Pod Security, a policy, a quota, a missing service account or priority class.",
    remedy: "Mend what the message names, so that the API server admits the workload's pods.",
  },
  SuccessorRejected: {
    kind: 'command',
    counts: 'failure',
    meaning: 'A kubelet refused to run a successor.',
    remedy: "Find out why the node's kubelet rejects pods.",
  },
  SuccessorNotReady: {
    kind: 'command',
    counts: 'failure',
    meaning: "A workload did not recover by the drain's deadline.",
    remedy: 'Find out why the workload does not become Ready.',
  },
  EvictionRefused: {
    kind: 'command',
    counts: 'failure',
    meaning: 'The API server refused an eviction.',
    remedy: 'Check the PDBs and admission webhooks that cover the pod.',
  },
  DrainTimeout: {
    kind: 'command',
    counts: 'failure',
    meaning: 'The drain passed its deadline.',
    remedy: 'Loosen the PDB, or raise drain.timeout.',
  },
  NotDrained: {
    kind: 'command',
    counts: 'failure',
    meaning: 'A pod is still on the node.',
    remedy: 'Find out what binds pods to a marked node.',
  },
  VolumesAttached: {
    kind: 'command',
    counts: 'failure',
    meaning: 'A volume is still attached to the node.',
    remedy: 'Check the CSI driver.',
  },
  JobsStillRunning: {
    kind: 'command',
    counts: 'veto',
    meaning: 'Protected jobs outlasted `waitForJobs`, or a job became protected after the wait.',
    remedy: 'Raise waitForJobs.',
  },
  HookRefused: { kind: 'command', counts: 'veto', meaning: 'A hook said no.', remedy: "Read the hook's message." },
  HookFailed: {
    kind: 'command',
    counts: 'failure',
    meaning: 'A hook gave no usable answer.',
    remedy: 'Repair the hook, or remove it from the config.',
  },
  NotRemoved: {
    kind: 'command',
    counts: 'failure',
    meaning: 'Cluster Autoscaler did not remove the drained node in time.',
    remedy: "Check the other controller's scale-down settings.",
  },
  UnexpectedError: {
    kind: 'command',
    counts: 'failure',
    meaning: "A step kept failing; the message and the worker's log say how.",
    remedy: "Read the worker's log.",
  },
} as const satisfies Record<string, Reason>;

export type ReasonCode = keyof typeof TABLE;

export const REASONS: Readonly<Record<ReasonCode, Reason>> = TABLE;

export function codesOfKind(kind: Reason['kind']): ReasonCode[] {
  return (Object.keys(REASONS) as ReasonCode[]).filter((code) => REASONS[code].kind === kind);
}

/** A user's own rule may give a code that the table lacks. */
export function reasonFor({ code }: { readonly code: ReasonCode }): Reason {
  return Object.hasOwn(REASONS, code) ? REASONS[code] : REASONS.CustomRule;
}
