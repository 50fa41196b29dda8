import type { Page } from '@playwright/test';
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { imageFile, labelFile } from '../test/demo/idx-bytes.js';
import { button, drop as dropOn, expect, test } from './support/demo.js';
import { SLOW, SLOWEST } from './support/slow.js';

const textOf = (page: Page, id: string) => page.locator(`#${id}`).innerText();
const progressOf = (page: Page) =>
  page.getByRole('progressbar').evaluate((bar: HTMLProgressElement) => bar.value);
const notes = (page: Page) => page.locator('#file-notes');

/** It looks at every frame, because a whole run on the CPU takes only seconds. */
const trainPast = (page: Page, fraction: number) =>
  page.waitForFunction((least) => document.querySelector('progress')!.value > least, fraction);

const deviceSelect = (page: Page) => page.getByRole('combobox', { name: 'Device' });

/** The CPU is the default here, because it is far quicker than a software adapter. */
async function open(page: Page, address = '/?device=cpu') {
  await page.goto(address);
  await expect(page.getByRole('status')).toHaveText('Ready');
}

const drop = (page: Page, files: Record<string, Buffer>) => dropOn(page.locator('h1'), files);

/** The engine meets WebGPU in its worker, so that is where a test has to take it away. */
const beforeWorkerStarts = (page: Page, code: string) =>
  page.addInitScript((code) => {
    const createObjectURL = URL.createObjectURL;
    URL.createObjectURL = (script: Blob) => createObjectURL(new Blob([code, script], { type: script.type }));
  }, code);

const removeWebGpu = (page: Page) => beforeWorkerStarts(page, 'delete WorkerNavigator.prototype.gpu;');

/** Serves the page as a plain static host does. */
const removeIsolation = (page: Page) =>
  page.route(
    ({ pathname }) => pathname === '/',
    async (route) => {
      const response = await route.fetch();
      const kept = Object.entries(response.headers()).filter(([name]) => !name.startsWith('cross-origin-'));
      await route.fulfill({ response, headers: Object.fromEntries(kept) });
    },
  );

async function expectToHaveLearned(page: Page) {
  expect(parseFloat(await textOf(page, 'test-accuracy'))).toBeGreaterThan(80);
  expect(parseFloat(await textOf(page, 'training-loss'))).toBeLessThan(0.7);
  expect(await page.locator('#gallery .right').count()).toBeGreaterThan(14);
}

async function trainToTheEnd(page: Page) {
  await button(page, 'Train').click();
  await expect(page.getByRole('status')).toHaveText('Done', { timeout: 100_000 });
  await expectToHaveLearned(page);
}

async function trainAndPause(page: Page, fraction = 0) {
  await button(page, 'Train').click();
  await trainPast(page, fraction);
  await button(page, 'Pause').click();
  await expect(page.getByRole('status')).toHaveText('Paused');
}

const confusionsOf = (page: Page) =>
  page
    .getByRole('table', { name: 'Confusion matrix' })
    .evaluate((table: HTMLTableElement) =>
      [...table.tBodies[0].rows].map((row) =>
        [...row.cells].slice(1).map((cell) => Number(cell.textContent)),
      ),
    );

/** All that the page shows of a run. */
const resultsOf = async (page: Page) => ({
  progress: await progressOf(page),
  texts: await page.locator('#test-accuracy, #training-loss, #time, #gallery').allInnerTexts(),
  confusions: await confusionsOf(page),
  curve: await page.locator('#loss-plot canvas').evaluate((plot: HTMLCanvasElement) => plot.toDataURL()),
});

const pad = (page: Page) => page.getByRole('application', { name: 'Drawing pad' });
const verdict = (page: Page) => page.locator('#pad-verdict');

/** The grey at a place on the pad, whose sides are 28 long. */
const greyAt = (page: Page, x: number, y: number) =>
  page
    .locator('#pad')
    .evaluate(
      (pad: HTMLCanvasElement, [x, y]) => pad.getContext('2d')!.getImageData(10 * x, 10 * y, 1, 1).data[0],
      [x, y],
    );

async function drawWithMouse(page: Page, points: number[][]) {
  await pad(page).scrollIntoViewIfNeeded();
  const box = (await pad(page).boundingBox())!;
  for (const [index, [x, y]] of points.entries()) {
    await page.mouse.move(box.x + (x / 28) * box.width, box.y + (y / 28) * box.height);
    if (index === 0) await page.mouse.down();
  }
  await page.mouse.up();
}

const TEST_LABELS = gunzipSync(
  readFileSync(new URL('../demo/fashion-mnist/data/test-labels.gz', import.meta.url)),
).subarray(8);

/** Runs in the page. The demo's build for tests has `gradwire/io` at this path. */
const IMPORT_IO = `const io = await import('/src/io.js'); const [uri] = await io.files.glob('indexeddb://fashion-mnist/*');`;

test('one click trains the network on the CPU, with threads', async ({ page }) => {
  await open(page);
  await expect(page.locator('#device')).toHaveText(/the CPU with \d+ threads/);
  await expect(page.locator('#device-reason')).toHaveText('Why: it was asked for.');
  await trainToTheEnd(page);
  const results = await resultsOf(page);

  await test.step('the confusion matrix agrees with the labels and the accuracy', async () => {
    const sumOf = (counts: number[]) => counts.reduce((sum, count) => sum + count);
    const { confusions } = results;
    expect(confusions.map(sumOf)).toEqual(
      confusions.map((_, label) => TEST_LABELS.filter((each) => each === label).length),
    );
    const right = sumOf(confusions.map((row, label) => row[label]));
    expect(Math.abs((100 * right) / TEST_LABELS.length - parseFloat(results.texts[0]))).toBeLessThan(0.06);
    await expect(page.getByRole('rowheader')).toHaveText(
      await page.getByRole('columnheader').allTextContents(),
    );
  });

  await test.step('a reload shows the same run', async () => {
    await page.reload();
    await expect(page.getByRole('status')).toHaveText('Done');
    expect(await resultsOf(page)).toEqual(results);
  });

  await test.step('on the pad, a test image gets the answer that it has in the gallery', async () => {
    for (const [index, name] of ['Ankle boot', 'Pullover'].entries()) {
      await expect(verdict(page)).toHaveText(`Most like: ${name}`);
      const probability = await page.locator('#gallery .detail').nth(index).innerText();
      await expect(page.locator('#probabilities .best')).toHaveText(name + probability);
      await button(page, 'Test image').click();
    }
  });

  await test.step('a drawing is named, and leaves no tensor', async () => {
    await button(page, 'Clear').click();
    await drawWithMouse(page, [
      [9, 1],
      [19, 1],
      [19, 27],
      [17, 27],
      [16, 3],
      [14, 8],
      [12, 3],
      [11, 27],
      [9, 27],
      [9, 1],
    ]);
    await expect(verdict(page)).toHaveText('Most like: Trouser');
  });

  await test.step('Reset forgets the run', async () => {
    await button(page, 'Reset').click();
    await expect(page.getByRole('status')).toHaveText('Ready');
    await expect(page.locator('#tensors')).toHaveText('0');
    await expect(verdict(page)).toContainText('Train the network');
    expect(await page.evaluate(`(async () => { ${IMPORT_IO} return uri; })()`)).toBeUndefined();
  });
});

test(
  'with no WebGPU and no isolation it says so, trains on one thread, and goes on after a reload',
  SLOWEST,
  async ({ page }) => {
    await removeWebGpu(page);
    await removeIsolation(page);
    await open(page, '/');
    await expect(deviceSelect(page)).toHaveValue('auto');
    await expect(page.locator('#device')).toHaveText('Running on the CPU with 1 thread.');
    await expect(page.locator('#device-reason')).toContainText(/WebGPU.*cross-origin isolation headers/);
    await trainAndPause(page, 0.25);
    const results = await resultsOf(page);

    await page.reload();
    await expect(page.getByRole('status')).toHaveText('Paused');
    expect(await resultsOf(page)).toEqual(results);
    await button(page, 'Resume').click();
    await page.waitForFunction(
      (before) => document.querySelector('progress')!.value !== before,
      results.progress,
    );
    expect(await progressOf(page)).toBeGreaterThan(results.progress);
    await expect(page.getByRole('status')).toHaveText('Done', { timeout: 100_000 });
    await expectToHaveLearned(page);
  },
);

test('a damaged or mismatched save is explained, and training starts afresh', SLOW, async ({ page }) => {
  await open(page);
  for (const [change, cause] of [
    [
      'const bytes = await io.files.read(uri); bytes[bytes.length >> 1] ^= 1; await io.files.write(uri, bytes);',
      /checksum/,
    ],
    ['await io.saveCheckpoint(uri, { variables: {} });', /does not match.*convolution\.kernel/s],
  ] as const) {
    await trainAndPause(page);
    await expect(page.getByRole('alert')).toBeHidden();
    await page.evaluate(`(async () => { ${IMPORT_IO} ${change} })()`);
    await open(page);
    await expect(page.getByRole('alert')).toContainText('The saved run cannot be used');
    await expect(page.getByRole('alert')).toContainText(cause);
    await expect(page.locator('#tensors')).toHaveText('0');
  }
});

test('it trains on WebGPU, in memory that stays flat', SLOWEST, async ({ page }) => {
  test.slow();
  await open(page, '/?device=webgpu');
  await expect(page.locator('#device')).toContainText('Running on WebGPU');
  await button(page, 'Train').click();

  // By the first test, every kernel has run and the pool has every size.
  await trainPast(page, 0.3);
  const shown = async () => [await textOf(page, 'device-memory'), await textOf(page, 'tensors')];
  const memory = await shown();
  await trainPast(page, 0.55);

  // The figures lag, and may still be those from the end of the first epoch, where no batch is in flight.
  await expect.poll(shown).toEqual(memory);
  await expectToHaveLearned(page);
});

test(
  'a change of device pauses the run and takes it along, and the address keeps the choice',
  SLOWEST,
  async ({ page }) => {
    await open(page);
    await button(page, 'Train').click();
    await trainPast(page, 0);

    for (const choice of ['webgpu', 'auto', 'cpu', 'webgpu']) await deviceSelect(page).selectOption(choice);
    await expect(page.getByRole('status')).toHaveText('Paused');
    await expect(page.locator('#device')).toContainText('Running on WebGPU');
    const pausedAt = await progressOf(page);
    expect(pausedAt).toBeGreaterThan(0);
    await button(page, 'Resume').click();
    await trainPast(page, pausedAt);

    await page.reload();
    await expect(deviceSelect(page)).toHaveValue('webgpu');
    await deviceSelect(page).selectOption('auto');
    await expect(page).toHaveURL('/');
  },
);

test('the keyboard pauses, resumes and resets, and a reset leaves no tensor', SLOW, async ({ page }) => {
  await open(page);
  await page.getByText('Inside the engine').focus();
  await page.keyboard.press('Tab');
  await expect(button(page, 'Train')).toBeFocused();
  await page.keyboard.press('Enter');
  await trainPast(page, 0);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('status')).toHaveText('Paused');
  const pausedAt = await progressOf(page);
  // Several reports would come in this time, if the pause did not hold.
  await page.waitForTimeout(300);
  expect(await progressOf(page)).toBe(pausedAt);

  await page.keyboard.press('Enter');
  await trainPast(page, pausedAt);
  await expect(page.locator('#tensors')).not.toHaveText('0');

  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await expect(button(page, 'Train')).toBeFocused();
  await expect(page.locator('#tensors')).toHaveText('0');
  await expect(page.locator('#training-loss')).toHaveText('–');
  await expect(page.locator('#gallery .right')).toHaveCount(0);
  expect(await progressOf(page)).toBe(0);
});

test(
  'files that are dropped and picked in turn replace the data, and train the same way twice',
  SLOW,
  async ({ page }) => {
    await open(page);
    await button(page, 'Train').click();
    await trainPast(page, 0);

    await drop(page, {
      't10k-labels-idx1-ubyte (1).gz': gzipSync(labelFile(7)),
      'train-images.idx3-ubyte': imageFile(90),
    });
    await expect(notes(page)).toContainText(
      'train-images.idx3-ubyte holds 90 images, but no file holds 90 labels',
    );
    await page.getByLabel('Choose files').setInputFiles([
      { name: 'a', mimeType: 'application/gzip', buffer: gzipSync(imageFile(7)) },
      { name: 'unpacked.gz', mimeType: 'application/gzip', buffer: labelFile(90) },
    ]);
    await expect(page.locator('#data-summary')).toHaveText('Your files: 90 training and 7 test images');
    await expect(page.locator('#gallery li')).toHaveCount(7);
    await expect(page.locator('#tensors')).toHaveText('0');

    const losses = [];
    for (const name of ['Train', 'Train again']) {
      await button(page, name).dblclick();
      await expect(page.getByRole('status')).toHaveText('Done');
      losses.push(await textOf(page, 'training-loss'));
    }
    expect(losses[0]).toMatch(/^\d\.\d+$/);
    expect(losses[1]).toBe(losses[0]);

    await page.reload();
    await expect(page.locator('#training-loss')).toHaveText(losses[0]);
    await button(page, 'Use the subset').click();
    await expect(page.locator('#data-summary')).toContainText('10,000 training');
  },
);

test('bad files are named, as text, and cost neither the run nor the good files', SLOW, async ({ page }) => {
  await open(page);
  await button(page, 'Train').click();
  await drop(page, {
    '<img src=x>.gz': Buffer.from('not data'),
    'cut.gz': gzipSync(imageFile(50)).subarray(0, -30),
    'padded.gz': gzipSync(Buffer.concat([labelFile(50), Buffer.alloc(50e6)])),
    'good.gz': gzipSync(labelFile(50)),
  });
  await expect(notes(page).locator('.bad')).toHaveText([
    '<img src=x>.gz is not an idx file.',
    /^cut\.gz is a damaged or truncated gzip file/,
    /^padded\.gz holds more than the 50 labels/,
  ]);
  await expect(notes(page)).toContainText('good.gz holds 50 labels');
  await expect(page.locator('#data-summary')).toContainText('10,000 training');
  await trainPast(page, Math.min(await progressOf(page), 0.99));
});

test.describe('on a phone', () => {
  test.use({ viewport: { width: 360, height: 740 }, hasTouch: true });

  test('the pad takes a finger and keys, and nothing scrolls sideways', SLOW, async ({ page }) => {
    await open(page);
    await button(page, 'Clear').tap();
    const { width } = (await pad(page).boundingBox())!;
    await pad(page).tap({ position: { x: width / 4, y: width / 4 } });
    expect([await greyAt(page, 7, 7), await greyAt(page, 11, 7)]).toEqual([204, 0]);

    // The pen goes on from the finger's place.
    const keys = (key: string, count: number) => Array<string>(count).fill(key);
    for (const key of ['Space', ...keys('ArrowRight', 4), 'Space', ...keys('ArrowDown', 4)])
      await pad(page).press(key);
    expect([await greyAt(page, 11, 7), await greyAt(page, 11, 11)]).toEqual([204, 0]);

    await page.getByLabel('Erase').check();
    await drawWithMouse(page, [[7, 7]]);
    expect([await greyAt(page, 7, 7), await greyAt(page, 11, 7)]).toEqual([0, 204]);

    await drop(page, { ['long'.repeat(50)]: Buffer.from('not data') });
    await expect(notes(page)).toContainText('is not an idx file');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });
});

test('where nothing can be saved, it says so and trains all the same', SLOW, async ({ page }) => {
  await page.addInitScript(() => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException('The quota has been exceeded.', 'QuotaExceededError');
    };
  });
  await open(page);
  await trainAndPause(page, 0.02);
  await expect(page.locator('#save-note')).toContainText('Not saved');
});

test('a failed download is reported', async ({ page }) => {
  await page.route('**/train-images*.gz', (route) => route.fulfill({ status: 404 }));
  await page.goto('/');
  await expect(page.getByRole('alert')).toContainText(/train-images.* gave HTTP status 404/);
  await expect(button(page, 'Train')).toBeDisabled();
});

test('asking for WebGPU where there is none is explained, and another choice works', async ({ page }) => {
  await removeWebGpu(page);
  await page.goto('/?device=webgpu');
  await expect(page.getByRole('alert')).toContainText('WebGPU is not available here. Choose another device');
  await expect(page.locator('#gallery li')).toHaveCount(24);
  await expect(button(page, 'Train')).toBeDisabled();

  await deviceSelect(page).selectOption('auto');
  await button(page, 'Train').click();
  await trainPast(page, 0);
  await expect(page.getByRole('alert')).toBeHidden();
});

test('an unknown device in the address means Automatic', async ({ page }) => {
  await open(page, '/?device=bogus');
  await expect(deviceSelect(page)).toHaveValue('auto');
});

test(
  'training goes on by itself after its worker dies, and ends as it would have',
  SLOWEST,
  async ({ page }) => {
    const results = [];
    for (const isHarmed of [false, true]) {
      await open(page);
      await button(page, 'Train').click();
      await trainPast(page, 0.1);
      if (isHarmed) await page.workers()[0].evaluate('setTimeout(close)');
      await expect(page.getByRole('status')).toHaveText('Done', { timeout: 120_000 });
      await expect(page.getByRole('alert')).toBeHidden();
      await expect(page.locator('#engine dd').last()).toHaveText(String(Number(isHarmed)));
      results.push(await page.locator('#confusions').innerText());
      await button(page, 'Reset').click();
      await expect(page.getByRole('status')).toHaveText('Ready');
    }
    expect(results[1]).toBe(results[0]);
  },
);
