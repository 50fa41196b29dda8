// Sums a tensor up on the device, so that only what is shown is read.

import * as gw from 'gradwire';
import type { TensorView } from '../messages.js';

const TABLE_SIDE = 8;
const HEAT_MAP_SIDE = 256;

const POSITIVE = [0.93, 0.45, 0.1];
const NEGATIVE = [0.3, 0.45, 0.95];
const NOT_FINITE = [0.9, 0.1, 0.7, 1];

/** A vector is one row, and a scalar one cell. */
function firstMatrix(x: gw.Tensor): gw.Tensor {
  const [rows, columns] = [1, 1, ...x.shape].slice(-2);
  return x.reshape([-1, columns]).slice([0, 0], [rows, columns]);
}

/** The sign gives the colour, and the size how opaque it is. */
function coloursOf(matrix: gw.Tensor): gw.Tensor {
  const strides = matrix.shape.map((size) => Math.ceil(size / HEAT_MAP_SIDE));
  const cells = matrix.stridedSlice([0, 0], matrix.shape, strides).toFloat().expandDims(2);
  const sizes = gw.where(cells.isFinite(), cells.abs(), 0);
  const opacity = sizes.divNoNan(sizes.max());
  const colours = gw.concat([gw.where(cells.less(0), NEGATIVE, POSITIVE), opacity], 2);
  return gw.where(cells.isFinite(), colours, NOT_FINITE);
}

async function heatMapOf(x: gw.Tensor): Promise<ImageBitmap> {
  const canvas = new OffscreenCanvas(1, 1);
  const colours = gw.tidy(() => coloursOf(firstMatrix(x)));
  await gw.browser.draw(colours, canvas).finally(() => colours.dispose());
  return canvas.transferToImageBitmap();
}

/** It reads at once, so the tensor may be assigned or disposed afterwards. */
export async function viewOfTensor(name: string, x: gw.Tensor): Promise<TensorView> {
  const head = { kind: 'tensor', name, dtype: x.dtype, shape: x.shape } as const;
  if (x.size === 0) return { ...head, corner: [], nonFinite: 0 };

  const [rows, columns] = [1, 1, ...x.shape].slice(-2).map((size) => Math.min(size, TABLE_SIDE));
  const reading = gw.read(() => {
    const finite = x.isFinite();
    const isFloat = x.dtype === 'float32';
    return {
      cells: firstMatrix(x).slice([0, 0], [rows, columns]),
      least: (isFloat ? gw.where(finite, x, Infinity) : x.toInt()).min(),
      most: (isFloat ? gw.where(finite, x, -Infinity) : x.toInt()).max(),
      nonFinite: finite.logicalNot().sum(),
    };
  });
  const drawing = x.rank >= 2 ? heatMapOf(x) : undefined;
  const [{ cells, least, most, nonFinite }, heatMap] = await Promise.all([reading, drawing]);

  const corner = Array.from({ length: rows }, (_, row) => [
    ...cells.slice(row * columns, (row + 1) * columns),
  ]);
  const range = nonFinite[0] < x.size ? ([least[0], most[0]] as const) : undefined;
  return { ...head, corner, range, nonFinite: nonFinite[0], heatMap };
}
