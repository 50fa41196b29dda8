// Paints which pixels an output depends on most. The gradient goes back through the model as its file has it.

import * as gw from 'gradwire';

/** `scoreOf` takes pixels as [height, width, channels]. Gives RGBA from 0 to 1, to lay over the picture. */
export function saliency(scoreOf: (pixels: gw.Tensor) => gw.Tensor, pixels: gw.Tensor): gw.Tensor {
  return gw.tidy(() => {
    const slopes = gw.grad(scoreOf)(pixels).abs().max(2, true);

    // One pixel's slope is noisy, and a few are far above the rest.
    const blur = 2 * Math.round(pixels.shape[0] / 100) + 1;
    const smooth = slopes.avgPool(blur, 1, 'same');
    const top = smooth
      .flatten()
      .topk(Math.ceil(smooth.size / 100))
      .values.min();
    const heat = smooth.div(top.maximum(1e-30)).minimum(1);

    // From a dark veil through red to yellow.
    const [red, green] = [heat.mul(2).minimum(1), heat.mul(2).sub(1).maximum(0)];
    return gw.concat([red, green.mul(0.9), heat.zerosLike(), heat.mul(0.5).add(0.4)], 2);
  });
}
