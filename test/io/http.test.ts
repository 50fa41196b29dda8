import * as gw from 'gradwire';
import * as io from 'gradwire/io';
import { files, loadModel, loadWeights, openWeights, serializeWeights } from 'gradwire/io';
import { readdirSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, range } from '../support/values.js';
import { checkSamples, checkWeights } from './checks.mjs';
import {
  bytesOf,
  counting,
  expected,
  firstOf,
  samples,
  scratchFolder,
  serve,
  sharded,
  tagging,
} from './support.js';

useEngine();

const LENGTH = 50_000;

/** Twenty tensors, each filled with its number. */
async function numbered(format = 'safetensors', first = 0) {
  const bytes = await serializeWeights(
    range(20).map((i) => gw.fill([LENGTH], first + i)),
    { format },
  );
  return format === 'tensorflow' ? bytes : { [`weights.${format}`]: bytes };
}

const lastOf = async (tensor) => (await tensor.data()).at(-1);

describe.each([true, false])('with ranges %s', (ranges) => {
  test('every sample loads, or is refused', async () => {
    await checkSamples(io, (await serve(samples(), { ranges })).origin, expected);
  });

  test('a prefix and a folder are found, and the query and the headers go to every file', async () => {
    const inFolder = Object.entries(samples('model')).map(([name, bytes]) => [`a b/${name}`, bytes]);
    const { origin, log } = await serve(
      { ...samples('sharded'), ...Object.fromEntries(inFolder) },
      { ranges },
    );
    const headers = { Authorization: 'Bearer t' };
    await checkWeights(
      await loadWeights(`${origin}/sharded?key=1`, { headers }),
      expected.weights['sharded.index'],
    );
    await checkWeights(
      await loadWeights(new URL(`${origin}/a b/?key=1`), { headers: new Headers(headers) }),
      expected.weights['model.safetensors.index.json'],
    );
    expect(new Set(log.map(({ query, headers }) => query + headers.authorization))).toEqual(
      new Set(['?key=1Bearer t']),
    );
  });

  test.each(['safetensors', 'npz', 'tensorflow'])(
    'progress through %s rises to its total',
    async (format) => {
      const served = await numbered(format);
      const { origin } = await serve(served, { ranges });
      const calls = [];
      await loadWeights(`${origin}/${Object.keys(served).at(-1)}`, {
        onProgress: (progress) => calls.push(progress),
      });
      expect(calls.length).toBeGreaterThan(2);
      expect(calls.filter(({ done, total }, i) => done > total || done < calls[i - 1]?.done)).toEqual([]);
      expect(calls.slice(0, 2).filter(({ done, total }) => done === total)).toEqual([]);
      expect(calls.at(-1).done).toBe(calls.at(-1).total);
      expect(calls.at(-1).total / (20 * 4 * LENGTH)).toBeCloseTo(1, 2);
    },
  );

  test('an abort halfway rejects as one, and leaves no tensor', async () => {
    const { origin } = await serve(await numbered(), { ranges });
    const stop = new AbortController();
    const { numTensors } = gw.memory();
    const loading = loadWeights(`${origin}/weights.safetensors`, {
      signal: stop.signal,
      onProgress: ({ done }) => done > 1e6 && stop.abort(),
    });
    await expect(loading).rejects.toMatchObject({ code: 'CANCELLED', name: 'AbortError' });
    expect(gw.memory().numTensors).toBeLessThanOrEqual(numTensors);
  });
});

test.each(['safetensors', 'npz', 'tensorflow'])(
  'the lazy reader of %s fetches only what it is asked for',
  async (format) => {
    const served = await numbered(format);
    const { origin, sent, log } = await serve(served);
    const reader = await openWeights(`${origin}/${Object.keys(served).at(-1)}`);
    expect(reader.entries).toHaveLength(20);
    expect(log.filter(({ name }) => name.includes('.data-'))).toEqual([]);
    const forListing = sent();
    expect(forListing).toBeLessThan(format === 'npz' ? 2 * LENGTH : 2000);
    expect(await lastOf(await reader.read('7'))).toBe(7);
    expect(sent() - forListing).toBeLessThan(4 * LENGTH + 2000);
    await reader.close();
  },
);

test('a whole load takes few requests, and a server without ranges is asked once', async () => {
  const served = await numbered();
  const [withRanges, without] = [await serve(served), await serve(served, { ranges: false })];
  await loadWeights(`${withRanges.origin}/weights.safetensors`);
  expect(withRanges.log.length).toBeLessThanOrEqual(3);
  const reader = await openWeights(`${without.origin}/weights.safetensors`);
  expect([await lastOf(await reader.read('3')), await lastOf(await reader.read('4'))]).toEqual([3, 4]);
  expect(without.log).toHaveLength(1);
});

test('a compressed answer, and ranges without their size, load too', async () => {
  const [bytes] = Object.values(await numbered());
  const answer = ({ name, headers }, response) =>
    name === 'zipped'
      ? response.writeHead(200, { 'Content-Encoding': 'gzip' }).end(gzipSync(bytes))
      : headers.range && response.writeHead(206).end(bytes.subarray(0, 1024));
  const { origin } = await serve({ hidden: bytes }, { answer });
  for (const name of ['zipped', 'hidden'])
    expect(await lastOf((await loadWeights(`${origin}/${name}`))[19])).toBe(19);
});

test.each([
  [404, 'NOT_FOUND'],
  [401, 'UNAUTHENTICATED'],
  [403, 'PERMISSION_DENIED'],
  [410, 'NOT_FOUND'],
  [400, 'UNAVAILABLE'],
])('HTTP %i is %s, and the message keeps the query secret', async (status, code) => {
  const { origin } = await serve({}, { answer: (_, response) => response.writeHead(status).end() });
  const refusal = (name) =>
    expectRejection(
      loadWeights(`${origin}/${name}?token=1`),
      code,
      new RegExp(`${name}: the server answered HTTP ${status}`),
    );
  await Promise.all(['w.safetensors', 'prefix'].map(refusal));
});

test('a download that is too large, one that is aborted and a file that changes are errors', async () => {
  const served = await numbered();
  const bytes = served['weights.safetensors'];
  let version = 1;
  const answer = ({ name }, response) =>
    name !== 'weights.safetensors' &&
    (response.writeHead(200, { 'Content-Length': bytes.length }).write(bytes.subarray(0, 9999)), true);
  const { origin } = await serve(served, { answer, headers: () => ({ ETag: `"${version}"` }) });
  await expectRejection(
    loadWeights(`${origin}/stalled.bin`, { maxBytes: 1e6 }),
    'RESOURCE_EXHAUSTED',
    /stalled.bin: the download has/,
  );
  await expectRejection(
    loadWeights(`${origin}/stalled.bin`, { signal: AbortSignal.timeout(50) }),
    'CANCELLED',
    /cancelled/,
  );
  const reader = await openWeights(`${origin}/weights.safetensors`);
  version++;
  await expectRejection(reader.read('7'), 'FAILED_PRECONDITION', /changed on the server/);
});

describe('a download without ranges', () => {
  function temporaryFolder(path) {
    vi.stubEnv('TMPDIR', path);
    onTestFinished(() => void vi.unstubAllEnvs());
  }
  const large = { 'w.safetensors': counting(5, 'w', 2 ** 20) };

  test('lies in a temporary file that has no name', async () => {
    const folder = scratchFolder();
    temporaryFolder(folder);
    const { origin, log } = await serve(large, { ranges: false });
    const reader = await openWeights(`${origin}/w.safetensors`);
    expect([await firstOf(await reader.read('w')), readdirSync(folder), log.length]).toEqual([5, [], 1]);
    await reader.close();
  });

  test('is read straight from the server where there is no room for it', async () => {
    temporaryFolder(`${scratchFolder()}/missing`);
    const { origin } = await serve(large, { ranges: false });
    expect(await firstOf((await loadWeights(`${origin}/w.safetensors`)).w)).toBe(5);
  });
});

describe('retries', () => {
  const served = { 'w.safetensors': counting(1) };
  const size = served['w.safetensors'].length;

  /** Answers the requests whose numbers `failures` has with those. */
  function failing(failures) {
    let count = 0;
    return (_, response) => {
      const failure = failures[count++];
      if (failure === 'reset') response.destroy();
      else if (failure) response.writeHead(...failure).end();
      return failure;
    };
  }

  test.each([[[429, { 'Retry-After': '0' }]], [[503]], ['reset']])(
    'outlast %j at the first request and at a later one',
    async (failure) => {
      const { origin, log } = await serve(served, { answer: failing({ 0: failure, 2: failure }) });
      expect(await firstOf((await loadWeights(`${origin}/w.safetensors`)).w)).toBe(1);
      expect(log).toHaveLength(4);
    },
  );

  test('serve a folder, a model and files.read too', async () => {
    const all = { ...served, ...sharded(3), ...samples('cnn-frozen') };
    const busy = async () => (await serve(all, { answer: failing({ 0: [429], 1: [502] }) })).origin;
    const [{ b }, model, bytes] = await Promise.all([
      loadWeights(await busy()),
      loadModel(`${await busy()}/cnn-frozen.pb`),
      files.read(`${await busy()}/w.safetensors`),
    ]);
    expect([await firstOf(b), Object.keys(model.inputs).length]).toEqual([3, 1]);
    expect(Buffer.compare(bytes, served['w.safetensors'])).toBe(0);
    model.dispose();
  });

  test('wait as long as Retry-After says, unless that is over a minute', async () => {
    const after = (value) => serve(served, { answer: failing({ 0: [429, { 'Retry-After': value }] }) });
    for (const value of ['30', new Date(Date.now() + 30_000).toUTCString()]) {
      const { origin, log } = await after(value);
      const loading = loadWeights(`${origin}/w.safetensors`, { signal: AbortSignal.timeout(300) });
      await expectRejection(loading, 'CANCELLED', /cancelled/);
      expect(log.length).toBeLessThan(2);
    }
    const { origin } = await after('3600');
    await expectRejection(loadWeights(`${origin}/w.safetensors`), 'UNAVAILABLE', /429.*wait 3600 s/);
  });

  test.each([
    ['by ranges', () => ({})],
    ['whole, for a cache', () => ({ cache: scratchFolder() })],
  ])('go on from the last byte of a file that is read %s', async (_, options) => {
    const loads = [tagging(served), undefined].map(async (headers) => {
      const { origin, sent } = await serve(served, { headers, cutAfter: () => 30_001 });
      expect(await firstOf((await loadWeights(`${origin}/w.safetensors`, options())).w)).toBe(1);
      expect(sent()).toBeLessThan(1.5 * size);
    });
    await Promise.all(loads);
  });

  test('start again where the server has no ranges, or hides them', async () => {
    const hiding = ({ headers }, response) => headers.range && response.writeHead(206).end('abc');
    for (const options of [{ ranges: false }, { answer: hiding }]) {
      const cuts = [size / 2];
      const { origin } = await serve(served, { ...options, cutAfter: () => cuts.pop() });
      expect(await firstOf((await loadWeights(`${origin}/w.safetensors`)).w)).toBe(1);
    }
  });

  test.each([true, false])('never join two versions, with ranges %s', async (ranges) => {
    for (const hasTag of [true, false]) {
      const changing = { ...served };
      let cuts = 0;
      const answer = () => void (cuts > 0 && (changing['w.safetensors'] = counting(2)));
      const cutAfter = ({ headers }) =>
        (ranges && headers.range === 'bytes=0-1023') || cuts++ ? size : 90_000;
      const headers = hasTag ? tagging(changing) : undefined;
      const { origin } = await serve(changing, { ranges, headers, answer, cutAfter });
      await expectRejection(loadWeights(`${origin}/w.safetensors`), 'FAILED_PRECONDITION', /changed/);
    }
  });

  test('end after a few, with the cause', async () => {
    const down = await serve({}, { answer: (_, response) => response.writeHead(503).end() });
    const cut = await serve(served, { ranges: false, cutAfter: () => 9999 });
    await Promise.all([
      expectRejection(loadWeights(`${down.origin}/w.npy`), 'UNAVAILABLE', /w.npy: .* HTTP 503/),
      expectRejection(loadWeights(`${down.origin}/prefix`), 'UNAVAILABLE', /prefix: .* HTTP 503/),
      expectRejection(
        loadWeights(`${cut.origin}/w.safetensors`),
        'UNAVAILABLE',
        /w.safetensors: .* broke off/,
      ),
    ]);
    expect(down.log.filter(({ name }) => name === 'w.npy')).toHaveLength(5);
    expect(down.log.filter(({ name }) => name === 'prefix')).toHaveLength(5);
  });
});

describe('a model that is replaced during a load is refused', () => {
  test.each([
    ['downloaded whole', false, 50_000],
    ['read by ranges', true, 50_000],
    ['smaller than the first range', true, 2],
  ])('when its shards are %s', async (_, ranges, length) => {
    const served = sharded(1, length);
    let shardsAsked = 0;
    const answer = ({ name }) =>
      void (
        name.endsWith('.safetensors') &&
        shardsAsked++ === 1 &&
        Object.assign(served, sharded(2, length))
      );
    const { origin } = await serve(served, { ranges, answer, headers: tagging(served) });
    const load = () => loadWeights(`${origin}/model.safetensors.index.json`);
    await expectRejection(load(), 'FAILED_PRECONDITION', /changed on the server/);
    expect(await Promise.all(Object.values(await load()).map(firstOf))).toEqual([2, 2]);
  });

  test('when its manifest was read before', async () => {
    const quantised = (scale) => {
      const weights = [
        { name: 'w', dtype: 'float32', shape: [1], quantization: { dtype: 'uint8', scale, min: 0 } },
      ];
      const manifest = JSON.stringify([{ paths: ['w.bin'], weights }]).padEnd(2000);
      return { 'model.json': bytesOf(manifest), 'w.bin': Uint8Array.of(8 / scale) };
    };
    const served = quantised(1);
    const { origin } = await serve(served, { headers: tagging(served) });
    const reader = await openWeights(`${origin}/model.json`);
    Object.assign(served, quantised(2));
    await expectRejection(reader.read('w'), 'FAILED_PRECONDITION', /model.json: it changed on the server/);
    await reader.close();
  });

  test('but a server that dates each answer anew is no cause', async () => {
    let seconds = 0;
    const headers = () => ({ 'Last-Modified': new Date(1000 * seconds++).toUTCString() });
    const { origin } = await serve(sharded(1), { ranges: false, headers });
    expect(await firstOf((await loadWeights(origin)).b)).toBe(1);
  });
});
