import { DAYS, isTimeZone, type OpenHours } from '../config/budget.js';
import type { Window } from './open.js';

/** Why a text cannot be read. */
export interface Unreadable {
  readonly fault: string;
}

class Fault extends Error {}

const DAY_NAMES = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const DAY_GROUPS: Readonly<Record<string, string>> = {
  weekday: 'mon-fri',
  weeknight: 'mon-fri',
  workday: 'mon-fri',
  weekend: 'sat-sun',
  daily: 'sun-sat',
  day: 'sun-sat',
  everyday: 'sun-sat',
};
const FILLERS = /\b(and|on|from|every)\b/g;
const SEPARATORS = /[\s,&+/():]+/;
const CLOCK = String.raw`(\d{1,2}?)(?:[:.h]?(\d\d)(?::00)?)?h?(?: ?([ap])\.?m\.?)?`;
const HOURS = new RegExp(String.raw`(?<![\w:.])${CLOCK}-${CLOCK}(?![\w:])`, 'g');
const STRETCH = /^([a-z]+)\.?,? (\d[^-]*)-([a-z]+)\.?,? (\d[^-]*?)[\s(),]*$/;
const OFFSET = /(?<![\w/])(utc|gmt) ?[+-] ?\d/i;
/** Abbreviations are left out: to the library, BST is Bangladesh. */
const ZONE = /(?<=^|[\s(,])((?!(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\/)[a-z]{2,}\/[a-z][\w+/-]*|utc|gmt)(?=$|[\s),])/i;

function dayOf(word: string): number {
  const stem = word.replace(/\.$/, '');
  const index = DAY_NAMES.findIndex(
    (name) => stem.length > 1 && [`${name}s`, `${name.slice(0, 3)}s`].some((each) => each.startsWith(stem)),
  );
  if (index < 0) throw new Fault(`"${word}" is no day, time or time zone such as Europe/Berlin`);
  return index;
}

function wordsOf(text: string): string[] {
  return text.replace(FILLERS, '').split(SEPARATORS).filter(Boolean);
}

function daysOf(text: string): OpenHours['days'] {
  const words = wordsOf(text);
  const indexes = words.flatMap((word) => {
    const group = word.replace(/s$/, '');
    const [first = '', last = first, ...more] = (
      Object.hasOwn(DAY_GROUPS, group) ? `${DAY_GROUPS[group]}` : word
    ).split('-');
    if (more.length > 0) throw new Fault(`"${word}" is no range of days`);
    const [from, to] = [dayOf(first), dayOf(last)];
    return Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, step) => (from + step) % 7);
  });
  return DAYS.filter((_, index) => words.length === 0 || indexes.includes(index));
}

function clockOf(hour = '', minute = '00', half?: string): string {
  const onDial = Number(hour) >= 1 && Number(hour) <= 12;
  const clock = `${String(half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : hour).padStart(2, '0')}:${minute}`;
  if ((half && !onDial) || Number(minute) > 59 || clock > '24:00')
    throw new Fault(`${hour}:${minute} is no time of day`);
  return clock;
}

function spanOf([text, fromHour, fromMinute, fromHalf, toHour, toMinute, toHalf]: RegExpMatchArray): Pick<
  OpenHours,
  'from' | 'to'
> {
  const [from, to] = [clockOf(fromHour, fromMinute, fromHalf), clockOf(toHour, toMinute, toHalf)];
  // "9-5" means office hours to its writer, and would open the whole night.
  const couldBeEither = (hour = '', half?: string): boolean => !half && /^([1-9]|1[0-2])$/.test(hour);
  const [a, b] = [couldBeEither(fromHour, fromHalf), couldBeEither(toHour, toHalf)];
  if ((a && toHalf) || (b && fromHalf) || (b && from <= '12:59' && to < from))
    throw new Fault(`"${text}" could be morning or evening: write it as in 22:00-06:00`);
  return { from: from === '24:00' ? '00:00' : from, to };
}

/** One stretch over several days: "Fri 22:00-Mon 06:00". Undefined for any other text. */
function stretchOf(text: string, timeZone: string): OpenHours[] | undefined {
  const [, firstDay = '', start = '', lastDay = '', end] = STRETCH.exec(text.replace(FILLERS, '').trim()) ?? [];
  const hours = `${start}-${end}`;
  const [span] = hours.matchAll(HOURS);
  if (span?.[0] !== hours) return undefined;
  const { from, to } = spanOf(span);
  const [first, last] = [dayOf(firstDay), dayOf(lastDay)];
  if (first === last || start.startsWith('24')) throw new Fault('it is unclear on which day it begins or ends');
  const count = ((last - first + 7) % 7) + (to === '00:00' ? 0 : 1);
  return Array.from({ length: count }, (_, step) => {
    const day = (first + step) % 7;
    return {
      days: DAYS.slice(day, day + 1),
      from: step === 0 ? from : '00:00',
      to: day === last ? to : '24:00',
      timeZone,
    };
  });
}

/** In "1-5 22:00-06:00" the first are cron's days. As hours, they would open the weekend too. */
function checkNumberedDays(text: string, spans: readonly RegExpMatchArray[]): void {
  const isList = spans.every(([span]) => /^\d\d?-\d\d?$/.test(span)) && /[,&]|\band\b/.test(text);
  const numbers = spans.find(([span]) => /^[0-7]-[0-7]$/.test(span))?.[0];
  if (numbers && spans.length > 1 && !isList)
    throw new Fault(`"${numbers}" could be days or hours: name the days, as in Mon-Fri`);
}

/** Days may come before their hours or after them, and a comma may begin the next days: "Mon 1-5, Sat 0-24". */
function hoursOf(text: string, timeZone: string): OpenHours[] {
  const spans = [...text.matchAll(HOURS)];
  const gaps = text.split(new RegExp(HOURS.source.replace(/\((?!\?)/g, '(?:')));
  const namesDays = (gap = ''): boolean => wordsOf(gap).length > 0;
  if (spans.length === 0 && text.includes('night')) throw new Fault('give the hours of the night, as in 22:00-06:00');
  if (spans.length === 0) return [{ days: daysOf(text), from: '00:00', to: '24:00', timeZone }];
  if (!namesDays(gaps[0]) && gaps.slice(1, -1).some(namesDays)) throw new Fault('put the days before their hours');
  if (!gaps.some(namesDays)) checkNumberedDays(text, spans);
  let days = daysOf(`${gaps[0]} ${gaps.at(-1)}`);
  if (namesDays(gaps[0]) && namesDays(gaps.at(-1)))
    throw new Fault('its last days have no hours: begin them with a semicolon');
  return spans.map((span, index) => {
    if (index > 0 && namesDays(gaps[index])) days = daysOf(gaps[index] ?? '');
    return { days, ...spanOf(span), timeZone };
  });
}

function plain(text: string): string {
  return text
    .toLowerCase()
    .replace(/\bnoon\b/g, '12:00pm')
    .replace(/\ball[ -]day\b/g, '00:00-24:00')
    .replace(/\s*(?:[-‐‑‒–—−]|\.\.|\b(?:to|until|till|through|thru)\b)\s*/g, '-')
    .replace(/-midnight\b/g, '-12:00am')
    .replace(/\bmidnight\b/g, '00:00');
}

/** "Mon-Fri; 22:00-06:00" may be meant as one window. As two, it would open every working day. */
function checkHalves(parts: readonly string[]): void {
  const hasOnlyDays = (part: string): boolean => part.search(HOURS) < 0;
  const hasOnlyHours = (part: string): boolean => wordsOf(part.replace(HOURS, ' ')).length === 0;
  if (parts.some(hasOnlyDays) && parts.some(hasOnlyHours))
    throw new Fault('its days and hours are apart: join them, or write "daily" before the hours');
}

/** Reads text such as `Mon-Fri 22:00-06:00; Sat,Sun Europe/Berlin`. Parts without a time zone share another's, or are in UTC. */
export function parseWindow(text: string): Window | Unreadable {
  const parts = text
    .normalize('NFKC')
    .replace(/^\s*(["'])(.*)\1\s*$/s, '$2')
    .split(/[;\n]/)
    .filter((part) => part.trim());
  if (text.length > 500) return { fault: 'it is too long' };
  const zones = parts.map((part) => ZONE.exec(part)?.[1]);
  try {
    if (parts.length === 0) throw new Fault('it is empty');
    if (OFFSET.test(text)) throw new Fault('an offset is no time zone: name one, such as Europe/Berlin');
    const rests = parts.map((part) => plain(part.replace(ZONE, ' ')));
    const window = rests.flatMap((rest, index) => {
      const timeZone = zones.slice(index).find(Boolean) ?? zones.findLast(Boolean) ?? 'UTC';
      if (!isTimeZone(timeZone)) throw new Fault(`"${timeZone}" is no IANA time zone`);
      if (wordsOf(rest).length === 0) throw new Fault('it names neither days nor hours');
      return stretchOf(rest, timeZone) ?? hoursOf(rest, timeZone);
    });
    checkHalves(rests);
    return window;
  } catch (error) {
    if (error instanceof Fault) return { fault: error.message };
    throw error;
  }
}
