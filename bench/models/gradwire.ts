import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import type { Runner } from './runner.js';

export const describe = gw.init;

export const run: Runner = async (url, { inputs, state }, setup) => {
  const [, model] = await Promise.all([gw.init(setup), loadModel(url)]);
  const arrays = Object.entries(inputs());
  let carried: gw.Tensor | undefined;
  return async () => {
    const [first, next] = gw.tidy(() => {
      const tensors = arrays.map(([name, { data, shape }]) => [
        name,
        (name === state?.[1] && carried) || gw.tensor(data, shape),
      ]);
      const outputs = model.run(Object.fromEntries(tensors));
      return [Object.values(outputs)[0], state && outputs[state[0]]] as const;
    });
    carried?.dispose();
    carried = next;
    using result = first;
    return (await result.data()) as Float32Array;
  };
};
