// The backdrop: the strength of gravity, computed and drawn as a tensor.

import * as gw from 'gradwire';
import { gravity } from './physics.js';
import { SIZE } from './world.js';

const PIXELS_PER_UNIT = 640;
const [WIDTH, HEIGHT] = SIZE.map((side) => side * PIXELS_PER_UNIT);

/** It rises by 1 from each contour to the next. */
const levelAt = (points: gw.Tensor): gw.Tensor => gravity(points).norm(2, 1, true).add(0.15).log().mul(5);

function picture(): gw.Tensor {
  const grid = gw.meshgrid(gw.range(0, WIDTH), gw.range(0, HEIGHT));
  const points = gw.stack(grid, 2).reshape([-1, 2]).div(PIXELS_PER_UNIT);
  const { value: level, grad } = gw.valueAndGrad(levelAt)(points);

  // Dividing by the slope makes every contour equally thin.
  const slope = grad.norm(2, 1, true).div(PIXELS_PER_UNIT).add(1e-6);
  const pixelsAway = level.sub(level.round()).div(slope);
  const contours = pixelsAway.square().mul(-1.5).exp();

  // Blue lights up in a weak field, red in a stronger one, green last.
  const glow = level.sub([6.5, 11, 2]).mul([0.42, 0.36, 0.27]).sigmoid();
  const colours = glow.mul([0.75, 0.62, 0.5]).add([0.02, 0.03, 0.05]);
  const lines = contours.mul(colours.mul(0.3).add([0.04, 0.07, 0.1]));
  return colours.add(lines).reshape([HEIGHT, WIDTH, 3]);
}

export function drawField(canvas: HTMLCanvasElement): Promise<void> {
  const pixels = gw.tidy(picture);
  return gw.browser.draw(pixels, canvas).finally(() => pixels.dispose());
}
