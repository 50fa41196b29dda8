// How a caller supplies the layers whose code a file does not hold, or holds only as Python.

import type { Tensor } from '../../core/tensor.js';
import type { Variable } from '../../core/variable.js';

/** What a file says of one layer. */
export interface StoredLayer {
  readonly name: string;
  readonly config: Readonly<Record<string, unknown>>;
  /** By their names within the layer. A `.keras` file only numbers them, as `'0'` or `'dense/0'`. */
  readonly weights: Readonly<Record<string, Variable>>;
}

/** Gives the function that a layer computes. `x` is the first of `inputs`. */
export type CustomLayer = (
  layer: StoredLayer,
) => (
  x: Tensor,
  call: { readonly inputs: readonly Tensor[]; readonly training: boolean },
) => Tensor | readonly Tensor[];

/** By the name of a layer, or of its class. */
export type CustomLayers = Readonly<Record<string, CustomLayer>>;
