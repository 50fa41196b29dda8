// The primitive behind the first kernel of each half of a decoder's layer. See text/normed-products.ts.

import { primitive } from '../core/primitive.js';
import { concat } from './joining.js';

export const NormedProducts = primitive('NormedProducts', {
  composite([x, gain, ...weights], { epsilon, isGated }) {
    const normed = x.rmsNorm(gain, { epsilon });
    const products = weights.map((weight) => normed.matMul(weight, false, true));
    return isGated ? products[0].silu().mul(products[1]) : concat(products, -1);
  },
});
