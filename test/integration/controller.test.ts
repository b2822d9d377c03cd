import { beforeAll, describe, expect, test } from 'vitest';
import { readAudits } from '../../kube/audit.js';
import {
  addStickyPool,
  ControllerView,
  gone,
  logLines,
  MARK,
  metric,
  SOFT,
  spotless,
  started,
  taintOn,
} from '../harness/controller.js';
import { deployment, node, pod, pool, useStack, type WorkerProcess, waitFor } from '../harness/index.js';
import { CHURN_POOLS, churnEndTest, churnTests } from './controller/churn.js';
import { GROWING_POOL, growthTest } from './controller/growth.js';
import { notificationTest, Receiver } from './controller/notifications.js';

const stack = useStack({ temporal: true });
const receiver = new Receiver();
const MANUAL = { consolidateAfter: 'Never' };
const THEIRS = { key: 'example.com/theirs', value: 'x', effect: 'PreferNoSchedule' };
const STALE = { key: SOFT, value: '1700000000', effect: 'PreferNoSchedule' };
let worker: WorkerProcess;
let url: string;
let controller: ControllerView;

beforeAll(async () => {
  const { cluster, ebbtide, temporal } = stack;
  await Promise.all([
    cluster
      .addNodes(['a', 'b', 'c'].map((name) => node(`waste-${name}`, { pool: 'waste' })))
      .then(() => cluster.place(deployment('waste', { pool: 'waste' }), ['waste-a', 'waste-b', 'waste-c'])),
    ...['killed', 'cancelled', 'rehearsed'].map((name) => addStickyPool(cluster, name)),
  ]);
  ebbtide.configure({
    interval: '1s',
    notifications: [{ name: 'ops', urlFromEnv: 'OPS_URL' }],
    cooldown: { afterDelete: '0s', afterFailure: '1h' },
    breaker: { failures: 1 },
    conditions: [{ type: 'KernelDeadlock' }],
    simulated: { outOfCapacity: ['medium'] },
    pools: [
      pool('waste', { instanceTypes: ['small'] }),
      ...['killed', 'cancelled', 'rehearsed'].map((name) => pool(name, MANUAL)),
      pool('floor', { minNodes: 1, instanceTypes: [] }),
      pool('protected'),
      ...CHURN_POOLS,
      GROWING_POOL,
      pool('patient', { unneededTime: '6s' }),
      pool('closed', { budgets: [{ nodes: 0 }] }),
      pool('approved', { requireApproval: true }),
      pool('ignored', { requireApproval: true, approvalTimeout: '2s' }),
      pool('broken', { instanceTypes: ['medium'] }),
    ],
  });
  worker = ebbtide.startWorker({ env: { OPS_URL: await receiver.listen() } });
  ({ url } = await started(worker));
  controller = await ControllerView.of(cluster, temporal.client);
});

describe.concurrent('a worker', () => {
  churnTests(stack, () => controller);
  growthTest(stack);

  test('consolidates a pool, and tells of it in status, logs, metrics and search attributes', async () => {
    const { cluster, ebbtide, temporal } = stack;
    await waitFor(
      'two small nodes, since the workload stays on two',
      () => {
        expect(cluster.nodes({ pool: 'waste' }).map(({ status }) => status.allocatable.cpu)).toEqual(['2', '2']);
        return true;
      },
      { timeoutMs: 120_000 },
    );
    await cluster.waitReady('waste', 3);
    await spotless(cluster, 'waste');
    expect(cluster.record.stranded('waste')).toEqual([]);

    const query = "EbbtidePool = 'waste' AND EbbtideOutcome = 'completed' AND ExecutionStatus = 'Completed'";
    const id = await waitFor('the command to be listed', async () => {
      for await (const { workflowId } of temporal.client.workflow.list({ query })) return workflowId;
    });
    expect(logLines(worker).filter(({ command }) => command === id).length).toBeGreaterThan(1);
    await waitFor('the deletions to be counted', async () => (await metric(url, 'ebbtide_nodes_deleted_total'))! >= 3);
    const status = await ebbtide.run(['status']);
    expect(status).toMatchObject({ code: 0, stdout: expect.stringMatching(new RegExp(`${id} .*saves.* completed`)) });
    expect((await fetch(`${url}/readyz`)).status).toBe(200);
  });

  test('taints a node while a configured condition holds', async () => {
    const { cluster } = stack;
    const taint = () => taintOn(cluster, 'sick', 'ebbtide.sh/condition-kerneldeadlock');
    await cluster.addNodes(node('sick', { pool: 'none', taints: [THEIRS] }));
    await cluster.setCondition('sick', 'KernelDeadlock', 'True');
    expect(await waitFor('the taint', taint)).toMatchObject({ effect: 'NoSchedule' });
    await cluster.setCondition('sick', 'KernelDeadlock', 'False');
    await waitFor('the taint to go', () => !taint());
    expect(cluster.node('sick').spec.taints).toEqual([THEIRS]);
  });

  test.each([
    ['at minNodes', 'floor'],
    ['in a pool with no candidates', 'protected'],
    ['outside every pool', 'nowhere'],
  ])('removes a stale soft taint %s', async (_, pool) => {
    const { cluster } = stack;
    const annotations = pool === 'protected' ? { 'ebbtide.sh/do-not-disrupt': 'true' } : undefined;
    await cluster.addNodes(node(pool, { pool, annotations, taints: [THEIRS, STALE] }));
    await waitFor('the soft taint to go', () => !taintOn(cluster, pool, SOFT));
    expect(cluster.node(pool).spec.taints).toEqual([THEIRS]);
  });

  test('soft-taints a node that a budget holds, until it leaves the plan', async () => {
    const { cluster } = stack;
    await cluster.addNodes(node('closed', { pool: 'closed' }));
    expect(await waitFor('the soft taint', () => taintOn(cluster, 'closed', SOFT))).toMatchObject({
      effect: 'PreferNoSchedule',
    });
    await controller.waiting('closed', 'Budget');
    await cluster.create(pod('squatter', { node: 'closed' }));
    await spotless(cluster, 'closed');
  });

  test('marks a node only once it has been in the plan for unneededTime', async () => {
    const { cluster } = stack;
    await cluster.addNodes(node('patient', { pool: 'patient' }));
    const { value } = await waitFor('the soft taint', () => taintOn(cluster, 'patient', SOFT));
    await waitFor('the mark', () => !cluster.node('patient') || taintOn(cluster, 'patient', MARK));
    expect(Date.now()).toBeGreaterThanOrEqual(Number(value) * 1000 + 6000);
    await gone(cluster, 'patient');
  });

  test('sweeps the mark of a terminated command', async () => {
    const { cluster, ebbtide, temporal } = stack;
    const { id } = JSON.parse((await ebbtide.run(['disrupt', 'killed-a', '-o', 'json'])).stdout);
    await waitFor('the mark', () => taintOn(cluster, 'killed-a', MARK)?.value === id);
    await temporal.client.workflow.getHandle(id).terminate();
    await spotless(cluster, 'killed', 30_000);
    await controller.until('the command to be forgotten', ({ running }) => !running.some((entry) => entry.id === id));
    expect(cluster.node('killed-a')).toBeDefined();
    const { records } = await readAudits(cluster.api, 'ebbtide');
    expect(records.filter((record) => record.id === id)).toMatchObject([
      { result: 'undone', nodes: [{ name: 'killed-a' }] },
    ]);
  });

  test('undoes a cancelled command, and then leaves its node alone', async () => {
    const { cluster, ebbtide } = stack;
    const { id } = JSON.parse((await ebbtide.run(['disrupt', 'cancelled-a', '-o', 'json'])).stdout);
    await waitFor('the mark', () => taintOn(cluster, 'cancelled-a', MARK));
    expect(await ebbtide.run(['cancel', id, '--wait'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Cancelled'),
    });
    await spotless(cluster, 'cancelled');
    await controller.until('the back-off', ({ holds }) => holds.find((hold) => hold.node === 'cancelled-a'));
    const notCommand = await ebbtide.run(['cancel', controller.id]);
    expect(notCommand).toMatchObject({ code: 1, stderr: expect.stringContaining('has no command') });
  });

  test('rehearses a removal without starting it', async () => {
    const { cluster, ebbtide } = stack;
    const rehearsal = await ebbtide.run(['disrupt', 'rehearsed-a', '--dry-run']);
    expect(rehearsal).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Would remove 1 node.*rehearsed-a +rehearsed-b/s),
    });
    await controller.passes();
    expect(cluster.record.evictions('rehearsed')).toEqual([]);
    expect(cluster.leftovers({ pool: 'rehearsed' })).toEqual([]);
  });

  test('marks nothing until a command is approved', async () => {
    const { cluster, ebbtide } = stack;
    await cluster.addNodes(node('approved', { pool: 'approved' }));
    const { id } = await controller.until('the request', ({ running }) =>
      running.find(({ nodes, step }) => nodes[0] === 'approved' && step === 'approve'),
    );
    await controller.passes();
    expect(taintOn(cluster, 'approved', MARK)).toBeUndefined();
    expect(await ebbtide.run(['approve', id])).toMatchObject({ code: 0 });
    await gone(cluster, 'approved');
  });

  test('lets a request for approval expire', async () => {
    const { cluster } = stack;
    await cluster.addNodes(node('ignored', { pool: 'ignored' }));
    const hold = await controller.until('the back-off', ({ holds }) => holds.find(({ node }) => node === 'ignored'));
    expect(hold.message).toContain('ApprovalExpired');
    expect(taintOn(cluster, 'ignored', MARK)).toBeUndefined();
  });

  test('stops a pool whose commands fail; in the cool-down a stale soft taint still goes', async () => {
    const { cluster, ebbtide } = stack;
    const annotations = { 'ebbtide.sh/do-not-disrupt': 'true' };
    await cluster.addNodes(node('broken', { pool: 'broken', annotations }));
    await cluster.place(deployment('broken', { pool: 'broken' }), ['broken']);
    await cluster.annotate(cluster.node('broken'), { 'ebbtide.sh/do-not-disrupt': null });
    const held = (code: string) =>
      controller.until(code, ({ holds }) => holds.find((hold) => hold.pool === 'broken' && hold.code === code));
    expect((await held('BreakerOpen')).message).toContain('LaunchFailed');
    await held('Cooldown');
    expect((await controller.status()).unavailable).toMatchObject([{ offering: 'medium/zone-a/on-demand' }]);
    await waitFor('the metric', async () => (await metric(url, 'ebbtide_pool_breaker_open{pool="broken"}')) === 1);

    await cluster.addNodes(
      node('broken-stale', { pool: 'broken', annotations, taints: [STALE] }),
      node('broken-empty', { pool: 'broken' }),
    );
    await waitFor('the stale taint to go', () => !taintOn(cluster, 'broken-stale', SOFT));
    await waitFor('the empty node to wait', () => taintOn(cluster, 'broken-empty', SOFT));
    expect(await ebbtide.run(['disrupt', 'broken-empty'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('BreakerOpen'),
    });

    // The cool-down still holds the search back, but not an operator.
    await ebbtide.run(['resume']);
    const removal = await ebbtide.run(['disrupt', 'broken-empty', '--wait']);
    expect(removal).toMatchObject({ code: 0, stderr: expect.stringMatching(/mark.*sleep.*delete/s) });
  });
});

notificationTest(stack, receiver, () => worker);
churnEndTest(stack, () => worker.terminate());
