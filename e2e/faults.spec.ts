// The cases of app/faults.js, in Chromium and in Node, on each device.

import { DIST, expect, test as base } from './support/fixtures.js';
import { node } from './support/node.js';
import { SLOW, SLOWEST } from './support/slow.js';

const test = base.extend({
  host: ['Chromium', { option: true }],
  cause: async ({ host, page, serve, appWithDawn }, use) => {
    if (host === 'Node') {
      return use(async (...args: string[]) => {
        const { status, stdout, stderr } = node(appWithDawn, ['faults-in-node.js', ...args]);
        expect(status, stderr).toBe(0);
        return JSON.parse(stdout);
      });
    }
    const origin = await serve(appWithDawn);
    await page.goto(`${origin}/empty.html`);
    await use((...args: string[]) =>
      page.evaluate(
        async ([dist, name, ...args]) => {
          const urls = [`${dist}/index.js`, `${dist}/nn.js`, '/faults.js'];
          const [gw, nn, { faultsOf, PRELUDE }] = await Promise.all(urls.map((url) => import(url)));
          const script = new Blob([PRELUDE, `importScripts('${dist}/worker.js');`], {
            type: 'text/javascript',
          });
          let latest: Worker;
          const worker = () => (latest = new Worker(URL.createObjectURL(script)));
          const start = (options) => gw.init({ ...options, worker });
          // By the prototype, the engine cannot see the call.
          const terminate = () => Worker.prototype.terminate.call(latest);
          return faultsOf({ gw, nn, start, terminate })[name](...args);
        },
        [origin + DIST, ...args],
      ),
    );
  },
});

const matching = (pattern: RegExp) => expect.stringMatching(pattern);

const HARMS = {
  lose: /GPU was lost/,
  crash: /worker failed: .*a bug/,
  exit: /worker (was terminated|ended)/,
  terminate: /worker (was terminated|ended)/,
};

for (const host of ['Chromium', 'Node']) {
  test.describe(`in ${host}`, host === 'Node' ? SLOWEST : {}, () => {
    test.use({ host });

    for (const [device, how] of [
      ['webgpu', 'lose'],
      ['webgpu', 'crash'],
      ['cpu', 'exit'],
      ['cpu', 'terminate'],
    ]) {
      test(`after "${how}" on ${device}, all that waits rejects, an event fires, and the engine starts as before`, async ({
        cause,
      }) => {
        const { rejections, events, again, budget, old } = await cause('loss', device, how);
        for (const rejection of [...rejections, old]) {
          expect(rejection).toMatch(/^UNAVAILABLE /);
          expect(rejection).toMatch(HARMS[how]);
        }
        expect(old).toContain('the tensor ended with its engine');
        expect([events, again]).toEqual([['UNAVAILABLE'], [[3, 6], device]]);
        expect(budget).toContain('past the budget of 67108864');
      });
    }

    for (const [device, how] of [
      ['webgpu', 'lose'],
      ['cpu', 'terminate'],
      ['cpu', 'crash'],
    ]) {
      test(
        `fit survives "${how}" on ${device} twice, and learns the same bits`,
        device === 'webgpu' ? SLOWEST : {},
        async ({ cause }) => {
          const { resumes, learned, expected } = await cause('resumption', device, how);
          expect(resumes).toEqual(['UNAVAILABLE', 'UNAVAILABLE']);
          expect(learned).toEqual(expected);
          expect(learned.reports).toHaveLength(4);
        },
      );
    }

    for (const device of ['webgpu', 'cpu']) {
      test(`on ${device}, a late failure poisons only what depends on it`, async ({ cause }) => {
        const poisons = (pattern: RegExp) => [matching(pattern), [2, 4], [5, 6], matching(pattern)];
        expect(await cause('lateFailures', device)).toEqual({
          memory: poisons(/^RESOURCE_EXHAUSTED randomNormal: 33554432 more bytes/),
          shader: poisons(
            device === 'cpu' ? /^UNIMPLEMENTED broken: .*WGSL/ : /^INVALID_ARGUMENT broken: line 1 /,
          ),
          numerics: poisons(/^INVALID_ARGUMENT checkNumerics: x: found Infinity/),
          index: poisons(/^INVALID_ARGUMENT gather: the index 2/),
        });
      });

      test(`on ${device}, a variable with no room for its update keeps its value, and takes the next`, async ({
        cause,
      }) => {
        const refusal = matching(/^RESOURCE_EXHAUSTED assignAdd: 4194304 more bytes/);
        expect(await cause('updateWithoutRoom', device)).toEqual([refusal, 1, 2, refusal, 2, 3]);
      });

      test(`on ${device}, a tensor past a limit allocates nothing, and a loop that never awaits stays within it`, async ({
        cause,
      }) => {
        const { maxTensorBytes, refusals, peakBefore, afterLoop } = await cause('limits', device);
        expect(refusals).toEqual([
          matching(
            new RegExp(`^RESOURCE_EXHAUSTED randomUniform: .*4294967296 .*(${maxTensorBytes}|16777216)`),
          ),
          matching(/^RESOURCE_EXHAUSTED randomUniform: 33554432 .*16777216/),
        ]);
        expect(peakBefore).toBeLessThan(2 ** 16);
        expect(afterLoop).toBe(2 ** 19);
      });

      test(`on ${device}, an abort cancels the queue, and what did not run holds no memory`, async ({
        cause,
      }) => {
        const { outcomes, ran, bytesEach, held } = await cause('abort', device);
        expect(outcomes).toEqual([matching(/^CANCELLED /), matching(/^CANCELLED matMul/), 256]);
        expect(ran).toBeLessThan(2500);
        expect(held).toBeLessThanOrEqual((ran + 1) * bytesEach);
      });
    }
  });
}

test('a worker that fails to load rejects what waits, and fires the event', async ({ gw }) => {
  const seen = await gw.evaluate(async (gw) => {
    const event = new Promise<Error>((resolve) => gw.onLost(resolve));
    const pending = [gw.init({ worker: '/missing.js' }), gw.ones([1]).data()];
    const errors = await Promise.all([event, ...pending.map((promise) => promise.catch((error) => error))]);
    return [errors.map(({ code }) => code), await gw.add(1, 2).item()];
  });
  expect(seen).toEqual([['UNAVAILABLE', 'UNAVAILABLE', 'UNAVAILABLE'], 3]);
});

test(
  "fit survives a crash of the browser's GPU process",
  SLOW,
  async ({ playwright, launchOptions, app, serve }) => {
    // A browser of its own, since one that has lost its GPU too often stops offering it.
    const browser = await playwright.chromium.launch(launchOptions);
    try {
      const [page, session] = [await browser.newPage(), await browser.newBrowserCDPSession()];
      await page.goto(`${await serve(app)}/empty.html`);
      await page.exposeFunction('crash', () => session.send('Browser.crashGpuProcess'));
      const [resumes, slope] = await page.evaluate(async (dist) => {
        const [gw, nn] = await Promise.all([import(`${dist}/index.js`), import(`${dist}/nn.js`)]);
        await gw.init({ device: 'webgpu' });
        const [model, resumes] = [nn.dense(1, 1, { useBias: false }), [] as string[]];
        await nn.fit(
          model,
          { x: [[1], [2]], y: [[3], [6]] },
          {
            ...{ loss: nn.losses.meanSquaredError, optimizer: nn.sgd({ learningRate: 0.1 }), epochs: 30 },
            onEpoch: ({ epoch }) =>
              epoch === 5 &&
              resumes.length === 0 &&
              new Promise((resolve) => (gw.onLost(resolve), window.crash())),
            onResume: ({ error }) => resumes.push(error.code),
          },
        );
        return [resumes, await model.call([[1]]).item()];
      }, DIST);
      expect(resumes).toEqual(['UNAVAILABLE']);
      expect(slope).toBeCloseTo(3, 3);
    } finally {
      await browser.close();
    }
  },
);
