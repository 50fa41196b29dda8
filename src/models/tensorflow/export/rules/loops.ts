// TensorFlow's While, and a scan that is built on it.

import type { Spec } from '../../../../protocol/shape.js';
import type { Block, Value } from '../block.js';

type Turn<Result> = (block: Block, state: Value[], turn: Value) => Result;

/** Adds a loop, and gives its last state. */
export function addWhile(
  block: Block,
  initial: readonly Value[],
  test: Turn<Value>,
  step: Turn<readonly Value[]>,
): Value[] {
  // TensorFlow differentiates only a loop whose state starts with a count of turns and a limit on them.
  const inputs = [block.scalar(0, 'int32'), block.scalar(-1, 'int32'), ...initial];
  const types = inputs.map(({ type }) => type);
  const cond = block.nested(types, (own, [turn, , ...state]) => [
    own.op('Reshape', [test(own, state, turn), []]),
  ]);
  const body = block.nested(types, (own, [turn, limit, ...state]) =>
    [own.op('AddV2', [turn, 1]), limit, ...step(own, state, turn)].map((x) => own.op('Identity', [x])),
  );
  return Object.assign(block.add('While', [inputs]), { blocks: { cond, body } }).outputs.slice(2);
}

interface ScanOptions {
  readonly initial: readonly Value[];
  readonly xs: readonly Value[];
  readonly length: number;
  readonly reverse: boolean;
  /** The outputs of a turn that follow its state. Each is stacked over all turns. */
  readonly stacked: readonly Spec[];
}

/** Gives the last state, then the stacks. `step` gets the state followed by a slice of each of `xs`, and the slices' index. */
export function addScan(
  block: Block,
  { initial, xs, length, reverse, stacked }: ScanOptions,
  step: Turn<readonly Value[]>,
): Value[] {
  const carried = initial.length;
  const elements = stacked.map(({ dtype }) => ({ element_dtype: { type: dtype } }));
  const lists = stacked.map(({ shape }, i) => block.op('TensorListReserve', [shape, length], elements[i]));
  const last = addWhile(
    block,
    [...initial, ...lists],
    (own, _, turn) => own.op('Less', [turn, length]),
    (own, state, turn) => {
      const index = reverse ? own.op('Sub', [length - 1, turn]) : turn;
      const slices = xs.map((x) => own.op('GatherV2', [x, index, 0]));
      return step(own, [...state.slice(0, carried), ...slices], index).map((result, i) =>
        i < carried ? result : own.op('TensorListSetItem', [state[i], index, result]),
      );
    },
  );
  return last.map((x, i) =>
    i < carried ? x : block.op('TensorListStack', [x, stacked[i - carried].shape], elements[i - carried]),
  );
}
