// Random ops, from TensorFlow's raw Philox bits. So a seed gives the numbers that it gives here, and a gradient that
// runs a loop again sees the draws of the first time.

import { INT32_MAX, INT32_MIN } from '../../../../protocol/dtype.js';
import { sizeOf } from '../../../../protocol/shape.js';
import type { Stream } from '../../../../protocol/stream.js';
import type { Block, Value } from '../block.js';
import { addWhile } from './loops.js';
import { filled, type Draws, type Rules } from './rule.js';

/** TensorFlow's number for the algorithm. */
const PHILOX = 1;

/** A new key for each run. */
export const freshDraws = (block: Block): Draws => ({
  key: block.op('RandomUniformInt', [[2], INT32_MIN, INT32_MAX]),
  call: block.scalar(0, 'int32'),
});

export const drawsAt = (block: Block, base: Draws, { key, call }: Stream): Draws =>
  key
    ? { key: block.ints(key, [2]), call: block.scalar(call, 'int32') }
    : { key: base.key, call: block.op('AddV2', [base.call, call]) };

function randomBits(block: Block, { key, call }: Draws, count: number, attempt: Value | number): Value {
  const counter = block.op('Pack', [[0, attempt, call, 0]]);
  const words = [key, counter].map((x) => block.bitcast(block.op('Reshape', [x, [-1, 2]]), 'uint64'));
  return block.op('StatelessRandomUniformFullIntV2', [[count], ...words, PHILOX], {
    dtype: { type: 'uint32' },
  });
}

/** A loop of unknown length cannot reserve its calls, so each turn gets its own key. No op uses a negative `attempt`. */
export const drawsOfTurn = (block: Block, base: Draws, turn: Value): Draws => ({
  key: block.bitcast(randomBits(block, base, 2, block.op('Sub', [-1, turn])), 'int32'),
  call: base.call,
});

const uniform = (block: Block, bits: Value): Value =>
  block.op('Mul', [block.cast(block.op('RightShift', [bits, 8]), 'float32'), 2 ** -24]);

/** Box and Muller's transform. It draws twice the count, since batch.ts cannot fit a count rounded up to even. */
function normal(block: Block, draws: Draws, count: number, attempt: Value | number): Value {
  const pairs = block.op('Reshape', [
    uniform(block, randomBits(block, draws, 2 * count, attempt)),
    [count, 2],
  ]);
  const [first, second] = [0, 1].map((column) => block.op('GatherV2', [pairs, [column], 1]));
  const radius = block.op('Sqrt', [block.op('Mul', [-2, block.op('Log', [block.op('Sub', [1, first])])])]);
  const angle = block.op('Mul', [second, 2 * Math.PI]);
  const points = block.op('Mul', [
    radius,
    block.op('ConcatV2', [[block.op('Cos', [angle]), block.op('Sin', [angle])], 1]),
  ]);
  return block.op('StridedSlice', [block.op('Reshape', [points, [-1]]), [0], [count], [1]]);
}

function truncatedNormal(block: Block, draws: Draws, count: number): Value {
  const isOutside = (own: Block, x: Value): Value => own.op('Less', [2, own.op('Abs', [x])]);
  return addWhile(
    block,
    [filled(block, { dtype: 'float32', shape: [count] }, Infinity)],
    (own, [x]) => own.op('Any', [isOutside(own, x), [0]]),
    (own, [x], attempt) => [own.op('SelectV2', [isOutside(own, x), normal(own, draws, count, attempt), x])],
  )[0];
}

/** Scales 64 random bits to the range, which is unsigned. */
function integers(block: Block, draws: Draws, count: number, range: number): Value {
  const factor = block.cast(block.scalar(range >>> 0, 'uint32'), 'uint64');
  const [upper, lower] = [0, 1].map((attempt) =>
    block.op('Mul', [block.cast(randomBits(block, draws, count, attempt), 'uint64'), factor]),
  );
  const sum = block.op('AddV2', [upper, block.op('RightShift', [lower, 32])]);
  return block.cast(block.op('RightShift', [sum, 32]), 'int32');
}

export const randomRules: Rules<'Random'> = {
  Random([key], { block, draws: base }, { shape, distribution, range, stream }) {
    const [draws, count] = [{ ...drawsAt(block, base, stream), ...(key && { key }) }, sizeOf(shape)];
    const draw = {
      uniform: () => uniform(block, randomBits(block, draws, count, 0)),
      normal: () => normal(block, draws, count, 0),
      truncatedNormal: () => truncatedNormal(block, draws, count),
      integer: () => integers(block, draws, count, range),
    };
    return block.op('Reshape', [draw[distribution](), shape]);
  },
};
