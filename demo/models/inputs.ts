// Makes a model's inputs: from a picture, or at random.

import * as gw from 'gradwire';

export interface InputPlan {
  readonly name: string;
  readonly dtype: gw.DType;
  readonly shape: readonly number[];
  /** Every element has this value. Without it they are random. */
  readonly value?: number;
}

/** How a model was trained to see a pixel: less the first, over the second. */
export const SCALINGS = {
  '0 to 1': [0, 255],
  '-1 to 1': [127.5, 127.5],
  '0 to 255': [0, 1],
  ImageNet: [
    [123.675, 116.28, 103.53],
    [58.395, 57.12, 57.375],
  ],
} satisfies Record<string, [gw.TensorLike, gw.TensorLike]>;

export type Scaling = keyof typeof SCALINGS;

export const isFloat = (dtype: gw.DType): boolean => dtype.includes('float');

/** Where the colours of an image lie, or undefined if the shape is no image's. A size of -1 is any. */
export function channelAxisOf(shape: readonly number[]): number | undefined {
  if (shape.length !== 3 && shape.length !== 4) return undefined;
  const sizes = shape.slice(-3);
  return [2, 0].find(
    (axis) =>
      (sizes[axis] === 3 || (sizes[axis] === 1 && shape.length === 4)) &&
      sizes.every((size, other) => other === axis || size < 0 || size > 4),
  );
}

/** Gives each open size a usual value. An open last axis is taken for tokens, or for samples of sound. */
export function usualShape(dtype: gw.DType, shape: readonly number[]): number[] {
  const isImage = channelAxisOf(shape) !== undefined;
  return shape.map((size, axis) => {
    if (size >= 0) return size;
    if (isImage) return axis < shape.length - 3 ? 1 : 224;
    if (axis < shape.length - 1) return 1;
    return isFloat(dtype) ? 512 : 16;
  });
}

/** Whole numbers are often ids or masks, for which 0 and 1 are safe. */
export function filled({ dtype, shape, value }: InputPlan): gw.Tensor {
  if (value !== undefined) return gw.tensor(value, [], dtype).broadcastTo(shape);
  const noise = gw.randomUniform(shape, 0, 1, 'float32', 1);
  return (isFloat(dtype) ? noise : noise.round()).cast(dtype);
}

/** The picture at the input's size, as [height, width, channels] from 0 to 255. */
export function pixelsFor(picture: ImageBitmap, { shape }: InputPlan): gw.Tensor {
  const axis = channelAxisOf(shape)!;
  const [sizes, channels] = [shape.slice(-3).toSpliced(axis, 1), shape.slice(-3)[axis]];
  const [height, width] = sizes;
  // A canvas averages the pixels that it shrinks, and puts what is transparent on white.
  const context = new OffscreenCanvas(width, height).getContext('2d')!;
  Object.assign(context, { fillStyle: 'white', imageSmoothingQuality: 'high' });
  context.fillRect(0, 0, width, height);
  context.drawImage(picture, 0, 0, width, height);
  const colours = gw.browser.fromPixels(context.getImageData(0, 0, width, height)).toFloat();
  return channels === 1 ? colours.mean(2, true) : colours;
}

export function inputOf(pixels: gw.Tensor, { dtype, shape }: InputPlan, scaling: Scaling): gw.Tensor {
  const channels = pixels.shape[2];
  const [centre, spread] = SCALINGS[isFloat(dtype) ? scaling : '0 to 255'].map((each) =>
    channels === 1 ? gw.mean(each) : each,
  );
  const scaled = pixels.sub(centre).div(spread);
  return (channelAxisOf(shape) === 0 ? scaled.transpose([2, 0, 1]) : scaled).broadcastTo(shape).cast(dtype);
}
