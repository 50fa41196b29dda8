// What the readers of a `.keras` archive and of a TensorFlow.js layers model both give.

import type { Flattened } from '../../core/values.js';
import type { Place } from './config.js';

export interface StoredWeights {
  readonly values: ReadonlyMap<string, Flattened>;
  /** The key of a layer's weight, which is its `index`-th and has one of these names. */
  find(place: Place, names: readonly string[], index: number): string | undefined;
  /** The keys of all of a layer's weights, by their names within it. */
  list(place: Place): Map<string, string>;
}

export interface KerasFile {
  readonly config: unknown;
  /** Of the library that wrote it, such as `3.9.2` or `tfjs-layers 4.22.0`. */
  readonly version: string;
  readWeights(): Promise<StoredWeights>;
}
