import { describe, expect, it } from 'vitest';
import { badTerms } from '../../../activities/controller/bad-terms.js';
import { movesOf } from '../../../client/history.js';
import { describePods } from '../../../client/output/explanation.js';
import { findSubject } from '../../../client/subject.js';
import { HOUR } from '../../../model/duration.js';
import { NO_FACTS } from '../../../model/facts.js';
import { parseWindow } from '../../../model/hours/parse.js';
import { MAX_DISRUPTIONS, ONLY_DURING } from '../../../model/marks.js';
import { revalidate } from '../../../planner/command/revalidate.js';
import { settledMoves, weighEviction } from '../../../planner/drainability/move-log.js';
import { parseCap } from '../../../planner/drainability/terms.js';
import { explainPods } from '../../../planner/explain-pods.js';
import { planNext } from '../../../planner/next.js';
import { plan } from '../../../planner/plan.js';
import { NOW, node, pod } from '../../builders.js';
import { codes, deployment, keptFor, scene } from './scene.js';

const NIGHTS = 'Mon-Fri 22:00-06:00 Europe/Berlin';
const WEEKDAYS = 'Mon,Tue,Wed,Thu,Fri';
const ALL = `Sun,${WEEKDAYS},Sat`;

function read(text: string): string {
  const window = parseWindow(text);
  return 'fault' in window
    ? window.fault
    : window.map(({ days, from, to, timeZone }) => `${days} ${from}-${to} ${timeZone}`).join('; ');
}

describe('hours as people type them', () => {
  it.each([
    NIGHTS,
    'mon-fri 22:00 - 06:00 Europe/Berlin',
    'Monday to Friday, 10pm to 6am (Europe/Berlin)',
    'Mon–Fri 22:00–6:00 Europe/Berlin',
    'weekdays 22-06 Europe/Berlin',
    'Mo-Fr 22.00-06.00 Europe/Berlin',
    'Mon, Tues, Weds, Thurs and Fri from 10:00 PM until 6 a.m. Europe/Berlin',
    '2200-0600 MON-FRI Europe/Berlin',
    ' "Mon..Fri: 22h-6h Europe/Berlin"\n',
    'Mon-Fri\u00a022:00:00-06:00:00\u00a0Europe/Berlin',
  ])('%j', (text) => {
    expect(read(text)).toBe(`${WEEKDAYS} 22:00-06:00 Europe/Berlin`);
  });

  it.each([
    ['02:00-04:30', `${ALL} 02:00-04:30 UTC`],
    ['Sat/Sun', 'Sun,Sat 00:00-24:00 UTC'],
    ['Fri-Mon midnight-noon America/Port-au-Prince', 'Sun,Mon,Fri,Sat 00:00-12:00 America/Port-au-Prince'],
    ['every day 12am-12pm utc', `${ALL} 00:00-12:00 utc`],
    ['Sundays 1-3, 20-24 US/Eastern', 'Sun 01:00-03:00 US/Eastern; Sun 20:00-24:00 US/Eastern'],
    ['weeknights 22:00 to midnight', `${WEEKDAYS} 22:00-00:00 UTC`],
    ['midnight to 6', `${ALL} 00:00-06:00 UTC`],
    ['daily 1-3; Sun', `${ALL} 01:00-03:00 UTC; Sun 00:00-24:00 UTC`],
    ['1-3, 20-24', `${ALL} 01:00-03:00 UTC; ${ALL} 20:00-24:00 UTC`],
    ['Fri 22:00 - Mon 06:00', 'Fri 22:00-24:00 UTC; Sat 00:00-24:00 UTC; Sun 00:00-24:00 UTC; Mon 00:00-06:00 UTC'],
    ['from Saturday 8pm to Monday 00:00 (Asia/Tokyo)', 'Sat 20:00-24:00 Asia/Tokyo; Sun 00:00-24:00 Asia/Tokyo'],
    ['Mon 1-3, Tue 4-5', 'Mon 01:00-03:00 UTC; Tue 04:00-05:00 UTC'],
    ['Mon 22:00-02:00; weekends Asia/Tokyo', 'Mon 22:00-02:00 Asia/Tokyo; Sun,Sat 00:00-24:00 Asia/Tokyo'],
  ])('%j', (text, meaning) => {
    expect(read(text)).toBe(meaning);
  });

  it.each([
    ['Mon-Fri 22:00-06:00 Europe/Berln', '"Europe/Berln" is no IANA time zone'],
    ['Mon-Fri 22:00-06:00 Berlin', '"berlin" is no day, time or time zone'],
    ['22:00-06:00 BST', '"bst" is no day'],
    ['22:00-06:00 UTC+2', 'an offset is no time zone'],
    ['1-5 22:00-06:00', 'days or hours'],
    ['22-06 1-5', 'days or hours'],
    ['1-5, 10pm-6am', 'days or hours'],
    ['Mon 22:00-Mon 06:00', 'on which day'],
    ['Fri 24:00-Mon 06:00', 'on which day'],
    ['Fri 10-Mon 6', 'morning or evening'],
    ['Mon-Fri 9-5', 'morning or evening'],
    ['Mon-Fri 9:00-5:00', 'morning or evening'],
    ['10-6am', 'morning or evening'],
    ['10 to midnight', 'morning or evening'],
    ['weeknights Europe/Berlin', 'hours of the night'],
    ['Mon-Fri; 22:00-06:00 Europe/Berlin', 'days and hours are apart'],
    ['22:00-06:00\nMon-Fri', 'days and hours are apart'],
    ['Mon 0-24 кроме 9-17', '"кроме" is no day'],
    ['Mon-Fri 25:00-06:00', 'no time of day'],
    ['Mon-Fri 22:00', 'is no day'],
    ['not Mon', '"not" is no day'],
    ['Mon 1-3, Sat', 'semicolon'],
    ['0 22 * * 1-5', 'is no day'],
    ['UTC', 'neither days nor hours'],
    ['on', 'neither days nor hours'],
    ['', 'empty'],
  ])('%j cannot be read', (text, fault) => {
    expect(read(text)).toContain(fault);
  });
});

const deleteOnly = { instanceTypes: [] };
const keeper = pod('keeper', 'b', { annotations: { 'ebbtide.sh/do-not-disrupt': 'true' } });
const TWO = { nodes: [node('a'), node('b')], pool: deleteOnly, settings: { preferences: 'ignore' } };
const inNamespace = (annotations: object) => ({
  ...TWO,
  pods: [pod('web-1', 'a'), keeper],
  namespaces: [{ name: 'default', labels: {}, annotations }],
});

describe('a window', () => {
  it.each([
    ['2026-01-14T20:59:00Z', '2026-01-14T21:00:00.000Z'],
    ['2026-01-14T21:00:00Z', undefined],
    ['2026-07-15T19:59:00Z', '2026-07-15T20:00:00.000Z'],
    ['2026-07-15T20:30:00Z', undefined],
    // Early on Saturday is still Friday night, and early on Monday is no weeknight.
    ['2026-07-18T03:59:00Z', undefined],
    ['2026-01-17T04:59:00Z', undefined],
    ['2026-07-18T04:00:00Z', '2026-07-20T20:00:00.000Z'],
    ['2026-07-20T02:00:00Z', '2026-07-20T20:00:00.000Z'],
    // The clocks go forward on the Sunday between.
    ['2026-03-28T12:00:00Z', '2026-03-30T20:00:00.000Z'],
  ])('on a namespace, at %s, keeps the node until %s', (time, until) => {
    const { kept } = plan(scene({ ...inNamespace({ [ONLY_DURING]: NIGHTS }), now: Date.parse(time) }));
    expect(kept.find(({ node }) => node === 'a')?.reasons[0]).toEqual(
      until && expect.objectContaining({ code: 'OutsideWindow', until }),
    );
  });

  it('with a misspelt zone allows nothing, and the team is told', () => {
    const fields = inNamespace({ [ONLY_DURING]: 'Mon-Fri 22:00-06:00 Europe/Berln' });
    for (let hour = 0; hour < 24; hour += 3)
      expect(keptFor(plan(scene({ ...fields, now: NOW + hour * HOUR })), 'a')).toEqual(['UnreadableAnnotation']);
    expect(badTerms(scene(fields).snapshot)).toMatchObject([
      { about: { kind: 'Namespace', namespace: 'default' }, fault: expect.stringContaining('Europe/Berln') },
    ]);
  });

  it('that cannot be read is told once for a workload', () => {
    const annotations = { [ONLY_DURING]: 'soon' };
    const workloads = deployment('web').map((each) => ({ ...each, annotations }));
    const pods = [pod('db-1', 'a', { annotations }), pod('db-2', 'a', { annotations })];
    expect(
      badTerms(scene({ workloads, pods }).snapshot)
        .map(({ about }) => about.kind)
        .sort(),
    ).toEqual(['Deployment', 'Pod']);
  });

  it("on an owner narrows its namespace's", () => {
    const workloads = deployment('web', { annotations: { [ONLY_DURING]: 'Tue' } });
    expect(keptFor(plan(scene({ ...inNamespace({ [ONLY_DURING]: 'Mon' }), workloads })), 'a')).toContain(
      'OutsideWindow',
    );
  });

  it('that closes in mid-drain ends the command', () => {
    const input = scene(inNamespace({ [ONLY_DURING]: '11:00-13:00' }));
    const command = { ...plan(input).commands[0]!, id: 'ebb-1' };
    expect(revalidate({ ...input, now: NOW + HOUR }, command, 'draining')).toMatchObject({
      refusals: [{ code: 'OutsideWindow' }],
    });
  });
});

describe('windows that never meet', () => {
  const during = (name: string, hours: string) => pod(name, 'a', { annotations: { [ONLY_DURING]: hours } });
  const [day, night] = [during('day-1', '10:00-14:00'), during('night-1', '22:00-02:00')];
  const fields = { ...TWO, pods: [day, night, pod('web-1', 'a'), keeper], facts: NO_FACTS };

  it('are emptied in parts, each in its own', () => {
    expect(keptFor(plan(scene(fields)), 'a')).toContain('InParts');
    const [part] = planNext(scene(fields)).commands;
    expect(part).toMatchObject({ method: 'part', savings: 0, moves: [{ pod: 'default/day-1', to: 'b' }] });
    expect(revalidate(scene(fields), { ...part!, id: 'ebb-1' }, 'start')).toMatchObject({ moves: part!.moves });
    const after = { ...fields, pods: [{ ...day, nodeName: 'b' }, ...fields.pods.slice(1)] };
    expect(planNext(scene(after)).commands).toEqual([]);
    expect(planNext(scene({ ...after, now: NOW + 11 * HOUR })).commands).toMatchObject([{ method: 'single-node' }]);
  });

  it('are named where that does not pay', () => {
    const input = scene({
      ...fields,
      pods: [...fields.pods, during('any-1', 'daily')],
      pool: { ...deleteOnly, minSavings: 1 },
    });
    expect(planNext(input).commands).toEqual([]);
    const { message } = plan(input).kept[0]!.reasons.find(({ code }) => code === 'WindowsClash')!;
    expect(message.match(/default\/\S+/g)).toEqual(['default/day-1', 'default/night-1']);
  });

  it("may be a pod's and its pool's", () => {
    const pool = { ...deleteOnly, onlyDuring: [{ from: '22:00', to: '02:00' }] };
    expect(keptFor(plan(scene({ ...TWO, pods: [day, keeper], pool })), 'a')).toContain('WindowsClash');
  });

  it('but windows that overlap later just wait', () => {
    const input = scene({ ...fields, pods: [day, during('late-1', '13:00-18:00'), keeper] });
    expect([planNext(input).commands, keptFor(plan(input), 'a')]).toEqual([[], ['OutsideWindow']]);
  });
});

describe('a cap', () => {
  it.each([
    ['2/24h', { moves: 2, period: 24 * HOUR }],
    ['1 per week', { moves: 1, period: 168 * HOUR }],
    ['3/2d', { moves: 3, period: 48 * HOUR }],
    ['2 an hour', { moves: 2, period: HOUR }],
    ['2', { fault: expect.any(String) }],
    ['1/30m', { moves: 1, period: HOUR / 2 }],
    ['1/1H30M', { moves: 1, period: 1.5 * HOUR }],
    ['1 a month', { moves: 1, period: 31 * 24 * HOUR }],
    ['1/1M', { fault: expect.stringContaining('minutes or months') }],
    ['2 per 1.5Ms', { fault: expect.stringContaining('minutes or months') }],
    ['1/0s', { fault: expect.any(String) }],
    ['1/90d', { fault: expect.stringContaining('31 days') }],
  ])('%j', (text, cap) => {
    expect(parseCap(text)).toEqual(cap);
  });

  const names = ['a', 'c', 'd', 'e'];
  const annotations = { [MAX_DISRUPTIONS]: '2/24h' };
  const fields = {
    ...TWO,
    nodes: ['b', ...names].map((name) => node(name)),
    pods: [keeper, ...names.map((name, index) => pod(`web-${index}`, name, { annotations }))],
  };
  const movedAgo = (...hours: number[]) => {
    const { snapshot, config } = scene(fields);
    const moves = hours.map((ago) => ({
      ...weighEviction(snapshot, config, fields.pods[1]!, NOW - ago * HOUR).entry!,
      uid: `old-${ago}`,
    }));
    return scene({ ...fields, moveLogs: [{ namespace: 'ebbtide', name: 'ebbtide-moves', moves }] });
  };

  it.each([
    [[], 2],
    [[23], 1],
    [[23, 5], 0],
    [[25, 5], 1],
  ])('of 2 a day, after moves %j hours ago, allows %i more over all rounds', (hours, allowed) => {
    expect(plan(movedAgo(...hours)).commands.flatMap(({ moves }) => moves)).toHaveLength(allowed);
  });

  it('says when it lifts, is asked again at the eviction, and keeps its entries until then', () => {
    const { snapshot, config } = movedAgo(25, 23, 5);
    const until = new Date(NOW + HOUR).toISOString();
    expect(plan(movedAgo(25, 23, 5)).kept[1]!.reasons).toMatchObject([{ code: 'DisruptionCap', until }]);
    expect(weighEviction(snapshot, config, fields.pods[1]!, NOW).refusal?.code).toBe('DisruptionCap');
    expect(settledMoves(snapshot, config, NOW)).toEqual(['old-25']);
  });
});

describe('explain, for a team', () => {
  const closed = { annotations: { [ONLY_DURING]: 'Sun' } };
  const pods = [
    keeper,
    pod('web-1', 'a'),
    pod('db-1', 'c', closed),
    pod('web-1', 'b', { namespace: 'shop', uid: 'other' }),
  ];
  const input = scene({ ...TWO, nodes: ['a', 'b', 'c'].map((name) => node(name)), pods });

  it.each([
    ['a', { node: 'a' }],
    ['nodes/a', { node: 'a' }],
    ['ns/shop', { namespace: 'shop' }],
    ['db', { namespace: 'default', workload: 'ReplicaSet default/db' }],
    ['replicaset.apps/db', { namespace: 'default', workload: 'ReplicaSet default/db' }],
    ['shop/web', { namespace: 'shop', workload: 'ReplicaSet shop/web' }],
    ['rs/shop/web', { namespace: 'shop', workload: 'ReplicaSet shop/web' }],
  ])('finds %s', (argument, subject) => {
    expect(findSubject(input.snapshot, argument, 'it')).toEqual(subject);
  });

  it('does not guess', () => {
    expect(() => findSubject(input.snapshot, 'web', 'it')).toThrow('replicaset/default/web, replicaset/shop/web');
    expect(() => findSubject(input.snapshot, 'sts/db', 'it')).toThrow('Did you mean replicaset/default/db?');
  });

  it('says what is planned, and what a window costs', () => {
    const web = explainPods(input, { namespace: 'default', workload: 'ReplicaSet default/web' });
    expect(web).toMatchObject({
      planned: [{ pod: 'default/web-1', from: 'a', reason: 'Underutilized' }],
      blockers: [],
      holds: 0,
    });
    const db = explainPods(input, { namespace: 'default', workload: 'ReplicaSet default/db' });
    expect([db.planned, codes(db.reasons), db.holds]).toEqual([[], ['OutsideWindow'], 0.2]);
    expect(describePods(db).join('\n')).toMatch(/OutsideWindow +ReplicaSet default\/db +c +0\.20/);
  });

  it("says when and why its pods were moved, and not a namesake's", () => {
    const moves = [
      { pod: 'shop/web-a', from: 'a', to: 'b', landedOn: 'c', workload: 'Deployment shop/web' },
      { pod: 'shop/web-api-a', from: 'a', to: 'b', workload: 'Deployment shop/web-api' },
    ];
    const events = [{ type: 'PodEvicted', pod: 'shop/web-a', at: 'then' }];
    const record: any = { id: 'ebb-1', reason: 'Drifted', savings: { real: 1 }, moves, events };
    expect(movesOf([record], { namespace: 'shop', workload: 'Deployment shop/web' })).toEqual([
      { at: 'then', pod: 'shop/web-a', from: 'a', to: 'c', command: 'ebb-1', reason: 'Drifted', savings: 1 },
    ]);
    expect(movesOf([record], { namespace: 'shop' })).toHaveLength(2);
  });
});
