// Computes on the page the primitives that arithmetic on shapes uses. NaN stands for a value that is not known.

import { DTYPES, isBool, isFloat } from '../../protocol/dtype.js';
import type { Attrs, Op } from '../../protocol/primitives/index.js';
import type { Region } from '../../protocol/primitives/views.js';
import { aroundAxis, indicesUpTo, sizeOf, type Shape } from '../../protocol/shape.js';
import type { GraphNode } from '../../trace/graph.js';

type Values = readonly number[];

interface Operand {
  readonly values: Values;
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
const offsetOf = (shape: Shape, place: Values): number =>
  shape.reduce((offset, size, axis) => offset * size + (size === 1 ? 0 : place.at(axis - shape.length)!), 0);

const at = ({ values, shape }: Operand, place: Values): number => values[offsetOf(shape, place)];

const inRegion = (place: Values, { begin, steps }: Region): number[] =>
  place.map((index, axis) => begin[axis] + index * steps[axis]);

const same: Fold<unknown> = ([x]) => x.values;

/** An elementwise op that may know its result although an operand is unknown. */
const partial =
  (compute: (...values: number[]) => number): Fold<unknown> =>
  (inputs, _, shape) =>
    placesIn(shape).map((place) => compute(...inputs.map((x) => at(x, place))));

/** An elementwise op whose result is unknown if any operand is. */
const each = (compute: (...values: number[]) => number | boolean): Fold<unknown> =>
  partial((...values) => (values.some(Number.isNaN) ? NaN : Number(compute(...values))));

const reduction =
  (start: number, combine: (a: number, b: number) => number): Fold<unknown> =>
  ([x], _, shape) => {
    const totals = new Array<number>(sizeOf(shape)).fill(start);
    placesIn(x.shape).forEach((place, i) => {
      const offset = offsetOf(shape, place);
      totals[offset] = combine(totals[offset], x.values[i]);
    });
    return totals;
  };

const running =
  (start: number, combine: (a: number, b: number) => number): Fold<Attrs<'CumSum'>> =>
  ([x], { axis, reverse }) => {
    const { length, inner } = aroundAxis(x.shape, axis);
    const [totals, step] = [[...x.values], reverse ? -inner : inner];
    const order = indicesUpTo(totals.length);
    for (const i of reverse ? order.reverse() : order) {
      const isFirst = Math.floor(i / inner) % length === (reverse ? length - 1 : 0);
      totals[i] = combine(isFirst ? start : totals[i - step], x.values[i]);
    }
    return totals;
  };

const roundToEven = (x: number): number => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

const FOLDS: { readonly [O in Op]?: Fold<Attrs<O>> } = {
  Fill: (_, { value }, shape) => new Array<number>(sizeOf(shape)).fill(value),
  Upload: (_, { data }) => Array.from(data),
  Iota: (_, { length }) => indicesUpTo(length),
  Identity: same,
  StopGradient: same,
  Reshape: same,
  Cast: ([x], { dtype }) => (isBool(dtype) ? x.values.map((value) => Math.abs(Math.sign(value))) : x.values),
  Check: ([x], { bound = Infinity }) => x.values.map((value) => (value >= 0 && value < bound ? value : NaN)),
  BroadcastTo: partial((x) => x),
  Transpose: ([x], { order }, shape) =>
    placesIn(shape).map((place) =>
      at(
        x,
        place.map((_, axis) => place[order.indexOf(axis)]),
      ),
    ),
  Slice: ([x], region, shape) => placesIn(shape).map((place) => at(x, inRegion(place, region))),
  SliceUpdate([x, update, shift], attrs) {
    const [values, moved] = [[...x.values], shift ? shift.values[0] * attrs.shiftUnit! : 0];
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
      const index = at(indices, [...place.slice(0, batchRank), ...place.slice(axis, end)]);
      return index >= 0 && index < x.shape[axis] ? at(x, place.toSpliced(axis, end - axis, index)) : NaN;
    }),

  Sum: reduction(0, (a, b) => a + b),
  Prod: reduction(1, (a, b) => a * b),
  Max: reduction(-Infinity, Math.max),
  Min: reduction(Infinity, Math.min),
  CumSum: running(0, (a, b) => a + b),
  CumProd: running(1, (a, b) => a * b),

  Abs: each(Math.abs),
  Ceil: each(Math.ceil),
  Exp: each(Math.exp),
  Floor: each(Math.floor),
  Log: each(Math.log),
  Neg: each((x) => -x),
  Relu: each((x) => Math.max(x, 0)),
  Round: each(roundToEven),
  Sign: each(Math.sign),
  Sqrt: each(Math.sqrt),
  Add: each((a, b) => a + b),
  Sub: each((a, b) => a - b),
  Mul: each((a, b) => a * b),
  Div: each((a, b) => a / b),
  FloorDiv: each((a, b) => Math.floor(a / b)),
  Mod: each((a, b) => a - b * Math.floor(a / b)),
  Pow: each(Math.pow),
  Maximum: each(Math.max),
  Minimum: each(Math.min),
  Equal: each((a, b) => a === b),
  Less: each((a, b) => a < b),
  LessEqual: each((a, b) => a <= b),
  LogicalNot: each((x) => !x),
  LogicalAnd: partial((a, b) => (a === 0 || b === 0 ? 0 : a * b)),
  LogicalOr: partial((a, b) => (a === 1 || b === 1 ? 1 : a + b)),
  Where: partial((condition, a, b) => (Number.isNaN(condition) ? NaN : condition ? a : b)),
};

export const isFoldable = (op: string): boolean => op === 'Split' || Object.hasOwn(FOLDS, op);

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
  const given = inputs.map(({ shape }, i) => ({ shape, values: operands[i] }));
  if (op === 'Split') return split(given[0], attrs as Attrs<'Split'>);
  const [{ dtype, shape }, ...others] = outputs;
  const values = (FOLDS[op as Op] as Fold<unknown>)(given, attrs, shape);
  const stored = new DTYPES[dtype].DeviceArray(values);
  const rounded = (value: number, i: number): number =>
    isFloat(dtype) || Number.isFinite(value) ? stored[i] : NaN;
  return [values.map(rounded), ...others.map((other) => new Array<number>(sizeOf(other.shape)).fill(NaN))];
}
