// One training step and a round trip through a file, which take the package's entries, its lazy chunks and a device.

import * as gw from 'gradwire';
import { loadWeights, serializeWeights } from 'gradwire/io';
import { sgd } from 'gradwire/nn';

export async function fit(device) {
  const make = () => gw.variable([1, 2]);
  const weights = device ? gw.withDevice(device, make) : make();
  const loss = sgd({ learningRate: 0.25 }).minimize(() => weights.sub([3, 6]).square().sum(), [weights]);
  const loaded = await loadWeights(await serializeWeights({ weights }, { format: 'npz' }));
  return JSON.stringify({ loss: await loss.item(), weights: await loaded.weights.array() });
}
