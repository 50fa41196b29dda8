import type { Page } from '@playwright/test';
import { button, expect, status, test } from './support/demo.js';
import { seed } from './support/seed.js';

const numberIn = async (page: Page, id: string) => parseFloat(await page.locator(`#${id}`).innerText());

const pick = (page: Page, name: string, buffer: Buffer) =>
  page.locator('#file-input').setInputFiles({ name, buffer, mimeType: 'text/plain' });

async function write(page: Page, prompt: string, count: number) {
  await page.getByRole('textbox', { name: 'Prompt' }).fill(prompt);
  await page.getByRole('spinbutton', { name: 'Characters' }).fill(String(count));
  await button(page, 'Write').click();
  await expect(page.locator('#writing-speed')).toContainText(`${count} tokens`);
  return (await page.locator('#continuation').textContent())!;
}

test.beforeEach(async ({ page }) => {
  await page.goto('/demo/gpt/?device=cpu');
  await expect(status(page)).toHaveText('Ready');
  await seed(page);
});

test('the GPT learns the embedded text, pauses, stops and leaks nothing', async ({ page }) => {
  await button(page, 'Train').click();
  await expect(page.locator('#samples li').last()).toContainText('Epoch 1Alice was');
  await button(page, 'Pause').click();
  await expect(status(page)).toHaveText('Paused');
  // The frequencies of the characters alone give 3.1.
  expect(await numberIn(page, 'test-loss')).toBeLessThan(2.7);

  // A read waits for the steps under way, and none may follow them.
  await write(page, 'The Queen', 40);
  const position = await page.locator('#position').innerText();
  const tensors = await page.locator('#tensors').innerText();
  expect(await write(page, 'The Mouse', 200)).toMatch(/^The Mouse[^]{200}$/);
  await expect(page.locator('#tensors')).toHaveText(tensors);
  await expect(page.locator('#position')).toHaveText(position);

  await button(page, 'Resume').click();
  await expect(page.locator('#position')).not.toHaveText(position);
  await button(page, 'Stop').click();
  await expect(status(page)).toHaveText('Stopped');
  await pick(page, 'other.txt', Buffer.from('ab'.repeat(500)));
  await expect(page.locator('#tensors')).toHaveText('0');
});

test("the GPT continues the pattern of a visitor's text, past its context, and bad input loses nothing", async ({
  page,
}) => {
  // Only the characters before a 🐇 tell what follows it.
  const verse = '<b>🐇 兔子🐇é</b>🐇\n';
  await page.locator('#own-text').fill(verse.repeat(100));
  await button(page, 'Use this text').click();
  await expect(page.locator('#text-summary')).toHaveText('Your text: 1,500 characters, 10 different');
  await button(page, 'Train').click();
  await expect.poll(() => numberIn(page, 'test-loss'), { intervals: [50] }).toBeLessThan(0.1);
  await button(page, 'Stop').click();

  const notes = page.locator('#text-notes');
  await pick(page, '<i>photo.png', Buffer.from('89504e470d0a1a0a0000000d', 'hex'));
  await expect(notes).toHaveText('<i>photo.png was not used. It holds binary data, not plain text.');
  await pick(page, 'huge.txt', Buffer.alloc(4_100_000, 'a'));
  await expect(notes).toContainText('It has 4.1 MB, and the limit is 4.0 MB');

  await pick(page, 'latin.txt', Buffer.from('one\ncaf\xe9', 'latin1'));
  await expect(notes).toContainText('Line 2 has bytes that are not UTF-8');

  await page.getByRole('slider', { name: 'Temperature' }).fill('0');
  // Few training windows start where a short prompt does, so the model needs a whole verse to find its place.
  expect(await write(page, verse.trim(), 136)).toBe(verse.repeat(10));

  await page.getByRole('textbox', { name: 'Prompt' }).fill('🐇🐈');
  await page.keyboard.press('Enter');
  await expect(page.locator('#prompt-problem')).toContainText('which lacks "🐈".');
  expect(await page.locator('#continuation').textContent()).toBe(verse.repeat(10));

  // The same text, as Notepad saves it.
  await pick(page, 'wide.txt', Buffer.from(`\uFEFF${verse.replace('\n', '\r\n').repeat(100)}`, 'utf16le'));
  await expect(page.locator('#text-summary')).toHaveText('wide.txt: 1,500 characters, 10 different');
});

test('the GPT goes on training and writing after its worker dies', async ({ page }) => {
  await button(page, 'Train').click();
  await expect(page.locator('#samples li')).toHaveCount(1);
  await page.workers()[0].evaluate('setTimeout(close)');
  await expect(page.locator('#samples .hint')).toHaveText(['Epoch 2', 'Epoch 1']);
  await expect(page.locator('#engine dd').last()).toHaveText('1');
  await expect(page.getByRole('alert')).toBeHidden();
});
