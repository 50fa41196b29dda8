// One training step, which takes both entries of the package, the tape, the worker and a device.

import * as gw from 'gradwire';
import { sgd } from 'gradwire/nn';

export async function fit(device) {
  const make = () => gw.variable([1, 2]);
  const weights = device ? gw.withDevice(device, make) : make();
  const loss = sgd({ learningRate: 0.25 }).minimize(() => weights.sub([3, 6]).square().sum(), [weights]);
  return JSON.stringify({ loss: await loss.item(), weights: await weights.array() });
}
