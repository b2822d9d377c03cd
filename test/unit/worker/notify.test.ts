import { json } from 'node:stream/consumers';
import { afterEach, expect, test, vi } from 'vitest';
import { HOUR, MINUTE } from '../../../model/duration.js';
import { digestOf, type Notification } from '../../../model/notification.js';
import { configSchema } from '../../../providers/config.js';
import { bodyOf } from '../../../worker/notify/bodies.js';
import { Notifier } from '../../../worker/notify/notifier.js';
import { NOW } from '../../builders.js';
import { brakes, command, outcome } from '../../controller-builders.js';
import { answering } from '../../harness/serve.js';
import { Life } from '../controller/life.js';
import { serve, serveProxy } from '../servers.js';

test('an approval and a breaker are each told once', () => {
  const life = new Life({ breaker: { ...brakes().breaker, failures: 1 } });
  life.admit('id', command('a'));
  for (const step of ['approve', 'approve', 'mark'] as const) life.record({ type: 'StepStarted', id: 'id', step });
  life.end({ id: 'id', outcome: outcome('LaunchFailed') }, NOW);
  life.survey([]);
  expect(life.memory.notifications).toMatchObject([
    { id: 'approval-id', message: expect.stringContaining('ebbtide approve id') },
    { type: 'BreakerOpened', pool: 'general' },
  ]);
});

test('a digest is named by its day', () => {
  const digest = digestOf({ toDate: 12.5, cost: 100, perHour: 0.6 } as any, Date.parse('2026-06-02T00:00:00Z'));
  expect(digest).toMatchObject({ id: 'digest-2026-06-01', message: expect.stringContaining('saved 12.50') });
});

test("users' text mentions nobody in Slack", () => {
  const message = '<!channel> <@U1> @here <https://example.com|x> &amp;';
  const { text, ...rest }: any = bodyOf('slack', { id: 'x', type: 'BreakerOpened', at: NOW, message }, 'c');
  expect(text).not.toMatch(/[<>]|@\w/);
  expect([text.includes('&amp;amp;'), rest]).toMatchObject([true, { mrkdwn: false, link_names: false }]);
});

const told = (id: string, type: Notification['type'], ago = 0) => ({ id, type, at: Date.now() - ago, message: '' });
const { signal } = new AbortController();

function partsFor(notifications: object[], recent: Notification[]): any {
  const data = {};
  const api = {
    find: async (path: string) => (path.endsWith('notifications') ? { data } : undefined),
    patch: async (_path: string, _type: string, patch: any) => Object.assign(data, patch.data),
  };
  const config = () => configSchema.parse({ notifications });
  return { api, log: { warn() {} }, clusterId: 'c', config, recent: async () => recent };
}

afterEach(() => void vi.useRealTimers().unstubAllEnvs());

test('a new worker repeats nothing, a new receiver gets no backlog, and a dead one keeps no other waiting', async () => {
  const got: string[] = [];
  const { url } = await serve(answering(({ id }, { url }) => got.push(`${url} ${id}`)));
  const notifications = [
    { name: 'dead', urlFromEnv: 'EBBTIDE_TEST_UNSET' },
    { name: 'all', url: `${url}/all` },
    { name: 'few', url: `${url}/few`, types: ['BreakerOpened'] },
  ];
  const recent = [told('old', 'BreakerOpened', HOUR), told('a', 'ApprovalNeeded')];
  const parts = partsFor(notifications, recent);
  await new Notifier(parts).tick(signal);
  recent.push(told('b', 'BreakerOpened'));
  const next = new Notifier(parts);
  await next.tick(signal);
  expect(got.sort()).toEqual(['/all c-a', '/all c-b', '/few c-b']);
  expect(next.faults()).toEqual([expect.stringContaining('EBBTIDE_TEST_UNSET holds no')]);
});

test.each([400, 500])('one that is answered with %i holds up no other, and is not given up', async (status) => {
  const got: string[] = [];
  let rejected = ['c-a', 'c-b'];
  const { url } = await serve(async (request, response) => {
    const { id }: any = await json(request).catch(() => ({}));
    if (!rejected.includes(id)) got.push(id);
    response.writeHead(rejected.includes(id) ? status : 204).end();
  });
  const recent = ['a', 'b', 'c', 'd'].map((id) => told(id, 'ApprovalNeeded'));
  const notifier = new Notifier(partsFor([{ name: 'picky', url }], recent));
  vi.useFakeTimers({ toFake: ['Date'] });
  const retry = () => notifier.tick(signal).then(() => vi.setSystemTime(Date.now() + MINUTE));
  for (let tries = 0; tries < 3; tries++) await retry();
  expect([got, notifier.faults()]).toEqual([['c-c', 'c-d'], [`cannot notify picky: HTTP status ${status}`]]);
  rejected = [];
  await retry();
  expect([got.sort(), notifier.faults()]).toEqual([['c-a', 'c-b', 'c-c', 'c-d'], []]);
});

test('notifications obey the proxy variables', async () => {
  const got: string[] = [];
  const { url } = await serve(answering(({ id }) => got.push(id)));
  const proxy = await serveProxy(url);
  const send = async (id: string, http_proxy: string, no_proxy: string) => {
    vi.stubEnv('http_proxy', http_proxy).stubEnv('no_proxy', no_proxy);
    const notifier = new Notifier(partsFor([{ name: 'ops', url }], [told(id, 'ApprovalNeeded')]));
    await notifier.tick(signal);
    return notifier.faults();
  };
  await send('through', proxy.url, '');
  await send('past', proxy.url, '127.0.0.1');
  expect([got, proxy.tunnels]).toEqual([['c-through', 'c-past'], [url]]);
  expect(await send('nowhere', 'no address', '')).toEqual([expect.stringContaining('HTTP_PROXY is no http')]);
});
