import { log, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { formatPrice, type Outcome } from '../../model/command.js';
import { outcomeOf } from '../../model/command-state.js';
import { recordable } from '../../model/events.js';
import { SEARCH_KEYS } from '../messages.js';
import { openMoves, refusalsOf } from './activities.js';
import { retire } from './launch.js';
import type { Run } from './run.js';

/** The nodes are back in service by now, so a fault here must not keep the command from ending. */
function noting(run: Run): (error: unknown) => undefined {
  return (error) => void log.error('a closing step failed', { command: run.command.id, refusals: refusalsOf(error) });
}

/** Reopening the nodes is never given up. What the other closing steps leave, the controller's sweep finds. */
function release(run: Run): Promise<void> {
  const summary = 'take back marks and placeholders';
  // Before the drain no pod has been touched, so there is none to look after.
  const moves = run.hasReached('drain') || run.hasReached('delete') ? openMoves : undefined;
  const terms = { mayHaveDeleted: run.hasReached('delete'), baselines: run.state.baselines };
  return run.once({ name: 'release', summary, moves, neverGivesUp: true }, terms);
}

function beginUndo(run: Run): Promise<void> {
  return run.enter('undo', 'putting the nodes back in service');
}

async function cleanUp(run: Run): Promise<void> {
  if (run.state.refusals.length > 0 && !run.hasReached('delete')) await beginUndo(run);
  await release(run);

  if (outcomeOf(run.state).result !== 'completed') {
    if (!run.hasReached('undo')) await beginUndo(run);
    const { launches } = run.state;
    await Promise.all(launches.map(({ name }) => retire(run, name).catch(noting(run))));
    if (launches.length > 0) await release(run);
  }

  const { launches, baselines, startedAt } = run.state;
  const keep = launches.filter(({ node }) => node !== undefined).map(({ name }) => name);
  const { deleted, launched } = outcomeOf(run.state);
  if (keep.length + deleted.length === 0 && !run.hasReached('verify')) return;
  await run
    .once(
      { name: 'settle', summary: 'keep the replacements' },
      { keep, baselines, since: startedAt, outcome: { deleted, launched } },
    )
    .catch(noting(run));
}

function sentenceOf({ result, refusals: [first], savings }: Outcome): string {
  if (first) return `${result}, ${first.code}: ${first.message}`;
  return `${result}, ${savings < 0 ? 'costs' : 'saves'} ${formatPrice(Math.abs(savings))}/h`;
}

/** Runs after every command, and cannot be cancelled. */
export async function conclude(run: Run): Promise<Outcome> {
  if (run.hasReached('mark') || run.hasReached('launch')) await cleanUp(run);
  const outcome = outcomeOf(run.state);
  run.note({ type: 'CommandEnded', outcome });
  run.describe(sentenceOf(outcome));

  const { parent, typedSearchAttributes } = workflowInfo();
  // One that was started by hand leaves no trace at all.
  if (parent) {
    const { events, omitted } = recordable(run.events);
    await run.once({ name: 'record', summary: 'write the audit record' }, events, omitted).catch(noting(run));
    await run.report();
  }
  if (typedSearchAttributes.get(SEARCH_KEYS.reason))
    upsertSearchAttributes([{ key: SEARCH_KEYS.outcome, value: outcome.result }]);
  return outcome;
}
