// Reads an image file as the network's input. The browser decodes it, and turns it as its EXIF data says.

import type * as gw from 'gradwire';
import { formatCount, formatMegabytes } from '../../shared/format.js';
import { capture } from '../pictures.js';
import { MAX_FILE_MEGABYTES, MAX_MEGAPIXELS } from './limits.js';

/** A larger image is shrunk as it is decoded: as a tensor, a whole photograph takes hundreds of megabytes. */
const DECODED_PIXELS = 500_000;

const undecodable = (cause: unknown): Error =>
  new Error('it is damaged, or not an image that this browser decodes, such as a JPEG, PNG or WebP', {
    cause,
  });

/** Loading an image, unlike drawing it, does not decode its pixels. */
function sizeOf(file: File): Promise<{ width: number; height: number }> {
  const image = new Image();
  return new Promise<HTMLImageElement>((resolve, reject) => {
    image.onload = () => resolve(image);
    image.onerror = (event) => reject(undecodable(event));
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}

async function readPicture(file: File): Promise<gw.Tensor> {
  if (file.size > MAX_FILE_MEGABYTES * 1e6)
    throw new Error(`it has ${formatMegabytes(file.size)}, and the limit is ${MAX_FILE_MEGABYTES} MB`);
  const { width, height } = await sizeOf(file);
  if (width * height > MAX_MEGAPIXELS * 1e6) {
    const size = `${formatCount(width)} by ${formatCount(height)}`;
    throw new Error(`it has ${size} pixels, and the limit is ${MAX_MEGAPIXELS} megapixels`);
  }
  const scale = Math.min(1, Math.sqrt(DECODED_PIXELS / (width * height)));
  const bitmap = await createImageBitmap(file, {
    resizeWidth: Math.ceil(width * scale),
    resizeHeight: Math.ceil(height * scale),
    resizeQuality: 'high',
  }).catch((error) => Promise.reject(undecodable(error)));
  try {
    return capture(bitmap);
  } finally {
    bitmap.close();
  }
}

/** Gives the picture, or a sentence that names the file and says why it is refused. */
export const openImage = (file: File): Promise<gw.Tensor | string> =>
  readPicture(file).catch((error: Error) => `“${file.name}” is refused: ${error.message}.`);
