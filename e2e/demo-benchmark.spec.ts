// That the benchmark's page gives every figure. What they are depends on the machine.

import { readFileSync } from 'node:fs';
import { button, expect, status, test } from './support/demo.js';
import { SLOW, SLOWEST } from './support/slow.js';

test.use({ permissions: ['clipboard-read', 'clipboard-write'] });

for (const [device, count, details] of [
  ['cpu', 12, SLOW],
  ['webgpu', 13, SLOWEST],
] as const) {
  test(
    `the benchmark measures ${device}, stops, gives its results and leaves no tensor`,
    details,
    async ({ page }) => {
      await page.goto(`/demo/benchmark/?device=${device}`);
      await button(page, 'Run').click();
      await button(page, 'Stop').click();
      await expect(status(page)).toHaveText('Stopped');
      await button(page, 'Run').click();
      await expect(status(page)).toHaveText('Done', { timeout: 110_000 });
      await expect(page.locator('#engine dt:text-is("Live values") + dd')).toHaveText('0');
      await page.reload();
      await expect(page.locator('#rows tr')).toHaveCount(count);

      const [download] = await Promise.all([
        page.waitForEvent('download'),
        button(page, 'Save results').click(),
      ]);
      const { results } = JSON.parse(readFileSync(await download.path(), 'utf8'));
      expect(results.filter(({ milliseconds, gigabytes }) => (milliseconds ?? gigabytes) > 0)).toHaveLength(
        count,
      );
      const { milliseconds, gigaflops, gigabytes, share } = results.find(
        ({ work }) => work === 'matmul 1024',
      );
      expect((milliseconds * gigaflops * 1e6) / 1024 ** 3).toBeCloseTo(2, 6);
      expect((milliseconds * gigabytes * 1e6) / 1024 ** 2).toBeCloseTo(3 * 4, 6);
      expect(share > 0).toBe(device === 'webgpu');

      await button(page, 'Copy report').click();
      await expect(page.locator('#copied')).toContainText('Copied');
      const cells = await page.getByRole('row', { name: 'matmul 1024' }).locator('th, td').allTextContents();
      expect(await page.evaluate(() => navigator.clipboard.readText())).toContain(
        `\n| ${cells.join(' | ')} |\n`,
      );
    },
  );
}
