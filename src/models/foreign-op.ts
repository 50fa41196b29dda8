// One op of a foreign format, as a function of Gradwire's own ops. So it needs no kernel, shape rule or gradient.

import { asTensor } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { isLiteral, type Attributes } from '../graph/attributes.js';
import { checkCount } from '../graph/ops/definition.js';
import { drawingFrom } from '../graph/ops/public.js';
import { isInexact, isWide, type DType } from '../protocol/dtype.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Scalar } from './shapes/arithmetic.js';
import { exactValues, needsValues, precomputed } from './shapes/known.js';
import type { PrepareStaged, RunInStages } from './stages/staged-op.js';

/** Gives the dtype of each output from those of the inputs. */
export type OutputDTypes<Attrs = Attributes> = (inputs: readonly DType[], attrs: Attrs) => readonly DType[];

/** The values of some tensors, on the page. */
export type Read = readonly ArrayLike<Scalar>[];

export interface ForeignOp<Attrs = Attributes> {
  /** The number of its inputs, or the least and the most. */
  readonly takes: number | readonly [number, number];
  /** `read` has the values of what `reads` gave. */
  readonly run: (inputs: readonly Tensor[], attrs: Attrs, read: Read) => Tensor | readonly Tensor[];
  /** The tensors whose values decide the sizes of its results. Unless the page knows them, the op needs `runAsync`. */
  readonly reads?: (inputs: readonly Tensor[], attrs: Attrs) => readonly Tensor[];
  /** By default there is one output, with the dtype of the first input. */
  readonly gives?: OutputDTypes<Attrs>;
  readonly isRandom?: boolean;
}

export const always =
  (...dtypes: DType[]): OutputDTypes =>
  () =>
    dtypes;

export const likeInput =
  (index: number): OutputDTypes =>
  (dtypes) => [dtypes[index]];

export const notSupported = (what: string): GradwireError =>
  new GradwireError('UNIMPLEMENTED', `${what} is not supported`);

/**
 * Whole numbers of 64 bits need kernels of their own, and float64 needs the CPU. So what such an op makes of sizes is
 * computed on the page. An op from floats to floats is left as it is, since it may have a gradient.
 */
function onPageIfWide(result: Tensor, inputs: readonly DType[]): Tensor {
  const hasGradient = isInexact(result.dtype) && inputs.some(isInexact);
  return !hasGradient && [result.dtype, ...inputs].some(isWide) ? precomputed(result) : result;
}

function valuesOnPage(x: Tensor): readonly Scalar[] {
  const values = exactValues(x);
  if (values) return values;
  throw needsValues('the size of its result depends on values');
}

/** Makes the op one that a Graph can hold. Its shapes stay unknown until a run is traced. */
export const prepareOf =
  <Attrs>({ takes, run, reads, gives, isRandom }: ForeignOp<Attrs>): PrepareStaged =>
  (inputs, attrs) => {
    const [least, most] = typeof takes === 'number' ? [takes, takes] : takes;
    checkCount(inputs, Math.min(Math.max(inputs.length, least), most));
    const odd = Object.keys(attrs).find((name) => !isLiteral(attrs[name]));
    if (odd) throw invalid(`the attribute ${odd} must be plain data, not ${show(attrs[odd])}`);
    const inputDTypes = inputs.map(({ dtype }) => dtype);
    const dtypes = gives?.(inputDTypes, attrs as Attrs) ?? [inputDTypes[0]];
    // An op may compute in another dtype than it gives, as one of several steps on halves does in float32.
    const finish = (tensors: readonly Tensor[], read: Read): Tensor[] =>
      [run(tensors, attrs as Attrs, read)]
        .flat()
        .map((result, i) => onPageIfWide(asTensor(result, dtypes[i]), inputDTypes));
    const toRead = (tensors: readonly Tensor[]): readonly Tensor[] => reads?.(tensors, attrs as Attrs) ?? [];
    const apply = (tensors: readonly Tensor[]): Tensor[] =>
      finish(tensors, toRead(tensors).map(valuesOnPage));
    const runInStages: RunInStages = async (values, stages) => {
      const read = await stages.read(values, toRead);
      return stages.compute(values, (tensors) => finish(tensors, read));
    };
    return {
      runInStages: reads && runInStages,
      outputs: dtypes.map((dtype) => ({ dtype, shape: null })),
      draws: isRandom ? 1 : 0,
      run: (tensors, base) => (isRandom ? drawingFrom(base, () => apply(tensors)) : apply(tensors)),
    };
  };
