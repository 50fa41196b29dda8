import * as gw from 'gradwire';
import { show, showGraph } from 'playground';

const x = gw.tensor([1, 2, -3, 4, -5, 6], [2, 3]);
const w = gw.tensor([1, 0, 2, -1, 1, 1], [3, 2]);
const loss = (w) => x.matMul(w).square().sum();

// A tape records the ops, and then goes back through them.
const tape = new gw.GradientTape();
tape.watch(w);
const value = tape.record(() => loss(w));
show({ value, gradient: tape.gradient(value, w) });

// grad gives the same as a function, which has a graph.
const gradientOfLoss = (w) => gw.grad(loss)(w);
showGraph(gradientOfLoss, w);
