// Reads an ONNX file one field of its graph at a time. So each weight has a buffer of its own, which can be freed once it
// is uploaded, and the nodes, which come first, can be checked before the weights are fetched.

import { create, mergeFromBinary, type DescMessage, type MessageShape } from '@bufbuild/protobuf';
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { GraphProtoSchema, ModelProtoSchema, type GraphProto, type ModelProto } from 'onnx-buf';
import { damaged, parsing } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';

export type OnnxFile = ModelProto & { readonly graph: GraphProto };

const GRAPH = ModelProtoSchema.field.graph.number;
const INITIALIZER = GraphProtoSchema.field.initializer.number;

/** A tag and a length take at most this many bytes. */
const LONGEST_HEADER = 15;
const MOST_FIELDS_BEFORE_GRAPH = 100;

interface Field {
  readonly number: number;
  readonly headerBytes: number;
  readonly bytes: number;
}

const fieldAt = (header: Uint8Array): Field =>
  parsing('its structure', () => {
    const reader = new BinaryReader(header);
    const [number, type] = reader.tag();
    const length = type === WireType.LengthDelimited ? Number(reader.uint64()) : (reader.skip(type), 0);
    return { number, headerBytes: reader.pos, bytes: reader.pos + length };
  });

const merge = <Schema extends DescMessage>(
  schema: Schema,
  message: MessageShape<Schema>,
  bytes: Uint8Array,
): unknown =>
  parsing('the model', () => mergeFromBinary(schema, message, bytes, { readUnknownFields: false }));

/** Reads all but the graph into `model`, and gives where the graph's fields lie. */
async function readAroundGraph(file: InputFile, model: ModelProto): Promise<[start: number, end: number]> {
  for (let [at, count] = [0, 0]; at < file.size && count < MOST_FIELDS_BEFORE_GRAPH; count++) {
    const { number, headerBytes, bytes } = fieldAt(
      await file.bytes(at, Math.min(at + LONGEST_HEADER, file.size)),
    );
    if (number !== GRAPH) {
      file.checkHolds((at += bytes), 'a field');
      continue;
    }
    file.checkHolds(at + bytes, 'its graph');
    for (const part of await Promise.all([file.bytes(0, at), file.bytes(at + bytes)]))
      merge(ModelProtoSchema, model, part);
    if (model.graph) throw damaged('it has two graphs');
    return [at + headerBytes, at + bytes];
  }
  throw damaged('it is truncated or corrupted: it has no graph');
}

/** `checkNodes` is called before the first weight is read. */
export async function readOnnxFile(
  file: InputFile,
  loading: Loading,
  checkNodes: (model: OnnxFile) => void,
): Promise<OnnxFile> {
  loading.checkSize('it has', file.size);
  const outer = create(ModelProtoSchema);
  const [start, end] = await readAroundGraph(file, outer);
  const model = Object.assign(outer, { graph: create(GraphProtoSchema) });
  if (!file.isCounted) loading.expect(loading.done + end - start);

  let [at, filled, header] = [start, 0, [] as number[]];
  let field: Uint8Array | undefined;
  const begin = (): Uint8Array => {
    const { number, bytes } = fieldAt(Uint8Array.from(header));
    if (at + bytes > end) throw damaged('it is corrupted: a field runs past the end of its graph');
    if (number === INITIALIZER && model.graph.initializer.length === 0) checkNodes(model);
    const whole = new Uint8Array(bytes);
    whole.set(header);
    [filled, header] = [header.length, []];
    return whole;
  };
  for await (const chunk of file.stream(start, end)) {
    for (let used = 0; used < chunk.length;) {
      if (field) {
        const part = chunk.subarray(used, used + field.length - filled);
        field.set(part, filled);
        [used, filled] = [used + part.length, filled + part.length];
      } else {
        // Each field of a graph starts with two varints, and a varint ends at a byte below 128.
        header.push(chunk[used++]);
        if (header.length > LONGEST_HEADER || header.filter((byte) => byte < 128).length === 2)
          field = begin();
      }
      if (filled !== field?.length) continue;
      merge(GraphProtoSchema, model.graph, field);
      [at, field] = [at + filled, undefined];
      await loading.yieldIfDue();
    }
    if (!file.isCounted) loading.advance(chunk.length);
  }
  if (at < end) throw damaged('it is corrupted: its graph ends inside a field');
  return model;
}
