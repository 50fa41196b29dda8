// How ops are differentiated, and the registry of those rules.

import { isInexact } from '../protocol/dtype.js';
import type { Attrs } from '../protocol/primitives/index.js';
import { GradwireError } from '../protocol/status.js';
import type { Call } from './dispatch.js';
import type { Tensor } from './tensor.js';

/** One input's gradient. A function is called only if that gradient is wanted. */
export type Contribution = Tensor | null | (() => Tensor | null);

/** The gradients of the wanted inputs of `f`, from those of its results. */
export type PullBack = (
  f: (inputs: readonly Tensor[]) => readonly (Tensor | null)[],
  inputs: readonly Tensor[],
  dys: readonly (Tensor | null)[],
  wanted?: readonly boolean[],
) => (Tensor | null)[];

/** What a rule knows of the forward call. A tensor that was not saved has only its shape and dtype. */
export interface Forward<A> {
  readonly attrs: A;
  /** The first output. */
  readonly y: Tensor;
  readonly outputs: readonly Tensor[];
  /** The gradient of each output, where it has one. */
  readonly dys: readonly (Tensor | null)[];
  /** Whether each input's gradient is wanted. */
  readonly wanted: readonly boolean[];
  /** What a custom gradient asked to save. */
  readonly saved: readonly Tensor[];
  /** Lets a rule differentiate other ops in its place. */
  readonly pullBack: PullBack;
}

export type Gradient<A = unknown> = (
  dy: Tensor,
  inputs: readonly Tensor[],
  forward: Forward<A>,
) => readonly Contribution[];

/** How an op is differentiated. Rules are written with ops, so that they can be differentiated in turn. */
export interface Rules<A = unknown> {
  /** A gradient that has the shape of the broadcast input is summed back to the input's own. */
  readonly gradient: Gradient<A>;
  /**
   * The floats that `gradient` reads. With 'others', each input's gradient reads only the other inputs.
   * Indices and conditions are always saved.
   */
  readonly saves?: 'nothing' | 'inputs' | 'others' | 'outputs' | 'both';
  /**
   * Gives forward mode a short cut. Otherwise it differentiates `gradient`.
   * - elementwise: `gradient` multiplies by each partial derivative, which serves both modes.
   * - linear: linear in all its floats together, so it applies itself to their tangents.
   * - bilinear: linear in each of its two inputs, so it applies itself to one tangent at a time.
   */
  readonly kind?: 'elementwise' | 'linear' | 'bilinear';
  /**
   * Says that for complex numbers `gradient` multiplies by derivatives, as an elementwise rule does. The backward pass
   * then takes their conjugates, which is TensorFlow's convention.
   */
  readonly isHolomorphic?: true;
  /** A forward rule of its own: the tangents of the outputs, from those of the inputs. */
  readonly tangent?: (
    tangents: readonly (Tensor | null)[],
    inputs: readonly Tensor[],
    attrs: A,
  ) => (Tensor | null)[];
}

/** `null` marks an op as not differentiable, which is not the same as having no entry. */
const registry = new Map<string, Rules | null>();

export function register<A>(name: string, rules: Rules<A> | null): void {
  if (registry.has(name))
    throw new GradwireError('ALREADY_EXISTS', `a gradient is already registered for ${name}`);
  registry.set(name, rules as Rules | null);
}

export const registered = (name: string): Rules | null | undefined => registry.get(name);

export function rulesOf({ op, attrs, custom, outputs }: Call): Rules | null | undefined {
  if (op === 'Cast' && !isInexact(outputs[0].dtype)) return null;
  return custom ? custom.rules : registered(op === 'Custom' ? (attrs as Attrs<'Custom'>).registryKey : op);
}
