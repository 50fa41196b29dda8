import * as gw from 'gradwire';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { checksOf, runCheck } from '../conformance/check.mjs';
import { onCpu, useEngine } from './engine.js';

/** Each check is repeated under jit with the optimizer's passes in these states. On WebGPU that compiles more shaders. */
const JIT_PASSES = (process.env.GRADWIRE_JIT ?? (onCpu ? 'on,off' : '')).split(',').filter(Boolean);

/** Lets `npm test` and CI each take some of the checks on WebGPU. */
const CHECKS = process.env.GRADWIRE_CHECKS?.split(',');

/** Gives what the second call does, which reuses the plan of the first. */
const replaying =
  (passes) =>
  (f) =>
  (...xs) => {
    using jitted = gw.jit(f, { passes: passes === 'on' });
    gw.dispose(jitted(...xs));
    return jitted(...xs);
  };

/** Declares a test for each check of a file of cases. */
export function testCases(file) {
  useEngine();
  const lines = readFileSync(resolve(import.meta.dirname, '../conformance', file), 'utf8')
    .trim()
    .split('\n');
  for (const testCase of lines.map((line) => JSON.parse(line))) {
    for (const check of checksOf(testCase).filter((each) => CHECKS?.includes(each) ?? true)) {
      const declare = (title, wrap) =>
        test(`${testCase.name}: ${title}`, () =>
          expect(runCheck(gw, testCase, check, wrap)).resolves.toBeUndefined());
      declare(check);
      if (check === 'refusal') continue;
      for (const passes of JIT_PASSES)
        declare(`${check}, under jit with passes ${passes}`, replaying(passes));
    }
  }
}
