import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import { readyNode, runningPod, writeList } from '../harness/files.js';
import { Ebbtide, MAIN, pdb, pool } from '../harness/index.js';
import { SHIPPED_MAIN } from '../harness/install.js';

const ebbtide = new Ebbtide();
afterAll(() => ebbtide.stop());

const ESCAPES = '\x1b]0;title\x07\x9b2J\r\u202e';
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what the tests look for
const CONTROL = /[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]/;
const config = ebbtide.configure({ pools: [pool('general'), { ...pool('odd'), name: `odd${ESCAPES}` }] });
const cluster = writeList(ebbtide.directory, 'cluster.json', [
  ...['held', 'idle', 'scratch'].map((name) => readyNode(name)),
  readyNode('odd', { pool: 'odd', zone: ESCAPES, annotations: { 'ebbtide.sh/do-not-disrupt': 'true' } }),
  runningPod('db-0', 'held'),
  runningPod('batch-1', 'held', { annotations: { 'ebbtide.sh/do-not-disrupt': 'true' } }),
  runningPod('web-1', 'idle', { pool: 'general' }),
  runningPod('cache-1', 'scratch', { podSpec: { volumes: [{ name: `v${ESCAPES}`, emptyDir: {} }] } }),
  { ...pdb('db', { minAvailable: 1 }), status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 } },
]);
const large = writeList(
  ebbtide.directory,
  'large.json',
  Array.from({ length: 1500 }, (_, i) => readyNode(`n-${i}`, { annotations: { 'ebbtide.sh/do-not-disrupt': 'true' } })),
);
const from = ['--from', cluster, '--config', config];

function bash(script: string) {
  const options = { env: ebbtide.env(), cwd: ebbtide.directory, maxBuffer: 2 ** 26 };
  return promisify(execFile)(
    'bash',
    ['-c', `set -o pipefail; ebbtide() { "${process.execPath}" "${MAIN}" "$@"; }; ${script}`],
    options,
  );
}

describe.concurrent('plan and explain', () => {
  test('one explain names the PDB, the opt-out and the money', async () => {
    const { code, stdout } = await ebbtide.run(['explain', 'node/held', ...from]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/NotEnoughPdb[\s\S]*PDB +default\/db\n/);
    expect(stdout).toMatch(/DoNotDisrupt[\s\S]*pod +default\/batch-1\n/);
    expect(stdout).toContain('would free about 0.40/h (292 a month)');
  });

  test('explain shows where the pods of a node that can go would land', async () => {
    const { stdout } = await ebbtide.run(['explain', 'idle', ...from]);
    expect(stdout).toContain('idle can go in round 1');
    expect(stdout).toMatch(/default\/web-1 +idle +(held|scratch)/);
  });

  test('the table shows costs, switches and blockers, and nothing goes to a piped standard error', async () => {
    const { stdout, stderr } = await ebbtide.run(['plan', ...from]);
    expect(stdout).toMatch(/Before +1\.60 +1,168 +4\n +After +1\.20 +876 +3\n/);
    expect(stdout).toMatch(/drain\.skipNodesWithLocalStorage +1 +292 +292\n/);
    expect(stdout.split('\n\n').at(-1)).toMatch(
      /^Blockers[\s\S]*WITH OTHERS[\s\S]* 0 +292 +1 +NotEnoughPdb +PDB default\/db/,
    );
    expect(stderr).toBe('');
  });

  test('with no config, and from standard input, prices are estimates', async () => {
    const { stdout } = await bash(`gzip < ${cluster} | ebbtide plan --from - -o json`);
    expect(JSON.parse(stdout).cost.estimated).toBe(true);
  });

  test.each([['plan'], ['plan', '-o', 'json'], ['explain', 'odd'], ['explain', 'scratch']])(
    'control characters stay out of the output of %s, case %#',
    async (...args) => {
      const { stdout } = await ebbtide.run([...args, ...from]);
      expect(stdout).toContain(']0;title');
      expect(stdout).not.toMatch(CONTROL);
    },
  );

  test('plan --from loads neither Temporal nor the Kubernetes library', async () => {
    const hooks = `export const resolve = (name, context, next) => (process._rawDebug(name), next(name, context))`;
    const register = join(ebbtide.directory, 'register.mjs');
    writeFileSync(
      register,
      `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${hooks}`)})`,
    );
    const env = { NODE_OPTIONS: `--import=${register}` };
    const { stderr } = await ebbtide.run(['plan', ...from], { env, main: SHIPPED_MAIN });
    expect(stderr).toContain('commander');
    expect(stderr).not.toMatch(/@temporalio|@kubernetes|pino/);
  });
});

describe.concurrent('output', () => {
  test('the table of a large cluster is short', async () => {
    const { stdout } = await ebbtide.run(['plan', '--from', large, '--config', config]);
    expect(stdout).toMatch(/DoNotDisrupt +1,500 +438,000/);
    expect(stdout.split('\n').length).toBeLessThan(50);
  });

  test('a slow reader gets all of a large plan', async () => {
    const { stdout } = await bash(`ebbtide plan --from ${large} -o json | { read -rn1; sleep 0.3; printf '{'; cat; }`);
    expect(JSON.parse(stdout).kept).toHaveLength(1500);
  });

  test('a reader that leaves early is no error', async () => {
    expect(await bash(`ebbtide plan --from ${large} -o json | head -c1`)).toEqual({ stdout: '{', stderr: '' });
  });
});

describe.concurrent('usage', () => {
  test.each([
    [[], 'Usage:'],
    [['plna'], 'Did you mean plan?'],
    [['plan', '--rounds', '0'], 'whole number'],
    [['plan', '--now', '2030-02-30T00:00:00Z'], 'RFC 3339'],
    [['plan', '-o', 'xml'], 'table, json, html'],
    [['plan', cluster], 'too many arguments'],
    [['plan', '--from', `missing${ESCAPES}`], 'missing'],
    [['plan', `--${ESCAPES}`], 'unknown option'],
    [['plan'], 'kubeconfig'],
    [['explain', 'hel', ...from], 'Did you mean held?'],
    [['history', '--since', 'yesterday'], 'such as 24h'],
  ])('case %# exits 2', async (args, message) => {
    const { code, stdout, stderr } = await ebbtide.run(args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(stderr).not.toMatch(CONTROL);
  });

  test('bash completes commands, flags and their values', async () => {
    const complete = (line: string) =>
      `COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _ebbtide; echo "\${COMPREPLY[*]}"`;
    const lines = ['ebbtide exp', 'ebbtide --context c plan --ro', 'ebbtide plan -o h', 'ebbtide plan --from ""'];
    const { stdout } = await bash(['source <(ebbtide completion bash)', ...lines.map(complete)].join('; '));
    expect(stdout).toBe('explain\n--rounds\nhtml\n\n');
  });

  test('config.schema.json is current (npm run schema writes it)', async () => {
    const { stdout } = await ebbtide.run(['schema']);
    expect(JSON.parse(readFileSync('config.schema.json', 'utf8'))).toEqual(JSON.parse(stdout));
  });
});
