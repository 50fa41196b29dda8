// Saves and downloads whose process or tab is killed.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DIST, expect, test } from './support/fixtures.js';
import { node } from './support/node.js';

const script = (body: string) => [
  '--input-type=module',
  '--eval',
  `import * as gw from 'gradwire'; import * as io from 'gradwire/io'; import fs from 'node:fs';
   await gw.init({ device: 'cpu', threads: 1 }); ${body}`,
];

const hidden = (names: string[]) => names.filter((name) => name.startsWith('.'));

test("a save removes what a killed process has left, and not a running one's", async ({ app, scratch }) => {
  const folder = mkdtempSync(join(scratch, 'run-'));
  const save = (name: string, options = '') =>
    `await io.saveWeights(${JSON.stringify(join(folder, name))}, { w: gw.ones([2 ** 20]) }, { ${options} });`;
  // It stops halfway until its input ends.
  const pause = `onProgress({ done }) { if (done > 1e6) { fs.writeSync(1, '.'); fs.readSync(0, Buffer.alloc(1)); } }`;
  const [killed, running] = ['a.ckpt', 'b.safetensors'].map((name) =>
    spawn(process.execPath, script(save(name, pause)), { cwd: app }),
  );
  try {
    await Promise.all([killed, running].map(({ stdout }) => once(stdout, 'data')));
    killed.kill('SIGKILL');
    await once(killed, 'exit');
    expect(hidden(readdirSync(folder))).toHaveLength(2);
    expect(node(app, script(save('c.npz'))).status).toBe(0);
    expect(hidden(readdirSync(folder))).toHaveLength(1);
    running.stdin.end();
    expect(await once(running, 'exit')).toEqual([0, null]);
    expect(readdirSync(folder)).toEqual(['b.safetensors', 'c.npz']);
  } finally {
    for (const child of [killed, running]) child.kill('SIGKILL');
  }
});

test('a process that is killed between the renames of a checkpoint leaves one that opens', ({
  app,
  scratch,
}) => {
  const folder = mkdtempSync(join(scratch, 'run-'));
  const prefix = JSON.stringify(join(folder, 'w.ckpt'));
  const dying = `
    await io.saveWeights(${prefix}, { w: gw.tensor([1]) });
    const { rename } = fs.promises;
    fs.promises.rename = (from, to) => (to.endsWith('.index') ? process.kill(process.pid, 'SIGKILL') : rename(from, to));
    (await import('node:module')).syncBuiltinESMExports();
    await io.saveWeights(${prefix}, { w: gw.tensor([2, 2]) });`;
  expect(node(app, script(dying)).status).toBeNull();
  const loading = `console.log(String(await (await io.loadWeights(${prefix})).w.array()));`;
  expect(node(app, script(loading)).stdout).toBe('2,2');
  expect(readdirSync(folder)).toEqual(['w.ckpt.data-00000-of-00001', 'w.ckpt.index']);
});

test("a save removes what a closed tab has left, and not an open one's", async ({ context, serve, app }) => {
  const origin = await serve(app);
  const [first, second] = [await context.newPage(), await context.newPage()];
  for (const page of [first, second]) await page.goto(`${origin}/empty.html`);
  await first.evaluate(async (dist) => {
    const { files, registerStorage } = await import(`${dist}/io.js`);
    await new Promise((reading) => {
      const next = () => new Promise(() => reading(null));
      registerStorage('stuck', {
        open: async () => ({ size: 9, read: () => ({ [Symbol.asyncIterator]: () => ({ next }) }) }),
      });
      files.copy('stuck://a', 'opfs://a');
    });
  }, DIST);
  const hiddenAfterSave = () =>
    second.evaluate(async (dist) => {
      const { files } = await import(`${dist}/io.js`);
      await files.write('opfs://b', 'text');
      return (await files.list('opfs://')).filter((name) => name.endsWith('.partial'));
    }, DIST);
  expect(await hiddenAfterSave()).toHaveLength(1);
  await first.close();
  await expect.poll(hiddenAfterSave).toEqual([]);
});
