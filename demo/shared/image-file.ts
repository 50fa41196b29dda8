// Decodes an image file. The browser turns it as its EXIF data says.

import { createElement } from './dom.js';
import { formatCount, formatMegabytes } from './format.js';

export const MAX_FILE_MEGABYTES = 25;
export const MAX_MEGAPIXELS = 120;

/** A larger image is shrunk as it is decoded: as a tensor, a whole photograph takes hundreds of megabytes. */
const DECODED_PIXELS = 500_000;

const undecodable = (cause: unknown): Error =>
  new Error('it is damaged, or not an image that this browser decodes, such as a JPEG, PNG or WebP', {
    cause,
  });

/** Loading an image, unlike drawing it, does not decode its pixels. */
function loadImage(file: Blob): Promise<HTMLImageElement> {
  const image = new Image();
  return new Promise<HTMLImageElement>((resolve, reject) => {
    image.onload = () => resolve(image);
    image.onerror = (event) => reject(undecodable(event));
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}

/** `createImageBitmap` takes no SVG file, and a drawing has no pixels of its own to keep. */
function rasterize(image: HTMLImageElement, scale: number): Promise<ImageBitmap> {
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = createElement('canvas', { width, height });
  canvas.getContext('2d')!.drawImage(image, 0, 0, width, height);
  return createImageBitmap(canvas);
}

async function decode(file: File): Promise<ImageBitmap> {
  if (file.size > MAX_FILE_MEGABYTES * 1e6)
    throw new Error(`it has ${formatMegabytes(file.size)}, and the limit is ${MAX_FILE_MEGABYTES} MB`);
  const isSvg = /\.svg$/i.test(file.name) || file.type === 'image/svg+xml';
  const image = await loadImage(isSvg ? file.slice(0, file.size, 'image/svg+xml') : file);
  const { width, height } = image;
  if (width * height > MAX_MEGAPIXELS * 1e6) {
    const size = `${formatCount(width)} by ${formatCount(height)}`;
    throw new Error(`it has ${size} pixels, and the limit is ${MAX_MEGAPIXELS} megapixels`);
  }
  const scale = Math.sqrt(DECODED_PIXELS / (width * height));
  const [resizeWidth, resizeHeight] = [width, height].map((side) => Math.ceil(side * Math.min(1, scale)));
  try {
    if (isSvg) return await rasterize(image, scale);
    return await createImageBitmap(file, { resizeWidth, resizeHeight, resizeQuality: 'high' });
  } catch (error) {
    throw undecodable(error);
  }
}

/** Gives the image, or a sentence that names the file and says why it is refused. */
export const openImage = (file: File): Promise<ImageBitmap | string> =>
  decode(file).catch((error: Error) => `“${file.name}” is refused: ${error.message}.`);
