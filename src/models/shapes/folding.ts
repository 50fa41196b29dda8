// Computes on the page the primitives that arithmetic on shapes uses.

import { arrayOf } from '../../core/values.js';
import { arithmeticOf, DTYPES, isComplex, type DType } from '../../protocol/dtype.js';
import type { Attrs, Op } from '../../protocol/primitives/index.js';
import type { Region } from '../../protocol/primitives/views.js';
import { aroundAxis, indicesUpTo, sizeOf, type Shape } from '../../protocol/shape.js';
import type { GraphNode } from '../../trace/graph.js';
import { ARITHMETIC_OPS, compute, converted, isUnknown, type Scalar } from './arithmetic.js';

type Values = readonly Scalar[];
type Place = readonly number[];

interface Operand {
  readonly values: Values;
  readonly dtype: DType;
  readonly shape: Shape;
}

type Fold<A> = (inputs: readonly Operand[], attrs: A, shape: Shape) => Values;

/** The coordinates of each element, in order. */
function placesIn(shape: Shape): number[][] {
  const strides = shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
  return indicesUpTo(sizeOf(shape)).map((i) =>
    shape.map((size, axis) => Math.floor(i / strides[axis]) % size),
  );
}

/** The flat index of a coordinate. An axis of size 1 is broadcast. */
const offsetOf = (shape: Shape, place: Place): number =>
  shape.reduce((offset, size, axis) => offset * size + (size === 1 ? 0 : place.at(axis - shape.length)!), 0);

const at = ({ values, shape }: Operand, place: Place): Scalar => values[offsetOf(shape, place)];

const inRegion = (place: Place, { begin, steps }: Region): number[] =>
  place.map((index, axis) => begin[axis] + index * steps[axis]);

const same: Fold<unknown> = ([x]) => x.values;

/** The operand's values, broadcast to the shape. */
function spread(x: Operand, shape: Shape): Values {
  const size = sizeOf(shape);
  if (x.values.length === size) return x.values;
  if (x.values.length === 1) return new Array<Scalar>(size).fill(x.values[0]);
  return placesIn(shape).map((place) => at(x, place));
}

const elementwise =
  (combine: (values: Values, dtype: DType) => Scalar): Fold<unknown> =>
  (inputs, _, shape) => {
    const operands = inputs.map((x) => spread(x, shape));
    return operands[0].map((_, i) =>
      combine(
        operands.map((values) => values[i]),
        inputs[0].dtype,
      ),
    );
  };

/** One operand with the value `decisive` decides the result, even if the other is unknown. */
const logical = (decisive: bigint): Fold<unknown> =>
  elementwise((values) => (values.includes(decisive) ? decisive : values.some(isUnknown) ? NaN : values[0]));

/** Adds one value to a total, which has the dtype that the devices accumulate in. */
const accumulate = (op: Op, dtype: DType, total: Scalar, value: Scalar): Scalar =>
  converted(compute(op, dtype, total, value), arithmeticOf(dtype));

const reduction =
  (start: number, op: Op): Fold<unknown> =>
  ([x], _, shape) => {
    const totals = new Array<Scalar>(sizeOf(shape)).fill(
      converted(Math.max(start, Number(DTYPES[x.dtype].lowest)), x.dtype),
    );
    placesIn(x.shape).forEach((place, i) => {
      const offset = offsetOf(shape, place);
      totals[offset] = accumulate(op, x.dtype, totals[offset], x.values[i]);
    });
    return totals;
  };

const running =
  (op: Op): Fold<Attrs<'CumSum'>> =>
  ([x], { axis, reverse }) => {
    const { length, inner } = aroundAxis(x.shape, axis);
    const [totals, step] = [[...x.values], reverse ? -inner : inner];
    const order = indicesUpTo(totals.length);
    for (const i of reverse ? order.reverse() : order) {
      const isFirst = Math.floor(i / inner) % length === (reverse ? length - 1 : 0);
      if (!isFirst) totals[i] = accumulate(op, x.dtype, totals[i - step], x.values[i]);
    }
    return totals;
  };

const FOLDS: { readonly [O in Op]?: Fold<Attrs<O>> } = {
  ...Object.fromEntries(
    ARITHMETIC_OPS.map((op) => [op, elementwise(([a, b], dtype) => compute(op, dtype, a, b))]),
  ),
  Fill: (_, { value }, shape) => new Array<Scalar>(sizeOf(shape)).fill(value),
  Upload: (_, { dtype, data }) => Array.from<Scalar>(arrayOf(dtype, data.slice().buffer)),
  Iota: (_, { length }) => indicesUpTo(length),
  // A float64 value goes to the CPU and back, as the quotient of two sizes does.
  Copy: same,
  Identity: same,
  StopGradient: same,
  Reshape: same,
  Cast: same,
  Check: ([x], { bound = Infinity }) => x.values.map((value) => (value >= 0 && value < bound ? value : NaN)),
  BroadcastTo: ([x], _, shape) => spread(x, shape),
  Transpose: ([x], { order }, shape) =>
    placesIn(shape).map((place) =>
      at(
        x,
        place.map((_, axis) => place[order.indexOf(axis)]),
      ),
    ),
  Slice: ([x], region, shape) => placesIn(shape).map((place) => at(x, inRegion(place, region))),
  SliceUpdate([x, update, shift], attrs) {
    const [values, moved] = [[...x.values], shift ? Number(shift.values[0]) * attrs.shiftUnit! : 0];
    if (Number.isNaN(moved)) return values.fill(NaN);
    placesIn(update.shape).forEach((place, i) => {
      values[offsetOf(x.shape, inRegion(place, attrs)) + moved] = update.values[i];
    });
    return values;
  },
  Concat: (parts, { axis }, shape) =>
    indicesUpTo(sizeOf(shape.slice(0, axis))).flatMap((row) =>
      parts.flatMap((part) => {
        const width = sizeOf(part.shape.slice(axis));
        return part.values.slice(row * width, (row + 1) * width);
      }),
    ),
  Gather: ([x, indices], { axis, batchRank }, shape) =>
    placesIn(shape).map((place) => {
      const end = axis + indices.shape.length - batchRank;
      const index = Number(at(indices, [...place.slice(0, batchRank), ...place.slice(axis, end)]));
      return index >= 0 && index < x.shape[axis] ? at(x, place.toSpliced(axis, end - axis, index)) : NaN;
    }),

  Sum: reduction(0, 'Add'),
  Prod: reduction(1, 'Mul'),
  Max: reduction(-Infinity, 'Maximum'),
  Min: reduction(Infinity, 'Minimum'),
  CumSum: running('Add'),
  CumProd: running('Mul'),

  LogicalAnd: logical(0n),
  LogicalOr: logical(1n),
  Where: elementwise(([condition, a, b]) => (isUnknown(condition) ? NaN : condition ? a : b)),
};

export const isFoldable = ({ op, inputs, outputs }: GraphNode): boolean =>
  (op === 'Split' || Object.hasOwn(FOLDS, op)) &&
  ![...inputs, ...outputs].some(({ dtype }) => isComplex(dtype));

function split(x: Operand, { axis, sizes }: Attrs<'Split'>): Values[] {
  let start = 0;
  return sizes.map((size) => {
    const begin = x.shape.map((_, each) => (each === axis ? (start += size) - size : 0));
    const region = { begin, steps: begin.map(() => 1) };
    return placesIn(x.shape.with(axis, size)).map((place) => at(x, inRegion(place, region)));
  });
}

/** The values of each output. Those after the first, such as a gather's checked indices, stay unknown. */
export function fold({ op, attrs, inputs, outputs }: GraphNode, operands: readonly Values[]): Values[] {
  const given = inputs.map(({ dtype, shape }, i) => ({ dtype, shape, values: operands[i] }));
  if (op === 'Split') return split(given[0], attrs as Attrs<'Split'>);
  const [{ dtype, shape }, ...others] = outputs;
  const values = (FOLDS[op as Op] as Fold<unknown>)(given, attrs, shape);
  const unknown = others.map((other) => new Array<Scalar>(sizeOf(other.shape)).fill(NaN));
  return [values.map((value) => converted(value, dtype)), ...unknown];
}
