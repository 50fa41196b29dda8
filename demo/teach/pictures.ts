// From anything that a page can show to the network's input.

import * as gw from 'gradwire';

export const SIDE = 48;

/** The RGB bytes of a square. It stays on the page, so it outlives a device. */
export type Pixels = Uint8Array;

/** [count, 48, 48, 3], from 0 to 1. */
export const batchOf = (pictures: Pixels[]): gw.Tensor =>
  gw.tidy(() => gw.tensor(pictures, null, 'float32').reshape([-1, SIDE, SIDE, 3]).div(255));

/** The middle square of an image or a video frame. */
export function capture(source: ImageBitmap | HTMLVideoElement): Promise<Pixels> {
  return gw.read(() => {
    const pixels = gw.browser.fromPixels(source, 4);
    const [height, width] = pixels.shape;
    const side = Math.min(height, width);
    const corner = [(height - side) >> 1, (width - side) >> 1, 0];
    const square = pixels.slice(corner, [side, side, 4]).div(255);

    // What is transparent becomes white, as on paper.
    const [colour, alpha] = square.split([3, 1], 2);
    const opaque = colour.sub(1).mul(alpha).add(1);

    // Resizing alone would skip most pixels. The mean counts them all.
    const block = Math.ceil(side / SIDE);
    const size = [block * SIDE, block * SIDE];
    const small = opaque.resizeBilinear(size, false, true).avgPool(block, block, 'valid');
    return small.mul(255).round().cast('uint8');
  }) as Promise<Pixels>;
}

/** Shifts, zooms and lights each picture of a batch in a random way. */
export function jitter(batch: gw.Tensor): gw.Tensor {
  const [count] = batch.shape;
  const margins = gw.randomUniform([count, 4], 0, 0.15);
  const boxes = margins.mul([1, 1, -1, -1]).add([0, 0, 1, 1]);
  const sources = gw.range(0, count, 1, 'int32');
  const crops = gw.image.cropAndResize(batch, boxes, sources, [SIDE, SIDE]);
  return crops.mul(gw.randomUniform([count, 1, 1, 1], 0.8, 1.2));
}
