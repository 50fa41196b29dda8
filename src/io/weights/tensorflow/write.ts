// Writes a TensorFlow checkpoint with one data file.

import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { invalid } from '../../../protocol/status.js';
import { crc32c, masked } from '../../checksums.js';
import { quoted } from '../../errors.js';
import type { OutputFile } from '../../saving.js';
import { chunksOf, type Chunks } from '../../storage/chunks.js';
import { sizeOfAll, valuesOf, type Snapshot } from '../snapshot.js';
import { BUNDLE_VERSION, BundleEntry, BundleHeader, shardSuffix } from './bundle.js';
import { stringsChecksum } from './read.js';
import { writeTable, type Row } from './table.js';
import { DATA_TYPE, shapeMessage } from './tensors.js';

/** The data file and the index, to follow `prefix`. `strings` are scalars, such as an object graph. */
export function checkpointFiles(
  tensors: Snapshot,
  strings: ReadonlyMap<string, Uint8Array> = new Map(),
  prefix = '',
): OutputFile[] {
  for (const name of tensors.keys())
    if (name === '' || name[0] === '\0' || strings.has(name))
      throw invalid(`a TensorFlow checkpoint keeps the name ${quoted(name)} for itself`);
  const header = BundleHeader.encode({ shardCount: 1, version: { producer: BUNDLE_VERSION } });
  const rows: Row[] = [[new Uint8Array(0), header]];
  let offset = 0;
  const record = (
    name: string,
    dtype: number,
    shape: readonly number[],
    size: number,
    checksum: number,
  ): void => {
    rows.push([
      new TextEncoder().encode(name),
      BundleEntry.encode({ dtype, shape: shapeMessage(shape), offset, size, checksum }),
    ]);
    offset += size;
  };

  async function* data(): Chunks {
    for await (const [name, bytes] of valuesOf(tensors)) {
      let crc = 0;
      for await (const chunk of chunksOf(bytes)) {
        crc = crc32c(chunk, crc);
        yield chunk;
      }
      const { dtype, shape } = tensors.get(name)!;
      record(name, DATA_TYPE[dtype], shape, bytes.length, masked(crc));
    }
    for (const [name, text] of strings) {
      const { ofLengths, ofAll } = stringsChecksum([text.length], text);
      const bytes = new BinaryWriter().uint32(text.length).fixed32(ofLengths).raw(text).finish();
      record(name, DATA_TYPE.string, [], bytes.length, ofAll);
      yield bytes;
    }
  }
  return [
    { suffix: prefix + shardSuffix(0, 1), size: sizeOfAll(tensors), contents: data },
    { suffix: `${prefix}.index`, size: 0, contents: () => chunksOf(writeTable(rows)) },
  ];
}
