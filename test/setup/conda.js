// Installs programs from conda-forge for the tests, once.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Gives the folder that holds the packages. `alternative` says what to do without micromamba. */
export function condaFolder(name, packages, alternative) {
  const folder = resolve(import.meta.dirname, `../../node_modules/.cache/gradwire-${name}`);
  // Written last, so that an install that broke off is made again.
  const receipt = join(folder, 'installed.txt');
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === packages.join('\n')) return folder;

  console.log(`Installing ${packages.join(', ')} into ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    folder,
    '--override-channels',
    '--channel',
    'conda-forge',
  ];
  const { error, status } = spawnSync('micromamba', [...args, ...packages], { stdio: 'inherit' });
  if (error?.code === 'ENOENT')
    throw new Error(`micromamba is not on the PATH. Install it, or ${alternative}`);
  if (status !== 0) throw new Error(`micromamba could not install ${packages.join(', ')}`, { cause: error });
  writeFileSync(receipt, packages.join('\n'));
  return folder;
}
