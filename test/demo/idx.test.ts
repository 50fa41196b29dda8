import { readFile } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readIdx } from '../../demo/fashion-mnist/files/idx.js';
import { loadSubset } from '../../demo/fashion-mnist/files/subset.js';
import { idxBytes, imageFile, labelFile, labelsOf, pixelsOf } from './idx-bytes.js';

const read = (bytes, name = 'some file') => readIdx(new File([bytes], name));

test.each([
  ['plain', 'labels.gz', (bytes) => bytes],
  ['gzipped', 'train-labels.idx1-ubyte', gzipSync],
])('%s files are known by their content, not their name', async (_, name, pack) => {
  const images = await read(pack(imageFile(100)), name);
  expect(images).toMatchObject({ name, kind: 'images', count: 100 });
  expect(Buffer.compare(images.bytes, pixelsOf(100))).toBe(0);
  expect(await read(pack(labelFile(12)), name)).toEqual({
    name,
    kind: 'labels',
    count: 12,
    bytes: labelsOf(12),
  });
});

function withBadChecksum(bytes) {
  const packed = gzipSync(bytes);
  packed[packed.length - 6] ^= 1;
  return packed;
}

test.each([
  ['is empty', Buffer.alloc(0)],
  ['is not an idx file', Buffer.from('<!doctype html>')],
  ['is not an idx file', gzipSync('label,pixel1')],
  ['is not an idx file', Buffer.alloc(100)],
  ['is a zip archive', Buffer.from('PK\x03\x04')],
  ['does not hold unsigned bytes', idxBytes([1], [0, 0, 0, 0], 0x0d)],
  ['has 2 dimensions', idxBytes([1, 784], pixelsOf(1))],
  ['holds images of 32 × 28 pixels', idxBytes([1, 32, 28], pixelsOf(2))],
  ['holds no labels', labelFile(0)],
  ['holds the label 10', idxBytes([3], [9, 10, 0])],
  ['is truncated: it ends inside its header', imageFile(1).subarray(0, 10)],
  ['is truncated: it holds 4 of the 5 images', imageFile(5).subarray(0, -1)],
  ['is a damaged or truncated gzip file', gzipSync(imageFile(100)).subarray(0, -20)],
  ['is a damaged or truncated gzip file', withBadChecksum(imageFile(100))],
  ['holds more than the 2 labels', idxBytes([2], [1, 2, 3])],
  ['is too large: it declares 4,294,967,295 images', idxBytes([2 ** 32 - 1, 28, 28], [])],
])('a file that %s is refused by name', async (cause, bytes) => {
  await expect(read(bytes, 'mine (1).gz')).rejects.toThrow(`mine (1).gz ${cause}`);
});

test('a file that is too large is refused by its size', async () => {
  const file = new File(Array(81).fill(new Blob([new Uint8Array(1e6)])), 'film.mp4');
  await expect(readIdx(file)).rejects.toThrow('film.mp4 is too large: 81.0 MB');
});

test('a file is not read far past the end that it declares', async () => {
  let furthest = 0;
  class WatchedFile extends File {
    slice(start, end) {
      furthest = Math.max(furthest, end);
      return super.slice(start, end);
    }
  }
  const file = new WatchedFile([labelFile(1), new Uint8Array(20e6)], 'padded');
  await expect(readIdx(file)).rejects.toThrow('padded holds more than');
  expect(furthest).toBeLessThan(2e6);
});

test('the embedded subset is the start of Fashion-MNIST, in under 6 MB', async () => {
  let bytesLoaded = 0;
  const { train, test } = await loadSubset(async (url) => {
    const bytes = await readFile(url);
    bytesLoaded += bytes.length;
    return bytes;
  });
  expect([train.pixels.length, train.labels.length]).toEqual([10_000 * 784, 10_000]);
  expect([test.pixels.length, test.labels.length]).toEqual([2_000 * 784, 2_000]);
  expect([...train.labels.subarray(0, 10)]).toEqual([9, 0, 0, 3, 0, 2, 7, 2, 5, 5]);
  expect([...test.labels.subarray(0, 10)]).toEqual([9, 2, 1, 1, 6, 1, 4, 6, 5, 7]);
  expect(bytesLoaded).toBeLessThan(6e6);
});
