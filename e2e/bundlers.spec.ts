// The installed package in a page, with no configuration.

import * as esbuild from 'esbuild';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vite from 'vite';
import webpack from 'webpack';
import { DIST, expect, FITTED, test } from './support/fixtures.js';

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
  test(`a page that ${name} built trains`, async ({ page, app, serve }) => {
    const out = join(app, `built-by-${name}`);
    await bundle(app, out);
    await page.goto(await serve(out));
    await expect(page.locator('output')).toHaveText(FITTED);
  });
}

test("a page on Vite's development server trains", async ({ page, app }) => {
  const server = await vite.createServer({
    root: app,
    logLevel: 'warn',
    server: { port: 0 },
  });
  try {
    await server.listen();
    await page.goto(server.resolvedUrls!.local[0]);
    await expect(page.locator('output')).toHaveText(FITTED);
  } finally {
    await server.close();
  }
});

test('a page that imports the package from another origin trains', async ({ page, app, serve }) => {
  const cdn = (await serve(app, { 'Access-Control-Allow-Origin': '*' })) + DIST;
  const imports = { gradwire: `${cdn}/index.js`, 'gradwire/nn': `${cdn}/nn.js` };
  await page.goto(`${await serve(app)}/empty.html`);
  await page.setContent(`
    <script type="importmap">${JSON.stringify({ imports })}</script>
    <script type="module" src="/main.js"></script>
    <output></output>`);
  await expect(page.locator('output')).toHaveText(FITTED);
});
