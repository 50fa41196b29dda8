// Checks that run both in Node and, from e2e/io.spec.ts, in a page. Each throws if it fails.

function same(actual, expected) {
  const [left, right] = [actual, expected].map((value) => JSON.stringify(value));
  if (left !== right) throw new Error(`expected ${right}, but got ${left}`);
}

async function refused(promise, code, pattern = '') {
  const error = await promise.then(
    () => new Error('no error'),
    (error) => error,
  );
  if (error.code !== code || !new RegExp(pattern, 'i').test(error.message))
    throw new Error(`expected ${code} ${pattern}, but got ${error.code} ${error.message}`);
}

const described = async (tensor) => [tensor.dtype, tensor.shape, [...(await tensor.data())]];

export async function checkWeights(tensors, expected) {
  same(Object.keys(tensors).sort(), Object.keys(expected).sort());
  for (const [name, { dtype, shape, data }] of Object.entries(expected))
    same(await described(tensors[name]), [dtype, shape, dtype === 'float32' ? data.map(Math.fround) : data]);
}

/** The weights and refusals of samples/expected.json, from the folder at `base`. */
export async function checkSamples(io, base, { weights, refused: refusals }, options) {
  for (const [name, expected] of Object.entries(weights))
    await checkWeights(await io.loadWeights(`${base}/${name}`, options), expected);
  for (const [name, { code, messageMatches }] of Object.entries(refusals))
    await refused(
      io.loadWeights(`${base}/${name}`, options),
      code,
      `${name.split('.')[0]}.*(${messageMatches})`,
    );
}

const text = async (files, uri) => new TextDecoder().decode(await files.read(uri));

/** What holds on every storage that can be written. `root` is an empty folder. */
export const STORAGE = {
  async 'a write replaces the whole file'({ io: { files }, root }) {
    await files.write(`${root}/é #1.txt`, 'a longer text');
    await files.write(`${root}/é #1.txt`, 'asdf');
    same(await text(files, `${root}/é #1.txt`), 'asdf');
    same(await files.stat(`${root}/é #1.txt`), { kind: 'file', size: 4 });
    same(await files.list(root), ['é #1.txt']);
    await files.write(`${root}/empty`, new Blob([]));
    same((await files.read(`${root}/empty`)).length, 0);
  },

  async 'paths are normalised'({ io: { files }, root }) {
    await files.mkdir(`${root}/a/b`, { recursive: true });
    await files.write(`${root}//a/./b/../f`, 'x');
    same(await files.list(`${root}/a/`), ['b', 'f']);
  },

  async 'a file needs a folder, and cannot replace one'({ io: { files }, root }) {
    await files.mkdir(`${root}/folder`);
    await files.write(`${root}/file`, 'x');
    await refused(files.write(`${root}/missing/f`, 'x'), 'NOT_FOUND', 'missing');
    await refused(files.write(`${root}/folder`, 'x'), 'FAILED_PRECONDITION');
    await refused(files.write(`${root}/file/f`, 'x'), 'FAILED_PRECONDITION');
    await refused(files.read(`${root}/missing`), 'NOT_FOUND', 'missing');
    await refused(files.read(`${root}/folder`), 'FAILED_PRECONDITION');
    await refused(files.list(`${root}/file`), 'FAILED_PRECONDITION');
    same(await files.stat(`${root}/file/f`), undefined);
  },

  async 'a folder is made once, unless recursively'({ io: { files }, root }) {
    await files.mkdir(`${root}/a`);
    await refused(files.mkdir(`${root}/a`), 'ALREADY_EXISTS');
    await refused(files.mkdir(`${root}/b/c`), 'NOT_FOUND');
    for (let i = 0; i < 2; i++) await files.mkdir(`${root}/b/c`, { recursive: true });
    await files.write(`${root}/file`, 'x');
    await refused(files.mkdir(`${root}/file`, { recursive: true }), 'FAILED_PRECONDITION');
    await refused(files.mkdir(`${root}/file/below`, { recursive: true }), 'FAILED_PRECONDITION');
  },

  async 'removing tells files from folders'({ io: { files }, root }) {
    await files.mkdir(`${root}/a/b`, { recursive: true });
    await files.write(`${root}/a/b/f`, 'x');
    await files.write(`${root}/ab`, 'x');
    await refused(files.remove(`${root}/missing`), 'NOT_FOUND');
    await refused(files.remove(`${root}/a`), 'FAILED_PRECONDITION');
    await refused(files.rmdir(`${root}/ab`), 'FAILED_PRECONDITION');
    await refused(files.rmdir(`${root}/a`), 'FAILED_PRECONDITION', 'not empty');
    await files.rmdir(`${root}/a`, { recursive: true });
    same(await files.list(root), ['ab']);
    same(await files.stat(`${root}/a/b/f`), undefined);
  },

  async 'a rename replaces its destination, or changes nothing'({ io: { files }, root }) {
    await files.write(`${root}/a`, 'first');
    await files.write(`${root}/b`, 'second');
    await files.mkdir(`${root}/folder`);
    await refused(files.rename(`${root}/a`, `${root}/folder`), 'FAILED_PRECONDITION');
    await refused(files.rename(`${root}/a`, `${root}/missing/a`), 'NOT_FOUND');
    await files.rename(`${root}/a`, `${root}/a`);
    await files.rename(`${root}/a`, `${root}/b`);
    await files.copy(`${root}/b`, `${root}/folder/c`);
    same(await files.list(root), ['b', 'folder']);
    same([await text(files, `${root}/b`), await text(files, `${root}/folder/c`)], ['first', 'first']);
  },

  async 'a glob matches whole names, and no wildcard crosses a slash'({ io: { files }, root }) {
    await files.mkdir(`${root}/runs`);
    for (const name of ['a1', 'a2', 'a10', 'b.1', 'runs/a3']) await files.write(`${root}/${name}`, '');
    const matches = async (pattern) =>
      (await files.glob(`${root}/${pattern}`)).map((uri) => uri.slice(root.length + 1));
    same(await matches('a?'), ['a1', 'a2']);
    same(await matches('*1'), ['a1', 'b.1']);
    same(await matches('*/a[0-9]'), ['runs/a3']);
    same(await matches('a[!1]*'), ['a2']);
    same(await matches('a.'), []);
  },

  async 'weights come back whole in each format'({ gw, io, root }) {
    const values = Float32Array.from({ length: 1_200_001 }, (_, i) => i);
    const tensors = {
      large: gw.tensor(values),
      mask: gw.tensor([true, false, true]),
      ids: gw.tensor([-1, 7], [2], 'int32'),
    };
    for (const name of ['w.safetensors', 'w.npz', 'w.ckpt']) {
      await io.saveWeights(`${root}/new/folder/${name}`, tensors);
      const { large, mask, ids } = await io.loadWeights(`${root}/new/folder/${name}`);
      same(
        (await large.data()).findIndex((value, i) => value !== i),
        -1,
      );
      same(
        [large.shape, await described(mask), await described(ids)],
        [[values.length], ['bool', [3], [1, 0, 1]], ['int32', [2], [-1, 7]]],
      );
    }
    same(await io.files.list(`${root}/new/folder`), [
      'w.ckpt.data-00000-of-00001',
      'w.ckpt.index',
      'w.npz',
      'w.safetensors',
    ]);
  },

  async 'a save that stops halfway leaves the last good one, and nothing else'({ gw, io, root }) {
    const halfway = (name) => {
      const stop = new AbortController();
      const onProgress = ({ done }) => done > 2 ** 21 && stop.abort();
      return refused(
        io.saveWeights(`${root}/${name}`, { w: gw.ones([2 ** 21]) }, { signal: stop.signal, onProgress }),
        'CANCELLED',
      );
    };
    for (const name of ['w.safetensors', 'w.npz', 'w.ckpt']) {
      const before = await io.files.list(root);
      await halfway(name);
      same(await io.files.list(root), before);
      await io.saveWeights(`${root}/${name}`, { w: gw.tensor([1, 2]) });
      const after = await io.files.list(root);
      await halfway(name);
      same(await (await io.loadWeights(`${root}/${name}`)).w.array(), [1, 2]);
      same(await io.files.list(root), after);
    }
  },

  async 'of saves that overlap, the last to be called stays'({ gw, io, root }) {
    const w = gw.variable([0, 0]);
    const slow = io.saveCheckpoint(`${root}/run`, {
      variables: { w, big: gw.variable(gw.ones([2 ** 21])) },
      step: 1,
    });
    await Promise.all([slow, io.saveCheckpoint(`${root}/run`, { variables: { w }, step: 2 })]);
    same((await io.restoreCheckpoint(`${root}/run`, { variables: { w } })).step, 2);
    await refused(io.restoreCheckpoint(`${root}/other`, { variables: { w } }), 'NOT_FOUND', 'other');
  },
};
