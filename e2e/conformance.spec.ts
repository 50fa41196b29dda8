// The conformance cases in Chromium, against the built package. The threaded CPU and the whole models repeat each
// check under jit.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checksOf } from '../test/conformance/check.mjs';
import { expect, ISOLATED, test } from './support/fixtures.js';
import { ROOT } from './support/install.js';

const FOLDER = join(ROOT, 'test/conformance');

const casesIn = (file: string) =>
  readFileSync(join(FOLDER, file), 'utf8')
    .trim()
    .split('\n')
    .map((json) => ({ json, ...JSON.parse(json) }));
const cases = casesIn('cases.jsonl');
const models = cases.filter(({ name }) => name.startsWith('model/'));
const chains = cases.filter(({ name }) => name.startsWith('chain/'));
const ops = cases.filter((each) => !models.includes(each) && !chains.includes(each));

// A group is one test, so that its cases share a page and its shaders. A browser compiles those on one core,
// so the groups run side by side.
test.describe.configure({ mode: 'parallel' });
test.use({ headers: ISOLATED });
const GROUPS = {
  'the first half of the single ops': ops.slice(0, ops.length / 2),
  'the second half of the single ops': ops.slice(ops.length / 2),
  'random chains': chains,
  'whole models': models,
};

/** Compiling a family's shaders takes minutes. CI runs every case with the one that most GPUs get. */
function tagOf(kernels: string, members: unknown[]) {
  if (kernels === 'subgroup') return ['@slow'];
  return kernels === 'register' && members === models ? [] : ['@all'];
}

const onWebGpu = ['subgroup', 'workgroup', 'register'].flatMap((kernels) =>
  Object.entries(GROUPS).map(([group, members]) => ({
    title: `with ${kernels} kernels, ${group}`,
    tag: tagOf(kernels, members),
    members,
    jits: members === models,
    options: { device: 'webgpu', kernels, limits: kernels === 'workgroup' ? undefined : 'default' },
    expected: { kernels },
  })),
);

// This is the build with relaxed SIMD, which Node 20 cannot run.
const onCpu = [1, 3].map((threads) => ({
  title: `with ${threads} thread${threads > 1 ? 's' : ''}, all ops`,
  tag: ['@slow'],
  members: [...cases, ...casesIn('more-cases.jsonl')],
  jits: threads > 1,
  options: { device: 'cpu', threads },
  expected: { threads, relaxedSimd: true },
}));

for (const { title, tag, members, jits, options, expected } of [...onWebGpu, ...onCpu]) {
  test(
    `on ${options.device}, ${title} pass every check, in ${members.length} cases`,
    { tag },
    async ({ gw, page, serve }) => {
      test.setTimeout(25 * 60_000);
      expect(await gw.evaluate((gw, options) => gw.init(options), options)).toMatchObject(expected);
      const origin = await serve(FOLDER, { 'Access-Control-Allow-Origin': '*' });
      const checker = await page.evaluateHandle((url) => import(url), `${origin}/check.mjs`);

      const failures: string[] = [];
      for (const testCase of members) {
        for (const check of checksOf(testCase)) {
          await checker
            .evaluate(
              async ({ runCheck }, [gw, json, check, jits]) => {
                await runCheck(gw, JSON.parse(json), check);
                if (jits) await runCheck(gw, JSON.parse(json), check, gw.jit);
              },
              [gw, testCase.json, check, jits],
            )
            .catch(({ message }) => failures.push(`${testCase.name}, ${check}: ${message.split('\n')[0]}`));
        }
      }
      expect(members).not.toHaveLength(0);
      expect(failures).toEqual([]);
    },
  );
}
