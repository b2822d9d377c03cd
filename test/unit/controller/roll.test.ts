import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../model/duration.js';
import { NO_FACTS } from '../../../model/facts.js';
import { LAUNCHED_BY, UNSETTLED } from '../../../model/marks.js';
import { nextAction, type RollDecision, type RollOrder } from '../../../model/roll.js';
import { revalidate } from '../../../planner/command/revalidate.js';
import { weighEviction } from '../../../planner/drainability/move-log.js';
import { planNext } from '../../../planner/next.js';
import { healthOf, unwellWorkloads } from '../../../planner/roll/gate.js';
import { planRollStart } from '../../../planner/roll/start.js';
import { migrate } from '../../../workflows/controller/migrations.js';
import { factsOf, stillSound } from '../../../workflows/controller/projections.js';
import { unwantedCommands } from '../../../workflows/controller/rolls.js';
import { rollEvents } from '../../../workflows/shapes.js';
import { NOW, node, OLD, pod } from '../../builders.js';
import { outcome } from '../../controller-builders.js';
import { codes, scene, workload } from '../planner/scene.js';
import { Life } from './life.js';

const ID = 'roll-000000000001';
const SCOPE = { id: ID, pool: 'general', upTo: OLD };
const OFF = { consolidateAfter: 'Never' };

function fleet(perZone: number) {
  const nodes = ['a', 'b'].flatMap((zone) => Array.from({ length: perZone }, (_, i) => node(`${zone}${i}`, { zone })));
  return { nodes, pods: nodes.map(({ name }, index) => pod(`web-${index}`, name, { cpu: 900 })), pool: OFF as object };
}

/** The real planner and the real fold, on a cluster in which commands take no time. */
class Rig {
  readonly life = new Life();
  readonly moved: string[] = [];
  readonly stages: string[] = [];
  private count = 0;

  constructor(public fields: any) {}

  get roll() {
    return this.life.memory.rolls![0]!;
  }

  start(): this {
    this.life.record({ type: 'RollStarted', terms: { ...SCOPE, soak: MINUTE, requestedBy: 'ana' } });
    return this;
  }

  input() {
    return scene({ ...this.fields, facts: factsOf(this.life.memory, NOW) });
  }

  pass() {
    const { commands, rolls, drifted } = planNext(this.input());
    const newRolls = drifted.map((pool) => ({ id: ID, pool, soak: MINUTE }));
    this.life.record({ type: 'PassPlanned', plan: { summary: undefined as any, resumeAt: 0, rolls, newRolls } });
    return commands;
  }

  decide(decision: RollDecision, revision = this.roll.revision) {
    this.life.record({ type: 'RollDecided', id: ID, revision, decision });
  }

  order(type: RollOrder['type']) {
    this.life.record({ type: 'RollOrdered', id: ID, order: { type, by: 'ana' } });
  }

  /** With a code, the command is undone after its pods have moved. */
  carryOut(command: any, code?: any) {
    const id = `ebb-${++this.count}`;
    this.life.admit(id, command);
    const launched = command.replacements.map((each: any) => ({ ...each, node: `${id}-${each.name}` }));
    const to = new Map<string, string>(
      command.moves.map(({ uid, to }: any) => [uid, launched.find(({ name }: any) => name === to)?.node ?? to]),
    );
    const deleted = code ? [] : command.sources.map(({ name }: any) => name);
    const fresh = launched.map(({ node: name, zone, instanceType }: any) =>
      node(name, { zone, cores: Number(instanceType.slice(1)), createdAt: NOW }),
    );
    this.fields = {
      ...this.fields,
      nodes: [...this.fields.nodes.filter(({ name }: any) => !deleted.includes(name)), ...fresh],
      pods: this.fields.pods.map((each: any) => ({ ...each, nodeName: to.get(each.uid) ?? each.nodeName })),
    };
    this.moved.push(...to.keys());
    this.life.end({ id, outcome: outcome(code, { deleted, launched, evictions: to.size }) }, NOW);
  }

  /** Until nothing more happens, with every gate passing. */
  run(): this {
    for (let idle = 0; idle < 2; ) {
      const commands = this.pass();
      for (const command of commands) this.carryOut(command);
      const action = nextAction(this.roll);
      const { stage } = this.roll;
      if (action.do === 'start') this.decide({ type: 'StageStarted', ...action, excused: [] });
      if (action.do === 'stop') this.decide({ type: 'RollStopped', refusals: action.refusals });
      if (action.do === 'complete') this.decide({ type: 'RollCompleted' });
      if (action.do === 'pass' || action.do === 'soak') {
        this.stages.push(`${stage!.zone}:${stage!.replaced}${action.do === 'soak' ? ' soak' : ''}`);
        this.decide({ type: 'StagePassed' });
      }
      idle = commands.length > 0 || action.do !== 'wait' ? 0 : idle + 1;
    }
    return this;
  }

  canary() {
    this.pass();
    this.decide({ type: 'StageStarted', zone: 'a', size: 1, excused: [] });
    return this.pass();
  }

  oldNodes = () => this.fields.nodes.filter(({ createdAt }: any) => createdAt === OLD).map(({ name }: any) => name);
}

describe('a roll', () => {
  test('grows a zone at a time, moves each pod once, and packs, in a pool whose consolidation is off', () => {
    const rig = new Rig(fleet(6)).start().run();
    expect(rig.stages).toEqual(['a:1', 'a:2 soak', 'a:3 soak', 'b:3 soak', 'b:3 soak']);
    expect([rig.roll.state, rig.roll.replaced, rig.oldNodes(), rig.moved.length, new Set(rig.moved).size]).toEqual([
      'completed',
      12,
      [],
      12,
      12,
    ]);
    const cores = (zone: string) =>
      rig.fields.nodes
        .filter((each: any) => each.labels['topology.kubernetes.io/zone'] === zone)
        .reduce((sum: number, each: any) => sum + each.allocatable.cpu / 1000, 0);
    for (const zone of ['a', 'b']) expect([cores(zone) >= 6, cores(zone) <= 8]).toEqual([true, true]);
  });

  test("keeps the pool's least size", () => {
    const rig = new Rig({ ...fleet(2), pool: { ...OFF, minNodes: 4 } }).start().run();
    expect([rig.roll.state, rig.fields.nodes.length]).toEqual(['completed', 4]);
  });

  test('waits for a node that may not go, names it, and goes on with the rest', () => {
    const fields = fleet(2);
    const kept = pod('ledger-0', 'a1', { annotations: { 'ebbtide.sh/do-not-disrupt': 'true' } });
    const rig = new Rig({ ...fields, pods: [...fields.pods, kept] }).start().run();
    expect([rig.roll.state, rig.oldNodes(), rig.roll.outlook!.waits]).toMatchObject([
      'rolling',
      ['a1'],
      [{ node: 'a1', code: 'DoNotDisrupt' }],
    ]);
    rig.fields.pods = rig.fields.pods.filter(({ name }: any) => name !== kept.name);
    expect(rig.run().roll.state).toBe('completed');
  });

  test('goes on past any number of nodes with a workload that fits nowhere', () => {
    const stuck = Array.from({ length: 12 }, (_, index) => node(`a${index}`, { cores: 64 }));
    const pods = [...stuck.map(({ name }, index) => pod(`huge-${index}`, name, { cpu: 60_000 })), pod('web-1', 'z')];
    const rig = new Rig({ nodes: [...stuck, node('z')], pods, pool: OFF }).start().run();
    expect([rig.roll.state, rig.oldNodes()]).toEqual(['rolling', stuck.map(({ name }) => name)]);
  });

  test('obeys a budget, and says so', () => {
    const rig = new Rig({ ...fleet(2), pool: { ...OFF, budgets: [{ nodes: 0 }] } }).start().run();
    expect([rig.moved, codes(rig.roll.outlook!.waits)]).toEqual([[], ['Budget']]);
  });

  test('stops the consolidation of its pool', () => {
    const rig = new Rig({ ...fleet(2), pool: {} });
    expect(rig.pass()).not.toEqual([]);
    expect(rig.start().pass()).toEqual([]);
  });

  test('gives its canary the gate, and no old node to go to', () => {
    const rig = new Rig(fleet(2)).start();
    const [canary, ...others] = rig.canary();
    expect([canary, others]).toMatchObject([{ roll: { gate: { soak: MINUTE } }, replacements: [{ zone: 'a' }] }, []]);
    const stripped = { ...canary!, id: 'ebb-1', replacements: [] };
    expect(revalidate(scene(rig.fields), stripped, 'start')).toMatchObject({
      refusals: [{ code: 'NoPlaceToMovePods' }],
    });
  });

  test('stays at the canary until one has tried a new node, and the dry run says so', () => {
    const fields = fleet(3);
    const pinned = pod('ledger-0', 'b0', { annotations: { 'ebbtide.sh/do-not-disrupt': 'true' } });
    const rig = new Rig({ ...fields, pods: [pinned] }).start().run();
    expect([rig.roll.replaced, rig.roll.passed, new Set(rig.stages)]).toEqual([5, 0, new Set(['a:1', 'b:1'])]);
    const { preview }: any = planRollStart(scene({ ...fields, pods: [] }), { pool: 'general', rehearse: true });
    expect(preview.stages.map(({ stage }: any) => stage)).toEqual([1, 1, 1, 1, 1, 1]);
  });

  test('hands on what a stage excused, until a person goes on after a stop', () => {
    const rig = new Rig(fleet(2)).start();
    rig.decide({ type: 'StageStarted', zone: 'a', size: 1, excused: ['flaky'] });
    rig.carryOut(rig.pass()[0]);
    rig.decide({ type: 'StagePassed' });
    expect(rig.roll.excused).toEqual(['flaky']);
    rig.decide({ type: 'RollStopped', refusals: [] });
    rig.order('RollResumed');
    expect(rig.roll.excused).toBeUndefined();
  });

  test('stops when the canary fails, takes it back, and goes on only when told to', () => {
    const rig = new Rig(fleet(2)).start();
    rig.carryOut(rig.canary()[0], 'SuccessorNotReady');
    expect(rig.life.memory.notifications).toMatchObject([{ type: 'RollStopped', roll: ID }]);
    rig.run();
    expect([rig.roll.state, rig.fields.nodes.length, rig.oldNodes().length]).toEqual(['stopped', 4, 4]);
    rig.life.record({ type: 'BreakersReset' });
    expect(rig.run().roll.state).toBe('stopped');
    rig.order('RollResumed');
    rig.pass();
    expect(nextAction(rig.roll)).toMatchObject({ do: 'start', size: 1 });
  });

  describe('whose new node goes bad after its soak', () => {
    function afterCanary(spoil: (node: any) => object) {
      const rig = new Rig(fleet(3)).start();
      rig.carryOut(rig.canary()[0]);
      rig.decide({ type: 'StagePassed' });
      rig.decide({ type: 'StageStarted', zone: 'a', size: 2, excused: [] });
      rig.fields.nodes = rig.fields.nodes.map((each: any) => (each.createdAt === OLD ? each : spoil(each)));
      return rig;
    }
    const down = (each: any, labels = {}) => ({
      ...each,
      labels: { ...each.labels, [LAUNCHED_BY]: 'ebb-1', ...labels },
      conditions: [{ type: 'Ready', status: 'False' }],
    });

    test('stops before the next stage takes a node', () => {
      const { roll, oldNodes } = afterCanary(down).run();
      expect([roll.state, codes(roll.refusals), oldNodes().length]).toEqual(['stopped', ['RollUnhealthy'], 5]);
    });

    test('and so it does for a pod that begins to restart', () => {
      const rig = afterCanary((each) => each);
      const restarts = { count: 3, lastAt: NOW };
      rig.fields.pods = rig.fields.pods.map((each: any) =>
        rig.moved.includes(each.uid) ? { ...each, restarts } : each,
      );
      expect([rig.run().roll.state, rig.oldNodes().length]).toEqual(['stopped', 5]);
    });

    test("but not for another command's replacement that is still booting", () => {
      expect(afterCanary((each) => down(each, { [UNSETTLED]: 'true' })).run().roll.state).toBe('completed');
    });
  });

  test.each([
    ['NodeGone', 'rolling'],
    ['Upgraded', 'rolling'],
    ['SuccessorRefused', 'rolling'],
    ['LaunchFailed', 'stopped'],
    ['RollUnhealthy', 'stopped'],
  ])('after a command that ends with %s is %s', (code, state) => {
    const rig = new Rig(fleet(2)).start();
    rig.carryOut(rig.canary()[0], code);
    expect(rig.roll.state).toBe(state);
  });

  test('starts nothing once it is paused, even from a plan made before, and a cancellation undoes what runs', () => {
    const rig = new Rig(fleet(2)).start();
    const commands = rig.canary();
    const then = { memory: rig.life.memory, at: NOW };
    rig.order('RollPaused');
    expect([stillSound(commands, then, rig.life.memory), rig.pass()]).toEqual([[], []]);
    rig.order('RollResumed');
    rig.life.admit('ebb-1', rig.pass()[0]!);
    expect(unwantedCommands(rig.life.memory)).toEqual([]);
    rig.order('RollCancelled');
    expect(unwantedCommands(rig.life.memory)).toEqual(['ebb-1']);
  });

  test('takes no decision that was made for an earlier state, nor a signal of the wrong shape', () => {
    const rig = new Rig(fleet(2)).start();
    rig.order('RollPaused');
    rig.decide({ type: 'RollCompleted' }, 0);
    expect(rig.roll.state).toBe('paused');
    expect([null, { id: ID }, { id: ID, revision: 1, decision: { type: 'RollStopped' } }].flatMap(rollEvents)).toEqual(
      [],
    );
  });

  test('goes on from stored memory', () => {
    const rig = new Rig(fleet(2)).start();
    rig.carryOut(rig.canary()[0]);
    rig.life.memory = migrate(JSON.parse(JSON.stringify(rig.life.memory)))!;
    expect([rig.run().roll.state, rig.roll.replaced]).toEqual(['completed', 4]);
  });
});

describe('drift', () => {
  const drifting = (zones: string[]) => ({ ...fleet(3), pool: { ...OFF, replaceDrifted: true, zones } });

  test('of much of a pool goes through a roll, which leaves the other nodes alone', () => {
    const rig = new Rig(drifting(['b', 'c']));
    expect(rig.pass()).toEqual([]);
    expect([rig.run().roll.state, rig.oldNodes()]).toEqual(['completed', ['b0', 'b1', 'b2']]);
  });

  test('is left alone after a cancellation', () => {
    const rig = new Rig(drifting(['b']));
    rig.pass();
    rig.order('RollCancelled');
    expect([rig.run().roll.state, rig.moved]).toEqual(['cancelled', []]);
  });

  describe('that new nodes have too', () => {
    // The rig's nodes come without taints.
    const pool = { ...OFF, replaceDrifted: true, taints: [{ key: 'team', effect: 'PreferNoSchedule' }] };
    const lone = () => new Rig({ nodes: [node('a0')], pods: [pod('web-0', 'a0'), pod('web-1', 'a0')], pool });

    test('stops the roll at its canary, and each resume tries one more', () => {
      const rig = new Rig({ ...fleet(3), pool }).run();
      expect([rig.roll.state, codes(rig.roll.refusals), rig.roll.replaced]).toEqual(['stopped', ['DriftedAgain'], 1]);
      rig.order('RollResumed');
      expect([rig.run().roll.state, rig.roll.replaced]).toEqual(['stopped', 2]);
    });

    test('of a single node is replaced once, and then a person is asked', () => {
      const rig = lone();
      rig.carryOut(rig.pass()[0]);
      expect([rig.run().roll.state, rig.moved.length]).toEqual(['stopped', 2]);
      expect(rig.life.memory.notifications).toMatchObject([{ message: expect.stringContaining('has drifted too') }]);
    });

    test('is a new drift if it comes much later', () => {
      const rig = lone();
      rig.carryOut(rig.pass()[0]);
      const later = { ...rig.input(), facts: factsOf(rig.life.memory, NOW + 2 * HOUR) };
      expect(planNext(later)).toMatchObject({ commands: [{ method: 'drift' }], drifted: [] });
    });

    test('undoes the command before any pod has moved, if it shows at once', () => {
      const rig = lone();
      const command = { ...rig.pass()[0]!, id: 'ebb-1', joined: { 'new-1': 'fresh' } };
      const input = scene({ ...rig.fields, nodes: [...rig.fields.nodes, node('fresh')] });
      expect(revalidate(input, command, 'launched')).toMatchObject({ refusals: [{ code: 'DriftedAgain' }] });
    });
  });

  test('of a node or two is replaced at once', () => {
    const rig = new Rig({ ...fleet(2), pool: { ...OFF, replaceDrifted: true, zones: ['b'] } });
    expect([rig.pass()[0]?.method, rig.life.memory.rolls]).toEqual(['drift', undefined]);
  });
});

describe('asking for a roll', () => {
  const ask = (fields: object, pool = 'general'): any =>
    planRollStart(scene({ ...fleet(3), ...fields }), { pool, rehearse: true });

  test('shows the stages', () => {
    const { stages } = ask({}).preview;
    expect(stages.map(({ zone, nodes }: any) => `${zone}:${nodes.length}`)).toEqual(['a:1', 'a:2', 'b:2', 'b:1']);
  });

  test.each([
    ['CannotLaunch', { pool: { instanceTypes: [] } }],
    ['CannotLaunch', { settings: { provider: 'cluster-autoscaler' } }],
    ['NodeNotFound', { nodes: [], pods: [] }],
    ['Rolling', { facts: { ...NO_FACTS, rolls: [{ ...SCOPE, state: 'stopped' }] } }],
  ])('is refused with %s', (code, fields) => {
    expect(codes(ask(fields).refusals)).toEqual([code]);
  });
});

describe('the health gate', () => {
  const fresh = (more = {}) => node('new', { createdAt: NOW - MINUTE, labels: { [LAUNCHED_BY]: 'x' }, ...more });
  const unready = (minutes: number) => ({ ready: false, unreadySince: NOW - minutes * MINUTE });
  const restarts = (count: number) => ({ restarts: { count, lastAt: NOW } });
  const condition = (type: string, status: string) => ({
    conditions: [
      { type, status },
      { type: 'Ready', status: 'True' },
    ],
  });

  test.each<[string, object, any[], string]>([
    ['all is well', {}, [pod('web-1', 'new', restarts(1))], 'passes'],
    ['a node is not Ready', condition('Ready', 'False'), [], 'fails'],
    ["someone else's node is booting", { ...condition('Ready', 'False'), labels: {} }, [], 'passes'],
    ['a node is short of disk', condition('DiskPressure', 'True'), [], 'fails'],
    ['a pod restarts', {}, [pod('web-1', 'new', restarts(2))], 'fails'],
    ["a DaemonSet's pod stays unready", {}, [pod('cni-1', 'new', { kind: 'DaemonSet', ...unready(6) })], 'fails'],
    ['a pod has just turned unready', {}, [pod('web-1', 'new', unready(1))], 'waits'],
    [
      'its siblings restart on old nodes too',
      {},
      [pod('web-1', 'new', restarts(2)), pod('web-2', 'old', restarts(9))],
      'passes',
    ],
    ['an excused workload restarts', {}, [pod('flaky-1', 'new', restarts(2))], 'passes'],
  ])('%s', (_, machine, pods, verdict) => {
    const input = scene({ nodes: [node('old'), fresh(machine)], pods });
    const { faults, doubt } = healthOf(input, SCOPE, { excused: ['ReplicaSet default/flaky'], soakedAt: NOW });
    expect(faults.length > 0 ? 'fails' : doubt ? 'waits' : 'passes').toBe(verdict);
  });

  test('excuses what is unwell before a stage', () => {
    const input = scene({ nodes: [node('old')], pods: [pod('web-1', 'old'), pod('flaky-1', 'old', restarts(5))] });
    expect(unwellWorkloads(input, SCOPE)).toEqual(['ReplicaSet default/flaky']);
  });

  test('does not excuse what began to fail on the new nodes between two stages', () => {
    const pods = [pod('web-1', 'new', restarts(5)), pod('flaky-1', 'new', restarts(5))];
    const input = scene({ nodes: [node('old'), fresh()], pods });
    expect(unwellWorkloads(input, SCOPE, ['ReplicaSet default/flaky'])).toEqual(['ReplicaSet default/flaky']);
  });
});

test('a canary takes one pod of a workload at a time, though more may go', () => {
  const pods = Array.from({ length: 8 }, (_, index) => pod(`web-${index}`, 'a', { ready: index > 0, createdAt: NOW }));
  const { snapshot, config } = scene({ pods, workloads: [workload('ReplicaSet', 'web', { replicas: 8 })] });
  const refusal = (isCanary: boolean) => weighEviction(snapshot, config, pods[1]!, NOW, { isCanary }).refusal?.code;
  expect([refusal(false), refusal(true)]).toEqual([undefined, 'ImpliedPdb']);
});
