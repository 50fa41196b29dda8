// How the engine starts and ends in a page.

import type { Page } from '@playwright/test';
import { join } from 'node:path';
import { DIST, expect, ISOLATED, test } from './support/fixtures.js';

const ENTRY = `${DIST}/index.js`;

/** Asks for WebGPU where there is none, and then lets `'auto'` choose. Both must give the same cause. */
async function expectNoWebGpu(page: Page, cause: RegExp, options = {}) {
  const [failure, info, sum] = await page.evaluate(
    async ([url, options]) => {
      const gw = await import(url);
      const failure = await gw
        .init({ ...options, device: 'webgpu' })
        .catch(({ code, message }) => ({ code, message }));
      return [failure, await gw.init(options), await gw.add(1, 2).item()];
    },
    [ENTRY, options] as const,
  );
  expect(failure).toEqual({ code: 'UNAVAILABLE', message: expect.stringMatching(cause) });
  expect([info, sum]).toMatchObject([{ device: 'cpu', reason: expect.stringMatching(cause) }, 3]);
}

test('importing touches neither Worker nor navigator', async ({ page, app, serve }) => {
  await page.goto(`${await serve(app)}/empty.html`);
  const touched = await page.evaluate(async (dist) => {
    const touched: string[] = [];
    for (const name of ['Worker', 'navigator']) {
      Object.defineProperty(window, name, { get: () => touched.push(name) });
    }
    await Promise.all([import(`${dist}/index.js`), import(`${dist}/nn.js`)]);
    return touched;
  }, DIST);
  expect(touched).toEqual([]);
  expect(page.workers()).toEqual([]);
});

for (const [what, isolated, headers] of [
  ['is not', false, {}],
  ['is', true, ISOLATED],
] as const) {
  test(`an op straight after the import resolves, in a page that ${what} isolated`, async ({
    page,
    app,
    serve,
  }) => {
    await page.goto(`${await serve(app, headers)}/empty.html`);
    const result = await page.evaluate(async (url) => {
      const gw = await import(url);
      return { values: await gw.matMul([[1, 2]], [[3], [4]]).array(), isolated: crossOriginIsolated };
    }, ENTRY);
    expect(result).toEqual({ values: [[11]], isolated });
  });
}

test.describe(() => {
  test.use({ headers: ISOLATED });

  for (const device of ['webgpu', 'cpu'] as const) {
    test(`shutdown ends the workers and the tensors of ${device}, and the engine starts again`, async ({
      gw,
      page,
    }) => {
      await gw.evaluate((gw, device) => gw.init({ device, threads: 3 }), device);
      const old = await gw.evaluateHandle((gw) => gw.tensor([1, 2]));
      expect(await old.evaluate((x) => x.mul(2).array())).toEqual([2, 4]);
      await expect.poll(() => page.workers().length).toBe(device === 'cpu' ? 3 : 1);

      const pendingRead = await gw.evaluate(async (gw, x) => {
        const [code] = await Promise.all([x.data().catch(({ code }) => code), gw.shutdown()]);
        return code;
      }, old);
      expect(pendingRead).toBe('CANCELLED');
      await expect.poll(() => page.workers()).toEqual([]);

      expect(await gw.evaluate((gw) => gw.mul([1, 2], 3).array())).toEqual([3, 6]);
      expect(await old.evaluate((x) => x.data().catch(({ code }) => code))).toBe('FAILED_PRECONDITION');
    });
  }
});

test('a browser with no WebGPU is told which ones have it', async ({ gw, page }) => {
  const worker = await gw.evaluate((_, file) => {
    const script = `delete WorkerNavigator.prototype.gpu; importScripts('${location.origin}${file}');`;
    return URL.createObjectURL(new Blob([script], { type: 'text/javascript' }));
  }, `${DIST}/worker.js`);
  await expectNoWebGpu(page, /no WebGPU.*Chrome/, { worker });
});

test('a browser with no adapter is told what to turn on', async ({ playwright, app, serve }) => {
  const browser = await playwright.chromium.launch({
    args: ['--disable-gpu', '--disable-software-rasterizer', '--disable-background-networking'],
  });
  try {
    const page = await browser.newPage();
    await page.goto(`${await serve(app)}/empty.html`);
    await expectNoWebGpu(page, /no adapter.*hardware acceleration/);
  } finally {
    await browser.close();
  }
});

test('a page that is not secure is told to use https', async ({ page, app }) => {
  // Every loopback address counts as secure, so this origin is answered from files.
  await page.route('**', (route) =>
    route.fulfill({ path: join(app, new URL(route.request().url()).pathname) }),
  );
  await page.goto('http://app.invalid/empty.html');
  await expectNoWebGpu(page, /secure context.*https/);
});
