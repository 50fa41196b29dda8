// The primitives that work on each element alone. These are the ones that fuse.

import { isComplex, isInteger, isReal, type DType } from '../dtype.js';
import { broadcastShapes, type Spec } from '../shape.js';
import { family } from './record.js';

function broadcastAll(inputs: readonly Spec[], dtype: DType): Spec {
  let shape = inputs[0].shape;
  for (let i = 1; i < inputs.length; i++) shape = broadcastShapes(shape, inputs[i].shape);
  return { dtype, shape };
}

const arithmetic = (inputs: readonly Spec[]): Spec => broadcastAll(inputs, inputs[0].dtype);
const predicate = (inputs: readonly Spec[]): Spec => broadcastAll(inputs, 'bool');

/** A magnitude, or a part, of a complex number is real. */
const part = (inputs: readonly Spec[]): Spec =>
  broadcastAll(inputs, isComplex(inputs[0].dtype) ? 'float32' : inputs[0].dtype);

export const elementwisePrimitives = family({
  Abs: { shape: part },
  Acos: { shape: arithmetic },
  Acosh: { shape: arithmetic },
  Asin: { shape: arithmetic },
  Asinh: { shape: arithmetic },
  Atanh: { shape: arithmetic },
  Ceil: { shape: arithmetic, takes: isReal },
  Cos: { shape: arithmetic },
  Cosh: { shape: arithmetic },
  Erf: { shape: arithmetic, takes: isReal },
  Erfc: { shape: arithmetic, takes: isReal },
  Exp: { shape: arithmetic },
  Expm1: { shape: arithmetic },
  Floor: { shape: arithmetic, takes: isReal },
  Log: { shape: arithmetic },
  Log1p: { shape: arithmetic },
  Neg: { shape: arithmetic },
  Relu: { shape: arithmetic, takes: isReal },
  Round: { shape: arithmetic, takes: isReal },
  Rsqrt: { shape: arithmetic },
  Sigmoid: { shape: arithmetic },
  SigmoidSlope: { shape: arithmetic, kernels: ['cpu', 'webgpu'], takes: isReal },
  Sign: { shape: arithmetic, takes: isReal },
  Sin: { shape: arithmetic },
  Sinh: { shape: arithmetic },
  Softplus: { shape: arithmetic, takes: isReal },
  Sqrt: { shape: arithmetic },
  Tanh: { shape: arithmetic },

  Add: { shape: arithmetic },
  Atan2: { shape: arithmetic, takes: isReal },
  Div: { shape: arithmetic },
  DivNoNan: { shape: arithmetic },
  FloorDiv: { shape: arithmetic, takes: isReal },
  Maximum: { shape: arithmetic, takes: isReal },
  Minimum: { shape: arithmetic, takes: isReal },
  Mod: { shape: arithmetic, takes: isReal },
  Mul: { shape: arithmetic },
  Pow: { shape: arithmetic },
  Sub: { shape: arithmetic },

  BitwiseAnd: { shape: arithmetic, takes: isInteger },
  BitwiseOr: { shape: arithmetic, takes: isInteger },
  BitwiseXor: { shape: arithmetic, takes: isInteger },
  /** A count that is negative, or not below the width, shifts every bit out. */
  LeftShift: { shape: arithmetic, takes: isInteger },
  RightShift: { shape: arithmetic, takes: isInteger },

  /** The real part of a complex number is its Cast. */
  Complex: { shape: (inputs: readonly Spec[]): Spec => broadcastAll(inputs, 'complex64') },
  Imag: { shape: part },

  Equal: { shape: predicate },
  IsInf: { shape: predicate },
  IsNaN: { shape: predicate },
  Less: { shape: predicate, takes: isReal },
  LessEqual: { shape: predicate, takes: isReal },
  LogicalAnd: { shape: predicate },
  LogicalNot: { shape: predicate },
  LogicalOr: { shape: predicate },

  Cast: { shape: ([x]: readonly Spec[], { dtype }: { dtype: DType }): Spec => ({ dtype, shape: x.shape }) },
  Where: { shape: (inputs: readonly Spec[]): Spec => broadcastAll(inputs, inputs[1].dtype) },
});

export type ElementwiseOp = keyof typeof elementwisePrimitives;

export const isElementwise = (op: string): op is ElementwiseOp => op in elementwisePrimitives;
