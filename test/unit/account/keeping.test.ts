import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Estimator } from '../../../activities/controller/estimator.js';
import { readAccount } from '../../../kube/account.js';
import { ApiError } from '../../../kube/api.js';
import { openAccount } from '../../../model/account/account.js';
import { apply } from '../../../model/account/fold.js';
import { reportOf } from '../../../model/account/report.js';
import { sizeOf } from '../../../model/audit.js';
import { DAY, HOUR, MINUTE } from '../../../model/duration.js';
import { NO_FACTS } from '../../../model/facts.js';
import { estimate } from '../../../planner/estimate.js';
import { planNext } from '../../../planner/next.js';
import { plan } from '../../../planner/plan.js';
import { Bookkeeper } from '../../../worker/bookkeeper.js';
import { config, NOW, node } from '../../builders.js';
import { Life } from '../controller/life.js';
import { Books } from './books.js';

const { signal } = new AbortController();
afterEach(() => void vi.useRealTimers());

/** The ConfigMaps of one namespace, with the API server's rule that a write needs the version that it replaces. */
class Store {
  stored: any;
  calls = 0;
  /** The next write fails, before or after it takes effect. */
  cut?: 'before' | 'after';

  constructor(private readonly books: Books) {}

  find = async () => ++this.calls && this.stored;
  post = (_: string, body: any) => this.put(_, body);

  async put(_: string, body: any) {
    const { cut } = this;
    this.cut = undefined;
    if (body.metadata.resourceVersion !== this.stored?.metadata.resourceVersion) throw new ApiError(409, 'PUT', '');
    if (cut !== 'before') this.stored = { ...body, metadata: { ...body.metadata, resourceVersion: `${++this.calls}` } };
    if (cut) throw new Error('no reply in time');
  }

  async get(_: string, { query }: any) {
    this.calls++;
    const picked = this.books.records.filter(({ name }) => query.labelSelector || query.fieldSelector.endsWith(name));
    const items = picked.map(({ name, storedAt, record }) => ({
      metadata: { name, creationTimestamp: new Date(storedAt).toISOString() },
      data: { 'record.json': JSON.stringify(record) },
    }));
    return { metadata: {}, items };
  }
}

describe('the bookkeeper', () => {
  function scene() {
    vi.useFakeTimers({ toFake: ['Date'], now: NOW });
    const books = new Books('a', 'b', 'c');
    const store = new Store(books);
    const settings = { config: books.config };
    const worker = () =>
      new Bookkeeper({
        api: store,
        cache: { freshness: () => ({ fresh: true }), snapshot: () => books.input().snapshot },
        log: { warn() {} },
        settings: () => settings,
        cachedInput: async () => books.input(),
        guardWrite: async () => {},
      } as any);
    const wait = (minutes: number) => {
      books.wait(minutes);
      vi.setSystemTime(books.now);
    };
    return { books, store, worker, wait };
  }

  test.each(['before', 'after'] as const)('counts a command once, though it dies %s the write', async (cut) => {
    const { books, store, worker, wait } = scene();
    const first = worker();
    await first.tick(signal);
    books.remove('a');
    store.cut = cut;
    await first.recorded();
    expect(first.fault).toContain('no reply in time');
    wait(30);
    const next = worker();
    await Promise.all([next.tick(signal), first.tick(signal), worker().recorded()]);
    expect([first.fault, next.fault]).toEqual([undefined, undefined]);
    expect(await next.savings()).toMatchObject({ perHour: 0.2, toDate: 0.1 });
  });

  test('asks nothing of an unchanged cluster for five minutes', async () => {
    const { books, store, worker, wait } = scene();
    const keeper = worker();
    const callsAfter = async (minutes: number) => {
      const before = store.calls;
      wait(minutes);
      await keeper.tick(signal);
      return store.calls > before;
    };
    expect([await callsAfter(0), await callsAfter(4), await callsAfter(1)]).toEqual([true, false, true]);
    books.launch('new');
    expect(await callsAfter(1)).toBe(true);
  });

  test.each([
    ['of the later version 2', gzipSync('{"version":2}')],
    ['damaged', gzipSync('{"version":1}')],
    ['damaged', Buffer.from('text')],
  ])('leaves alone a checkpoint that is %s', async (why, content) => {
    const { store, worker } = scene();
    const stored = {
      metadata: { resourceVersion: '1' },
      binaryData: { 'account.json.gz': content.toString('base64') },
    };
    store.stored = stored;
    const keeper = worker();
    await keeper.tick(signal);
    expect(keeper.fault).toContain(why);
    expect(store.stored).toBe(stored);
  });

  test('reads back all that it wrote', async () => {
    const { books, store, worker, wait } = scene();
    const keeper = worker();
    await keeper.tick(signal);
    wait(1);
    books.remove('a');
    await keeper.recorded();
    books.launch('new', { cores: 2 });
    wait(1);
    await keeper.tick(signal);
    const { account } = (await readAccount(store as any, 'ebbtide'))!;
    expect(account.launches).toEqual(books.account!.launches);
    expect(reportOf(account, { now: books.now })).toMatchObject({ perHour: 0.1, toDate: books.report().toDate });
  });
});

test.each([
  ['an account fits a ConfigMap', false, 800_000],
  ["an estimate fits a workflow's memory", true, 200_000],
])('after ten years of namespaces that come and go, %s and has lost no money', (_, estimate, most) => {
  const name = (seed: string) => createHash('sha256').update(seed).digest('hex').slice(1);
  let account = openAccount(NOW, { estimate });
  let largest = 0;
  const looks = 125;
  for (let look = 0; look < looks; look++) {
    const pools = Array.from({ length: 60 }, (_, pool) => ({
      name: name(`pool ${pool}`),
      cost: 1 / 3,
      planned: 1 / 4,
      shares: [0, 1, 2, 3].map((each) => [name(`${look} ${pool} ${each}`), 1 / 4] as const),
    }));
    const at = NOW + look * 30 * DAY;
    for (let each = 0; each < (estimate ? 0 : 3); each++)
      account = apply(account, { type: 'NodeLaunched', at, node: name(`node ${look} ${each}`), price: 1 });
    account = apply(account, { type: 'CostsRead', at, pools, demand: 1, listsAllPools: true, basket: [], notes: [] });
    if (look % 10 === 9) largest = Math.max(largest, sizeOf(account));
  }
  expect(largest).toBeLessThan(most);
  const report = reportOf(account, { now: account.at });
  expect(report.cost).toBeCloseTo(20 * (looks - 1), 3);
  expect(account.byNamespace.flatMap(({ rows }) => rows).reduce((sum, [, cost]) => sum + cost, 0)).toBeCloseTo(
    report.cost,
    3,
  );
});

describe('a dry run', () => {
  /** Four empty nodes, of which the budget lets one go in each round. */
  function scene() {
    const books = new Books('a', 'b', 'c', 'd');
    books.config = config({ budgets: [{ nodes: '1' }] });
    const planner = { estimate: vi.fn(async (input: any) => estimate(input)) };
    const estimator = new Estimator({ cachedInput: async () => books.input(), planner } as any);
    return { books, planner, costs: () => estimator.costs(planNext(books.input()) as any, NO_FACTS, signal) };
  }

  test("counts the whole plan's saving over time, and nothing as really saved", async () => {
    const { books, costs } = scene();
    const { before, after } = plan(books.input()).cost;
    const life = new Life();
    life.record({ type: 'PassPlanned', plan: { resumeAt: 0, costs: await costs() } as any }, NOW);
    expect([before, after]).toEqual([0.8, 0]);
    expect(life.status(NOW + 30 * MINUTE)).toMatchObject({
      totals: { savings: 0 },
      savings: { estimate: true, perHour: 0.8, toDate: 0.4, cost: 0.4 },
    });
    life.record({ type: 'PassPlanned', plan: { resumeAt: 0, costs: await costs() } as any }, NOW + HOUR);
    expect(life.status(NOW + 1.5 * HOUR).savings?.lately).toMatchObject([{ hours: 1, cost: 0.8, saved: 0.8 }]);
  });

  test('while a slow plan is not made again, growth adds nothing to it and shrinking takes from it', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: NOW });
    const { books, planner, costs } = scene();
    planner.estimate.mockImplementationOnce(async (input) => {
      vi.setSystemTime(NOW + MINUTE);
      return estimate(input);
    });
    await costs();
    books.nodes = [...books.nodes, node('e')];
    expect((await costs()).pools).toMatchObject([{ cost: 1, planned: expect.closeTo(0.2) }]);
    books.nodes = books.nodes.slice(0, 2);
    expect((await costs()).pools).toMatchObject([{ cost: 0.4, planned: 0 }]);
    expect(planner.estimate).toHaveBeenCalledOnce();
  });
});
