// cond, whileLoop and scan, on nested tensors. Their functions are traced once, and run in the worker.

import { checking, named } from '../core/naming-errors.js';
import { tensorsIn } from '../core/nested.js';
import { labelled } from '../core/op.js';
import { asCondition, asTensor, checkRank, upload, type TensorLike } from '../core/operands.js';
import { onDevice, placement } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { flatten, type TypedArray } from '../core/values.js';
import { checkFunction, checkSynchronous, integerOf, optionsOf } from '../protocol/arguments.js';
import { sameShape, type Spec } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { branch, repeat, sweep } from './loops.js';
import { Nesting } from './nesting.js';

type Leaf = Tensor | TypedArray | number | bigint | boolean;

/** The same nesting, with a tensor for each number and typed array. */
export type AsTensors<T> = T extends Leaf
  ? Tensor
  : T extends null | undefined | void
    ? T
    : T extends ReadonlyMap<infer Key, infer Value>
      ? Map<Key, AsTensors<Value>>
      : { -readonly [Key in keyof T]: AsTensors<T[Key]> };

/** Nested values as a list of tensors. A null stays where it is. */
class Flattened {
  readonly tensors: Tensor[];
  readonly #nesting: Nesting;

  /** Given `expected`, it must be nested as that is, with the same dtypes and shapes. */
  constructor(value: unknown, expected?: Flattened, what = '') {
    this.#nesting = new Nesting(value, (leaf) => (leaf == null ? 'null' : 'tensor'), true);
    if (expected && this.#nesting.text !== expected.#nesting.text) {
      throw invalid(`${what} must be nested as ${expected.#nesting.text}, not as ${this.#nesting.text}`);
    }
    const leaves = this.#nesting.leaves.filter((leaf) => leaf != null) as Leaf[];
    this.tensors = leaves.map((leaf, i) => {
      const like = expected?.tensors[i];
      const tensor =
        leaf instanceof Tensor || !like ? asTensor(leaf) : upload(flatten(leaf, like.dtype, true));
      if (!like || (tensor.dtype === like.dtype && sameShape(tensor.shape, like.shape))) return tensor;
      const [wanted, given] = [like, tensor].map(({ dtype, shape }: Spec) => `${dtype} ${show(shape)}`);
      throw invalid(`tensor ${i} of ${what} must be ${wanted}, not ${given}`);
    });
  }

  with(tensors: readonly Tensor[]): never {
    let next = 0;
    return this.#nesting.with(
      this.#nesting.leaves.map((leaf) => (leaf == null ? leaf : tensors[next++])),
    ) as never;
  }
}

const call = <Args extends unknown[], Result>(f: (...args: Args) => Result, ...args: Args): Result =>
  checkSynchronous('tracing', f(...args));

function predicateOf(value: TensorLike): Tensor {
  const predicate = asCondition(value);
  if (predicate.size !== 1)
    throw invalid(`the condition must be one value, but has shape ${show(predicate.shape)}`);
  return predicate;
}

/** As `op` does, but an error of the user's own functions keeps its class. */
function asOp<T>(name: string, tensors: unknown, work: () => unknown): T {
  const device = checking(name, () => placement.choose([...tensorsIn(tensors)].map((x) => x.placement)));
  try {
    return tidy(() => labelled(name, () => onDevice(device, work))) as T;
  } catch (error) {
    throw error instanceof GradwireError ? named(name, error) : error;
  }
}

/**
 * Runs one of two functions, by a predicate that the worker reads. Both are traced, and must give the same nesting, dtypes
 * and shapes. It is differentiable through the one that ran.
 */
export function cond<Result>(
  predicate: TensorLike,
  ifTrue: () => Result,
  ifFalse: () => unknown,
): AsTensors<Result> {
  return asOp('cond', predicate, () => {
    [ifTrue, ifFalse].forEach(checkFunction);
    let first: Flattened;
    const results = branch(
      predicateOf(predicate),
      () => (first = new Flattened(call(ifTrue))).tensors,
      () => new Flattened(call(ifFalse), first, "the second branch's result").tensors,
    );
    return first!.with(results);
  });
}

/**
 * Replaces the state with `body(state)` as long as `condition(state)` holds, and gives the last state. The worker reads the
 * condition. It has forward-mode derivatives; for gradients, use `scan`.
 */
export function whileLoop<const State>(
  condition: (state: AsTensors<State>) => TensorLike,
  body: (state: AsTensors<State>) => unknown,
  initial: State,
): AsTensors<State> {
  return asOp('whileLoop', initial, () => {
    [condition, body].forEach(checkFunction);
    const state = new Flattened(initial);
    const last = repeat(
      (tensors) => [predicateOf(call(condition, state.with(tensors)))],
      (tensors) => new Flattened(call(body, state.with(tensors)), state, 'the next state').tensors,
      state.tensors,
    );
    return state.with(last);
  });
}

export interface ScanOptions {
  /** How many turns there are, where there is no `xs` to say so. */
  readonly length?: number;
  /** Goes from the last slice to the first. What is stacked stays in the order of `xs`. */
  readonly reverse?: boolean;
}

/** As `xs`, these are one tensor. */
type Numbers = number | bigint | boolean | readonly Numbers[];

export const isNumbers = (value: unknown): value is Numbers =>
  Array.isArray(value) && (typeof value[0] !== 'object' || isNumbers(value[0]));

function lengthOf(xs: readonly Tensor[], given: number | undefined): number {
  const lengths = new Set(xs.map((x) => checkRank('xs', x, 1, Infinity).shape[0]));
  if (given !== undefined) lengths.add(integerOf('the length', given, 0));
  if (lengths.size === 1) return [...lengths][0];
  throw invalid(
    lengths.size === 0 ? 'give either xs or a length' : `the lengths ${show([...lengths])} differ`,
  );
}

/**
 * Calls `step(state, x)` for each slice `x` of the first axis of `xs`. It gives `[nextState, y]`, and the scan gives
 * `[lastState, ys]`, with each `y` stacked. The step is traced once, nothing is read back, and it is differentiable.
 */
export function scan<const State, const Xs = undefined, Y = undefined>(
  step: (state: AsTensors<State>, x: Xs extends Numbers ? Tensor : AsTensors<Xs>) => readonly [unknown, Y?],
  initial: State,
  xs?: Xs,
  options?: ScanOptions | null,
): [AsTensors<State>, AsTensors<Y>] {
  return asOp('scan', [initial, xs], () => {
    checkFunction(step);
    const { length, reverse } = optionsOf(options, ['length', 'reverse']);
    const [state, slices] = [new Flattened(initial), new Flattened(isNumbers(xs) ? asTensor(xs) : xs)];
    const carried = state.tensors.length;
    let ys: Flattened;
    const body = (tensors: Tensor[]): Tensor[] => {
      const pair = call(step, state.with(tensors), slices.with(tensors.slice(carried)));
      if (!Array.isArray(pair) || ![1, 2].includes(pair.length)) {
        throw invalid(`the step must return [nextState, y], not ${show(pair)}`);
      }
      return [
        ...new Flattened(pair[0], state, 'the next state').tensors,
        ...(ys = new Flattened(pair[1])).tensors,
      ];
    };
    const course = { length: lengthOf(slices.tensors, length), reverse: Boolean(reverse) };
    const results = sweep(body, state.tensors, slices.tensors, course);
    return [state.with(results), ys!.with(results.slice(carried))];
  });
}
