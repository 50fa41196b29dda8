import * as gw from 'gradwire';
import * as io from 'gradwire/io';
import { files, loadWeights, openWeights, serializeWeights } from 'gradwire/io';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, range } from '../support/values.js';
import { checkSamples, checkWeights } from './checks.mjs';
import { expected, sample, samples, scratchFolder, serve } from './support.js';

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
  [503, 'UNAVAILABLE'],
])('HTTP %i is %s, and the message keeps the query secret', async (status, code) => {
  const { origin } = await serve({}, { answer: (_, response) => response.writeHead(status).end() });
  for (const name of ['w.safetensors', 'prefix'])
    await expectRejection(
      loadWeights(`${origin}/${name}?token=1`),
      code,
      new RegExp(`${name}: the server answered HTTP ${status}`),
    );
});

test('a download that breaks off, a file that changes and one that is too large are errors', async () => {
  const served = await numbered();
  const bytes = served['weights.safetensors'];
  let version = 1;
  const answer = ({ name }, response) =>
    name !== 'weights.safetensors' &&
    (response
      .writeHead(200, { 'Content-Length': bytes.length })
      .write(bytes.subarray(0, 9999), () => name === 'cut.bin' && response.destroy()),
    true);
  const { origin } = await serve(served, { answer, headers: () => ({ ETag: `"${version}"` }) });
  await expectRejection(loadWeights(`${origin}/cut.bin`), 'UNAVAILABLE', /cut.bin: the download broke off/);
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

describe('the cache', () => {
  test('spares a second download, works offline, and notices a new file', async () => {
    const [served, cache] = [await numbered('tensorflow'), scratchFolder()];
    let version = 1;
    const { origin, sent, stop } = await serve(served, { headers: () => ({ ETag: `"${version}"` }) });
    const last = async () => lastOf((await loadWeights(`${origin}/weights`, { cache }))[19]);
    expect(await last()).toBe(19);
    const once = sent();
    expect([await last(), sent()]).toEqual([19, once]);
    Object.assign(served, await numbered('tensorflow', 100));
    version++;
    expect(await last()).toBe(119);
    stop();
    expect(await last()).toBe(119);
  });

  test('keeps nothing of a load that failed, and drops an entry that was damaged', async () => {
    const served = { 'w.npz': sample('page.safetensors') };
    const cache = scratchFolder();
    const { origin, log } = await serve(served);
    const load = () => loadWeights(`${origin}/w.npz`, { cache });
    await expectRejection(load(), 'INVALID_ARGUMENT', /HTML/);
    expect(await files.list(cache)).toEqual([]);
    served['w.npz'] = sample('stored.npz');
    await load();
    await load();
    expect(log).toHaveLength(2);
    const [entry] = await files.glob(`${cache}/*`);
    await files.write(entry, (await files.read(entry)).fill(0, -30));
    await expectRejection(load(), 'DATA_LOSS', /corrupted/);
    await checkWeights(await load(), expected.weights['stored.npz']);
  });

  test('only warns if it cannot be written', async () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const { origin } = await serve(samples());
    await checkWeights(
      await loadWeights(`${origin}/single.npy`, { cache: 'opfs://cache' }),
      expected.weights['single.npy'],
    );
    expect(warn).toHaveBeenCalledOnce();
    warn.mockRestore();
  });
});
