import type { Attrs } from '../../../protocol/primitives/index.js';
import { broadcastShapes, bytesOf, sizeOf } from '../../../protocol/shape.js';
import { Storage, type Operand, type PrimitiveKernel } from '../../kernel.js';
import { broadcastLayout, isDense, type StridedLayout } from '../../layout.js';
import { bandsOf } from './bands.js';
import { line, stridedFactor, type Factor } from './factors.js';
import { multiply } from './gemm.js';
import { partStrideOf, storing, sumParts, type Destination } from './parts.js';
import { rowProducts } from './quantized.js';
import { inOrder, type Lowered, type Tuning } from './tuning.js';

/** Up to this many rows, unpacking the weights again for each beats a tile that is mostly empty. */
const FEW_ROWS = 4;

/** The outer axis and the depth of a matrix, in that order. */
function axesOf({ shape, strides }: Operand, isDepthFirst: boolean): [StridedLayout, StridedLayout] {
  const axis = (fromEnd: number): StridedLayout => line(shape.at(fromEnd)!, strides.at(fromEnd)!);
  return isDepthFirst ? [axis(-1), axis(-2)] : [axis(-2), axis(-1)];
}

function product(a: Operand, b: Operand, attrs: Attrs<'MatMul'>, to: Destination, tuning: Tuning): Lowered {
  const isPackedWeight = b.quantization && b.shape.length === 2 && attrs.transposeB;
  if (isPackedWeight && !attrs.transposeA && isDense(a) && sizeOf(a.shape.slice(0, -1)) <= FEW_ROWS)
    return rowProducts(a, [b], to, tuning);

  const batchShape = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const factor = (operand: Operand, axes: [StridedLayout, StridedLayout]): Factor =>
    stridedFactor(
      operand,
      broadcastLayout({ ...operand, shape: operand.shape.slice(0, -2) }, batchShape),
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
  return multiply({ a: left.factor, b: right.factor, ...sizes, ...to }, tuning);
}

/** Where `b` lies in several buffers, each gives some of the columns, or else a part of every sum. */
export function matMul(
  { inputs: [a, b], attrs, epilogue }: PrimitiveKernel<'MatMul'>,
  tuning: Tuning,
): Lowered {
  const axis = b.strides[0] >= b.strides[1] ? 0 : 1;
  const bands = b.shape.length === 2 && bandsOf(b, axis, tuning);
  if (!bands) return product(a, b, attrs, { epilogue: epilogue! }, tuning);

  const [size, columns] = [sizeOf(epilogue!.shape), b.shape[attrs.transposeB ? 0 : 1]];
  const regionAt = (offset: number, width: number): StridedLayout => ({
    shape: [size / columns, width],
    strides: [columns, 1],
    offset,
  });
  if (attrs.transposeB === (axis === 0)) {
    return inOrder(
      bands.map((band) =>
        product(
          a,
          band,
          attrs,
          { epilogue: epilogue!, region: regionAt(band.first, band.shape[axis]) },
          tuning,
        ),
      ),
    );
  }
  const shape = [bands.length, partStrideOf(size)];
  const partials = new Storage(bytesOf({ dtype: 'float32', shape }));
  const depthAxis = attrs.transposeA ? -2 : -1;
  const products = bands.map((band, i) => {
    const own = {
      ...a,
      shape: a.shape.with(depthAxis, band.shape[axis]),
      offset: a.offset + band.first * a.strides.at(depthAxis)!,
    };
    return product(
      own,
      band,
      attrs,
      { epilogue: storing(partials, shape), region: regionAt(i * shape[1], columns) },
      tuning,
    );
  });
  return inOrder([
    ...products,
    { dispatches: [sumParts(partials, bands.length, epilogue!, tuning)], scratch: [partials], work: 0 },
  ]);
}
