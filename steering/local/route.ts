import { randomBytes } from 'node:crypto';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { mayRegisterWebhooks } from '../../kube/access.js';
import type { KubeApi } from '../../kube/api.js';
import { listRegistrations, unregister } from '../../kube/gates.js';
import { paths } from '../../kube/paths.js';
import { HOUR, MINUTE, SECOND } from '../../model/duration.js';
import { probe } from '../probe.js';
import { NoRoute, type Route } from '../route.js';
import type { Certificate, Endpoint, Webhook } from '../webhook/webhook.js';
import type { Guard } from './guard.js';
import { registrationOf, trialTarget } from './registration.js';

const LOOPBACK = '127.0.0.1';
const YEAR = 365 * 24 * HOUR;
/** The API server takes up a new registration a moment late. */
const PATIENCE = 5 * SECOND;

export interface LocalParts {
  readonly api: KubeApi;
  readonly namespace: string;
  serve(endpoint: Endpoint): Promise<Webhook>;
  guard(registration: string): Guard;
}

/** A tunnel has such an address too, so only a probe can tell. */
export function looksLocal(server: string): boolean {
  const host = new URL(server).hostname.replace(/^\[|\]$/g, '');
  const isOwn = Object.values(networkInterfaces()).some((all) => all?.some(({ address }) => address === host));
  return isOwn || /^(localhost|0\.0\.0\.0|127(\.\d+){3})$/.test(host);
}

/** The key never leaves this process. */
async function makeCertificate(): Promise<Certificate> {
  const { generate } = await import('selfsigned');
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'ebbtide' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - HOUR),
    notAfterDate: new Date(Date.now() + 10 * YEAR),
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: LOOPBACK }] }],
  });
  return { cert, key };
}

/** Left where a worker and its guard died together, as in a power cut. */
async function removeDead({ api, namespace }: LocalParts): Promise<void> {
  for (const { name, createdAt } of await listRegistrations(api))
    if (Date.now() - createdAt > MINUTE && !(await probe(api, namespace, name))) await unregister(api, name);
}

async function requireReached({ api, namespace }: LocalParts, target: string): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  for (let pause = 50; !(await probe(api, namespace, target)); pause *= 2) {
    if (Date.now() > deadline) throw new NoRoute("the API server does not reach this machine's loopback");
    await sleep(pause);
  }
}

/** A worker on the API server's machine registers its own webhook. No pod is sent to it before a probe has come. */
export async function onLoopback(parts: LocalParts): Promise<Route> {
  const { api, namespace } = parts;
  if (!looksLocal(api.server))
    throw new NoRoute("the worker runs neither in the chart nor on the API server's machine");
  if (!(await mayRegisterWebhooks(api))) throw new NoRoute('this account may not register a webhook');
  await removeDead(parts);
  const name = `ebbtide-local-${randomBytes(4).toString('hex')}`;
  const certificate = await makeCertificate();
  const webhook = await parts.serve({ host: LOOPBACK, port: 0, certificate });
  const guard = parts.guard(name);
  const local = { name, url: `https://${LOOPBACK}:${webhook.port}/`, cert: certificate.cert, namespace };
  const register = async (stage: 'trial' | 'live'): Promise<void> => {
    const query = { fieldManager: 'ebbtide', force: 'true' };
    await api.patch(paths.mutatingWebhooks(name), 'apply', registrationOf(local, stage), { query });
  };
  const close = async (): Promise<void> => {
    // What fails here is left to the guard.
    await unregister(api, name).catch(() => undefined);
    await webhook.stop();
    guard.dismiss();
  };
  try {
    await register('trial');
    await requireReached(parts, trialTarget(name));
    await guard.started;
    await register('live');
    await requireReached(parts, name);
  } catch (error) {
    await close();
    throw error;
  }
  return {
    webhook,
    target: name,
    async maintain() {
      guard.revive();
      if (!(await api.find(paths.mutatingWebhooks(name)))) await register('live');
    },
    beat: () => guard.beat(),
    close,
  };
}
