// Turns a graph of pending values into one fused expression, pushing its views down to the loads.

import type { Operand, Storage, Term } from '../devices/kernel.js';
import {
  broadcastLayout,
  compose,
  denseLayout,
  isDense,
  sameLayout,
  type StridedLayout,
} from '../devices/layout.js';
import { sizeOf, type Shape } from '../protocol/shape.js';
import type { Value } from './value.js';

/** Views of shared values can multiply the terms of a small graph, so the terms have a cap of their own. */
const MAX_TERMS = 128;

/** Up to this many elements, repeating arithmetic under a broadcast costs less than a dispatch. */
const CHEAP_REPEAT_SIZE = 4096;

export interface FusionOptions {
  /**
   * Whether the expression may become the epilogue of a deferred kernel, such as a matmul. That kernel is its head.
   */
  readonly takesHead?: boolean;
  /** The storages being updated in place, each with the value that it becomes. */
  readonly inPlace?: ReadonlyMap<Storage, Operand>;
}

export class Fusion {
  readonly terms: Term[] = [];
  /** Each pending value that was inlined, with its term if it is computed whole and in row-major order. */
  readonly members = new Map<Value, number | undefined>();
  head?: { readonly value: Value; readonly term: number };
  /** A value that has to be stored before this expression can be built. */
  blocker?: Value;
  /** How many terms need a binding or a layout of their own. */
  sources = 0;

  readonly #size: number;
  readonly #known = new Map<Value, { layout: StridedLayout; term: number }[]>();
  readonly #options: FusionOptions;

  constructor(
    readonly shape: Shape,
    options: FusionOptions,
  ) {
    this.#options = options;
    this.#size = sizeOf(shape);
  }

  get overflows(): boolean {
    return this.terms.length > MAX_TERMS;
  }

  /** The term for `value`, where `layout` gives the row-major index that each element of the kernel wants. */
  add(value: Value, layout: StridedLayout, user?: Value): number {
    if (this.blocker || this.overflows) return 0;
    const known = this.#known.get(value) ?? [];
    const match = known.find((entry) => sameLayout(entry.layout, layout));
    if (match) return match.term;
    const term = value.stored ? this.#load(value, layout) : this.#inline(value, layout, user);
    this.#known.set(value, [...known, { layout, term }]);
    return term;
  }

  loads(): Storage[] {
    return this.terms.flatMap((term) => (term.kind === 'load' ? [term.storage] : []));
  }

  #load(value: Value, wanted: StridedLayout): number {
    const { dtype, storage } = value.stored!;
    const layout = compose(wanted, value.stored!);
    if (!layout) return this.#blockOn(value);
    const updated = isDense(layout) && this.#options.inPlace?.get(storage);
    if (updated && updated.dtype === dtype)
      return this.#push({ kind: 'previous', dtype, storage: updated.storage });
    this.sources++;
    return this.#push({ kind: 'load', dtype, storage, layout });
  }

  #inline(value: Value, layout: StridedLayout, user?: Value): number {
    const isWhole = value.size === this.#size && isDense(layout);
    const term = this.#compute(value, layout, isWhole, user);
    const isArithmetic = value.recipe?.kind === 'apply' && !value.isWidening;
    this.members.set(value, isWhole && isArithmetic ? term : this.members.get(value));
    return term;
  }

  #compute(value: Value, layout: StridedLayout, isWhole: boolean, user?: Value): number {
    const { dtype, inputs } = value;
    const recipe = value.recipe!;
    switch (recipe.kind) {
      case 'constant':
        return this.#push({ kind: 'constant', dtype, value: recipe.value });
      case 'iota':
        this.sources++;
        return this.#push({ kind: 'position', dtype, layout });
      case 'head':
        if (!isWhole || !this.#options.takesHead) return this.#blockOn(value);
        this.head = { value, term: this.#push({ kind: 'head', dtype }) };
        return this.head.term;
      case 'view': {
        const inner = compose(layout, recipe.layout);
        return inner ? this.add(inputs[0], inner, value) : this.#blockOn(value);
      }
      case 'apply': {
        const isSecondUse = value.inlined && user?.inlined === false;
        const isRepeated = value.size < this.#size && this.#size > CHEAP_REPEAT_SIZE;
        if ((isSecondUse || isRepeated) && !value.isWidening) return this.#blockOn(value);
        const args = inputs.map((input) => {
          if (input.size === value.size) return this.add(input, layout, value);
          const inner = compose(layout, broadcastLayout(denseLayout(input.shape), value.shape));
          return inner ? this.add(input, inner, value) : this.#blockOn(value);
        });
        return this.#push({ kind: 'apply', dtype, op: recipe.op, args });
      }
    }
  }

  #push(term: Term): number {
    return this.terms.push(term) - 1;
  }

  #blockOn(value: Value): number {
    this.blocker ??= value;
    return 0;
  }
}

/** The storages that one term is computed from. `operands` are those of the head. */
export function sourcesOf(terms: readonly Term[], index: number, operands: readonly Storage[]): Storage[] {
  const reached = new Set([terms[index]]);
  const storages: Storage[] = [];
  for (const term of reached) {
    if (term.kind === 'apply') for (const arg of term.args) reached.add(terms[arg]);
    else if (term.kind === 'load') storages.push(term.storage);
    else if (term.kind === 'head') storages.push(...operands);
  }
  return storages;
}
