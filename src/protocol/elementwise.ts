// The shape rules of the primitives that work on each element alone. These are the ones that fuse.

import type { DType } from './dtype.js';
import { broadcastShapes, type Spec } from './shape.js';

function broadcastAll(inputs: readonly Spec[], dtype: DType): Spec {
  let shape = inputs[0].shape;
  for (let i = 1; i < inputs.length; i++) shape = broadcastShapes(shape, inputs[i].shape);
  return { dtype, shape };
}

const arithmetic = (inputs: readonly Spec[]): Spec => broadcastAll(inputs, inputs[0].dtype);
const predicate = (inputs: readonly Spec[]): Spec => broadcastAll(inputs, 'bool');

export const elementwiseRules = {
  Abs: arithmetic,
  Acos: arithmetic,
  Acosh: arithmetic,
  Asin: arithmetic,
  Asinh: arithmetic,
  Atanh: arithmetic,
  Ceil: arithmetic,
  Cos: arithmetic,
  Cosh: arithmetic,
  Erf: arithmetic,
  Exp: arithmetic,
  Expm1: arithmetic,
  Floor: arithmetic,
  Log: arithmetic,
  Log1p: arithmetic,
  Neg: arithmetic,
  Relu: arithmetic,
  Round: arithmetic,
  Rsqrt: arithmetic,
  Sigmoid: arithmetic,
  SigmoidSlope: arithmetic,
  Sign: arithmetic,
  Sin: arithmetic,
  Sinh: arithmetic,
  Softplus: arithmetic,
  Sqrt: arithmetic,
  Tanh: arithmetic,

  Add: arithmetic,
  Atan2: arithmetic,
  Div: arithmetic,
  DivNoNan: arithmetic,
  FloorDiv: arithmetic,
  Maximum: arithmetic,
  Minimum: arithmetic,
  Mod: arithmetic,
  Mul: arithmetic,
  Pow: arithmetic,
  Sub: arithmetic,

  Equal: predicate,
  IsInf: predicate,
  IsNaN: predicate,
  Less: predicate,
  LessEqual: predicate,
  LogicalAnd: predicate,
  LogicalNot: predicate,
  LogicalOr: predicate,

  Cast: ([x]: readonly Spec[], { dtype }: { dtype: DType }): Spec => ({ dtype, shape: x.shape }),
  Where: (inputs: readonly Spec[]): Spec => broadcastAll(inputs, inputs[1].dtype),
};

export type ElementwiseOp = keyof typeof elementwiseRules;

export const isElementwise = (op: string): op is ElementwiseOp => op in elementwiseRules;
