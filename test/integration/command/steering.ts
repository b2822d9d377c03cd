import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { listRegistrations } from '../../../kube/gates.js';
import { clearPause, setPause } from '../../../kube/pause.js';
import { statusQuery } from '../../../workflows/messages.js';
import { deployment, job, statefulSet, type TestCluster, waitFor, ZONE } from '../../harness/index.js';
import { DELETE_ONLY } from './drains.js';
import type { RunningScene, Scene, Stage } from './stage.js';

const isGated = (pod: any): boolean => pod.spec.schedulingGates?.length > 0;

async function metric(stage: Stage, name: string): Promise<number> {
  // The log goes on across restarts, and each start has its own port.
  const [, url] = [...stage.worker.log().matchAll(/"url":"(http[^"]+)"/g)].at(-1)!;
  const text = await (await fetch(`${url}/metrics`)).text();
  return Number(new RegExp(`^ebbtide_${name} (.+)$`, 'm').exec(text)![1]);
}

function untilSteering(stage: Stage, isOn: boolean): Promise<boolean> {
  const is = async () => (await metric(stage, 'steering')) === Number(isOn);
  return waitFor(`steering to be ${isOn ? 'on' : 'off'}`, is, { intervalMs: 500 });
}

/** From now on, the names of the scene's pods that have had a gate. */
function watchGates(scene: Scene): Set<string> {
  const gated = new Set<string>();
  scene.cluster.mirrors.pods.listen((pod: any) => {
    if (pod && isGated(pod) && pod.metadata.name.startsWith(`${scene.pool}-`)) gated.add(pod.metadata.name);
  });
  return gated;
}

/** Refuses such writes to pods, by the time it returns. `attempt` is one as a dry run. */
async function refuse(
  cluster: TestCluster,
  name: string,
  { operation, resource = 'pods', when }: { operation: string; resource?: string; when: string },
  attempt: () => Promise<unknown>,
): Promise<any> {
  const header = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: [operation], resources: [resource] }];
  const spec = { matchConstraints: { resourceRules }, validations: [{ expression: `!(${when})` }] };
  const [, binding] = await cluster.create(
    { ...header, kind: 'ValidatingAdmissionPolicy', spec },
    { ...header, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
  );
  const isDenied = () =>
    attempt().then(
      () => false,
      (error) => (error.message.includes(name) ? true : Promise.reject(error)),
    );
  await waitFor('the policy to take effect', isDenied);
  return binding;
}

const pathOf = ({ metadata }: any): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
const DRY_RUN = { query: { dryRun: 'All' } };

/** Node `a` with `count` Deployments of two pods. */
async function crowded(scene: Scene, count: number): Promise<void> {
  await scene.addNodes(['a']);
  const apps = Array.from({ length: count }, (_, index) => index);
  await Promise.all(
    apps.map((index) => scene.run(deployment, `web${index}`, { replicas: 2, cpu: `${100 + 20 * index}m` })),
  );
}

/** As `app on node`, sorted. */
function plannedBy(command: RunningScene, { cluster }: Scene): string[] {
  const appOf = (uid: string) => cluster.pods().find(({ metadata }) => metadata.uid === uid).metadata.labels.app;
  return command
    .placeholders()
    .map(({ metadata, spec }) => `${appOf(metadata.annotations['ebbtide.sh/holds-room-for'])} on ${spec.nodeName}`)
    .sort();
}

function isRunning(registration: string): boolean {
  return readdirSync('/proc').some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(registration);
    } catch {
      return false;
    }
  });
}

export function steeringScenarios(stage: Stage): void {
  beforeAll(async () => {
    expect(await listRegistrations(stage.stack.cluster.api)).toEqual([]);
    stage.configure({ steering: true, drain: { timeout: '2m', loadBalancerDelay: '1s' } });
    await untilSteering(stage, true);
  });

  describe.concurrent('at once', () => {
    stage.scenario('every kind of successor lands where it was planned', 'steer', DELETE_ONLY, async (scene) => {
      await crowded(scene, 8);
      const topologySpreadConstraints = [
        {
          labelSelector: { matchLabels: { app: scene.name('spread') } },
          topologyKey: ZONE,
          maxSkew: 1,
          whenUnsatisfiable: 'DoNotSchedule',
        },
      ];
      const podFailurePolicy = { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }] };
      await Promise.all([
        scene.run(deployment, 'spread', { replicas: 3, podSpec: { topologySpreadConstraints } }),
        scene.run(deployment, 'single'),
        scene.run(statefulSet, 'db', { replicas: 2, volume: true }),
        scene.run(job, 'batch', {
          annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' },
          spec: { podFailurePolicy },
        }),
      ]);
      await Promise.all([scene.protect('spread'), scene.addNodes(['b', 'c', 'd', 'e'])]);
      const [gated, hook] = [watchGates(scene), scene.gate()];
      const command = await scene.disrupt('a');
      await hook.reached();
      const planned = plannedBy(command, scene);
      hook.open();
      await command.completes();
      const landed = scene.cluster
        .pods()
        .filter(({ metadata }) => metadata.name.startsWith('steer-') && !metadata.deletionTimestamp)
        .map(({ metadata, spec }) => `${metadata.labels.app} on ${spec.nodeName}`);
      expect(landed.sort()).toEqual(planned);
      expect([planned.length, gated.size]).toEqual([23, 23]);
    });

    stage.scenario('a pod that a scale-out adds meanwhile is not gated', 'grows', DELETE_ONLY, async (scene) => {
      const web = await scene.simple({ replicas: 2 });
      // Once it is on two nodes, it must stay on two.
      await scene.addNodes(['c']);
      const [gated, hook] = [watchGates(scene), scene.gate()];
      const command = await scene.disrupt('a');
      await hook.reached();
      await scene.cluster.patch(web, { spec: { replicas: 5 } });
      await scene.cluster.waitReady('grows-web', 5);
      expect(gated.size).toBe(0);
      hook.open();
      await command.completes();
      await scene.cluster.waitReady('grows-web', 5);
      expect(gated.size).toBe(2);
    });

    stage.scenario('no pod is gated whose gate could not be lifted', 'frozen', DELETE_ONLY, async (scene) => {
      await scene.simple({ replicas: 2 });
      const { cluster } = scene;
      await refuse(cluster, 'frozen', { operation: 'UPDATE', when: "object.metadata.name.startsWith('frozen-')" }, () =>
        cluster.api.patch(pathOf(scene.pods('web')[0]), 'merge', {}, DRY_RUN),
      );
      const gated = watchGates(scene);
      expect(await (await scene.disrupt('a')).completes()).toMatchObject({ evictions: 2 });
      expect(gated.size).toBe(0);
    });
  });

  const deaf = stage.scene('deaf', DELETE_ONLY);
  test('steering that does not work turns itself off and says so, and the command goes on', async () => {
    const { cluster } = stage.stack;
    await crowded(deaf, 4);
    await deaf.addNodes(['b', 'c']);
    const when = "object.metadata.name.startsWith('deaf-') && has(object.status.nominatedNodeName)";
    const [pending] = await cluster.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'deaf-pending', namespace: 'default' },
      spec: { schedulingGates: [{ name: 'never' }], containers: [{ name: 'main', image: 'none' }] },
    });
    await refuse(cluster, 'deaf', { operation: 'UPDATE', resource: 'pods/status', when }, () =>
      cluster.api.patch(`${pathOf(pending)}/status`, 'merge', { status: { nominatedNodeName: 'deaf-b' } }, DRY_RUN),
    );
    await cluster.delete(pending);
    expect(await (await deaf.disrupt('a')).completes()).toMatchObject({ evictions: 8 });
    await untilSteering(stage, false);
    expect(await metric(stage, 'steering_misses_total')).toBeGreaterThanOrEqual(5);
    expect(stage.worker.log()).toContain('steering is off; placeholders alone reserve room');
    const warnings = async () => (await stage.controller.query(statusQuery)).pass.warnings.join();
    await waitFor('status to say so', async () => /steering is off.*missed their planned node/.test(await warnings()));
  });

  test('with `steering: false` nothing stays registered, and a paused worker does not steer', async () => {
    const { api } = stage.stack.cluster;
    stage.configure({ steering: false });
    await waitFor('the registration to go', async () => (await listRegistrations(api)).length === 0);
    stage.configure({ steering: true, drain: { timeout: '2m' } });
    await untilSteering(stage, true);
    await setPause(api, 'ebbtide', { by: 'a test' });
    await untilSteering(stage, false);
    await clearPause(api, 'ebbtide');
    await untilSteering(stage, true);
  });

  // Last, since it leaves the worker dead.
  const killed = stage.scene('orphaned', DELETE_ONLY);
  test('after kill -9 the gated pods schedule within a minute, new pods are not held up, and nothing is left', async () => {
    const { cluster } = stage.stack;
    await killed.addNodes(['a']);
    await Promise.all(['x', 'y', 'z'].map((app) => killed.run(deployment, app, { replicas: 2 })));
    await killed.addNodes(['b']);
    const hook = killed.gate();
    const command = await killed.disrupt('a');
    await hook.reached();
    // The worker gets as far as the nomination, and no further.
    const binding = await refuse(
      cluster,
      'stuck',
      { operation: 'DELETE', when: "oldObject.metadata.namespace == 'ebbtide'" },
      () => cluster.api.delete(pathOf(command.placeholders()[0]), { dryRun: ['All'] }),
    );
    const [{ name: registration }] = (await listRegistrations(cluster.api)) as [{ name: string; createdAt: number }];
    hook.open();
    await waitFor('a gated pod', () => cluster.pods().some(isGated));
    await stage.worker.kill();
    const killedAt = Date.now();
    await cluster.delete(binding);

    const gates = watchGates(killed);
    await killed.run(deployment, 'new', { replicas: 3 });
    const gated = cluster.pods().filter(isGated);
    expect(gated.length).toBeGreaterThan(0);
    expect([...gates].filter((name) => name.startsWith('orphaned-new'))).toEqual([]);
    expect(isRunning(registration)).toBe(true);

    const areBound = async () =>
      (await Promise.all(gated.map((pod) => cluster.get(pod)))).every(({ spec }) => spec.nodeName);
    await waitFor('the gated pods to be bound', areBound, {
      timeoutMs: killedAt + 60_000 - Date.now(),
      intervalMs: 500,
    });
    console.info(`${gated.length} gated, and bound ${Math.round((Date.now() - killedAt) / 1000)} s after kill -9`);
    await waitFor('the guard to end', () => !isRunning(registration));
    expect(await listRegistrations(cluster.api)).toEqual([]);
    expect(cluster.pods().filter(isGated)).toEqual([]);
  });
}
