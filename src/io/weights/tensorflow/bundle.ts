// What the reader and the writer of a TensorFlow checkpoint share: its version, file names, keys and checksums.

import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { crc32c, masked } from '../../checksums.js';
import type { TensorSlice } from './checkpoint_pb.js';

export const BUNDLE_VERSION = 1;

const fiveDigits = (count: number): string => String(count).padStart(5, '0');

export const shardSuffix = (shard: number, count: number): string =>
  `.data-${fiveDigits(shard)}-of-${fiveDigits(count)}`;

/** A signed integer in as few bytes as hold it, encoded so that sorting the bytes sorts the numbers. */
function orderedInteger(value: number): number[] {
  let length = 1;
  while (value >= 2 ** (7 * length - 1) || value < -(2 ** (7 * length - 1))) length++;
  const topBits = ((1n << BigInt(length)) - 1n) << BigInt(7 * length);
  const coded = BigInt.asUintN(8 * length, BigInt(value)) ^ topBits;
  return Array.from({ length }, (_, i) => Number((coded >> BigInt(8 * (length - 1 - i))) & 255n));
}

/** The key in the index of one slice of a partitioned tensor. */
export function sliceKey(name: Uint8Array, { extent: extents }: TensorSlice): Uint8Array {
  const escaped = [...name].flatMap((byte) => (byte === 0 || byte === 255 ? [byte, 255 - byte] : [byte]));
  const rank = extents.length === 0 ? [0] : [1, extents.length];
  const ranges = extents.flatMap(({ start, length = -1 }) => [
    ...orderedInteger(Number(start)),
    ...orderedInteger(Number(length)),
  ]);
  return Uint8Array.from([0, ...escaped, 0, 1, ...rank, ...ranges]);
}

/** The two checksums of a string tensor. Both cover its lengths as 32-bit numbers, though those are stored as varints. */
export function stringsChecksum(
  lengths: readonly number[],
  rest: Uint8Array,
): { ofLengths: number; ofAll: number } {
  const wide = lengths.reduce((writer, length) => writer.fixed32(length), new BinaryWriter()).finish();
  const ofLengths = masked(crc32c(wide));
  const prefix = crc32c(new BinaryWriter().fixed32(ofLengths).finish(), crc32c(wide));
  return { ofLengths, ofAll: masked(crc32c(rest, prefix)) };
}
