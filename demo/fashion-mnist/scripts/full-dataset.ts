// Reads the whole of Fashion-MNIST from a folder.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatCount } from '../../shared/format.js';
import type { Dataset } from '../dataset.js';
import { readIdx } from '../files/idx.js';

/** Where Debian's dataset-fashion-mnist installs it. */
export const DEBIAN_FOLDER = '/usr/share/datasets/fashion-mnist';

const FILES = [
  { name: 'train-images-idx3-ubyte', kind: 'images', count: 60_000 },
  { name: 'train-labels-idx1-ubyte', kind: 'labels', count: 60_000 },
  { name: 't10k-images-idx3-ubyte', kind: 'images', count: 10_000 },
  { name: 't10k-labels-idx1-ubyte', kind: 'labels', count: 10_000 },
] as const;

const HOW_TO_GET = `On Debian or Ubuntu, install the data set:
  sudo apt-get install dataset-fashion-mnist
Or download the four files from https://github.com/zalandoresearch/fashion-mnist#get-the-data and name their folder:
  npm run demo:train-full -- FOLDER`;

/** Browsers often unpack what they download. */
const pathIn = (folder: string, name: string): string | undefined =>
  [`${name}.gz`, name].map((each) => join(folder, each)).find(existsSync);

/** An accuracy on other counts could not be compared with the published ones, so they are refused. */
async function bytesOf(path: string, wanted: (typeof FILES)[number]): Promise<Uint8Array> {
  const { kind, count, bytes } = await readIdx(new File([await readFile(path)], path));
  if (kind === wanted.kind && count === wanted.count) return bytes;
  throw new Error(
    `${path} holds ${formatCount(count)} ${kind}, where Fashion-MNIST has ${formatCount(wanted.count)} ${wanted.kind}.`,
  );
}

export async function loadFullDataset(folder: string): Promise<Dataset> {
  const paths = FILES.map(({ name }) => pathIn(folder, name));
  const missing = FILES.filter((_, i) => !paths[i]).map(({ name }) => `${name}.gz`);
  if (missing.length > 0) throw new Error(`${folder} lacks ${missing.join(', ')}.\n${HOW_TO_GET}`);
  const [trainPixels, trainLabels, testPixels, testLabels] = await Promise.all(
    FILES.map((wanted, i) => bytesOf(paths[i]!, wanted)),
  );
  return {
    train: { pixels: trainPixels, labels: trainLabels },
    test: { pixels: testPixels, labels: testLabels },
  };
}
