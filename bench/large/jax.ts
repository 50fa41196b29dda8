// The large rows in jax-js, under jit. An op consumes its arguments, unless they are passed by `.ref`.

import * as jax from '@jax-js/jax';
import { lax, nn, numpy as np } from '@jax-js/jax';
import { transposed } from '../workloads/data.js';
import { EPSILON, LEARNING_RATE } from '../workloads/rows.js';
import { arrayOf, HEAD_DEPTH, RESNET_STRIDES, type Computed, type Row, type Trained } from './rows.js';
import type { Trial } from './trial.js';

type Work = (inputs: np.Array[], row: Row) => np.Array[];

/** It takes its weights from the front of the list, and gives a row of logits for each label. */
type Model = (x: np.Array, weights: np.Array[]) => np.Array;

/** It takes channels first, and heads after the tokens. */
function upload({ work, inputs }: Row, index: number): np.Array {
  const array = arrayOf(inputs[index], index);
  const isFilter = inputs[index].scale !== undefined;
  const axes = work.startsWith('attention') ? [0, 2, 1, 3] : isFilter ? [3, 2, 0, 1] : [0, 3, 1, 2];
  const { data, shape } = array.shape.length === 4 ? transposed(array, axes) : array;
  return np.array(data, { shape });
}

function convolve(x: np.Array, filter: np.Array, stride: number): np.Array {
  const margin: [number, number] = [filter.shape[2] >> 1, filter.shape[2] >> 1];
  return lax.conv(x, filter, [stride, stride], [margin, margin]);
}

const conv: Work = ([x, filter], { stride }) => [convolve(x, filter, stride!)];
const attention: Work = ([q, k, v]) => [nn.dotProductAttention(q, k, v, { isCausal: true })];

const withGradients =
  (work: Work): Work =>
  (inputs, row) => {
    const [y, backward] = jax.vjp((...xs: np.Array[]) => work(xs, row)[0], inputs.slice(0, -1));
    const gradients = backward(inputs.at(-1)!);
    backward.dispose();
    return [y, ...gradients];
  };

const WORK: Record<Computed, Work> = {
  matmul: ([a, b]) => [np.matmul(a, b)],
  conv,
  'conv-gradients': withGradients(conv),
  attention,
  'attention-gradients': withGradients(attention),
  add: ([a, b]) => [a.add(b)],
  softmax: ([x]) => [nn.softmax(x)],
};

const resnet: Model = (images, weights) => {
  const unit = (x: np.Array, stride: number): np.Array => {
    const [filter, scale, offset] = weights.splice(0, 3);
    const y = nn.standardize(convolve(x, filter, stride), [0, 2, 3], { epsilon: EPSILON });
    return y.mul(scale.reshape([-1, 1, 1])).add(offset.reshape([-1, 1, 1]));
  };
  // Its pooling has no padding, and after a ReLU zeros do as well.
  const padded = np.pad(nn.relu(unit(images, 2)), [[0, 0], [0, 0], [1, 1], [1, 1]]); // prettier-ignore
  let x = lax.reduceWindow(padded, np.max, [3, 3], [2, 2]);
  for (const stride of RESNET_STRIDES)
    x = nn.relu(unit(nn.relu(unit(x.ref, stride)), 1).add(stride > 1 ? unit(x, stride) : x));
  return np.dot(x.mean([2, 3]), weights[0]).add(weights[1]);
};

const gpt: Model = (ids, [ofToken, ofPosition, ...weights]) => {
  const [split, width] = [[...ids.shape, -1, HEAD_DEPTH], ofToken.shape[1]];
  const dense = (x: np.Array): np.Array => np.dot(x, weights.shift()!).add(weights.shift()!);
  const norm = (x: np.Array): np.Array =>
    nn.standardize(x, -1, { epsilon: EPSILON }).mul(weights.shift()!).add(weights.shift()!);
  let x = np.take(ofToken.ref, ids, 0).add(ofPosition).reshape([-1, width]);
  while (weights.length > 2) {
    const h = norm(x.ref);
    const [q, k, v] = [h.ref, h.ref, h].map((each) => dense(each).reshape(split));
    x = x.add(dense(nn.dotProductAttention(q, k, v, { isCausal: true }).reshape([-1, width])));
    x = x.add(dense(nn.gelu(dense(norm(x.ref)), { approximate: true })));
  }
  return np.dot(norm(x), ofToken.transpose());
};

const MODELS: Record<Trained, Model> = { resnet, gpt };

/** Gives the loss, and then the updated weights. */
const training =
  (model: Model): Work =>
  ([examples, labels, ...weights]) => {
    const lossOf = (current: np.Array[], x: np.Array, ids: np.Array): np.Array => {
      const logs = nn.logSoftmax(model(x, [...current]));
      const [count, classes] = logs.shape;
      return logs
        .mul(nn.oneHot(ids.reshape([-1]), classes))
        .sum()
        .mul(-1 / count);
    };
    const [loss, gradients] = jax.valueAndGrad(lossOf)(jax.tree.ref(weights), examples, labels);
    return [loss, ...weights.map((weight, i) => weight.sub(gradients[i].mul(LEARNING_RATE)))];
  };

export function jaxTrial(row: Row): Trial {
  const model = row.work in MODELS ? MODELS[row.work as Trained] : undefined;
  const inputs = row.inputs.map((_, index) => upload(row, index));
  const work = model ? training(model) : WORK[row.work as Computed];
  const compiled = jax.jit((xs: np.Array[]) => work(xs, row));
  function run(): np.Array[] {
    const outputs = compiled(jax.tree.ref(inputs));
    if (model) jax.tree.dispose(inputs.splice(2, Infinity, ...outputs.splice(1)));
    return outputs;
  }
  return {
    async step(): Promise<void> {
      const outputs = Array.from({ length: row.repeats }, run);
      // It only submits the work, so the wait is the queue's.
      await jax.blockUntilReady([outputs, inputs]);
      await jax.getWebGPUDevice().queue.onSubmittedWorkDone();
      jax.tree.dispose(outputs);
    },
    norms: () => Promise.all(run().map(async (y) => Math.sqrt((await np.square(y).sum().data())[0]))),
    dispose(): void {
      jax.tree.dispose(inputs);
      compiled.dispose();
    },
  };
}
