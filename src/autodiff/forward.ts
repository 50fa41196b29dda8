// Forward mode: each op's tangent is computed as the op runs.

import { context, dispatch, tensorsOf, withRecorders, type Call, type Recorder } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import type { Handle } from '../core/handle.js';
import { checking } from '../core/naming-errors.js';
import { mapLeaves, type Mirrored, type Nested } from '../core/nested.js';
import { labelled } from '../core/op.js';
import { asTensor, constant, constantLike, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { rulesOf, type Rules } from '../core/rules.js';
import { scoped } from '../core/scope.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { add } from '../ops/arithmetic.js';
import { identity } from '../ops/identity.js';
import { broadcastTo } from '../ops/shapes.js';
import { checkFunction, checkSynchronous, listOf } from '../protocol/arguments.js';
import { isInexact } from '../protocol/dtype.js';
import type { Attrs, Op } from '../protocol/primitives/index.js';
import { sameShape } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { applyRules, Gradients, missingGradient, resolve } from './backward.js';
import { asSources, callWith } from './grad.js';
import { pullBack, tensorLeaves } from './tape.js';

type Tangents = readonly (Tensor | null)[];

const total = (terms: Tangents): Tensor | null =>
  terms.reduce((sum, term) => (sum && term ? add(sum, term) : (sum ?? term)), null);

/** The tangents of a call's outputs, from those of its inputs. */
function pushForward(call: Call, rules: Rules, tangents: Tangents): Tangents {
  const [inputs, outputs] = [tensorsOf(call.inputs), tensorsOf(call.outputs)];
  if (rules.tangent) return rules.tangent(tangents, inputs, call.attrs);
  const wanted = tangents.map((tangent) => tangent !== null);
  const forward = {
    attrs: call.attrs,
    y: outputs[0],
    outputs,
    wanted,
    saved: tensorsOf(call.custom?.saved ?? []),
    pullBack,
  };
  const again = (operands: readonly Tensor[]): Tensor[] =>
    dispatch(call.op, operands, call.attrs as Attrs<Op>);

  switch (rules.kind) {
    case 'linear':
      return again(inputs.map((x, i) => tangents[i] ?? (isInexact(x.dtype) ? constant(x, 0) : x)));
    case 'bilinear':
      return [total(tangents.map((tangent, i) => tangent && again(inputs.with(i, tangent))[0]))];
    case 'elementwise': {
      // The magnitude of a complex number has no derivative that a tangent could be multiplied by.
      if (inputs[0].dtype !== outputs[0].dtype) break;
      const sum = total(
        tangents.map((dy, i) => dy && resolve(rules.gradient(dy, inputs, { ...forward, dys: [dy] })[i])),
      );
      return [sum && broadcastTo(asTensor(sum, outputs[0].dtype), outputs[0].shape)];
    }
  }

  // The reverse rule is linear in the output gradients, so its own gradient is its transpose: the forward rule.
  const areFloats = outputs.map(({ dtype }) => isInexact(dtype));
  const reverse = (dys: readonly Tensor[]): Tangents =>
    applyRules(call.label, rules, inputs, {
      ...forward,
      dys: dys.map((dy, i) => (areFloats[i] ? dy : null)),
    });
  const zeros = outputs.map((y) => constant(y, 0));
  return pullBack(reverse, zeros, tangents, areFloats);
}

/**
 * Computes how results change when the watched tensors move along given tangents. It stores nothing for later,
 * and it nests with tapes and with other accumulators.
 */
export class ForwardAccumulator {
  readonly #tangents = new Gradients();
  /** An op without a rule is an error only for whoever asks for a tangent that needs it. */
  readonly #failures = new Map<number, unknown>();
  readonly #recorder: Recorder = { follow: (call) => this.#follow(call) };
  #isDisposed = false;

  /** Gives each tensor a tangent of its own shape. Watching it again adds to that. */
  watch(primals: Nested<Tensor>, tangents: Nested<TensorLike>): void {
    const watchOne = (primal: unknown, given: unknown): void => {
      const { handle } = primal as Tensor;
      const tangent = onDevice(handle.device, () =>
        asTensor(given as TensorLike, isInexact(handle.dtype) ? handle.dtype : 'float32'),
      );
      if (!sameShape(tangent.shape, handle.shape)) {
        throw invalid(`a primal has shape ${show(handle.shape)}, but its tangent has ${show(tangent.shape)}`);
      }
      if (isInexact(handle.dtype)) this.#tangents.add(handle.key, tangent);
    };
    checking('watch', () => {
      this.#checkOpen();
      tensorLeaves('the primals', primals);
      scoped(() => withRecorders(this.#outerRecorders(), () => mapLeaves(primals, watchOne, tangents)));
    });
  }

  /** Runs `fn`, which must not be async, and carries the tangents through its ops. */
  record<T>(fn: () => T): T {
    checking('record', () => {
      checkFunction(fn);
      this.#checkOpen();
    });
    const { recorders } = context;
    const active = recorders.includes(this.#recorder) ? recorders : [...recorders, this.#recorder];
    return checkSynchronous('record', withRecorders(active, fn));
  }

  /** The tangent of each result, or `null` for one that depends on nothing watched. */
  jvp<const Results extends Nested<Tensor>>(results: Results): Mirrored<Results, Tensor | null> {
    checking('jvp', () => {
      this.#checkOpen();
      for (const { handle } of tensorLeaves('the results', results)) {
        if (this.#failures.has(handle.key)) throw this.#failures.get(handle.key);
      }
    });
    return mapLeaves(results, (result) => this.#tangents.get((result as Tensor).handle.key)) as Mirrored<
      Results,
      Tensor | null
    >;
  }

  /** Frees the tangents. */
  dispose(): void {
    this.#isDisposed = true;
    this.#tangents.clear();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #checkOpen(): void {
    if (this.#isDisposed) throw new GradwireError('FAILED_PRECONDITION', 'the accumulator was disposed');
  }

  /** The recorders that see the tangents' arithmetic: every tape, but only the accumulators that enclose this one. */
  #outerRecorders(): readonly Recorder[] {
    const { recorders } = context;
    const own = recorders.indexOf(this.#recorder);
    return own < 0 ? recorders : recorders.filter((recorder, i) => i < own || !recorder.follow);
  }

  #follow(call: Call): void {
    const failed = call.inputs.find(({ key }) => this.#failures.has(key));
    const rules = rulesOf(call);
    if (rules === null || !(failed || call.inputs.some(({ key }) => this.#tangents.has(key)))) return;
    const floats = call.outputs.filter(({ dtype }) => isInexact(dtype));
    if (failed || !rules) {
      const failure = failed ? this.#failures.get(failed.key) : missingGradient(call.label);
      for (const { key } of floats) this.#failures.set(key, failure);
      return;
    }
    const advance = (): void => {
      const tangents = pushForward(
        call,
        rules,
        call.inputs.map(({ key }) => this.#tangents.get(key)),
      );
      call.outputs.forEach(
        (output, i) => tangents[i] && floats.includes(output) && this.#attach(output, tangents[i]),
      );
    };
    labelled(call.label, () => scoped(() => withRecorders(this.#outerRecorders(), advance)));
  }

  #attach(primal: Handle, tangent: Tensor): void {
    const { key } = primal;
    this.#tangents.add(key, tangent);
    (primal.onRelease ??= []).push(() => this.#tangents.delete(key));
  }
}

/**
 * Calls `f(...primals)`, and gives its value and how fast that changes as the primals move along the tangents.
 * Both are nested as the result is.
 */
export function jvp<Result extends Nested<Tensor>>(
  f: (...primals: Tensor[]) => Result,
  primals: readonly TensorLike[],
  tangents: readonly TensorLike[],
): { value: Result; tangent: Result } {
  const accumulator = new ForwardAccumulator();
  try {
    return tidy(() => {
      const inputs = checking('jvp', () => {
        checkFunction(f);
        listOf('the tangents', tangents, listOf('the primals', primals).length);
        return asSources(primals);
      });
      accumulator.watch(inputs, tangents);
      const result = accumulator.record(() => callWith('jvp', f, inputs));
      const tangentOf = (value: unknown, tangent: unknown): Tensor =>
        tangent ? identity(tangent as Tensor) : constantLike((value as Tensor).handle, 0);
      const tangent = mapLeaves(result, tangentOf, accumulator.jvp(result)) as Result;
      return { value: mapLeaves(result, (value) => identity(value as Tensor)) as Result, tangent };
    });
  } finally {
    accumulator.dispose();
  }
}
