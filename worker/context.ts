import type { ControllerContext } from '../activities/controller/context.js';
import { LatestChurn } from '../activities/controller/latest-churn.js';
import { mayPatchPods } from '../kube/access.js';
import { SECOND } from '../model/duration.js';
import { messageOf } from '../model/errors.js';
import { type Facts, NO_FACTS } from '../model/facts.js';
import type { PlanInput } from '../planner/cluster/input.js';
import type { DrainRule } from '../planner/drainability/rule.js';
import { resolvePools } from '../providers/pools.js';
import type { Adoptions } from './adoption.js';
import { Bookkeeper } from './bookkeeper.js';
import type { Leadership } from './leadership.js';
import type { Notifier } from './notify/notifier.js';
import type { PricedSettings } from './prices.js';
import type { SettingsFile } from './settings.js';
import type { Keeper } from './temporal/keeper.js';

type Parts = Pick<
  ControllerContext,
  'api' | 'cache' | 'provider' | 'planner' | 'steering' | 'log' | 'dryRun' | 'clusterId'
>;

export interface WorkerContext extends ControllerContext {
  readonly bookkeeper: Bookkeeper;
}

interface Sources {
  readonly settings: SettingsFile;
  readonly prices: PricedSettings;
  readonly adoptions: Adoptions;
  readonly keeper: Keeper;
  readonly leadership: Leadership;
  readonly notifier: Notifier;
  /** The node that runs an embedded Temporal. */
  readonly hostNode?: string;
  readonly rules?: readonly DrainRule[];
}

const REVIEW_LIFETIME = 10 * SECOND;

/** A right can be granted or taken while the worker runs. A dry run has none, and plans as the real worker would. */
function patchRight({ api, dryRun, log }: Parts): () => Promise<boolean | undefined> {
  let allowed: boolean | undefined;
  let askedAt = 0;
  const ask = async (): Promise<void> => {
    askedAt = Date.now();
    allowed = await mayPatchPods(api);
  };
  return async () => {
    if (dryRun) return undefined;
    if (allowed === undefined) await ask();
    // Planning from the cache must not wait for an API server that hangs.
    else if (Date.now() - askedAt > REVIEW_LIFETIME)
      ask().catch((error: unknown) => log.warn({ error: messageOf(error) }, 'cannot review the right to patch pods'));
    return allowed;
  };
}

export function createContext(
  parts: Parts,
  { settings, prices, adoptions, notifier, keeper, leadership, hostNode, rules }: Sources,
): WorkerContext {
  const { cache, provider } = parts;
  const facts: Facts = { ...NO_FACTS, hostNode };
  const mayPatch = patchRight(parts);
  const cachedInput = async (signal: AbortSignal): Promise<PlanInput> => {
    const [fleet, allowed] = await Promise.all([provider.fleet(signal), mayPatch()]);
    return {
      ...prices.current,
      snapshot: { ...cache.snapshot(), fleet },
      resolvePools,
      now: Date.now(),
      facts,
      rules,
      mayPatchPods: allowed,
      shadow: parts.dryRun,
    };
  };
  const basics = {
    ...parts,
    settings: () => prices.current,
    churn: new LatestChurn(),
    cachedInput,
    guardWrite: (signal: AbortSignal) => leadership.guardWrite(signal),
  };
  const bookkeeper = new Bookkeeper(basics);
  return {
    ...basics,
    bookkeeper,
    recorded: () => bookkeeper.recorded(),
    temporal: keeper.client,
    planInput: (signal) => cache.catchUp(signal).then(() => cachedInput(signal)),
    rival: () => leadership.rival(),
    hasSearchAttributes: () => keeper.searchAttributes.usable,
    warnings: () =>
      [
        settings.fault,
        prices.fault,
        bookkeeper.fault,
        parts.steering.warning,
        ...adoptions.warnings(),
        ...notifier.faults(),
      ].filter((fault) => fault !== undefined),
  };
}
