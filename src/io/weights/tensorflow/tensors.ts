// TensorFlow's dtypes and shapes, which checkpoints and graphs share.

import type { DType } from '../../../protocol/dtype.js';
import type { Shape } from '../../../protocol/shape.js';
import type { Element } from '../elements.js';
import { bool, int64, message, plain, repeated, type Draft } from './protobuf.js';

/** By the number of TensorFlow's `DataType`. Those that are left out have no Gradwire dtype. */
export const ELEMENTS: Readonly<Partial<Record<number, Element>>> = {
  1: 'F32',
  2: 'F64',
  3: 'I32',
  4: 'U8',
  5: 'I16',
  6: 'I8',
  9: 'I64',
  10: 'BOOL',
  14: 'BF16',
  17: 'U16',
  19: 'F16',
  22: 'U32',
  23: 'U64',
  24: 'F8_E5M2',
  25: 'F8_E4M3',
};

export const DATA_TYPE = {
  float32: 1,
  int32: 3,
  bool: 10,
  string: 7,
  resource: 20,
  variant: 21,
} as const satisfies Record<DType | string, number>;

export interface TensorShape {
  dim: { size: number }[];
  unknownRank: boolean;
}

const Dim = message<{ size: number }>(() => ({ size: [1, plain(int64, 0)] }));

export const TensorShape = message<TensorShape>(() => ({
  dim: [2, repeated(Dim)],
  unknownRank: [3, plain(bool, false)],
}));

export const shapeMessage = (shape: Shape): Draft<TensorShape> => ({ dim: shape.map((size) => ({ size })) });
