// Runs the Python that setup.js provides. Importing TensorFlow takes seconds, so a test file keeps one process.

import { execFile, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';
import { DTYPES } from '../../src/protocol/dtype.js';

const env = { TF_CPP_MIN_LOG_LEVEL: '2', PYTHONDONTWRITEBYTECODE: '1', ...process.env };
const fromHere = (script) => resolve(import.meta.dirname, script);

/** Runs a script, whose path is relative to this folder, to its end. Gives what it printed. */
export async function runPython(script, ...args) {
  const options = { env, maxBuffer: 2 ** 30 };
  return (await promisify(execFile)(env.GRADWIRE_PYTHON, [fromHere(script), ...args], options)).stdout;
}

/** A folder that is removed after the file's tests. */
export function useFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'gradwire-interop-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Tensors go as their bytes, which keeps NaN and -0. */
async function encoded(value) {
  if (typeof value?.data === 'function') {
    const data = await value.data();
    const $bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64');
    return { $bytes, dtype: value.dtype, shape: value.shape };
  }
  if (Array.isArray(value)) return Promise.all(value.map(encoded));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(
    await Promise.all(Object.entries(value).map(async ([key, entry]) => [key, await encoded(entry)])),
  );
}

function decoded(_, value) {
  if (value?.$bytes === undefined) return value;
  const { buffer } = new Uint8Array(Buffer.from(value.$bytes, 'base64'));
  return { dtype: value.dtype, shape: value.shape, values: new DTYPES[value.dtype].HostArray(buffer) };
}

/** A tensor in the form in which arrays come back from Python. */
export const plain = async (tensor) => ({
  dtype: tensor.dtype,
  shape: [...tensor.shape],
  values: await tensor.data(),
});

/**
 * Gives `call(name, ...args)`, which calls a function of a Python module in this folder and rejects with what it raises.
 * Tensors arrive there as NumPy arrays, and arrays come back as `{ dtype, shape, values }`.
 */
export function usePython(module, python = env.GRADWIRE_PYTHON) {
  const child = spawn(python, [fromHere('serve.py'), module], { env });
  afterAll(() => void child.kill());
  let log = '';
  child.stderr.on('data', (text) => (log = (log + text).slice(-4000)));
  for (const source of [child, child.stdin]) source.on('error', (error) => (log += error.message));
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (name, ...args) => {
    child.stdin.write(`${JSON.stringify([name, await encoded(args)])}\n`);
    const { value, done } = await replies.next();
    if (done) throw new Error(`Python has ended:\n${log}`);
    const { result, error } = JSON.parse(value, decoded);
    if (error) throw new Error(error);
    return result;
  };
}
