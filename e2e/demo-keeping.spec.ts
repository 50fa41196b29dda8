// That the pages keep a visitor's work: across a reload, a change of device, a lost engine and a second tab.

import type { Page } from '@playwright/test';
import { button, chooseDevice, crashEngine, drop, expect, secondTab, status, test } from './support/demo.js';
import { SLOWEST } from './support/slow.js';

const progressOf = (page: Page) =>
  page.getByRole('progressbar').evaluate((bar: HTMLProgressElement) => bar.value);

async function trainPast(page: Page, action: string, fraction: number) {
  await button(page, action).click();
  await page.waitForFunction((least) => document.querySelector('progress')!.value > least, fraction);
  await button(page, 'Pause').click();
  await expect(status(page)).toHaveText('Paused');
  return progressOf(page);
}

for (const [name, address, details] of [
  ['Classifier', '/', {}],
  ['GPT', '/demo/gpt/', SLOWEST],
])
  test(`${name}: a tab goes on from the further run of another`, details, async ({ page }) => {
    await page.goto(`${address}?device=cpu`);
    const first = await trainPast(page, 'Train', 0);
    const tab = await secondTab(page);
    await expect(status(tab)).toHaveText('Paused');
    const further = await trainPast(tab, 'Resume', first + 0.06);

    const last = await trainPast(page, 'Resume', first);
    expect(last).toBeGreaterThanOrEqual(further);
    await expect.poll(() => progressOf(tab)).toBe(last);
    await page.reload();
    await expect.poll(() => progressOf(page)).toBe(last);
  });

test('Classifier: it has one accuracy, recovers from a crash, and keeps the drawing', async ({ page }) => {
  await page.goto('/?device=cpu');
  await trainPast(page, 'Train', 0.3);
  const [right, all] = (await page.locator('#confusion-summary').innerText())
    .replaceAll(',', '')
    .match(/\d+/g)!
    .map(Number);
  await expect(page.locator('#test-accuracy')).toHaveText(`${((100 * right) / all).toFixed(1)}%`);

  await crashEngine(page);
  await button(page, 'Test image').click();
  await expect(page.locator('#pad-verdict')).toHaveText('Most like: Pullover');
  await button(page, 'Clear').click();
  await expect(page.locator('#pad-verdict')).toHaveText('Draw a piece of clothing');

  await page.locator('#pad').click();
  await expect(page.locator('#pad-verdict')).toContainText('Most like');
  const answer = await page.locator('#probabilities').textContent();
  await page.reload();
  await expect(page.locator('#probabilities')).toHaveText(answer!);
});

test('GPT: the model stays with its text, and what it wrote goes with the model', async ({ page }) => {
  const [prompt, written] = [page.getByRole('textbox', { name: 'Prompt' }), page.locator('#continuation')];
  async function writeGreedily() {
    await page.getByRole('slider', { name: 'Temperature' }).fill('0');
    await page.getByRole('spinbutton').fill('20');
    await prompt.fill("I don't know");
    await button(page, 'Write').click();
    await expect(page.locator('#writing-speed')).toContainText('20 tokens');
    return written.textContent();
  }
  await page.goto('/demo/gpt/?device=cpu');
  const progress = await trainPast(page, 'Train', 0.035);
  const text = await writeGreedily();

  await button(page, 'Use Alice').click();
  await chooseDevice(page, 'cpu');
  await expect(written).toHaveText(text!);
  await page.getByRole('link', { name: 'Teach' }).click();
  await page.goBack();
  await expect(page.locator('#samples li')).not.toHaveCount(0);
  await chooseDevice(page, 'auto');
  await expect(status(page)).toHaveText('Paused');
  expect([await progressOf(page), await writeGreedily()]).toEqual([progress, text]);

  await page.getByRole('spinbutton').fill('10000');
  await button(page, 'Write').click();
  await page.getByRole('spinbutton').fill('');
  await button(page, 'Stop writing').click();
  await expect(button(page, 'Write')).toBeVisible();
  await expect(page.locator('#writing-speed')).not.toContainText('10,000');

  await page.locator('#own-text').fill('مرحبا بالعالم. '.repeat(100));
  await expect(page.locator('#own-text')).toHaveCSS('direction', 'rtl');
  await button(page, 'Use this text').click();
  await expect(page.locator('#text-notes')).toContainText('ready');
  await expect(written).toBeEmpty();
  await page.reload();
  await expect(page.locator('#text-summary')).toContainText('Your text');
  await button(page, 'Use Alice').click();
  await expect.poll(() => progressOf(page)).toBe(progress);
});

const svgOf = (colour: string) =>
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 30 10"><circle cx="15" cy="5" r="4" fill="${colour}"/></svg>`;

test('Teach: the pictures and the network are kept, and a network is marked once it is out of date', async ({
  page,
}) => {
  const card = (tab: Page, index: number) => tab.locator('.class').nth(index);
  async function expectVerdict(tab: Page, name: string) {
    await expect(tab.locator('main')).not.toHaveAttribute('inert');
    await drop(tab.locator('#trial'), { 'try.svg': svgOf('blue') });
    await expect(tab.locator('#verdict')).toHaveText(name);
  }
  await page.goto('/demo/teach/?device=cpu');
  await expect(page.locator('main')).not.toHaveAttribute('inert');
  for (const [index, colour] of ['red', 'blue'].entries()) {
    await card(page, index).getByRole('textbox').fill(colour);
    await drop(card(page, index), { 'wide.svg': svgOf(colour) });
    await expect(card(page, index).getByRole('figure')).toContainText('Only the middle square of “wide.svg”');
  }
  await button(page, 'Train').dblclick();
  await expect(status(page)).toContainText('Trained on 2 pictures');

  await page.reload();
  await expectVerdict(page, 'blue');
  await chooseDevice(page, 'auto');
  await expectVerdict(page, 'blue');
  await expect(status(page)).toContainText('Trained on 2 pictures');

  const tab = await secondTab(page);
  await card(tab, 1).getByRole('textbox').fill('green');
  await drop(card(tab, 0), { 'more.svg': svgOf('red') });
  await expect(card(page, 0).locator('.count')).toHaveText('2 of 100');
  await expect(card(page, 1).getByRole('textbox')).toHaveValue('green');
  await expect(page.locator('#out-of-date')).toBeVisible();
  await expectVerdict(page, 'blue');

  await drop(
    card(page, 0),
    Object.fromEntries(Array.from({ length: 98 }, (_, i) => [`${i}.svg`, svgOf('red')])),
  );
  await button(card(page, 0), 'Clear').click();
  await expect(button(card(page, 0), 'Clear')).toBeDisabled();
  for (const each of [page, tab]) await expect(card(each, 0).locator('.count')).toHaveText('0 of 100');
});

test('Playground: a draft outlasts Restore, and follows a second tab', async ({ page }) => {
  const editor = (tab: Page) => tab.getByRole('textbox', { name: 'Code' });
  await page.goto('/demo/playground/?device=cpu');
  await editor(page).fill('// mine');
  await button(page, 'Restore').click();
  await page.reload();
  await expect(editor(page)).toContainText('import');
  await button(page, 'Earlier draft').click();
  await expect(editor(page)).toHaveText('// mine');

  const tab = await secondTab(page);
  await editor(tab).press('ControlOrMeta+End');
  await tab.keyboard.type(' and more');
  await expect(editor(page)).toHaveText('// mine and more');
});

test('Simulation: the target stays where it was put', async ({ page }) => {
  await page.goto('/demo/simulation/?device=cpu');
  await expect(button(page, 'Start over')).toBeEnabled();
  await page.locator('#map').press('Shift+ArrowDown');
  const style = await page.locator('#target').getAttribute('style');
  await page.reload();
  await expect(page.locator('#target')).toHaveAttribute('style', style!);
});
