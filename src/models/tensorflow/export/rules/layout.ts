// The primitives that make values or rearrange them.

import { isComplex, type DeviceArray } from '../../../../protocol/dtype.js';
import type { StorageOp } from '../../../../protocol/primitives/storage.js';
import type { Region, ViewOp } from '../../../../protocol/primitives/views.js';
import { sizeOf, type Shape, type Spec } from '../../../../protocol/shape.js';
import { dtypeIn, type Block, type Value } from '../block.js';
import { filled, fillOf, iota, type Rules } from './rule.js';

/** The most axes that TensorFlow's CPU kernels take. */
export const MOST_BROADCAST_AXES = 5;
const MOST_PADDED_AXES = 6;

export function broadcast(block: Block, x: Value, from: Shape, to: Shape): Value {
  if (to.length <= MOST_BROADCAST_AXES) return block.op('BroadcastTo', [x, to]);
  const aligned = [...to.slice(from.length).fill(1), ...from];
  const repeats = aligned.map((size, axis) => (size === 1 ? to[axis] : 1));
  // Tile takes every dtype but this one.
  const tiled = x.type === 'uint16' ? block.bitcast(x, 'int16') : x;
  return block.bitcast(block.op('Tile', [block.op('Reshape', [tiled, aligned]), repeats]), x.type);
}

export const stored = (block: Block, { dtype, shape }: Spec, data: DeviceArray): Value =>
  block.constant({ type: dtype, shape, data });

function slice(block: Block, x: Value, whole: Shape, { begin, steps }: Region, shape: Shape): Value {
  if (shape.length === 0) return x;
  const ends = shape.map((count, axis) => {
    const end = begin[axis] + (count - 1) * steps[axis] + Math.sign(steps[axis]);
    // An end of -1 would count from the back.
    return steps[axis] < 0 ? end - whole[axis] : end;
  });
  return block.op('StridedSlice', [x, begin, ends, steps]);
}

const same = (inputs: readonly Value[]): readonly Value[] => inputs;

export const layoutRules: Rules<Exclude<StorageOp, 'FromBlocks'> | ViewOp> = {
  Upload: (_, { block }, attrs) => stored(block, attrs, attrs.data),
  Fill: (_, { block }, attrs) => filled(block, attrs, attrs.value),
  Iota: (_, { block }, { length }) => iota(block, length),

  Concat: (parts, { block }, { axis }) => (parts.length === 1 ? parts : block.op('ConcatV2', [parts, axis])),

  Split([x], { block, shapes: [whole], outputs }, { axis }) {
    let start = 0;
    return outputs.map(({ shape }) => {
      const region = { begin: whole.map(() => 0).with(axis, start), steps: whole.map(() => 1) };
      start += shape[axis];
      return slice(block, x, whole, region, shape);
    });
  },

  SliceUpdate([x, update, shift], { block, shapes: [whole, part] }, { shiftUnit = 0, ...region }) {
    if (whole.length === 0) return update;
    if (sizeOf(part) === 0) return x;
    const isPadding = x.op?.name === 'Fill' && !shift && region.steps.every((step) => step === 1);
    if (isPadding && whole.length <= MOST_PADDED_AXES) {
      const margins = region.begin.flatMap((before, axis) => [before, whole[axis] - before - part[axis]]);
      return block.op('PadV2', [update, block.ints(margins, [whole.length, 2]), fillOf(x)!]);
    }
    const everywhere = block.op('Reshape', [iota(block, sizeOf(whole)), whole]);
    let places = block.op('Reshape', [slice(block, everywhere, whole, region, part), [-1, 1]]);
    if (shift)
      places = block.op('AddV2', [places, block.op('Mul', [block.op('Reshape', [shift, []]), shiftUnit])]);
    const [flat, values] = [x, update].map((each) => block.op('Reshape', [each, [-1]]));
    return block.op('Reshape', [block.op('TensorScatterUpdate', [flat, places, values]), whole]);
  },

  Bitcast: ([x], { block }, { dtype }) => block.bitcast(x, dtype),

  Variable: same,
  // The variables themselves are set once, at the end of the run.
  Assign: (inputs) => inputs.slice(inputs.length / 2),

  OptimizerStep(inputs, { block }, { checked, hasLoss }) {
    const end = inputs.length - checked.length;
    const checks = checked.map((message, i) => {
      const x = inputs[end + i];
      // TensorFlow checks only real numbers.
      return block.op('CheckNumerics', [isComplex(dtypeIn(x)) ? block.bitcast(x, 'float32') : x], {
        message,
      });
    });
    const passed = checks.map(({ op }) => op!);
    return [
      ...inputs.slice(end / 2, end).map((x) => block.after(passed, x)),
      ...(hasLoss ? [checks[0]] : []),
    ];
  },

  // An exported model does not print.
  Print: () => [],

  Identity: same,
  Barrier: same,
  Copy: same,
  StopGradient: ([x], { block }) => block.op('StopGradient', [x]),
  Reshape: ([x], { block }, { shape }) => block.op('Reshape', [x, shape]),
  Transpose: ([x], { block }, { order }) => block.op('Transpose', [x, order]),
  BroadcastTo: ([x], { block, shapes: [from] }, { shape }) => broadcast(block, x, from, shape),
  Slice: ([x], { block, shapes: [whole] }, attrs) => slice(block, x, whole, attrs, attrs.shape),
};
