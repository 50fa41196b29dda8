// Saves that die at each of their steps. e2e/io-crashes.spec.ts kills real processes and tabs.

import * as gw from 'gradwire';
import {
  files,
  loadModel,
  loadWeights,
  registerStorage,
  saveCheckpoint,
  saveModel,
  saveWeights,
  serializeWeights,
} from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { addLora, loadAdapter, saveAdapter } from 'gradwire/text';
import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, range } from '../support/values.js';
import { arraysByName, scratchFolder } from './support.js';

useEngine();

/** `frail://` refuses every change once `changesLeft` are made, and so keeps what a crash would. */
function frailStorage(omitted = []) {
  const blobs = new Map();
  const state = { blobs, changesLeft: Infinity, canRename: true };
  const change = () => {
    if (state.changesLeft-- <= 0) throw new Error('the power is off');
  };
  const backend = {
    open: async (path) => blobs.get(path) ?? Promise.reject({ code: 'ENOENT' }),
    async list(path) {
      const below = [...blobs.keys()].filter((key) => key.startsWith(`${path}/`));
      return [...new Set(below.map((key) => key.slice(path.length + 1).split('/')[0]))];
    },
    async write(path, chunks) {
      const parts = [];
      for await (const chunk of chunks) parts.push(chunk);
      change();
      blobs.set(path, new Blob(parts));
    },
    remove: async (path) => void (change(), blobs.delete(path)),
    async rename(from, to) {
      change();
      if (!state.canRename) throw { code: 'EPERM' };
      blobs.set(to, blobs.get(from)).delete(from);
    },
  };
  for (const method of omitted) delete backend[method];
  onTestFinished(registerStorage('frail', backend));
  return state;
}

/** Each version is a number, which every file of the set depends on. */
const CHECKPOINT = {
  save: (version) => saveWeights('frail://run/w.ckpt', { w: gw.fill([version], version) }),
  version: async () => (await (await loadWeights('frail://run/w.ckpt')).w.data())[0],
  names: ['run/w.ckpt.data-00000-of-00001', 'run/w.ckpt.index'],
};

const SAVED_MODEL = {
  save(version) {
    const w = gw.variable(version);
    return saveModel('frail://run', (x) => x.mul(w).add(version), [gw.scalar(0)]);
  },
  async version() {
    const model = await loadModel('frail://run');
    return (
      (await model
        .predict(1)
        .item()
        .finally(() => model.dispose())) / 2
    );
  },
  names: [
    'run/saved_model.pb',
    'run/variables/variables.data-00000-of-00001',
    'run/variables/variables.index',
  ],
};

const ADAPTER = {
  save(version) {
    const model = addLora(nn.sequential([nn.dense(1, 1)]), { rank: version, targets: ['0'] });
    return saveAdapter('frail://run', model);
  },
  // The weights of one version do not fit the rank of another.
  async version() {
    const model = nn.sequential([nn.dense(1, 1)]);
    await loadAdapter(model, 'frail://run');
    return model.layers[0].lora.A.shape[0];
  },
  names: ['run/adapter_config.json', 'run/adapter_model.safetensors'],
};

describe.each([
  ['an adapter', ADAPTER],
  ['a TensorFlow checkpoint', CHECKPOINT],
  ['a SavedModel', SAVED_MODEL],
])('%s', (_, { save, version, names }) => {
  test.each([[[]], [['rename']]])(
    'is the old or the new one after any crash, on a storage without %j',
    async (omitted) => {
      const storage = frailStorage(omitted);
      const found = [];
      for (const step of range(3 * names.length + 3)) {
        await save(1);
        storage.changesLeft = step;
        await save(2).catch((error) => expect(error.message).toMatch(/the power is off/));
        // The first load can change nothing, and the second finishes the save.
        const readOnly = await version();
        storage.changesLeft = Infinity;
        if (step % 2 === 0) expect(await version()).toBe(readOnly);
        found.push(readOnly);
        await save(3);
        expect([await version(), [...storage.blobs.keys()].sort()]).toEqual([3, names]);
      }
      expect(found.join('')).toMatch(/^1+2+$/);
    },
  );

  test('stays as it was where nothing can be renamed', async () => {
    const storage = frailStorage();
    await save(1);
    storage.canRename = false;
    await expectRejection(save(2), 'PERMISSION_DENIED', /EPERM/);
    expect([await version(), [...storage.blobs.keys()].sort()]).toEqual([1, names]);
  });
});

describe('after a crash between two renames', () => {
  async function crashed() {
    const storage = frailStorage();
    await CHECKPOINT.save(1);
    storage.changesLeft = 4;
    await expectRejection(CHECKPOINT.save(2), 'UNAVAILABLE', /index.*the power is off/);
    storage.changesLeft = Infinity;
    return storage.blobs;
  }

  test('a load puts the files in order for other programs', async () => {
    const blobs = await crashed();
    await CHECKPOINT.version();
    expect([...blobs.keys()].sort()).toEqual(CHECKPOINT.names);
    expect(await arraysByName(await loadWeights(Object.fromEntries(blobs)))).toEqual({ w: [2, 2] });
  });

  test("another program's save stands", async () => {
    const blobs = await crashed();
    const theirs = await serializeWeights({ w: gw.tensor([7]) }, { format: 'tensorflow' });
    for (const [name, bytes] of Object.entries(theirs))
      blobs.set(name.replace('weights', 'run/w.ckpt'), new Blob([bytes]));
    expect(await CHECKPOINT.version()).toBe(7);
  });
});

test('the partial files of version 0.1.0 are removed once nothing has written to them for an hour', async () => {
  const folder = scratchFolder();
  const recent = '.11111111-58f6-4f5e-9d0e-6f1d2a3b4c5d.partial';
  const idle = [
    '.0b5c7f0e-58f6-4f5e-9d0e-6f1d2a3b4c5d.partial',
    '.w.ckpt.index.k3j9x0a7c1.partial',
    '.notes.partial',
  ];
  for (const name of [recent, ...idle]) writeFileSync(`${folder}/${name}`, 'x');
  for (const name of idle) utimesSync(`${folder}/${name}`, 1e9, 1e9);
  await files.write(`${folder}/a`, '');
  expect(readdirSync(folder).sort()).toEqual([recent, '.notes.partial', 'a']);
});

test.each(['w.safetensors', 'w.npz', 'w.npy', 'w.ckpt', 'checkpoint', 'model'])(
  'a variable that cannot be read leaves the old %s whole, and nothing else',
  async (name) => {
    const folder = scratchFolder();
    const save = (w) =>
      name === 'model'
        ? saveModel(`${folder}/${name}`, () => w.neg(), [])
        : name === 'checkpoint'
          ? saveCheckpoint(`${folder}/${name}`, { variables: { w } })
          : saveWeights(`${folder}/${name}`, { w });
    await save(gw.variable([1, 2]));
    const before = readdirSync(folder, { recursive: true });
    await expectRejection(
      save(gw.variable(gw.gather([3, 4], gw.tensor([5, 0], [2], 'int32')))),
      'INVALID_ARGUMENT',
      /gather/,
    );
    expect(Object.values(await arraysByName(await loadWeights(`${folder}/${name}`)))).toEqual([[1, 2]]);
    expect(readdirSync(folder, { recursive: true })).toEqual(before);
  },
);
