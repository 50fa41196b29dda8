// Finds the start of an epilogue that a kernel can do by itself; see assembly/finish.ts.

import { sizeOf } from '../../../protocol/shape.js';
import { floatWord } from '../../constants.js';
import type { Expression, Storage, Term } from '../../kernel.js';
import { collapse } from '../../layout.js';
import { Address, type Lowered, type Word } from '../job.js';
import { withEpilogue } from './elementwise.js';

type Applied = Term & { kind: 'apply' };

/** The struct that leaves the sums as they are. */
export const NO_FINISH: Word = [0, 0, floatWord(-Infinity), floatWord(Infinity)];

/** Follows the head through the terms that are its only users. Each step takes one if it is of the kind asked for. */
class Chain {
  end: number;
  readonly #expression: Expression;

  constructor(expression: Expression) {
    this.#expression = expression;
    this.end = expression.terms.findIndex(({ kind }) => kind === 'head');
  }

  /** Gives the values that the op takes for each channel. */
  byChannel(op: 'Mul' | 'Add', channels: number): Address | 0 {
    const [user, ...others] = this.#usersOf(this.end);
    const other = this.#applied(user, op)?.args.find((arg) => arg !== this.end);
    const term = this.#expression.terms[other ?? -1];
    if (others.length > 0 || term?.kind !== 'load') return 0;
    const { shape, strides, offset } = collapse(term.layout);
    const repeats = strides.slice(0, -1).every((stride) => stride === 0);
    if (!repeats || shape.at(-1) !== channels || strides.at(-1) !== 1) return 0;
    this.end = user;
    return new Address(term.storage, term.dtype, offset);
  }

  /** `relu6(x)` is `where(6 <= x, 6, relu(x))`. */
  bounds(): [low: number, high: number] {
    const users = this.#usersOf(this.end);
    const [relu, test] = (['Relu', 'LessEqual'] as const).map((op) =>
      users.find((user) => this.#applied(user, op)),
    );
    if (relu === undefined || users.length > (test === undefined ? 1 : 2)) return [-Infinity, Infinity];
    if (test === undefined) return ((this.end = relu), [0, Infinity]);
    const [choice, ...others] = new Set([...this.#usersOf(relu), ...this.#usersOf(test)]);
    const [condition, top, otherwise] = this.#applied(choice, 'Where')?.args ?? [];
    const [high, bound] = [top, this.#applied(test, 'LessEqual')!.args[0]].map((index) => {
      const term = this.#expression.terms[index];
      return term?.kind === 'constant' ? Number(term.value) : NaN;
    });
    if (others.length > 0 || condition !== test || otherwise !== relu || high !== bound || !(high > 0))
      return [-Infinity, Infinity];
    this.end = choice;
    return [0, high];
  }

  #applied(index: number, op: Applied['op']): Applied | undefined {
    const term = this.#expression.terms[index];
    return term?.kind === 'apply' && term.op === op ? term : undefined;
  }

  /** A store counts as a user with the index -1. */
  #usersOf(index: number): number[] {
    const { terms, stores } = this.#expression;
    const users = terms.flatMap((term, i) => (term.kind === 'apply' && term.args.includes(index) ? [i] : []));
    return stores.some(({ term }) => term === index) ? [-1, ...users] : users;
  }
}

/** The same expression with the term at `head` as its head, and without the terms that only led there. */
function from(head: number, { shape, terms, stores }: Expression): Expression {
  const needed = new Set(stores.map(({ term }) => term));
  for (const index of needed) {
    const term = terms[index];
    if (index !== head && term.kind === 'apply') for (const arg of term.args) needed.add(arg);
  }
  const kept = [...needed].sort((a, b) => a - b);
  const moved = (index: number): Term => {
    const term = terms[index];
    if (index === head) return { kind: 'head', dtype: term.dtype };
    return term.kind === 'apply' ? { ...term, args: term.args.map((arg) => kept.indexOf(arg)) } : term;
  };
  return {
    shape,
    terms: kept.map(moved),
    stores: stores.map((store) => ({ ...store, term: kept.indexOf(store.term) })),
  };
}

/** As `withEpilogue`, for a kernel whose output is rows of `channels` and that takes the struct of a finish. */
export function withFinish(
  epilogue: Expression,
  channels: number,
  write: (output: Storage, finish: Word) => Lowered,
): Lowered {
  if (epilogue.terms.length === 1 || sizeOf(epilogue.shape) === 0)
    return withEpilogue(epilogue, (output) => write(output, NO_FINISH));
  const chain = new Chain(epilogue);
  const finish = [
    chain.byChannel('Mul', channels),
    chain.byChannel('Add', channels),
    ...chain.bounds().map(floatWord),
  ];
  return withEpilogue(from(chain.end, epilogue), (output) => write(output, finish));
}
