// That the benchmark's page gives every figure. What they are depends on the machine.

import { expect, test } from '@playwright/test';
import { readFileSync } from 'node:fs';
import { SLOW, SLOWEST } from './support/slow.js';

for (const [device, count, details] of [
  ['cpu', 12, SLOW],
  ['webgpu', 14, SLOWEST],
] as const) {
  test(
    `the benchmark measures ${device}, saves its results and leaves no tensor`,
    details,
    async ({ page }) => {
      await page.goto(`/demo/benchmark/?device=${device}`);
      await page.getByRole('button', { name: 'Run' }).click();
      await expect(page.getByRole('status')).toHaveText('Done', { timeout: 110_000 });
      await expect(page.locator('#rows tr')).toHaveCount(count);
      await expect(page.locator('#engine dt:text-is("Live values") + dd')).toHaveText('0');

      const saving = page.waitForEvent('download');
      await page.getByRole('button', { name: 'Save results' }).click();
      const { results } = JSON.parse(readFileSync(await (await saving).path(), 'utf8'));
      expect(results.filter(({ milliseconds, rate }) => (milliseconds ?? rate) > 0)).toHaveLength(count);
      const { work, milliseconds, rate, share } = results.find(({ work }) => work.startsWith('matmul'));
      expect(Math.cbrt((milliseconds * rate * 1e6) / 2)).toBeCloseTo(Number(work.split(' ')[1]), 3);
      expect(share > 0).toBe(device === 'webgpu');
    },
  );
}
