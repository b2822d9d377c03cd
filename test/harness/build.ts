import { execFileSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';
import { scratchDirectory } from '../../servers/process.js';
import { install } from './install.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** The built CLI. */
    main: string;
  }
}

/** Builds dist/, which the CLI, the worker and the planner's thread run from. */
export default async function setup(project: TestProject): Promise<() => void> {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
  const directory = scratchDirectory('ebbtide-built-');
  project.provide('main', await install(directory.path));
  return directory.remove;
}
