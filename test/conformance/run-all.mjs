// Runs every check of some files of cases with no test runner, in a page or in Node.

import { checksOf, runCheck } from './check.mjs';

/** `lines` is the files' text. It gives the count of checks, and a line for each that failed. */
export async function runAll(gw, lines) {
  const cases = lines.split('\n').filter(Boolean).map((line) => JSON.parse(line));
  const checks = cases.flatMap((testCase) => checksOf(testCase).map((check) => [testCase, check]));
  const failures = [];
  for (const [testCase, check] of checks) {
    await runCheck(gw, testCase, check).catch(({ message }) =>
      failures.push(`${testCase.name}, ${check}: ${message}`),
    );
  }
  return { checks: checks.length, failures };
}
