// A product of complex tensors, as four real ones.

import type { Composite } from '../core/composites.js';
import { dispatch } from '../core/dispatch.js';
import type { Tensor } from '../core/tensor.js';
import type { Attrs, Op } from '../protocol/primitives/index.js';
import { add, sub } from './arithmetic.js';
import { complex, imag, real } from './complex.js';

/** The composite of a primitive that is linear in each of its two inputs. */
export const fromRealProducts =
  <O extends Op>(op: O): Composite<Attrs<O>> =>
  (inputs, attrs) => {
    const [[a, b], [c, d]] = inputs.map((x) => [real(x), imag(x)]);
    const product = (left: Tensor, right: Tensor): Tensor => dispatch(op, [left, right], attrs)[0];
    return complex(sub(product(a, c), product(b, d)), add(product(a, d), product(b, c)));
  };
