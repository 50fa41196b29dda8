import { files, loadWeights, openWeights, registerStorage } from 'gradwire/io';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection } from '../support/values.js';
import { checkWeights } from './checks.mjs';
import {
  counting,
  expected,
  firstOf,
  sample,
  samples,
  scratchFolder,
  serve,
  sharded,
  tagging,
} from './support.js';

useEngine();

const SIZE = counting(0).length;

function warnings() {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return () => warn.mock.calls.flat();
}

/** A server of `w.safetensors`, an empty cache, and `load`, which gives the number that the file counts from. */
async function cached(optionsFor = (served) => ({ headers: tagging(served) })) {
  const [served, cache] = [{ 'w.safetensors': counting(1) }, `${scratchFolder()}/cache`];
  const server = await serve(served, optionsFor(served));
  const load = async (options = {}, name = 'w.safetensors') =>
    firstOf((await loadWeights(`${server.origin}/${name}`, { cache, ...options })).w);
  return { ...server, served, cache, load, replace: (first) => (served['w.safetensors'] = counting(first)) };
}

const bytesIn = (folder) =>
  readdirSync(folder).reduce((sum, name) => sum + statSync(`${folder}/${name}`).size, 0);

test('it spares a second download, notices a new file, and works offline', async () => {
  const { load, sent, replace, stop, cache } = await cached();
  expect([await load(), await load(), sent()]).toEqual([1, 1, SIZE]);
  replace(2);
  expect(await load()).toBe(2);
  stop();
  expect(await load()).toBe(2);
  expect(bytesIn(cache)).toBeLessThan(SIZE + 1000);
});

test("a checkpoint's prefix loads offline", async () => {
  const [{ origin, stop }, cache] = [await serve(samples('sharded')), scratchFolder()];
  await loadWeights(`${origin}/sharded`, { cache });
  stop();
  await checkWeights(await loadWeights(`${origin}/sharded`, { cache }), expected.weights['sharded.index']);
});

test('it keeps nothing of a load that failed or was aborted, and drops an entry that was damaged', async () => {
  const served = { 'w.npz': sample('page.safetensors'), ...sharded(1) };
  const cache = scratchFolder();
  const { origin, sent } = await serve(served, { headers: tagging(served) });
  const stop = new AbortController();
  const onProgress = ({ done }) => done > 1.5 * SIZE && stop.abort();
  await expectRejection(
    loadWeights(origin, { cache, signal: stop.signal, onProgress }),
    'CANCELLED',
    /cancelled/,
  );
  expect(await files.list(cache)).toEqual([]);
  const load = () => loadWeights(`${origin}/w.npz`, { cache });
  await expectRejection(load(), 'INVALID_ARGUMENT', /HTML/);
  expect(await files.list(cache)).toEqual([]);
  served['w.npz'] = sample('stored.npz');
  await load();
  const [data] = await files.glob(`${cache}/*.data`);
  await files.write(data, (await files.read(data)).fill(0, -30));
  const before = sent();
  await expectRejection(load(), 'DATA_LOSS', /corrupted/);
  expect(sent()).toBe(before);
  await checkWeights(await load(), expected.weights['stored.npz']);
});

test.each(['*.data', '*.json'])('an entry whose %s was cut short is downloaded again', async (pattern) => {
  const { load, cache, sent } = await cached();
  await load();
  writeFileSync((await files.glob(`${cache}/${pattern}`))[0], '{');
  expect([await load(), await load(), sent()]).toEqual([1, 1, 2 * SIZE]);
  expect(readdirSync(cache)).toHaveLength(2);
});

test('it only warns if it cannot be written', async () => {
  const warned = warnings();
  expect(await (await cached()).load({ cache: 'opfs://cache' })).toBe(1);
  expect(warned()).toEqual([expect.stringContaining('OPFS needs a browser')]);
});

test('loads of one file at the same time leave one copy', async () => {
  const { load, cache, stop } = await cached();
  expect(await Promise.all([load(), load(), load()])).toEqual([1, 1, 1]);
  stop();
  expect(await load()).toBe(1);
  expect(readdirSync(cache)).toHaveLength(2);
});

describe('secrets', () => {
  test('are nowhere in the cache, which only its owner can read', async () => {
    const headers = () => ({
      'Set-Cookie': 'id=secret',
      Vary: 'Authorization',
      'Cache-Control': 'max-age=9',
    });
    const { load, cache } = await cached(() => ({ headers }));
    await load({ headers: { Authorization: 'Bearer secret' } }, 'w.safetensors?token=secret');
    const names = readdirSync(cache);
    expect(names.filter((name) => (name + readFileSync(`${cache}/${name}`)).includes('secret'))).toEqual([]);
    expect(['.', ...names].map((name) => statSync(`${cache}/${name}`).mode & 0o777)).toEqual([
      0o700, 0o600, 0o600,
    ]);
  });

  test('that version 0.1.0 has stored are deleted, and the files of others are not', async () => {
    const [{ load }, cache] = [await cached(), scratchFolder()];
    const old = '{"url":"https://example.com/w.npy?token=secret","version":null,"size":1}\nx';
    for (const name of ['1c9e04af', 'a3', '.0b5c7f0e-58f6-4f5e-9d0e-6f1d2a3b4c5d.partial'])
      writeFileSync(`${cache}/${name}`, old);
    writeFileSync(`${cache}/cafe`, 'a file of the user, with a name like those');
    await expectRejection(load({ cache }, 'missing.npy'), 'NOT_FOUND', /404/);
    expect(readdirSync(cache)).toEqual(['cafe']);
  });

  test.each(['Authorization', 'X-Api-Key'])('in %s give each user their own file', async (header) => {
    const answer = ({ headers }, response) =>
      response.writeHead(200, { ETag: '"same"' }).end(counting(Number(headers[header.toLowerCase()])));
    const { load, stop } = await cached(() => ({ answer }));
    const both = async () => [
      await load({ headers: { [header]: '1' } }),
      await load({ headers: { [header]: '2' } }),
    ];
    expect(await both()).toEqual([1, 2]);
    stop();
    expect(await both()).toEqual([1, 2]);
  });
});

describe('a copy', () => {
  /** Once `state.status` is set, the server answers with that. */
  async function refusing(hasTag) {
    const state = { status: 0, headers: {} };
    const answer = (_, response) => state.status && response.writeHead(state.status, state.headers).end();
    const server = await cached((served) => ({ answer, headers: hasTag ? tagging(served) : undefined }));
    await server.load();
    return { ...server, state };
  }

  describe.each([true, false])('with a validator %s', (hasTag) => {
    test.each([
      [401, 'UNAUTHENTICATED'],
      [403, 'PERMISSION_DENIED'],
      [404, 'NOT_FOUND'],
      [410, 'NOT_FOUND'],
    ])('is deleted at HTTP %i', async (status, code) => {
      const { load, state, cache } = await refusing(hasTag);
      state.status = status;
      await expectRejection(load(), code, new RegExp(`HTTP ${status}`));
      expect(readdirSync(cache)).toEqual([]);
    });

    test('stands in at a 5xx, and not at a 429', async () => {
      const { load, state } = await refusing(hasTag);
      Object.assign(state, { status: 429, headers: { 'Retry-After': '3600' } });
      await expectRejection(load(), 'UNAVAILABLE', /429/);
      for (state.status of [500, 503]) expect(await load()).toBe(1);
    });
  });

  test.each([403, 405, 501, 'reset'])('is checked by GET where HEAD gets %s', async (refusal) => {
    const { load, replace, sent } = await cached((served) => ({
      headers: tagging(served),
      answer({ method, name, headers }, response) {
        if (method === 'HEAD')
          return refusal === 'reset' ? response.destroy() : response.writeHead(refusal).end();
        return headers['if-none-match'] === tagging(served)(name).ETag && response.writeHead(304).end();
      },
    }));
    expect([await load(), await load(), sent()]).toEqual([1, 1, SIZE]);
    replace(2);
    expect(await load()).toBe(2);
  });

  test('gives way to a file with an earlier date', async () => {
    let date = 'Tue, 02 Jan 2024 00:00:00 GMT';
    const answer = ({ headers }, response) =>
      Date.parse(headers['if-modified-since']) >= Date.parse(date) && response.writeHead(304).end();
    const { load, replace } = await cached(() => ({ answer, headers: () => ({ 'Last-Modified': date }) }));
    await load();
    [date] = ['Mon, 01 Jan 2024 00:00:00 GMT', replace(2)];
    expect(await load()).toBe(2);
  });

  test.each([
    [{}, 2],
    [{ 'Cache-Control': 'max-age=600' }, 1],
    [{ Expires: 'Fri, 01 Jan 2100 00:00:00 GMT' }, 1],
    [{ 'Cache-Control': 'max-age=600', Age: '600' }, 2],
    [{ 'Cache-Control': 'max-age=600, no-cache' }, 2],
    [{ 'Cache-Control': 'max-age=600, no-store' }, 2],
    [{ 'Cache-Control': 'max-age=600', Vary: 'Cookie' }, 2],
  ])('with no validator and %j gives version %i', async (headers, version) => {
    const { load, replace } = await cached(() => ({ headers: () => headers }));
    await load();
    replace(2);
    expect(await load()).toBe(version);
  });
});

describe('shards that were cached at different times', () => {
  async function halfCached(headersFor) {
    const [served, cache] = [sharded(1), scratchFolder()];
    const server = await serve(served, { headers: headersFor(served) });
    const load = async (filter) => {
      const tensors = await loadWeights(`${server.origin}/model.safetensors.index.json`, { cache, filter });
      return Promise.all(Object.values(tensors).map(firstOf));
    };
    await load(['a']);
    return { ...server, load, replace: () => Object.assign(served, sharded(2)) };
  }
  const lasting = () => () => ({ 'Cache-Control': 'max-age=600' });

  test('are not mixed offline', async () => {
    const { load, replace, stop } = await halfCached(tagging);
    replace();
    expect(await load(['b'])).toEqual([2]);
    stop();
    await expectRejection(load(), 'FAILED_PRECONDITION', /cached at another time/);
  });

  test('load offline once the server has vouched for them together', async () => {
    const { load, stop } = await halfCached(tagging);
    await load();
    await load(['b']);
    stop();
    expect(await load()).toEqual([1, 1]);
  });

  test('are not mixed while one is fresh', async () => {
    const { load, replace } = await halfCached(lasting);
    replace();
    await expectRejection(load(), 'FAILED_PRECONDITION', /a.safetensors: it changed on the server/);
    expect(await load()).toEqual([2, 2]);
  });

  test('load together if the fresh one has not changed', async () => {
    const { load, log } = await halfCached(lasting);
    expect(await load()).toEqual([1, 1]);
    const requests = log.length;
    expect([await load(), log.length]).toEqual([[1, 1], requests]);
  });
});

describe('the limit', () => {
  const downloadsIn = (log) =>
    log.filter(({ method }) => method === 'GET').map(({ query }) => query.slice(1));

  test('makes the longest unused entry go first', async () => {
    const { load, log, cache } = await cached();
    for (const query of 'abacab') await load({ maxCacheBytes: 2 * SIZE }, `w.safetensors?${query}`);
    expect(downloadsIn(log)).toEqual([...'abcb']);
    expect(bytesIn(cache)).toBeLessThan(2 * SIZE + 2000);
  });

  test('keeps out a model that is larger, which still loads', async () => {
    const [warned, cache] = [warnings(), scratchFolder()];
    const { origin } = await serve(sharded(1));
    for (const maxCacheBytes of [SIZE - 1, SIZE + 1000])
      expect(await firstOf((await loadWeights(origin, { cache, maxCacheBytes })).b)).toBe(1);
    expect(warned()).toEqual(Array(2).fill(expect.stringContaining('Raise maxCacheBytes')));
    expect(bytesIn(cache)).toBeLessThan(1000);
    await expectRejection(openWeights(origin, { maxCacheBytes: -1 }), 'INVALID_ARGUMENT', /maxCacheBytes/);
  });

  test('is also that of a storage that fills up first', async () => {
    const blobs = new Map();
    const backend = {
      open: async (path) => blobs.get(path) ?? Promise.reject({ code: 'ENOENT' }),
      list: async () => [...blobs.keys()],
      remove: async (path) => void blobs.delete(path),
      async write(path, chunks) {
        const parts = [];
        for await (const chunk of chunks) parts.push(chunk);
        if (new Blob([...blobs.values(), ...parts]).size > 2.5 * SIZE) throw { code: 'ENOSPC' };
        blobs.set(path, new Blob(parts));
      },
    };
    onTestFinished(registerStorage('small', backend));
    const { load, log } = await cached();
    for (const query of 'abcbc') expect(await load({ cache: 'small://' }, `w.safetensors?${query}`)).toBe(1);
    expect(downloadsIn(log)).toEqual([...'abcc']);
  });
});
