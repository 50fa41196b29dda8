// Joins a primitive to its rules. Ops get their primitives only from here, so none can lack a gradient.

import type { Attrs, CompositeOp, Op } from '../protocol/primitives/index.js';
import { composites, type Composite } from './composites.js';
import { dispatch } from './dispatch.js';
import { register, type Rules } from './rules.js';
import type { Tensor } from './tensor.js';

/** A primitive with a composite needs no other rule. `null` means that it is not differentiable. */
export type PrimitiveRules<O extends Op> = O extends CompositeOp
  ? Partial<Rules<Attrs<O>>> & { readonly composite: Composite<Attrs<O>> }
  : Rules<Attrs<O>> | null;

type Arguments<O extends Op> =
  undefined extends Attrs<O> ? [inputs: readonly Tensor[]] : [inputs: readonly Tensor[], attrs: Attrs<O>];

const rulesFrom = (composite: Composite): Rules => ({
  saves: 'inputs',
  gradient: (_, inputs, { attrs, dys, wanted, pullBack }) =>
    pullBack((operands) => [composite(operands, attrs)].flat(), inputs, dys, wanted),
});

function define(op: Op, rules: (Partial<Rules> & { readonly composite?: Composite }) | null): void {
  if (rules?.composite) composites.set(op, rules.composite);
  register(op, rules?.composite && !rules.gradient ? rulesFrom(rules.composite) : (rules as Rules | null));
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
