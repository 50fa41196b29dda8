// Keras's layers that join several inputs.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { concat } from '../../../ops/joining.js';
import { repeated } from '../../../protocol/arguments.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { Dialect } from '../config.js';
import { define, stateless, type Definition, type Definitions } from './definition.js';
import { maskOf, withMask } from './masks.js';

type Combine = (a: Tensor, b: Tensor) => Tensor;

/** An input of lower rank gains axes after its batch. */
function aligned(inputs: readonly Tensor[]): Tensor[] {
  const rank = Math.max(...inputs.map((x) => x.rank));
  return inputs.map((x) => x.reshape(x.shape.toSpliced(1, 0, ...new Array<number>(rank - x.rank).fill(1))));
}

/** Keras 3 keeps a step that any input has, and its forerunners one that all have. */
function maskOfAll(inputs: readonly Tensor[], dialect: Dialect): Tensor | undefined {
  const masks = inputs.flatMap((x) => maskOf(x) ?? []);
  if (masks.length === 0 || (dialect === 'Keras 3' && masks.length < inputs.length)) return undefined;
  return masks.reduce((a, b) => (dialect === 'Keras 3' ? a.logicalOr(b) : a.logicalAnd(b)));
}

const elementwise = (join: (values: Tensor[], masks: (Tensor | undefined)[]) => Tensor): Definition =>
  define({}, (_, { dialect }) => (__, { inputs }) => {
    const masks = inputs.map((x) => (dialect === 'Keras 3' ? maskOf(x)?.expandDims(-1) : undefined));
    return withMask(join(aligned(inputs), masks), maskOfAll(inputs, dialect));
  });

const folding = (combine: Combine): Definition =>
  elementwise((values) => values.reduce((a, b) => combine(a, b)));

/** In Keras 3 an input has no say at a step that it masks. */
const choosing = (combine: Combine): Definition =>
  elementwise((values, masks) => {
    let [result, known] = [values[0], masks[0]];
    for (const [i, mask] of [...masks.entries()].slice(1)) {
      const next = mask ? values[i].where(mask, result) : values[i];
      [result, known] = [
        combine(known ? result.where(known, next) : result, next),
        mask && known?.logicalOr(mask),
      ];
    }
    return result;
  });

const multiply = elementwise((values, masks) => {
  const product = values.map((x, i) => (masks[i] ? x.where(masks[i], 1) : x)).reduce((a, b) => a.mul(b));
  return masks.every((mask) => mask !== undefined)
    ? product.where(
        masks.reduce((a, b) => a.logicalOr(b)),
        0,
      )
    : product;
});

const concatenate = define({ axis: -1 }, ({ axis }, { dialect }) => (_, { inputs }) => {
  const y = concat(inputs, axis);
  if (!inputs.some(maskOf)) return y;
  const masks = concat(
    inputs.map((x) => (maskOf(x)?.expandDims(-1) ?? asTensor(true)).broadcastTo(x.shape)),
    axis,
  );
  return withMask(y, dialect === 'Keras 3' ? masks.any(-1) : masks.all(-1));
});

const dot = stateless(
  { axes: -1 as number | number[], normalize: false },
  (_, { axes, normalize }, { inputs }) => {
    const [a, b] = inputs
      .map((x, i) => x.moveAxis(repeated('axes', axes, 2, -Infinity)[i], -1))
      .map((x) => (normalize ? x.div(x.euclideanNorm(-1, true).maximum(1e-7)) : x));
    const [rows, columns] = [a, b].map((x) =>
      x.reshape([x.shape[0], sizeOf(x.shape.slice(1, -1)), x.shape.at(-1)!]),
    );
    const shape = [...a.shape.slice(0, -1), ...b.shape.slice(1, -1)];
    return rows.matMul(columns, false, true).reshape(shape.length > 1 ? shape : [...shape, 1]);
  },
);

export const mergingLayers: Definitions = {
  Add: folding(ops.add),
  Subtract: folding(ops.sub),
  Average: elementwise((values) => values.reduce((a, b) => a.add(b)).div(values.length)),
  Multiply: multiply,
  Maximum: choosing(ops.maximum),
  Minimum: choosing(ops.minimum),
  Concatenate: concatenate,
  Dot: dot,
};
