// TensorFlow.js's single steps of a recurrent network. `gradwire/nn` has whole layers.

import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { checkFunction, listOf } from '../protocol/arguments.js';
import { concat } from './joining.js';

/** One step of an LSTM, which gives the next `[c, h]`. The kernel's columns are the input gate, the candidate, and the forget and output gates. */
export const basicLSTMCell = op(
  'basicLSTMCell',
  (
    forgetBias: TensorLike,
    lstmKernel: TensorLike,
    lstmBias: TensorLike,
    data: TensorLike,
    c: TensorLike,
    h: TensorLike,
  ): [Tensor, Tensor] => {
    const [write, candidate, keep, read] = concat([data, h], 1).matMul(lstmKernel).add(lstmBias).split(4, 1);
    const memory = write.sigmoid().mul(candidate.tanh()).add(keep.add(forgetBias).sigmoid().mul(c));
    return [memory, memory.tanh().mul(read.sigmoid())];
  },
);

export type LstmCell = (data: Tensor, c: Tensor, h: Tensor) => readonly [Tensor, Tensor];

/** One step of stacked cells, each of which takes the last one's output. It gives the next `[c, h]`, as two lists. */
export const multiRNNCell = op(
  'multiRNNCell',
  (
    lstmCells: readonly LstmCell[],
    data: TensorLike,
    c: readonly TensorLike[],
    h: readonly TensorLike[],
  ): [Tensor[], Tensor[]] => {
    const cells = listOf('the cells', lstmCells);
    const [memories, outputs] = [c, h].map((states, i) =>
      listOf('ch'[i], states, cells.length).map((x) => asTensor(x)),
    );
    cells.forEach((cell, i) => {
      checkFunction(cell);
      [memories[i], outputs[i]] = cell(outputs[i - 1] ?? asTensor(data), memories[i], outputs[i]);
    });
    return [memories, outputs];
  },
);
