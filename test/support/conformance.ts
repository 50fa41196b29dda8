import * as gw from 'gradwire';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { checksOf, runCheck } from '../conformance/check.mjs';
import { useEngine } from './engine.js';

/** GRADWIRE_JIT runs the checks under jit, with the optimizer's passes on or off. */
const WRAPS = { on: (f) => gw.jit(f), off: (f) => gw.jit(f, { passes: false }) };

/** Declares a test for each check of a file of cases. */
export function testCases(file) {
  useEngine();
  const lines = readFileSync(resolve(import.meta.dirname, '../conformance', file), 'utf8')
    .trim()
    .split('\n');
  for (const testCase of lines.map((line) => JSON.parse(line))) {
    for (const check of checksOf(testCase)) {
      test(`${testCase.name}: ${check}`, () =>
        expect(runCheck(gw, testCase, check, WRAPS[process.env.GRADWIRE_JIT])).resolves.toBeUndefined());
    }
  }
}
