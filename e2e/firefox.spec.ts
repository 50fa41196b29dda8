// The built demo in Firefox, behind `vite preview`. A script that is added to the page presses Train and posts what it sees.

import { expect, test } from '@playwright/test';
import { json } from 'node:stream/consumers';
import { build, preview, type Plugin } from 'vite';
import { findFirefox, openUntil } from './support/firefox.js';
import { ROOT } from './support/install.js';
import { SLOWEST } from './support/slow.js';

interface Report {
  status: string;
  failure: string;
  device: string;
  /** Each test accuracy that the page showed, in percent. */
  accuracies: number[];
  time: string;
}

/** Runs in the page, so it can use nothing outside itself. */
function visit() {
  const textOf = (id: string) => document.getElementById(id)?.textContent ?? '';
  const accuracies: number[] = [];

  function report(failure: string) {
    observer.disconnect();
    const [status, device, time] = ['status', 'device', 'time'].map(textOf);
    void fetch('/report', {
      method: 'POST',
      body: JSON.stringify({ status, failure, device, accuracies, time }),
    });
  }

  const observer = new MutationObserver(() => {
    const accuracy = parseFloat(textOf('test-accuracy'));
    if (accuracy >= 0 && accuracy !== accuracies.at(-1)) accuracies.push(accuracy);
    if (textOf('status') === 'Ready') document.getElementById('train')!.click();
    if (textOf('status') === 'Done' || textOf('failure-message')) report(textOf('failure-message'));
  });
  observer.observe(document.body, { childList: true, subtree: true });
  addEventListener('error', ({ message }) => report(message));
  addEventListener('unhandledrejection', ({ reason }) => report(String(reason)));
}

const visitor = (onReport: (report: Promise<Report>) => void): Plugin => ({
  name: 'visitor',
  transformIndexHtml: () => [{ tag: 'script', children: `(${visit})()`, injectTo: 'body' }],
  configurePreviewServer({ middlewares }) {
    middlewares.use('/report', (request, response) =>
      onReport((json(request) as Promise<Report>).finally(() => response.end())),
    );
  },
});

test('the demo trains in Firefox, on the CPU with threads', SLOWEST, async ({}, testInfo) => {
  test.slow();
  const firefox = findFirefox();
  let plugin!: Plugin;
  const reported = new Promise<Report>((resolve) => (plugin = visitor(resolve)));
  const config = {
    root: ROOT,
    logLevel: 'error' as const,
    plugins: [plugin],
    build: { outDir: testInfo.outputPath('site') },
    preview: { host: '127.0.0.1', port: 0 },
  };
  await build(config);
  const server = await preview(config);

  // Where Firefox has a GPU, the automatic choice would take that.
  const url = `${server.resolvedUrls!.local[0]}${process.platform === 'linux' ? '' : '?device=cpu'}`;
  const report = await openUntil(firefox, url, reported, 180_000).finally(() => server.close());
  console.log(`${report.device} Test accuracy ${report.accuracies.join('%, ')}% in ${report.time}`);

  expect(report).toMatchObject({ status: 'Done', failure: '' });
  expect(Number(/the CPU with (\d+) thread/.exec(report.device)?.[1]), report.device).toBeGreaterThan(1);
  expect(report.accuracies.at(-1)).toBeGreaterThan(report.accuracies[0]);
  expect(report.accuracies.at(-1)).toBeGreaterThan(85);
});
