import { broadcastShapes, sizeOf } from '../../../protocol/shape.js';
import type { Operand, PrimitiveKernel } from '../../kernel.js';
import { broadcastLayout, type StridedLayout } from '../../layout.js';
import { line, stridedFactor, type Factor } from './factors.js';
import { multiply } from './gemm.js';
import type { Lowered, Tuning } from './tuning.js';

/** The outer axis and the depth of a matrix, in that order. */
function axesOf({ shape, strides }: Operand, isDepthFirst: boolean): [StridedLayout, StridedLayout] {
  const axis = (fromEnd: number): StridedLayout => line(shape.at(fromEnd)!, strides.at(fromEnd)!);
  return isDepthFirst ? [axis(-1), axis(-2)] : [axis(-2), axis(-1)];
}

export function matMul(
  { inputs: [a, b], attrs, epilogue }: PrimitiveKernel<'MatMul'>,
  tuning: Tuning,
): Lowered {
  const batchShape = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const factor = (
    { storage, dtype, shape, strides, offset }: Operand,
    axes: [StridedLayout, StridedLayout],
  ): Factor =>
    stridedFactor(
      { storage, dtype },
      broadcastLayout({ shape: shape.slice(0, -2), strides, offset }, batchShape),
      ...axes,
    );
  const [aAxes, bAxes] = [axesOf(a, attrs.transposeA), axesOf(b, !attrs.transposeB)];
  const sides = [
    { factor: factor(a, aAxes), outer: aAxes[0].shape[0] },
    { factor: factor(b, bAxes), outer: bAxes[0].shape[0] },
  ];
  // One column lies in memory as one row does.
  const [left, right] = sides[1].outer === 1 ? sides.reverse() : sides;
  const sizes = {
    batches: sizeOf(batchShape),
    rows: left.outer,
    columns: right.outer,
    depth: aAxes[1].shape[0],
  };
  return multiply({ a: left.factor, b: right.factor, ...sizes, epilogue: epilogue! }, tuning);
}
