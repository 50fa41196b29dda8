import * as gw from 'gradwire';
import { show } from 'playground';

// Gradients nest, to any order.
const cube = (x) => x.pow(3);
const x = gw.tensor([-2, -1, 0, 1, 2]);
show({ x, first: gw.grad(cube)(x), second: gw.grad(gw.grad(cube))(x) });

// The energy of a chain of springs ties each point to its neighbours.
const energy = (y) => y.slice(1).sub(y.slice(0, 7)).square().sum();
show({ hessian: gw.hessian(energy)(gw.zeros([8])) });

const softmax = (logits) => logits.softmax();
show({ jacobian: gw.jacobian(softmax)(gw.zeros([4])) });
