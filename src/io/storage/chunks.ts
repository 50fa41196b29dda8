// Bytes in chunks: from a Blob or a stream, and back.

import { free } from '../../protocol/free.js';
import { tooLarge } from '../errors.js';
import type { StoredFile } from './backend.js';

export type Chunks = AsyncIterable<Uint8Array>;

/** Large enough to hide the cost of a read, and small enough to stay in the processor's cache. */
export const CHUNK_BYTES = 2 ** 21;

/** Reads one chunk ahead of the consumer. */
export async function* readingAhead(
  start: number,
  end: number,
  readRange: (start: number, end: number) => Promise<Uint8Array>,
): Chunks {
  const request = (at: number): Promise<Uint8Array> | undefined =>
    at < end ? readRange(at, Math.min(at + CHUNK_BYTES, end)) : undefined;
  let next = request(start);
  for (let at = start + CHUNK_BYTES; next; at += CHUNK_BYTES) {
    const chunk = await next;
    next = request(at);
    // Nobody awaits it if the consumer stops here.
    next?.catch(() => {});
    yield chunk;
  }
}

/** Frees each chunk once it has been used, where it has its buffer to itself. */
export async function* freeing(chunks: Chunks): Chunks {
  for await (const chunk of chunks) {
    yield chunk;
    if (chunk.length === chunk.buffer.byteLength) free(chunk.buffer as ArrayBuffer);
  }
}

/** Its chunks may be kept. */
export const blobChunks = (blob: Blob, start = 0, end = blob.size): Chunks =>
  readingAhead(start, end, async (from, to) => new Uint8Array(await blob.slice(from, to).arrayBuffer()));

export const blobFile = (blob: Blob): StoredFile => ({
  size: blob.size,
  read: (start, end) => freeing(blobChunks(blob, start, end)),
});

export async function* chunksOf(bytes: Uint8Array): Chunks {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

export const bytesFile = (bytes: Uint8Array): StoredFile => ({
  size: bytes.length,
  read: (start, end) => chunksOf(bytes.subarray(start, end)),
});

// Not `instanceof`, which fails for an object from another frame.
export const isBlob = (value: unknown): value is Blob =>
  typeof (value as Blob | undefined)?.arrayBuffer === 'function' && 'slice' in (value as Blob);

export const isBytes = (value: unknown): value is ArrayBufferLike | ArrayBufferView =>
  ArrayBuffer.isView(value) || /ArrayBuffer]$/.test(Object.prototype.toString.call(value));

export const bytesOf = (data: ArrayBufferLike | ArrayBufferView): Uint8Array =>
  ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);

/** Safari's streams are not iterable. */
export async function* streamChunks(stream: ReadableStream<Uint8Array> | null): Chunks {
  const reader = stream?.getReader();
  if (!reader) return;
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** A stream may queue its chunks, so it gets copies. */
export function chunkStream(chunks: Chunks): ReadableStream<Uint8Array> {
  const iterator = chunks[Symbol.asyncIterator]();
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      const next = await iterator.next();
      if (next.done) controller.close();
      else controller.enqueue(new Uint8Array(next.value));
    },
    cancel: async () => void (await iterator.return?.()),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/**
 * A browser streams the body of a response to its disk, outside the page's memory. Blobs that are made from chunks
 * stay in memory, and in Chromium they cannot be read once they add up to 500 MB.
 */
export async function blobFrom(chunks: Chunks, type = ''): Promise<Blob> {
  let failure: unknown = tooLarge('the browser has no room for it');
  // A response replaces the error of its stream with a TypeError that tells nothing.
  async function* noting(): Chunks {
    try {
      yield* chunks;
    } catch (error) {
      throw (failure = error);
    }
  }
  const response = new Response(chunkStream(noting()), { headers: { 'Content-Type': type } });
  return response.blob().catch(() => Promise.reject(failure));
}

/** The same bytes in new chunks of `CHUNK_BYTES`, which may be kept. Only the last may be shorter. */
export async function* inPages(chunks: Chunks): Chunks {
  let [page, filled] = [new Uint8Array(CHUNK_BYTES), 0];
  for await (const chunk of chunks)
    for (let at = 0; at < chunk.length;) {
      const part = chunk.subarray(at, at + CHUNK_BYTES - filled);
      page.set(part, filled);
      [at, filled] = [at + part.length, filled + part.length];
      if (filled < CHUNK_BYTES) continue;
      yield page;
      [page, filled] = [new Uint8Array(CHUNK_BYTES), 0];
    }
  if (filled > 0) yield page.slice(0, filled);
  free(page.buffer);
}

async function pagesFrom(chunks: Chunks): Promise<{ pages: Uint8Array[]; size: number }> {
  const pages = [];
  for await (const page of inPages(chunks)) pages.push(page);
  return { pages, size: pages.reduce((total, { length }) => total + length, 0) };
}

/** Holds a copy in memory. */
export async function memoryFile(chunks: Chunks): Promise<StoredFile> {
  const { pages, size } = await pagesFrom(chunks);
  async function* read(start: number, end: number): Chunks {
    for (let at = start - (start % CHUNK_BYTES); at < end; at += CHUNK_BYTES)
      yield pages[at / CHUNK_BYTES].subarray(Math.max(start - at, 0), end - at);
  }
  return { size, read };
}

export async function bytesFrom(chunks: Chunks): Promise<Uint8Array<ArrayBuffer>> {
  const { pages, size } = await pagesFrom(chunks);
  const bytes = new Uint8Array(size);
  pages.forEach((page, i) => bytes.set(page, i * CHUNK_BYTES));
  return bytes;
}

export async function* between(chunks: Chunks, start: number, end: number): Chunks {
  let at = 0;
  for await (const chunk of chunks) {
    if (at + chunk.length > start) yield chunk.subarray(Math.max(start - at, 0), end - at);
    if ((at += chunk.length) >= end) return;
  }
}
