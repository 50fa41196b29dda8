// Reads NumPy's .npz, a zip of .npy files. It is loaded only when needed, because of the zip library's size.

import { ZipReader, type FileEntry } from '@zip.js/zip.js/lib/zip-core-reader.js';
import crc32 from 'crc-32';
import { GradwireError, invalid, messageOf } from '../../protocol/status.js';
import { damaged, inFile, quoted, unsupported } from '../errors.js';
import { InputFile } from '../input-file.js';
import type { Loading } from '../loading.js';
import { between, chunkStream, streamChunks, type Chunks } from '../storage/chunks.js';
import { kerasFile, pickled } from '../wrong-files.js';
import { checkDistinct, type Contents, type Select } from './entry.js';
import { readNpy } from './npy.js';

const [STORED, DEFLATED] = [0, 8];

/** Holds the header of any plain array. */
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
async function memberFile(archive: InputFile, member: FileEntry): Promise<InputFile> {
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

async function arraysIn(archive: InputFile): Promise<FileEntry[]> {
  const { size } = archive;
  const readUint8Array = (start: number, length: number): Promise<Uint8Array> =>
    archive.header(Math.min(start, size), Math.min(start + length, size));
  const all = await new ZipReader({ size, readUint8Array } as never, OPTIONS)
    .getEntries()
    .catch((error) => Promise.reject(zipError(error)));
  if (all.some(({ filename }) => filename.endsWith('.pkl'))) throw pickled();
  if (all.some(({ filename }) => filename.endsWith('.h5'))) throw kerasFile();
  // An archive that was packed again in Finder has a shadow of each file.
  const members = all.filter(
    ({ filename, uncompressedSize }) =>
      (uncompressedSize > 0 || !filename.endsWith('/')) && !/^__MACOSX\/|(^|\/)\.DS_Store$/.test(filename),
  );
  const stranger = members.find(({ filename, directory }) => directory || !filename.endsWith('.npy'));
  if (stranger)
    throw invalid(`it is a zip archive with ${quoted(stranger.filename)} in it, not an .npz. Unpack it`);
  return members as FileEntry[];
}

export async function readNpz(archive: InputFile, loading: Loading, select: Select): Promise<Contents> {
  const nameOf = ({ filename }: FileEntry): string => filename.slice(0, -'.npy'.length);
  const wanted = (await arraysIn(archive)).filter((member) => select(nameOf(member)));
  const packed = wanted.filter(({ compressionMethod }) => compressionMethod !== STORED);
  const unpacked = packed.reduce((total, { uncompressedSize }) => total + uncompressedSize, 0);
  loading.checkSize('the archive unpacks to', unpacked, loading.maxUnpackedBytes);
  const entries = [];
  for (const member of wanted) {
    const file = await memberFile(archive, member);
    entries.push(await inFile(file.name, () => readNpy(file, nameOf(member))));
    await loading.yieldIfDue();
  }
  checkDistinct(entries);
  return { entries };
}
