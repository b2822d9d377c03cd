import { z } from 'zod';
import { may, type Right } from '../model/rights.js';
import type { KubeApi } from './api.js';

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** Whom the API server is asked about. Unset: the caller. */
export type Subject = { user: string; groups: string[] } | undefined;

export async function isAllowed(api: KubeApi, right: Right, subject?: Subject): Promise<boolean> {
  const { verb, group, namespace, name } = right;
  const [resource, subresource] = right.resource.split('/');
  const spec = { ...subject, resourceAttributes: { verb, group, resource, subresource, namespace, name } };
  const reviews = `/apis/authorization.k8s.io/v1/${subject ? '' : 'self'}subjectaccessreviews`;
  return reviewSchema.parse(await api.post(reviews, { spec })).status.allowed;
}

/** Whether the caller may patch pods in every namespace. */
export function mayPatchPods(api: KubeApi): Promise<boolean> {
  return isAllowed(api, { verb: 'patch', group: '', resource: 'pods' });
}

/** Whether the caller may register webhooks, and take them away again. */
export async function mayRegisterWebhooks(api: KubeApi): Promise<boolean> {
  const rights = may('get list create patch delete', 'admissionregistration.k8s.io', 'mutatingwebhookconfigurations');
  return (await Promise.all(rights.map((right) => isAllowed(api, right)))).every(Boolean);
}
