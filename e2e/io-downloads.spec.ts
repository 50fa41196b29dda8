// Downloads in a page: large files, and the browser's own HTTP cache.

import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { DIST, expect, test as base } from './support/fixtures.js';
import { SLOWEST } from './support/slow.js';

/** `listen` starts a server on another origin, which lasts until `stop` or the end of the test. */
const test = base.extend({
  listen: async ({}, use) => {
    const stops = [];
    await use(async (answer: RequestListener) => {
      const server = createServer((request, response) => {
        response.setHeader('Access-Control-Allow-Origin', '*');
        response.setHeader('Access-Control-Expose-Headers', 'Content-Range, ETag');
        answer(request, response);
      }).listen(0, '127.0.0.1');
      await once(server, 'listening');
      const stop = () => server.close().closeAllConnections();
      stops.push(stop);
      return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
    });
    for (const stop of stops) stop();
  },
});

/** The start of a safetensors file of int32 tensors, each of so many bytes. */
function headerOf(names: (string | number)[], bytes: number) {
  const entries = names.map((name, i) => [
    name,
    { dtype: 'I32', shape: [bytes / 4], data_offsets: [i * bytes, (i + 1) * bytes] },
  ]);
  const json = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json]);
}

/** Loads a file in the page, and gives the least and the greatest value of each tensor. */
const load = (gw, url: string, options = {}) =>
  gw.evaluate(
    async (gw, [dist, url, options]) => {
      await gw.init({ device: 'cpu' });
      const tensors = Object.values(await (await import(`${dist}/io.js`)).loadWeights(url, options));
      const bounds = await gw.read(() => tensors.map((x) => gw.stack([x.min(), x.max()])));
      gw.dispose(tensors);
      return bounds.map((pair) => [...pair]);
    },
    [DIST, url, options],
  );

for (const ranges of [true, false])
  test(
    `a file of 1 GB loads, is cached and loads offline, with ranges ${ranges}`,
    SLOWEST,
    async ({ gw, listen }) => {
      test.setTimeout(300_000);
      const [count, bytes] = [64, 2 ** 24];
      const numbers = [...Array(count).keys()];
      const header = headerOf(numbers, bytes);
      const size = header.length + count * bytes;
      /** Tensor `i` is filled with `i`. */
      function* contents(start: number, end: number) {
        if (start < header.length) yield header.subarray(start, end);
        for (const i of numbers) {
          const at = header.length + i * bytes;
          if (at < end && at + bytes > start)
            yield Buffer.from(new Int32Array(bytes / 4).fill(i).buffer).subarray(
              Math.max(start - at, 0),
              end - at,
            );
        }
      }
      let isCut = false;
      const { origin, stop } = await listen(({ headers }, response) => {
        const [, first, last] = (ranges && /^bytes=(\d+)-(\d+)$/.exec(headers.range)) || [];
        const [start, end] = first ? [Number(first), Math.min(Number(last) + 1, size)] : [0, size];
        if (first) response.setHeader('Content-Range', `bytes ${start}-${end - 1}/${size}`);
        response.writeHead(first ? 206 : 200, { 'Content-Length': end - start, ETag: '"1"' });
        // The first download of the whole file breaks off, and has to go on.
        const isWhole = isCut || first;
        isCut ||= !first;
        const body = Readable.from(contents(start, isWhole ? end : 3 * bytes), { objectMode: false });
        pipeline(body, response, { end: Boolean(isWhole) }).then(
          () => isWhole || response.socket.end(),
          () => {},
        );
      });
      const [url, expected] = [`${origin}/large.safetensors`, numbers.map((i) => [i, i])];
      expect(await load(gw, url, { cache: true })).toEqual(expected);
      expect(await load(gw, url)).toEqual(expected);
      stop();
      expect(await load(gw, url, { cache: true })).toEqual(expected);
    },
  );

test("shards that the browser's HTTP cache holds are not mixed with new ones", async ({ gw, listen }) => {
  let version = 1;
  const { origin } = await listen(({ url }, response) => {
    response.writeHead(200, { 'Cache-Control': 'max-age=600', ETag: `"${version}"` });
    if (url.endsWith('.json')) response.end('{"weight_map":{"a":"a","b":"b"}}');
    else response.end(Buffer.concat([headerOf([url.slice(1)], 4), Buffer.from([version, 0, 0, 0])]));
  });
  const url = `${origin}/model.safetensors.index.json`;
  await load(gw, url, { filter: ['a'] });
  version++;
  expect(await load(gw, url)).toEqual([
    [2, 2],
    [2, 2],
  ]);
});

test('the cache notices a new file on an origin that allows neither HEAD nor a preflight', async ({
  gw,
  listen,
}) => {
  let version = 1;
  const { origin } = await listen(({ method }, response) => {
    if (method !== 'GET') return response.writeHead(405).end();
    const file = Buffer.concat([headerOf(['w'], 4), Buffer.from([version, 0, 0, 0])]);
    response.writeHead(200, { ETag: `"${version}"` }).end(file);
  });
  for (version of [1, 1, 2])
    expect(await load(gw, `${origin}/w.safetensors`, { cache: true })).toEqual([[version, version]]);
});
