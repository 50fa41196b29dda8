// TensorFlow's stateless random ops, with the values that its CPU kernels give for a seed.

import { asTensor, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import * as ops from '../../../ops/chainable.js';
import { uncheckedMod } from '../../../ops/floor-division.js';
import { stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { where } from '../../../ops/selection.js';
import { shapeOf } from '../../../protocol/arguments.js';
import { arithmeticOf, isFloat, isInteger, isNarrow, isWide, type DType } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import { always, notSupported } from '../../foreign-op.js';
import { failingUnless } from '../../ops/checks.js';
import { numberOf, numbersOf } from '../../shapes/known.js';
import { define, type TfOp, type TfOps } from './definition.js';
import { blocksAt, joinWords, startOf, type StreamStart } from './philox.js';

/** Gives a row of values for each of `count` groups. A group has four values, or two of 64 bits. */
type Distribution = (start: StreamStart, count: number, dtype: DType, bounds: readonly Tensor[]) => Tensor;

const [PHILOX, THREEFRY, AUTOMATIC] = [1, 2, 3];

const FRACTION_BITS: Readonly<Partial<Record<DType, number>>> = { bfloat16: 7, float16: 10, float32: 23 };

const groupSize = (dtype: DType): number => (isWide(dtype) ? 2 : 4);

const inPairs = <T>(items: readonly Tensor[], join: (a: Tensor, b: Tensor) => T): T[] =>
  items.flatMap((item, i) => (i % 2 === 0 ? [join(item, items[i + 1])] : []));

/** Numbers from 0 up to 1, whose fractions are the lowest bits of the words. A float64 takes its high word first. */
function units(words: readonly Tensor[], dtype: DType): Tensor[] {
  const bits = FRACTION_BITS[dtype] ?? 52;
  const wholes = isWide(dtype) ? inPairs(words, (high, low) => joinWords(low, high)) : words;
  return wholes.map((x) =>
    ops.mul(asTensor(ops.bitwiseAnd(x, 2 ** bits - 1), arithmeticOf(dtype)), 2 ** -bits),
  );
}

/** Box and Muller's transform. Halves are drawn as float32, and rounded at the end. */
const normals = (words: readonly Tensor[], dtype: DType): Tensor[] =>
  inPairs(units(words, arithmeticOf(dtype)), (first, second) => {
    const radius = ops.sqrt(ops.mul(ops.log(ops.maximum(first, 1e-7)), -2));
    const angle = ops.mul(second, 2 * Math.PI);
    return [ops.mul(ops.sin(angle), radius), ops.mul(ops.cos(angle), radius)];
  }).flat();

const unsigned = (words: readonly Tensor[], dtype: DType): readonly Tensor[] =>
  isWide(dtype) ? inPairs(words, joinWords) : words;

const fromOneBlock =
  (valuesOf: (words: readonly Tensor[], dtype: DType) => readonly Tensor[]): Distribution =>
  (start, count, dtype) =>
    stack(valuesOf(blocksAt(start, iota(count)), dtype), -1);

const integers = fromOneBlock(unsigned);

const integersInRange: Distribution = (start, count, dtype, [least, bound]) => {
  const bits = integers(start, count, dtype, []);
  const offsets = uncheckedMod(bits, asTensor(ops.sub(bound, least), bits.dtype));
  const values = ops.add(asTensor(offsets, dtype), least);
  return count === 0 ? values : failingUnless(ops.less(least, bound), 'minval must be below maxval', values);
};

/** TensorFlow sets aside this many blocks of the stream for each truncated value. */
const BLOCKS_PER_VALUE = 64;
/** One draw in 22 lies past two deviations. So about one group in 10¹⁴ finds too few values among this many. */
const CANDIDATES = 16;

/** Each group takes the first of its draws that lie within two standard deviations. */
const truncatedNormals: Distribution = (start, count, dtype) => {
  const size = groupSize(dtype);
  const firstBlocks = ops.mul(asTensor(iota(count), 'uint64'), size * BLOCKS_PER_VALUE);
  const blocks = ops.add(ops.expandDims(firstBlocks, 1), asTensor(iota(CANDIDATES / size), 'uint64'));
  const draws = ops.reshape(stack(normals(blocksAt(start, blocks), dtype), -1), [count, 1, CANDIDATES]);
  const isKept = ops.less(ops.abs(draws), 2);
  const keptSoFar = ops.cumsum(ops.toInt(isKept), -1);
  const isChosen = ops.logicalAnd(isKept, ops.equal(keptSoFar, ops.expandDims(ops.add(iota(size), 1), 1)));
  const hasEnough = ops.greaterEqual(sliceAlong(keptSoFar, 2, CANDIDATES - 1, 1), size);
  const message = `more than ${CANDIDATES} draws are needed for a group of truncated normal values`;
  return failingUnless(hasEnough, message, ops.sum(where(isChosen, draws, 0), -1));
};

function givenStart([key, counter, algorithm]: readonly Tensor[]): StreamStart {
  const id = numberOf('the algorithm', algorithm);
  if (id === PHILOX || id === AUTOMATIC) return { key, counter };
  throw notSupported(`the random algorithm ${id === THREEFRY ? 'ThreeFry' : id}`);
}

/** An op's first version takes a seed after the shape. Its second takes a key, a counter and an algorithm. */
function bothVersions(name: string, draw: Distribution, gives: (dtype: DType) => boolean, bounds = 0): TfOps {
  const usual = gives === isFloat ? 'float' : 'uint64';
  const version = (seeds: number): TfOp =>
    define(
      1 + seeds + bounds,
      ([sizes, ...rest], attrs) => {
        const [shape, dtype] = [shapeOf(numbersOf('the shape', sizes)), dtypeNamed(attrs.dtype ?? usual)];
        const start = seeds === 1 ? startOf(rest[0]) : givenStart(rest);
        const groups = draw(start, Math.ceil(sizeOf(shape) / groupSize(dtype)), dtype, rest.slice(seeds));
        return ops.reshape(sliceAlong(ops.flatten(groups), 0, 0, sizeOf(shape)), shape);
      },
      (_, attrs) => {
        const dtype = dtypeNamed(attrs.dtype ?? usual);
        if (gives(dtype)) return [dtype];
        throw notSupported(`the dtype ${dtype}`);
      },
    );
  return { [name]: version(1), [`${name}V2`]: version(3) };
}

const isWordOrWider = (dtype: DType): boolean => isInteger(dtype) && !isNarrow(dtype);

function keyAndCounter([seed]: readonly Tensor[]): Tensor[] {
  const { key, counter } = startOf(seed);
  return [key, counter];
}

export const statelessOps: TfOps = {
  StatelessRandomGetKeyCounter: define(1, keyAndCounter, always('uint64', 'uint64')),
  StatelessRandomGetAlg: define(0, () => asTensor(PHILOX, 'int32'), always('int32')),
  StatelessRandomGetKeyCounterAlg: define(
    1,
    (inputs) => [...keyAndCounter(inputs), asTensor(PHILOX, 'int32')],
    always('uint64', 'uint64', 'int32'),
  ),
  ...bothVersions('StatelessRandomUniform', fromOneBlock(units), isFloat),
  ...bothVersions('StatelessRandomNormal', fromOneBlock(normals), isFloat),
  ...bothVersions('StatelessTruncatedNormal', truncatedNormals, isFloat),
  ...bothVersions('StatelessRandomUniformInt', integersInRange, isWordOrWider, 2),
  ...bothVersions('StatelessRandomUniformFullInt', integers, isWordOrWider),
};
