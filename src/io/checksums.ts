// CRC-32C, which TensorFlow's checkpoints and Gradwire's own use.

import library from 'crc-32/crc32c.js';

/** `before` is the checksum of the bytes before these. */
export const crc32c = (bytes: Uint8Array, before = 0): number => library.buf(bytes, before) >>> 0;

/** TensorFlow stores this form, because the CRC of data that holds its own CRC is a poor one. */
export const masked = (crc: number): number => (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;

export async function checksumOf(chunks: AsyncIterable<Uint8Array>): Promise<number> {
  let crc = 0;
  for await (const chunk of chunks) crc = crc32c(chunk, crc);
  return crc;
}
