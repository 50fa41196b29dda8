import * as gw from 'gradwire';
import { show } from 'playground';

// A column and a row broadcast to a matrix.
const counts = gw.range(1, 6, 1, 'int32');
const products = counts.expandDims(1).mul(counts);
show({ products, isEven: products.mod(2).equal(0) });

const axis = gw.linspace(-12, 12, 128);
const radius = axis.square().expandDims(1).add(axis.square()).sqrt();
show({ ripple: radius.cos().div(radius.add(3)) });

// Ops return at once. Only reading waits.
console.log('The sum is', await products.sum().item());
