// Compiles a fused expression to the instructions of assembly/expression.ts.

import { arithmeticOf, bytesPerElement, isBool, isWide, type DType } from '../../../protocol/dtype.js';
import type { ElementwiseOp } from '../../../protocol/primitives/elementwise.js';
import type { OpOn } from '../../../protocol/primitives/index.js';
import { sizeOf } from '../../../protocol/shape.js';
import { wordsOf } from '../../constants.js';
import { roundsAtOnce, type Expression, type Storage, type Term } from '../../kernel.js';
import { denseLayout, isContiguous, type StridedLayout } from '../../layout.js';
import { Format, Opcode, REGISTER_BYTES } from '../assembly/codes.js';
import { Address, hasSimd, layoutWords, WORD_BYTES, type Word } from '../job.js';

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
const NS_PER_ELEMENT = { cheap: 0.15, other: 0.8, scalar: 3 };

/** An instruction's first word has its opcode, the format of its last operand and that of its result. */
const instruction = (opcode: Opcode, from: DType, to = from): number =>
  opcode | (Format[from] << 8) | (Format[to] << 16);

const opcodeOf = (op: ElementwiseOp, from: DType): Opcode =>
  (from === 'int32' ? Opcode[`${op}Int` as keyof typeof Opcode] : undefined) ??
  Opcode[op as ElementwiseOp & OpOn<'cpu'>];

/** An array of words can be an operand where it lies. Any other is loaded into a register. */
const isWords = (dtype: DType): boolean => bytesPerElement(dtype) === WORD_BYTES;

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

  // A result of 64 bits would overwrite a narrower operand before that is read, so such registers are never shared.
  const hasWide = terms.some(({ dtype }) => isWide(dtype));
  const registerBytes = (hasWide ? 2 : 1) * REGISTER_BYTES;

  const newRegister = (): number => registers++ * registerBytes + 1;
  const fixed = (dtype: DType, array: Word): Word => {
    const register = newRegister();
    once.push(instruction(Opcode.Load, dtype), register, array, ONE_ELEMENT, 0);
    return register;
  };
  const computed = (index: number, code: number, a: Word, b: Word = a, c: Word = a): Word => {
    const { kind, dtype } = terms[index];
    const isOnlyStore = index === terms.length - 1 && stores.length === 1 && stores[0].term === index;
    // A walk writes whole vectors wherever a run ends, and so into the next block.
    const isDirect = isAligned && isOnlyStore && kind === 'apply' && isWords(dtype);
    const out = isDirect ? stores[0].storage : (free.pop() ?? newRegister());
    if (typeof out === 'number' && !hasWide) held.set(index, out);
    eachBlock.push(code, out, a, b, c);
    return out;
  };
  const loaded = (index: number, storage: Storage, layout: StridedLayout): Word => {
    work += NS_PER_ELEMENT.cheap;
    return computed(index, instruction(Opcode.Load, terms[index].dtype), storage, layoutWords(layout));
  };
  const operandOf = (term: Term, index: number): Word => {
    const { dtype } = term;
    switch (term.kind) {
      case 'constant':
        return fixed(arithmeticOf(dtype), wordsOf(dtype, term.value));
      case 'position':
        return computed(index, Opcode.Position, 0, layoutWords(term.layout));
      case 'head':
      case 'previous': {
        const storage = term.kind === 'head' ? head! : term.storage;
        // One that is stored is copied, since another store may overwrite it first.
        const isOperand = lastUses[index] < Infinity && isWords(dtype);
        return isOperand ? storage : loaded(index, storage, denseLayout(expression.shape));
      }
      case 'load': {
        const { storage, layout } = term;
        if (isContiguous(layout) && isWords(dtype)) return new Address(storage, dtype, layout.offset);
        if (layout.strides.every((stride) => stride === 0))
          return fixed(dtype, new Address(storage, dtype, layout.offset));
        return loaded(index, storage, layout);
      }
      case 'apply': {
        for (const arg of term.args) {
          if (lastUses[arg] === index && held.has(arg)) free.push(held.get(arg)!);
          if (lastUses[arg] === index) held.delete(arg);
        }
        const from = arithmeticOf(terms[term.args.at(-1)!].dtype);
        work += NS_PER_ELEMENT[!hasSimd(from) ? 'scalar' : CHEAP_OPS.has(term.op) ? 'cheap' : 'other'];
        const [a, b, c] = term.args.map((arg) => operands[arg]);
        const to = isBool(dtype) || roundsAtOnce(expression, index) ? dtype : arithmeticOf(dtype);
        return computed(index, instruction(opcodeOf(term.op, from), from, to), a, b, c);
      }
    }
  };

  terms.forEach((term, index) => operands.push(operandOf(term, index)));
  for (const { term, storage } of stores) {
    if (operands[term] !== storage)
      eachBlock.push(instruction(Opcode.Store, terms[term].dtype), storage, operands[term], 0, 0);
  }
  const instructions = once.concat(eachBlock);
  const counts = [once.length / INSTRUCTION_WORDS, instructions.length / INSTRUCTION_WORDS];
  return {
    struct: [instructions, ...counts, result === undefined ? 0 : operands[result], registers * registerBytes],
    work: work * sizeOf(expression.shape),
  };
}
