// A mask says which steps of a sequence are padding. As in Keras, it travels with its tensor from layer to layer.

import type { Handle } from '../../../core/handle.js';
import type { Tensor } from '../../../core/tensor.js';

const masks = new WeakMap<Handle, Tensor>();

export const maskOf = (x: Tensor): Tensor | undefined => masks.get(x.handle);

/** The same values with this mask, or with none. */
export function withMask(x: Tensor, mask: Tensor | undefined): Tensor {
  if (maskOf(x) === mask) return x;
  const y = x.identity();
  if (mask) masks.set(y.handle, mask);
  return y;
}

/** The layers that read `x` after this see no mask. */
export const dropMask = (x: Tensor): void => void masks.delete(x.handle);
