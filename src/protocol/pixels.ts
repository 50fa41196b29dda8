// Unpacks the pixels of an upload. The worker does that, unless they are on their way to a remote engine.

import type { Attrs } from './primitives/index.js';
import { sizeOf } from './shape.js';
import { messageOf } from './status.js';

function bytesOf(pixels: ImageBitmap | Uint8ClampedArray): Uint8ClampedArray {
  if (!('close' in pixels)) return pixels;
  const { width, height } = pixels;
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
  context.drawImage(pixels, 0, 0);
  pixels.close();
  return context.getImageData(0, 0, width, height).data;
}

/** The same upload, with the channels of its pixels as its data. */
export function decoded({ pixels, ...attrs }: Attrs<'Upload'>): Attrs<'Upload'> {
  if (!pixels) return attrs;
  try {
    const [bytes, channels] = [bytesOf(pixels), attrs.shape[2]];
    const data = (attrs.data = new Int32Array(sizeOf(attrs.shape)));
    for (let from = 0, to = 0; to < data.length; from += 4)
      for (let channel = 0; channel < channels; channel++) data[to++] = bytes[from + channel];
  } catch (error) {
    attrs.failure = { code: 'RESOURCE_EXHAUSTED', message: messageOf(error) };
  }
  return attrs;
}
