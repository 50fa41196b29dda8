// The backward pass over recorded calls.

import type { Device } from '../core/device.js';
import { tensorsOf, withContext, type Call } from '../core/dispatch.js';
import { draws } from '../core/draws.js';
import type { Handle } from '../core/handle.js';
import { named } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import { asTensor, constant } from '../core/operands.js';
import type { Origin } from '../core/origin.js';
import { onDevice } from '../core/placement.js';
import { rulesOf, type Contribution, type Forward, type PullBack, type Rules } from '../core/rules.js';
import { scoped } from '../core/scope.js';
import { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import { add } from '../ops/arithmetic.js';
import { conj } from '../ops/complex.js';
import { sum } from '../ops/reductions.js';
import { reshape } from '../ops/shapes.js';
import { isComplex, isInexact } from '../protocol/dtype.js';
import { indicesUpTo, sameShape, type Shape, type Spec } from '../protocol/shape.js';
import { GradwireError } from '../protocol/status.js';

/** The key of an input that was not watched. */
export const UNWATCHED = -1;

/** A call as a tape keeps it: the handles that its rule reads, and only the specs of the rest. */
export class Entry {
  readonly rules: Rules | null | undefined;
  readonly label: string;
  readonly origin: Origin | undefined;
  readonly attrs: unknown;
  readonly outputKeys: readonly number[];
  /** Where its rule runs. One that may span devices follows its inputs. */
  readonly device: Device | undefined;

  readonly #inputs: readonly Spec[];
  readonly #outputs: readonly Spec[];
  readonly #saved: readonly Handle[];
  readonly #stream = tracing.current?.stream;
  readonly #pullBack: PullBack;
  #held: Handle[] = [];

  constructor(
    call: Call,
    readonly inputKeys: readonly number[],
    pullBack: PullBack,
  ) {
    this.#pullBack = pullBack;
    this.rules = rulesOf(call);
    this.label = call.label;
    this.origin = call.outputs[0]?.origin;
    this.device = call.custom || call.op === 'Copy' ? undefined : call.outputs[0].device;
    this.attrs = call.attrs;
    this.outputKeys = call.outputs.map(({ key }) => key);
    const saves = this.rules?.saves;
    const keep = (handle: Handle, isRead: boolean): Spec => {
      if (!isRead && isInexact(handle.dtype)) return { dtype: handle.dtype, shape: handle.shape };
      this.#held.push(handle.retain());
      return handle;
    };
    const isReadByOther = (i: number): boolean =>
      inputKeys.some((key, other) => other !== i && key !== UNWATCHED);
    this.#inputs = call.inputs.map((handle, i) =>
      keep(handle, saves === 'inputs' || saves === 'both' || (saves === 'others' && isReadByOther(i))),
    );
    this.#outputs = call.outputs.map((handle) => keep(handle, saves === 'outputs' || saves === 'both'));
    this.#saved = call.custom?.saved ?? [];
    for (const handle of this.#saved) keep(handle, true);
  }

  /** The gradients of the wanted inputs, from those of the outputs. */
  inputGradients(dys: readonly (Tensor | null)[], wanted: readonly boolean[]): (Tensor | null)[] {
    const [inputs, outputs] = [this.#inputs, this.#outputs].map((specs) =>
      specs.map((spec) => new Tensor(spec)),
    );
    const forward = {
      attrs: this.attrs,
      y: outputs[0],
      outputs,
      dys,
      wanted,
      saved: tensorsOf(this.#saved),
      pullBack: this.#pullBack,
    };
    const before = draws.areOutOfReach;
    draws.areOutOfReach ||= this.#stream && !this.#stream.key && this.#stream !== tracing.current?.stream;
    try {
      return applyRules(this.label, this.rules, inputs, forward);
    } finally {
      draws.areOutOfReach = before;
    }
  }

  get held(): readonly Handle[] {
    return this.#held;
  }

  release(): void {
    for (const handle of this.#held) handle.release();
    this.#held = [];
  }
}

export const resolve = (contribution: Contribution | undefined): Tensor | null =>
  (typeof contribution === 'function' ? contribution() : contribution) ?? null;

export const missingGradient = (label: string): GradwireError =>
  new GradwireError('NOT_FOUND', `${label} has no gradient. Give it one with registerGradient or customGrad`);

export function applyRules(
  label: string,
  rules: Rules | null | undefined,
  inputs: readonly Tensor[],
  forward: Forward<unknown>,
): (Tensor | null)[] {
  if (rules === undefined) throw missingGradient(label);
  const dy = forward.dys[0] ?? constant(forward.y, 0);
  const conjugates = isComplex(dy.dtype) && (rules?.kind === 'elementwise' || rules?.isHolomorphic);
  const contributions = rules?.gradient(conjugates ? conj(dy) : dy, inputs, forward) ?? [];
  return inputs.map(({ dtype, shape }, i) => {
    const gradient = forward.wanted[i] ? resolve(contributions[i]) : null;
    return gradient && asTensor(undoBroadcast(conjugates ? conj(gradient) : gradient, shape), dtype);
  });
}

function undoBroadcast(gradient: Tensor, shape: Shape): Tensor {
  if (sameShape(gradient.shape, shape)) return gradient;
  const extra = gradient.rank - shape.length;
  const axes = indicesUpTo(gradient.rank).filter((axis) => axis < extra || shape[axis - extra] === 1);
  return reshape(sum(gradient, axes, true), shape);
}

/** The gradients that have been summed so far, by key. It owns a share of each. */
export class Gradients {
  readonly #sums = new Map<number, Handle>();

  has(key: number): boolean {
    return this.#sums.has(key);
  }

  get(key: number): Tensor | null {
    const handle = this.#sums.get(key);
    return handle ? new Tensor(handle) : null;
  }

  add(key: number, gradient: Tensor): void {
    const earlier = this.get(key);
    const { handle } = earlier ? add(earlier, gradient) : gradient;
    this.delete(key);
    this.#sums.set(key, handle.retain());
  }

  delete(key: number): void {
    this.#sums.get(key)?.release();
    this.#sums.delete(key);
  }

  clear(): void {
    for (const handle of this.#sums.values()) handle.release();
    this.#sums.clear();
  }
}

const PREFIX = 'the gradient of ';

/** Carries `gradients` from the targets to the sources. Unless `isKept`, it releases each entry as it goes. */
export function backward(
  entries: readonly Entry[],
  gradients: Gradients,
  sources: ReadonlySet<number>,
  isKept: boolean,
): void {
  const fromSources = new Set(sources);
  for (const { inputKeys, outputKeys } of entries) {
    if (inputKeys.some((key) => fromSources.has(key))) for (const key of outputKeys) fromSources.add(key);
  }

  const step = (entry: Entry): void => {
    const { inputKeys, outputKeys } = entry;
    const wanted = inputKeys.map((key) => fromSources.has(key));
    if (!wanted.includes(true)) return;
    const dys = outputKeys.map((key) => gradients.get(key));
    entry
      .inputGradients(dys, wanted)
      .forEach((gradient, i) => gradient && gradients.add(inputKeys[i], gradient));
  };

  for (let i = entries.length - 1; i >= 0; i--) {
    const entry = entries[i];
    if (entry.outputKeys.some((key) => gradients.has(key))) {
      const label = entry.label.startsWith(PREFIX) ? entry.label : PREFIX + entry.label;
      try {
        const placed = (): void => onDevice(entry.device, () => scoped(() => step(entry)));
        labelled(label, () => withContext('origin', entry.origin, placed));
      } catch (error) {
        throw error instanceof GradwireError ? named(label, error) : error;
      }
      for (const key of entry.outputKeys) if (!sources.has(key)) gradients.delete(key);
    }
    if (!isKept) entry.release();
  }
}
