// Traces the function that is exported: once, or for an open batch size, at several sizes.

import { reserveDraws } from '../../../core/draws.js';
import { asTensor, constant } from '../../../core/operands.js';
import { scoped } from '../../../core/scope.js';
import { Tensor } from '../../../core/tensor.js';
import { tracing } from '../../../core/tracing.js';
import { isTyped, type TypedArray } from '../../../core/values.js';
import { GraphFunction } from '../../../graph/graph.js';
import { hasCode, quoted } from '../../../io/errors.js';
import { checkFunction, dtypeOf, integersOf, listOf } from '../../../protocol/arguments.js';
import type { Spec } from '../../../protocol/shape.js';
import { invalid, messageOf, show } from '../../../protocol/status.js';
import { Nesting } from '../../../trace/nesting.js';
import { passesOf } from '../../../trace/optimizers.js';
import type { Trace } from '../../../trace/trace.js';
import { isInput, TracedFunction } from '../../../trace/traced-function.js';
import { dependsOnBatch, FITTED_SIZES, TESTED_SIZES } from './batch.js';
import { asPythonName, Names } from './names.js';
import { namesOf, treeOf, type NamedSpec, type NestedSpecs, type Tree } from './signature.js';

type Exported = ((...args: never) => unknown) | GraphFunction;

/** A `{ dtype, shape }` among the arguments. It is a class so that `Nesting` takes it as a leaf. */
class GivenSpec implements Spec {
  readonly dtype: Spec['dtype'];
  readonly shape: Spec['shape'];

  constructor({ dtype, shape }: { dtype: unknown; shape: unknown }) {
    const sizes = listOf('the shape', shape as (number | null)[]).map((size) => size ?? -1);
    [this.dtype, this.shape] = [dtypeOf(dtype), integersOf('the shape', sizes, -1)];
    if (sizes.includes(-1, 1))
      throw invalid(`only the first size of the shape ${show(sizes)} may be left open`);
  }
}

function withGivenSpecs(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withGivenSpecs);
  if (value instanceof Map) return new Map([...value].map(([key, entry]) => [key, withGivenSpecs(entry)]));
  if (new Nesting(value).leaves[0] === value || typeof value !== 'object') return value;
  const entries = Object.entries(value as object);
  if (
    entries
      .map(([key]) => key)
      .sort()
      .join() === 'dtype,shape'
  )
    return new GivenSpec(value as Spec);
  return Object.fromEntries(entries.map(([key, entry]) => [key, withGivenSpecs(entry)]));
}

const isArgument = (leaf: unknown): leaf is Tensor | TypedArray | GivenSpec =>
  isInput(leaf) || isTyped(leaf) || leaf instanceof GivenSpec;

function argumentsOf(fn: Exported, args: readonly unknown[] | null | undefined): Nesting {
  if (args || !(fn instanceof GraphFunction)) {
    if (!Array.isArray(args)) throw invalid(`the arguments must be an array, such as [x], not ${show(args)}`);
    // This refuses values that contain themselves.
    void new Nesting(args);
    return new Nesting(withGivenSpecs(args));
  }
  const unranked = fn.inputs.find(({ shape }) => !shape);
  if (unranked)
    throw invalid(`the input ${quoted(unranked.node.name)} has no known rank. Give example arguments`);
  return new Nesting(fn.inputs.map((input) => new GivenSpec(input)));
}

function namedSpecsOf(specs: readonly Spec[], wanted: readonly string[], names: Names): NamedSpec[] {
  return specs.map(({ dtype, shape }, i) => ({ name: names.take(wanted[i]), dtype, shape }));
}

/** Keeps the tensors that the function closes over alive until it is disposed. */
export class Traces {
  readonly functions: TracedFunction[] = [];
  /** The batch size of each trace. It is empty unless the batch size is open. */
  readonly sizes: number[] = [];
  readonly inputs: NestedSpecs;
  readonly outputs: NestedSpecs;

  readonly #nesting: Nesting;
  #specs: readonly Spec[] = [];
  #results?: { tree: Tree; text: string };
  readonly #fn: Exported;

  constructor(fn: Exported, args: readonly unknown[] | null | undefined) {
    this.#fn = fn;
    const graph = fn instanceof GraphFunction ? fn : void checkFunction(fn);
    this.#nesting = argumentsOf(fn, args);
    try {
      this.#traceAll();
    } catch (error) {
      this.dispose();
      throw error;
    }
    const tree = treeOf(this.#nesting, isArgument, true);
    const isEachFed = graph?.inputs.length === this.#specs.length;
    const names = isEachFed ? graph.inputs.map(({ node }) => node.name) : namesOf(tree, 'input');
    this.inputs = { tree, specs: namedSpecsOf(this.#specs, names, new Names(asPythonName)) };
    const results = this.#results!.tree;
    const resultNames = graph?.outputs.map(({ node }) => node.name) ?? namesOf(results, 'output');
    const specs = namedSpecsOf(this.#resultSpecs(), resultNames, new Names((name) => name || 'output'));
    this.outputs = { tree: results, specs };
  }

  dispose(): void {
    for (const traced of this.functions) traced.dispose();
  }

  #traceAll(): void {
    if (!this.#nesting.leaves.some((leaf) => leaf instanceof GivenSpec && leaf.shape[0] === -1))
      return this.#trace(0);
    for (const size of FITTED_SIZES) this.#traceBatch(size);
    for (const size of TESTED_SIZES) {
      try {
        return this.#traceBatch(size);
      } catch (error) {
        if (!hasCode(error, 'RESOURCE_EXHAUSTED') || size === TESTED_SIZES.at(-1)) throw error;
      }
    }
  }

  #traceBatch(size: number): void {
    try {
      this.#trace(size);
    } catch (error) {
      // A failure at the first size most likely has another cause.
      if (this.sizes.length === 0 || hasCode(error, 'RESOURCE_EXHAUSTED')) throw error;
      throw dependsOnBatch(`at a size of ${size}, ${messageOf(error)}`);
    }
    this.sizes.push(size);
  }

  #trace(size: number): void {
    const given = this.#nesting.leaves.filter(isArgument);
    scoped(() => {
      const tensors = given.map((leaf) =>
        leaf instanceof GivenSpec
          ? constant({ dtype: leaf.dtype, shape: leaf.shape.map((own) => (own === -1 ? size : own)) }, 0)
          : asTensor(leaf),
      );
      this.#specs = given.map((leaf, i) => (leaf instanceof GivenSpec ? leaf : tensors[i]));
      let trace!: Trace;
      const run = (parameters: Tensor[]): unknown => {
        trace = tracing.current as Trace;
        return this.#call(parameters);
      };
      const options = {
        name: this.#fn.name || 'the exported function',
        mayCreateVariables: this.functions.length === 0,
        passes: passesOf(),
      };
      this.functions.push(new TracedFunction(run, tensors, options));
      // A new variable's initial value used random numbers. A run would move the stream past them, but none follows.
      if (trace.hasCreatedVariables) reserveDraws(trace.draws);
    });
  }

  /** Gives the tensors of the result. */
  #call(parameters: Tensor[]): unknown {
    const args = this.#nesting.with(
      this.#nesting.leaves.map((leaf) => (isArgument(leaf) ? parameters.shift() : leaf)),
    );
    const result =
      this.#fn instanceof GraphFunction ? this.#fn.call(...(args as Tensor[])) : this.#fn(...(args as never));
    if (result instanceof Promise) return result;
    const results = new Nesting(result);
    const tensors = results.leaves.filter((leaf) => leaf instanceof Tensor);
    const other = results.leaves.find((leaf) => leaf != null && !(leaf instanceof Tensor));
    if (other !== undefined || tensors.length === 0)
      throw invalid(`the function must return tensors, not ${show(other ?? result)}`);
    this.#results ??= { tree: treeOf(results, (leaf) => leaf instanceof Tensor, false), text: results.text };
    if (this.#results.text !== results.text) throw invalid('the result is nested in another way');
    // A returned variable stands for the value that it has at the end of the function.
    return tensors.map(({ handle }) => new Tensor(handle));
  }

  #resultSpecs(): Spec[] {
    const [first, ...others] = this.functions.map(({ body, assigned }) =>
      body.outputs.slice(0, body.outputs.length - assigned.length),
    );
    return first.map(({ dtype, shape }, i) => ({
      dtype,
      shape: shape.map((size, axis) => (others.every((own) => own[i]?.shape[axis] === size) ? size : -1)),
    }));
  }
}
