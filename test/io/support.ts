import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const SAMPLES = join(import.meta.dirname, 'samples');

export const sample = (name) => new Uint8Array(readFileSync(join(SAMPLES, name)));

/** The sample files whose names start so, by name. */
export const samples = (start = '') =>
  Object.fromEntries(
    readdirSync(SAMPLES)
      .filter((name) => name.startsWith(start) && name.includes('.'))
      .map((name) => [name, sample(name)]),
  );

export const expected = JSON.parse(readFileSync(join(SAMPLES, 'expected.json'), 'utf8'));

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'gradwire-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export const bytesOf = (...parts) =>
  new Uint8Array(
    Buffer.concat(
      parts.map((part) =>
        typeof part === 'string'
          ? Buffer.from(part)
          : new Uint8Array(part.buffer, part.byteOffset, part.byteLength),
      ),
    ),
  );

/** A safetensors file with any header, valid or not. */
export function safetensors(header, ...data) {
  const json = bytesOf(typeof header === 'string' ? header : JSON.stringify(header));
  return bytesOf(BigUint64Array.of(BigInt(json.length)), json, ...data);
}

export const npy = (header, ...data) =>
  bytesOf(Buffer.from('\x93NUMPY\x01\x00', 'latin1'), Uint16Array.of(header.length), header, ...data);

export const arraysByName = async (tensors) =>
  Object.fromEntries(
    await Promise.all(Object.entries(tensors).map(async ([name, x]) => [name, await x.array()])),
  );

/**
 * Serves files by name until the test ends, and logs each request. `answer` may take one over by returning true, and
 * `cutAfter` may give the number of bytes after which its connection is cut.
 */
export async function serve(files, { ranges = true, headers = () => ({}), answer, cutAfter } = {}) {
  const log = [];
  const server = createServer((request, response) => {
    const url = new URL(request.url, 'http://localhost');
    const name = decodeURIComponent(url.pathname.slice(1));
    const entry = { name, query: url.search, method: request.method, headers: request.headers, bytes: 0 };
    log.push(entry);
    if (answer?.(entry, response)) return;
    const file = files[name];
    if (!file) return response.writeHead(404).end('<html>Not found</html>');
    const [, first, last] = (ranges && /bytes=(\d+)-(\d+)/.exec(request.headers.range)) || [];
    if (first >= file.length) return response.writeHead(416).end();
    const body = first ? file.subarray(Number(first), Number(last) + 1) : file;
    const range = first && {
      'Content-Range': `bytes ${first}-${Number(first) + body.length - 1}/${file.length}`,
    };
    const length = Math.min(cutAfter?.(entry) ?? Infinity, body.length);
    if (request.method === 'GET') entry.bytes = length;
    response.writeHead(first ? 206 : 200, { 'Content-Length': body.length, ...range, ...headers(name) });
    if (length < body.length) response.write(body.subarray(0, length), () => response.socket.end());
    else response.end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  const sent = () => log.reduce((total, { bytes }) => total + bytes, 0);
  return { origin: `http://127.0.0.1:${server.address().port}`, log, sent, stop };
}

const LENGTH = 50_000;

/** A safetensors file of one tensor `name`, whose 50,000 elements count up from `first`. */
export const counting = (first, name = 'w', length = LENGTH) =>
  safetensors(
    { [name]: { dtype: 'I32', shape: [length], data_offsets: [0, 4 * length] } },
    Int32Array.from({ length }, (_, i) => first + i),
  );

/** The number that a tensor of `counting` starts from, or NaN if it holds anything else. */
export async function firstOf(tensor) {
  const values = await tensor.data();
  return values.every((value, i) => value === values[0] + i) ? values[0] : NaN;
}

/** An index, and the shards of the tensors `a` and `b`, which both count up from `first`. */
export const sharded = (first, length = LENGTH) => ({
  'model.safetensors.index.json': bytesOf('{"weight_map":{"a":"a.safetensors","b":"b.safetensors"}}'),
  'a.safetensors': counting(first, 'a', length),
  'b.safetensors': counting(first, 'b', length),
});

/** Headers with an ETag that goes by a file's content. */
export const tagging = (files) => (name) => ({
  ETag: `"${createHash('sha1').update(files[name]).digest('hex')}"`,
});
