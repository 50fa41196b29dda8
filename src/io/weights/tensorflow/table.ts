// A checkpoint's index is a table of sorted keys and their values, in LevelDB's format.

import { BinaryReader, BinaryWriter } from '@bufbuild/protobuf/wire';
import { uncompress } from 'snappyjs';
import { crc32c, masked } from '../../checksums.js';
import { damaged, parsing, unsupported } from '../../errors.js';
import { MAX_HEADER_BYTES } from '../../input-file.js';
import { endsAsTable, MAGIC } from './magic.js';

export type Row = readonly [key: Uint8Array, value: Uint8Array];

const FOOTER_BYTES = 48;
/** A byte that says how the block is compressed, then the checksum of the two. */
const TRAILER_BYTES = 5;
const BLOCK_BYTES = 2 ** 14;
const [UNCOMPRESSED, SNAPPY] = [0, 1];
/** Snappy can at best store 64 bytes in 3, so no block unpacks to more than this many times its size. */
const BEST_RATIO = 22;

function compareKeys(a: Uint8Array, b: Uint8Array): number {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return a.length - b.length;
}

const uint32At = (bytes: Uint8Array, at: number): number =>
  new BinaryReader(bytes.subarray(at, at + 4)).fixed32();

/** Reads where a block lies. */
const handleIn = (reader: BinaryReader): [offset: number, size: number] => [
  Number(reader.uint64()),
  Number(reader.uint64()),
];

function blockAt(table: Uint8Array, [offset, size]: readonly [number, number]): Uint8Array {
  const end = offset + size;
  if (end + TRAILER_BYTES > table.length) throw damaged('a block of the index lies outside it');
  if (masked(crc32c(table.subarray(offset, end + 1))) !== uint32At(table, end + 1))
    throw damaged('the checksum of a block does not match, so the index is corrupted');
  const stored = table.subarray(offset, end);
  if (table[end] === UNCOMPRESSED) return stored;
  if (table[end] === SNAPPY) return uncompress(stored, Math.min(size * BEST_RATIO, MAX_HEADER_BYTES));
  throw unsupported(`a block has the compression ${table[end]}, and TensorFlow knows only Snappy`);
}

function* rowsOfBlock(block: Uint8Array): Iterable<Row> {
  const rowsEnd = block.length < 4 ? -1 : block.length - 4 - 4 * uint32At(block, block.length - 4);
  if (rowsEnd < 0) throw damaged('a block of the index is corrupted');
  const rows = block.subarray(0, rowsEnd);
  let key = new Uint8Array(0);
  for (const reader = new BinaryReader(rows); reader.pos < reader.len;) {
    const [shared, own, valueLength] = [reader.uint32(), reader.uint32(), reader.uint32()];
    const valueStart = reader.pos + own;
    if (shared > key.length || valueStart + valueLength > rows.length)
      throw damaged('a key of the index is corrupted');
    const previous = key.subarray(0, shared);
    key = new Uint8Array(shared + own);
    key.set(previous);
    key.set(rows.subarray(reader.pos, valueStart), shared);
    reader.pos = valueStart + valueLength;
    yield [key, rows.subarray(valueStart, reader.pos)];
  }
}

export function readTable(table: Uint8Array): Row[] {
  if (table.length < FOOTER_BYTES || !endsAsTable(table))
    throw damaged('it lacks the end of a checkpoint index, so it is truncated or corrupted');
  return parsing('the index', () => {
    const footer = new BinaryReader(table.subarray(-FOOTER_BYTES));
    const [, index] = [handleIn(footer), handleIn(footer)];
    const rows: Row[] = [];
    // Keys share their prefixes, so a small index could unfold to any size.
    let room = MAX_HEADER_BYTES;
    for (const [last, handle] of rowsOfBlock(blockAt(table, index))) {
      const block = blockAt(table, handleIn(new BinaryReader(handle)));
      if ((room -= last.length + block.length) < 0) throw damaged('its blocks are too many to be real');
      for (const row of rowsOfBlock(block)) {
        if ((room -= row[0].length) < 0) throw damaged('its keys are too long to be real');
        if (rows.length > 0 && compareKeys(rows[rows.length - 1][0], row[0]) >= 0)
          throw damaged('its keys are out of order');
        rows.push(row);
      }
    }
    return rows;
  });
}

/** No key shares a prefix with the one before it, so every row is one of the block's restart points. */
function blockOf(rows: readonly Row[]): Uint8Array {
  const encoded = rows.map(([key, value]) =>
    new BinaryWriter().uint32(0).uint32(key.length).uint32(value.length).raw(key).raw(value).finish(),
  );
  const block = new BinaryWriter();
  for (const row of encoded) block.raw(row);
  let at = 0;
  for (const row of encoded) {
    block.fixed32(at);
    at += row.length;
  }
  if (rows.length === 0) block.fixed32(0);
  return block.fixed32(Math.max(rows.length, 1)).raw(Uint8Array.of(0)).finish();
}

export function writeTable(rows: readonly Row[]): Uint8Array {
  const table = new BinaryWriter();
  let offset = 0;
  const append = (own: readonly Row[]): Uint8Array => {
    const block = blockOf(own);
    const handle = new BinaryWriter()
      .uint64(offset)
      .uint64(block.length - 1)
      .finish();
    table.raw(block).fixed32(masked(crc32c(block)));
    offset += block.length + 4;
    return handle;
  };
  const sorted = rows.toSorted(([a], [b]) => compareKeys(a, b));
  const index: Row[] = [];
  for (let end = 0; end < sorted.length;) {
    const start = end;
    for (let bytes = 0; end < sorted.length && bytes < BLOCK_BYTES; end++)
      bytes += sorted[end][0].length + sorted[end][1].length;
    index.push([sorted[end - 1][0], append(sorted.slice(start, end))]);
  }
  const footer = new Uint8Array(FOOTER_BYTES);
  footer.set([...append([]), ...append(index)]);
  footer.set(MAGIC, FOOTER_BYTES - MAGIC.length);
  return table.raw(footer).finish();
}
