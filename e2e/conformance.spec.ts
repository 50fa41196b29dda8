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

// A test's cases share a page and its shaders. A browser compiles those on one core, so the tests run side by side.
test.describe.configure({ mode: 'parallel' });
test.use({ headers: ISOLATED });

const withKernels = (kernels: string, limits: string | undefined, members: unknown[]) => ({
  title: `with ${kernels} kernels and ${limits ?? "the adapter's"} limits, ${members === models ? 'whole models' : 'all ops'}`,
  // Compiling a family's shaders takes minutes.
  tag: members === models ? [] : ['@all'],
  members,
  jitted: models,
  options: { device: 'webgpu', kernels, limits },
  expected: { kernels },
});

// In Node, each family has the other limits.
const onWebGpu = [
  withKernels('subgroup', 'default', cases),
  withKernels('workgroup', undefined, cases),
  withKernels('register', 'default', cases),
  withKernels('register', 'default', models),
];

const allCases = [...cases, ...casesIn('more-cases.jsonl')];

// This is the build with relaxed SIMD, which Node 20 cannot run.
const onCpu = [1, 3].map((threads) => ({
  title: `with ${threads} thread${threads > 1 ? 's' : ''}, all ops`,
  tag: ['@all'],
  members: allCases,
  jitted: threads > 1 ? allCases : [],
  options: { device: 'cpu', threads },
  expected: { threads, relaxedSimd: true },
}));

for (const { title, tag, members, jitted, options, expected } of [...onWebGpu, ...onCpu]) {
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
              [gw, testCase.json, check, jitted.includes(testCase)],
            )
            .catch(({ message }) => failures.push(`${testCase.name}, ${check}: ${message.split('\n')[0]}`));
        }
      }
      expect(members).not.toHaveLength(0);
      expect(failures).toEqual([]);
    },
  );
}
