// Turns TensorFlow's attributes into the plain data that a Graph's nodes have.

import type { Attributes } from '../../../graph/attributes.js';
import type { PartialShape } from '../../../graph/partial-shape.js';
import type { TensorShapeProto } from '../../../io/weights/tensorflow/checkpoint_pb.js';
import { typeName } from '../../../io/weights/tensorflow/data-types.js';
import { sizesIn } from '../../../io/weights/tensorflow/messages.js';
import type { AttrValue, NodeDef } from '../model_pb.js';

export const partialShape = (shape: TensorShapeProto | undefined): PartialShape =>
  !shape || shape.unknownRank ? null : sizesIn(shape).map((size) => Math.max(size, -1));

const decoder = new TextDecoder();

export const textIn = (bytes: Uint8Array | undefined): string => decoder.decode(bytes);

/** A tensor or a function gives `undefined`. */
function plainValue({ list, s, i, f, b, type, shape }: AttrValue): unknown {
  if (list)
    return [
      list.s.map(textIn),
      list.i.map(Number),
      list.f,
      list.b,
      list.type.map(typeName),
      list.shape.map(partialShape),
    ].flat();
  if (s) return textIn(s);
  if (shape) return partialShape(shape);
  if (type !== undefined) return typeName(type);
  return i === undefined ? (f ?? b) : Number(i);
}

/** It leaves out those that start with `_`, which are notes for TensorFlow's own runtime. */
export const attributesOf = ({ attr }: NodeDef): Attributes =>
  Object.fromEntries(
    Object.entries(attr)
      .filter(([name]) => /^[a-z]/i.test(name))
      .map(([name, value]) => [name, plainValue(value)]),
  );
