// What loading needs from a model's file, whatever its format.

import type { Flattened } from '../../../core/values.js';
import type { TensorInfo } from '../graph-def.js';
import type { Operation, Value } from './operation.js';
import type { Scope } from './scope.js';

export interface Signature {
  /** In the order in which `predict` takes them. */
  readonly inputs: ReadonlyMap<string, TensorInfo>;
  readonly outputs: ReadonlyMap<string, Value>;
}

export interface Restored {
  readonly values: Flattened;
  /** For a variable. */
  readonly name?: string;
  readonly trainable?: boolean;
}

export interface ModelFile {
  readonly scope: Scope;
  /** Each is read only if it is chosen. */
  readonly signatures: ReadonlyMap<string, () => Signature>;
  /** Whether TensorFlow wrote the shapes on its nodes and nothing has rewritten the graph since. */
  readonly hasShapes: boolean;
  /** Before version 22 of the format, a placeholder without sizes is not a scalar but of any shape. */
  readonly version: number;
  /** Reads the values that lie outside the graph, of any of these variables and constants. */
  restore(
    sources: readonly Operation[],
    take: (source: Operation, restored: Restored) => void,
  ): Promise<void>;
}
