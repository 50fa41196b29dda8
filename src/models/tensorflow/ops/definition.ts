// What a graph needs to know of one of TensorFlow's ops.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { isLiteral } from '../../../graph/attributes.js';
import { checkCount, type Prepare } from '../../../graph/ops/definition.js';
import { drawingFrom } from '../../../graph/ops/public.js';
import type { DType } from '../../../protocol/dtype.js';
import { GradwireError, invalid, show } from '../../../protocol/status.js';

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

export type Run = (inputs: readonly Tensor[], attrs: TfAttributes) => Tensor | readonly Tensor[];
export type Gives = (inputs: readonly DType[], attrs: TfAttributes) => readonly DType[];

export interface TfOp {
  /** The number of its inputs, or the least and the most. */
  readonly takes: number | readonly [number, number];
  readonly run: Run;
  /** The dtype of each output. By default there is one, like the first input. */
  readonly gives?: Gives;
  readonly isRandom?: boolean;
}

export type TfOps = Readonly<Record<string, TfOp>>;

export const define = (takes: TfOp['takes'], run: Run, gives?: Gives): TfOp => ({ takes, run, gives });

/** A list is a float32 scalar to the graph; see lists.ts. */
export function dtypeNamed(name: unknown): DType {
  if (name === 'bool') return name;
  if (/^u?int(8|16|32|64)$/.test(String(name))) return 'int32';
  if (/^(float|double|half|bfloat16|variant)$/.test(String(name))) return 'float32';
  throw new GradwireError('UNIMPLEMENTED', `Gradwire has no tensors of dtype ${show(name)}`);
}

export const always =
  (...dtypes: DType[]): Gives =>
  () =>
    dtypes;

export const likeInput =
  (index: number): Gives =>
  (dtypes) => [dtypes[index]];

export const byAttribute =
  (name: string, otherwise?: string): Gives =>
  (_, attrs) => [dtypeNamed(attrs[name] ?? otherwise)];

export const unsupported = (what: string): GradwireError =>
  new GradwireError('UNIMPLEMENTED', `${what} is not supported`);

/** Shapes are left unknown. They become known when a run is traced, and with them the values of shape arithmetic. */
export const prepareOf =
  ({ takes, run, gives = likeInput(0), isRandom }: TfOp): Prepare =>
  (inputs, attrs) => {
    const [least, most] = typeof takes === 'number' ? [takes, takes] : takes;
    checkCount(inputs, Math.min(Math.max(inputs.length, least), most));
    const odd = Object.keys(attrs).find((name) => !isLiteral(attrs[name]));
    if (odd) throw invalid(`the attribute ${odd} must be plain data, not ${show(attrs[odd])}`);
    const dtypes = gives(
      inputs.map(({ dtype }) => dtype),
      attrs,
    );
    // Gradwire's mean and quotient of whole numbers are floats, which TensorFlow cuts off.
    const apply = (tensors: readonly Tensor[]): Tensor[] =>
      [run(tensors, attrs)].flat().map((result, i) => asTensor(result, dtypes[i]));
    return {
      outputs: dtypes.map((dtype) => ({ dtype, shape: null })),
      draws: isRandom ? 1 : 0,
      run: (tensors, base) => (isRandom ? drawingFrom(base, () => apply(tensors)) : apply(tensors)),
    };
  };
