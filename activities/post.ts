import type { Dispatcher, Response } from 'undici';
import { z } from 'zod';
import { formatDuration } from '../model/duration.js';

const MAX_REPLY_BYTES = 64 * 1024;

/** No usable reply. The message is fit for a history. */
export class NoAnswer extends Error {}

/** The service is there, and answered with an error. */
export class Rejected extends NoAnswer {}

export interface Service {
  readonly url: string;
  readonly timeout: number;
  /** Whether `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply. */
  readonly proxied?: boolean;
}

/** `fetch` refuses a user and password in the address, so they become a header. */
function targetOf(address: string): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  const headers: Record<string, string> = { 'content-type': 'application/json', 'user-agent': 'ebbtide' };
  if (url.username || url.password) {
    const credentials = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
    headers.authorization = `Basic ${Buffer.from(credentials).toString('base64')}`;
    url.username = '';
    url.password = '';
  }
  return { url, headers };
}

/** Undefined past the limit. */
async function readBody({ body }: Response): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** Posts JSON to a service of the user's. Returns the reply, or undefined if that is too long. */
export async function post(service: Service, body: object, signal: AbortSignal): Promise<string | undefined> {
  const { Agent, EnvHttpProxyAgent, fetch } = await import('undici');
  const timeout = AbortSignal.timeout(service.timeout);
  let dispatcher: Dispatcher | undefined;
  try {
    dispatcher = service.proxied ? new EnvHttpProxyAgent() : new Agent();
    const { url, headers } = targetOf(service.url);
    const request = { method: 'POST', headers, body: JSON.stringify(body), redirect: 'manual' } as const;
    const response = await fetch(url, { ...request, dispatcher, signal: AbortSignal.any([signal, timeout]) });
    const text = await readBody(response);
    if (!response.ok) throw new Rejected(`HTTP status ${response.status}`);
    return text;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof NoAnswer) throw error;
    if (timeout.aborted) throw new NoAnswer(`no reply within ${formatDuration(service.timeout)}`);
    if (!dispatcher) throw new NoAnswer('HTTPS_PROXY or HTTP_PROXY is no http:// or https:// address');
    // Only the code: an error's text names the address, which may hold a token and must stay out of histories.
    const code = z.object({ cause: z.object({ code: z.string() }) }).safeParse(error).data?.cause.code;
    throw new NoAnswer(code ? `no connection (${code})` : 'no connection');
  } finally {
    await dispatcher?.destroy();
  }
}
