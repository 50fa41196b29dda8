// Encodes and decodes the messages of the .proto files.

import {
  create,
  fromBinary,
  toBinary,
  type DescMessage,
  type MessageInitShape,
  type MessageShape,
} from '@bufbuild/protobuf';
import type { Shape } from '../../../protocol/shape.js';
import { parsing } from '../../errors.js';
import { TensorShapeProtoSchema, type TensorShapeProto } from './checkpoint_pb.js';

export const encode = <Schema extends DescMessage>(
  schema: Schema,
  fields: MessageInitShape<Schema>,
): Uint8Array<ArrayBuffer> => toBinary(schema, create(schema, fields));

/** Fields of bytes are views of `bytes`, not copies. `what` names the message in the error for damaged bytes. */
export const decode = <Schema extends DescMessage>(
  what: string,
  schema: Schema,
  bytes: Uint8Array,
): MessageShape<Schema> => parsing(what, () => fromBinary(schema, bytes, { readUnknownFields: false }));

export const shapeMessage = (shape: Shape): TensorShapeProto =>
  create(TensorShapeProtoSchema, { dim: shape.map((size) => ({ size: BigInt(size) })) });

/** The sizes as the file has them, unchecked. */
export const sizesIn = (shape: TensorShapeProto | undefined): number[] =>
  shape?.dim.map(({ size }) => Number(size)) ?? [];
