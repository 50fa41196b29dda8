// Packs float32 values into GGUF's blocks, with the same rounding as llama.cpp, and unpacks them.

import { unpacked } from '../core/dispatch.js';
import { op } from '../core/op.js';
import { asTensor, checkReal, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import { register } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { oneOf } from '../protocol/arguments.js';
import { fillsBlocks, GROUP_SIZE } from '../protocol/quantization.js';
import { invalid, show } from '../protocol/status.js';
import { checkNumerics } from './checks.js';
import { concat } from './joining.js';

register('Dequantize', { kind: 'linear', gradient: (dy) => [dy] });

// The gradient goes straight through the rounding, as it does through a cast.
const FromBlocks = primitive('FromBlocks', {
  gradient: (dy) => [null, dy],
  tangent: ([, tangent]) => [tangent],
});

const overScales = (blocks: Tensor, scales: Tensor): Tensor => blocks.mul(asTensor(1).divNoNan(scales));

/** Each takes rows of 32 values, and gives their scales and the bytes of their codes. */
const ENCODERS = {
  q8_0(blocks: Tensor): Tensor[] {
    const scales = blocks.abs().max(1, true).div(127);
    const steps = overScales(blocks, scales);
    // A tie goes away from zero.
    const whole = steps.toInt();
    return [scales, whole.add(steps.sub(whole).mul(2).toInt())];
  },

  q4_0(blocks: Tensor): Tensor[] {
    // The value of the largest magnitude gets the code 0, which stands for -8.
    const scales = blocks.gather(blocks.abs().argMax(1), 1, 1).expandDims(1).div(-8);
    const [low, high] = overScales(blocks, scales).add(8.5).toInt().minimum(15).split(2, 1);
    return [scales, low.add(high.mul(16))];
  },
};

/**
 * The nearest values that a format can hold, as a float32 tensor that is stored packed, in blocks of 32 along its last axis.
 * The gradient passes straight through.
 */
export const quantize = op('quantize', (x: TensorLike, format: 'q4_0' | 'q8_0'): Tensor => {
  const quantization = oneOf('the format', format, ['q4_0', 'q8_0']);
  const value = asTensor(checkReal(asTensor(x)), 'float32');
  if (value.quantization === quantization) return value;
  if (!fillsBlocks(value.shape, quantization))
    throw invalid(`the last axis must be a multiple of ${GROUP_SIZE}, but the shape is ${show(value.shape)}`);
  const blocks = checkNumerics(value.stopGradient().reshape([-1, GROUP_SIZE]), 'the values must be finite');
  const [scales, codes] = ENCODERS[quantization](blocks);
  const halves = checkNumerics(scales.reshape([-1]).cast('float16'), "a block's scale must fit in float16");
  return FromBlocks([concat([halves.bitcast('uint8'), codes.cast('uint8')], 1), value], { quantization });
});

/** The values of a quantised tensor as ordinary float32. Any other tensor stays as it is. */
export const dequantize = op('dequantize', (x: TensorLike): Tensor => unpacked(asTensor(x)));
