// The conformance cases, exported and run by TensorFlow. Loading takes most of the time, so many share a model.

import * as gw from 'gradwire';
import { saveModel } from 'gradwire/io';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checksOf, runCheck } from '../conformance/check.mjs';
import { allCases } from '../graph/cases.js';
import { useEngine } from '../support/engine.js';
import { useFolder, usePython } from './python.js';

useEngine();
const [folder, python] = [useFolder(), usePython('exported')];

const CASES_PER_MODEL = 40;

async function resultsOf(name, cases, check) {
  const [functions, args] = [[], []];
  for (const testCase of cases) {
    await runCheck(gw, testCase, check, (f) => (...xs) => {
      functions.push(f);
      args.push(xs);
      return f(...xs);
    });
  }
  await saveModel(join(folder, name), (...all) => functions.map((f, i) => f(...all[i])), args);
  return python(
    'call',
    join(folder, name),
    args.filter((xs) => xs.length > 0),
  ).then((results) =>
    results.map((own) => own.map(({ dtype, shape, values }) => ({ dtype, shape, data: () => values }))),
  );
}

describe.each(['value', 'gradient', 'second'])('%s', (check) => {
  const cases = allCases.filter((testCase) => checksOf(testCase).includes(check));
  for (let first = 0; first < cases.length; first += CASES_PER_MODEL) {
    const group = cases.slice(first, first + CASES_PER_MODEL);
    let results;
    group.forEach((testCase, i) =>
      test(testCase.name, async () => {
        const own = (await (results ??= resultsOf(`${check}-${first}`, group, check)))[i];
        await expect(runCheck(gw, testCase, check, () => () => own)).resolves.toBeUndefined();
      }),
    );
  }
});
