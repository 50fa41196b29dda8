// The large rows in Gradwire, under jit.

import * as gw from 'gradwire';
import { sgd } from 'gradwire/nn';
import { lossOf, upload, uploadVariable } from '../engines/gradwire.js';
import { EPSILON, LEARNING_RATE } from '../workloads/rows.js';
import { arrayOf, HEAD_DEPTH, RESNET_STRIDES, type Computed, type Row, type Trained } from './rows.js';
import type { Trial } from './trial.js';

type Work = (inputs: gw.Tensor[], row: Row) => gw.Tensor[];

/** It takes its weights from the front of the list. */
type Model = (x: gw.Tensor, weights: gw.Tensor[]) => gw.Tensor;

const convolve = (x: gw.Tensor, filter: gw.Tensor, stride: number): gw.Tensor =>
  x.conv2d(filter, stride, filter.shape[0] >> 1);

const conv: Work = ([x, filter], { stride }) => [convolve(x, filter, stride!)];
const attention: Work = ([q, k, v]) => [gw.attention(q, k, v, { causal: true })];

const withGradients =
  (work: Work): Work =>
  (inputs, row) => {
    const { value, grads } = gw.valueAndGrads((...xs: gw.Tensor[]) => work(xs, row)[0])(
      inputs.slice(0, -1),
      inputs.at(-1),
    );
    return [value, ...grads];
  };

const WORK: Record<Computed, Work> = {
  matmul: ([a, b]) => [a.matMul(b)],
  conv,
  'conv-gradients': withGradients(conv),
  attention,
  'attention-gradients': withGradients(attention),
  add: ([a, b]) => [a.add(b)],
  softmax: ([x]) => [x.softmax()],
};

const resnet: Model = (images, weights) => {
  const unit = (x: gw.Tensor, stride: number): gw.Tensor => {
    const [filter, scale, offset] = weights.splice(0, 3);
    const y = convolve(x, filter, stride);
    const { mean, variance } = y.moments([0, 1, 2]);
    return y.batchNorm(mean, variance, offset, scale, EPSILON);
  };
  let x = unit(images, 2).relu().maxPool(3, 2, 1);
  for (const stride of RESNET_STRIDES)
    x = unit(unit(x, stride).relu(), 1)
      .add(stride > 1 ? unit(x, stride) : x)
      .relu();
  return x.mean([1, 2]).matMul(weights[0]).add(weights[1]);
};

const gpt: Model = (ids, [ofToken, ofPosition, ...weights]) => {
  const dense = (x: gw.Tensor): gw.Tensor => x.matMul(weights.shift()!).add(weights.shift()!);
  const norm = (x: gw.Tensor): gw.Tensor =>
    gw.layerNorm(x, weights.shift(), weights.shift(), { epsilon: EPSILON });
  const heads = (x: gw.Tensor): gw.Tensor =>
    dense(x)
      .reshape([...ids.shape, -1, HEAD_DEPTH])
      .transpose([0, 2, 1, 3]);
  let x = ofToken.gather(ids).add(ofPosition);
  while (weights.length > 2) {
    const h = norm(x);
    const mixed = gw.attention(heads(h), heads(h), heads(h), { causal: true });
    x = x.add(dense(mixed.transpose([0, 2, 1, 3]).reshape(x.shape)));
    x = x.add(dense(dense(norm(x)).gelu({ approximate: true })));
  }
  return norm(x).matMul(ofToken, false, true);
};

const MODELS: Record<Trained, Model> = { resnet, gpt };

export function gradwireTrial(row: Row): Trial {
  const model = row.work in MODELS ? MODELS[row.work as Trained] : undefined;
  const arrays = row.inputs.map(arrayOf);
  const weights = model ? arrays.splice(2).map(uploadVariable) : [];
  const inputs = arrays.map(upload);
  const optimizer = sgd({ learningRate: LEARNING_RATE });
  const run = gw.jit((xs: gw.Tensor[]) =>
    model
      ? [optimizer.minimize(() => lossOf(model(xs[0], [...weights]), xs[1]), weights)]
      : WORK[row.work as Computed](xs, row),
  );
  return {
    async step(): Promise<void> {
      // `sync` computes every value that is still held.
      const outputs = Array.from({ length: row.repeats }, () => run(inputs));
      await gw.sync();
      gw.dispose(outputs);
    },
    norms() {
      const norms = gw.tidy(() => run(inputs).map((y) => y.square().sum().sqrt()));
      return Promise.all(norms.map(async (norm) => (await norm.data())[0] as number)).finally(() =>
        gw.dispose(norms),
      );
    },
    dispose: (): void => gw.dispose([run, optimizer, inputs, weights]),
  };
}
