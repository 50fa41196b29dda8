// Small classifiers of three classes, for the tests of saveModel.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { noise, range } from '../support/values.js';

const variablesOf = (...shapes) => shapes.map((shape, i) => gw.variable(noise(shape, i + 1).tensor.mul(0.5)));

const labelsOf = (size) =>
  gw.tensor(
    range(size).map((i) => i % 3),
    [size],
    'int32',
  );

export function mlp() {
  const variables = variablesOf([6, 8], [8], [8, 3], [3]);
  const [w1, b1, w2, b2] = variables;
  const predict = (x) => x.matMul(w1).add(b1).relu().matMul(w2).add(b2);
  return { predict, variables, batchOf: (size) => [noise([size, 6]).tensor, labelsOf(size)] };
}

export function cnn() {
  const variables = variablesOf([3, 3, 2, 4], [4], [3, 3, 4, 1], [16, 3]);
  const [filter, bias, depthwise, dense] = variables;
  const predict = (x) => {
    const pooled = x.conv2d(filter, 1, 'same').add(bias).relu().maxPool(2, 2, 'valid');
    return pooled
      .depthwiseConv2d(depthwise, 1, 'same')
      .tanh()
      .avgPool(2, 2, 'same')
      .reshape([-1, 16])
      .matMul(dense);
  };
  return { predict, variables, batchOf: (size) => [noise([size, 7, 8, 2]).tensor, labelsOf(size)] };
}

export function attentionBlock() {
  const variables = variablesOf([11, 12], [12], [12], [12, 36], [12, 3]);
  const [embedding, gain, offset, projection, head] = variables;
  const predict = (tokens) => {
    const x = embedding.gather(tokens);
    const heads = (part) => part.reshape([-1, 5, 2, 6]).transpose([0, 2, 1, 3]);
    const [q, k, v] = gw.layerNorm(x, gain, offset).matMul(projection).split(3, -1).map(heads);
    const attended = gw.attention(q, k, v, { causal: true }).transpose([0, 2, 1, 3]).reshape(x.shape);
    return gw.gelu(x.add(attended)).mean(1).matMul(head);
  };
  const tokensOf = (size) =>
    gw.tensor(
      range(size * 5).map((i) => (i * i + 3 * i) % 11),
      [size, 5],
      'int32',
    );
  return { predict, variables, batchOf: (size) => [tokensOf(size), labelsOf(size)] };
}

export async function trained(model) {
  const optimizer = adam({ learningRate: 0.01 });
  const [x, labels] = model.batchOf(9);
  const loss = () => gw.sparseSoftmaxCrossEntropyWithLogits(labels, model.predict(x)).mean();
  for (let step = 0; step < 10; step++) optimizer.minimize(loss, model.variables).dispose();
  await gw.sync();
  return model;
}
