// Every op of the conformance cases, with its floats in each other float dtype.

import * as gw from 'gradwire';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { checksOf, runCheck } from '../conformance/check.mjs';
import { onCpu, useEngine } from '../support/engine.js';
import { expectClose } from '../support/values.js';
import { RELATIVE } from './support.js';

useEngine();

const cases = ['cases.jsonl', 'more-cases.jsonl']
  .flatMap((file) =>
    readFileSync(new URL(`../conformance/${file}`, import.meta.url), 'utf8')
      .trim()
      .split('\n'),
  )
  .map((line) => JSON.parse(line))
  .filter(({ error, inputs }) => !error && inputs.some(({ dtype }) => dtype === 'float32'));

const recast = (tensors, from, to) => tensors.map((x) => (x.dtype === from ? x.cast(to) : x));

const resultsOf = (op, result) => (op === 'topk' ? [result.values, result.indices] : [result].flat());

/** Calls an op with its float32 tensors as `dtype`. */
function callAs(dtype, op, args) {
  const convert = (arg) =>
    Array.isArray(arg) ? arg.map(convert) : arg?.dtype === 'float32' ? arg.cast(dtype) : arg;
  return op.split('.').reduce((owner, key) => owner[key], gw)(...args.map(convert));
}

/** The API, with the ops of a case wrapped. Each stands where `runCheck` looks it up, and nowhere else. */
function wrapping(testCase, wrap) {
  const steps = testCase.steps.map((step) => ({ ...step, fn: `wrapped.${step.fn.replace('.', '/')}` }));
  const wrapped = Object.fromEntries(
    testCase.steps.map(({ fn }) => [fn.replace('.', '/'), (...args) => wrap(fn, args)]),
  );
  return [
    { ...gw, wrapped },
    { ...testCase, steps },
  ];
}

const hasFloats = (args) => args.flat(Infinity).some((arg) => arg?.dtype === 'float32');

function checkKept(op, args, results) {
  const names = args.filter((arg) => arg === 'float32');
  if (hasFloats(args) && names.length === 0 && op !== 'toFloat')
    expect(results.map(({ dtype }) => dtype)).not.toContain('float32');
}

// It runs on the CPU whatever the device is, and the tests of placement cover the way there.
describe.runIf(onCpu)("float64 gives TensorFlow's values and derivatives", () => {
  const inDoubles = (op, args) => {
    const results = resultsOf(op, callAs('float64', op, args));
    checkKept(op, args, results);
    return recast(results, 'float64', 'float32');
  };
  for (const testCase of cases) {
    test.each(checksOf(testCase))(`${testCase.name}: %s`, (check) =>
      expect(runCheck(...wrapping(testCase, inDoubles), check)).resolves.toBeUndefined(),
    );
  }
});

/** Ops that are several steps in the half itself, as in TensorFlow, round more than once. */
const ROUNDINGS = 3;

describe.each(onCpu ? ['float16', 'bfloat16'] : ['float16'])('%s is the float32 result, rounded', (dtype) => {
  test.each(cases)('$name', async ({ inputs, steps }) => {
    const rounded = (tensors) => recast(recast(tensors, 'float32', dtype), dtype, 'float32');
    const values = rounded(inputs.map(({ data, shape, dtype }) => gw.tensor(data.map(Number), shape, dtype)));
    const resolve = (arg) =>
      Array.isArray(arg) ? arg.map(resolve) : arg?.ref === undefined ? arg : values[arg.ref];
    for (const { fn, args } of steps) {
      const operands = args.map(resolve);
      const [results, wanted] = [dtype, 'float32'].map((each) => resultsOf(fn, callAs(each, fn, operands)));
      checkKept(fn, operands, results);
      for (const [i, y] of rounded(wanted).entries())
        await expectClose(results[i], await y.data(), ROUNDINGS * RELATIVE[dtype]);
      values.push(...rounded(wanted));
    }
  });
});
