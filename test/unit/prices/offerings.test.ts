import { describe, expect, test } from 'vitest';
import type { Catalog } from '../../../model/catalog.js';
import { CAPACITY_TYPE, INSTANCE_TYPE } from '../../../model/well-known.js';
import { Cluster } from '../../../planner/cluster/cluster.js';
import { launchablesOf } from '../../../planner/cluster/launchable.js';
import { plannedSize } from '../../../planner/command/launch.js';
import { notesOn } from '../../../planner/report/notes.js';
import { withPrices } from '../../../prices/priced.js';
import { siteOf } from '../../../prices/site.js';
import { configSchema } from '../../../providers/config.js';
import { resolvePools } from '../../../providers/pools.js';
import { GI, NOW, offering } from '../../builders.js';
import { type Changes, type Flavour, karpenterCluster, snapshotOf } from './clusters.js';

const MI = 2 ** 20;
const AWS = 'karpenter.k8s.aws/instance-';
const SKU = 'karpenter.azure.com/sku-';
const POD_ENI = 'vpc.amazonaws.com/pod-eni';
const rule = (key: string, operator: string, ...values: string[]) => ({ key, operator, values });

async function poolOf(flavour: Flavour, changes: Changes, catalog?: Catalog) {
  const snapshot = await snapshotOf(karpenterCluster(flavour, changes));
  const input = withPrices(
    { snapshot, catalog, config: configSchema.parse({}), resolvePools, now: NOW },
    { site: siteOf(snapshot.nodes) },
  );
  const cluster = new Cluster(input);
  const pool = cluster.pools.find(({ name }) => name === 'default')!;
  const launchables = (type?: string) => launchablesOf(pool, cluster, type);
  const of = (type: string) => launchables(type)[0];
  const fault = () => notesOn(cluster).find((note) => note.includes('suits pool default'));
  return { input, launchables, of, size: (type: string) => of(type)?.template.allocatable, fault };
}

describe("a NodePool's requirements", () => {
  test.each([
    ['karpenter', rule(`${AWS}cpu-manufacturer`, 'NotIn', 'amd'), 'm6i.large', 'm6a.large'],
    ['karpenter', rule(`${AWS}local-nvme`, 'Gt', '100'), 'm6id.large', 'm6i.large'],
    ['karpenter', rule(`${AWS}hypervisor`, 'In', 'nitro'), 'm5.large', 'm4.large'],
    ['karpenter', rule(`${AWS}hypervisor`, 'NotIn', ''), 'm5.large', 'm5.metal'],
    ['karpenter', rule(`${AWS}gpu-manufacturer`, 'NotIn', 'nvidia'), 'm6i.large', 'g5.xlarge'],
    ['karpenter', rule(`${AWS}gpu-count`, 'DoesNotExist'), 'm6i.large', 'g5.xlarge'],
    ['karpenter', rule(`${AWS}tenancy`, 'In', 'default'), 'm6i.large', 'm6g.large'],
    ['karpenter', rule('example.com/team', 'NotIn', 'a'), 'm6i.large', 'm6g.large'],
    ['karpenter', rule('kubernetes.io/arch', 'In', 'arm64'), 'm6g.large', 'm6i.large'],
    ['autoMode', rule('eks.amazonaws.com/instance-gpu-name', 'In', 'a10g'), 'g5.xlarge', 'g6.xlarge'],
    ['autoMode', rule('eks.amazonaws.com/instance-category', 'In', 't'), 't3.medium', 't3.small'],
    ['azure', rule(`${SKU}version`, 'Gt', '4'), 'Standard_D2s_v5', 'Standard_D2s_v4'],
    ['azure', rule(`${SKU}storage-premium-capable`, 'In', 'true'), 'Standard_DS2_v2', 'Standard_D2_v5'],
    ['azure', rule(`${SKU}gpu-name`, 'In', 'A100'), 'Standard_NC24ads_A100_v4', 'Standard_NC4as_T4_v3'],
    ['azure', rule('kubernetes.azure.com/scalesetpriority', 'In', 'regular'), 'Standard_D2s_v5', 'Standard_B1s'],
  ] as const)('%s: %j allows %s and not %s', async (flavour, requirement, yes, no) => {
    const { of } = await poolOf(flavour, { requirements: [requirement] });
    expect([of(yes)?.instanceType, of(no)?.instanceType]).toEqual([yes, undefined]);
  });

  test("a zone's ID comes from the node class, which also says where there is a subnet", async () => {
    const subnets = [
      { zone: 'eu-west-1a', zoneID: 'euw1-az3' },
      { zone: 'eu-west-1b', zoneID: 'euw1-az1' },
    ];
    const zonesFor = async (...requirements: object[]) =>
      new Set(
        (await poolOf('karpenter', { requirements, nodeClass: { status: { subnets } } }))
          .launchables('m6i.large')
          .map(({ zone }) => zone),
      );
    expect(await zonesFor()).toEqual(new Set(['eu-west-1a', 'eu-west-1b']));
    expect(await zonesFor(rule('topology.k8s.aws/zone-id', 'NotIn', 'euw1-az3'))).toEqual(new Set(['eu-west-1b']));
  });

  test("a label that the catalog lacks does not pass NotIn, though a user's own label does", async () => {
    const catalog = [offering(2), offering(4, { labels: { [`${AWS}cpu-manufacturer`]: 'intel' } })];
    const typesFor = async (key: string) =>
      new Set(
        (await poolOf('karpenter', { requirements: [rule(key, 'NotIn', 'amd')] }, catalog))
          .launchables()
          .map((each) => each.instanceType),
      );
    expect(await typesFor(`${AWS}cpu-manufacturer`)).toEqual(new Set(['c4']));
    expect(await typesFor('example.com/cpu')).toEqual(new Set(['c2', 'c4']));
  });

  test.each([
    [
      [rule(`${AWS}category`, 'In', 'm'), rule(`${AWS}family`, 'In', 'm99')],
      `none meets its requirement ${AWS}family In [m99].`,
    ],
    [
      [rule(`${AWS}family`, 'In', 'm99'), rule(`${AWS}cpu`, 'In', '7')],
      `: none meets its requirement ${AWS}family In [m99], and none meets its requirement ${AWS}cpu In [7].`,
    ],
    [
      [rule(`${AWS}category`, 'In', 'm'), rule(`${AWS}cpu`, 'Gt', '2'), rule(`${AWS}gpu-count`, 'Exists')],
      `: none meets its requirement ${AWS}category In [m] and also meets its requirement ${AWS}gpu-count Exists.`,
    ],
    [
      [rule(`${AWS}family`, 'In', 'm6g')],
      `: none meets its requirement ${AWS}family In [m6g] and also has the kubernetes.io/arch of its nodes.`,
    ],
    [[rule(`${AWS}new`, 'NotIn', 'x')], `${AWS}new NotIn [x] (that label is not given).`],
    [
      [rule('karpenter.sh/capacity-type', 'In', 'reserved')],
      'none has a price for karpenter.sh/capacity-type reserved',
    ],
  ])('with no offering, the note names the one at fault: %#', async (requirements, message) => {
    expect((await poolOf('karpenter', { requirements })).fault()).toContain(message);
  });

  test('the note names a requirement that only types which the provider does not sell meet', async () => {
    const { fault } = await poolOf('autoMode', { requirements: [rule(INSTANCE_TYPE, 'In', 't3.small')] });
    expect(fault()).toContain(
      `: none meets its requirement ${INSTANCE_TYPE} In [t3.small] and also is one that its provider launches.`,
    );
  });

  test.each([{ capacityType: 'spot' }, { zone: 'elsewhere' }])('and one that only a row with %j meets', async (row) => {
    const requirements = [rule(CAPACITY_TYPE, 'In', 'on-demand'), rule(INSTANCE_TYPE, 'In', 'c4')];
    const { fault } = await poolOf('karpenter', { requirements }, [offering(2), offering(4, row)]);
    expect(fault()).toMatch(
      /: none has a price for \S+ on-demand in .* and also meets its requirement \S+ In \[c4\]\.$/,
    );
  });

  test("AKS's DaemonSets, which select on the cluster's label, take room on a new node", async () => {
    const spec = {
      nodeSelector: { 'kubernetes.azure.com/cluster': 'MC_shop' },
      containers: [{ name: 'a', resources: { requests: { cpu: '300m' } } }],
    };
    const daemons = {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { namespace: 'kube-system', name: 'cns', uid: 'cns' },
      spec: { template: { spec } },
    };
    const [without, withIt] = await Promise.all([poolOf('azure', {}), poolOf('azure', { more: [daemons] })]);
    expect(without.of('Standard_D2s_v5')!.room.cpu! - withIt.of('Standard_D2s_v5')!.room.cpu!).toBe(300);
  });
});

describe("a new node's size", () => {
  const all = { requirements: [] };
  const withPods = (pods: string) => (node: any) => (node.status.allocatable.pods = pods);

  test('is that of running nodes of its type, and otherwise the default, with pod-eni', async () => {
    const { size } = await poolOf('karpenter', all);
    expect(size('m6i.xlarge')).toMatchObject({ cpu: 3920, memory: 15_055_336 * 1024, pods: 58, [POD_ENI]: 18 });
    expect(size('m6i.large')).toEqual({
      cpu: 1930,
      memory: 6903 * MI,
      pods: 29,
      'ephemeral-storage': 17 * GI,
      [POD_ENI]: 9,
    });
    expect(size('t3.large')).not.toHaveProperty([POD_ENI]);
  });

  test("follows the class's kubelet and disks", async () => {
    const spec = {
      amiSelectorTerms: [{ alias: 'bottlerocket@latest' }],
      instanceStorePolicy: 'RAID0',
      blockDeviceMappings: [
        { deviceName: '/dev/xvda', ebs: { volumeSize: '4Gi' } },
        { deviceName: '/dev/xvdb', ebs: { volumeSize: '50Gi' } },
      ],
      kubelet: {
        maxPods: 20,
        kubeReserved: { cpu: '50m', memory: '100Mi' },
        systemReserved: { cpu: '10m' },
        evictionHard: { 'memory.available': '200Mi' },
      },
    };
    const node = (each: any) => Object.assign(each.status.allocatable, { cpu: '3940m', memory: '15Gi', pods: '20' });
    const { size } = await poolOf('karpenter', { ...all, nodeClass: { spec }, node });
    expect(size('m6i.large')).toMatchObject({ cpu: 1940, memory: 7277 * MI, pods: 20, 'ephemeral-storage': 44 * GI });
    expect(size('m6id.large')?.['ephemeral-storage']).toBe(118e9 * 0.9 - GI);
  });

  test('shrinks by what running nodes of other types lack, where the class does not say why', async () => {
    const node = (each: any) => Object.assign(each.status.allocatable, { cpu: '3420m', memory: '13162Mi', pods: '40' });
    const nodeClass = { spec: { kubelet: { maxPods: 'vcpus * 10', kubeReserved: { cpu: 'vcpus * 145' } } } };
    const { size } = await poolOf('karpenter', { ...all, node, nodeClass });
    expect(size('m6i.2xlarge')).toMatchObject({ cpu: 7910 - 500, memory: (29_317 - 1000) * MI, pods: 40 });
  });

  test.each([
    ['karpenter', withPods('110'), null, 'm6i.large', 110],
    ['autoMode', undefined, {}, 'm6i.8xlarge', 110],
    ['azure', withPods('250'), {}, 'Standard_D2s_v5', 250],
    ['azure', withPods('30'), {}, 'Standard_D2s_v5', 30],
    ['azure', undefined, { spec: { maxPods: 50 } }, 'Standard_D2s_v5', 50],
  ] as const)(
    'has the pod limit of its class and its nodes: %s, case %#',
    async (flavour, node, nodeClass, type, pods) => {
      expect((await poolOf(flavour, { ...all, node, nodeClass })).size(type)?.pods).toBe(pods);
    },
  );

  test("is never above a user's catalog, and takes pod-eni from running nodes", async () => {
    const allocatable = { cpu: 3000, memory: 20 * GI, pods: 58 };
    const catalog = [offering(4, { instanceType: 'm6i.xlarge', allocatable }), offering(8)];
    const node = (each: any) => (each.status.allocatable[POD_ENI] = '18');
    const { size } = await poolOf(
      'karpenter',
      { ...all, node, nodeClass: { spec: { kubelet: { maxPods: 58 } } } },
      catalog,
    );
    expect(size('m6i.xlarge')).toMatchObject({ cpu: 3000, memory: 15_055_336 * 1024, [POD_ENI]: 18 });
    expect(size('c8')).toMatchObject({ cpu: 8000, pods: 58 });
  });

  test('follows a class that was edited after its nodes were launched', async () => {
    const { size } = await poolOf('karpenter', { ...all, nodeClass: { spec: { kubelet: { maxPods: 20 } } } });
    expect(size('m6i.xlarge')?.pods).toBe(20);
  });

  test("shrinks by a share where a user's catalog has nominal sizes", async () => {
    const catalog = [offering(4, { instanceType: 'm6i.xlarge' }), offering(1)];
    const node = (each: any) => Object.assign(each.status.allocatable, { cpu: '3', memory: '12Gi' });
    expect((await poolOf('karpenter', { ...all, node }, catalog)).size('c1')).toMatchObject({
      cpu: 750,
      memory: 3 * GI,
    });
  });

  test('as it was planned is not taken from the node that has just joined', async () => {
    const node = (each: any, index: number) => Object.assign(each.status.allocatable, index === 0 && { cpu: '3' });
    const { input, size } = await poolOf('karpenter', { ...all, node });
    const joined = input.snapshot.nodes.find(({ allocatable }) => allocatable.cpu === 3000)!;
    const option = { instanceType: 'm6i.xlarge', capacityType: 'on-demand', zone: 'eu-west-1a', price: 1 };
    expect([size('m6i.xlarge')?.cpu, plannedSize(input, 'default', option, joined)?.cpu]).toEqual([3000, 3920]);
  });
});

test("a snapshot leaves out a node class's boot script and proxy", async () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'secret' };
  const advancedNetworking = { httpsProxy: 'http://me:secret@proxy.example' };
  const spec = { userData: 'secret', advancedNetworking, amiFamily: 'kept' };
  const nodeClass = { metadata: { name: 'default', annotations }, spec };
  const fleet = JSON.stringify((await snapshotOf(karpenterCluster('karpenter', { nodeClass }))).fleet);
  expect([fleet.includes('kept'), fleet.includes('secret')]).toEqual([true, false]);
});
