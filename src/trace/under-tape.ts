// A jitted function under a tape runs as two routines: one gives its results and what the tape would have saved, and the other
// is the backward pass.

import { backward, Gradients, type Entry } from '../autodiff/backward.js';
import { withRules } from '../autodiff/custom-grad.js';
import { GradientTape, pullBack } from '../autodiff/tape.js';
import { context, handlesOf, tensorsOf, withRecorders } from '../core/dispatch.js';
import { reserveDraws } from '../core/draws.js';
import type { Handle } from '../core/handle.js';
import type { Rules } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import { traitsOf } from '../protocol/primitives/index.js';
import { isView } from '../protocol/primitives/views.js';
import type { Output } from './graph.js';
import { inline, runNode, withAliases } from './inline.js';
import { tensorOf, type Trace } from './trace.js';
import { TracedFunction } from './traced-function.js';

type Maybe = readonly (Tensor | null)[];

/** A constant or a view costs nothing to make again, and storing it would cost a kernel. */
const isFree = ({ node: { op } }: Output): boolean => traitsOf(op).isGenerated === true || isView(op);

const storedFor = (output: Output): Output[] =>
  isFree(output) ? output.node.inputs.flatMap(storedFor) : [output];

/** The arguments, and the present values of what the function closed over. */
const operandsOf = ({ captures }: TracedFunction, args: readonly Tensor[]): Tensor[] =>
  tensorsOf(handlesOf([...args, ...captures.map(tensorOf)]));

class Passes {
  readonly #forward: TracedFunction;
  /** One for each choice of the results that have a gradient and the inputs that want one. */
  readonly #backward = new Map<string, TracedFunction>();
  readonly #tape = new GradientTape({ persistent: true, watchVariables: false });
  /** The backward pass shares it, and so can repeat the forward pass's draws. */
  readonly #stream = { call: 0 };
  #entries: readonly Entry[] | undefined;
  #sourceKeys: number[] = [];
  #resultKeys: number[] = [];
  /** What the tape holds, and those of the values behind it that the forward pass has to give. */
  #held: Output[] = [];
  #residuals: Output[] = [];
  readonly #traced: TracedFunction;

  constructor(traced: TracedFunction, args: readonly Tensor[], watched: readonly boolean[]) {
    const forward = (parameters: Tensor[]): Tensor[] => {
      const [trace, sources] = [tracing.current as Trace, operandsOf(traced, parameters)];
      this.#tape.watch(sources.filter((_, i) => watched[i]));
      const results = this.#tape.record(() => traced.tensorsFor(parameters));
      [this.#sourceKeys, this.#resultKeys] = [sources, results].map((xs) =>
        xs.map(({ handle }) => handle.key),
      );
      this.#entries = this.#tape.entries;
      this.#held = this.#entries.flatMap(({ held }) =>
        held.flatMap((each) => (each.traced ? trace.outputOf(each) : [])),
      );
      this.#residuals = [...new Set(this.#held.flatMap(storedFor))].filter(
        ({ node }) => node.op !== 'Placeholder',
      );
      return [...results, ...tensorsOf(this.#residuals.map((output) => trace.handleOf(output)))];
    };
    this.#traced = traced;
    this.#forward = new TracedFunction(forward, args, { ...traced.options, stream: this.#stream });
  }

  run(args: readonly Tensor[]): Tensor[] {
    const { body, options } = this.#traced;
    const [inputs, given] = [this.#traced, this.#forward].map((traced) => operandsOf(traced, args));
    const base = reserveDraws(body.draws);
    const residuals = withRecorders([], () => this.#forward.tensorsFor(args, base));
    const results = residuals.splice(0, this.#resultKeys.length);
    const gradient: Rules['gradient'] = (_, sources, { dys, wanted, saved }) => {
      const operands = [...saved, ...dys.filter((dy) => dy !== null)];
      const routine =
        context.recorders.length === 0 && !tracing.current && this.#backwardFor(operands, dys, wanted);
      if (routine) return routine.resultOf(routine.tensorsFor(operands, base)) as Maybe;
      // A higher derivative must see how the saved values came from the inputs, so they are computed again.
      return pullBack((xs) => inline(body, xs, { base, isSilent: true }), sources, dys, wanted);
    };
    return withRules(options.name, inputs, results, { saves: 'inputs', gradient }, [...given, ...residuals]);
  }

  dispose(): void {
    for (const traced of [this.#forward, ...this.#backward.values()]) traced.dispose();
    this.#tape.dispose();
    this.#entries = undefined;
  }

  #backwardFor(
    operands: readonly Tensor[],
    dys: Maybe,
    wanted: readonly boolean[],
  ): TracedFunction | undefined {
    const key = `${dys.map(Boolean)} ${wanted}`;
    if (!this.#entries) return undefined;
    let traced = this.#backward.get(key);
    if (traced?.isStale) traced = void traced.dispose();
    traced ??= new TracedFunction(
      (parameters) => this.#gradients(parameters, dys, wanted),
      operands,
      this.#forward.options,
    );
    this.#backward.set(key, traced);
    // A rule that draws numbers of its own needs new ones at each run.
    return traced.body.draws === this.#forward.body.draws ? traced : undefined;
  }

  #gradients(parameters: Tensor[], dys: Maybe, wanted: readonly boolean[]): Maybe {
    const known = new Map(
      [...this.#forward.body.inputs, ...this.#residuals].map((output) => [
        output,
        parameters.shift()!.handle,
      ]),
    );
    const find = (output: Output): Handle => {
      const { node } = output;
      if (!known.has(output))
        known.set(output, runNode(node, tensorsOf(node.inputs.map(find)), { call: 0 })[0].handle);
      return known.get(output)!;
    };
    this.#held.forEach(find);
    const [keys, gradients] = [this.#sourceKeys, new Gradients()];
    dys.forEach((dy, i) => dy && gradients.add(this.#resultKeys[i], parameters.shift()!));
    withAliases(known, () =>
      backward(this.#entries!, gradients, new Set(keys.filter((_, i) => wanted[i])), true),
    );
    // A variable and an earlier value of it have one gradient, which must count once.
    const firsts = new Map(keys.map((key, i) => [key, i] as const).reverse());
    return keys.map((key, i) => (wanted[i] && firsts.get(key) === i ? gradients.get(key) : null));
  }
}

/** The tensors among the function's results, or nothing unless only one tape cares for it and the function can be a routine. */
export function runUnderTape(traced: TracedFunction, args: readonly Tensor[]): Tensor[] | undefined {
  const { recorders } = context;
  if (recorders.length === 0 || tracing.current || !traced.canBeRoutine) return undefined;
  if (!recorders.every(({ watches }) => watches)) return undefined;
  const handles = handlesOf([...args, ...traced.captures.map(tensorOf)]);
  const [tape, other] = recorders.filter(({ watches }) => handles.some(watches!));
  if (!tape) return withRecorders([], () => traced.tensorsFor(args));
  if (other || traced.assigned.some(({ handle }) => tape.watches!(handle))) return undefined;
  const watched = handles.map(tape.watches!);
  const key = watched.join();
  if (!traced.derived.has(key)) traced.derived.set(key, new Passes(traced, args, watched));
  return (traced.derived.get(key) as Passes).run(args);
}
