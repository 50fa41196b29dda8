// Writes idx files for the tests to read.

export function idxBytes(sizes: number[], elements: Uint8Array | number[], type = 0x08) {
  const header = Buffer.alloc(4 + 4 * sizes.length);
  header.set([0, 0, type, sizes.length]);
  sizes.forEach((size, i) => header.writeUInt32BE(size, 4 + 4 * i));
  return Buffer.concat([header, Uint8Array.from(elements)]);
}

export const pixelsOf = (count: number) => new Uint8Array(count * 784).map((_, i) => (i * i) % 251);
export const labelsOf = (count: number) => new Uint8Array(count).map((_, i) => i % 10);

export const imageFile = (count: number) => idxBytes([count, 28, 28], pixelsOf(count));
export const labelFile = (count: number) => idxBytes([count], labelsOf(count));
