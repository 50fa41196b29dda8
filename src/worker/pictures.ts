// Tensors onto canvases, off the page's thread.

import type { Reader } from '../devices/device.js';
import { paint, type Drawing, type Picture } from '../protocol/picture.js';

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
