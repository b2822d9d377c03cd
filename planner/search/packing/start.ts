import { relax } from './covered.js';
import type { Effort } from './effort.js';
import { findFunding } from './funding.js';
import { Packing } from './packing.js';
import { bySize, placeAll, placeWithRoom } from './place.js';
import { addTo, type BinType, bulkOf, fitsIn, type Item, type Problem, type Vector } from './problem.js';
import { repair } from './repair.js';

/** How many waiting items are looked at to judge a bin type, and how many bin types are judged. */
const WINDOW = 100;
const PATIENCE = 300;
/** A node with room for n pods of the grain's size is taken to cost this over n² more. */
const WASTE = 2;
/** A node that a commitment pays for still uses it up, and so counts for this share of its cost. */
const PAID_FOR = 0.01;

/** A layout of the nodes that pass `isKept`, and those that cost nothing, with no pod placed yet. */
export function keepOnly(problem: Problem, isKept: (binType: BinType) => boolean): Packing {
  const packing = new Packing(problem);
  for (const binType of problem.binTypes)
    if (binType.kind === 'removable' && (binType.cost <= 0 || isKept(binType))) packing.open(binType);
  return packing;
}

/** Places the pods that still have no place, and adds whatever nodes that takes. */
export function complete(packing: Packing, effort: Effort): void {
  meetLimits(packing);
  const waiting = packing.problem.items.filter((item) => !packing.keeps(item.home) && !packing.destinationOf(item));
  const homeless = placeAll(packing, waiting, effort);
  repair(packing, effort, PATIENCE);
  const loose = [...homeless, ...unload(packing)];
  // Looking for payers after each bin is slow where there are thousands, and they rarely run out.
  const mark = packing.checkpoint();
  settle(packing, loose, { effort, careful: false });
  if (!findFunding(packing)) {
    packing.rollback(mark);
    settle(packing, loose, { effort, careful: true });
  }
  packing.forget();
}

/**
 * Adds the nodes that the linear relaxation favours, with a `margin` of room for imperfect packing. Local search alone
 * stalls far above this, since it cannot see that a whole kind of node has the wrong shape.
 */
export function openFavoured(packing: Packing, margin: number): void {
  const { binTypes, minimums } = packing.problem;
  const grain = grainOf(packing.problem);
  let choices = binTypes.filter((binType) => !packing.keeps(binType));
  for (let tries = 8; tries > 0; tries--) {
    const { amounts } = relax(
      { binTypes: choices, covered: packing.covered },
      minimums.map(({ demand, isRoom }, q) => (isRoom ? demand * margin : 0) - packing.slack[q]!),
      choices.map((binType) => ({
        cost: binType.cost * (binType.kind === 'offer' ? 1 + wasteOf(binType, grain) : 1),
        supply: minimums.map(({ supply }) => supply[binType.index]!),
        limit: binType.kind === 'offer' ? Number.POSITIVE_INFINITY : 1,
      })),
    );
    const mark = packing.checkpoint();
    const wanted = choices.flatMap((binType, j) =>
      new Array<BinType>(Math.max(0, Math.round(amounts[j]!))).fill(binType),
    );
    for (const binType of wanted)
      packing.open(binType.kind === 'offer' ? leastSupplied(packing, binType, choices) : binType);
    if (findFunding(packing)) break;

    const dearest = Math.max(...packing.launched.map(({ binType }) => binType.worth));
    packing.rollback(mark);
    choices = choices.filter(({ kind, worth }) => kind !== 'offer' || (tries > 2 && worth < dearest));
  }
}

/** For each resource, the size of the pod that the average unit of it belongs to. */
function grainOf({ items, units }: Problem): Vector {
  return units.map((unit, d) => (items.reduce((sum, { size }) => sum + size[d]! ** 2, 0) * unit) / items.length);
}

/** The relaxation pours pods, and would choose nodes that are cheap by the core but too small to pack. */
function wasteOf({ room }: BinType, grain: Vector): number {
  return WASTE * Math.max(...room.map((amount, d) => (amount > 0 ? grain[d]! / amount : 0))) ** 2;
}

/** Least sizes and headroom. Unlike room, nothing else would show them to be short. */
function meetLimits(packing: Packing): void {
  const { binTypes, minimums } = packing.problem;
  minimums.forEach(({ isRoom, supply }, q) => {
    if (isRoom || packing.slack[q]! >= 0) return;
    const nodes = binTypes.filter(
      (binType) => binType.kind === 'removable' && supply[binType.index]! > 0 && !packing.keeps(binType),
    );
    nodes.sort((a, b) => a.cost / supply[a.index]! - b.cost / supply[b.index]!);
    for (const binType of nodes) if (packing.slack[q]! < 0) reopen(packing, binType);
  });
}

/** The relaxation cannot tell apart offers that differ only in their zone, and would put every new node in one. */
function leastSupplied(packing: Packing, offer: BinType, choices: readonly BinType[]): BinType {
  const need = (binType: BinType): number =>
    packing.problem.minimums.reduce(
      (sum, { demand, supply }, q) => sum + supply[binType.index]! / (demand + Math.max(0, packing.slack[q]!)),
      0,
    );
  let best = offer;
  for (let j = choices.length - 1; j >= 0 && choices[j]!.kind === 'offer'; j--) {
    const twin = choices[j]!;
    if (twin.cost === offer.cost && fitsIn(offer.room, twin.room) && need(twin) > need(best)) best = twin;
  }
  return best;
}

/** Takes incoming items out of overloaded bins: the smallest that is enough, or else the largest. */
function unload(packing: Packing): Item[] {
  const loose: Item[] = [];
  for (let bin = packing.overloaded[0]; bin; bin = packing.overloaded[0]) {
    const { free, incoming } = bin;
    const helpful = incoming.filter(({ size }) => free.some((amount, d) => amount < 0 && size[d]! > 0));
    const sorted = bySize(helpful, packing.problem.units).map((same) => same[0]!);
    const item = sorted.findLast(({ size }) => free.every((amount, d) => amount + size[d]! >= 0)) ?? sorted[0]!;
    packing.move(item, undefined);
    loose.push(item);
  }
  return loose;
}

/** Keeps a node after all. New nodes that it was to pay for go; returns their items. */
function reopen(packing: Packing, node: BinType): Item[] {
  packing.open(node);
  const loose: Item[] = [];
  while (!findFunding(packing)) {
    loose.push(...packing.close(packing.launched.reduce((a, b) => (b.binType.worth > a.binType.worth ? b : a))));
  }
  return loose;
}

/** Opens bins until every item has room. This ends, since an item can always stay at home. */
function settle(
  packing: Packing,
  items: readonly Item[],
  { effort, careful }: { effort: Effort; careful: boolean },
): void {
  const isLoose = (item: Item): boolean => !packing.destinationOf(item) && !packing.keeps(item.home);
  let queue = [...items];
  while (queue.length > 0) {
    queue = [...placeWithRoom(packing, queue.filter(isLoose), effort)];
    // Nodes that stay after all free room elsewhere, so only a share is settled before the rest look again.
    const share = Math.ceil(queue.length / 4);
    for (let at = 0; at < share; at++) {
      const first = queue[at]!;
      if (!isLoose(first)) continue;
      const waiting = queue.slice(at, at + WINDOW).filter(isLoose);
      const mark = packing.checkpoint();
      const bin = packing.open(bestValue(packing, waiting, effort));
      if (careful && !findFunding(packing)) {
        packing.rollback(mark);
        queue.push(...reopen(packing, first.home));
        continue;
      }
      for (const item of waiting) {
        if (isLoose(item) && fitsIn(item.size, bin.free) && packing.admits(bin, item)) packing.move(item, bin);
      }
    }
  }
}

/** The bin type that takes the first of the items, and most of the rest for its cost. */
function bestValue(packing: Packing, items: readonly Item[], effort: Effort): BinType {
  const { binTypes, units } = packing.problem;
  const first = items[0]!;
  const takes = (binType: BinType, item: Item, room = binType.room): boolean =>
    item.mask.allows[binType.index] === 1 &&
    fitsIn(item.size, room) &&
    !item.tags.some((tag) => binType.tags.includes(tag));
  const worthOf = (binType: BinType): number => {
    const room = [...binType.room];
    // The pods that come home leave room behind them, though in scraps.
    let bulk = binType.items.reduce((sum, { size }) => sum + bulkOf(size, units) / 2, 0);
    for (const item of items) {
      if (item.home === binType) bulk += bulkOf(item.size, units) / 2;
      else if (takes(binType, item, room)) {
        addTo(room, item.size, -1);
        bulk += bulkOf(item.size, units);
      }
    }
    effort.left -= items.length;
    return bulk / Math.max(packing.covered?.costOf(binType) ?? binType.cost, PAID_FOR * binType.cost);
  };

  let [best, bestWorth] = [first.home, worthOf(first.home)];
  const offset = effort.below(binTypes.length);
  for (let s = 0, judged = 0; s < binTypes.length && judged < WINDOW; s++) {
    // A stride spreads the sample over nodes and offers alike.
    const binType = binTypes[(offset + s * 7919) % binTypes.length]!;
    if (packing.keeps(binType) || !takes(binType, first)) continue;
    judged++;
    const worth = worthOf(binType);
    if (worth > bestWorth) [best, bestWorth] = [binType, worth];
  }
  return best;
}
