// Cuts the embedded subset from the full Fashion-MNIST: the first images of each split, as idx files.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DEBIAN_FOLDER } from './full-dataset.js';

const [source = DEBIAN_FOLDER] = process.argv.slice(2);

function cut(from: string, to: string, count: number): void {
  const whole = gunzipSync(readFileSync(join(source, from)));
  const headerBytes = 4 + 4 * whole[3];
  const bytesEach = (whole.length - headerBytes) / whole.readUInt32BE(4);
  const part = whole.subarray(0, headerBytes + count * bytesEach);
  part.writeUInt32BE(count, 4);
  writeFileSync(new URL(`../data/${to}`, import.meta.url), gzipSync(part, { level: 9 }));
}

cut('train-images-idx3-ubyte.gz', 'train-images.gz', 10_000);
cut('train-labels-idx1-ubyte.gz', 'train-labels.gz', 10_000);
cut('t10k-images-idx3-ubyte.gz', 'test-images.gz', 2_000);
cut('t10k-labels-idx1-ubyte.gz', 'test-labels.gz', 2_000);
