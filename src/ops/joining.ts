// Ops that take a list of tensors.

import { op } from '../core/op.js';
import { asTensor, promoted, roundedOnce, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf, listOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add } from './arithmetic.js';
import { identity } from './identity.js';
import { Concat } from './parts.js';
import { broadcastTo, expandDims, reshape } from './shapes.js';

function partsOf(tensors: readonly TensorLike[]): Tensor[] {
  const parts = promoted(listOf('the tensors', tensors));
  if (parts.length === 0) throw invalid('the list of tensors is empty');
  return parts;
}

function ofOneShape(parts: Tensor[]): Tensor[] {
  const odd = parts.findIndex(({ shape }) => !sameShape(shape, parts[0].shape));
  if (odd < 0) return parts;
  throw invalid(
    `tensor ${odd} has shape ${show(parts[odd].shape)}, but the first has ${show(parts[0].shape)}`,
  );
}

/** Joins tensors along an axis that they have. */
export const concat = op('concat', (tensors: readonly TensorLike[], axis: number = 0): Tensor => {
  const parts = partsOf(tensors);
  const attrs = { axis: axisOf(axis, parts[0].rank) };
  return parts.length === 1 ? parts[0] : Concat(parts, attrs);
});

/** Joins tensors of one shape along a new axis. */
export const stack = op('stack', (tensors: readonly TensorLike[], axis: number = 0): Tensor =>
  concat(
    ofOneShape(partsOf(tensors)).map((part) => expandDims(part, axis)),
    axis,
  ),
);

/** The sum of tensors of one shape. */
export const addN = op('addN', (tensors: readonly TensorLike[]): Tensor =>
  roundedOnce(
    ofOneShape(partsOf(tensors)),
    (...parts) => parts.reduce((total, part) => add(total, part)),
    'int32',
  ),
);

/** `identity` of each tensor. */
export const identityN = op('identityN', (tensors: readonly TensorLike[]): Tensor[] =>
  listOf('the tensors', tensors).map((each) => identity(each)),
);

export interface MeshgridOptions {
  /** With `'xy'`, the default, `x` runs along the columns. With `'ij'` it runs along the rows. */
  readonly indexing?: 'xy' | 'ij';
}

/** The two coordinates of every point of a grid. */
export const meshgrid = op(
  'meshgrid',
  (x: TensorLike, y?: TensorLike, options?: MeshgridOptions): Tensor[] => {
    const { indexing = 'xy' } = optionsOf(options, ['indexing']);
    const isCartesian = oneOf('indexing', indexing, ['xy', 'ij']) === 'xy';
    if (y === undefined) return [asTensor(x)];
    const [down, across] = (isCartesian ? [y, x] : [x, y]).map((each) => asTensor(each));
    const lines = [reshape(down, [down.size, 1]), reshape(across, [1, across.size])];
    const grids = lines.map((line) => broadcastTo(line, [down.size, across.size]));
    return isCartesian ? grids.reverse() : grids;
  },
);
