import type { Page } from '@playwright/test';

/** Fixes a demo's first weights, so that what it learns is not left to chance. */
export const seed = (page: Page) =>
  page.evaluate(async (url) => (await import(url)).setSeed(1), '/src/hosts.js');
