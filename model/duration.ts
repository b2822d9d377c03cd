export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/y;

/** A Go duration such as `1h30m`, in milliseconds. Undefined if the text is none, or is negative. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  if (text.length > 64) return undefined;
  let total = 0;
  PART.lastIndex = text.startsWith('+') ? 1 : 0;
  do {
    const part = PART.exec(text);
    if (!part) return undefined;
    total += Number(part[1]) * (UNITS[part[2] ?? ''] ?? 0);
  } while (PART.lastIndex < text.length);
  return total <= Number.MAX_SAFE_INTEGER ? total : undefined;
}

/** The shortest Go spelling, to the second; to the millisecond below one second. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < SECOND) return `${Math.round(ms)}ms`;
  const seconds = Math.max(0, Math.round(ms / SECOND));
  const parts: [number, string][] = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ];
  return parts.map(([count, unit]) => (count > 0 ? `${count}${unit}` : '')).join('') || '0s';
}

/** The last moment that a `Date` can stand for. */
const END_OF_TIME = 8.64e15;

/** RFC 3339, also for the end of a wait that is longer than any calendar. */
export function formatTime(time: number): string {
  return new Date(Math.min(time, END_OF_TIME)).toISOString();
}
