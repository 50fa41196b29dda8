// Reads the members of a zip archive. It is loaded only when needed, because of the library's size.

import { ZipReader, type Entry, type FileEntry } from '@zip.js/zip.js/lib/zip-core-reader.js';
import crc32 from 'crc-32';
import { GradwireError, messageOf } from '../protocol/status.js';
import { damaged, quoted, unsupported } from './errors.js';
import { InputFile } from './input-file.js';
import type { Loading } from './loading.js';
import { between, chunkStream, streamChunks, type Chunks } from './storage/chunks.js';

const [STORED, DEFLATED] = [0, 8];

/** Holds the header of any plain NumPy array. */
const HEAD_BYTES = 512;
/** More than deflate needs for those, with its tables. */
const DEFLATED_HEAD_BYTES = 2048;
/** Deflate can do no better. */
const BEST_RATIO = 1032;

/** Names are keys here, never paths. The directory has no checksum, so only strictness finds damage to it. */
const OPTIONS = { filenameValidation: 'tolerant', strictness: 'strict' } as const;

const zipError = (error: unknown): GradwireError =>
  error instanceof GradwireError
    ? error
    : damaged(`the zip archive is truncated or corrupted: ${messageOf(error)}`);

/** The library finds a member's bytes. It would read far ahead of a header, so they are unpacked here. */
export async function memberFile(archive: InputFile, member: FileEntry): Promise<InputFile> {
  const { filename, compressionMethod, compressedSize, uncompressedSize: size } = member;
  const isStored = compressionMethod === STORED;
  if (member.encrypted || !(isStored || compressionMethod === DEFLATED))
    throw unsupported(`${quoted(filename)} is encrypted, or compressed with another method than deflate`);
  if (isStored ? size !== compressedSize : size > compressedSize * BEST_RATIO)
    throw damaged(`the size of ${quoted(filename)} is corrupted`);
  await member
    .getData(new WritableStream(), { checkOverlappingEntryOnly: true })
    .catch((error) => Promise.reject(zipError(error)));
  const offset = member.localDirectory!.dataOffset!;
  archive.checkHolds(offset + compressedSize, quoted(filename));

  async function* upTo(end: number): Chunks {
    if (isStored) return yield* archive.stream(offset, offset + end);
    const needed = end <= HEAD_BYTES ? Math.min(compressedSize, DEFLATED_HEAD_BYTES) : compressedSize;
    const inflate = new DecompressionStream('deflate-raw') as TransformStream<Uint8Array, Uint8Array>;
    try {
      yield* streamChunks(chunkStream(archive.stream(offset, offset + needed)).pipeThrough(inflate));
    } catch (error) {
      throw zipError(error);
    }
  }
  async function* whole(): Chunks {
    let crc = 0;
    for await (const chunk of upTo(size)) {
      crc = crc32.buf(chunk, crc);
      yield chunk;
    }
    if (crc >>> 0 !== member.crc32) throw damaged('its checksum does not match, so the archive is corrupted');
  }
  const read = (start: number, end: number): Chunks =>
    end === size ? between(whole(), start, Infinity) : between(upTo(end), start, end);
  const file = new InputFile(`${archive.name}, member ${quoted(filename)}`, { size, read });
  file.isCounted = archive.isCounted;
  file.head = await file.bytes(0, Math.min(size, HEAD_BYTES));
  return file;
}

export function membersOf(archive: InputFile): Promise<Entry[]> {
  const { size } = archive;
  const readUint8Array = (start: number, length: number): Promise<Uint8Array> =>
    archive.header(Math.min(start, size), Math.min(start + length, size));
  return new ZipReader({ size, readUint8Array } as never, OPTIONS)
    .getEntries()
    .catch((error) => Promise.reject(zipError(error)));
}

export function checkUnpackedSize(members: readonly FileEntry[], loading: Loading): void {
  const packed = members.filter(({ compressionMethod }) => compressionMethod !== STORED);
  const unpacked = packed.reduce((total, { uncompressedSize }) => total + uncompressedSize, 0);
  loading.checkSize('the archive unpacks to', unpacked, loading.maxUnpackedBytes);
}
