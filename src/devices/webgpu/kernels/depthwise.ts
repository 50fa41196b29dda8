// The three forms of convolution where each group has one input channel.

import forward from '../../../../shaders/window/depthwise.wgsl';
import filterGradient from '../../../../shaders/window/depthwise-filter-gradient.wgsl';
import inputGradient from '../../../../shaders/window/depthwise-input-gradient.wgsl';
import geometry from '../../../../shaders/window/geometry.wgsl';
import { INT32_MAX } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage } from '../../kernel.js';
import { ceilDiv, type Dispatch, type Shader } from '../shader.js';
import { defineFloatLoad } from './access.js';
import type { ConvolutionKernel } from './convolution.js';
import { forEach, widthFor } from './each.js';
import { defineExpression } from './expression.js';
import { partStrideOf, sumParts } from './parts.js';
import { LONGEST_SERIAL_RUN, WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

/** From this many outputs for each input channel, a matrix product is wide enough. */
const WIDE_MULTIPLIER = 8;
const SHORTEST_PART = 64;

/** Gives nothing for a convolution that is better off as a matrix product. */
export function depthwise(
  { op, inputs, attrs, epilogue }: ConvolutionKernel,
  tuning: Tuning,
): Lowered | undefined {
  const { window, groups } = attrs;
  const [batch, channels] = [inputs[0].shape[0], inputs[1].shape[3]];
  const multiplier = channels / groups;
  const filterShape = op === 'Conv2DFilterGrad' ? epilogue!.shape : inputs[1].shape;
  const fitsIndices = batch * sizeOf(window.input) * channels <= INT32_MAX;
  if (groups === 1 || filterShape[2] > 1 || multiplier >= WIDE_MULTIPLIER || !fitsIndices) return undefined;
  // A product splits a long sum into parts.
  if (op !== 'Conv2DFilterGrad' && sizeOf(window.size) > LONGEST_SERIAL_RUN) return undefined;

  const width = multiplier === 1 ? widthFor(channels) : 1;
  const [pixels, weights] = [batch * sizeOf(window.output), sizeOf(filterShape)];
  const work = pixels * weights * WORK_PER_ELEMENT;
  const dispatch = (size: number, isHeavy: boolean, define: (shader: Shader) => void): Dispatch =>
    forEach({ size, width, isHeavy }, tuning, (shader) => {
      shader
        .include(geometry)
        .pairs({ ...window })
        .ints({ channels })
        .constants({ MULTIPLIER: multiplier })
        .define(
          `fn input_at(at: i32) -> Floats { return first(slot_of(at${multiplier > 1 ? ' / MULTIPLIER' : ''})); }`,
        );
      defineFloatLoad(shader, 'first', inputs[0], width, tuning);
      define(defineFloatLoad(shader, 'second', inputs[1], width, tuning));
    });

  if (op !== 'Conv2DFilterGrad') {
    const [height, length] = window.output;
    const size = op === 'Conv2D' ? batch * height * ceilDiv(length, 4) * channels : sizeOf(epilogue!.shape);
    const only = dispatch(size, false, (shader) => {
      if (op === 'Conv2D') shader.include(forward, { lane: 4 });
      else
        shader
          .include(inputGradient, { copy: multiplier })
          .constants({ DILATED: sizeOf(window.dilations) > 1 });
      defineExpression(shader, epilogue!, width);
    });
    return { dispatches: [only], work };
  }
  const forParallelism = ceilDiv(pixels * weights, width * tuning.busyThreads);
  const part_length = Math.min(Math.max(forParallelism, SHORTEST_PART), LONGEST_SERIAL_RUN);
  const [parts, part_stride] = [ceilDiv(pixels, part_length), partStrideOf(weights)];
  const partials = new Storage(parts * part_stride * 4);
  const folding = dispatch(parts * weights, true, (shader) => {
    shader
      .include(filterGradient)
      .ints({ pixels, weights, part_length, part_stride })
      .write('parts', partials, 'Floats');
  });
  return { dispatches: [folding, sumParts(partials, parts, epilogue!, tuning)], scratch: [partials], work };
}
