// A norm and the products that follow it. While decoding, a GPU spends more time between its kernels than in small ones, so
// there they are one kernel.

import type { Tensor } from '../core/tensor.js';
import type { CallOptions } from '../nn/module.js';
import { concat } from '../ops/joining.js';
import { NormedProducts } from '../ops/normed-products.js';
import { arithmeticOf } from '../protocol/dtype.js';
import { GROUP_SIZE } from '../protocol/quantization.js';
import { bytesOf } from '../protocol/shape.js';
import type { Linear, RmsNorm } from './layers.js';

const FEW_ROWS = 4;

/** WebGPU's default limit. A larger weight may lie in several buffers, which only a plain product reads. */
const LARGEST_WEIGHT_BYTES = 2 ** 27;

function fuses(x: Tensor, layers: readonly Linear[]): boolean {
  const width = x.shape.at(-1)!;
  const fits = ({ weight, lora }: Linear): boolean =>
    !lora &&
    arithmeticOf(weight.dtype) === 'float32' &&
    weight.shape[0] % 4 === 0 &&
    bytesOf(weight) <= LARGEST_WEIGHT_BYTES;
  return (
    x.device === 'webgpu' && x.size <= FEW_ROWS * width && width % GROUP_SIZE === 0 && layers.every(fits)
  );
}

const fused = (
  x: Tensor,
  { weight, epsilon }: RmsNorm,
  layers: readonly Linear[],
  isGated: boolean,
): Tensor =>
  NormedProducts([x, weight.toFloat(), ...layers.map((layer) => layer.weight)], { epsilon, isGated });

/** The products of the layers with `norm(x)`, side by side and without their biases, which the next kernel can add. */
export function joinedProducts(
  x: Tensor,
  norm: RmsNorm,
  layers: readonly Linear[],
  options: CallOptions,
): Tensor {
  if (fuses(x, layers)) return fused(x, norm, layers, false);
  const normed = norm.call(x);
  return concat(
    layers.map((layer) => layer.product(normed, options)),
    -1,
  );
}

/** SwiGLU of `norm(x)`. */
export function gatedProduct(
  x: Tensor,
  norm: RmsNorm,
  gate: Linear,
  up: Linear,
  options: CallOptions,
): Tensor {
  if (!gate.bias && !up.bias && fuses(x, [gate, up])) return fused(x, norm, [gate, up], true);
  const normed = norm.call(x);
  return gate.call(normed, options).silu().mul(up.call(normed, options));
}
