// Convolutions, over inputs whose last axis is the channels.

import { checking } from '../../core/naming-errors.js';
import type { TensorLike } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import type { Variable } from '../../core/variable.js';
import type { Extent } from '../../ops/windows.js';
import { oneOf, optionsOf, repeated } from '../../protocol/arguments.js';
import type { Shape } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { Layer } from '../module.js';
import {
  activationOf,
  biased,
  inputOf,
  KERNEL_OPTIONS,
  kernelAndBias,
  sizeNamed,
  type KernelOptions,
} from './parts.js';

export interface WindowOptions {
  /** The default is 1 for a convolution, and the window's size for a pool. */
  readonly strides?: Extent;
  /** The default is `'valid'`. */
  readonly padding?: 'valid' | 'same';
}

export interface ConvolutionOptions extends KernelOptions, WindowOptions {
  readonly dilation?: Extent;
}

export interface GroupedOptions extends ConvolutionOptions {
  /** Convolves so many groups of channels apart. */
  readonly groups?: number;
}

export interface DepthwiseOptions extends ConvolutionOptions {
  /** The outputs for each input channel. The default is 1. */
  readonly multiplier?: number;
}

interface Window {
  readonly size: number[];
  readonly strides: number[];
  readonly dilation: number[];
  readonly padding: 'valid' | 'same';
}

export function windowOf(axes: number, size: Extent, options: ConvolutionOptions): Window {
  const { strides = 1, dilation = 1, padding = 'valid' } = options;
  return {
    size: repeated('the size', size, axes, 1),
    strides: repeated('strides', strides, axes, 1),
    dilation: repeated('dilation', dilation, axes, 1),
    padding: oneOf('padding', padding, ['valid', 'same']),
  };
}

interface Plan {
  readonly inputs: number;
  readonly outputs: number;
  readonly kernelShape: Shape;
  convolve(x: Tensor, kernel: Tensor): Tensor;
}

export class Convolution extends Layer {
  /** As in Keras: the window's axes, then inputs and outputs. A transposed one has the last two swapped. */
  readonly kernel: Variable;
  readonly bias: Variable | undefined;
  readonly #plan: Plan;
  readonly #activation: (x: Tensor) => Tensor;

  /** @internal */
  constructor(name: string, plan: Plan, options: KernelOptions) {
    super(name);
    [this.#plan, this.#activation] = [plan, activationOf(options.activation)];
    [this.kernel, this.bias] = kernelAndBias(plan.kernelShape, plan.outputs, options);
  }

  protected forward(x: TensorLike): Tensor {
    const { inputs, convolve } = this.#plan;
    return this.#activation(
      biased(convolve(inputOf(x, this.kernel.dtype, inputs, this.kernel.rank), this.kernel), this.bias),
    );
  }
}

const OPTIONS = [...KERNEL_OPTIONS, 'strides', 'padding', 'dilation'] as const;

type Make = (inputs: number, outputs: number, size: Extent, options?: GroupedOptions | null) => Convolution;

function grouped(
  name: string,
  axes: number,
  convolve: (x: Tensor, kernel: Tensor, window: Window) => Tensor,
): Make {
  return (inputs, outputs, size, given) =>
    checking(name, () => {
      const { groups = 1, ...options } = optionsOf(given, [...OPTIONS, 'groups']);
      if (
        sizeNamed('inputs', inputs) % sizeNamed('groups', groups) !== 0 ||
        sizeNamed('outputs', outputs) % groups !== 0
      )
        throw invalid(`${inputs} inputs and ${outputs} outputs cannot be split into ${groups} groups`);
      const window = windowOf(axes, size, options);
      const kernelShape = [...window.size, inputs / groups, outputs];
      return new Convolution(
        name,
        { inputs, outputs, kernelShape, convolve: (x, kernel) => convolve(x, kernel, window) },
        options,
      );
    });
}

/** Over [batch, length, inputs]. */
export const conv1d: Make = grouped('conv1d', 1, (x, kernel, { strides, padding, dilation }) =>
  x.conv1d(kernel, strides[0], padding, 'NWC', dilation[0]),
);

/** Over [batch, height, width, inputs]. */
export const conv2d: Make = grouped('conv2d', 2, (x, kernel, { strides, padding, dilation }) =>
  x.conv2d(kernel, strides, padding, 'NHWC', dilation),
);

/** Over [batch, depth, height, width, inputs]. */
export const conv3d: Make = grouped('conv3d', 3, (x, kernel, { strides, padding, dilation }) =>
  x.conv3d(kernel, strides, padding, 'NDHWC', dilation),
);

/** Convolves each channel by itself. */
export const depthwiseConv2d = (
  channels: number,
  size: Extent,
  given?: DepthwiseOptions | null,
): Convolution =>
  checking('depthwiseConv2d', () => {
    const { multiplier = 1, ...options } = optionsOf(given, [...OPTIONS, 'multiplier']);
    const { size: extent, strides, padding, dilation } = windowOf(2, size, options);
    const plan: Plan = {
      inputs: sizeNamed('channels', channels),
      outputs: channels * sizeNamed('multiplier', multiplier),
      kernelShape: [...extent, channels, multiplier],
      convolve: (x, kernel) => x.depthwiseConv2d(kernel, strides, padding, 'NHWC', dilation),
    };
    return new Convolution('depthwiseConv2d', plan, options);
  });

type MakeTransposed = (
  inputs: number,
  outputs: number,
  size: Extent,
  options?: (KernelOptions & WindowOptions) | null,
) => Convolution;

function transposed(
  name: string,
  axes: number,
  spread: (x: Tensor, kernel: Tensor, shape: Shape, window: Window) => Tensor,
): MakeTransposed {
  return (inputs, outputs, size, given) =>
    checking(name, () => {
      const options = optionsOf(given, [...KERNEL_OPTIONS, 'strides', 'padding']);
      const window = windowOf(axes, size, options);
      const { size: extent, strides, padding } = window;
      const grown = (length: number, axis: number): number =>
        length * strides[axis] + (padding === 'same' ? 0 : Math.max(extent[axis] - strides[axis], 0));
      const plan: Plan = {
        inputs: sizeNamed('inputs', inputs),
        outputs: sizeNamed('outputs', outputs),
        kernelShape: [...extent, outputs, inputs],
        convolve: (x, kernel) =>
          spread(x, kernel, [x.shape[0], ...x.shape.slice(1, -1).map(grown), outputs], window),
      };
      return new Convolution(name, plan, options);
    });
}

/** Makes sequences `strides` times as long. */
export const conv1dTranspose: MakeTransposed = transposed(
  'conv1dTranspose',
  1,
  (x, kernel, shape, { strides, padding }) => x.conv1dTranspose(kernel, shape, strides[0], padding),
);

/** Makes images `strides` times as large. */
export const conv2dTranspose: MakeTransposed = transposed(
  'conv2dTranspose',
  2,
  (x, kernel, shape, { strides, padding }) => x.conv2dTranspose(kernel, shape, strides, padding),
);
