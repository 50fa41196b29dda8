// Writes NumPy's .npz, uncompressed. It is loaded only when needed, because of the zip library's size.

import { ZipWriter } from '@zip.js/zip.js/lib/zip-core-writer.js';
import { invalid } from '../../protocol/status.js';
import { quoted } from '../errors.js';
import type { OutputFile } from '../saving.js';
import { chunksOf, chunkStream, streamChunks, type Chunks } from '../storage/chunks.js';
import { npyHeader } from './npy.js';
import { sizeOfAll, valuesOf, type Snapshot } from './snapshot.js';

/** The date is the zip format's first, so that the same tensors give the same bytes. */
const OPTIONS = {
  useWebWorkers: false,
  level: 0,
  lastModDate: new Date(1980, 0, 1),
  extendedTimestamp: false,
};

async function writeZip(tensors: Snapshot, writable: WritableStream<Uint8Array>): Promise<void> {
  const zip = new ZipWriter(writable, OPTIONS);
  for await (const [name, bytes] of valuesOf(tensors)) {
    const header = npyHeader(tensors.get(name)!);
    const contents = async function* (): Chunks {
      yield header;
      yield* chunksOf(bytes);
    };
    const member = { readable: chunkStream(contents()), size: header.length + bytes.length };
    await zip.add(`${name}.npy`, member);
  }
  await zip.close();
}

export function npzFile(tensors: Snapshot): OutputFile {
  // Python ends a name in a zip at a NUL.
  const cut = [...tensors.keys()].find((name) => name.includes('\0'));
  if (cut !== undefined) throw invalid(`.npz cannot hold the name ${quoted(cut)}`);
  async function* contents(): Chunks {
    let fail!: (error: unknown) => void;
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
      start: (controller) => void (fail = (error) => controller.error(error)),
    });
    writeZip(tensors, writable).catch(fail);
    yield* streamChunks(readable);
  }
  return { suffix: '', size: sizeOfAll(tensors), contents };
}
