import { statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import type { Plan } from '../model/plan.js';
import { belongsToNode } from '../model/pod.js';
import type { PlanInput } from '../planner/cluster/input.js';
import { plan } from '../planner/plan.js';
import { scratchDirectory } from '../servers/process.js';
import { accountOfAWeek } from './busy/account.js';
import { inRealTime, pressed } from './busy/benchmarks.js';
import { MECHANISMS } from './busy/sim/churn.js';
import { committedPuzzle, inputOf, type Puzzle, puzzle, solve } from './exhaustive.js';
import { generate, load, type Recipe } from './generate.js';
import { show, summary } from './table.js';
import { timed } from './timed.js';

const MAIN = fileURLToPath(new URL('../client/main.js', import.meta.url));
const SEARCHES = ['full', 'prefix'] as const;
const PUZZLES_A_SEED = 200;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: 'string', default: '1,2,3,4,5' },
    keep: { type: 'string' },
    size: { type: 'string', default: '45' },
    gap: { type: 'string', default: '5' },
    plot: { type: 'string' },
    unsteered: { type: 'boolean' },
    'no-ahead': { type: 'boolean' },
    'no-costs': { type: 'boolean' },
    'no-leads': { type: 'boolean' },
    'no-closing': { type: 'boolean' },
  },
});
const seeds = values.seeds.split(',').map(Number);
const churn = MECHANISMS.filter((name) => !values[`no-${name}`]);
const busy = {
  seeds,
  churn,
  size: Number(values.size),
  gap: Number(values.gap),
  plot: values.plot,
  steers: !values.unsteered,
  launchAhead: !values['no-ahead'],
};
const scratch = scratchDirectory('ebbtide-bench-');

function written(recipe: Recipe): string {
  const name = `${recipe.profile}-${recipe.nodes}-${recipe.seed}${recipe.pool ? '-defaults' : ''}`;
  const directory = join(values.keep ?? scratch.path, name);
  generate(recipe, directory);
  return directory;
}

function clusters(recipe: Omit<Recipe, 'seed'>): Promise<PlanInput[]> {
  return Promise.all(seeds.map((seed) => load(written({ ...recipe, seed }))));
}

function evictionsOf({ commands }: Plan): number {
  return commands.reduce((sum, { moves }) => sum + moves.length, 0);
}

async function savings(): Promise<void> {
  const rows: string[][] = [];
  const recipes = [
    { profile: 'web', nodes: 40 },
    { profile: 'web', nodes: 200 },
    { profile: 'web', nodes: 200, pool: {} },
    { profile: 'metal', nodes: 500 },
  ] as const satisfies readonly Omit<Recipe, 'seed'>[];
  for (const recipe of recipes) {
    const inputs = await clusters(recipe);
    for (const search of SEARCHES) {
      const runs = inputs.map((input) => {
        const result = plan(input, { search });
        const { before, after, floor } = result.cost;
        return [
          before / floor,
          after / floor,
          evictionsOf(result) / input.snapshot.pods.filter((pod) => !belongsToNode(pod)).length,
          result.commands.at(-1)?.round ?? 0,
        ];
      });
      const name = `${recipe.profile}, ${recipe.nodes} nodes${'pool' in recipe ? ', Balanced' : ''}`;
      rows.push([name, search, ...summary(runs, [2, 3, 2, 0])]);
    }
  }
  show(
    'Plans: cost over the floor, mean (worst)',
    ['CLUSTER', 'SEARCH', 'BEFORE>', 'AFTER>', 'EVICTIONS A POD>', 'ROUNDS>'],
    rows,
  );
}

function optimality(): void {
  againstExhaustive(puzzle, 'small clusters');
  againstExhaustive(committedPuzzle, 'small clusters with commitments');
}

function againstExhaustive(make: (seed: number) => Puzzle, what: string): void {
  const puzzles = seeds.flatMap((seed) =>
    Array.from({ length: PUZZLES_A_SEED }, (_, i) => make(seed * PUZZLES_A_SEED + i)),
  );
  const solutions = puzzles.map(solve);
  const rows = SEARCHES.map((search) => {
    const runs = puzzles.map((each, index) => {
      const [result, best] = [plan(inputOf(each), { search }), solutions[index]!];
      const cheapest = result.cost.after < best.cost + 1e-6;
      return {
        cheapest,
        gentlest: cheapest && evictionsOf(result) <= best.evictions,
        excess: cheapest ? 0 : result.cost.after / best.cost - 1,
      };
    });
    const share = (test: (run: (typeof runs)[number]) => boolean): string =>
      `${((100 * runs.filter(test).length) / runs.length).toFixed(1)}%`;
    const excess = summary(
      runs.map((run) => [100 * run.excess]),
      [2],
    );
    return [search, share((run) => run.cheapest), share((run) => run.gentlest), ...excess];
  });
  const headings = ['SEARCH', 'LEAST COST>', 'AND FEWEST EVICTIONS>', '% DEARER, MEAN (WORST)>'];
  show(`${puzzles.length} ${what} against an exhaustive search`, headings, rows);
}

function speed(): void {
  const rows = [500, 5000].flatMap((nodes) => {
    const directory = written({ profile: 'web', nodes, seed: seeds[0]! });
    const file = join(directory, 'cluster.json');
    const parse = timed(['-e', 'JSON.parse(require("node:fs").readFileSync(process.argv[1], "utf8"))', file]);
    return SEARCHES.map((search) => {
      const flags = [
        '--from',
        file,
        '--config',
        join(directory, 'config.json'),
        '--rounds',
        '1',
        '--search',
        search,
        '-o',
        'json',
      ];
      const { seconds, mebibytes, stdout } = timed([MAIN, 'plan', ...flags], search === 'full' ? 3 : 1);
      const removed = (JSON.parse(stdout) as Plan).commands.flatMap((command) => command.nodes).length;
      const size = `${nodes} nodes, ${(statSync(file).size / 1e6).toFixed(0)} MB`;
      const budget = `${removed} of ${Math.ceil(nodes / 10)}`;
      return [size, search, seconds.toFixed(1), (seconds / parse.seconds).toFixed(1), mebibytes.toFixed(0), budget];
    });
  });
  show(
    'ebbtide plan --rounds 1, whole process',
    ['CLUSTER', 'SEARCH', 'SECONDS>', 'OVER JSON.PARSE>', 'PEAK MIB>', 'BUDGET USED>'],
    rows,
  );
}

const BENCHMARKS = new Map(
  Object.entries({
    pressed: () => pressed(busy),
    day: () => inRealTime(1, busy),
    week: () => inRealTime(7, busy),
    account: () => accountOfAWeek(busy),
    savings,
    optimality,
    speed,
  }),
);

try {
  const names = positionals.length > 0 ? positionals : [...BENCHMARKS.keys()];
  const unknown = names.find((name) => !BENCHMARKS.has(name));
  const areCounts = [...seeds, busy.size - 1].every((count) => Number.isInteger(count) && count >= 0);
  if (unknown !== undefined || !areCounts || !(busy.gap > 0)) {
    console.error(
      `usage: npm run bench -- [${[...BENCHMARKS.keys()].join('|')}]... [--seeds 1,2,3] [--keep DIRECTORY]` +
        ' [--size DEPLOYMENTS] [--gap MINUTES] [--plot FILE] [--unsteered] [--no-ahead]' +
        ' [--no-costs] [--no-leads] [--no-closing]',
    );
    process.exitCode = 2;
  } else for (const name of names) await BENCHMARKS.get(name)?.();
} finally {
  scratch.remove();
}
