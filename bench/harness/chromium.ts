// Runs the suite in a page of Chromium.

import { chromium } from '@playwright/test';
import { preview } from 'vite';
import { CHROMIUM_FLAGS, findChromium } from '../../test/setup/chromium.js';
import { sum } from '../workloads/statistics.js';
import { fromBench, withBuild } from './build.js';
import type { Host, Launch } from './host.js';

/** A page that is not cross-origin isolated has no shared memory, and a clock in steps of 100 microseconds. */
const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** The last has a measurement of memory collect at once, where it would wait up to 20 seconds. */
const FLAGS = [...CHROMIUM_FLAGS, '--enable-blink-features=ForceEagerMeasureMemory'];

async function openSuite(url: string): Promise<Host> {
  const browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  const page = await browser.newPage();
  page.on('pageerror', (error) => console.error(error));
  page.on('console', (message) => console.error(message.text()));
  await page.goto(url);
  const session = await browser.newBrowserCDPSession();
  return {
    version: `Chromium ${browser.version()}`,
    send: (call) => page.evaluate((sent) => window.answer(sent), call),
    async processorTime(): Promise<number> {
      const { processInfo } = await session.send('SystemInfo.getProcessInfo');
      return 1000 * sum(processInfo.map(({ cpuTime }) => cpuTime));
    },
    processes: async () => (await session.send('SystemInfo.getProcessInfo')).processInfo.map(({ id }) => id),
    close: () => browser.close(),
  };
}

/** `page` is the folder with the `index.html`. */
export function inChromium<T>(use: (launch: Launch) => Promise<T>, page = 'suite'): Promise<T> {
  return withBuild(
    'browser',
    async (outDir) => {
      const server = await preview({
        configFile: false,
        build: { outDir },
        preview: { host: '127.0.0.1', port: 0, headers: ISOLATION },
      });
      try {
        return await use(() => openSuite(server.resolvedUrls!.local[0]));
      } finally {
        await server.close();
      }
    },
    { root: fromBench(page) },
  );
}
