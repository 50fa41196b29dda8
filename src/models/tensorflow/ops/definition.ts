// The types in which TensorFlow's ops are defined.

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

/** One output, whose dtype this attribute names. */
export const byAttribute =
  (name: string): OutputDTypes =>
  (_, attrs) => [dtypeNamed(attrs[name])];
