// Gradient checkpointing. It replays the primitives that a function ran rather than calling it again, so random
// draws and the values of variables are the same, and side effects happen once.

import { context, dispatch, tensorsOf, withRecorders, type Call, type Recorder } from '../core/dispatch.js';
import { draws } from '../core/draws.js';
import type { Handle } from '../core/handle.js';
import { checking } from '../core/naming-errors.js';
import { leavesOf, mapLeaves } from '../core/nested.js';
import { labelled } from '../core/op.js';
import { onDevice } from '../core/placement.js';
import { primitive } from '../core/primitive.js';
import type { Rules } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { checkFunction, checkSynchronous } from '../protocol/arguments.js';
import type { Attrs, Op } from '../protocol/primitives/index.js';
import { rebased } from '../protocol/stream.js';
import { withRules } from './custom-grad.js';
import { pullBack } from './tape.js';

const Barrier = primitive('Barrier', { kind: 'linear', gradient: (dy) => [dy] });

const operandsOf = ({ inputs, custom }: Call): Handle[] => [
  ...inputs,
  ...(custom?.values ?? []),
  ...(custom?.saved ?? []),
];

/** The ops of one run. It retains only their inputs from outside, until `release`. */
class Transcript implements Recorder {
  readonly outside = new Set<Handle>();
  readonly #made = new Set<Handle>();
  readonly #calls: Call[] = [];

  constructor(readonly standsFor: readonly Recorder[]) {}

  record(call: Call): void {
    // An upload's array is transferred to the worker and cannot be replayed, so its result is kept as an input.
    if (call.op === 'Upload') return;
    for (const handle of operandsOf(call)) this.use(handle);
    for (const handle of call.outputs) this.#made.add(handle);
    this.#calls.push(call);
  }

  use(handle: Handle): void {
    if (!this.#made.has(handle) && !this.outside.has(handle)) this.outside.add(handle.retain());
  }

  release(): void {
    for (const handle of this.outside) handle.release();
  }

  /** Computes `results` again, with `inputs` in the place of what came from outside. */
  replay(inputs: readonly Tensor[], results: readonly Handle[]): Tensor[] {
    const needed = new Set(results);
    const calls = this.#calls.toReversed().filter((call) => {
      const isNeeded = call.outputs.some((handle) => needed.has(handle));
      if (isNeeded) for (const handle of operandsOf(call)) needed.add(handle);
      return isNeeded;
    });
    const tensors = new Map(
      [...this.outside].map((handle, i) => [handle, onDevice(undefined, () => Barrier([inputs[i]]))]),
    );
    const now = (handles: readonly Handle[]): Tensor[] => handles.map((handle) => tensors.get(handle)!);
    for (const { op, attrs, label, inputs, outputs, custom } of calls.reverse()) {
      const again = custom
        ? withRules(label, now(inputs), now(custom.values), custom.rules, now(custom.saved))
        : labelled(label, () =>
            onDevice(outputs[0].device, () =>
              dispatch(op, now(inputs), rebased(attrs, draws.base) as Attrs<Op>),
            ),
          );
      outputs.forEach((handle, i) => tensors.set(handle, again[i]));
    }
    return now(results);
  }
}

/**
 * The same function, but a tape keeps only its inputs, and computes the rest again in the backward pass.
 * Variables and tensors that it closes over get their gradients too.
 */
export function recompute<Args extends unknown[], Result>(
  f: (...args: Args) => Result,
): (...args: Args) => Result {
  checking('recompute', () => checkFunction(f));
  return (...args) => {
    const transcript = new Transcript(
      context.recorders.flatMap((recorder) => [recorder, ...(recorder.standsFor ?? [])]),
    );
    try {
      return tidy(() => {
        const result = withRecorders([transcript], () => checkSynchronous('recompute', f(...args)));
        const values = leavesOf(result).filter((leaf) => leaf instanceof Tensor);
        const handles = values.map(({ handle }) => handle);
        for (const handle of handles) transcript.use(handle);
        const gradient: Rules['gradient'] = (_, inputs, { dys, wanted }) =>
          pullBack((sources) => transcript.replay(sources, handles), inputs, dys, wanted);
        const outputs = withRules('recompute', tensorsOf([...transcript.outside]), values, {
          saves: 'inputs',
          gradient,
        });
        let next = 0;
        return mapLeaves(result, (leaf) => (leaf instanceof Tensor ? outputs[next++] : leaf)) as Result;
      });
    } finally {
      transcript.release();
    }
  };
}
