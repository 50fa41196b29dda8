// The guides' code that needs a page, taken from their Markdown and run on the installed package.

import type { Page } from '@playwright/test';
import * as esbuild from 'esbuild';
import { mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as vite from 'vite';
import { blocksOf, filesOf, fromRoot } from '../test/docs/blocks.js';
import { DIST, expect, test } from './support/fixtures.js';
import { node } from './support/node.js';

/** Makes a folder of these files inside the app, where they can import Gradwire and the guides' libraries. */
function project(app: string, files: Record<string, string>) {
  const folder = mkdtempSync(join(app, 'guide-'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  symlinkSync(fromRoot('node_modules'), join(folder, 'node_modules'), 'junction');
  return folder;
}

const bundle = (folder: string, entry: string, options: esbuild.BuildOptions = {}) =>
  esbuild.build({
    entryPoints: [join(folder, entry)],
    outdir: join(folder, 'built'),
    bundle: true,
    format: 'esm',
    jsx: 'automatic',
    ...options,
  });

function problemsOf(page: Page) {
  const problems: string[] = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  return problems;
}

test.describe('getting started', () => {
  const [html] = blocksOf('docs/getting-started.md', 'html');

  /** The share of the canvas's colour values that are on the right side of a half. */
  function likeness(pixels: number[]) {
    const centres = [
      [0, -0.3],
      [-0.3, 0.25],
      [0.3, 0.25],
    ];
    const right = centres.flatMap(([x, y], channel) =>
      Array.from({ length: 64 * 64 }, (_, i) => {
        const inside = Math.hypot((i % 64) / 31.5 - 1 - x, Math.floor(i / 64) / 31.5 - 1 - y) < 0.55;
        return inside === pixels[4 * i + channel] > 127;
      }),
    );
    return right.filter(Boolean).length / right.length;
  }

  test('the script has at most thirty lines', () => {
    const [, script] = html.match(/<script type="module">\n(.*)\n<\/script>/s)!;
    expect(script.split('\n').length).toBeLessThanOrEqual(30);
  });

  test('the page learns its picture, and shows the same after a reload without training', async ({
    page,
    app,
    serve,
  }) => {
    // One more line tells the test that the script has ended.
    const root = project(app, {
      'index.html': html.replace('</script>', "document.title = 'Done';</script>"),
    });
    await vite.build({ root, logLevel: 'warn' });
    const pixelsAtEnd = async () => {
      await expect(page).toHaveTitle('Done', { timeout: 90_000 });
      return page
        .locator('canvas')
        .evaluate((canvas) => [...canvas.getContext('2d').getImageData(0, 0, 64, 64).data]);
    };
    await page.goto(await serve(join(root, 'dist')));
    const trained = await pixelsAtEnd();
    expect(likeness(trained)).toBeGreaterThan(0.98);

    // Training again would give other pixels, since the page sets no seed.
    await page.reload();
    expect(await pixelsAtEnd()).toEqual(trained);
  });
});

test('the CSV recipe gives one price for a picked file, however it was saved', async ({
  page,
  app,
  serve,
}) => {
  const folder = project(app, {
    ...filesOf('docs/csv.md'),
    'index.html': '<!doctype html><input type="file">',
    'main.js':
      "export { setSeed } from 'gradwire'; export * from './table.js'; export * from './regression.js';",
  });
  await bundle(folder, 'main.js');
  await page.goto(await serve(folder));
  const priceFrom = async (buffer: Buffer) => {
    await page.locator('input').setInputFiles({ name: 'homes.csv', mimeType: 'text/csv', buffer });
    return page.locator('input').evaluate(async (input, url) => {
      const { setSeed, readTable, train } = await import(url);
      const columns = { target: 'price', numeric: ['area', 'age'], categorical: ['district'] };
      setSeed(1);
      const { predict } = await train(await readTable(input.files[0], columns), columns);
      return predict({ area: 90, age: 20, district: 'Grünau' });
    }, '/built/main.js');
  };
  const clean = readFileSync(fromRoot('docs/homes.csv'), 'utf8');
  const german = `\uFEFF${clean}\n`
    .replace(/,(?! )/g, ';')
    .replaceAll('.', ',')
    .replaceAll('\n', '\r\n');

  const price = await priceFrom(Buffer.from(clean));
  expect(Math.abs(price - (90 * 2400 - 20 * 600))).toBeLessThan(15_000);
  for (const encoding of ['utf8', 'utf16le'] as const)
    expect(await priceFrom(Buffer.from(german, encoding))).toBe(price);
});

test.describe('the React component', () => {
  const FILES = {
    'wave.jsx': blocksOf('docs/embedding.md', 'jsx')[0],
    'server.jsx': `
      import { renderToString } from 'react-dom/server';
      import { Wave } from './wave.jsx';
      process.on('worker', () => console.log('A worker started.'));
      console.log(renderToString(<Wave frequency={3} />));`,
    'client.jsx': `
      import { StrictMode } from 'react';
      import { createRoot, hydrateRoot } from 'react-dom/client';
      import { Wave } from './wave.jsx';
      export * as gw from 'gradwire';
      const wave = (frequency) => <StrictMode><Wave frequency={frequency} /></StrictMode>;
      let root;
      export const hydrate = () => void (root = hydrateRoot(document.querySelector('main'), wave(3)));
      export const render = (frequency) => (root ??= createRoot(document.querySelector('main'))).render(wave(frequency));
      export const unmount = () => root.unmount();`,
  };

  async function open(page: Page, folder: string, origin: string, markup = '') {
    writeFileSync(
      join(folder, 'index.html'),
      `<!doctype html><link rel="icon" href="data:,"><main>${markup}</main>`,
    );
    await bundle(folder, 'client.jsx');
    await page.goto(origin);
    return page.evaluateHandle((url) => import(url), '/built/client.js');
  }

  const expectLearning = (page: Page) => expect(page.locator('output')).toHaveText(/^Loss 0\.00\d\d$/);

  test('trains under StrictMode, shows a failure, and stops and frees all when unmounted', async ({
    page,
    app,
    serve,
  }) => {
    const problems = problemsOf(page);
    const folder = project(app, FILES);
    const client = await open(page, folder, await serve(folder));
    const memory = () => client.evaluate(({ gw }) => gw.memory());
    const runs = await page.evaluateHandle(() => {
      const runs = [];
      window.AbortController = class extends AbortController {
        index = runs.push(this.signal);
      };
      return runs;
    });

    await client.evaluate(({ render }) => render(NaN));
    await expect(page.locator('output')).toContainText('the loss is NaN');
    expect(await memory()).toMatchObject({ numTensors: 0 });
    // StrictMode did run the effect twice.
    expect(await runs.evaluate((runs) => runs.filter(({ aborted }) => aborted).length)).toBe(1);

    await client.evaluate(({ render }) => render(3));
    await expectLearning(page);
    expect((await memory()).numTensors).toBeGreaterThan(0);

    await client.evaluate(({ unmount }) => unmount());
    await expect.poll(memory).toMatchObject({ numTensors: 0, numBytes: 0 });
    const dispatches = () =>
      client.evaluate(({ gw }) =>
        gw
          .sync()
          .then(() => gw.stats())
          .then((stats) => stats.dispatches),
      );
    expect(await dispatches()).toBe(await dispatches());
    expect(problems).toEqual([]);
  });

  test('renders on a server with no worker, and trains once it is hydrated', async ({ page, app, serve }) => {
    const problems = problemsOf(page);
    const folder = project(app, FILES);
    await bundle(folder, 'server.jsx', { platform: 'node', packages: 'external' });
    const rendered = node(folder, ['built/server.js']);
    expect(rendered).toEqual({ status: 0, stdout: '<output>Starting</output>', stderr: '' });

    const client = await open(page, folder, await serve(folder), rendered.stdout);
    await client.evaluate(({ hydrate }) => hydrate());
    await expectLearning(page);
    expect(problems).toEqual([]);
  });
});

test.describe('the headers for embedding', () => {
  const [requireCorp, credentialless, policy] = blocksOf('docs/embedding.md', 'http').map((block) =>
    Object.fromEntries(
      block
        .trim()
        .split('\n')
        .map((line) => line.split(': ')),
    ),
  );

  for (const [name, headers, loadsImage] of [
    ['require-corp', requireCorp, false],
    ['credentialless', credentialless, true],
  ] as const)
    test(`${name} gives threads under the guide's policy, and ${loadsImage ? 'allows' : 'blocks'} a foreign image`, async ({
      page,
      app,
      serve,
    }) => {
      await page.goto(`${await serve(app, { ...headers, ...policy })}/empty.html`);
      const result = await page.evaluate(async (url) => {
        const gw = await import(url);
        const { threads } = await gw.init({ device: 'cpu', threads: 2 });
        return { threads, sum: await gw.add(1, 2).item() };
      }, `${DIST}/index.js`);
      expect(result).toEqual({ threads: 2, sum: 3 });

      // That policy would block the image by itself.
      await page.goto(`${await serve(app, headers)}/empty.html`);
      const loaded = await page.evaluate(
        (src) =>
          Object.assign(new Image(), { src })
            .decode()
            .then(
              () => true,
              () => false,
            ),
        `${await serve(fromRoot('docs'))}/demo.webp`,
      );
      expect(loaded).toBe(loadsImage);
    });
});
