// Pixels into tensors and tensors onto canvases, off the page's thread.

import { paint, type Drawing, type Picture } from '../protocol/picture.js';
import type { NodeOf } from '../protocol/program.js';
import { sizeOf } from '../protocol/shape.js';
import { messageOf } from '../protocol/status.js';
import type { Reader } from './device.js';

function bytesOf(pixels: ImageBitmap | Uint8ClampedArray): Uint8ClampedArray {
  if (!('close' in pixels)) return pixels;
  const { width, height } = pixels;
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
  context.drawImage(pixels, 0, 0);
  pixels.close();
  return context.getImageData(0, 0, width, height).data;
}

/** The same upload, with the channels of its pixels as its data. */
export function decoded(node: NodeOf<'Upload'>): NodeOf<'Upload'> {
  const { pixels, ...attrs } = node.attrs;
  if (!pixels) return node;
  try {
    const [bytes, channels] = [bytesOf(pixels), attrs.shape[2]];
    const data = (attrs.data = new Int32Array(sizeOf(attrs.shape)));
    for (let from = 0, to = 0; to < data.length; from += 4)
      for (let channel = 0; channel < channels; channel++) data[to++] = bytes[from + channel];
  } catch (error) {
    attrs.failure = { code: 'RESOURCE_EXHAUSTED', message: messageOf(error) };
  }
  return { ...node, attrs };
}

export const pictureReader =
  (drawing: Drawing): Reader<Picture> =>
  (device, memory, bytes) =>
    device.picture?.(memory, drawing) ?? device.read(memory, bytes);

export class Canvases {
  readonly #contexts = new Map<number, OffscreenCanvasRenderingContext2D>();
  #earlier?: Promise<Picture | undefined>;

  /** Paints the picture if its canvas is here, and gives it otherwise. Pictures keep their order. */
  show(drawing: Drawing, coming: Promise<Picture>): Promise<Picture | undefined> {
    const { canvasId, canvas } = drawing;
    if (canvas) this.#contexts.set(canvasId!, canvas.getContext('2d')!);
    const context = this.#contexts.get(canvasId!);
    return (this.#earlier = Promise.allSettled([this.#earlier, coming]).then(async () =>
      context ? void paint(context, await coming, drawing) : coming,
    ));
  }

  forget(id: number): void {
    this.#contexts.delete(id);
  }
}
