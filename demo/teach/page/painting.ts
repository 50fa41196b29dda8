// Shows what the network is given, and what was cut off for that.

import { createElement } from '../../shared/dom.js';
import { SIDE, type Pixels } from '../pictures.js';

const CROP_HEIGHT = 72;

export function paint(canvas: HTMLCanvasElement, pixels: Pixels): HTMLCanvasElement {
  const image = new ImageData(SIDE, SIDE);
  for (let i = 0; i < SIDE * SIDE; i++) image.data.set([...pixels.subarray(3 * i, 3 * i + 3), 255], 4 * i);
  canvas.width = canvas.height = SIDE;
  canvas.getContext('2d')!.putImageData(image, 0, 0);
  return canvas;
}

/** The whole image with all but its middle square dimmed, and a caption. A square image has none. */
export function cropFigure(image: ImageBitmap, name: string): HTMLElement[] {
  const [short, long] = [Math.min(image.width, image.height), Math.max(image.width, image.height)];
  if (long < 1.05 * short) return [];
  const scale = Math.min(CROP_HEIGHT / image.height, (2 * CROP_HEIGHT) / image.width);
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = createElement('canvas', { width, height, ariaHidden: 'true' });
  const [context, side] = [canvas.getContext('2d')!, Math.min(width, height)];
  context.fillStyle = '#ffffff';
  context.fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0, width, height);
  context.rect(0, 0, width, height);
  context.rect((width - side) / 2, (height - side) / 2, side, side);
  context.fillStyle = '#000000a0';
  context.fill('evenodd');
  return [canvas, createElement('figcaption', {}, `Only the middle square of “${name}” is used.`)];
}
