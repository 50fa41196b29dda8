// Pools, over inputs whose last axis is the channels.

import { checkRank } from '../../core/operands.js';
import type { Extent } from '../../ops/windows.js';
import { optionsOf } from '../../protocol/arguments.js';
import { indicesUpTo } from '../../protocol/shape.js';
import type { Layer } from '../module.js';
import { stateless } from './basic.js';
import { windowOf, type WindowOptions } from './convolution.js';

type Make = (size?: Extent | null, options?: WindowOptions | null) => Layer;

function pool(kind: 'maxPool' | 'avgPool', axes: 1 | 2 | 3): Make {
  return (extent, options) =>
    stateless(`${kind}${axes}d`, () => {
      const { size, strides, padding } = windowOf(axes, extent ?? 2, {
        strides: extent ?? 2,
        ...optionsOf(options, ['strides', 'padding']),
      });
      return (x) => {
        checkRank('the input', x, axes + 2);
        if (axes > 1) return x[axes === 2 ? kind : (`${kind}3d` as const)](size, strides, padding);
        const rows = x.expandDims(1);
        return rows[kind]([1, ...size], [1, ...strides], padding).squeeze([1]);
      };
    });
}

/** The largest of each window, whose default size is 2. */
export const maxPool1d: Make = pool('maxPool', 1);
export const maxPool2d: Make = pool('maxPool', 2);
export const maxPool3d: Make = pool('maxPool', 3);

/** The mean of each window, whose default size is 2. */
export const avgPool1d: Make = pool('avgPool', 1);
export const avgPool2d: Make = pool('avgPool', 2);
export const avgPool3d: Make = pool('avgPool', 3);

const overAll = (name: string, reduction: 'mean' | 'max'): Layer =>
  stateless(
    name,
    () => (x) => x[reduction](indicesUpTo(checkRank('the input', x, 3, Infinity).rank - 1).slice(1)),
  );

/** The mean over every axis between the batch and the channels. */
export const globalAvgPool = (): Layer => overAll('globalAvgPool', 'mean');

/** The largest over every axis between the batch and the channels. */
export const globalMaxPool = (): Layer => overAll('globalMaxPool', 'max');
