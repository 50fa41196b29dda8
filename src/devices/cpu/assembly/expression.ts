// Runs a fused expression op by op over blocks that fit the cache, which needs no code generation at run time.

import { castWords } from './casts';
import { BLOCK, Format, Opcode } from './codes';
import { apply } from './elementwise';
import { elementAt, isNarrowFormat } from './formats';
import { LayoutStruct, storeRun, walk } from './layout';
import { roundBlock } from './narrow';
import { applyPair, pairsUp } from './pairs';
import { applyToEach } from './scalars';
import { workspace } from './thread';
import { at } from './vector';

/** An operand is the address of a dense array of words, or if it is odd, one more than a register's place in the workspace. */
@unmanaged
class Instruction {
  op: u8;
  /** The formats of the last operand and of the result. A load or a store has that of its array in both. */
  format: u8;
  to: u8;
  out: usize;
  /** For a load or a position, these two are the array and its layout. */
  a: usize;
  b: usize;
  c: usize;
}

@unmanaged
export class Expression {
  instructions: usize;
  /** The instructions before this index give the same for every block. */
  constants: i32;
  length: i32;
  result: usize;
  /** Where the part of the workspace begins that no register uses. */
  spare: usize;
}

function resolve(operand: usize, start: i32): usize {
  return operand & 1 ? workspace + operand - 1 : at(operand, start);
}

function instructionOf(expression: Expression, index: i32): Instruction {
  return changetype<Instruction>(expression.instructions + index * offsetof<Instruction>());
}

function isFloatPair(step: Instruction): bool {
  return pairsUp(step.op) && step.to == Format.float32;
}

/** Whether `next` reads the result of `step` once and overwrites it, so that nothing else can see that result. */
function isPair(step: Instruction, next: Instruction): bool {
  return next.out == step.out && (next.a == step.out) != (next.b == step.out) && isFloatPair(next);
}

function takesOneAtATime(op: Opcode, format: Format, to: Format): bool {
  if (format > Format.int32 || (to > Format.int32 && !isNarrowFormat(to))) return true;
  const lacksSimd = op == Opcode.FloorDiv || op == Opcode.Mod || op == Opcode.Pow;
  return op == Opcode.LeftShift || op == Opcode.RightShift || (lacksSimd && format == Format.int32);
}

function compute(step: Instruction, out: usize, start: i32, count: i32): void {
  const a = resolve(step.a, start);
  const b = resolve(step.b, start);
  const c = resolve(step.c, start);
  if (takesOneAtATime(step.op, step.format, step.to))
    applyToEach(step.op, step.format, step.to, out, a, b, c, count);
  else if (step.op == Opcode.Cast) castWords(out, a, count, step.format, step.to);
  else apply(step.op, out, a, b, c, count);
  if (isNarrowFormat(step.to) && step.to != Format.bool) roundBlock(step.to, out, count);
}

function execute(expression: Expression, first: i32, end: i32, start: i32, count: i32): void {
  for (let i = first; i < end; i++) {
    const step = instructionOf(expression, i);
    const out = resolve(step.out, start);
    if (step.op == Opcode.Store)
      storeRun(step.to, elementAt(step.out, start, step.to), 1, resolve(step.a, start), count);
    else if (step.op == Opcode.Load || step.op == Opcode.Position)
      walk(step.op, changetype<LayoutStruct>(step.b), step.a, out, start, count, step.format);
    else if (isFloatPair(step) && i + 1 < end && isPair(step, instructionOf(expression, i + 1))) {
      const next = instructionOf(expression, ++i);
      const other = resolve(next.a == step.out ? next.b : next.a, start);
      applyPair(step.op, next.op, out, resolve(step.a, start), resolve(step.b, start), other, count);
    } else compute(step, out, start, count);
  }
}

/** Fills the constant registers for blocks of up to `longest` elements. */
export function begin(expression: Expression, longest: i32): void {
  execute(expression, 0, expression.constants, 0, min(longest, BLOCK));
}

/** Does the stores of at most BLOCK elements, and gives the address of their results. */
export function evaluate(expression: Expression, start: i32, count: i32): usize {
  execute(expression, expression.constants, expression.length, start, count);
  return resolve(expression.result, start);
}

/** A unit is a block. */
export function map(first: i32, end: i32, expression: Expression, size: i32): void {
  begin(expression, size);
  for (let start = first * BLOCK; start < end * BLOCK; start += BLOCK) {
    evaluate(expression, start, min(BLOCK, size - start));
  }
}

/** The same, and writes the results over part of an array, moved by `unit` times the int32 at `shift`, if any. */
export function place(
  first: i32,
  end: i32,
  expression: Expression,
  size: i32,
  array: usize,
  layout: LayoutStruct,
  shift: usize,
  unit: i32,
  format: Format,
): void {
  if (shift) array = elementAt(array, load<i32>(shift) * unit, format);
  begin(expression, size);
  for (let start = first * BLOCK; start < end * BLOCK; start += BLOCK) {
    const count = min(BLOCK, size - start);
    walk(Opcode.Store, layout, array, evaluate(expression, start, count), start, count, format);
  }
}
