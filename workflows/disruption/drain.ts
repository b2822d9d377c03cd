import type { WaveEnd } from '../../activities/command/drain/decide.js';
import type { Baselines } from '../../model/baseline.js';
import { SECOND } from '../../model/duration.js';
import type { Refusal } from '../../model/refusal.js';
import { openMoves } from './activities.js';
import type { Run } from './run.js';
import { consultHook } from './waits.js';

// Each wave's input holds the moves that are left. So a larger drain gets larger waves, not more of them, and a wave
// that has to wait does so for twice as long as the one before.
const SMALLEST_WAVE = 10;
const WAVES = 4;
const FIRST_PATIENCE = 10 * SECOND;

const EVICTING = 'evicting pods';

/** For the drain and the verification together. It stands still during a pause, and grows with a newcomer's grace. */
export type Deadline = () => number;

export async function drain(run: Run): Promise<Deadline> {
  await run.enter('drain', EVICTING);
  await consultHook(run, 'beforeDrain');
  if (run.terms.cordon) await run.do({ name: 'cordon', summary: 'cordon the nodes' });

  const start = Date.now() - run.state.pausedFor;
  const deadline = (): number => start + run.state.pausedFor + run.terms.drainTimeout + run.state.gracePeriod;
  let last: WaveEnd = { end: 'more' };
  for (let number = 1; last.end !== 'drained'; number++) {
    if (last.end === 'newcomers') {
      const counted = Object.keys(run.state.baselines);
      await run.do({ name: 'reserve', summary: 'reserve room for pods that have come', moves: openMoves }, counted);
    }
    const { wait }: WaveEnd = last;
    if (number > 1) run.describe(wait ? `waiting, since ${wait.message}` : EVICTING);
    last = await run.throughPauses(() => wave(run, { number, deadline: deadline(), lastWait: wait }));
  }
  return deadline;
}

function wave(
  run: Run,
  { number, ...rest }: { number: number; deadline: number; lastWait?: Refusal },
): Promise<WaveEnd> {
  const { moves } = run.command;
  const workloads = new Set(openMoves(moves).map(({ workload }) => workload));
  const baselines: Baselines = Object.fromEntries(
    Object.entries(run.state.baselines).filter(([uid]) => workloads.has(uid)),
  );
  const size = Math.max(SMALLEST_WAVE, Math.ceil(moves.length / WAVES));
  const endsAt = Math.min(Date.now() + FIRST_PATIENCE * (size / SMALLEST_WAVE) * 2 ** (number - 1), rest.deadline);
  const summary = `wave ${number}: ${moves.filter(({ gone }) => !gone).length} of ${moves.length} pods to go`;
  return run.once({ name: 'drainWave', summary, moves: openMoves, waits: true }, baselines, { ...rest, size, endsAt });
}
