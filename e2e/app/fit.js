// One training step, which takes both entries of the package, the tape, the worker and the device.

import * as gw from 'gradwire';
import { sgd } from 'gradwire/nn';

export async function fit() {
  const weights = gw.variable(gw.tensor([1, 2]));
  const loss = sgd({ learningRate: 0.25 }).minimize(() => weights.sub([3, 6]).square().sum(), [weights]);
  return JSON.stringify({ loss: await loss.item(), weights: await weights.array() });
}
