import type { Logger } from 'pino';
import { NoAnswer, post, Rejected } from '../../activities/post.js';
import { readAccount } from '../../kube/account.js';
import type { KubeApi } from '../../kube/api.js';
import { Receipts } from '../../kube/receipts.js';
import { reportOf } from '../../model/account/report.js';
import type { Config } from '../../model/config/config.js';
import type { Receiver } from '../../model/config/notifications.js';
import { DAY, MINUTE, SECOND } from '../../model/duration.js';
import { messageOf } from '../../model/errors.js';
import { digestOf, NOTIFICATION_LIFE, type Notification } from '../../model/notification.js';
import { bodyOf } from './bodies.js';

export const NOTIFY_INTERVAL = 5 * SECOND;
const TIMEOUT = 10 * SECOND;
const LONGEST_BACK_OFF = 20 * SECOND;

export interface NotifierParts {
  readonly api: KubeApi;
  readonly log: Logger;
  readonly clusterId: string;
  config(): Pick<Config, 'namespace' | 'notifications'>;
  /** Those in the controller's memory. */
  recent(): Promise<readonly Notification[]>;
}

interface Progress {
  /** When this worker first knew of the receiver. */
  readonly since: number;
  /** The IDs that it had all of, so that a quiet cluster costs no request. */
  done?: string;
  /** By ID, how often it has answered with an error. */
  readonly rejections: Map<string, number>;
  failures: number;
  retryAt: number;
  fault?: string;
}

/** Sends each notification to each receiver at least once. It runs outside Temporal, so no command or history is involved. */
export class Notifier {
  private readonly progress = new Map<string, Progress>();
  private digests: { readonly day: number; readonly all: readonly Notification[] } = { day: 0, all: [] };

  constructor(private readonly parts: NotifierParts) {}

  faults(): string[] {
    return this.parts.config().notifications.flatMap(({ name }) => this.progress.get(name)?.fault ?? []);
  }

  /** It never throws. */
  async tick(signal: AbortSignal): Promise<void> {
    const { config, recent, log } = this.parts;
    const receivers = config().notifications;
    if (receivers.length === 0) return;
    try {
      const all = [...(await recent()), ...(await this.dailyDigests(signal))];
      const current = all.filter(({ at }) => at > Date.now() - NOTIFICATION_LIFE).sort((a, b) => a.at - b.at);
      await Promise.all(receivers.map((receiver) => this.serve(receiver, current, signal)));
    } catch (error) {
      log.debug({ error: messageOf(error) }, 'cannot tell which notifications are due');
    }
  }

  private async dailyDigests(signal: AbortSignal): Promise<readonly Notification[]> {
    const { api, config } = this.parts;
    const now = Date.now();
    const day = now - (now % DAY);
    if (this.digests.day === day) return this.digests.all;
    // The bookkeeper reports an account that cannot be read, and the other notifications must not wait for it.
    const stored = await readAccount(api, config().namespace, signal).catch(() => undefined);
    if (!stored) return this.digests.all;
    const ends = Array.from({ length: NOTIFICATION_LIFE / DAY }, (_, ago) => day - ago * DAY);
    const all = ends
      .filter((until) => until > stored.account.openedAt)
      .map((until) => digestOf(reportOf(stored.account, { now, since: until - DAY, until }), until));
    this.digests = { day, all };
    return all;
  }

  private async serve(receiver: Receiver, all: readonly Notification[], signal: AbortSignal): Promise<void> {
    const { api, config, log, clusterId } = this.parts;
    const { name, types, format } = receiver;
    const progress: Progress = this.progress.get(name) ?? {
      since: Date.now() - MINUTE,
      rejections: new Map(),
      failures: 0,
      retryAt: 0,
    };
    this.progress.set(name, progress);
    const wanted = all.filter(({ type }) => types?.includes(type) ?? true);
    const ids = wanted.map(({ id }) => id).join();
    if (progress.done === ids || Date.now() < progress.retryAt) return;
    const { rejections } = progress;
    const timesRejected = ({ id }: Notification): number => rejections.get(id) ?? 0;
    for (const known of rejections.keys()) if (!wanted.some(({ id }) => id === known)) rejections.delete(known);
    try {
      const service = { url: addressOf(receiver), timeout: TIMEOUT, proxied: true };
      const receipts = new Receipts(api, config().namespace, name);
      const lacking = await receipts.lacking(wanted, progress.since, signal);
      // It may never take one that it has rejected, so that goes behind the others.
      for (const notification of lacking.sort((a, b) => timesRejected(a) - timesRejected(b))) {
        await post(service, bodyOf(format, notification, clusterId), signal).catch((error: unknown) => {
          if (error instanceof Rejected) rejections.set(notification.id, timesRejected(notification) + 1);
          throw error;
        });
        await receipts.note(notification, signal);
      }
      Object.assign(progress, { done: ids, failures: 0, fault: undefined });
    } catch (error) {
      if (signal.aborted) return;
      const fault = `cannot notify ${name}: ${messageOf(error)}`;
      if (fault !== progress.fault) log.warn(fault);
      const wait = Math.min(LONGEST_BACK_OFF, SECOND * 2 ** progress.failures);
      Object.assign(progress, { fault, failures: progress.failures + 1, retryAt: Date.now() + wait });
    }
  }
}

function addressOf({ url, urlFromEnv = '' }: Receiver): string {
  // A Secret that was made from a file ends with a line break.
  const address = url ?? process.env[urlFromEnv]?.trim() ?? '';
  if (/^https?:\/\//.test(address) && URL.canParse(address)) return address;
  throw new NoAnswer(`the environment variable ${urlFromEnv} holds no http:// or https:// address`);
}
