import type { Demand } from '../../model/demand.js';
import { HOUR, MINUTE, SECOND } from '../../model/duration.js';

// What a pool's record says of the time ahead. Changes are in levels, which is about percent.

export const SETTLING_TIME = 5 * MINUTE;
/** A change of this much within the settling time is a jump. */
const JUMP = 5;
/** Once demand has moved this far, a layout that was made for it is of no more use. */
const OUTGROWN = 10;
/** A rise of less than this is noise, and so is a dip of less than that on the way up. */
const RISE = 3;
const DIP = 2;
/** Anything quicker is one jump, seen over a few passes. */
const SHORTEST_GROWTH = 20 * SECOND;
/** A pool that has not risen for this long has stopped growing, however long it grew. */
export const LONGEST_LULL = HOUR;

export function isCalm({ level, left }: Demand, now: number): boolean {
  return left.every(([other, at]) => at <= now - SETTLING_TIME || Math.abs(other - Math.round(level)) < JUMP);
}

/** A jump may be a blip. Further jumps before a calm do not prolong the wait, or a busy pool would wait for ever. */
export function settlesAt({ jumpedAt }: Demand): number {
  return jumpedAt === undefined ? 0 : jumpedAt + SETTLING_TIME;
}

/** Whether it has risen in several steps, and has not paused for as long as those took. One jump is no growth. */
export function isGrowing({ level, left }: Demand, now: number): boolean {
  const top = Math.round(level);
  const lastHigher = left.findIndex(([other]) => other >= top + DIP);
  const lower = left.slice(0, lastHigher < 0 ? undefined : lastHigher).filter(([other]) => other < top);
  const lowest = Math.min(...lower.map(([other]) => other));
  const [began, rose] = [lower.find(([other]) => other === lowest)?.[1] ?? 0, lower[0]?.[1] ?? 0];
  const took = rose - began;
  return top - lowest >= RISE && took >= SHORTEST_GROWTH && now - rose < Math.min(took, LONGEST_LULL);
}

/** The share by which it grows in a millisecond, at the pace of its last few levels. */
export function growthRate({ level, left }: Demand, now: number): number {
  const [from = level, at = 0] =
    left
      .filter(([other]) => other < Math.round(level))
      .slice(0, RISE)
      .at(-1) ?? [];
  return (level - from) / 100 / Math.max(SHORTEST_GROWTH, now - at);
}

/**
 * For how long a saving that is made now can be expected to last: as long as demand took to move that far, or would at
 * its pace so far. For ever, where it has never moved.
 */
export function lifeOfSaving({ level, left, since }: Demand, now: number): number {
  const distances = left.map(([other]) => Math.abs(other - Math.round(level)));
  const far = left[distances.findIndex((distance) => distance >= OUTGROWN)];
  if (far) return now - far[1];
  const farthest = Math.max(0, ...distances);
  return farthest === 0 ? Number.POSITIVE_INFINITY : ((now - since) * OUTGROWN) / farthest;
}
