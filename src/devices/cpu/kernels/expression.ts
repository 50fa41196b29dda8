// Compiles a fused expression to the instructions of assembly/expression.ts.

import { isBool, isFloat, type DType } from '../../../protocol/dtype.js';
import type { ElementwiseOp } from '../../../protocol/primitives/elementwise.js';
import type { OpOn } from '../../../protocol/primitives/index.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { Expression, Storage, Term } from '../../kernel.js';
import { isContiguous } from '../../layout.js';
import { Opcode, REGISTER_BYTES } from '../assembly/codes.js';
import { Address, floatWord, layoutWords, type Word } from '../job.js';

export interface Compiled {
  readonly struct: Word;
  /** Roughly the nanoseconds that all elements take. */
  readonly work: number;
}

export interface Setting {
  /** Where the output of the kernel lies that the expression is folded onto. */
  readonly head?: Storage;
  /** Whether blocks start at multiples of their size, so that a whole vector past the last element is only padding. */
  readonly isAligned?: boolean;
}

const INSTRUCTION_WORDS = 5;
const ONE_ELEMENT = layoutWords({ shape: [2 ** 30], strides: [0], offset: 0 });

const CHEAP_OPS = new Set<string>(['Add', 'Sub', 'Mul', 'Neg', 'Relu', 'Less', 'Where', 'Cast']);
const NS_PER_ELEMENT = { cheap: 0.15, other: 0.8 };

function opcodeOf({ op, dtype }: Term & { kind: 'apply' }, from: DType): Opcode | undefined {
  const fromFloat = isFloat(from);
  if (op !== 'Cast')
    return (
      (fromFloat ? undefined : Opcode[`${op}Int` as keyof typeof Opcode]) ??
      Opcode[op as Exclude<ElementwiseOp & OpOn<'cpu'>, 'Cast'>]
    );
  if (isBool(dtype)) return fromFloat ? Opcode.ToBool : Opcode.ToBoolInt;
  if (isFloat(dtype)) return Opcode.ToFloat;
  return fromFloat ? Opcode.ToInt : undefined;
}

/** The index of the last term that reads each. What is stored or is the result is read after them all. */
function lastUsesOf({ terms, stores, result }: Expression): number[] {
  const lastUses = terms.map(() => 0);
  terms.forEach((term, i) => term.kind === 'apply' && term.args.forEach((arg) => (lastUses[arg] = i)));
  for (const { term } of stores) lastUses[term] = Infinity;
  if (result !== undefined) lastUses[result] = Infinity;
  return lastUses;
}

export function compileExpression(expression: Expression, { head, isAligned }: Setting = {}): Compiled {
  const { terms, stores, result } = expression;
  const lastUses = lastUsesOf(expression);
  const [once, eachBlock]: Word[][] = [[], []];
  const operands: Word[] = [];
  /** The registers that change with each block, by the term that holds them. */
  const held = new Map<number, number>();
  const free: number[] = [];
  let registers = 0;
  let work = NS_PER_ELEMENT.cheap * (1 + stores.length);

  const newRegister = (): number => registers++ * REGISTER_BYTES + 1;
  const fixed = (array: Word, layout: Word): Word => {
    const register = newRegister();
    once.push(Opcode.Load, register, array, layout, 0);
    return register;
  };
  const computed = (index: number, opcode: Opcode, a: Word, b: Word = a, c: Word = a): Word => {
    const isOnlyStore = index === terms.length - 1 && stores.length === 1 && stores[0].term === index;
    // A walk writes whole vectors wherever a run ends, and so into the next block.
    const out =
      isAligned && isOnlyStore && opcode >= Opcode.Store ? stores[0].storage : (free.pop() ?? newRegister());
    if (typeof out === 'number') held.set(index, out);
    eachBlock.push(opcode, out, a, b, c);
    return out;
  };
  const operandOf = (term: Term, index: number): Word => {
    switch (term.kind) {
      case 'constant':
        return fixed([isFloat(term.dtype) ? floatWord(term.value) : term.value], ONE_ELEMENT);
      case 'position':
        return computed(index, Opcode.Position, 0, layoutWords(term.layout));
      case 'head':
      case 'previous': {
        const storage = term.kind === 'head' ? head! : term.storage;
        // Another store may overwrite it first.
        return lastUses[index] === Infinity ? computed(index, Opcode.Store, storage) : storage;
      }
      case 'load': {
        const { storage, layout } = term;
        if (isContiguous(layout)) return new Address(storage, term.dtype, layout.offset);
        if (layout.strides.every((stride) => stride === 0))
          return fixed(new Address(storage, term.dtype, layout.offset), ONE_ELEMENT);
        work += NS_PER_ELEMENT.cheap;
        return computed(index, Opcode.Load, storage, layoutWords(layout));
      }
      case 'apply': {
        for (const arg of term.args) {
          if (lastUses[arg] === index && held.has(arg)) free.push(held.get(arg)!);
          if (lastUses[arg] === index) held.delete(arg);
        }
        work += NS_PER_ELEMENT[CHEAP_OPS.has(term.op) ? 'cheap' : 'other'];
        const [a, b, c] = term.args.map((arg) => operands[arg]);
        return computed(index, opcodeOf(term, terms[term.args[0]].dtype) ?? Opcode.Store, a, b, c);
      }
    }
  };

  terms.forEach((term, index) => operands.push(operandOf(term, index)));
  for (const { term, storage } of stores) {
    if (operands[term] !== storage) eachBlock.push(Opcode.Store, storage, operands[term], 0, 0);
  }
  const instructions = once.concat(eachBlock);
  const counts = [once.length / INSTRUCTION_WORDS, instructions.length / INSTRUCTION_WORDS];
  return {
    struct: [
      instructions,
      ...counts,
      result === undefined ? 0 : operands[result],
      registers * REGISTER_BYTES,
    ],
    work: work * sizeOf(expression.shape),
  };
}
