import { expect, test } from 'vitest';
import { readAudits } from '../../../kube/audit.js';
import { spotless } from '../../harness/controller.js';
import { deployment, node, pool, type Stack, waitFor } from '../../harness/index.js';

export const GROWING_POOL = pool('grows', { launchAhead: true, instanceTypes: ['small'] });

export function growthTest(stack: Stack): void {
  test('launches a node ahead of a growing pool, and evicts nothing for it', async () => {
    const { cluster } = stack;
    await cluster.addNodes(node('grows-a', { pool: 'grows' }));
    let replicas = 22;
    const web = deployment('grows', { pool: 'grows', replicas, cpu: '350m', memory: '100Mi' });
    await cluster.create(web);
    const grow = async () => {
      await cluster.patch(web, { spec: { replicas: ++replicas } });
      const { records } = await readAudits(cluster.api, 'ebbtide');
      return records.find(({ reason }) => reason === 'Growth');
    };
    const record = await waitFor('a launch', grow, { intervalMs: 4000, timeoutMs: 120_000 });
    expect(record).toMatchObject({ method: 'ahead', result: 'completed', nodes: [], evictions: 0 });
    const [launched] = record.launched;
    await waitFor('pods on the new node', () => cluster.podsOn(launched!.node).length > 0);
    await cluster.delete(web);
    await waitFor('the nodes to go, once they are not needed', () => cluster.nodes({ pool: 'grows' }).length === 0);
    await spotless(cluster, 'grows');
  });
}
