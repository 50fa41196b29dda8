// vmap: turns a function for one example into one for a batch.

import { context } from '../core/dispatch.js';
import { checking } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { isTyped } from '../core/values.js';
import { axisOf, checkFunction, checkSynchronous, optionsOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { Mapped } from './batching/mapped.js';
import { isNumbers } from './control-flow.js';
import { Nesting } from './nesting.js';

/** One axis for all the tensors of a value, or `null` for none, or one of these for each of the value's entries. */
export type MappedAxes = number | null | readonly MappedAxes[] | { readonly [key: string]: MappedAxes };

export interface VmapOptions {
  /** Where the batch lies in the arguments. The default is 0. */
  readonly inAxes?: MappedAxes;
  /** Where it goes in the results. The default is 0. */
  readonly outAxes?: MappedAxes;
}

/** A mapped function also takes plain values where the function takes a tensor. */
export type VmapArguments<Args extends unknown[]> = {
  [I in keyof Args]: Tensor extends Args[I] ? Args[I] | TensorLike : Args[I];
};

type Visit = (leaf: unknown, axis: number | null) => unknown;

/** The same nesting, with what `visit` gives for each leaf. An array of numbers is one leaf. */
function along(name: string, value: unknown, axes: MappedAxes | undefined, visit: Visit): unknown {
  if (axes === null || typeof axes === 'number') {
    if (isNumbers(value) && (value as unknown[]).length > 0) return visit(value, axes);
    const nesting = new Nesting(value);
    return nesting.with(nesting.leaves.map((leaf) => visit(leaf, axes)));
  }
  const keysOf = (each: unknown): string =>
    each instanceof Tensor
      ? ''
      : Object.keys(each ?? {})
          .sort()
          .join();
  if (
    typeof axes !== 'object' ||
    Array.isArray(axes) !== Array.isArray(value) ||
    keysOf(axes) !== keysOf(value)
  )
    throw invalid(
      `${name} must be an axis, null, or nested as the values are, but ${show(axes)} stands for ${show(value)}`,
    );
  const entries = Object.entries(value as object).map(([key, entry]) => [
    key,
    along(name, entry, axes[key as never], visit),
  ]);
  return Array.isArray(value) ? entries.map(([, entry]) => entry) : Object.fromEntries(entries);
}

/** Others, such as a module or a string, are passed on as they are. */
const isData = (leaf: unknown): leaf is TensorLike =>
  leaf instanceof Tensor ||
  isTyped(leaf) ||
  Array.isArray(leaf) ||
  ['number', 'bigint', 'boolean'].includes(typeof leaf);

function batchFirst(leaf: TensorLike, axis: number): Tensor {
  const x = asTensor(leaf);
  if (x.rank === 0) throw invalid(`a scalar has no axis ${axis}. Give its argument null in inAxes`);
  return x.moveAxis(axisOf(axis, x.rank), 0);
}

/**
 * Turns a function for one example into one for a batch of them, as one op for each of its own. A random op without a seed
 * draws other numbers for each example.
 */
export function vmap<Args extends unknown[], Result>(
  f: (...args: Args) => Result,
  options?: VmapOptions | null,
): (...args: VmapArguments<Args>) => Result {
  checking('vmap', () => [checkFunction(f), optionsOf(options, ['inAxes', 'outAxes'])]);
  const { inAxes = 0, outAxes = 0 } = options ?? {};
  const overArguments = (args: unknown[], visit: (leaf: TensorLike, axis: number) => unknown): unknown[] => {
    if (Array.isArray(inAxes) && inAxes.length !== args.length)
      throw invalid(`inAxes has ${inAxes.length} entries, but there are ${args.length} arguments`);
    return args.map((arg, i) => {
      const axes = Array.isArray(inAxes) ? inAxes[i] : inAxes;
      return axes === null
        ? arg
        : along('inAxes', arg, axes, (leaf, axis) =>
            axis !== null && isData(leaf) ? visit(leaf, axis) : leaf,
          );
    });
  };
  const own = <T>(work: () => T): T => checking('vmap', () => labelled(context.label ?? 'vmap', work));

  return function (this: unknown, ...args: unknown[]): Result {
    return tidy(() => {
      const inputs: Tensor[] = [];
      own(() => {
        overArguments(args, (leaf, axis) => inputs.push(batchFirst(leaf, axis)));
        const sizes = [...new Set(inputs.map(({ shape }) => shape[0]))];
        if (sizes.length !== 1)
          throw invalid(
            sizes.length > 0 ? `the mapped axes have the sizes ${show(sizes)}` : 'no argument is mapped',
          );
      });
      let result: unknown;
      const ofExample = (examples: Tensor[]): Tensor[] => {
        result = checkSynchronous(
          'vmap',
          Reflect.apply(
            f,
            this,
            overArguments(args, () => examples.shift()),
          ),
        );
        const tensors: Tensor[] = [];
        own(() => along('outAxes', result, outAxes, (leaf) => isData(leaf) && tensors.push(asTensor(leaf))));
        return tensors;
      };
      const mapped = new Mapped('vmap', ofExample, inputs);
      const results = checking('vmap', () => mapped.once(inputs));
      const place: Visit = (leaf, axis) => {
        if (!isData(leaf)) return leaf;
        const y = results.shift()!;
        if (axis === null && y.isBatched)
          throw invalid('a result that differs among the examples cannot have null in outAxes');
        return onDevice(y.value.placement, () =>
          axis === null ? y.value.identity() : y.batched.moveAxis(0, axis).identity(),
        );
      };
      return own(() => along('outAxes', result, outAxes, place)) as Result;
    });
  };
}
