// The worker as a file, for a page whose Content Security Policy allows neither a blob nor eval.

import { join } from 'node:path';
import { build } from 'vite';
import { DIST, expect, FITTED, ISOLATED, test, type Gradwire } from './support/fixtures.js';

const STRICT = {
  'Content-Security-Policy': "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'",
};

async function buildPage(root: string, html: string) {
  const outDir = join(root, 'built-for-csp');
  await build({ root, logLevel: 'warn', build: { outDir, rolldownOptions: { input: join(root, html) } } });
  return outDir;
}

const failureOfInit = (gw: Gradwire, worker: string) =>
  gw.init({ worker }).catch(({ code, message }) => `${code} ${message}`);

test('the worker file serves both devices and the pool under a strict policy, with no violation', async ({
  page,
  app,
  serve,
}) => {
  const violations: string[] = [];
  page.on('console', (message) => /Content Security/.test(message.text()) && violations.push(message.text()));
  const origin = await serve(await buildPage(app, 'worker-file.html'), { ...STRICT, ...ISOLATED });
  for (const device of ['webgpu', 'cpu']) {
    await page.goto(`${origin}/worker-file.html?device=${device}`);
    await expect(page.locator('output')).toHaveText(FITTED);
  }
  await expect.poll(() => page.workers().length).toBe(3);
  expect(violations).toEqual([]);
});

test('a blocked blob gives an error that names the way out', async ({ page, app, serve }) => {
  await page.goto(await serve(await buildPage(app, 'index.html'), STRICT));
  await expect(page.locator('output')).toHaveText(
    /^UNAVAILABLE .*gradwire\/worker\.js.*init\(\{ worker \}\)/,
  );
});

test.describe(() => {
  test.use({ headers: ISOLATED });

  for (const type of ['classic', 'module'] as const) {
    test(`the file runs in a ${type} worker that the page made, and starts its pool`, async ({ gw }) => {
      const result = await gw.evaluate(
        async (gw, { url, type }) => {
          const { threads } = await gw.init({ device: 'cpu', threads: 2, worker: new Worker(url, { type }) });
          return [threads, await gw.add([1, 2], 3).to('webgpu').neg().array()];
        },
        { url: `${DIST}/worker.js`, type },
      );
      expect(result).toEqual([2, [-4, -5]]);
    });
  }
});

test('a page that requires Trusted Types can pass a worker of its own', async ({ page, app, serve }) => {
  const origin = await serve(app, {
    ...ISOLATED,
    'Content-Security-Policy': "require-trusted-types-for 'script'",
  });
  await page.goto(`${origin}/empty.html`);
  const gw = await page.evaluateHandle((url) => import(url), `${DIST}/index.js`);
  expect(await gw.evaluate(failureOfInit, `${DIST}/worker.js`)).toMatch(/^UNAVAILABLE .*TrustedScriptURL/);
  const result = await gw.evaluate(async (gw, url) => {
    const policy = window.trustedTypes.createPolicy('app', { createScriptURL: () => url });
    const worker = new Worker(policy.createScriptURL(url));
    const { threads } = await gw.init({ device: 'cpu', threads: 2, worker });
    return { threads, sum: await gw.add(1, 2).item() };
  }, `${DIST}/worker.js`);
  // The worker is served with the same policy, so it cannot start a pool.
  expect(result).toEqual({ threads: 1, sum: 3 });
});

for (const [what, url] of Object.entries({ 'no file': '/missing.js', 'a page': '/empty.html' })) {
  test(`a URL of ${what} is refused, and the right one then works`, async ({ gw }) => {
    expect(await gw.evaluate(failureOfInit, url)).toMatch(
      new RegExp(`^UNAVAILABLE .*${url}.*gradwire/worker`),
    );
    expect(await gw.evaluate(failureOfInit, `${DIST}/worker.js`)).toHaveProperty('device');
  });
}

test('a URL on another origin is refused', async ({ gw, app, serve }) => {
  const url = `${await serve(app)}${DIST}/worker.js`;
  expect(await gw.evaluate(failureOfInit, url)).toMatch(/^UNAVAILABLE .*own origin/);
});

test('a URL of some other script gives an error, not a wait without end', async ({ gw, page }) => {
  await page.clock.install();
  const starting = await gw.evaluateHandle((gw) => ({
    failure: gw
      .init({ worker: URL.createObjectURL(new Blob(['// Never answers.'], { type: 'text/javascript' })) })
      .catch(({ code, message }) => `${code} ${message}`),
  }));
  await page.clock.fastForward('01:00');
  expect(await starting.evaluate(({ failure }) => failure)).toMatch(/^UNAVAILABLE .*no answer/);
});

test('a worker that has answered is not timed out', async ({ gw, page }) => {
  await page.clock.install();
  await gw.evaluate((gw, worker) => gw.init({ worker }), `${DIST}/worker.js`);
  const x = await gw.evaluateHandle((gw) => gw.tensor([1, 2]));
  await page.clock.fastForward('01:00');
  expect(await x.evaluate((x) => x.array())).toEqual([1, 2]);
});
