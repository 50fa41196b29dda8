// The last bytes of a checkpoint's index. They lie apart so that telling a file's format does not import the reader.

export const MAGIC = Uint8Array.of(0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb);

export const endsAsTable = (tail: Uint8Array): boolean =>
  MAGIC.every((byte, i) => tail.at(i - MAGIC.length) === byte);
