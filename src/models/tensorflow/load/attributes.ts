// TensorFlow's attributes as the plain data that a Graph's nodes have.

import type { Attributes } from '../../../graph/attributes.js';
import { words } from '../../../graph/ops/signatures.js';
import type { PartialShape } from '../../../graph/partial-shape.js';
import type { TensorShape } from '../../../io/weights/tensorflow/tensors.js';
import type { AttrValue } from '../graph-def.js';
import type { Operation } from './operation.js';

/** By the number of TensorFlow's `DataType`. */
export const TYPE_NAMES =
  words(`invalid float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8
  qint32 bfloat16 qint16 quint16 uint16 complex128 half resource variant uint32 uint64`);

/** TensorFlow 1 adds this to the dtype of a reference to a variable. */
const REFERENCE = 100;

export const typeName = (type = 0): string => TYPE_NAMES[type % REFERENCE] ?? `number ${type}`;

export const partialShape = (shape: TensorShape | undefined): PartialShape =>
  !shape || shape.unknownRank ? null : shape.dim.map(({ size }) => Math.max(size, -1));

const decoder = new TextDecoder();
const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);

function plain({ list, s, i, f, b, type, shape }: AttrValue): unknown {
  if (list)
    return [
      list.s.map(textOf),
      list.i,
      list.f,
      list.b,
      list.type.map(typeName),
      list.shape.map(partialShape),
    ].flat();
  if (s) return textOf(s);
  if (shape) return partialShape(shape);
  return type === undefined ? (i ?? f ?? b) : typeName(type);
}

/** Those that start with `_` are notes for TensorFlow's own runtime. */
export const attributesOf = ({ attrs }: Operation): Attributes =>
  Object.fromEntries(
    [...attrs].filter(([name]) => /^[a-z]/i.test(name)).map(([name, value]) => [name, plain(value)]),
  );
