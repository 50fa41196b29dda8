import type { Page } from '@playwright/test';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { once } from 'node:events';
import { resolve } from 'node:path';
import sirv from 'sirv';
import { button, chooseDevice, crashEngine, drop, expect, secondTab, status, test } from './support/demo.js';
import { seed } from './support/seed.js';

const ALICE = resolve(import.meta.dirname, '../demo/chat/alice');

const messages = (page: Page) => page.locator('#log p');
const problem = (page: Page) => page.locator('#model-problem');

async function say(page: Page, text: string) {
  await expect(status(page)).toHaveText('Ready');
  await page.getByRole('textbox', { name: 'Message' }).fill(text);
  await page.keyboard.press('Enter');
  await expect(messages(page).nth(-2)).toHaveText(text);
  await expect(status(page)).toHaveText('Ready');
}

async function compare(page: Page, prompt: string) {
  await expect(status(page)).toHaveText('Ready');
  await page.getByRole('textbox', { name: 'Prompt', exact: true }).fill(prompt);
  await button(page, 'Compare').click();
  await expect(status(page)).toHaveText('Ready');
  return page.locator('#comparisons li').first().locator('dd').allTextContents();
}

test.beforeEach(async ({ page }) => {
  await page.goto('/demo/chat/?device=cpu');
  await expect(status(page)).toHaveText('Ready');
  await seed(page);
});

test('its own model chats, learns dropped examples, and keeps both', async ({ page }) => {
  expect(
    readdirSync(ALICE).reduce((sum, name) => sum + readFileSync(`${ALICE}/${name}`).length, 0),
  ).toBeLessThan(3e6);
  await say(page, '<b>Who</b> are you?');
  await expect(page.locator('#speed')).toHaveText(/^\d+ tokens, [\d.,]+ a second\.$/);
  const chat = await messages(page).allTextContents();

  const learnt = '<i>Ask the Cat</i> at the gate.';
  await drop(page.locator('h1'), { 'bad.jsonl': '{"prompt":"a"}' });
  await expect(page.locator('#example-notes')).toContainText('Example 1 needs a prompt and a reply');
  await drop(page.locator('h1'), { 'mine.csv': `question,answer\r\nWhich way?,${learnt}\r\n` });
  await expect(page.locator('#example-notes')).toHaveText('mine.csv added 1 example.');
  await button(page, 'Fine-tune').dblclick();
  await expect(page.locator('#comparisons dd').last()).toHaveText(learnt);
  const [before] = await compare(page, 'Which way?');
  expect(before).not.toContain('<i>');

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Download adapter').click(),
  ]);
  expect(readFileSync(await download.path(), 'latin1')).toMatch(
    /adapter_config\.json.*"peft_type": "LORA".*lora_A\.weight/s,
  );

  const tab = await secondTab(page);
  await expect(messages(tab)).toHaveText(chat);
  await crashEngine(tab);
  expect(await compare(tab, 'Which way?')).toEqual([before, learnt]);
  await button(tab, 'Delete adapter').click();
  await expect(page.locator('#comparisons li')).toHaveCount(0);
  await chooseDevice(page, 'auto');
  await expect(page.getByLabel('Example 1, reply')).toHaveValue(learnt);
});

test('Stop ends a fine-tuning, and keeps what it has learnt', async ({ page }) => {
  await page.getByLabel('Epochs').fill('1000');
  await button(page, 'Fine-tune').click();
  await expect(page.locator('#loss')).toContainText('epoch');
  await button(page, 'Stop').click();
  await expect(status(page)).toHaveText('Ready');
  const loss = await page.locator('#loss').innerText();
  expect(loss).not.toContain('epoch 1000');
  await page.reload();
  await expect(page.locator('#loss')).toHaveText(loss);
  await expect(button(page, 'Download adapter')).toBeEnabled();
});

test('it opens a URL and a folder, and a model that fails leaves the last one', async ({ page }) => {
  const serve = sirv(ALICE, { dev: true });
  const server = createServer((request, response) => {
    response.setHeader('Access-Control-Allow-Origin', '*');
    const size = { '/huge.gguf': 5e10, '/slow.gguf': 1e8 }[request.url!];
    if (size) response.writeHead(200, { 'Content-Length': size }).write(Buffer.alloc(1e6, 'GGUF'));
    else serve(Object.assign(request, { url: request.url!.replace('/served', '') }), response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  async function openUrl(path: string) {
    await page.locator('#url').fill(`http://127.0.0.1:${(server.address() as AddressInfo).port}/${path}`);
    await button(page, 'Open').click();
  }
  async function expectModel(name: string) {
    await expect(page.locator('#model-name')).toHaveText(name);
    await expect(status(page)).toHaveText('Ready');
  }
  try {
    await openUrl('served/');
    await expectModel('served');
    await expect(page.locator('#cache-size')).toHaveText('This browser holds 2.0 MB of models.');
    await openUrl('huge.gguf');
    await expect(problem(page)).toContainText('huge.gguf was not opened. It is too large for this device');
    await openUrl('slow.gguf');
    await expect(page.locator('#progress-text')).toContainText('of 100.0 MB');
    await button(page, 'Cancel').click();
    await drop(page.locator('h1'), { '<u>.gguf': 'GGUF' });
    await expect(problem(page)).toContainText('<u>.gguf was not opened');
    await expectModel('served');
  } finally {
    server.close().closeAllConnections();
  }

  await page.locator('#model-folder').setInputFiles(ALICE);
  await expectModel('alice');
  await page.reload();
  await expectModel('alice');
  await say(page, 'Good morning');
  await button(page, 'Clear cache').click();
  await expect(page.locator('#cache-size')).toHaveText('The cache is empty.');
});
