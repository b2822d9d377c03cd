import type { Command, Option } from 'commander';
import { z } from 'zod';
import { createProgram } from '../../../client/program.js';
import { POOL_DEFAULTS } from '../../../model/config/pool.js';
import { formatDuration } from '../../../model/duration.js';
import { codesOfKind, REASON_KINDS, REASONS, type Reason } from '../../../model/reasons.js';
import { configSchema } from '../../../providers/config.js';
import { Metrics, OF_ACCOUNT, OF_CONTROLLER } from '../../../worker/metrics.js';

// The parts of the docs that are made from the code. `npm run docs` writes them, and `npm test` checks them.

export const REFERENCES: Readonly<Record<string, () => string>> = {
  'docs/cli.md': commandTables,
  'docs/configure.md': configTables,
  'docs/monitoring.md': metricTables,
  'docs/reasons.md': reasonTables,
};

/** The page, with all that follows its marker made anew. */
export function withReference(page: string, reference: string): string {
  const [written] = /^.*<!-- From here on.*?-->\n/s.exec(page)!;
  return `${written}\n${reference}`;
}

function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
  return `${line(headings)}|${'---|'.repeat(headings.length)}\n${rows.map(line).join('')}`;
}

function code(text: unknown): string {
  return `\`${text}\``;
}

function reasonTables(): string {
  const tables = Object.entries(REASON_KINDS).map(([kind, heading]) => {
    const rows = codesOfKind(kind as Reason['kind']).map((name) => [
      code(name),
      REASONS[name].meaning,
      REASONS[name].remedy,
    ]);
    return `## ${heading}\n\n${table(['Code', 'Meaning', 'Remedy'], rows)}`;
  });
  return tables.join('\n');
}

type Schema = z.core.JSONSchema.JSONSchema;

export interface ConfigKey {
  /** Such as `pools[].budgets[].nodes`. */
  readonly path: string;
  readonly schema: Schema;
  readonly required: boolean;
}

function itemsOf({ items }: Schema): Schema | undefined {
  return typeof items === 'object' && !Array.isArray(items) ? items : undefined;
}

/** Every key at any depth, each before those under it. */
export function configKeys(parent: Schema = z.toJSONSchema(configSchema, { io: 'input' }), above = ''): ConfigKey[] {
  const { properties = {}, required = [] } = itemsOf(parent) ?? parent;
  const prefix = above && `${above}${itemsOf(parent) ? '[]' : ''}.`;
  return Object.entries(properties as Record<string, Schema>).flatMap(([name, schema]) => [
    { path: prefix + name, schema, required: required.includes(name) },
    ...configKeys(schema, prefix + name),
  ]);
}

/** As a file would give it. The schema lacks a pool's defaults, since the provider's objects come before them. */
function defaultOf({ path, schema }: ConfigKey): unknown {
  const [, ofPool] = Object.entries(POOL_DEFAULTS).find(([name]) => path === `pools[].${name}`) ?? [];
  if (typeof ofPool !== 'number') return ofPool ?? schema.default;
  if (schema.type === 'string') return Number.isFinite(ofPool) ? formatDuration(ofPool) : 'Never';
  return Number.isFinite(ofPool) ? ofPool : undefined;
}

function configRow(key: ConfigKey): string[] {
  const { description = '', enum: choices = itemsOf(key.schema)?.enum } = key.schema;
  const value = defaultOf(key);
  const shown = typeof value === 'string' ? value : JSON.stringify(value)?.replace(/[,:](?=")/g, '$& ');
  const values = choices ? ` Values: ${choices.map(code).join(', ')}.` : '';
  return [code(key.path), key.required ? 'required' : shown ? code(shown) : 'unset', description + values];
}

function configTables(): string {
  const keys = configKeys();
  const section = (heading: string, rows: ConfigKey[], description?: string): string =>
    [`### ${heading}\n`, description && `${description}\n`, table(['Key', 'Default', 'Meaning'], rows.map(configRow))]
      .filter(Boolean)
      .join('\n');
  const groups = keys
    .filter(({ path }) => !path.includes('.'))
    .map((top) => ({ top, under: keys.filter(({ path }) => path !== top.path && path.split(/[.[]/)[0] === top.path) }));
  const general = groups.flatMap(({ top, under }) => (under.length ? [] : top));
  const sections = groups
    .filter(({ under }) => under.length)
    .map(({ top, under }) => {
      const requiredFirst = under.toSorted((a, b) => Number(isRequiredOf(top, b)) - Number(isRequiredOf(top, a)));
      return section(code(top.path), withoutRepeats(requiredFirst), top.schema.description);
    });
  return [section('General', general), ...sections].join('\n');
}

/** Keys that several siblings have alike, such as each hook's `url`, come last and once, as `hooks.*.url`. */
function withoutRepeats(keys: readonly ConfigKey[]): ConfigKey[] {
  const starred = (key: ConfigKey): ConfigKey => ({ ...key, path: key.path.replace(/\.\w+\./, '.*.') });
  const textOf = (key: ConfigKey): string => configRow(starred(key)).join();
  const isRepeated = (key: ConfigKey): boolean => keys.some((other) => other !== key && textOf(other) === textOf(key));
  const repeated = new Map(keys.filter(isRepeated).map((key) => [textOf(key), starred(key)]));
  return [...keys.filter((key) => !isRepeated(key)), ...repeated.values()];
}

function isRequiredOf(top: ConfigKey, { path, required }: ConfigKey): boolean {
  return required && path.lastIndexOf('.') <= `${top.path}[]`.length;
}

function flagRow({ flags, description, argChoices, defaultValue, envVar, mandatory }: Option): string[] {
  const notes = [
    description,
    mandatory && 'required',
    argChoices && `one of ${argChoices.map(code).join(', ')}`,
    defaultValue !== undefined && `default ${code(defaultValue)}`,
    envVar && `or set ${code(envVar)}`,
  ];
  return [code(flags), notes.filter(Boolean).join('; ')];
}

function commandSection(command: Command, isShared: (option: Option) => boolean): string {
  const { options, registeredArguments } = command;
  const words = [
    `ebbtide ${command.name()}`,
    command.usage().replace('[options]', '').trim(),
    ...options.filter(isShared).map(({ flags }) => `[${flags.replace(/^-\w, /, '')}]`),
  ];
  const rows = [
    ...registeredArguments
      .filter(({ description, argChoices }) => description || argChoices)
      .map((each) => [code(each.name()), each.description || `one of ${each.argChoices?.map(code).join(', ')}`]),
    ...options.filter((option) => !isShared(option)).map(flagRow),
  ];
  const usage = code(words.filter(Boolean).join(' '));
  const flags = rows.length ? `\n${table(['Option', 'Meaning'], rows)}` : '';
  return `### ${command.name()}\n\n${usage}: ${command.description().replace(/\.?$/, '.')}\n${flags}`;
}

/** An option that several commands have alike is described once, and only named in their usage. */
function commandTables(): string {
  const { options, commands } = createProgram();
  const all = commands.flatMap((command) => command.options);
  const textOf = (option: Option): string => flagRow(option).join();
  const isShared = (option: Option): boolean => all.filter((each) => textOf(each) === textOf(option)).length > 2;
  const shared = new Map(all.filter(isShared).map((option) => [textOf(option), flagRow(option)]));
  return [
    table(['Option of every command', 'Meaning'], options.map(flagRow)),
    table(['Option of the commands whose usage names it', 'Meaning'], [...shared.values()]),
    ...commands.map((command) => commandSection(command, isShared)),
  ].join('\n');
}

function metricTables(): string {
  const metrics = new Metrics();
  metrics.expose(() => Promise.reject(new Error('nothing is scraped')));
  const ours = metrics.registry.getMetricsAsArray().filter(({ name }) => name.startsWith('ebbtide_'));
  const section = (heading: string, isIn: (name: string) => boolean): string => {
    const rows = ours
      .filter(({ name }) => isIn(name.replace('ebbtide_', '')))
      .map(({ name, type, help }) => {
        const labels = OF_CONTROLLER[name.replace('ebbtide_', '')]?.labels ?? [];
        return [code(name), String(type), labels.map(code).join(', '), help];
      });
    return `### ${heading}\n\n${table(['Metric', 'Type', 'Labels', 'Meaning'], rows)}`;
  };
  return [
    section("Each worker's metrics", (name) => !(name in OF_CONTROLLER || name in OF_ACCOUNT)),
    section("The controller's metrics", (name) => name in OF_CONTROLLER),
    section("The savings account's metrics", (name) => name in OF_ACCOUNT),
  ].join('\n');
}
