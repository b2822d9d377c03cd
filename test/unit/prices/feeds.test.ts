import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import { pino } from 'pino';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { priceSettings } from '../../../client/prices.js';
import { HOUR, MINUTE } from '../../../model/duration.js';
import { feedOverride, feedRequest, readFeeds } from '../../../prices/feeds/read.js';
import { readMetered } from '../../../prices/refresh.js';
import { type ConfigInput, configSchema } from '../../../providers/config.js';
import { PricedSettings } from '../../../worker/prices.js';
import { node } from '../../builders.js';
import { serve, serveProxy } from '../servers.js';

const NEVER = new AbortController().signal;
const NODES = [node('a', { zone: 'eu-west-1a', providerId: 'aws:///eu-west-1a/i-1' })];

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

function awsPage(path: string | undefined, price = '0.107'): string {
  if (path?.endsWith('/EU%20(Ireland)/Linux/index.json')) {
    const rows = { a: { price, 'Instance Type': 'm6i.large' }, b: { price: '0.5', 'Instance Type': 'm99.large' } };
    return JSON.stringify({ regions: { 'EU (Ireland)': rows } });
  }
  const size = (size: string, USD: string) => ({
    size,
    valueColumns: [
      { name: 'mswin', prices: { USD: '9' } },
      { name: 'linux', prices: { USD } },
    ],
  });
  const regions = [
    { region: 'us-east-1', instanceTypes: [{ sizes: [size('m6i.large', '0.01')] }] },
    { region: 'eu-west-1', instanceTypes: [{ sizes: [size('m6i.large', '0.04'), size('m5.large', 'N/A*')] }] },
  ];
  return JSON.stringify({ config: { regions } });
}

const meter = (armSkuName: string, retailPrice: number, more = {}) => ({
  armSkuName,
  retailPrice,
  armRegionName: 'westeurope',
  productName: 'Virtual Machines Dsv5 Series',
  skuName: armSkuName,
  type: 'Consumption',
  unitOfMeasure: '1 Hour',
  currencyCode: 'USD',
  effectiveStartDate: '2024-01-01T00:00:00Z',
  ...more,
});

const pricesIn = (rows: readonly { instanceType: string; capacityType: string; price?: number }[] = []) =>
  rows.map(({ instanceType, capacityType, price }) => `${capacityType} ${instanceType} ${price}`);
const readAzure = (mirror: string, signal = NEVER) =>
  readFeeds({ cloud: 'azure', region: 'westeurope', mirror }, signal);

describe('whether a feed is read', () => {
  test('is off for every test', () => expect(feedOverride()).toBe('off'));

  const mirror = 'http://127.0.0.1:1';
  test.each<[string, ConfigInput, object, string | undefined, boolean]>([
    ['by default', {}, {}, undefined, true],
    ['not if the config says so', { prices: { feeds: { enabled: false } } }, {}, mirror, false],
    ['not if the environment does', { prices: { feeds: { url: mirror } } }, {}, 'off', false],
    ['not with a catalog', { catalog: 'a.csv' }, {}, mirror, false],
    ['not on GCP', {}, { cloud: 'gcp' }, mirror, false],
    ['not for simulated nodes', {}, { real: false }, undefined, false],
    ['from a mirror for those', { provider: 'simulated' }, { real: false }, mirror, true],
  ])('%s', (_, config, site, override, expected) => {
    const request = feedRequest(
      configSchema.parse(config),
      { cloud: 'aws', region: 'eu-west-1', real: true, ...site },
      override,
    );
    expect(request !== undefined).toBe(expected);
  });

  test('a value that is neither off nor an address is an error', () => {
    vi.stubEnv('EBBTIDE_PRICE_FEEDS', 'false');
    expect(feedOverride).toThrow(/EBBTIDE_PRICE_FEEDS must be off/);
  });
});

test("a live plan takes AWS's prices for its region, and one from a file asks nobody", async () => {
  let requests = 0;
  const { url } = await serve((request, response) => {
    requests++;
    response.setHeader('content-encoding', 'gzip').end(gzipSync(awsPage(request.url)));
  });
  vi.stubEnv('EBBTIDE_PRICE_FEEDS', `${url}/mirror/`);
  const settings = { config: configSchema.parse({}) };
  const offline = await priceSettings(settings, NODES, { live: false });
  expect([requests, offline.pricing?.sources[0]?.kind]).toEqual([0, 'list']);

  const { catalog, pricing } = await priceSettings(settings, NODES, { live: true });
  expect(pricesIn(catalog)).toEqual(['on-demand m6i.large 0.107', 'on-demand m99.large 0.5', 'spot m6i.large 0.04']);
  expect(catalog?.map(({ priceOnly }) => priceOnly)).toEqual([undefined, true, undefined]);
  expect(pricing?.sources).toMatchObject(
    ['on-demand', 'spot'].map((capacityType) => ({ kind: 'feed', capacityType, region: 'eu-west-1' })),
  );
});

test("Azure's pages are followed on the same host, and only plain Linux counts", async () => {
  const D2 = 'Standard_D2s_v5';
  const pages = [
    [meter(D2, 0.115), meter(D2, 0.2, { productName: 'Virtual Machines Dsv5 Series Windows' })],
    [],
    [
      meter(D2, 0.02, { skuName: `${D2} Spot` }),
      meter(D2, 0.03, { skuName: `${D2} Low Priority` }),
      meter(D2, 0.3, { productName: 'Dsv5 Series Cloud Services' }),
      meter(D2, 600, { type: 'Reservation' }),
      meter(D2, 0.4, { armRegionName: 'eastus' }),
      meter(D2, 0.5, { effectiveStartDate: '2020-01-01T00:00:00Z' }),
      meter(D2, 0.6, { effectiveStartDate: '2999-01-01T00:00:00Z' }),
      meter('Standard_D4s_v5', 0),
    ],
  ];
  const { url } = await serve((request, response) => {
    const at = Number(new URL(request.url!, url).searchParams.get('$skip'));
    const NextPageLink = at < 2 ? `${other.url}/api/retail/prices?$skip=${at + 1}` : null;
    response.end(JSON.stringify({ Items: pages[at], NextPageLink }));
  });
  const other = await serve((_, response) => response.writeHead(500).end());
  const { fed, faults } = await readAzure(url);
  expect([faults, pricesIn(fed.flatMap(({ quotes }) => quotes))]).toEqual([
    [],
    [`on-demand ${D2} 0.115`, `spot ${D2} 0.02`],
  ]);
});

describe('a bad reply gives a fault and no price', () => {
  const good = { Items: [meter('Standard_D2s_v5', 0.1)], NextPageLink: 'http://127.0.0.1/?$skip=1' };
  test.each<[RegExp, (response: ServerResponse, isFirst: boolean) => unknown]>([
    [/the reply is empty/, (response) => response.end()],
    [/prices no known instance type in westeurope/, (response) => response.end('{"Items":[]}')],
    [/not JSON/, (response) => response.end('<html>Sign in</html>')],
    [/cut short/, (response) => response.end(JSON.stringify(good).slice(0, 50))],
    [/another format \(Items/, (response) => response.end('{"Items":[{"retailPrice":"free"}]}')],
    [
      /answered 429/,
      (response, isFirst) => (isFirst ? response.end(JSON.stringify(good)) : response.writeHead(429).end()),
    ],
    [/more than 100 pages/, (response) => response.end(JSON.stringify(good))],
    [/redirect/, (response) => response.writeHead(302, { location: '/elsewhere' }).end()],
    [
      /larger than 16 MiB/,
      (response) => response.setHeader('content-encoding', 'gzip').end(gzipSync(Buffer.alloc(17 * 2 ** 20))),
    ],
    [/closed/, (response) => response.destroy()],
  ])('%s', async (message, reply) => {
    const { url } = await serve((request, response) => reply(response, !request.url?.includes('skip')));
    expect(await readAzure(url)).toEqual({ fed: [], faults: [expect.stringMatching(message)] });
  });

  test('as does one that never comes', async () => {
    const deadline = new AbortController();
    const { url } = await serve(() => deadline.abort(new Error('too late')));
    expect(await readAzure(url, deadline.signal)).toEqual({ fed: [], faults: [expect.stringContaining('too late')] });
  });
});

test('feeds obey the proxy variables', async () => {
  const feed = await serve((_, response) => response.end(JSON.stringify({ Items: [meter('Standard_D2s_v5', 0.1)] })));
  const { url, tunnels } = await serveProxy(feed.url);
  vi.stubEnv('http_proxy', url);
  for (const exempt of ['', '127.0.0.1']) {
    vi.stubEnv('no_proxy', exempt);
    expect([(await readAzure(feed.url)).faults, tunnels]).toEqual([[], [feed.url]]);
  }
});

test("the worker starts at the shipped prices, takes the feed's, and keeps them through a failure", async () => {
  let price: string | undefined = '0.107';
  const { url } = await serve((request, response) =>
    price ? response.end(awsPage(request.url, price)) : response.writeHead(503).end(),
  );
  vi.stubEnv('EBBTIDE_PRICE_FEEDS', url);
  const file = { current: { config: configSchema.parse({ provider: 'karpenter' }) } };
  const prices = new PricedSettings(file, pino({ enabled: false }));
  const row = () => prices.current.catalog?.find(({ instanceType }) => instanceType === 'm6i.large');
  vi.useFakeTimers({ toFake: ['Date'] });
  const after = async (ms: number) => {
    vi.setSystemTime(Date.now() + ms);
    await prices.readFeeds(NEVER);
    return [row()?.price, row()?.priceOnly, prices.fault];
  };

  await prices.refresh(() => NODES, NEVER);
  expect([row()?.priceOnly, prices.current.pricing?.sources[0]?.region]).toEqual([true, 'us-east-1']);
  expect(await after(0)).toEqual([0.107, undefined, undefined]);
  const settled = prices.current;
  price = undefined;
  await after(HOUR - 1);
  expect(prices.current).toBe(settled);
  expect(await after(1)).toEqual([0.107, undefined, expect.stringContaining('answered 503')]);
  price = '0.2';
  expect(await after(5 * MINUTE)).toEqual([0.2, undefined, undefined]);
  file.current = { config: configSchema.parse({ provider: 'karpenter', prices: { feeds: { enabled: false } } }) };
  await after(0);
  expect(prices.current.pricing?.sources.map(({ kind }) => kind)).toEqual(['list', 'list']);
});

describe("Karpenter's metrics", () => {
  const STANDBY = 'karpenter_build_info{version="1.15.0"} 1\n';
  const LEADER = `${STANDBY}karpenter_cloudprovider_instance_type_offering_price_estimate{instance_type="c2",capacity_type="spot"} 0.5\n`;

  test('are asked for on new connections until the leader answers', async () => {
    const sockets = new Set();
    const { url } = await serve((request, response) =>
      response.end(sockets.add(request.socket).size < 4 ? STANDBY : LEADER),
    );
    expect(pricesIn((await readMetered(url, [])).quotes)).toEqual(['spot c2 0.5']);
  });

  test('that never come from the leader say so', async () => {
    const { url } = await serve((_, response) => response.end(STANDBY));
    await expect(readMetered(url, [])).rejects.toThrow(/only Karpenter's leader exports them/);
  });
});
