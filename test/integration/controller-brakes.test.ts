import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readAudits } from '../../kube/audit.js';
import { readPause } from '../../kube/pause.js';
import { LAUNCHED_BY, UNSETTLED } from '../../model/marks.js';
import { stateQuery } from '../../workflows/messages.js';
import { type Call, FaultProxy } from '../chaos/proxy.js';
import {
  addStickyPool,
  ControllerView,
  finishDrain,
  gone,
  MARK,
  metric,
  SOFT,
  spotless,
  started,
  taintOn,
} from '../harness/controller.js';
import { MAIN, node, pool, useStack, type WorkerProcess, waitFor } from '../harness/index.js';
import { installOtherVersion } from '../harness/install.js';

// These act on the whole cluster, so they run in order, on one worker.

const stack = useStack({ temporal: true });
const STICKY = ['frozen', 'handover', 'outage', 'upgrade', 'litter'];
const calls: Call[] = [];
let proxy: FaultProxy;
let worker: WorkerProcess;
let url: string;
let controller: ControllerView;

function configure(more: object = {}): void {
  const pools = [pool('empty'), ...STICKY.map((name) => pool(name, { consolidateAfter: 'Never' }))];
  stack.ebbtide.configure({ namespace: 'ops', leaseDuration: '10s', pools, ...more });
}

async function kubectl(...args: string[]): Promise<string> {
  return (await promisify(execFile)('kubectl', args, { env: stack.ebbtide.env() })).stdout;
}

function neverJoining(name: string): object {
  const taints = [{ key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }];
  return node(name, { pool: 'none', taints, labels: { [LAUNCHED_BY]: 'ebb-0123456789ab', [UNSETTLED]: 'true' } });
}

async function startDrain(name: string): Promise<string> {
  const { id } = JSON.parse((await stack.ebbtide.run(['disrupt', `${name}-a`, '-o', 'json'])).stdout);
  await waitFor('the eviction', () => stack.cluster.record.evictions(name).length);
  return id;
}

beforeAll(async () => {
  const { cluster, ebbtide, temporal } = stack;
  proxy = await FaultProxy.start(cluster.lab);
  proxy.saboteur = (call) => void calls.push(call);
  configure();
  worker = ebbtide.startWorker({ kubeconfig: proxy.kubeconfig });
  await Promise.all(STICKY.map((name) => addStickyPool(cluster, name)));
  ({ url } = await started(worker));
  controller = await ControllerView.of(cluster, temporal.client);
});
afterAll(() => proxy?.stop());

test('an idle pass makes no search and lists nothing', async () => {
  await controller.passes();
  const searches = await metric(url, 'ebbtide_search_duration_seconds_count');
  calls.length = 0;
  await controller.passes(4);
  const upkeep = [
    /\/(leases\/ebbtide|(configmaps|priorityclasses)\/ebbtide-(pause|savings))$/,
    // The webhook's registration and its probe.
    /\/mutatingwebhookconfigurations\/ebbtide-local-[^/?]+$/,
    /\/leases\?dryRun=All$/,
  ];
  const others = calls.filter(({ isWatch, url }) => !isWatch && !upkeep.some((pattern) => pattern.test(url)));
  expect(others).toEqual([]);
  expect(calls.length).toBeGreaterThan(0);
  // One may fall due by age.
  expect((await metric(url, 'ebbtide_search_duration_seconds_count'))! - searches!).toBeLessThanOrEqual(1);
});

test('an idle controller rests, and the worker wakes it for a change', async () => {
  const { cluster } = stack;
  const handle = controller.client.workflow.getHandle(controller.id);
  const resting = () =>
    waitFor('the rest', async () => (await handle.query(stateQuery)).restsOn && (await handle.describe()));
  const { historyLength } = await resting();
  // The pause is read about once a second, so these take several intervals.
  calls.length = 0;
  await waitFor('several looks', () => calls.filter(({ url }) => url.endsWith('configmaps/ebbtide-pause')).length > 8);
  expect(await handle.describe()).toMatchObject({ historyLength });
  await cluster.addNodes(node('empty-0', { pool: 'empty' }));
  await gone(cluster, 'empty-0');
});

test('a pause stops new commands and deletions, and says who and why', async () => {
  const { cluster, ebbtide } = stack;
  await startDrain('frozen');
  expect(await ebbtide.run(['pause', '--reason', 'game day'], { temporal: undefined })).toMatchObject({
    code: 0,
    stderr: '',
  });
  await cluster.addNodes(node('empty-1', { pool: 'empty' }));
  await finishDrain(cluster, 'frozen');
  await controller.passes(4);
  const [status, refused] = await Promise.all([ebbtide.run(['status']), ebbtide.run(['disrupt', 'empty-1'])]);
  expect(status.stdout).toMatch(/Ebbtide is paused.*paused by \S+ since .*: game day/s);
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('Paused') });
  expect(taintOn(cluster, 'empty-1', MARK)).toBeUndefined();
  expect(['empty-1', 'frozen-a'].filter((name) => cluster.node(name))).toHaveLength(2);

  expect(await ebbtide.run(['resume'])).toMatchObject({ code: 0, stdout: 'Resumed.\n' });
  await Promise.all([gone(cluster, 'empty-1'), gone(cluster, 'frozen-a')]);
});

test('kubectl alone pauses and resumes', async () => {
  await kubectl('-n', 'ops', 'create', 'configmap', 'ebbtide-pause', '--from-literal=reason=by hand');
  expect((await controller.halted('Paused')).message).toMatch(/kubectl.*by hand/);
  await kubectl('-n', 'ops', 'delete', 'configmap', 'ebbtide-pause');
  await controller.until('the pause to lift', ({ pass }) => pass.halts.length === 0);
});

test('a copy that kubectl made pauses too, and becomes the switch', async () => {
  const { api } = stack.cluster;
  const copy = (): Promise<any> => api.find('/apis/scheduling.k8s.io/v1/priorityclasses/ebbtide-pause');
  await waitFor('the last copy to go', async () => !(await copy()));
  await kubectl('create', 'priorityclass', 'ebbtide-pause');
  expect(await readPause(api, 'ops')).toBeDefined();
  await waitFor('the switch', async () => (await copy()).metadata.annotations);
  await kubectl('-n', 'ops', 'delete', 'configmap', 'ebbtide-pause');
  expect(await readPause(api, 'ops')).toBeUndefined();
});

test('a bad config is reported, and the last good one stays', async () => {
  const { cluster, ebbtide } = stack;
  writeFileSync(ebbtide.configFile, '{"provider": "simulated", "intervall": "1s"}');
  await controller.until('the warning', ({ pass }) => pass.warnings.some((text) => text.includes('intervall')));
  expect(await metric(url, 'ebbtide_config_good')).toBe(0);
  await cluster.addNodes(node('empty-2', { pool: 'empty' }));
  await gone(cluster, 'empty-2');
});

test('a reloaded rate limit binds, also after kill -9', async () => {
  const { cluster } = stack;
  await controller.until('the last command to end', ({ running }) => !running.length);
  configure({ rateLimits: [{ nodes: 1, per: '1h' }] });
  await controller.until('the reload', ({ pass }) => !pass.warnings.length);
  await cluster.addNodes(node('empty-3', { pool: 'empty' }), node('empty-4', { pool: 'empty' }));
  await waitFor('one to go', () => cluster.nodes({ pool: 'empty' }).length === 1);
  const { name } = cluster.nodes({ pool: 'empty' })[0].metadata;
  const stamp = await waitFor('the other to wait', () => taintOn(cluster, name, SOFT));

  await worker.restart();
  ({ url } = await started(worker, 2));
  await controller.passes();
  await controller.waiting('empty', 'RateLimit');
  expect(cluster.node(name).spec.taints).toEqual([stamp]);
  configure();
  await gone(cluster, name);
});

test('many unready nodes stop everything, and running commands are undone', async () => {
  const { cluster } = stack;
  const id = await startDrain('outage');
  configure({ breaker: { unreadyNodes: 1, unreadyPercent: 10 } });
  const failing = ['frozen-b', 'litter-b'];
  for (const name of failing) await cluster.annotate(cluster.node(name), { 'lab.ebbtide.sh/unreachable': 'true' });
  expect((await controller.halted('BreakerOpen')).message).toMatch(/^2 of [89] nodes are not Ready/);
  await controller.until('the undo', ({ recent }) =>
    recent.some((entry) => entry.id === id && entry.result === 'undone'),
  );
  await cluster.addNodes(node('empty-5', { pool: 'empty' }));
  await controller.passes();
  expect(cluster.leftovers()).toEqual([]);
  expect(worker.log()).toMatch(/"level":"error".*halted: 2 of 8 nodes/);

  for (const name of failing) await cluster.annotate(cluster.node(name), { 'lab.ebbtide.sh/unreachable': null });
  await gone(cluster, 'empty-5');
});

test('an unreachable API server halts new commands, and the readiness probe says so', async () => {
  proxy.saboteur = () => ({ cut: 'before' });
  proxy.dropWatches();
  await controller.halted('StaleCache');
  await waitFor('the probe to fail', async () => (await fetch(`${url}/readyz`)).status === 503);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  proxy.saboteur = () => undefined;
  await waitFor('the probe to pass', async () => (await fetch(`${url}/readyz`)).status === 200);
  await controller.until('the halt to lift', ({ pass }) => pass.halts.length === 0);
});

test('a second worker finishes the command of one that gets SIGTERM', async () => {
  const { cluster, ebbtide } = stack;
  const second = ebbtide.startWorker();
  const id = await startDrain('handover');
  await started(second);
  expect(await worker.terminate()).toBe(0);
  worker = second;
  await finishDrain(cluster, 'handover');
  await controller.until('the end', ({ recent }) =>
    recent.some((entry) => entry.id === id && entry.result === 'completed'),
  );
  await gone(cluster, 'handover-a');
  expect(cluster.record.evictions('handover')).toHaveLength(1);
});

test.concurrent('status answers while the API server hangs', async () => {
  proxy.saboteur = () => new Promise(() => {});
  const status = await stack.ebbtide.run(['status'], { kubeconfig: proxy.kubeconfig });
  proxy.saboteur = () => undefined;
  expect(status).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/is running.*API server .* does not answer/s),
  });
});

test.concurrent('a replacement whose command is gone, and which never joins, is removed', async () => {
  configure({ launchTimeout: '1s' });
  await stack.cluster.create(neverJoining('orphan'));
  await waitFor('the mark', () => taintOn(stack.cluster, 'orphan', MARK));
  await gone(stack.cluster, 'orphan');
});

test('another version stands by, and then takes over with the pause and the memory, and undoes the command', async () => {
  const { cluster, ebbtide, temporal } = stack;
  const id = await startDrain('upgrade');
  await ebbtide.run(['pause']);
  const next = ebbtide.startWorker({ main: installOtherVersion(MAIN, join(ebbtide.directory, 'next')) });
  await started(next);
  expect(next.log()).toContain('standing by');
  const before = await controller.status();
  expect(before.running).toMatchObject([{ id }]);

  await worker.kill();
  worker = next;
  await spotless(cluster, 'upgrade');
  const after = await controller.until('the end', (status) => status.running.length === 0 && status);
  expect(after).toMatchObject({
    pass: { halts: [{ code: 'Paused' }] },
    recent: [
      { id, result: 'undone', refusal: { code: 'Upgraded' } },
      ...before.recent.slice(0, 9).map(({ id }) => ({ id })),
    ],
    totals: { deleted: before.totals.deleted },
  });
  expect(after.holds.filter(({ pool, node }) => pool === 'upgrade' || node === 'upgrade-a')).toEqual([]);
  expect((await temporal.client.workflow.getHandle(id).describe()).status.name).toBe('TERMINATED');
  const { records } = await readAudits(cluster.api, 'ops');
  expect(records.filter((record) => record.id === id)).toMatchObject([
    { refusals: [{ code: 'Upgraded' }], evictions: 1 },
  ]);

  await ebbtide.run(['resume']);
  await cluster.addNodes(node('empty-6', { pool: 'empty' }));
  await gone(cluster, 'empty-6');
});

test('a pause outlasts its namespace and its worker, and kubectl still lifts it', async () => {
  const { cluster } = stack;
  await kubectl('-n', 'ops', 'create', 'configmap', 'ebbtide-pause', '--from-literal=reason=by hand');
  const pause = await readPause(cluster.api, 'ops');
  await kubectl('delete', 'namespace', 'ops', '--wait=false');
  await waitFor(
    'the switch to go',
    async () => !(await cluster.api.find('/api/v1/namespaces/ops/configmaps/ebbtide-pause')),
  );
  await worker.kill();
  expect(await readPause(cluster.api, 'ops')).toEqual(pause);
  await cluster.addNodes(node('empty-7', { pool: 'empty' }));
  await worker.restart();
  await waitFor('the switch to be back', async () => {
    const copy: any = await cluster.api.get('/apis/scheduling.k8s.io/v1/priorityclasses/ebbtide-pause');
    const home: any = await cluster.api.get('/api/v1/namespaces/ops');
    return copy.metadata.annotations['ebbtide.sh/home'] === home.metadata.uid && !home.metadata.deletionTimestamp;
  });
  await controller.passes();
  expect(await readPause(cluster.api, 'ops')).toEqual(pause);
  expect(cluster.node('empty-7').spec.taints).toBeUndefined();

  await kubectl('-n', 'ops', 'delete', 'configmap', 'ebbtide-pause');
  await gone(cluster, 'empty-7');
});

test('cleanup removes every trace, without Temporal', async () => {
  const { cluster, ebbtide } = stack;
  const cleanup = (...flags: string[]) =>
    ebbtide.run(['cleanup', '--config', ebbtide.configFile, ...flags], { temporal: undefined });
  expect(await cleanup()).toMatchObject({ code: 1, stderr: expect.stringContaining('A worker is running') });

  await startDrain('litter');
  await ebbtide.run(['pause']);
  await worker.kill();
  const theirs = { key: 'example.com/theirs', effect: 'NoSchedule' };
  const ours = [
    { key: SOFT, value: '1', effect: 'PreferNoSchedule' },
    { key: 'ebbtide.sh/condition-x', effect: 'NoSchedule' },
  ];
  await cluster.addNodes(node('tainted', { taints: [...ours, theirs] }));
  expect(taintOn(cluster, 'litter-a', MARK)).toBeDefined();
  await cluster.create(neverJoining('unjoined'));

  expect(await cleanup()).toMatchObject({ code: 0, stdout: expect.stringContaining('The savings account stays') });
  const { stdout } = await ebbtide.run(['savings', '-o', 'json'], { temporal: undefined });
  expect(JSON.parse(stdout).toDate).toBeGreaterThan(0);
  expect(await cleanup('--delete-savings')).toMatchObject({ code: 0 });
  await gone(cluster, 'unjoined');
  await Promise.all([spotless(cluster, 'litter'), spotless(cluster, 'general')]);
  expect(cluster.leftovers()).toEqual([]);
  expect(cluster.node('tainted').spec.taints).toEqual([theirs]);
  expect(await kubectl('get', 'leases,configmaps,priorityclasses', '-n', 'ops', '-o', 'name')).not.toMatch(
    /ebbtide|audit/,
  );
});
