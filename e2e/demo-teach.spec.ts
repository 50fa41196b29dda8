import type { Locator, Page } from '@playwright/test';
import { button, drop, expect, test } from './support/demo.js';
import { seed } from './support/seed.js';
import { SLOWEST } from './support/slow.js';

type Shape = 'disc' | 'cross' | 'bars';

interface Drawing {
  shape: Shape;
  seed: number;
  width?: number;
  height?: number;
  isTransparent?: boolean;
}

declare global {
  function paint(canvas: HTMLCanvasElement, drawing: Drawing): void;
  var camera: { shape: Shape; streams: MediaStream[] };
}

/** Colour, size and place are random, so only the shape tells the classes apart. */
function installPainter() {
  globalThis.paint = (canvas, { shape, seed, width = 160, height = 120, isTransparent }) => {
    let draws = 0;
    const between = (from, to) =>
      from + (to - from) * (Math.abs(Math.sin(seed * 99.7 + ++draws) * 43758.5) % 1);
    const context = Object.assign(canvas, { width, height }).getContext('2d')!;
    context.fillStyle = `hsl(${between(0, 360)} 40% 90%)`;
    if (!isTransparent) context.fillRect(0, 0, width, height);
    const side = Math.min(width, height);
    context.translate(width / 2 + side * between(-0.1, 0.1), height / 2 + side * between(-0.1, 0.1));
    const scale = side * between(0.22, 0.32);
    context.scale(scale, scale);
    context.fillStyle = `hsl(${between(0, 360)} 60% 25%)`;
    const outlines = {
      disc: 'M-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0',
      cross: 'M-1-.2h2v.4h-2zM-.2-1h.4v2h-.4z',
      bars: 'M-1-1h2v.4h-2zM-1-.2h2v.4h-2zM-1 .6h2v.4h-2z',
    };
    context.fill(new Path2D(outlines[shape]));
  };
}

/** A camera that films the shape that `camera.shape` names. */
function installCamera() {
  globalThis.camera = { shape: 'disc', streams: [] };
  navigator.mediaDevices.getUserMedia = async () => {
    const canvas = document.createElement('canvas');
    let seed = 0;
    setInterval(() => paint(canvas, { shape: camera.shape, seed: seed++ }), 40);
    camera.streams.push(canvas.captureStream());
    return camera.streams.at(-1)!;
  };
}

const card = (page: Page, index: number) => page.locator('.class').nth(index);
const thumbnails = (card: Locator) => card.locator('.thumbnails canvas');
const pick = (within: Locator, files) => within.locator('input[type=file]').setInputFiles(files);
const file = (name: string, buffer: Buffer) => ({ name, buffer, mimeType: 'image/png' });
const bytesOf = (dataUrl: string) => Buffer.from(dataUrl.split(',')[1], 'base64');

async function open(page: Page) {
  await page.addInitScript(installPainter);
  await page.goto('/demo/teach/?device=cpu');
  await expect(page.getByRole('status')).toHaveText('“Class 1” needs pictures.');
  await expect(page.locator('main')).not.toHaveAttribute('inert');
}

async function images(page: Page, drawings: Drawing[]) {
  const urls = await page.evaluate((drawings) => {
    const canvas = document.createElement('canvas');
    return drawings.map((drawing) => (paint(canvas, drawing), canvas.toDataURL()));
  }, drawings);
  return urls.map((url, i) => file(`${drawings[i].shape}-${drawings[i].seed}.png`, bytesOf(url)));
}

async function train(page: Page) {
  await seed(page);
  await button(page, 'Train').click();
  await expect(page.getByRole('status')).toContainText('Trained on', { timeout: 90_000 });
}

const liveTensors = (page: Page) =>
  page.evaluate(async (url) => (await import(url)).memory().numTensors, '/src/hosts.js');

test('it learns three classes from files, and tells unseen images apart', SLOWEST, async ({ page }) => {
  await open(page);
  await button(page, 'Add a class').click();
  const names = { disc: '<b>Disc</b>', cross: 'Cross & co', bars: 'Bars' };
  const shapes = Object.keys(names) as Shape[];
  for (const [index, shape] of shapes.entries()) {
    await card(page, index).getByRole('textbox').fill(names[shape]);
    const files = await images(
      page,
      Array.from({ length: 16 }, (_, i) => ({ shape, seed: 16 * index + i })),
    );
    if (index > 0) await pick(card(page, index), files);
    else await drop(card(page, index), Object.fromEntries(files.map(({ name, buffer }) => [name, buffer])));
    await expect(thumbnails(card(page, index))).toHaveCount(16);
  }
  await train(page);

  const forms = [{}, { width: 90, height: 400 }, { width: 1300, height: 700 }, { isTransparent: true }];
  const unseen = shapes.flatMap((shape) => forms.map((form, i) => ({ shape, seed: 100 + i, ...form })));
  let right = 0;
  for (const [index, image] of (await images(page, unseen)).entries()) {
    await pick(page.locator('#trial'), image);
    await page.waitForFunction(
      (name) => document.querySelector('#subject')!.textContent === name,
      image.name,
    );
    if ((await page.locator('#verdict').textContent()) === names[unseen[index].shape]) right++;
  }
  // Chance gives 4 of the 12.
  expect(right).toBeGreaterThanOrEqual(10);
  await expect(page.locator('#scores li').first()).toContainText('<b>Disc</b>');

  await button(card(page, 2), 'Remove class').click();
  await expect(page.locator('#out-of-date')).toBeVisible();
  const tensors = await liveTensors(page);
  await button(page, 'Train').click();
  await button(page, 'Stop').click();
  await expect(page.getByRole('status')).toHaveText('The classes have changed. Train again.');
  expect(await liveTensors(page)).toBe(tensors);
});

test('it learns from the camera, and then follows it live', SLOWEST, async ({ page }) => {
  await page.addInitScript(installCamera);
  await open(page);
  expect(await page.evaluate(() => camera.streams.length)).toBe(0);
  await button(page, 'Turn camera on').click();
  const film = (shape: Shape) => page.evaluate((shape) => (camera.shape = shape), shape);
  const recorded = (index: number) => thumbnails(card(page, index)).nth(9).waitFor({ state: 'attached' });

  await button(card(page, 0), 'Hold to record').click();
  await expect(thumbnails(card(page, 0))).not.toHaveCount(0);
  await page.mouse.down();
  await recorded(0);
  await page.mouse.up();

  await film('bars');
  await page.locator('video').evaluate(async (video: HTMLVideoElement) => {
    for (let frame = 0; frame < 3; frame++)
      await new Promise((shown) => video.requestVideoFrameCallback(shown));
  });
  await button(card(page, 1), 'Hold to record').focus();
  await page.keyboard.down('Space');
  await recorded(1);
  await page.keyboard.up('Space');
  await train(page);

  // A guess could match one frame by luck, so it has to hold over several.
  const verdicts = () =>
    page.locator('video').evaluate(async (video: HTMLVideoElement) => {
      const seen = new Set();
      for (let frame = 0; frame < 8; frame++) {
        await new Promise((shown) => video.requestVideoFrameCallback(shown));
        seen.add(document.querySelector('#verdict')!.textContent);
      }
      return [...seen];
    });
  await expect.poll(verdicts).toEqual(['Class 2']);
  const tensors = await liveTensors(page);
  await film('disc');
  await expect.poll(verdicts).toEqual(['Class 1']);

  await button(page, 'Turn camera off').click();
  expect(await page.evaluate(() => camera.streams.map(({ active }) => active))).toEqual([false]);
  await expect(page.locator('#verdict')).toContainText('Turn on the camera');
  expect(await liveTensors(page)).toBe(tensors);
});

test(
  'with the camera refused, it takes good files as they are seen and names bad ones',
  SLOWEST,
  async ({ page }) => {
    await page.addInitScript(() => {
      navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotAllowedError'));
    });
    await open(page);
    await button(page, 'Turn camera on').click();
    await expect(page.locator('#camera-note')).toHaveText(/The camera was refused.*Image files still work/);
    await expect(button(card(page, 0), 'Hold to record')).toBeDisabled();

    // Its left half is red, and the rest is transparent, which JPEG stores as black.
    const halfRed = async (width: number, height: number, type: string) =>
      bytesOf(
        await page.evaluate(
          ({ type, ...size }) => {
            const canvas = Object.assign(document.createElement('canvas'), size);
            Object.assign(canvas.getContext('2d')!, { fillStyle: 'red' }).fillRect(
              0,
              0,
              size.width / 2,
              size.height,
            );
            return canvas.toDataURL(type);
          },
          { width, height, type },
        ),
      );
    const [png, jpeg] = [await halfRed(30, 20, 'image/png'), await halfRed(1200, 800, 'image/jpeg')];
    // An APP1 segment with one tag: orientation 6, a quarter turn clockwise.
    const exif = Buffer.from(
      'ffe100224578696600004d4d002a00000008000101120003000000010006000000000000',
      'hex',
    );
    const vast = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" width="20000" height="20000"/>');
    await pick(card(page, 0), [
      file('<img src=x>.png', Buffer.from('not an image')),
      file('transparent.png', png),
      file('heavy.png', Buffer.alloc(25_100_000)),
      { ...file('vast.svg', vast), mimeType: 'image/svg+xml' },
      file('turned.jpg', Buffer.concat([jpeg.subarray(0, 2), exif, jpeg.subarray(2)])),
    ]);
    await expect(thumbnails(card(page, 0))).toHaveCount(2);
    await expect(card(page, 0).getByRole('listitem')).toHaveText([
      /^“<img src=x>.png” is refused: it is damaged, or not an image/,
      '“heavy.png” is refused: it has 25.1 MB, and the limit is 25 MB.',
      '“vast.svg” is refused: it has 20,000 by 20,000 pixels, and the limit is 120 megapixels.',
    ]);

    const corners = (name: string) =>
      button(page, `Remove ${name}`)
        .locator('canvas')
        .evaluate((canvas: HTMLCanvasElement) =>
          [
            [4, 4],
            [43, 4],
            [4, 43],
            [43, 43],
          ].map(([x, y]) => {
            const [red, green] = canvas.getContext('2d')!.getImageData(x, y, 1, 1).data;
            return green > 128 ? 'white' : red > 128 ? 'red' : 'black';
          }),
        );
    await expect.poll(() => corners('transparent.png')).toEqual(['red', 'white', 'red', 'white']);
    await expect.poll(() => corners('turned.jpg')).toEqual(['red', 'red', 'black', 'black']);

    await pick(
      card(page, 0),
      Array.from({ length: 101 }, (_, i) => file(`${i}.png`, png)),
    );
    await expect(card(page, 0).getByRole('listitem')).toHaveText(
      '“98.png” and 2 more are left out: a class holds 100 pictures.',
    );
    await button(page, 'Remove 97.png').click();
    await expect(card(page, 0).locator('.count')).toHaveText('99 of 100');

    await drop(page.locator('h1'), { 'stray.png': png });
    await expect(page.locator('#failure')).toContainText('Drop images on a class');
    await button(card(page, 0), 'Clear').click();
    expect(await liveTensors(page)).toBe(0);
  },
);
