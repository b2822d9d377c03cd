import { type Catalog, type Offering, offeringKey } from '../../../model/catalog.js';
import { InputError } from '../../../model/errors.js';
import { capacityTypeOf, instanceTypeOf, isWorker, type Node, zoneOf } from '../../../model/node.js';
import type { Quote } from '../../../prices/quotes.js';
import { count, some } from '../../output/words.js';
import { type Shape, shapesOfNodes } from './shapes.js';

export interface CatalogSources {
  readonly nodes: readonly Node[];
  /** Sizes that no node has shown. Of two for one type, the later counts. */
  readonly estimates: readonly Shape[];
  readonly quotes: readonly Quote[];
}

/** A row for each quote whose type has a size, and one without a price for each kind of node that has no quote. */
export function buildCatalog({ nodes, estimates, quotes }: CatalogSources): { catalog: Catalog; notes: string[] } {
  const workers = nodes.filter(isWorker);
  const seen = shapesOfNodes(workers);
  // The root disk comes with the pool, not with the type.
  const disk = Math.min(...seen.map(({ allocatable }) => allocatable['ephemeral-storage'] ?? 0));
  const shapes = new Map<string, Shape>();
  for (const shape of estimates.filter(({ allocatable }) => (allocatable.memory ?? 0) > 0)) {
    const allocatable = { ...shape.allocatable, ...(disk > 0 && seen.length > 0 && { 'ephemeral-storage': disk }) };
    shapes.set(shape.instanceType, { ...shape, allocatable });
  }
  for (const shape of seen)
    shapes.set(shape.instanceType, {
      ...shape,
      labels: { ...shapes.get(shape.instanceType)?.labels, ...shape.labels },
    });

  const rows = new Map<string, Offering>();
  const unsized = new Set<string>();
  for (const quote of quotes) {
    const shape = shapes.get(quote.instanceType);
    if (shape) rows.set(offeringKey(quote), { ...shape, ...quote });
    else unsized.add(quote.instanceType);
  }
  const quoted = new Set(rows.keys());
  const estimated = new Set([...rows.values()].map((row) => row.instanceType));
  const unpriced = new Set<string>();
  for (const node of workers) {
    const shape = shapes.get(instanceTypeOf(node) ?? '');
    if (!shape) continue;
    estimated.delete(shape.instanceType);
    const row = { ...shape, capacityType: capacityTypeOf(node) };
    if (quoted.has(offeringKey(row)) || quoted.has(offeringKey({ ...row, zone: zoneOf(node) }))) continue;
    rows.set(offeringKey(row), row);
    unpriced.add(row.instanceType);
  }
  if (rows.size === 0)
    throw new InputError('no instance type has both a size and a price, and no node is labelled with an instance type');

  const notes = [
    unpriced.size > 0 &&
      `No price for ${some([...unpriced])}: fill in the price column, or pass --metrics or --aws. A node without a price stays until it is empty.`,
    unsized.size > 0 && `Left out, since they have a price but no size: ${some([...unsized])}.`,
    estimated.size > 0 &&
      `The allocatable of ${count(estimated.size, 'type')} that no node runs is estimated from EKS's defaults.`,
  ];
  const catalog = [...rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
  return { catalog, notes: notes.filter((note) => note !== false) };
}
