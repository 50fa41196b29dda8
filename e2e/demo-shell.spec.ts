// What surrounds every example: the links, the source, and the frame-time meter.

import { expect, test, type Page } from '@playwright/test';
import { readFileSync } from 'node:fs';
import { SLOW } from './support/slow.js';

const link = (page: Page, name: string) =>
  page.getByRole('navigation').getByRole('link', { name, exact: true });
const source = (page: Page) => page.getByRole('complementary', { name: 'Source' });

test(
  'on a phone, the links reach each example with the chosen device, and none scrolls sideways',
  SLOW,
  async ({ page }) => {
    await page.setViewportSize({ width: 360, height: 740 });
    await page.goto('/');
    await page.getByRole('combobox', { name: 'Device' }).selectOption('cpu');

    for (const name of [
      'Chat',
      'Models',
      'GPT',
      'Simulation',
      'Teach',
      'Playground',
      'Benchmark',
      'Classifier',
    ]) {
      await link(page, name).click();
      await expect(page).toHaveURL(
        `/${name === 'Classifier' ? '' : `demo/${name.toLowerCase()}/`}?device=cpu`,
      );
      await expect(link(page, name)).toHaveAttribute('aria-current', 'page');
      await expect(page.locator('#device-reason')).toHaveText('Why: it was asked for.');
      expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(360);

      expect((await link(page, name).boundingBox())!.height).toBeGreaterThanOrEqual(44);

      const [example, code] = [await page.getByRole('main').boundingBox(), await source(page).boundingBox()];
      expect(code!.y, name).toBeGreaterThan(example!.y + example!.height);
      const target = (await link(page, 'Classifier').getAttribute('href'))!;
      expect(new URL(target, page.url().replace(/:\d+\//, '$&base/')).pathname, name).toBe('/base/');
    }
  },
);

test('the source lies beside the example, and the keyboard shows each file as it is', async ({ page }) => {
  await page.goto('/?device=cpu');
  const [example, code] = [await page.getByRole('main').boundingBox(), await source(page).boundingBox()];
  expect(code!.x).toBeGreaterThan(example!.x + example!.width);
  await expect(page.locator('#frame-time')).toHaveText(/^\d+ ms$/);

  await source(page).getByRole('tab').first().focus();
  for (const [key, name] of [
    ['ArrowLeft', 'saving.ts'],
    ['ArrowLeft', 'evaluation.ts'],
    ['Home', 'model.ts'],
    ['ArrowRight', 'training.ts'],
  ]) {
    await page.keyboard.press(key);
    await expect(page.getByRole('tab', { name, selected: true })).toBeFocused();
    const file = readFileSync(new URL(`../demo/fashion-mnist/${name}`, import.meta.url), 'utf8');
    expect(await page.getByRole('tabpanel', { name }).textContent()).toBe(file);
  }
  await expect(source(page).locator('.hljs-keyword').first()).toHaveText('import');

  await page.keyboard.press('Tab');
  await page.keyboard.press('PageDown');
  await expect.poll(() => page.getByRole('tabpanel').evaluate((panel) => panel.scrollTop)).toBeGreaterThan(0);
});

test(
  'the meter shows a slow frame for a while, and no time that the tab was hidden',
  SLOW,
  async ({ page }) => {
    // The test gives the frames their times, so the machine's own speed plays no part.
    await page.addInitScript(() => {
      let now = 0;
      const waiting: FrameRequestCallback[] = [];
      window.requestAnimationFrame = (callback) => waiting.push(callback);
      window['runFrames'] = (count: number, ms: number) => {
        for (let frame = 0; frame < count; frame++) {
          now += ms;
          for (const callback of waiting.splice(0)) callback(now);
        }
      };
    });
    await page.goto('/?device=cpu');
    const meterAfter = async (script: string) => {
      await page.evaluate(script);
      return page.locator('.frame-meter b').allTextContents();
    };

    expect(await meterAfter('runFrames(50, 16)')).toEqual(['16 ms', '16 ms']);
    expect(await meterAfter('runFrames(1, 400), runFrames(100, 8)')).toEqual(['8 ms', '400 ms']);
    await expect(page.locator('.frame-meter polyline')).toHaveAttribute('points', /,34 .*,0 .*,42$/);
    expect(await meterAfter('runFrames(700, 8)')).toEqual(['8 ms', '8 ms']);

    await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
    expect(await meterAfter('runFrames(1, 60_000), runFrames(50, 8)')).toEqual(['8 ms', '8 ms']);
  },
);

test("the engine's panel shows live figures, a profile and the live tensors", async ({ page }) => {
  const figure = (title: string) => page.locator(`#engine dt:text-is("${title}") + dd`);
  const click = (name: string) => page.getByRole('button', { name, exact: true }).click();
  async function saved(name: string) {
    const [download] = await Promise.all([page.waitForEvent('download'), click(name)]);
    return readFileSync(await download.path(), 'utf8');
  }
  await page.goto('/demo/gpt/?device=cpu');
  await page.getByText('Inside the engine').click();
  await expect(figure('Kernels a second')).toHaveText('0');

  await click('Track tensors');
  await click('Train');
  for (const title of ['Ops a second', 'Kernels a second', 'Live values'])
    await expect(figure(title)).toHaveText(/^[1-9]/);
  await expect(page.locator('#leaks')).toContainText(/gather, at /);
  await click('Profile a second');
  await expect(page.locator('#profile')).toContainText('(MatMul)');
  expect(JSON.parse(await saved('Save trace for Perfetto')).traceEvents.length).toBeGreaterThan(100);
  expect(await saved('Save metrics')).toMatch(/^gradwire_dispatches_total\{device="cpu"\} [1-9]/m);
});
