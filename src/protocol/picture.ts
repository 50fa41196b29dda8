// A picture on its way to a canvas, which the page or the worker may own.

export interface PictureSize {
  readonly width: number;
  readonly height: number;
}

/** A bitmap that never left the GPU, or else bytes of red, green, blue and alpha. */
export type Picture = ImageBitmap | ArrayBuffer;

export interface Drawing extends PictureSize {
  /** Names a canvas that the worker owns. Without it, the picture goes back to the page. */
  readonly canvasId?: number;
  /** Only the first drawing carries it. */
  readonly canvas?: OffscreenCanvas;
}

export type Context2D = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

export function paint(context: Context2D, picture: Picture, { width, height }: PictureSize): void {
  Object.assign(context.canvas, { width, height });
  if ('close' in picture) {
    context.drawImage(picture, 0, 0);
    picture.close();
  } else context.putImageData(new ImageData(new Uint8ClampedArray(picture), width), 0, 0);
}
