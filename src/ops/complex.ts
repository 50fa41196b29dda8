// Complex numbers and their parts. The gradient of a real loss is its slope along the real part, plus i times its
// slope along the imaginary part, as in TensorFlow.

import { dispatch } from '../core/dispatch.js';
import { op } from '../core/op.js';
import { asTensor, checkReal, constant, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import { Tensor } from '../core/tensor.js';
import { isComplex } from '../protocol/dtype.js';

const Complex = primitive('Complex', {
  kind: 'linear',
  gradient: (dy) => [(): Tensor => real(dy), (): Tensor => imag(dy)],
});

const Imag = primitive('Imag', { kind: 'linear', gradient: (dy): Tensor[] => [complex(0, dy)] });

const asPart = (x: TensorLike): Tensor => asTensor(x instanceof Tensor ? checkReal(x) : x, 'float32');

/** The complex64 numbers with these parts, which broadcast. */
export const complex = op('complex', (real: TensorLike, imag: TensorLike): Tensor =>
  Complex([asPart(real), asPart(imag)]),
);

/** The real part. */
export const real = op('real', (x: TensorLike): Tensor => {
  const value = asTensor(x);
  return isComplex(value.dtype) ? asTensor(value, 'float32') : value;
});

/** The imaginary part, which for a real tensor is zeros. */
export const imag = op('imag', (x: TensorLike): Tensor => {
  const value = asTensor(x);
  return isComplex(value.dtype) ? Imag([value]) : constant(value.handle, 0);
});

/** The complex conjugate, which for a real tensor is the same values. */
export const conj = op('conj', (x: TensorLike): Tensor => {
  const value = asTensor(x);
  return isComplex(value.dtype) ? complex(real(value), dispatch('Neg', [imag(value)], undefined)[0]) : value;
});
