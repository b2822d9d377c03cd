import { describe, expect, it } from 'vitest';
import { type Change, PRESSED, REAL, type Traffic, traffic } from '../../../bench/busy/day.js';
import { simulate } from '../../../bench/busy/sim/simulate.js';
import { summarize } from '../../../bench/busy/sim/summary.js';
import { HOUR, MINUTE, SECOND } from '../../../model/duration.js';
import type { Plan } from '../../../model/plan.js';
import { plan } from '../../../planner/plan.js';

const WEB = { name: 'web', cpu: 1500, memory: 1024, peak: 1, spread: false, hasPdb: false };

function anHourOf(changes: Change[], deployments = [WEB]): Traffic {
  return { pace: REAL, length: HOUR, deployments, changes };
}

describe('the simulated cluster', () => {
  it('launches the cheapest node for a Pending pod, which waits for the batch and the boot', () => {
    const day = anHourOf([{ at: MINUTE, type: 'scale', name: 'web', replicas: 2 }]);
    const { launched, pending, samples } = simulate({ traffic: day, seed: 1, hasWorker: false });
    expect(launched).toMatchObject([{ price: 0.072, byUs: false }]);
    expect(pending).toBe(SECOND + REAL.boot);
    expect([samples[0]!.cost, samples.at(-1)!.cost]).toEqual([0.072, 0.144]);
  });

  it('needs room for the surge of a rollout, and the worker takes the empty node back', () => {
    const day = anHourOf([{ at: MINUTE, type: 'roll', name: 'web' }]);
    const run = simulate({ traffic: day, seed: 1, gap: 20 * MINUTE });
    expect(summarize(run, day)).toMatchObject({ launches: 1, commands: 1, undone: 0, evictions: 0, mostNodes: 2 });
    expect(run.samples.at(-1)!.nodes).toBe(1);
  });
});

describe('the simulated worker', { timeout: 120_000 }, () => {
  it('costs less over a day than leaving the cluster alone, and never less than the floor', () => {
    const day = traffic({ seed: 1, pace: PRESSED, deployments: 12 });
    const pool = { consolidateAfter: '0s' };
    const [alone, worked] = [false, true].map((hasWorker) =>
      summarize(simulate({ traffic: day, seed: 1, pool, hasWorker, gap: 2 * MINUTE }), day),
    );
    expect(worked!.overFloor).toBeGreaterThan(1);
    expect(worked!.overFloor).toBeLessThan(alone!.overFloor);
  });

  it('comes to rest near its first plan where demand stands still', () => {
    const { deployments } = traffic({ seed: 2, pace: REAL, deployments: 20 });
    const halved = deployments.map(({ name, peak }): Change => ({ at: 0, type: 'scale', name, replicas: peak >> 1 }));
    const day = { pace: REAL, length: 4 * HOUR, deployments, changes: halved };
    const pool = { policy: 'WhenEmptyOrUnderutilized' } as const;
    let first!: Plan;
    const run = simulate({
      traffic: day,
      seed: 2,
      pool,
      gap: 10 * MINUTE,
      hasWorker: false,
      *beside(worker) {
        yield 10 * MINUTE;
        first = plan(worker.input());
        yield* worker.run();
      },
    });
    expect(first.cost.after).toBeLessThan(0.7 * first.cost.before);
    expect(run.samples.at(-1)!.cost).toBeLessThanOrEqual(1.02 * first.cost.after);
  });

  it('has fewer nodes launched and pods waiting while demand rises, if it launches ahead', () => {
    const app = { ...WEB, cpu: 300, peak: 60 };
    const rise = Array.from({ length: 50 }, (_, step): Change => {
      return { at: (step + 1) * MINUTE, type: 'scale', name: 'web', replicas: 61 + step };
    });
    const day = anHourOf(rise, [app]);
    const [late, early] = [false, true].map((launchAhead) =>
      summarize(simulate({ traffic: day, seed: 1, pool: { launchAhead }, gap: 10 * MINUTE }), day),
    );
    expect(early!.launches).toBeLessThan(late!.launches);
    expect(early!.pendingPodSeconds).toBeLessThan(late!.pendingPodSeconds / 2);
  });
});
