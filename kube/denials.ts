import { type ApiError, hasStatus } from './api.js';

/** The API server's own words, without the request and the status. */
export function reasonIn({ message, status }: ApiError): string {
  const separator = `: ${status} `;
  return message.slice(message.indexOf(separator) + separator.length);
}

/** Authorization refused the caller, so admission never saw the object. */
export function lacksRight(error: unknown): error is ApiError {
  return hasStatus(error, 403) && /cannot \w+ resource "/.test(error.message);
}

export function isWebhookDown(message: string): boolean {
  return message.includes('failed calling webhook');
}

/** A webhook or a policy said no, which it may do with any status, or a webhook that must be asked is down. */
export function isDenial(message: string): boolean {
  return /denied (the )?request/.test(message) || isWebhookDown(message);
}
