// The types in which Keras's layers are defined.

import type { Tensor } from '../../../core/tensor.js';
import type { Variable } from '../../../core/variable.js';
import { oneOf } from '../../../protocol/arguments.js';
import type { Config, Dialect, LayerSpec } from '../config.js';

export interface Call {
  /** All the tensors among `args`. */
  readonly inputs: readonly Tensor[];
  readonly args: readonly unknown[];
  readonly kwargs: Config;
  readonly training: boolean;
}

/** `x` is the first of the call's inputs. */
export type Apply = (x: Tensor, call: Call) => Tensor | readonly Tensor[];

/** What a layer is built from. */
export interface Parts {
  readonly spec: LayerSpec;
  readonly dialect: Dialect;
  readonly version: string;
  /** Its next weight, in Keras's order. A TensorFlow.js file may have it under any of these names. */
  weight(...names: string[]): Variable;
  /** The same for one that is measured and not learned. */
  statistic(name: string): Variable;
  /** The parts that it keeps in a group of its own. In TensorFlow.js, a part of their names starts with `hint`. */
  within(group: string, hint?: string): Parts;
  /** The parts of a cell that it holds. */
  of(inner: LayerSpec): Parts;
  /** Builds a layer that it holds. */
  layer(inner: LayerSpec): (call: Call) => Tensor[];
}

export interface Definition<Own = object> {
  /** Every setting that it knows. A layer that has another switched on is refused, since that could change its meaning. */
  readonly defaults: Own;
  readonly build: (config: Own, parts: Parts) => Apply;
  /** Whether its output has the mask of its input. */
  readonly keepsMask?: boolean;
}

export type Definitions = Readonly<Record<string, Definition>>;

/** Stands for the default of a setting that has none. */
export const unset = <T>(): T | undefined => undefined;
export const NO_NUMBER = unset<number>();
export const NO_TEXT = unset<string>();

export const define = <Own extends object>(defaults: Own, build: Definition<Own>['build']): Definition =>
  ({ defaults, build }) as unknown as Definition;

/** A layer without weights. */
export const stateless = <Own extends object>(
  defaults: Own,
  apply: (x: Tensor, config: Own, call: Call) => Tensor | readonly Tensor[],
): Definition => define(defaults, (config) => (x, call) => apply(x, config, call));

export const keepingMask = (definition: Definition): Definition => ({ ...definition, keepsMask: true });

/** `name` has a `#` for the count of axes, as in `Conv#D`. */
export const inEachRank = (name: string, make: (axes: number) => Definition, most = 3): Definitions =>
  Object.fromEntries([1, 2, 3].slice(0, most).map((axes) => [name.replace('#', String(axes)), make(axes)]));

export const isChannelsFirst = (format: string): boolean =>
  oneOf('data_format', format, ['channels_last', 'channels_first']) === 'channels_first';

export const channelsLast = (
  x: Tensor,
  { data_format }: { data_format: string },
  work: (x: Tensor) => Tensor,
): Tensor => (isChannelsFirst(data_format) ? work(x.moveAxis(1, -1)).moveAxis(-1, 1) : work(x));
