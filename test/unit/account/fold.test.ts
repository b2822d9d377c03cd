import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { auditSchema } from '../../../model/audit.js';
import { HOUR } from '../../../model/duration.js';
import { CATALOG, NOW, pod } from '../../builders.js';
import { Books, pools } from './books.js';

const near = (amount: number) => expect.closeTo(amount, 6);

describe('the baseline', () => {
  test.each([
    ['seen by a worker', true],
    ['known only from the records', false],
  ])('three idle nodes that come and go in turn, %s, save the price of one', (_, watched) => {
    const books = new Books('base');
    books.watched = watched;
    for (let turn = 0; turn < 3; turn++) {
      books.launch('idle');
      books.wait(6);
      books.remove('idle');
      books.wait(12);
    }
    books.watched = true;
    books.look();
    expect(books.report()).toMatchObject({ perHour: 0.2, toDate: near(0.2 * 0.6) });
  });

  test('nodes that stood side by side add up, and a launch cancels its price down to zero', () => {
    const books = new Books('a', 'b', 'c');
    books.remove('a');
    books.remove('b');
    books.wait(60);
    books.launch('small', { cores: 2 });
    expect(books.report()).toMatchObject({ perHour: 0.3, toDate: 0.4 });
    books.launch('large', { cores: 16 });
    books.wait(60);
    expect(books.report()).toMatchObject({ perHour: 0, toDate: 0.4, cost: near(0.2 + 1.1) });
  });

  test("a launch cancels its own pool's saving first, then any other's, even from outside the pools", () => {
    const books = new Books('a', 'b');
    books.launch('job', { pool: 'batch' });
    books.wait(1);
    books.remove('a', 'b');
    books.remove('job');
    books.launch('one', { pool: 'batch', cores: 2 });
    expect(books.perPool()).toEqual({ general: 0.4, batch: 0.1 });
    books.launch('two', { pool: 'batch' });
    books.launch('stray', { pool: 'none', cores: 2 });
    expect(books.perPool()).toEqual({ general: 0.2, batch: 0 });
  });

  test('a node that joins during the drain counts against the command, and only once', () => {
    const books = new Books('a', 'b');
    const command = books.begin(['a', 'b']);
    books.wait(1);
    books.launch('theirs');
    command.note({ type: 'SavingReduced', by: 0.1 });
    command.finish();
    expect(books.report().perHour).toBe(0.2);
  });

  test('a launch without a price cancels a guess, from when it joined', () => {
    const books = new Books('a', 'b');
    books.remove('a', 'b');
    books.wait(60);
    books.launch('odd', { cores: 3 });
    books.wait(60);
    const left = 0.4 - (3 * 0.03 + 12 * 0.004);
    expect(books.report()).toMatchObject({
      perHour: near(left),
      toDate: near(0.4 + left),
      notes: [/without a price/].map((text) => expect.stringMatching(text)),
    });
  });

  test('what others remove saves nothing, and a pool that leaves the config saves no more', () => {
    const books = new Books('a', 'b', 'c');
    books.remove('a');
    books.drop('b');
    expect(books.report().perHour).toBe(0.2);
    books.config = pools('batch');
    books.look();
    expect(books.report().perHour).toBe(0);
  });

  test('the saving follows prices down and back, and no higher', () => {
    const books = new Books('a', 'b');
    books.remove('a');
    const at = (factor: number) => {
      books.catalog = CATALOG.map((row) => ({ ...row, price: row.price! * factor }));
      books.look();
      return books.report().perHour;
    };
    expect([0.5, 1, 3, 0.9].map(at)).toEqual([0.1, 0.2, 0.2, 0.18]);
  });
});

describe.each([
  ['nothing', 0],
  ['another node', 0.2],
])('a replacement, where %s is being saved already,', (_, already) => {
  function start(reason?: string) {
    const books = new Books('a', 'b', 'earlier');
    if (already) books.remove('earlier');
    return { books, command: books.begin(['a', 'b'], reason) };
  }

  test('is paid for from its request until its sources have gone', () => {
    const { books, command } = start();
    command.replace('new', 2, 6);
    books.wait(24);
    command.finish();
    books.wait(30);
    expect(books.report()).toMatchObject({ perHour: near(already + 0.3), toDate: near(already - 0.05 + 0.15) });
  });

  test('costs only its time if it is undone', () => {
    const { books, command } = start();
    command.replace('new', 8, 6);
    books.wait(24);
    command.undo('new');
    books.wait(30);
    expect(books.report()).toMatchObject({ perHour: already, toDate: near(already - 0.2) });
  });

  test('is a loss if it stays beside its sources, which removing it later only makes good', () => {
    const { books, command } = start();
    command.replace('new', 8);
    command.end();
    expect(books.report().perHour).toBeCloseTo(already - 0.4);
    books.wait(1);
    books.remove('new');
    expect(books.report().perHour).toBeCloseTo(already);
  });

  test('is no loss if it is dearer because its sources had expired', () => {
    const { books, command } = start('Expired');
    command.replace('new', 16);
    command.finish();
    expect(books.report().perHour).toBe(0);
  });

  test("does not hide someone else's launch", () => {
    const { books, command } = start();
    command.replace('new', 4);
    books.wait(1);
    books.launch('theirs', { cores: 2 });
    command.finish();
    expect(books.report().perHour).toBeCloseTo(already + 0.1);
  });
});

describe('counting once', () => {
  test('however seldom a worker looks, the account is the same, and follows the plain rule', () => {
    const step = fc.record({
      kind: fc.constantFrom('launch', 'remove', 'replace'),
      cores: fc.constantFrom(2, 4, 8),
      seen: fc.boolean(),
    });
    const property = fc.property(fc.array(step, { maxLength: 15 }), (steps) => {
      const [steady, fitful] = [new Books('a', 'b', 'c'), new Books('a', 'b', 'c')];
      let expected = 0;
      for (const [index, { kind, cores, seen }] of steps.entries()) {
        fitful.watched = seen;
        const oldest = steady.nodes[0];
        if (kind === 'launch') expected -= Math.min(Math.max(expected, 0), cores * 0.05);
        else if (oldest) expected += oldest.allocatable.cpu! / 20_000 - (kind === 'replace' ? cores * 0.05 : 0);
        for (const books of [steady, fitful]) {
          books.wait(1);
          if (kind === 'launch') books.launch(`n${index}`, { cores });
          else if (oldest) {
            const command = books.begin([oldest.name]);
            if (kind === 'replace') command.replace(`n${index}`, cores, 1);
            books.wait(1);
            command.finish();
          }
        }
      }
      fitful.watched = true;
      fitful.look();
      expect(steady.report().perHour).toBeCloseTo(expected);
      expect(fitful.report().perHour).toBeCloseTo(expected);
      expect(fitful.report().toDate).toBeCloseTo(steady.report().toDate, 6);
    });
    fc.assert(property, { numRuns: 60 });
  });

  test('records and nodes that the account has forgotten by name are not counted again, and records may go', () => {
    const books = new Books('a', 'b', 'c');
    books.remove('a', 'b');
    books.wait(1);
    books.launch('late');
    books.wait(24 * 60 - 1);
    expect(books.account).toMatchObject({ launches: { entries: [] }, records: { entries: [] } });
    books.records = [];
    books.wait(60);
    expect(books.report()).toMatchObject({ perHour: 0.2, toDate: near(25 * 0.2 + 0.2 / 60) });
  });

  test('a new account takes its rate from the records, and no money', () => {
    const books = new Books('a', 'b');
    const command = books.begin(['a', 'b']);
    command.replace('new', 2, 3);
    command.finish();
    books.wait(600);
    books.launch('growth', { cores: 2 });
    books.account = undefined;
    books.look();
    expect(books.report()).toMatchObject({ perHour: 0.2, toDate: 0 });
  });

  test("the first release's records count, though they have no events", () => {
    const record = auditSchema.parse(
      JSON.parse(readFileSync(new URL('../client/audit-0.1.0.json', import.meta.url), 'utf8')),
    );
    const books = new Books();
    books.now = Date.parse(record.endedAt) + HOUR;
    books.config = pools(record.nodes[0]!.pool);
    books.records = [{ name: 'old', storedAt: Date.parse(record.endedAt), record }];
    books.account = undefined;
    books.look();
    expect(record.savings.real).toBeGreaterThan(0);
    expect(books.report().perHour).toBeCloseTo(record.savings.real);
  });

  test('a long silence counts for its first hour, and the report says so', () => {
    const books = new Books('a', 'b');
    books.remove('a');
    books.now += 10 * HOUR;
    expect(books.report().notes).toEqual([
      expect.stringMatching(/^No worker has kept/),
      expect.stringContaining('9.0 hours'),
    ]);
    books.look();
    books.wait(60);
    expect(books.report()).toMatchObject({ toDate: 0.4, cost: 0.4, hours: 2 });
  });
});

describe('the report', () => {
  function shared() {
    const books = new Books('a', 'b');
    const requests = (cpu: number) => ({ spec: { requests: { cpu } } });
    books.pods = [
      pod('x', 'b', { namespace: 'constructor', ...requests(3000) }),
      pod('y', 'b', { namespace: 'shop', ...requests(1000) }),
      pod('done', 'b', { namespace: 'finished', phase: 'Succeeded' }),
    ];
    books.remove('a');
    books.wait(48 * 60);
    return books;
  }

  test('shares a pool among namespaces by their requests', () => {
    expect(shared().report().namespaces).toEqual([
      { name: 'constructor', perHour: 0.15, toDate: near(7.2), costPerHour: 0.15, cost: near(7.2) },
      { name: 'shop', perHour: 0.05, toDate: near(2.4), costPerHour: 0.05, cost: near(2.4) },
    ]);
  });

  test('any period adds up alike by pool, namespace and time', () => {
    const books = shared();
    books.launch('growth', { cores: 2 });
    books.wait(600);
    const report = books.report({ since: NOW + 7.5 * HOUR, until: NOW + 50 * HOUR });
    const expected = near(40.5 * 0.2 + 2 * 0.1);
    const sum = (list: readonly any[]) => list.reduce((total, each) => total + (each.toDate ?? each.saved), 0);
    expect([report.toDate, ...[report.pools, report.namespaces, report.series, report.periods].map(sum)]).toEqual(
      Array(5).fill(expected),
    );
    expect(report.periods).toHaveLength(3);
  });

  test('a period before the account has nothing, and says why', () => {
    expect(shared().report({ until: NOW - HOUR })).toMatchObject({
      toDate: 0,
      series: [],
      notes: [expect.stringContaining('begins at')],
    });
  });
});

describe('a node that is launched ahead of demand', () => {
  test('cancels the saving as any growth does, down to zero', () => {
    const books = new Books('a', 'b');
    books.remove('a');
    books.wait(60);
    books.launchAhead('small', 2);
    expect(books.report().perHour).toBe(0.1);
    books.launchAhead('large', 8);
    books.wait(60);
    expect(books.report()).toMatchObject({ perHour: 0, toDate: near(0.2) });
  });

  test.each([
    ['soon, it was a loss and no saving', 60, { perHour: 0.2, toDate: near(-0.2) }],
    ['after hours, the baseline would have needed it too', 180, { perHour: 0.4, toDate: near(0) }],
  ])('and goes again %s', (_, minutes, expected) => {
    const books = new Books('a', 'b');
    books.remove('a');
    books.launchAhead('guess', 8);
    books.wait(minutes);
    books.remove('guess');
    expect(books.report()).toMatchObject(expected);
  });
});
