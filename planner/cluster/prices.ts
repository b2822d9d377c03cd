import type { Catalog, Offering } from '../../model/catalog.js';
import { isShipped, typeMatcher } from '../../model/catalog.js';
import type { Config } from '../../model/config/config.js';
import { capacityTypeOf, instanceTypeOf, type Node, zoneOf } from '../../model/node.js';
import type { Resources } from '../../model/resources.js';
import { matches, type Selector, selectorOf } from '../../model/selector.js';

/** Rough on-demand rates by the hour, for when there is no catalog. */
export const ESTIMATE = { core: 0.03, gib: 0.004, gpu: 0.9 } as const;

export function estimatePrice(allocatable: Resources): number {
  const gpus = Object.entries(allocatable).reduce((sum, [name, count]) => sum + (name.endsWith('/gpu') ? count : 0), 0);
  const [cores, gib] = [(allocatable.cpu ?? 0) / 1000, (allocatable.memory ?? 0) / 2 ** 30];
  return cores * ESTIMATE.core + gib * ESTIMATE.gib + gpus * ESTIMATE.gpu;
}

/** Keeps sums such as 0.1 + 0.2 tidy, and equal prices equal. */
export function roundPrice(price: number): number {
  return Math.round(price * 1e8) / 1e8;
}

/** The prices of nodes and offerings by the hour, after discounts. `Bill` adds the commitments. */
export class Prices {
  readonly estimated: boolean;
  /** They are the shipped list's, and not a user's catalog's. */
  readonly shipped: boolean;
  private readonly rows: Map<string, Offering[]> = new Map();
  private readonly prepaid: readonly Selector[];
  private readonly discounts: readonly { percent: number; capacityType?: string; covers(type: string): boolean }[];

  constructor(config: Config, catalog: Catalog | undefined) {
    this.estimated = catalog === undefined;
    this.shipped = isShipped(catalog);
    for (const row of catalog ?? []) {
      const rows = this.rows.get(row.instanceType);
      if (rows) rows.push(row);
      else this.rows.set(row.instanceType, [row]);
    }
    this.prepaid = config.prices.prepaid.map(selectorOf);
    this.discounts = config.prices.discounts.map((each) => ({ ...each, covers: typeMatcher(each.instanceTypes) }));
  }

  instanceTypes(): string[] {
    return [...this.rows.keys()];
  }

  /** The zones and capacity types that the rows name. */
  places(): { zones: string[]; capacityTypes: string[] } {
    const rows = [...this.rows.values()].flat();
    return {
      zones: [...new Set(rows.flatMap(({ zone }) => zone ?? []))],
      capacityTypes: [...new Set(rows.map(({ capacityType }) => capacityType))],
    };
  }

  /** A row for the zone outranks one for all zones. */
  offering(instanceType: string, capacityType: string, zone: string | undefined): Offering | undefined {
    const rows = this.rows.get(instanceType)?.filter((row) => row.capacityType === capacityType) ?? [];
    return rows.find((row) => row.zone === zone) ?? rows.find((row) => row.zone === undefined);
  }

  ofOffering({
    instanceType,
    capacityType,
    price,
  }: Pick<Offering, 'instanceType' | 'capacityType' | 'price'>): number | undefined {
    if (price === undefined) return undefined;
    const discount = this.discounts.find(
      (each) => each.covers(instanceType) && (each.capacityType ?? capacityType) === capacityType,
    );
    return roundPrice(price * (1 - (discount?.percent ?? 0) / 100));
  }

  isPrepaid(node: Node): boolean {
    return this.prepaid.some((selector) => matches(selector, node.labels));
  }

  /** A node that the shipped list lacks is estimated. One that a user's catalog lacks has no price. */
  isEstimated(node: Node): boolean {
    if (!this.shipped) return this.estimated;
    return !this.offering(instanceTypeOf(node) ?? 'unknown', capacityTypeOf(node), zoneOf(node));
  }

  /** Undefined where the catalog has no price for it. */
  ofNode(node: Node): number | undefined {
    if (this.isPrepaid(node)) return 0;
    const [instanceType, capacityType] = [instanceTypeOf(node) ?? 'unknown', capacityTypeOf(node)];
    const price = this.isEstimated(node)
      ? estimatePrice(node.allocatable)
      : this.offering(instanceType, capacityType, zoneOf(node))?.price;
    return this.ofOffering({ instanceType, capacityType, price });
  }
}
