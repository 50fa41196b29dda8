// A convolution and its gradients. On a CPU, TensorFlow lacks most kernels for groups and for dilation.

import type { Convolution } from '../../../../protocol/primitives/kernels.js';
import { sizeOf, type Shape } from '../../../../protocol/shape.js';
import type { Attributes, Block, Value } from '../block.js';
import { imagesOf, isDilated, patchesOf, slidingAttrs } from './patches.js';
import { product } from './products.js';
import { filled, type Context, type Rule, type Rules } from './rule.js';

type Form = 'Conv2D' | 'Conv2DInputGrad' | 'Conv2DFilterGrad';

/** Turns a convolution's images, filter and result into one matrix for each group and back, so that a matmul computes it. */
class Matrices {
  readonly #rows: number;
  readonly #taps: number;
  readonly #block: Block;
  readonly #attrs: Convolution;
  readonly #images: Shape;
  readonly #filter: Shape;

  constructor(block: Block, attrs: Convolution, images: Shape, filter: Shape) {
    this.#block = block;
    this.#attrs = attrs;
    this.#images = images;
    this.#filter = filter;
    [this.#rows, this.#taps] = [images[0] * sizeOf(attrs.window.output), sizeOf(attrs.window.size)];
  }

  fromImages(x: Value): Value {
    const patches = patchesOf(this.#block, x, this.#images, this.#attrs.window, 0);
    const shape = [this.#attrs.groups, this.#rows, this.#taps * this.#filter[2]];
    return this.#rearranged(
      patches,
      [this.#rows, this.#taps, this.#attrs.groups, this.#filter[2]],
      [2, 0, 1, 3],
      shape,
    );
  }

  toImages(x: Value): Value {
    const shape = [this.#images[0], sizeOf(this.#attrs.window.output), this.#taps, this.#images[3]];
    const patches = this.#rearranged(
      x,
      [this.#attrs.groups, this.#rows, this.#taps, this.#filter[2]],
      [1, 2, 0, 3],
      shape,
    );
    return imagesOf(this.#block, patches, this.#images, this.#attrs.window);
  }

  /** For a filter or a result, whose last axis is divided among the groups. */
  from(x: Value, shape: Shape): Value {
    const [rows, { groups }] = [sizeOf(shape.slice(0, 3)), this.#attrs];
    return this.#rearranged(
      x,
      [rows, groups, shape[3] / groups],
      [1, 0, 2],
      [groups, rows, shape[3] / groups],
    );
  }

  to(x: Value, shape: Shape): Value {
    return this.#block.op('Reshape', [this.#block.op('Transpose', [x, [1, 0, 2]]), shape]);
  }

  #rearranged(x: Value, before: Shape, order: readonly number[], after: Shape): Value {
    return this.#block.op('Reshape', [
      this.#block.op('Transpose', [this.#block.op('Reshape', [x, before]), order]),
      after,
    ]);
  }
}

/** Three ways to compute one primitive. `general` is for the windows that TensorFlow has no kernel for. */
interface Methods {
  /** The shapes of the images and of the filter, among those of the inputs and the output. */
  shapes(all: readonly Shape[]): [images: Shape, filter: Shape];
  dense(block: Block, inputs: readonly Value[], output: Shape, attrs: Attributes): Value;
  /** TensorFlow's depthwise filter has the shape `filter`. */
  depthwise(block: Block, inputs: readonly Value[], output: Shape, attrs: Attributes, filter: Shape): Value;
  general(matrices: Matrices, inputs: readonly Value[], context: Context): Value;
  readonly takesDilations?: boolean;
}

const convolving =
  (methods: Methods): Rule<Form> =>
  (inputs, context, attrs) => {
    const { block, shapes, outputs } = context;
    const [{ window, groups }, [output]] = [attrs, outputs];
    if (shapes.some((shape) => shape.includes(0))) return filled(block, output, 0);
    const [images, filter] = methods.shapes([...shapes, output.shape]);
    const sliding = slidingAttrs(window);
    // With oneDNN, the result for an empty batch has the shape of the input.
    const shaped = (y: Value): Value => block.op('Reshape', [y, output.shape]);
    if (groups === 1 && (methods.takesDilations || !isDilated(window))) {
      const dilations = [1, ...window.dilations, 1];
      return shaped(methods.dense(block, inputs, output.shape, { ...sliding, dilations }));
    }
    if (filter[2] === 1 && !isDilated(window) && window.strides[0] === window.strides[1]) {
      const perChannel = [...window.size, groups, filter[3] / groups];
      return shaped(methods.depthwise(block, inputs, output.shape, sliding, perChannel));
    }
    return methods.general(new Matrices(block, attrs, images, filter), inputs, context);
  };

export const convolutionRules: Rules<Form> = {
  Conv2D: convolving({
    shapes: ([images, filter]) => [images, filter],
    takesDilations: true,
    dense: (block, inputs, _, attrs) => block.op('Conv2D', inputs, attrs),
    depthwise: (block, [x, filter], _, attrs, shape) =>
      block.op('DepthwiseConv2dNative', [x, block.op('Reshape', [filter, shape])], attrs),
    general: (matrices, [x, filter], { block, shapes, outputs }) =>
      matrices.to(product(block, matrices.fromImages(x), matrices.from(filter, shapes[1])), outputs[0].shape),
  }),

  Conv2DInputGrad: convolving({
    shapes: ([, filter, images]) => [images, filter],
    dense: (block, [dy, filter], images, attrs) =>
      block.op('Conv2DBackpropInput', [images, filter, dy], attrs),
    depthwise: (block, [dy, filter], images, attrs, shape) =>
      block.op(
        'DepthwiseConv2dNativeBackpropInput',
        [images, block.op('Reshape', [filter, shape]), dy],
        attrs,
      ),
    general: (matrices, [dy, filter], { block, shapes }) =>
      matrices.toImages(
        product(block, matrices.from(dy, shapes[0]), matrices.from(filter, shapes[1]), false, true),
      ),
  }),

  Conv2DFilterGrad: convolving({
    shapes: ([images, , filter]) => [images, filter],
    dense: (block, [x, dy], filter, attrs) => block.op('Conv2DBackpropFilter', [x, filter, dy], attrs),
    depthwise: (block, [x, dy], _, attrs, shape) =>
      block.op('DepthwiseConv2dNativeBackpropFilter', [x, shape, dy], attrs),
    general: (matrices, [x, dy], { block, shapes, outputs }) =>
      matrices.to(
        product(block, matrices.fromImages(x), matrices.from(dy, shapes[1]), true),
        outputs[0].shape,
      ),
  }),
};
