// The values in a checkpoint's index, and the names of its data files.

import { fixed32, int32, int64, message, optional, plain, repeated } from './protobuf.js';
import { TensorShape } from './tensors.js';

export const BUNDLE_VERSION = 1;

interface Versions {
  producer: number;
  minConsumer: number;
}

/** Under the empty key. */
export interface BundleHeader {
  shardCount: number;
  endianness: number;
  version?: Versions;
}

const Versions = message<Versions>(() => ({
  producer: [1, plain(int32, 0)],
  minConsumer: [2, plain(int32, 0)],
}));

export const BundleHeader = message<BundleHeader>(() => ({
  shardCount: [1, plain(int32, 0)],
  endianness: [2, plain(int32, 0)],
  version: [3, optional(Versions)],
}));

/** Without a length it is the whole axis. */
export interface Extent {
  start: number;
  length?: number;
}

const Extent = message<Extent>(() => ({ start: [1, plain(int64, 0)], length: [2, optional(int64)] }));

export interface BundleEntry {
  dtype: number;
  shape?: TensorShape;
  shard: number;
  offset: number;
  size: number;
  checksum: number;
  slices: { extents: Extent[] }[];
}

export const BundleEntry = message<BundleEntry>(() => ({
  dtype: [1, plain(int32, 0)],
  shape: [2, optional(TensorShape)],
  shard: [3, plain(int32, 0)],
  offset: [4, plain(int64, 0)],
  size: [5, plain(int64, 0)],
  checksum: [6, plain(fixed32, 0)],
  slices: [7, repeated(message<{ extents: Extent[] }>(() => ({ extents: [1, repeated(Extent)] })))],
}));

const fiveDigits = (count: number): string => String(count).padStart(5, '0');

export const shardSuffix = (shard: number, count: number): string =>
  `.data-${fiveDigits(shard)}-of-${fiveDigits(count)}`;

/** A signed integer in as few bytes as hold it, coded so that bytewise order is numeric order. */
function orderedInteger(value: number): number[] {
  let length = 1;
  while (value >= 2 ** (7 * length - 1) || value < -(2 ** (7 * length - 1))) length++;
  const topBits = ((1n << BigInt(length)) - 1n) << BigInt(7 * length);
  const coded = BigInt.asUintN(8 * length, BigInt(value)) ^ topBits;
  return Array.from({ length }, (_, i) => Number((coded >> BigInt(8 * (length - 1 - i))) & 255n));
}

/** The key under which one slice of a partitioned tensor lies. */
export function sliceKey(name: Uint8Array, extents: readonly Extent[]): Uint8Array {
  const escaped = [...name].flatMap((byte) => (byte === 0 || byte === 255 ? [byte, 255 - byte] : [byte]));
  const rank = extents.length === 0 ? [0] : [1, extents.length];
  const ranges = extents.flatMap(({ start, length = -1 }) => [
    ...orderedInteger(start),
    ...orderedInteger(length),
  ]);
  return Uint8Array.from([0, ...escaped, 0, 1, ...rank, ...ranges]);
}
