// The types in which ONNX's ops are defined.

import { widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import type { DType } from '../../../protocol/dtype.js';
import type { Read } from '../../foreign-op.js';
import { dtypeNumbered } from '../data-types.js';

/** A node's attributes with their defaults, and two that the loader adds: its domain's version, and how many of its outputs are named. */
export type Attrs<Own = object> = Readonly<Own & { opset: number; outputs: number }>;

// These stand for the default of an attribute that has none.
export const NO_NUMBER = undefined as number | undefined;
export const NO_NUMBERS = undefined as readonly number[] | undefined;
export const NO_TEXT = undefined as string | undefined;
export const NO_TEXTS = undefined as readonly string[] | undefined;

/** An optional input that a node leaves out is `undefined`. */
type Inputs = readonly Tensor[];

interface Traits<Own> {
  /** The dtype of each output. By default all have that of the first input. */
  readonly gives?: (dtypes: readonly DType[], attrs: Attrs<Own>) => readonly DType[];
  readonly reads?: (inputs: Inputs, attrs: Attrs<Own>) => Inputs;
  readonly isRandom?: boolean;
  /** The float inputs that decide sizes, and so must not become variables. */
  readonly sizedBy?: readonly number[];
  /** The float inputs that are measured and not learned, such as a batch norm's mean. */
  readonly statistics?: readonly number[];
  /** It only picks among the values of its first input, so the gradient of a quantised value can pass through it. */
  readonly onlyMoves?: boolean;
}

export interface OnnxOp<Own = object> extends Traits<Own> {
  /** The number of its inputs, or how many it needs and the most that it takes. */
  readonly takes: number | readonly [number, number];
  /** Every attribute that it takes. A node with another is refused, since that could change its meaning. */
  readonly defaults: Own;
  readonly run: (inputs: Inputs, attrs: Attrs<Own>, read: Read) => Tensor | Inputs;
}

export type OnnxOps = Readonly<Record<string, OnnxOp>>;

export const define = <Own extends object>(
  takes: OnnxOp['takes'],
  defaults: Own,
  run: OnnxOp<Own>['run'],
  traits?: Traits<Own>,
): OnnxOp => ({ takes, defaults, run, ...traits }) as unknown as OnnxOp;

/** An op without attributes. */
export const direct = (
  takes: OnnxOp['takes'],
  compute: (...inputs: Tensor[]) => Tensor | Inputs,
  traits?: Traits<object>,
): OnnxOp => define(takes, {}, (inputs) => compute(...inputs), traits);

/** One output, whose dtype this attribute gives, or else the first input. */
export const byAttribute =
  (name: string) =>
  ([first]: readonly DType[], attrs: object): DType[] => {
    const type = (attrs as Record<string, number | undefined>)[name];
    return [type ? dtypeNumbered(type) : first];
  };

/** For an op of several steps. It does them on halves in float32, so that only its results are rounded. */
export const inFloat32 = (op: OnnxOp): OnnxOp => ({
  ...op,
  run: (inputs, attrs, read) =>
    op.run(
      inputs.map((x) => x && widened(x)),
      attrs,
      read,
    ),
});
