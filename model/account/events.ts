// What the account is folded from. Times are Unix milliseconds, and prices are by the hour.

/** A node has joined. It counts as someone else's until a command says that it was its replacement. */
export interface NodeLaunched {
  readonly type: 'NodeLaunched';
  /** When its Node was created. */
  readonly at: number;
  readonly node: string;
  /** Unset for a replacement that only its command's record tells of. */
  readonly uid?: string;
  /** Unset outside the pools. */
  readonly pool?: string;
  readonly price: number;
}

/** A machine that a command asked for, whether or not it stayed. */
export interface OwnLaunch {
  /** Unset if it never joined. */
  readonly node?: string;
  readonly price: number;
  readonly requestedAt: number;
  /** When it was removed again, or else when the command ended. */
  readonly until: number;
}

export interface CommandRecorded {
  readonly type: 'CommandRecorded';
  /** When the command ended. */
  readonly at: number;
  /** Its audit record's name, and when the API server stored that. */
  readonly record: string;
  readonly storedAt: number;
  /** A node that joins from here on may be doing the work of the sources. */
  readonly closedAt: number;
  /** It replaced nodes that a cluster without consolidation would have replaced too. */
  readonly renews: boolean;
  readonly sources: readonly string[];
  readonly deleted: readonly string[];
  /** By pool: the deleted nodes' price less that of the replacements that stay. */
  readonly savings: readonly (readonly [pool: string, amount: number])[];
  readonly launches: readonly OwnLaunch[];
  /** Nodes that it launched ahead of demand. They are growth, so they count as someone else's and not as `launches`. */
  readonly ahead: readonly string[];
}

export interface PoolCost {
  readonly name: string;
  readonly cost: number;
  /** In a dry run, what it would cost once the plan was carried out. */
  readonly planned?: number;
  /** Each namespace's part of what the pool's pods request. They add up to 1, unless there is no pod. */
  readonly shares: readonly (readonly [namespace: string, share: number])[];
}

export interface Costs {
  readonly pools: readonly PoolCost[];
  /** What their pods request, but for those that come with each node. */
  readonly demand: number;
  /** The config lists the pools, so one that is missing has been given up, and is not merely empty. */
  readonly listsAllPools: boolean;
  /** Some offerings in use with their prices, to tell a change of prices from a change of nodes. */
  readonly basket: readonly (readonly [offering: string, price: number])[];
  /** What a reader should know of the prices. */
  readonly notes: readonly string[];
}

export interface CostsRead extends Costs {
  readonly type: 'CostsRead';
  readonly at: number;
}

export type AccountEvent = NodeLaunched | CommandRecorded | CostsRead;
