import * as gw from 'gradwire';
import { files, loadWeights, registerStorage, saveWeights } from 'gradwire/io';
import * as io from 'gradwire/io';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, expectThrow } from '../support/values.js';
import { checkWeights, STORAGE } from './checks.mjs';
import { expected, sample, SAMPLES, scratchFolder } from './support.js';

useEngine();

async function emptyFolder(uri) {
  await files.mkdir(uri);
  onTestFinished(() => files.rmdir(uri, { recursive: true }));
  return uri;
}

/** It has no rename, and gives its bytes seven thousand at a time. */
function plugIn() {
  const stored = new Map();
  const children = (path) => [...stored.keys()].filter((key) => key.startsWith(`${path}/`));
  return {
    stat: async (path) =>
      stored.has(path)
        ? { kind: stored.get(path) ? 'file' : 'folder', size: stored.get(path)?.length ?? 0 }
        : undefined,
    open: async (path) => ({
      size: stored.get(path).length,
      async *read(start, end) {
        for (let at = start; at < end; at += 7001)
          yield stored.get(path).subarray(at, Math.min(at + 7001, end));
      },
    }),
    async write(path, chunks) {
      const all = [];
      for await (const chunk of chunks) all.push(chunk);
      stored.set(path, Buffer.concat(all));
    },
    list: async (path) => [...new Set(children(path).map((key) => key.slice(path.length + 1).split('/')[0]))],
    mkdir: async (path) => void stored.set(path, null),
    async remove(path) {
      if (children(path).length > 0) throw new Error('not empty');
      stored.delete(path);
    },
  };
}

function register(scheme, backend) {
  onTestFinished(registerStorage(scheme, backend));
}

describe.each([
  ['a path', scratchFolder],
  ['mem://', () => emptyFolder('mem://suite')],
  ['a plug-in', () => (register('mine', plugIn()), emptyFolder('mine://suite'))],
])('%s', (_, makeRoot) => {
  for (const [title, check] of Object.entries(STORAGE))
    test(title, async () => check({ gw, io, root: await makeRoot() }));
});

test('a file URL is a path', async () => {
  await checkWeights(
    await loadWeights(pathToFileURL(`${SAMPLES}/single.npy`)),
    expected.weights['single.npy'],
  );
});

test('a save goes through a link, and removing a folder does not', async () => {
  const [folder, other] = [scratchFolder(), scratchFolder()];
  writeFileSync(`${other}/real.npy`, '');
  await files.mkdir(`${folder}/links`);
  symlinkSync(`${other}/real.npy`, `${folder}/links/w.npy`);
  symlinkSync(other, `${folder}/links/other`);
  await saveWeights(`${folder}/links/w.npy`, { w: gw.tensor([1]) });
  await files.rmdir(`${folder}/links`, { recursive: true });
  expect(readFileSync(`${other}/real.npy`)).toHaveLength(132);
});

test('a storage may only read, or only write', async () => {
  const written = [];
  register('source', { open: async (path) => new Blob([sample(path)]) });
  register('sink', {
    write: async (path, chunks) => void written.push([path, await new Response(chunks).blob()]),
  });
  const tensors = await loadWeights('source://sliced.index');
  await saveWeights('sink://deep/w.safetensors', tensors);
  expect(written[0][0]).toBe('deep/w.safetensors');
  await checkWeights(await loadWeights(written[0][1]), expected.weights['sliced.index']);
  await expectRejection(saveWeights('source://w', tensors), 'UNIMPLEMENTED', /source:\/\/w: .*cannot write/);
  await expectRejection(loadWeights('sink://w.npz'), 'UNIMPLEMENTED', /cannot open/);
});

test('a scheme is registered once, by a valid name', async () => {
  const backend = plugIn();
  for (const scheme of [null, '', 'a b', 'c'])
    expectThrow(() => registerStorage(scheme, backend), 'INVALID_ARGUMENT', /scheme/);
  expectThrow(() => registerStorage('MEM', backend), 'ALREADY_EXISTS', /mem/);
  expectThrow(() => registerStorage('s3', {}), 'INVALID_ARGUMENT', /open or write/);
  expectThrow(() => registerStorage('s3', { open: 1 }), 'INVALID_ARGUMENT', /open: expected a function/);
  await expectRejection(loadWeights('s3://bucket/w'), 'UNIMPLEMENTED', /registerStorage/);
});

test("a browser's storage says so in Node", async () => {
  for (const scheme of ['opfs', 'indexeddb', 'download'])
    await expectRejection(saveWeights(`${scheme}://w`, {}), 'UNAVAILABLE', /needs a (browser|page)/);
});

test('a full disk is RESOURCE_EXHAUSTED, and a path cannot climb out of its storage', async () => {
  register('full', { write: () => Promise.reject(Object.assign(new Error('no space'), { code: 'ENOSPC' })) });
  await expectRejection(saveWeights('full://w', {}), 'RESOURCE_EXHAUSTED', /full:\/\/w: the storage is full/);
  await expectRejection(files.read('mem://a/../../b'), 'INVALID_ARGUMENT', /above the root/);
});
