import pLimit from 'p-limit';
import { z } from 'zod';
import { bearsClosing } from '../model/churn.js';
import {
  CANDIDATE_TAINT,
  CLOSED_AT,
  DETACHED_BY,
  isClosedTaint,
  isConditionTaint,
  LAUNCHED_BY,
  PLACEHOLDER,
  UNSETTLED,
} from '../model/marks.js';
import { MOVE_LOG } from '../model/move-log.js';
import type { Node } from '../model/node.js';
import type { Taint } from '../model/taint.js';
import { ACCOUNT_NAME } from './account.js';
import { type KubeApi, tolerating } from './api.js';
import { AUDIT_LABEL } from './audit.js';
import { removeDeletionCosts } from './deletion-cost.js';
import { MANAGED_BY } from './lease.js';
import { editNode, type NodeEdit } from './nodes.js';
import { paths } from './paths.js';
import { PAUSE_NAME } from './pause.js';
import { RECEIPTS } from './receipts.js';
import { commandsWithTraces, releaseCommand } from './release.js';
import { ROLLS } from './rolls.js';
import { liveNode, livePod } from './slim/stand-ins.js';
import { list } from './watch.js';

const AT_ONCE = 10;

/** How many of each thing were removed, by its name in the singular. */
export type Removed = Record<string, number>;

const namedSchema = z.object({ metadata: z.object({ name: z.string(), namespace: z.string().optional() }) });

/** Undoes every command, and then takes our taints off nodes and our costs off pods. A machine that `spare` names stays closed. */
export async function cleanNodes(api: KubeApi, spare: (node: Node) => Promise<boolean>): Promise<Removed> {
  const { items: nodes } = await list(api, paths.nodes(), liveNode);
  const labelled = [PLACEHOLDER, DETACHED_BY].map((labelSelector) =>
    list(api, paths.pods(), livePod, { query: { labelSelector } }),
  );
  const pods = (await Promise.all(labelled)).flatMap(({ items }) => items);
  const commands = commandsWithTraces({ nodes, pods });
  for (const id of commands) await releaseCommand(api, id, undefined, { nodes, spare });

  const stamped = nodes.filter(
    (node) => node.taints.some(isPassTaint) || CANDIDATE_TAINT in node.annotations || bearsClosing(node),
  );
  const limit = pLimit(AT_ONCE);
  const edit: NodeEdit = { removeTaints: isPassTaint, annotations: { [CANDIDATE_TAINT]: null, [CLOSED_AT]: null } };
  await Promise.all(stamped.map((node) => limit(editNode, api, node, () => edit)));
  return { command: commands.size, 'tainted node': stamped.length, 'deletion cost': await removeDeletionCosts(api) };
}

function isPassTaint(taint: Taint): boolean {
  return taint.key === CANDIDATE_TAINT || isConditionTaint(taint) || isClosedTaint(taint);
}

/** What only an uninstall removes. The namespace stays, since it may hold other things. */
export async function deleteOwnObjects(
  api: KubeApi,
  namespace: string,
  { keepHistory = false, deleteSavings = false },
): Promise<Removed> {
  const ours = { labelSelector: `${MANAGED_BY.key}=${MANAGED_BY.value}` };
  const { items: launched } = await list(api, paths.nodes(), liveNode, { query: { labelSelector: LAUNCHED_BY } });
  for (const node of launched)
    await editNode(api, node, () => ({
      labels: { [LAUNCHED_BY]: null, [UNSETTLED]: null },
      annotations: { [LAUNCHED_BY]: null },
    }));
  const history = { labelSelector: AUDIT_LABEL };
  const deleteConfigMap = (name: string): Promise<number> =>
    deleteAll(api, paths.configMaps, namespace, { fieldSelector: `metadata.name=${name}` });
  return {
    'launched node': launched.length,
    // Before its copy, which is a PriorityClass.
    pause: await deleteConfigMap(PAUSE_NAME),
    PriorityClass: await deleteAll(api, (_, name) => paths.priorityClasses(name), undefined, ours),
    Event: await deleteAll(api, paths.events, undefined, { fieldSelector: 'reportingComponent=ebbtide' }),
    'audit record': keepHistory ? 0 : await deleteAll(api, paths.configMaps, namespace, history),
    'log of rolls': keepHistory ? 0 : await deleteConfigMap(ROLLS),
    'savings account': deleteSavings ? await deleteConfigMap(ACCOUNT_NAME) : 0,
    'log of moves': await deleteConfigMap(MOVE_LOG),
    'log of notifications': await deleteConfigMap(RECEIPTS),
    // Last: it is how the next run finds the namespace, should this one fail.
    Lease: await deleteAll(api, paths.leases, namespace, ours),
  };
}

async function deleteAll(
  api: KubeApi,
  pathOf: (namespace?: string, name?: string) => string,
  namespace: string | undefined,
  query: Readonly<Record<string, string>>,
): Promise<number> {
  const { items } = await list(api, pathOf(namespace), (raw) => namedSchema.parse(raw).metadata, {
    query,
    metadataOnly: true,
  });
  const limit = pLimit(AT_ONCE);
  const remove = (item: (typeof items)[number]): Promise<unknown> =>
    tolerating([404], api.delete(pathOf(item.namespace, item.name)));
  await Promise.all(items.map((item) => limit(remove, item)));
  return items.length;
}
