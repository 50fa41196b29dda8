// Images into tensors, and tensors onto canvases.

import { drawOn } from '../core/canvases.js';
import { dispatch, withRecorders } from '../core/dispatch.js';
import { op } from '../core/op.js';
import { asFloat, asIndices, asTensor, checkRank, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { outsideTraces, tracing } from '../core/tracing.js';
import { isTyped } from '../core/values.js';
import { finiteOf, integerOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { isInteger } from '../protocol/dtype.js';
import { GradwireError, invalid, messageOf, show } from '../protocol/status.js';
import { where } from './selection.js';

/** Bytes of red, green, blue and alpha, row by row, as in an `ImageData`. */
export interface PixelData {
  readonly data: Uint8Array | Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
}

export type PixelSource =
  | PixelData
  | ImageData
  | ImageBitmap
  | VideoFrame
  | HTMLImageElement
  | HTMLVideoElement
  | HTMLCanvasElement
  | OffscreenCanvas;

export type Canvas = HTMLCanvasElement | OffscreenCanvas;

export interface DrawOptions {
  /** Hands the canvas to the worker for good, so that the page's thread does no painting. */
  readonly transfer?: boolean;
  /** `alpha` is the opacity, from 0 to 1, of an image that has no such channel. */
  readonly imageOptions?: { readonly alpha?: number };
}

/** Whatever any kind of source may say of itself. */
type Described = Partial<PixelData & HTMLImageElement & HTMLVideoElement & VideoFrame>;

const HAVE_CURRENT_DATA = 2;

/** The one way to freeze an element's pixels at once that does not wait for the GPU. */
function snapshot(source: CanvasImageSource, width: number, height: number): ImageBitmap {
  try {
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext('2d')!.drawImage(source, 0, 0, width, height);
    const bitmap = canvas.transferToImageBitmap();
    // Another origin's pixels cannot be sent. That must fail here, and not with the whole batch.
    return structuredClone(bitmap, { transfer: [bitmap] });
  } catch (error) {
    const isForeign = /DataClone|Security/.test((error as Error).name);
    throw invalid(
      isForeign
        ? "the pixels come from another origin. Load them with crossOrigin = 'anonymous'"
        : messageOf(error),
    );
  }
}

/** The pixels as they are now: int32 from 0 to 255, of shape `[height, width, numChannels]`. */
export const fromPixels = op('fromPixels', (pixels: PixelSource, numChannels: number = 3): Tensor => {
  if (tracing.current) throw invalid('a trace would freeze the pixels. Pass their tensor as an argument');
  const source = (pixels ?? {}) as Described;
  const width = source.videoWidth ?? source.displayWidth ?? source.width;
  const height = source.videoHeight ?? source.displayHeight ?? source.height;
  if (width === undefined) throw invalid(`expected an image, a canvas or a video, not ${show(pixels)}`);
  if (!width || !height || source.naturalWidth === 0 || source.readyState! < HAVE_CURRENT_DATA)
    throw new GradwireError(
      'FAILED_PRECONDITION',
      'the source has no pixels. It is not loaded yet, or closed',
    );
  const shape = [
    integerOf('the height', height, 1),
    integerOf('the width', width, 1),
    oneOf('numChannels', numChannels, [1, 2, 3, 4]),
  ];
  const { data } = source;
  if (data && !(isTyped(data) && data.length === width * height * 4 && data.byteLength === data.length))
    throw invalid(`the data of ${width} x ${height} pixels must be ${width * height * 4} bytes`);
  const frozen = data ? new Uint8ClampedArray(data) : snapshot(pixels as CanvasImageSource, width, height);
  return dispatch('Upload', [], { dtype: 'int32', shape, data: new Int32Array(), pixels: frozen })[0];
});

/** `fromPixels` as a promise. */
export async function fromPixelsAsync(pixels: PixelSource, numChannels?: number | null): Promise<Tensor> {
  return fromPixels(pixels, numChannels);
}

const RED_TO_ALPHA = [1, 2 ** 8, 2 ** 16, 2 ** 24];
const GRAY = 0x010101;

/** One int32 for each pixel, whose bytes are those of an ImageData. */
function packed(image: TensorLike, alpha = 1): Tensor {
  const x = checkRank('the image', asTensor(image), 2, 3);
  const [height, width, channels = 1] = x.shape;
  if (x.size === 0 || ![1, 3, 4].includes(channels))
    throw invalid(`the image must have pixels, of 1, 3 or 4 channels, but has shape ${show(x.shape)}`);
  return withRecorders([], () => {
    const scaled = widened(asFloat(x)).mul(isInteger(x.dtype) ? 1 : 255);
    const levels = where(scaled.greater(0), scaled.minimum(255), 0).round().toInt();
    const weights = asIndices(channels === 1 ? GRAY : RED_TO_ALPHA.slice(0, channels));
    const colors = levels.reshape([height, width, channels]).mul(weights).sum(2);
    const opacity = Math.round(Math.min(Math.max(finiteOf('alpha', alpha), 0), 1) * 255);
    return channels === 4 ? colors : colors.add(opacity << 24);
  });
}

/**
 * Shows `[height, width]`, or that with 1, 3 or 4 channels, on a canvas, which takes the image's size. Floats go from 0
 * to 1 and ints to 255, and are clamped. Once the promise resolves, the page can draw over it.
 */
export const draw = op('draw', (image: TensorLike, canvas: Canvas, options?: DrawOptions): Promise<void> => {
  const { transfer, imageOptions } = optionsOf(options, ['transfer', 'imageOptions']);
  return outsideTraces('draw', () => drawOn(canvas, packed(image, imageOptions?.alpha).handle, transfer));
});

/** The bytes of an `ImageData`, for an image as `draw` takes it. Given a canvas, it also draws there. */
export const toPixels = op(
  'toPixels',
  (image: TensorLike, canvas?: Canvas): Promise<Uint8ClampedArray<ArrayBuffer>> => {
    const pixels = packed(image);
    return Promise.all([pixels.data(), canvas && drawOn(canvas, pixels.handle)]).then(
      ([{ buffer }]) => new Uint8ClampedArray(buffer),
    );
  },
);
