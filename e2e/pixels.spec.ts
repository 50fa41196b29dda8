// Images into tensors and tensors onto canvases, on each way that a picture can take.

import { CANVAS_FLAGS, CHROMIUM_FLAGS, findChromium } from '../test/setup/chromium.js';
import { DIST, expect, test } from './support/fixtures.js';
import { adapterThat, workerAfter } from './support/workers.js';

test.use({ launchOptions: { executablePath: findChromium(), args: [...CHROMIUM_FLAGS, ...CANVAS_FLAGS] } });

/** Three by two, so that a mix-up of rows and columns shows. */
const COLORS = [
  [
    [255, 0, 0],
    [0, 255, 0],
    [0, 0, 255],
  ],
  [
    [10, 20, 30],
    [200, 100, 50],
    [255, 255, 255],
  ],
];
const BYTES = COLORS.flat().flatMap((color) => [...color, 255]);

const NO_READBACK = 'GPUBuffer.prototype.mapAsync = () => Promise.reject(new Error("a readback"));';

test.beforeEach(({ page }) =>
  page.addInitScript(() => {
    window.canvasOf = (bytes, width) => {
      const image = new ImageData(new Uint8ClampedArray(bytes), width);
      const canvas = Object.assign(document.createElement('canvas'), { width, height: image.height });
      canvas.getContext('2d').putImageData(image, 0, 0);
      return canvas;
    };
    window.bytesOn = (canvas) => {
      const context = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
      context.drawImage(canvas, 0, 0);
      return [...context.getImageData(0, 0, canvas.width, canvas.height).data];
    };
    window.outcomeOf = async (work) => {
      try {
        return await work();
      } catch ({ code, message }) {
        return `${code} ${message}`;
      }
    };
  }),
);

for (const device of ['cpu', 'webgpu']) {
  test(`fromPixels takes each kind of source as it is at the call, on ${device}`, async ({ gw }) => {
    const results = await gw.evaluate(
      async (gw, [device, bytes]) => {
        await gw.init({ device });
        const canvas = canvasOf(bytes, 3);
        const image = Object.assign(new Image(), { src: canvas.toDataURL() });
        await image.decode();
        const offscreen = new OffscreenCanvas(3, 2);
        offscreen.getContext('2d').drawImage(canvas, 0, 0);
        const video = Object.assign(document.createElement('video'), {
          muted: true,
          srcObject: canvas.captureStream(),
        });
        // A canvas sends a frame only when it is drawn on.
        const redrawing = setInterval(() => canvas.getContext('2d').drawImage(image, 0, 0), 20);
        await video.play();
        clearInterval(redrawing);
        const sources = {
          canvas,
          image,
          offscreen,
          video,
          bitmap: await createImageBitmap(canvas),
          data: canvas.getContext('2d').getImageData(0, 0, 3, 2),
          frame: new VideoFrame(canvas, { timestamp: 0 }),
        };
        const tensors = Object.entries(sources).map(([name, source]) => [
          name,
          gw.browser.fromPixels(source),
        ]);
        for (const each of [canvas, offscreen]) each.getContext('2d').fillRect(0, 0, 3, 2);
        sources.data.data.fill(0);
        sources.bitmap.close();
        sources.frame.close();
        return Promise.all(tensors.map(async ([name, x]) => [name, await x.array()]));
      },
      [device, BYTES],
    );
    expect(results).toHaveLength(7);
    for (const [name, values] of results) expect(values, name).toEqual(COLORS);
  });
}

test('a source with no pixels to give is refused, and the engine goes on', async ({ gw, serve, app }) => {
  const outcomes = await gw.evaluate(
    async (gw, otherOrigin) => {
      const foreign = Object.assign(new Image(), { src: `${otherOrigin}/pixel.svg` });
      await foreign.decode();
      const closed = await createImageBitmap(new ImageData(1, 1));
      closed.close();
      const sources = [
        foreign,
        new Image(8, 8),
        document.createElement('video'),
        closed,
        { width: 1, height: 1 },
      ];
      const refusals = sources.map((source) => outcomeOf(() => gw.browser.fromPixels(source)));
      return Promise.all([...refusals, gw.add(1, 2).item()]);
    },
    await serve(app),
  );
  const notLoaded = expect.stringMatching(/^FAILED_PRECONDITION fromPixels: the source has no pixels/);
  expect(outcomes).toEqual([
    expect.stringMatching(/^INVALID_ARGUMENT fromPixels: the pixels come from another origin/),
    notLoaded,
    notLoaded,
    notLoaded,
    expect.stringMatching(/^INVALID_ARGUMENT fromPixels/),
    3,
  ]);
});

const WAYS = {
  'the CPU': async () => ({ device: 'cpu' }),
  'a software adapter': async () => ({ device: 'webgpu' }),
  'a GPU': async (gw) => ({ device: 'webgpu', worker: await workerAfter(gw, adapterThat(false)) }),
  'a GPU in compatibility mode': async (gw) => ({
    device: 'webgpu',
    limits: 'compatibility',
    worker: await workerAfter(gw, adapterThat(false)),
  }),
};

for (const [way, optionsOf] of Object.entries(WAYS)) {
  test(`draw shows a tensor on ${way}`, async ({ gw }) => {
    const seen = await gw.evaluate(
      async (gw, [options, colors]) => {
        await gw.init(options);
        const { draw } = gw.browser;
        const [kept, handed, taken] = [0, 1, 2].map(() =>
          document.body.appendChild(document.createElement('canvas')),
        );
        const image = gw.tensor(colors, null, 'int32');
        const seen = {};

        void draw(gw.zeros([300, 300]), kept);
        await draw(image.div(255), kept);
        seen.last = bytesOn(kept);
        kept.getContext('2d').fillRect(0, 0, 1, 1);
        seen.drawnOver = bytesOn(kept).slice(0, 8);

        await draw([[[1, 0, 0, 0.2]]], kept);
        seen.translucent = bytesOn(kept);
        await draw([[1]], kept, { imageOptions: { alpha: 0.2 } });
        seen.faded = bytesOn(kept);
        seen.failed = await outcomeOf(() => draw(image.gather(gw.tensor([7], [1], 'int32')), kept));
        seen.afterFailure = bytesOn(kept);

        await draw(gw.zeros([5, 5]), handed, { transfer: true });
        await draw(image, handed);
        while (handed.width !== 3) await gw.nextFrame();
        seen.handed = bytesOn(handed);
        taken.getContext('bitmaprenderer');
        seen.refusals = [
          await outcomeOf(() => draw(image, taken)),
          await outcomeOf(() => draw(image, kept, { transfer: true })),
        ];
        await gw.shutdown();
        seen.refusals.push(await outcomeOf(() => draw([[1]], handed)));
        return seen;
      },
      [await optionsOf(gw), COLORS],
    );
    expect(seen).toEqual({
      last: BYTES,
      drawnOver: [0, 0, 0, 255, 0, 255, 0, 255],
      translucent: [255, 0, 0, 51],
      faded: [255, 255, 255, 51],
      failed: expect.stringMatching(/^INVALID_ARGUMENT gather/),
      afterFailure: [255, 255, 255, 51],
      handed: BYTES,
      refusals: [/not 2d/, /has a context already/, /engine that has ended/].map((text) =>
        expect.stringMatching(text),
      ),
    });
  });
}

test('on a GPU, draw reads nothing back', async ({ gw }) => {
  const worker = await workerAfter(gw, adapterThat(false) + NO_READBACK);
  const bytes = await gw.evaluate(
    async (gw, [worker, colors]) => {
      await gw.init({ device: 'webgpu', worker });
      const canvas = document.createElement('canvas');
      await gw.browser.draw(gw.tensor(colors, null, 'int32'), canvas);
      return bytesOn(canvas);
    },
    [worker, COLORS],
  );
  expect(bytes).toEqual(BYTES);
});

test("draw shows a wide image from the page's own GPUDevice in compatibility mode", async ({ gw }) => {
  const seen = await gw.evaluate(async (gw, dist) => {
    const { initInThread } = await import(`${dist}/exchange.js`);
    const gpuDevice = await (
      await navigator.gpu.requestAdapter({ featureLevel: 'compatibility' })
    ).requestDevice();
    Object.defineProperty(gpuDevice, 'adapterInfo', {
      value: { description: 'Model 9', isFallbackAdapter: false },
    });
    await initInThread({ gpuDevice });
    const canvas = document.createElement('canvas');
    await gw.browser.draw(
      gw
        .range(0, 3 * 4093, 1, 'int32')
        .mod(251)
        .reshape([3, 4093]),
      canvas,
    );
    const wrong = bytesOn(canvas).filter((byte, i) => byte !== (i % 4 === 3 ? 255 : (i >> 2) % 251));
    return [gpuDevice.limits.maxComputeInvocationsPerWorkgroup, canvas.width, wrong.length];
  }, DIST);
  expect(seen).toEqual([128, 4093, 0]);
});
