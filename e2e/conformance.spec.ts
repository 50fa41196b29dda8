// The conformance cases in Chromium, against the built package. GRADWIRE_KERNELS and GRADWIRE_LIMITS choose a variant.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checksOf } from '../test/conformance/check.mjs';
import { expect, test } from './support/fixtures.js';
import { ROOT } from './support/install.js';

const FOLDER = join(ROOT, 'test/conformance');
const { GRADWIRE_KERNELS: kernels, GRADWIRE_LIMITS: limits } = process.env;

const lines = readFileSync(join(FOLDER, 'cases.jsonl'), 'utf8').trim().split('\n');
const cases = lines.map((json) => ({ json, ...JSON.parse(json) }));
const models = cases.filter(({ name }) => name.startsWith('model/'));
const chains = cases.filter(({ name }) => name.startsWith('chain/'));
const ops = cases.filter((each) => !models.includes(each) && !chains.includes(each));

// A group is one test, so that its cases share a page and its shaders. A browser compiles those on one core,
// so with --workers the groups run side by side.
test.describe.configure({ mode: 'parallel' });
const groups = [
  { title: 'the first half of the single ops', tag: ['@slow'], members: ops.slice(0, ops.length / 2) },
  { title: 'the second half of the single ops', tag: ['@slow'], members: ops.slice(ops.length / 2) },
  { title: 'random chains', tag: ['@slow'], members: chains },
  { title: 'whole models', tag: [], members: models },
];

for (const { title, tag, members } of groups) {
  test(`${title} pass every check, in ${members.length} cases`, { tag }, async ({ gw, page, serve }) => {
    test.setTimeout(25 * 60_000);
    const info = await gw.evaluate((gw, options) => gw.init(options), { kernels, limits });
    expect(info.kernels).toBe(kernels ?? info.kernels);
    const origin = await serve(FOLDER, { 'Access-Control-Allow-Origin': '*' });
    const checker = await page.evaluateHandle((url) => import(url), `${origin}/check.mjs`);

    const failures: string[] = [];
    for (const testCase of members) {
      for (const check of checksOf(testCase)) {
        await checker
          .evaluate(
            ({ runCheck }, [gw, json, check]) => runCheck(gw, JSON.parse(json), check),
            [gw, testCase.json, check],
          )
          .catch(({ message }) => failures.push(`${testCase.name}, ${check}: ${message.split('\n')[0]}`));
      }
    }
    expect(members).not.toHaveLength(0);
    expect(failures).toEqual([]);
  });
}
