// Writes a TensorFlow checkpoint with one data file.

import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { DTYPES } from '../../../protocol/dtype.js';
import { invalid } from '../../../protocol/status.js';
import { crc32c, masked } from '../../checksums.js';
import { quoted } from '../../errors.js';
import type { OutputFile } from '../../saving.js';
import { chunksOf, type Chunks } from '../../storage/chunks.js';
import { sizeOfAll, valuesOf, type Snapshot } from '../snapshot.js';
import { BUNDLE_VERSION, shardSuffix, stringsChecksum } from './bundle.js';
import { BundleEntrySchema, BundleHeaderSchema } from './checkpoint_pb.js';
import { typeNumber } from './data-types.js';
import { encode, shapeMessage } from './messages.js';
import { OBJECT_GRAPH_KEY, objectGraphOf } from './object-graph.js';
import { writeTable, type Row } from './table.js';

/** The data file and the index, whose names start with `prefix`. By default, the object graph follows from the keys. */
export function checkpointFiles(
  tensors: Snapshot,
  objectGraph = objectGraphOf(tensors.keys()),
  prefix = '',
): OutputFile[] {
  for (const name of tensors.keys())
    if (name === '' || name[0] === '\0' || (objectGraph && name === OBJECT_GRAPH_KEY))
      throw invalid(`a TensorFlow checkpoint keeps the name ${quoted(name)} for itself`);
  const header = encode(BundleHeaderSchema, { numShards: 1, version: { producer: BUNDLE_VERSION } });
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
      encode(BundleEntrySchema, {
        dtype,
        shape: shapeMessage(shape),
        offset: BigInt(offset),
        size: BigInt(size),
        crc32c: checksum,
      }),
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
      record(name, DTYPES[dtype].tensorflow, shape, bytes.length, masked(crc));
    }
    if (!objectGraph) return;
    const { ofLengths, ofAll } = stringsChecksum([objectGraph.length], objectGraph);
    const bytes = new BinaryWriter().uint32(objectGraph.length).fixed32(ofLengths).raw(objectGraph).finish();
    record(OBJECT_GRAPH_KEY, typeNumber('string'), [], bytes.length, ofAll);
    yield bytes;
  }
  return [
    { suffix: prefix + shardSuffix(0, 1), size: sizeOfAll(tensors), contents: data },
    { suffix: `${prefix}.index`, size: 0, contents: () => chunksOf(writeTable(rows)) },
  ];
}
