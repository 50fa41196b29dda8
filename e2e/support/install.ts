// Installs the package as a user does, into projects outside the repository, where none of its packages is in reach.

import { execFileSync } from 'node:child_process';
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

const GENERATED = ['.git', 'node_modules', 'dist', 'test-results'];

export const run = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** Copies the working tree as a fresh clone has it, so that the package is built by its `prepare` script. */
export function copySource(folder: string) {
  cpSync(ROOT, folder, { recursive: true, filter: (path) => !GENERATED.includes(basename(path)) });
  return folder;
}

/** Gives the path of the tarball. */
export function pack(source: string) {
  symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'), 'junction');
  return join(source, run(source, 'npm', 'pack').trim().split('\n').at(-1)!);
}

/** Makes a project of the files in e2e/app, with the package from a tarball or a git URL. */
export function createApp(folder: string, packageSource: string) {
  cpSync(join(ROOT, 'e2e/app'), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', packageSource);
  return folder;
}

/** Links Dawn in, which spares a copy of 132 MB. */
export function addDawn(app: string) {
  symlinkSync(join(ROOT, 'node_modules/webgpu'), join(app, 'node_modules/webgpu'), 'junction');
  return app;
}
