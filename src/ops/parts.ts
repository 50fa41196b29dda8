// Concat and Split, each of which is the other's gradient.

import { constant } from '../core/operands.js';
import { primitive, primitiveWithOutputs } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';

export const Concat = primitive('Concat', {
  kind: 'linear',
  gradient: (dy, parts, { attrs: { axis } }): Tensor[] =>
    Split([dy], { axis, sizes: parts.map(({ shape }) => shape[axis]) }),
});

export const Split = primitiveWithOutputs('Split', {
  kind: 'linear',
  gradient(_, __, { dys, outputs, attrs: { axis } }): Tensor[] {
    const parts = dys.map((dy, i) => dy ?? constant(outputs[i], 0));
    return parts.length === 1 ? parts : [Concat(parts, { axis })];
  },
});
