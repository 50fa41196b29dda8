// Compiles only if the declarations are found, and are not `any`.

import * as gw from 'gradwire';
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

export const value: Promise<number> = loss.item();
export const started: Promise<gw.EngineInfo> = gw.init({ worker: '/worker.js' });
export const threads: Promise<number> = gw.createDevice('cpu').then((info) => info.threads);
export const moved: gw.Tensor = gw.withDevice('cpu', () => weights.to('webgpu'));
export const gradients = new gw.GradientTape().gradient(loss, { weights });

export function sizeOfProduct(): number {
  using product = weights.mul(2);
  return product.size;
}

// @ts-expect-error A method keeps its op's parameters.
weights.matMul();
// @ts-expect-error There is no such dtype.
gw.cast(weights, 'float64');
// @ts-expect-error There is no such device.
weights.to('tpu');
// @ts-expect-error An option keeps its type.
adam({ learningRate: 'fast' });
// @ts-expect-error What is internal is not declared.
export const handle = loss.handle;
