// Installs the Python that the tests run, once, unless GRADWIRE_PYTHON names one.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const PACKAGES = ['python=3.12', 'tensorflow-cpu=2.19.1', 'numpy', 'safetensors', 'ml_dtypes'];

const folder = resolve(import.meta.dirname, '../../node_modules/.cache/gradwire-python');
/** Written last, so that an install that broke off is made again. */
const receipt = join(folder, 'installed.txt');

function install() {
  console.log(`Installing ${PACKAGES.join(', ')} into ${folder}`);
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
  const { error, status } = spawnSync('micromamba', [...args, ...PACKAGES], { stdio: 'inherit' });
  if (error?.code === 'ENOENT') {
    throw new Error(
      `micromamba is not on the PATH. Install it, or set GRADWIRE_PYTHON to a Python with ${PACKAGES.slice(1).join(', ')}`,
    );
  }
  if (status !== 0) throw new Error(`micromamba could not install ${PACKAGES.join(', ')}`, { cause: error });
  writeFileSync(receipt, PACKAGES.join('\n'));
}

export function setup() {
  if (process.env.GRADWIRE_PYTHON) return;
  if (!existsSync(receipt) || readFileSync(receipt, 'utf8') !== PACKAGES.join('\n')) install();
  process.env.GRADWIRE_PYTHON = join(folder, 'bin/python');
}
