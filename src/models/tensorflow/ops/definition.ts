// The types in which TensorFlow's ops are defined.

import { widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import type { ForeignOp, OutputDTypes } from '../../foreign-op.js';

/** The attributes of a node, by TensorFlow's names. A dtype is its name there, such as `'float'` or `'uint8'`. */
export interface TfAttributes {
  readonly [name: string]: unknown;
  readonly activation_mode?: string;
  readonly align_corners?: boolean;
  readonly alpha?: number;
  readonly axis?: number;
  readonly batch_dims?: number;
  readonly block_size?: number;
  readonly data_format?: string;
  readonly dilations?: readonly number[];
  readonly epsilon?: number;
  readonly explicit_paddings?: readonly number[];
  readonly fused_ops?: readonly string[];
  readonly half_pixel_centers?: boolean;
  readonly keep_dims?: boolean;
  readonly ksize?: readonly number[];
  readonly padding?: string;
  readonly strides?: readonly number[];
}

export type TfOp = ForeignOp<TfAttributes>;

export type TfOps = Readonly<Record<string, TfOp>>;

export const define = (takes: TfOp['takes'], run: TfOp['run'], gives?: TfOp['gives']): TfOp => ({
  takes,
  run,
  gives,
});

export type Direct = (...inputs: Tensor[]) => Tensor;

/** An op without attributes. */
export const direct = (takes: number, compute: Direct, gives?: OutputDTypes): TfOp =>
  define(takes, (inputs) => compute(...inputs), gives);

/** One output, whose dtype this attribute names. A file may leave out an attribute that has its default, `usual`. */
export const byAttribute =
  (name: string, usual?: string): OutputDTypes =>
  (_, attrs) => [dtypeNamed(attrs[name] ?? usual)];

/** For an op of several steps. It does them on halves in float32, so that only its result is rounded. */
export const inFloat32 = (op: TfOp): TfOp => ({
  ...op,
  run: (inputs, attrs, read) => op.run(inputs.map(widened), attrs, read),
});
