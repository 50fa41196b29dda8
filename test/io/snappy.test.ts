// Checkpoints whose index has Snappy blocks, as early versions of TensorFlow wrote them. The tables are laid out by hand.

import { loadWeights } from 'gradwire/io';
import { expect, test } from 'vitest';
import { crc32c, masked } from '../../src/io/checksums.js';
import { BundleEntrySchema, BundleHeaderSchema } from '../../src/io/weights/tensorflow/checkpoint_pb.js';
import { encode } from '../../src/io/weights/tensorflow/messages.js';
import { useEngine } from '../support/engine.js';
import { expectRejection } from '../support/values.js';
import { arraysByName, bytesOf } from './support.js';

useEngine();

const VALUES = Float32Array.of(0.5, 2);
const MAGIC = [0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb];

/** All lengths here are below 128, and so take one byte. */
const row = (key, value) => [0, key.length, value.length, ...bytesOf(key), ...value];
const RESTARTS = [0, 0, 0, 0, 1, 0, 0, 0];

const literal = (bytes) => [(bytes.length - 1) << 2, ...bytes];
/** A copy of 4 to 11 bytes from less than 256 bytes back. */
const copy = (length, distance) => [((length - 4) << 2) | 1, distance];

function checkpoint(compress, type = 1) {
  const scalar = (i) => {
    const checksum = masked(crc32c(bytesOf(VALUES.subarray(i, i + 1))));
    return encode(BundleEntrySchema, { dtype: 1, offset: BigInt(4 * i), size: 4n, crc32c: checksum });
  };
  const rows = [
    ...row('', encode(BundleHeaderSchema, { numShards: 1 })),
    ...row('aaaaaaaaa', scalar(0)),
    ...row('b', scalar(1)),
  ];
  const table = [];
  const append = (stored) => {
    const handle = [table.length, stored.length];
    const block = Uint8Array.of(...stored, type);
    table.push(...block, ...bytesOf(Uint32Array.of(masked(crc32c(block)))));
    return handle;
  };
  const index = [...row('c', append(compress([...rows, ...RESTARTS]))), ...RESTARTS];
  const handles = [0, 0, ...append([index.length, ...literal(index)])];
  const footer = [...handles, ...Array(40 - handles.length).fill(0), ...MAGIC];
  return { 'w.index': Uint8Array.of(...table, ...footer), 'w.data-00000-of-00001': VALUES };
}

/** The first `a` of the long name is a literal, and the other eight are a copy that overlaps itself. */
function compressed(block) {
  const after = block.indexOf('a'.charCodeAt(0)) + 1;
  return [block.length, ...literal(block.slice(0, after)), ...copy(8, 1), ...literal(block.slice(after + 8))];
}

test('an index of Snappy blocks loads', async () => {
  expect(await arraysByName(await loadWeights(checkpoint(compressed)))).toEqual({ aaaaaaaaa: 0.5, b: 2 });
});

test.each([
  ['copies from before its start', () => [20, ...copy(8, 9)]],
  ['claims a size that no block unpacks to', () => [0xff, 0xff, 0xff, 0xff, 7, ...literal([1])]],
])('a block that %s is damage', (_, compress) =>
  expectRejection(
    loadWeights(checkpoint(compress)),
    'DATA_LOSS',
    /w.index: the index is truncated or corrupted/,
  ),
);

test('another compression is refused by its number', () =>
  expectRejection(loadWeights(checkpoint(compressed, 2)), 'UNIMPLEMENTED', /compression 2/));
