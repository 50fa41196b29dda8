import type { Page } from '@playwright/test';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { model, value } from '../test/io/onnx/graphs.js';
import { button, drop, expect, status, test } from './support/demo.js';

const fromRoot = (path: string) => resolve(import.meta.dirname, '..', path);

async function give(page: Page, files: Record<string, Uint8Array | string>) {
  await drop(page.locator('h1'), files);
  await expect(page.locator('#model-name')).toHaveText(Object.keys(files)[0]);
  await expect(status(page)).toHaveText('Done');
}

test.beforeEach(({ page }) => page.goto('/demo/models/?device=cpu'));

test('the example runs on each device, and a folder takes its place and is kept', async ({ page }) => {
  await expect(page.getByRole('button', { pressed: true })).toContainText('T-shirt');
  await expect(page.locator('#times tr')).toHaveText([/^The CPU.* ms$/, /^WebGPU.* ms$/]);

  await page.locator('#model-folder').setInputFiles(fromRoot('test/io/samples/cnn'));
  await expect(page.locator('#inputs')).toContainText('float32 [?, 12, 12, 1]');
  await drop(page.locator('h1'), {
    'odd.onnx': model([value('x', [2])], ['a = Foo(x)', 'y = Bar(a)'], ['y']),
  });
  await expect(page.locator('#missing li')).toHaveText(['Bar', 'Foo']);
  await page.reload();
  await expect(page.locator('#model-name')).toHaveText('cnn');
  await expect(page.locator('#gradient-caption')).toContainText('The gradient of #');
});

test('the gradient lies on the pixels that the output depends on', async ({ page }) => {
  await give(page, {
    '<b>.onnx': model([value('x', [1, 3, 8, 8])], ['s = Mul(x, x)', 'y = ReduceSum(s)'], ['y']),
  });
  const halfWhite =
    '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"><rect x="4" width="4" height="8"/></svg>';
  await drop(page.locator('h1'), { 'half.svg': halfWhite });
  // Half of 3 x 8 x 8 values are 1, less a blurred edge. The slope of a square is zero at black.
  await expect(page.locator('#values button')).toHaveText(/^#0: [89]\d\./);
  const redAt = (x: number) =>
    page
      .locator('#gradient')
      .evaluate(
        (canvas: HTMLCanvasElement, x) => canvas.getContext('2d')!.getImageData(x, 4, 1, 1).data[0],
        x,
      );
  await expect.poll(async () => [await redAt(1), await redAt(6)]).toEqual([255, 0]);

  await give(page, { 'cnn.onnx': readFileSync(fromRoot('test/io/onnx/cnn.onnx')) });
  await expect(page.locator('#weights')).toHaveText('137');
  await expect(page.locator('#outputs')).toHaveText('logitsfloat32 [?, 5]');
});

test('a model whose sizes depend on values runs on the input that is typed', async ({ page }) => {
  await give(page, { 'search.onnx': model([value('x', ['n'])], ['y = NonZero(x)'], ['y']) });
  await page.getByLabel('The shape of x').fill('seven');
  await button(page, 'Run').click();
  await expect(page.locator('#problem')).toContainText('must be whole numbers');
  await page.getByLabel('The shape of x').fill('7');
  await button(page, 'Run').click();
  await expect(page.locator('#values')).toContainText('y [1, 7]');
  await page.getByLabel('The value of x').fill('0');
  await button(page, 'Run').click();
  await expect(page.locator('#values')).toHaveText('y [1, 0]: empty');
});
