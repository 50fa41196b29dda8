// Joins a primitive to its rules. Ops get their primitives only from here, so none can lack a gradient.

import type { Attrs, CompositeOp, Op } from '../protocol/primitives/index.js';
import { composites, type Composite } from './composites.js';
import { dispatch } from './dispatch.js';
import { register, type Rules } from './rules.js';
import type { Tensor } from './tensor.js';

type WithComposite<A> = Partial<Rules<A>> & { readonly composite: Composite<A> };

/** A primitive with a composite needs no other rule. Rules that are `null` or say `gradient: null` mean that it has no gradient. */
export type PrimitiveRules<O extends Op> = O extends CompositeOp
  ? WithComposite<Attrs<O>>
  : | WithComposite<Attrs<O>>
    | Rules<Attrs<O>>
    | { readonly gradient: null; readonly composite: Composite<Attrs<O>> }
    | null;

type Arguments<O extends Op> =
  undefined extends Attrs<O> ? [inputs: readonly Tensor[]] : [inputs: readonly Tensor[], attrs: Attrs<O>];

const rulesFrom = (composite: Composite): Rules => ({
  saves: 'inputs',
  gradient: (_, inputs, { attrs, dys, wanted, pullBack }) =>
    pullBack((operands) => [composite(operands, attrs)].flat(), inputs, dys, wanted),
});

function define(op: Op, rules: Partial<WithComposite<unknown>> | null): void {
  if (rules?.composite) composites.set(op, rules.composite);
  if (!rules || rules.gradient === null) register(op, null);
  else register(op, rules.gradient ? (rules as Rules) : rulesFrom(rules.composite!));
}

/** Registers a primitive's rules, and gives the function that runs it. */
export function primitive<O extends Op>(op: O, rules: PrimitiveRules<O>): (...args: Arguments<O>) => Tensor {
  define(op, rules as Rules | null);
  return (inputs: readonly Tensor[], attrs?: Attrs<O>) => dispatch(op, inputs, attrs as Attrs<O>)[0];
}

/** The same, for a primitive whose other outputs are wanted too. */
export function primitiveWithOutputs<O extends Op>(
  op: O,
  rules: PrimitiveRules<O>,
): (inputs: readonly Tensor[], attrs: Attrs<O>) => Tensor[] {
  define(op, rules as Rules | null);
  return (inputs, attrs) => dispatch(op, inputs, attrs);
}
