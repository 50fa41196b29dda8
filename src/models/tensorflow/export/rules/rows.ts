// Softmax, cross-entropy and normalisation, which work along the last axis.

import type { Block, Value } from '../block.js';
import { checkedIndices } from './indexing.js';
import { KEEP_AXES, type Rules } from './rule.js';

/** TensorFlow's own Softmax is avoided. With oneDNN, as on most processors, it loses a NaN and takes only five axes. */
function softmax(block: Block, x: Value): Value {
  const weights = block.op('Exp', [block.op('Sub', [x, block.op('Max', [x, [-1]], KEEP_AXES)])]);
  return block.op('RealDiv', [weights, block.op('Sum', [weights, [-1]], KEEP_AXES)]);
}

export const rowRules: Rules<'Softmax' | 'LogSoftmax' | 'CrossEntropy' | 'Normalize'> = {
  Softmax: ([x], { block }) => softmax(block, x),

  LogSoftmax: ([x], { block }) => block.op('LogSoftmax', [x]),

  CrossEntropy([logits, labels], { block, shapes: [shape] }, { ignoreLabel }) {
    const last = shape.length - 1;
    const isIgnored = ignoreLabel === undefined ? undefined : block.op('Equal', [labels, ignoreLabel]);
    const counted = (x: Value, flags = isIgnored): Value => (flags ? block.op('SelectV2', [flags, 0, x]) : x);
    const perRow = shape.with(last, 1);
    const classes = counted(labels);
    const picked = block.op(
      'GatherV2',
      [block.op('LogSoftmax', [logits]), block.op('Reshape', [classes, perRow]), last],
      { batch_dims: last },
    );
    const loss = block.op('Neg', [block.op('Reshape', [picked, shape.slice(0, last)])]);
    const wanted = block.op(
      'OneHot',
      [checkedIndices(block, classes, shape[last], 'a label is out of range:'), shape[last], 1, 0],
      { T: { type: 'float32' } },
    );
    const slope = block.op('Sub', [softmax(block, logits), wanted]);
    return [counted(loss), counted(slope, isIgnored && block.op('Reshape', [isIgnored, perRow]))];
  },

  Normalize([x, gain, offset], { block, outputs }, { epsilon, centered }) {
    const meanOf = (rows: Value): Value => block.op('Mean', [rows, [-1]], KEEP_AXES);
    const rough = meanOf(x);
    // The second pass restores the digits that a row far from zero loses in the first.
    const mean = centered
      ? block.op('AddV2', [rough, meanOf(block.op('Sub', [x, rough]))])
      : block.op('Fill', [outputs[1].shape, block.scalar(0, 'float32')]);
    const distances = centered ? block.op('Sub', [x, mean]) : x;
    const inverse = block.op('Rsqrt', [
      block.op('AddV2', [meanOf(block.op('Square', [distances])), epsilon]),
    ]);
    const scaled = block.op('Mul', [block.op('Mul', [distances, inverse]), gain]);
    return [offset ? block.op('AddV2', [scaled, offset]) : scaled, mean, inverse];
  },
};
