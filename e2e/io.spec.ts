// gradwire/io in a page: its storages, and the files that a user picks, drops or downloads.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { STORAGE } from '../test/io/checks.mjs';
import { DIST, expect, test as base } from './support/fixtures.js';
import { ROOT } from './support/install.js';

const FOLDER = join(ROOT, 'test/io');
const SAMPLES = join(FOLDER, 'samples');
const expected = JSON.parse(readFileSync(join(SAMPLES, 'expected.json'), 'utf8'));
const CORS = { 'Access-Control-Allow-Origin': '*' };

/** `kit` has the package, the checks, and the URL of the samples on another origin. */
const test = base.extend({
  kit: async ({ gw, serve }, use) => {
    const urls = { io: `${DIST}/io.js`, folder: await serve(FOLDER, CORS) };
    const kit = await gw.evaluateHandle(async (gw, { io, folder }) => {
      await gw.init({ device: 'cpu' });
      return {
        gw,
        io: await import(io),
        checks: await import(`${folder}/checks.mjs`),
        samples: `${folder}/samples`,
      };
    }, urls);
    await use(kit);
  },
});

for (const scheme of ['opfs', 'indexeddb', 'mem'])
  test(`${scheme}:// passes the storage suite`, async ({ kit }) => {
    for (const [i, title] of Object.keys(STORAGE).entries())
      await test.step(title, () =>
        kit.evaluate(
          async ({ gw, io, checks }, [title, root]) => {
            await io.files.mkdir(root);
            await checks.STORAGE[title]({ gw, io, root });
          },
          [title, `${scheme}://suite-${i}`],
        ),
      );
  });

test('the samples load from another origin, whether or not it exposes its ranges', async ({ kit, serve }) => {
  const exposing = await serve(SAMPLES, { ...CORS, 'Access-Control-Expose-Headers': 'Content-Range' });
  await kit.evaluate(
    async ({ io, checks, samples }, [exposing, expected]) => {
      for (const base of [samples, exposing]) await checks.checkSamples(io, base, expected);
    },
    [exposing, expected],
  );
});

test('the sample models run', async ({ kit }) => {
  for (const [name, { inputs, outputs }] of Object.entries(expected.models)) {
    const values = await kit.evaluate(
      async ({ gw, io, samples }, [name, [{ data, shape, dtype }]]) => {
        const model = await io.loadModel(`${samples}/${name}`);
        return [...(await model.predict(gw.tensor(data, shape, dtype)).data())];
      },
      [name, inputs],
    );
    expect(values).toEqual(outputs[0].data.map((value) => expect.closeTo(value, 4)));
  }
});

test('a checkpoint and a cached download outlive the page', async ({ kit, page }) => {
  const url = await kit.evaluate(async ({ gw, io, samples }) => {
    for (const scheme of ['opfs', 'indexeddb'])
      await io.saveCheckpoint(`${scheme}://runs/latest`, { variables: { w: gw.variable([1, 2]) }, step: 7 });
    await io.loadWeights(`${samples}/single.npy`, { cache: true });
    return `${samples}/single.npy`;
  });
  await page.reload();
  await page.route(url, (route) => route.abort());
  const found = await page.evaluate(
    async ([dist, url]) => {
      const [gw, io] = [await import(`${dist}/index.js`), await import(`${dist}/io.js`)];
      const found = [(await io.loadWeights(url, { cache: true })).single.shape];
      for (const scheme of ['opfs', 'indexeddb']) {
        const w = gw.variable([0, 0]);
        found.push([
          (await io.restoreCheckpoint(`${scheme}://runs/latest`, { variables: { w } })).step,
          await w.array(),
        ]);
      }
      return found;
    },
    [DIST, url],
  );
  expect(found).toEqual([
    [4, 3, 2],
    [7, [1, 2]],
    [7, [1, 2]],
  ]);
});

test('the checkpoints of version 0.1.0 in IndexedDB still open, and its cached secrets go', async ({
  kit,
}) => {
  const found = await kit.evaluate(async ({ io, samples }) => {
    const checkpoint = await (await fetch(`${samples}/../checkpoint-version-1.safetensors`)).blob();
    const entry = new Blob(['{"url":"https://example.com/w?token=secret","version":null,"size":1}\nx']);
    const stored = {
      runs: 'folder',
      'runs/a': checkpoint,
      'gradwire-cache': 'folder',
      'gradwire-cache/1c9e04af': entry,
    };
    await new Promise((resolve) => {
      const opening = indexedDB.open('gradwire');
      opening.onupgradeneeded = () => {
        const store = opening.result.createObjectStore('files');
        for (const [path, value] of Object.entries(stored)) store.put(value, path);
      };
      opening.onsuccess = resolve;
    });
    await io.loadWeights(`${samples}/single.npy?token=secret`, { cache: true });
    const cached = await Promise.all(
      (await io.files.glob('indexeddb://gradwire-cache/*')).map((uri) => io.files.read(uri)),
    );
    const values = async (source) =>
      Promise.all(Object.values(await io.loadWeights(source)).map((x) => x.array()));
    return {
      text: await new Blob(cached).text(),
      old: await values('indexeddb://runs/a'),
      original: await values(checkpoint),
    };
  });
  expect(found.text).toContain('NUMPY');
  expect(found.text).not.toContain('secret');
  expect(found.old).not.toEqual([]);
  expect(found.old).toEqual(found.original);
});

test('a save asks for persistence, unless the browser would prompt', async ({ kit }) => {
  const asked = await kit.evaluate(async ({ gw, io, samples }) => {
    let count = 0;
    navigator.storage.persist = async () => Boolean(++count);
    const asks = async (work) => ((count = 0), await work(), count);
    const save = (scheme) => () => io.saveCheckpoint(`${scheme}://run`, { variables: { w: gw.variable(1) } });
    const asked = [];
    for (const scheme of ['opfs', 'indexeddb', 'mem']) asked.push(await asks(save(scheme)));
    asked.push(await asks(() => io.loadWeights(`${samples}/single.npy`, { cache: true })));
    const firefox = 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0';
    Object.defineProperty(navigator, 'userAgent', { value: firefox });
    return [...asked, await asks(save('opfs'))];
  });
  expect(asked).toEqual([1, 1, 0, 0, 0]);
});

test('a save past the quota leaves the last good checkpoint', async ({ kit, page, context }) => {
  const session = await context.newCDPSession(page);
  await session.send('Storage.overrideQuotaForOrigin', {
    origin: new URL(page.url()).origin,
    quotaSize: 2 ** 22,
  });
  for (const scheme of ['opfs', 'indexeddb']) {
    const outcome = await kit.evaluate(async ({ gw, io }, uri) => {
      const w = gw.variable([1, 2]);
      await io.saveCheckpoint(uri, { variables: { w }, step: 1 });
      const variables = { w, large: gw.variable(gw.randomUniform([2 ** 22])) };
      const code = await io.saveCheckpoint(uri, { variables, step: 2 }).catch((error) => error.code);
      return [code, (await io.restoreCheckpoint(uri, { variables: { w } })).step];
    }, `${scheme}://latest`);
    expect(outcome, scheme).toEqual(['RESOURCE_EXHAUSTED', 1]);
  }
});

test('picked files, a picked folder, a drop, a handle and a blob URL all load', async ({ kit, page }) => {
  await page.setContent(
    '<input id="files" type="file" multiple><input id="folder" type="file" webkitdirectory>',
  );
  const shards = ['index', 'data-00000-of-00002', 'data-00001-of-00002'].map((end) =>
    join(SAMPLES, `sharded.${end}`),
  );
  await page.setInputFiles('#files', shards);
  await page.setInputFiles('#folder', join(SAMPLES, 'cnn'));
  const counts = await kit.evaluate(async ({ io, checks, samples }, { weights }) => {
    const [{ files }, folder] = document.querySelectorAll('input');
    const drop = new DataTransfer();
    for (const file of files) {
      drop.items.add(file);
      await io.files.write(`opfs://${file.name}`, file);
    }
    for (const source of [files, drop, await navigator.storage.getDirectory()])
      await checks.checkWeights(await io.loadWeights(source), weights['sharded.index']);
    const blob = await (await fetch(`${samples}/stored.npz`)).blob();
    await checks.checkWeights(await io.loadWeights(URL.createObjectURL(blob)), weights['stored.npz']);
    const loads = [folder.files, `${samples}/cnn`].map((source) => io.loadWeights(source));
    return (await Promise.all(loads)).map((tensors) => Object.keys(tensors).length);
  }, expected);
  expect(counts[0]).toBeGreaterThan(5);
  expect(counts[0]).toBe(counts[1]);
});

test('a folder that is dropped on the page loads', async ({ kit, page, context }) => {
  const dropped = kit.evaluate(
    ({ io }) =>
      new Promise((resolve) => {
        ondragover = (event) => event.preventDefault();
        ondrop = (event) => {
          event.preventDefault();
          resolve(io.loadWeights(event.dataTransfer).then((tensors) => Object.keys(tensors).length));
        };
      }),
  );
  await page.waitForFunction(() => ondrop);
  const session = await context.newCDPSession(page);
  const data = { items: [], files: [join(SAMPLES, 'cnn')], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await session.send('Input.dispatchDragEvent', { type, x: 9, y: 9, data });
  expect(await dropped).toBeGreaterThan(5);
});

test('download:// saves through the browser', async ({ kit, page }) => {
  const [download, bytes] = await Promise.all([
    page.waitForEvent('download'),
    kit.evaluate(async ({ gw, io }) => {
      const tensors = { w: gw.tensor([1, 2]) };
      await io.saveWeights('download://my model.safetensors', tensors);
      return [...(await io.serializeWeights(tensors))];
    }),
  ]);
  expect(download.suggestedFilename()).toBe('my model.safetensors');
  expect([...readFileSync(await download.path())]).toEqual(bytes);
});
