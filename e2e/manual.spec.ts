// Runs each `js` example of the manual as a user does: pasted into a file of an app that has the package installed.
// A comment after console.log is the JSON that it must print. guides.spec.ts runs the examples that need a page.

import { buildSync } from 'esbuild';
import { mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blocksOf, fileNameOf, filesOf } from '../test/docs/blocks.js';
import { DIST, expect, test } from './support/fixtures.js';
import { ROOT } from './support/install.js';
import { node } from './support/node.js';

test.describe.configure({ mode: 'parallel' });

const LOG_AS_JSON = 'data:text/javascript,console.log = (value) => console.info(JSON.stringify(value));';

const guides = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));

for (const page of ['README.md', ...guides.map((name) => `docs/${name}`)]) {
  blocksOf(page, 'js').forEach((code, i) => {
    // The one with worker.js needs a bundler and a page, and worker-file.spec.ts gives it both.
    if (fileNameOf(code) || code.includes('gradwire/worker.js')) return;
    test(`${page}, example ${i + 1}`, ({ appWithDawn }) => {
      const folder = mkdtempSync(join(appWithDawn, 'example-'));
      for (const [name, text] of Object.entries({ ...filesOf(page), 'main.js': code }))
        writeFileSync(join(folder, name), text);
      mkdirSync(join(folder, 'node_modules'));
      symlinkSync(join(ROOT, 'node_modules/papaparse'), join(folder, 'node_modules/papaparse'), 'junction');
      // The examples name sample files by their paths in the repository.
      const { status, stdout, stderr } = node(ROOT, ['--import', LOG_AS_JSON, join(folder, 'main.js')]);
      expect(status, stderr).toBe(0);
      const promised = [...code.matchAll(/\); \/\/ (.+)$/gm)].map(([, json]) => JSON.parse(json));
      expect(promised).not.toEqual([]);
      expect(stdout.split('\n').map((line) => JSON.parse(line))).toEqual(promised);
    });
  });
}

const HEADER = JSON.stringify({ w: { dtype: 'U8', shape: [2], data_offsets: [0, 2] } });
const WEIGHTS = [HEADER.length, ...new Uint8Array(7), ...Buffer.from(HEADER), 2, 4];

/** Each makes a tensor with nothing but its subpath, and calls a method of it. */
const ALONE = {
  nn: 'api.dense(1, 2, { kernelInitializer: api.initializers.ones }).call([[3]]).sum().item()',
  exchange: 'api.importArray({ data: Float32Array.of(2, 4), shape: [2] }).sum().item()',
  graph: `((graph) => new api.Session(graph).run(graph.constant([2, 4])).sum().item())(new api.Graph())`,
  io: `api.loadWeights(Uint8Array.of(${WEIGHTS})).then(({ w }) => w.sum().item())`,
  debug: 'api.profile(() => 6).then(({ result }) => result)',
  // A language model is too long to write here, but its error for a file that holds none shows that the reader is there.
  text: `api.loadLanguageModel(Uint8Array.of(${WEIGHTS})).catch(({ message }) => message.includes('config.json') && 6)`,
  cluster: "((both) => both.unpack(both.pack([6]))[0].sum().item())(api.parallelDevice(['cpu']))",
};

for (const [subpath, expression] of Object.entries(ALONE)) {
  test(`gradwire/${subpath} works alone in Node, in a page and in a bundle`, async ({ app, page, serve }) => {
    const script = (source) =>
      `import * as api from '${source}'; Promise.resolve(${expression}).then(report);`;
    const inNode = `const report = (value) => console.log(String(value)); ${script(`gradwire/${subpath}`)}`;
    expect(node(app, ['--input-type=module', '--eval', inNode])).toMatchObject({ status: 0, stdout: '6' });

    const stdin = { contents: script(`gradwire/${subpath}`), resolveDir: app };
    const [bundle] = buildSync({ stdin, bundle: true, format: 'esm', write: false }).outputFiles;
    const origin = await serve(app);
    for (const content of [script(`${origin}${DIST}/${subpath}.js`), bundle.text]) {
      await page.goto(`${origin}/empty.html`);
      await page.evaluate(() => void (window.report = (value) => (document.title = value)));
      await page.addScriptTag({ type: 'module', content });
      await expect(page).toHaveTitle('6');
    }
  });
}
