// Compiles only if the declarations are found, and are not `any`.

import * as gw from 'gradwire';
import { connectCluster, connectRemote, dataParallel } from 'gradwire/cluster';
import { loadWeights, openWeights, saveCheckpoint } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { adam, type AdamOptions } from 'gradwire/nn';

const options: AdamOptions = { learningRate: 0.1 };
const weights = gw.variable(gw.tensor([[1, 2]]));
const loss: gw.Tensor = adam(options).minimize(
  () =>
    weights
      .matMul([[1], [2]])
      .relu()
      .sum(),
  [weights],
);

export const loaded: Promise<Record<string, gw.Tensor>> = loadWeights('w.npz', { filter: /kernel/ });
export const listed: Promise<gw.Shape> = openWeights(new Uint8Array()).then(
  ({ entries }) => entries[0].shape,
);
export const saved: Promise<void> = saveCheckpoint('mem://run', {
  variables: { weights },
  optimizer: adam(),
});

class Residual extends nn.Module {
  readonly inner = nn.sequential([nn.dense(2, 2), gw.relu, nn.dropout(0.1)]);

  protected forward(x: gw.Tensor, options: nn.CallOptions): gw.Tensor {
    return x.add(this.inner.call(x, options));
  }
}

export const accuracy: Promise<number> = nn
  .fit(
    nn.sequential({ block: new Residual(), logits: nn.dense(2, 3) }),
    { x: [[1, 2]], y: [0] },
    {
      loss: nn.losses.crossEntropy,
      metrics: { accuracy: nn.metrics.accuracy },
      optimizer: nn.adamW({ learningRate: nn.schedules.cosine(0.1, 10) }),
    },
  )
  .then(([{ training }]) => training.accuracy);

export const value: Promise<number> = loss.item();
export const started: Promise<gw.EngineInfo> = gw.init({ worker: '/worker.js' });
export const threads: Promise<number> = gw.createDevice('cpu').then((info) => info.threads);
export const moved: gw.Tensor = gw.withDevice('cpu', () => weights.to('webgpu'));
export const gradients = new gw.GradientTape().gradient(loss, { weights });

export function sizeOfProduct(): number {
  using product = weights.mul(2);
  return product.size;
}

export const step = gw.jit((x: gw.Tensor, scale: number) => ({ loss: x.mul(weights).mul(scale).sum() }));
export const stepped: gw.Tensor = step(Float32Array.of(1, 2), 3).loss;
export const compiled: Promise<void> = step.compile([loss, 3], {
  onProgress: ({ done, total }) => done / total,
});
export const slope = gw.grad(gw.jit(gw.square, { passes: { fusion: false } }));
export const slopeAtTwo: gw.Tensor = gw.valueAndGrad(gw.square)(2).grad;
export const nestedSlope: { w: gw.Tensor } = gw.grad(({ w }: { w: gw.Tensor }) => w.sum())({ w: loss });
export const clipped: gw.Tensor = gw.cond(
  loss.greater(0),
  () => loss,
  () => 0,
);
export const turns: gw.Tensor = gw.whileLoop(
  ({ x }) => x.less(9),
  ({ x, n }) => ({ x: x.mul(2), n: n.add(1) }),
  { x: loss, n: 0 },
).n;
export const [[position], path] = gw.scan(([x, v]) => [[x.add(v), v], { x }], [0, 1], null, { length: 9 });
export const ends: gw.Tensor = position.add(path.x);
export const sums: gw.Tensor = gw.scan((sum, x) => [sum.add(x), sum], 0, [1, 2, 3])[1];
export const dot: gw.Tensor = gw.scan((sum, [a, b]) => [sum.add(a.mul(b))], 0, [
  Float32Array.of(1),
  Float32Array.of(2),
])[0];

export function traceOnce(): number {
  using negate = gw.jit(gw.neg);
  negate(loss);
  return negate.traceCount;
}

// @ts-expect-error A jitted function keeps its parameters.
step(loss, 'three');
// @ts-expect-error And its result.
export const lost = step(loss, 3).lost;
// @ts-expect-error A scan keeps the nesting of its state.
export const missing = gw.scan((state) => [state], { x: 0 }, [1])[0].y;
// @ts-expect-error There is no such pass.
gw.jit(gw.neg, { passes: { magic: false } });
// @ts-expect-error A method keeps its op's parameters.
weights.matMul();
// @ts-expect-error There is no such dtype.
gw.cast(weights, 'float128');
// @ts-expect-error There is no such device.
weights.to('tpu');
// @ts-expect-error An option keeps its type.
adam({ learningRate: 'fast' });
// @ts-expect-error What is internal is not declared.
export const handle = loss.handle;

export const far: Promise<gw.Tensor> = connectRemote('remote:gpu', 'ws://localhost:8470', {
  token: 'secret',
}).then(({ name }) => loss.to(name));
export const shared: Promise<gw.Tensor> = connectCluster('localhost:2222').then((cluster) => {
  const mean = dataParallel(cluster.tasks, (x: gw.Tensor) => x.mean());
  return cluster.jit((x: gw.Tensor) => mean(x))(Float32Array.of(1, 2));
});
