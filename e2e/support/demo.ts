// What the tests of the demo's pages share.

import { test as base, expect, type Locator, type Page } from '@playwright/test';

export { expect };

/** Fails at an uncaught error in any tab. */
export const test = base.extend<{ noUncaughtErrors: void }>({
  noUncaughtErrors: [
    async ({ context }, use) => {
      const errors: Error[] = [];
      context.on('weberror', (event) => errors.push(event.error()));
      await use();
      expect(errors).toEqual([]);
    },
    { auto: true },
  ],
});

export const button = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true });

export const status = (page: Page) => page.getByRole('status');

export const chooseDevice = (page: Page, device: string) =>
  page.getByRole('combobox', { name: 'Device' }).selectOption(device);

export async function secondTab(page: Page) {
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  return tab;
}

export async function crashEngine(page: Page) {
  const losses = page.locator('#engine dd').last();
  await expect(losses).toHaveText('0');
  await page.workers()[0].evaluate('setTimeout(close)');
  await expect(losses).toHaveText('1');
}

export async function drop(zone: Locator, files: Record<string, Uint8Array | string>) {
  const encoded = Object.entries(files).map(([name, bytes]) => [name, Buffer.from(bytes).toString('base64')]);
  const dataTransfer = await zone.page().evaluateHandle((encoded) => {
    const transfer = new DataTransfer();
    for (const [name, base64] of encoded)
      transfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
    return transfer;
  }, encoded);
  await zone.dispatchEvent('drop', { dataTransfer });
}
