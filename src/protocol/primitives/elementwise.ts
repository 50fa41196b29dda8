// The primitives that work on each element alone. These are the ones that fuse.

import type { DType } from '../dtype.js';
import { broadcastShapes, type Spec } from '../shape.js';
import { family } from './record.js';

function broadcastAll(inputs: readonly Spec[], dtype: DType): Spec {
  let shape = inputs[0].shape;
  for (let i = 1; i < inputs.length; i++) shape = broadcastShapes(shape, inputs[i].shape);
  return { dtype, shape };
}

const arithmetic = (inputs: readonly Spec[]): Spec => broadcastAll(inputs, inputs[0].dtype);
const predicate = (inputs: readonly Spec[]): Spec => broadcastAll(inputs, 'bool');

export const elementwisePrimitives = family({
  Abs: { shape: arithmetic },
  Acos: { shape: arithmetic },
  Acosh: { shape: arithmetic },
  Asin: { shape: arithmetic },
  Asinh: { shape: arithmetic },
  Atanh: { shape: arithmetic },
  Ceil: { shape: arithmetic },
  Cos: { shape: arithmetic },
  Cosh: { shape: arithmetic },
  Erf: { shape: arithmetic },
  Exp: { shape: arithmetic },
  Expm1: { shape: arithmetic },
  Floor: { shape: arithmetic },
  Log: { shape: arithmetic },
  Log1p: { shape: arithmetic },
  Neg: { shape: arithmetic },
  Relu: { shape: arithmetic },
  Round: { shape: arithmetic },
  Rsqrt: { shape: arithmetic },
  Sigmoid: { shape: arithmetic },
  SigmoidSlope: { shape: arithmetic, kernels: ['cpu', 'webgpu'] },
  Sign: { shape: arithmetic },
  Sin: { shape: arithmetic },
  Sinh: { shape: arithmetic },
  Softplus: { shape: arithmetic },
  Sqrt: { shape: arithmetic },
  Tanh: { shape: arithmetic },

  Add: { shape: arithmetic },
  Atan2: { shape: arithmetic },
  Div: { shape: arithmetic },
  DivNoNan: { shape: arithmetic },
  FloorDiv: { shape: arithmetic },
  Maximum: { shape: arithmetic },
  Minimum: { shape: arithmetic },
  Mod: { shape: arithmetic },
  Mul: { shape: arithmetic },
  Pow: { shape: arithmetic },
  Sub: { shape: arithmetic },

  Equal: { shape: predicate },
  IsInf: { shape: predicate },
  IsNaN: { shape: predicate },
  Less: { shape: predicate },
  LessEqual: { shape: predicate },
  LogicalAnd: { shape: predicate },
  LogicalNot: { shape: predicate },
  LogicalOr: { shape: predicate },

  Cast: { shape: ([x]: readonly Spec[], { dtype }: { dtype: DType }): Spec => ({ dtype, shape: x.shape }) },
  Where: { shape: (inputs: readonly Spec[]): Spec => broadcastAll(inputs, inputs[1].dtype) },
});

export type ElementwiseOp = keyof typeof elementwisePrimitives;

export const isElementwise = (op: string): op is ElementwiseOp => op in elementwisePrimitives;
