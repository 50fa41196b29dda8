import * as gw from 'gradwire';
import { show, showGraph } from 'playground';

// jit runs the same passes before it hands a graph to the device,
// which then fuses the arithmetic that is left into few kernels.
function wasteful(x) {
  x.sin(); // Nothing needs it.
  const same = x.transpose().transpose().mul(1); // These cancel.
  return same.exp().add(x.exp()); // One exp is enough.
}

const x = gw.eye(3);
showGraph(wasteful, x);
show({ result: gw.jit(wasteful)(x) });
