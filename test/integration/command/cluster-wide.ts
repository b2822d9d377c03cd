import { describe, expect, onTestFinished, test } from 'vitest';
import { clearPause, setPause } from '../../../kube/pause.js';
import { deployment, type TestCluster, waitFor } from '../../harness/index.js';
import { singleReplica } from './options.js';
import type { RunningScene, Scene, Stage } from './stage.js';
import { fourLargeNodes } from './steps.js';

// What these do reaches every command, so they run one after another, in a lab of their own.

const HOLD = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';

function isPaused(command: RunningScene): Promise<boolean> {
  const says = async () => (await command.progress()).detail.startsWith('paused by');
  return waitFor('the pause to take hold', says, { intervalMs: 500 });
}

async function atGate(scene: Scene, hook?: 'beforeDelete') {
  await scene.simple({ replicas: 2 });
  const gate = scene.gate(hook);
  const command = await scene.disrupt('a');
  await gate.reached();
  return { command, gate };
}

/** Until the test ends, no pod is really made in Ebbtide's namespace. */
async function admitOnlyDryRuns(cluster: TestCluster): Promise<void> {
  const header = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'only-dry-runs' } };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
  const validations = [{ expression: "request.dryRun || request.namespace != 'ebbtide'" }];
  const [, binding] = await cluster.create(
    { ...header, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints: { resourceRules }, validations } },
    {
      ...header,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: header.metadata.name, validationActions: ['Deny'] },
    },
  );
  const probe = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { generateName: 'probe-', namespace: 'ebbtide' },
    spec: { schedulingGates: [{ name: 'never' }], containers: [{ name: 'probe', image: 'probe' }] },
  };
  const isDenied = () =>
    cluster.create(probe).then(
      ([made]) => cluster.delete(made).then(() => false),
      (error) => (error.message.includes(header.metadata.name) ? true : Promise.reject(error)),
    );
  await waitFor('the policy to take effect', isDenied);
  onTestFinished(async () => {
    await cluster.delete(binding);
    await waitFor('the policy to be lifted', async () => !(await isDenied()));
  });
}

export function clusterWideScenarios(stage: Stage): void {
  const [draining, deleting, changed] = [stage.scene('pause'), stage.scene('hold'), stage.scene('changed')];
  test('a pause stops evictions and deletions, and resuming revalidates', async () => {
    const { cluster } = stage.stack;
    const [drain, deletion, change] = await Promise.all([
      atGate(draining),
      atGate(deleting, 'beforeDelete'),
      atGate(changed),
    ]);
    const pdb = await draining.protect('web', { minAvailable: 2 });
    drain.gate.open();
    await waitFor('the drain', async () => (await drain.command.progress()).detail.includes('allowed'), {
      intervalMs: 500,
    });

    await setPause(cluster.api, 'ebbtide', { by: 'an operator' });
    await cluster.delete(pdb);
    await Promise.all([deletion, change].map(({ command }) => isPaused(command)));
    for (const { gate } of [deletion, change]) gate.open();
    await isPaused(drain.command);
    expect([draining.evictions('web'), deleting.nodes().length]).toEqual([[], 2]);

    await cluster.annotate(changed.node('a'), { 'ebbtide.sh/do-not-disrupt': 'true' });
    await clearPause(cluster.api, 'ebbtide');
    await Promise.all([drain.command.completes(), deletion.command.completes()]);
    expect(await change.command.isUndone('DoNotDisrupt')).toMatchObject({ evictions: 0 });
  });

  const quota = stage.scene('quota');
  test('a quota that refuses placeholders keeps the node, before any launch', async () => {
    const metadata = { name: 'few', namespace: 'ebbtide' };
    const [few] = await quota.cluster.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata,
      spec: { hard: { pods: '1' } },
    });
    onTestFinished(() => quota.cluster.delete(few));
    await quota.addNodes(['a']);
    await quota.run(deployment, 'web', { replicas: 2 });
    await waitFor('the quota to be counted', async () => (await quota.cluster.get(few)).status.used);
    const command = await quota.disrupt('a');
    const { refusals } = await command.isUndone('PlaceholderRefused');
    expect(refusals[0]?.message).toContain('quota ebbtide/few');
    expect((await command.progress()).steps.map(({ step }) => step)).not.toContain('launch');
  });

  const denied = stage.scene('denied');
  test('a placeholder that passes its dry run and is then refused costs one launch, not one for each option', async () => {
    await denied.addNodes(['a']);
    await denied.run(deployment, 'web');
    await admitOnlyDryRuns(denied.cluster);
    const command = await denied.disrupt('a');
    expect((await command.isUndone('PlaceholderRefused')).refusals).toHaveLength(1);
    expect((await command.progress()).steps.map(({ step }) => step)).toContain('reserve');
    await waitFor('the replacement to go', () => denied.nodes().length === 1);
  });

  const [launching, first, midway] = [
    stage.scene('crash'),
    stage.scene('slow', { startFirst: true }),
    stage.scene('midway'),
  ];
  test('after kill -9, a replacement, a drain under a PDB and a start first all go on', async () => {
    const [single] = await Promise.all([
      singleReplica(first, '10s', { minAvailable: 1 }),
      fourLargeNodes(launching),
      midway.addNodes(['a']),
    ]);
    await midway.run(deployment, 'web', { replicas: 3 });
    await Promise.all([
      midway.protect('web'),
      midway.addNodes(['b'], { annotations: { 'lab.ebbtide.sh/startup-delay': '4s' } }),
    ]);
    const gates = [first.gate(), midway.gate(), launching.gate()];
    const commands = await Promise.all([
      first.disrupt('a'),
      midway.disrupt('a'),
      launching.disrupt('a', 'b', 'c', 'd'),
    ]);
    await Promise.all(gates.map((gate) => gate.reached()));
    for (const gate of gates) gate.open();
    await Promise.all([single.detached(), waitFor('an eviction', () => midway.evictions('web').length > 0)]);
    await stage.worker.restart();

    const outcomes = await Promise.all(commands.map((command) => command.completes()));
    expect(outcomes.map(({ evictions }) => evictions)).toEqual([1, 3, 4]);
    expect(launching.nodes()).toHaveLength(1);
    await single.expectNoOutage();
  });

  describe('with Cluster Autoscaler', () => {
    const [handed, ignored] = [stage.scene('handed', { minNodes: 1 }), stage.scene('ignored', { minNodes: 1 })];
    test('nodes are held until the hand-over, and one that is not removed goes back into service', async () => {
      stage.configure({ provider: 'cluster-autoscaler', clusterAutoscaler: { removalTimeout: '5s' } });
      await stage.worker.terminate();
      await stage.worker.restart();
      const [taken, left] = await Promise.all([atGate(handed), atGate(ignored)]);
      const isHeld = (scene: Scene, name: string) => scene.node(name).metadata.annotations[HOLD] === 'true';
      expect([isHeld(handed, 'a'), isHeld(handed, 'b')]).toEqual([true, true]);
      for (const { gate } of [taken, left]) gate.open();

      await waitFor('the hand-over', () => !isHeld(handed, 'a'), { intervalMs: 20 });
      expect(handed.cluster.podsOn('handed-a')).toEqual([]);
      await handed.cluster.delete(handed.node('a'));
      await taken.command.completes();
      expect(await left.command.isUndone('NotRemoved')).toMatchObject({ evictions: 2 });
      expect([isHeld(handed, 'b'), isHeld(ignored, 'a'), isHeld(ignored, 'b')]).toEqual([false, false, false]);
    });
  });
}
