// What the tests of the installed package share. The package is built once for all of them.

import { test as base, type JSHandle } from '@playwright/test';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sirv from 'sirv';
import { addDawn, createApp } from './install.js';

export { expect } from '@playwright/test';

/** From pack.ts. */
const tarball = process.env.GRADWIRE_TARBALL!;

export type Gradwire = typeof import('gradwire');

/** Where a server of the app has the package's files. */
export const DIST = '/node_modules/gradwire/dist';

/** What app/fit.js gives: a step of 0.25 from [1, 2] down the gradient of the squared distance to [3, 6]. */
export const FITTED = '{"loss":20,"weights":[2,4]}';

/** The headers that let a page share memory between threads. */
export const ISOLATED = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

interface PerWorker {
  scratch: string;
  /** A project that has only Gradwire installed. */
  app: string;
  appWithDawn: string;
}

interface PerTest {
  /** Serves a folder on a port of its own until the test ends, and gives the origin. */
  serve: (folder: string, headers?: Record<string, string>) => Promise<string>;
  /** What the page of `gw` is served with. */
  headers: Record<string, string>;
  /** The package, imported by an empty page of the app. */
  gw: JSHandle<Gradwire>;
}

export const test = base.extend<PerTest, PerWorker>({
  scratch: [
    async ({}, use) => {
      const folder = mkdtempSync(join(tmpdir(), 'gradwire-'));
      await use(folder);
      rmSync(folder, { recursive: true });
    },
    { scope: 'worker' },
  ],
  app: [({ scratch }, use) => use(createApp(join(scratch, 'app'), tarball)), { scope: 'worker' }],
  appWithDawn: [
    ({ scratch }, use) => use(addDawn(createApp(join(scratch, 'app-with-dawn'), tarball))),
    { scope: 'worker' },
  ],

  serve: async ({}, use) => {
    const servers: Server[] = [];
    await use(async (folder, headers = {}) => {
      const setHeaders = (response) => response.setHeaders(new Map(Object.entries(headers)));
      const server = createServer(sirv(folder, { dev: true, setHeaders })).listen(0, '127.0.0.1');
      servers.push(server);
      await once(server, 'listening');
      return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    });
    for (const server of servers) server.close().closeAllConnections();
  },
  headers: [{}, { option: true }],
  gw: async ({ page, serve, app, headers }, use) => {
    await page.goto(`${await serve(app, headers)}/empty.html`);
    await use(await page.evaluateHandle((url) => import(url), `${DIST}/index.js`));
  },
});
