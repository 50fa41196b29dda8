import * as gw from 'gradwire';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { checksOf, runCheck } from '../conformance/check.mjs';
import { useEngine } from './engine.js';

/** Declares a test for each check of a file of cases. */
export function testCases(file) {
  useEngine();
  const lines = readFileSync(resolve(import.meta.dirname, '../conformance', file), 'utf8')
    .trim()
    .split('\n');
  for (const testCase of lines.map((line) => JSON.parse(line))) {
    for (const check of checksOf(testCase)) {
      test(`${testCase.name}: ${check}`, () =>
        expect(runCheck(gw, testCase, check)).resolves.toBeUndefined());
    }
  }
}
