// The installed package in a page, with no configuration.

import type { Page } from '@playwright/test';
import * as esbuild from 'esbuild';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vite from 'vite';
import webpack from 'webpack';
import { DIST, expect, FITTED, ISOLATED, test } from './support/fixtures.js';
import { SLOWEST } from './support/slow.js';

async function expectTraining(page: Page, url: string) {
  for (const device of ['webgpu', 'cpu']) {
    await page.goto(`${url}?device=${device}`);
    await expect(page.locator('output')).toHaveText(FITTED);
  }
}

const bundlers: Record<string, (app: string, out: string) => Promise<unknown>> = {
  Vite: (root, outDir) => vite.build({ root, logLevel: 'warn', build: { outDir } }),

  async webpack(app, path) {
    const stats = await promisify(webpack)({
      mode: 'production',
      entry: join(app, 'main.js'),
      output: { path },
    });
    expect(stats.toJson().errors).toEqual([]);
    copyFileSync(join(app, 'index.html'), join(path, 'index.html'));
  },

  async esbuild(app, outdir) {
    const entryPoints = [join(app, 'main.js'), join(app, 'index.html')];
    await esbuild.build({ entryPoints, outdir, bundle: true, minify: true, loader: { '.html': 'copy' } });
  },
};

for (const [name, bundle] of Object.entries(bundlers)) {
  test(
    `a page that ${name} built trains on each device`,
    name === 'webpack' ? SLOWEST : {},
    async ({ page, app, serve }) => {
      const out = join(app, `built-by-${name}`);
      await bundle(app, out);
      await expectTraining(page, await serve(out));
    },
  );
}

test("a page on Vite's development server trains on each device", async ({ page, app }) => {
  const server = await vite.createServer({
    root: app,
    logLevel: 'warn',
    server: { port: 0 },
  });
  try {
    await server.listen();
    await expectTraining(page, server.resolvedUrls!.local[0]);
  } finally {
    await server.close();
  }
});

test('a page that imports the package from another origin trains on each device', async ({
  page,
  app,
  serve,
}) => {
  const cdn = (await serve(app, { 'Access-Control-Allow-Origin': '*' })) + DIST;
  const imports = {
    gradwire: `${cdn}/index.js`,
    'gradwire/nn': `${cdn}/nn.js`,
    'gradwire/io': `${cdn}/io.js`,
  };
  writeFileSync(
    join(app, 'cdn.html'),
    `<script type="importmap">${JSON.stringify({ imports })}</script>
    <script type="module" src="/main.js"></script>
    <output></output>`,
  );
  for (const headers of [{}, ISOLATED]) await expectTraining(page, `${await serve(app, headers)}/cdn.html`);
});

test("in a minified bundle, a report's place is the user's line", async ({ page, app, serve }) => {
  const contents = `
    import * as gw from 'gradwire';
    import { nanFinder } from 'gradwire/debug';
    const finder = nanFinder();
    window.culprit = { rootOf: (x) => x.sqrt() };
    gw.tidy(() => window.culprit.rootOf(gw.tensor([-1]).to(finder.name)).exp());
    window.report = finder.first();`;
  const outfile = join(app, 'minified.js');
  await esbuild.build({ stdin: { contents, resolveDir: app }, outfile, bundle: true, minify: true });
  await page.goto(`${await serve(app)}/empty.html`);
  await page.addScriptTag({ url: '/minified.js' });
  expect(await page.evaluate('report')).toMatchObject({
    op: 'sqrt',
    site: expect.stringContaining('rootOf'),
  });
});
