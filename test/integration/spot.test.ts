import { describe, expect, onTestFinished, test } from 'vitest';
import { readAudits } from '../../kube/audit.js';
import { CAPACITY_TYPE, INSTANCE_TYPE } from '../../model/well-known.js';
import { ControllerView, started } from '../harness/controller.js';
import { deployment, pdb, useStack, waitFor } from '../harness/index.js';
import { CLAIMS, nodePool, REAL_KARPENTER, startKarpenter } from './peers/karpenter.js';

const HEADER = 'instanceType,arch,cpu,memory,pods,price,capacityType';
const rows = (capacityType: string, prices: Record<string, number>) =>
  Object.entries(prices).map(([type, price]) => `${type},amd64,4,16Gi,110,${price},${capacityType}`);
/** kwok never runs out of capacity, but it fails a claim for types that it does not know. */
const IN_A_SHORTAGE = [HEADER, ...rows('on-demand', { plain: 0.2 })].join('\n');
const CATALOG = [IN_A_SHORTAGE, ...rows('spot', { red: 0.08, green: 0.081, blue: 0.082 })].join('\n');
const NODES = 4;
const REPLICAS = 3 * NODES;
const PATIENCE = { timeoutMs: 600_000, intervalMs: 500 };

describe.runIf(REAL_KARPENTER)('beside the real Karpenter', () => {
  const stack = useStack({ temporal: true, delays: { boot: 1000, startup: 2000, shutdown: 1000 } });

  test('a pool outlasts a spot shortage and a reclaim, and returns to spot', { timeout: 900_000 }, async () => {
    const { cluster, ebbtide, temporal } = stack;
    const pool = nodePool('main', {
      requirements: [{ key: CAPACITY_TYPE, operator: 'In', values: ['spot', 'on-demand'] }],
      disruption: { consolidationPolicy: 'WhenEmptyOrUnderutilized', budgets: [{ nodes: '1' }] },
    });
    const web = deployment('web', { replicas: REPLICAS, cpu: '1200m' });
    const beforeStart = async () => void (await cluster.create(pool, web, pdb('web')));
    const karpenter = await startKarpenter(cluster, { catalog: IN_A_SHORTAGE, beforeStart });
    onTestFinished(() => karpenter.stop());
    await cluster.waitReady('web', REPLICAS);
    const records = async () => (await readAudits(cluster.api, 'ebbtide')).records;

    ebbtide.configure({ provider: 'karpenter', pools: [{ name: 'main', consolidateAfter: '0s' }] }, CATALOG);
    await started(ebbtide.startWorker());
    const controller = await ControllerView.of(cluster, temporal.client);
    await waitFor('a command to meet the shortage', async () => (await records()).length > 0, PATIENCE);
    expect(await records()).toMatchObject([{ result: 'undone', evictions: 0, launched: [] }]);
    await controller.until('spot to be avoided', ({ unavailable }) => unavailable[0]?.offering === '*/zone-a/spot');

    await karpenter.offer!(CATALOG);
    await waitFor('a drain', () => cluster.record.evictions().length > 0, PATIENCE);
    // Karpenter answers the cloud's warning by deleting the claim.
    const [reclaimed] = await cluster.list(CLAIMS, `${CAPACITY_TYPE}=spot`);
    await cluster.api.delete(`${CLAIMS}/${reclaimed.metadata.name}`, {});

    await waitFor('the undo', async () => (await records()).length > 1, PATIENCE);
    await cluster.waitReady('web', REPLICAS);
    // What the reclaim itself evicts may have to wait for room.
    const stranded = cluster.record.stranded();
    const lost = cluster.record.evictions().filter(({ node }) => node === reclaimed.status.nodeName);
    expect(stranded.length).toBeLessThanOrEqual(lost.length);

    await waitFor('the return to spot', () => cluster.nodes({ [CAPACITY_TYPE]: 'on-demand' }).length === 0, PATIENCE);
    await cluster.waitReady('web', REPLICAS);
    await waitFor('the pool to shrink', () => cluster.nodes().length === NODES, PATIENCE);
    const status: any = await controller.until('the last command to end', (now) => now.running.length === 0 && now);
    const ends = (await records()).map(({ refusals }) => refusals[0]?.code ?? 'completed');
    const types = cluster.nodes().map(({ metadata }) => metadata.labels[INSTANCE_TYPE]);
    console.log(
      JSON.stringify({ ends, types, evictions: cluster.record.evictions().length, stranded: stranded.length }),
    );
    expect(cluster.record.stranded()).toEqual(stranded);
    expect(Math.max(...types.map((type) => types.filter((other) => other === type).length))).toBeLessThanOrEqual(
      NODES / 2,
    );
    expect(new Set(ends)).toEqual(new Set(['SpotUnavailable', 'NodeGone', 'completed']));
    expect(status).toMatchObject({ holds: expect.not.arrayContaining([expect.objectContaining({ pool: 'main' })]) });
    expect(status.unavailable.map(({ offering }: any) => offering)).toEqual([
      `${reclaimed.metadata.labels[INSTANCE_TYPE]}/zone-a/spot`,
    ]);
    const launched = (await records()).flatMap(({ result, launched }) => (result === 'completed' ? launched : []));
    expect(launched.map(({ instanceType }) => instanceType)).not.toContain(reclaimed.metadata.labels[INSTANCE_TYPE]);
    // Each node that we launched is still there, so none came in vain.
    expect(launched.filter(({ node }) => !cluster.node(node))).toEqual([]);
    expect(cluster.leftovers()).toEqual([]);
  });
});
