// Has TensorFlow write the conformance cases again, with other sizes and values.

import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';

const SEED = '7';

export async function setup({ config }) {
  await import('./programs.js');
  const script = resolve(import.meta.dirname, '../conformance/generate.py');
  execFileSync(process.env.GRADWIRE_PYTHON, ['-B', script, config.env.GRADWIRE_CASES, SEED], {
    env: { ...process.env, TF_ENABLE_ONEDNN_OPTS: '0', TF_CPP_MIN_LOG_LEVEL: '2' },
  });
}
