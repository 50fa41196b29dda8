// NumPy's .npz: a zip of .npy files. It is a chunk of its own, because of the zip library's size.

import { ZipReader, type FileEntry } from '@zip.js/zip.js/lib/zip-core-reader.js';
import { ZipWriter } from '@zip.js/zip.js/lib/zip-core-writer.js';
import { GradwireError, invalid, messageOf } from '../../protocol/status.js';
import { damaged, inFile, quoted, unsupported } from '../errors.js';
import { kerasFile, pickled } from '../foreign.js';
import { InputFile } from '../input-file.js';
import type { Loading } from '../loading.js';
import type { OutputFile } from '../saving.js';
import { between, chunksOf, chunkStream, streamChunks, type Chunks } from '../storage/chunks.js';
import { checkDistinct, type Contents, type Select } from './entry.js';
import { npyHeader, readNpy } from './npy.js';
import { sizeOfAll, valuesOf, type Snapshot } from './snapshot.js';

/** Holds the header of any plain array. */
const HEAD_BYTES = 512;

/** Deflate can do no better. */
const BEST_RATIO = 1032;

const NO_WORKERS = { useWebWorkers: false };

const zipError = (error: unknown): GradwireError =>
  error instanceof GradwireError
    ? error
    : damaged(`the zip archive is truncated or corrupted: ${messageOf(error)}`);

/** What a library writes to a stream, as chunks. Its failure becomes theirs. */
async function* written(write: (writable: WritableStream<Uint8Array>) => Promise<unknown>): Chunks {
  let fail!: (error: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start: (controller) => void (fail = (error) => controller.error(error)),
  });
  const writing = write(writable);
  writing.catch(fail);
  yield* streamChunks(readable);
  await writing;
}

function memberFile(archive: InputFile, member: FileEntry): InputFile {
  const size = member.uncompressedSize;
  async function* read(start: number, end: number): Chunks {
    try {
      const chunks = written((writable) => member.getData(writable, { ...NO_WORKERS, checkCrc32: true }));
      // The checksum is tested after the last byte, so a read of that must not stop at it.
      yield* between(chunks, start, end === size ? Infinity : end);
    } catch (error) {
      throw zipError(error);
    }
  }
  return new InputFile(`${archive.name}, member ${quoted(member.filename)}`, { size, read });
}

export async function readNpz(file: InputFile, loading: Loading, select: Select): Promise<Contents> {
  let isListing = true;
  async function* inSmallSteps(start: number, end: number): Chunks {
    for (let at = start; at < end; at += HEAD_BYTES) yield file.bytes(at, Math.min(at + HEAD_BYTES, end));
  }
  const zip = new ZipReader({
    size: file.size,
    readUint8Array: (start: number, length: number) =>
      file.header(Math.min(start, file.size), Math.min(start + length, file.size)),
    createReadable: ({ offset, size }: { offset: number; size: number }) =>
      chunkStream(isListing ? inSmallSteps(offset, offset + size) : file.stream(offset, offset + size)),
  } as never);
  const all = await zip.getEntries().catch((error) => Promise.reject(zipError(error)));
  const holds = (pattern: RegExp): boolean => all.some(({ filename }) => pattern.test(filename));
  if (holds(/\.pkl$/)) throw pickled();
  if (holds(/\.h5$/)) throw kerasFile();
  // An archive that was packed again in Finder has a shadow of each file.
  const members = all.filter(
    (each): each is FileEntry => !each.directory && !/(^|\/)(__MACOSX\/|\.DS_Store$)/.test(each.filename),
  );
  const stranger = members.find(({ filename }) => !filename.endsWith('.npy'));
  if (stranger)
    throw invalid(`it is a zip archive with ${quoted(stranger.filename)} in it, not an .npz. Unpack it`);
  if (members.some(({ encrypted }) => encrypted)) throw unsupported('the archive is encrypted');

  const nameOf = ({ filename }: FileEntry): string => filename.slice(0, -'.npy'.length);
  const wanted = members.filter((member) => select(nameOf(member)));
  const packed = wanted.filter(({ compressionMethod }) => compressionMethod !== 0);
  const unpacked = packed.reduce((total, { uncompressedSize }) => total + uncompressedSize, 0);
  loading.checkSize('the archive unpacks to', unpacked, loading.maxUnpackedBytes);

  const entries = [];
  for (const member of wanted) {
    if (
      member.uncompressedSize > member.compressedSize * (member.compressionMethod === 0 ? 1 : BEST_RATIO) ||
      member.compressedSize > file.size
    )
      throw damaged(`the size of ${quoted(member.filename)} is corrupted`);
    const array = memberFile(file, member);
    array.isCounted = file.isCounted;
    array.head = await array.bytes(0, Math.min(array.size, HEAD_BYTES));
    entries.push(await inFile(array.name, () => readNpy(array, nameOf(member))));
    await loading.breathe();
  }
  isListing = false;
  checkDistinct(entries);
  return { entries };
}

/** The zip format's first day, so that the same tensors give the same bytes. */
const EPOCH = new Date(1980, 0, 1);

export function npzFile(tensors: Snapshot): OutputFile {
  const write = async (writable: WritableStream<Uint8Array>): Promise<void> => {
    const zip = new ZipWriter(writable, {
      ...NO_WORKERS,
      level: 0,
      lastModDate: EPOCH,
      extendedTimestamp: false,
    });
    for await (const [name, bytes] of valuesOf(tensors)) {
      const header = npyHeader(tensors.get(name)!);
      const contents = async function* (): Chunks {
        yield header;
        yield* chunksOf(bytes);
      };
      await zip.add(`${name}.npy`, {
        readable: chunkStream(contents()),
        size: header.length + bytes.length,
      } as never);
    }
    await zip.close();
  };
  return { suffix: '', size: sizeOfAll(tensors), contents: () => written(write) };
}
