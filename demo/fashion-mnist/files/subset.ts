// The part of Fashion-MNIST that ships with the demo.

import type { Dataset, Examples } from '../dataset.js';
import { readIdx } from './idx.js';

// Spelled out, so that the bundler finds them.
const TRAIN_IMAGES = new URL('../data/train-images.gz', import.meta.url);
const TRAIN_LABELS = new URL('../data/train-labels.gz', import.meta.url);
const TEST_IMAGES = new URL('../data/test-images.gz', import.meta.url);
const TEST_LABELS = new URL('../data/test-labels.gz', import.meta.url);

export async function loadSubset(load: (url: URL) => Promise<BlobPart>): Promise<Dataset> {
  const bytesAt = async (url: URL): Promise<Uint8Array> =>
    (await readIdx(new File([await load(url)], url.pathname))).bytes;
  const examplesAt = async (...urls: [images: URL, labels: URL]): Promise<Examples> => {
    const [pixels, labels] = await Promise.all(urls.map(bytesAt));
    return { pixels, labels };
  };
  const [train, test] = await Promise.all([
    examplesAt(TRAIN_IMAGES, TRAIN_LABELS),
    examplesAt(TEST_IMAGES, TEST_LABELS),
  ]);
  return { train, test };
}
