// Writes GGUF files, by the format's own description. The benchmark uses it too.

/** For each type: its number, and the values and the bytes of a block, and where the block's float16 scales lie. */
// prettier-ignore
export const TYPES = {
  f32: [0, 1, 4], f16: [1, 1, 2], bf16: [30, 1, 2],
  q4_0: [2, 32, 18, 0], q4_1: [3, 32, 20, 0, 2], q5_0: [6, 32, 22, 0], q5_1: [7, 32, 24, 0, 2], q8_0: [8, 32, 34, 0],
  iq4_nl: [20, 32, 18, 0], q4_k: [12, 256, 144, 0, 2], q5_k: [13, 256, 176, 0, 2], q6_k: [14, 256, 210, 208],
  q2_k: [10, 256, 84, 80, 82],
};

export const FORMATS = ['q4_0', 'q4_1', 'q5_0', 'q5_1', 'q8_0', 'iq4_nl', 'q4_k', 'q5_k', 'q6_k'];

/** Repeatable blocks of random codes, with scales from 2 to the `power` up to four times that. */
export function randomBlocks(type, shape, seed = 1, power = -8) {
  const [, values, bytes, ...scales] = TYPES[type];
  const data = new Uint8Array((shape.reduce((a, b) => a * b) / values) * bytes);
  for (let i = 0, state = seed * 7919; i < data.length; i++)
    data[i] = (state = (state * 48271) % 2147483647) >> 8;
  for (let block = 0; block < data.length; block += bytes)
    for (const at of scales) data[block + at + 1] = (data[block + at + 1] & 0x87) + 4 * (power + 15);
  return { type, shape, data };
}

const bytesOf = (Kind, ...values) => Buffer.from(Kind.from(values).buffer);
const u32 = (value) => bytesOf(Uint32Array, value);
const u64 = (value) => bytesOf(BigUint64Array, BigInt(value));
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 31)]);

/** llama.cpp wants a count without a sign, and a list of numbers with one. */
function typed(value, isInList = false) {
  if (typeof value === 'string') return [8, string(value)];
  if (typeof value === 'boolean') return [7, Buffer.of(Number(value))];
  if (typeof value === 'number')
    return Number.isInteger(value) ? [isInList ? 5 : 4, u32(value)] : [6, bytesOf(Float32Array, value)];
  const entries = value.map((entry) => typed(entry, true));
  return [
    9,
    Buffer.concat([u32(entries[0][0]), u64(value.length)].concat(entries.map(([, bytes]) => bytes))),
  ];
}

/** Each tensor is `{ type, shape, data }`. */
export function ggufFile(tensors, settings = {}) {
  const [named, known] = [tensors, settings].map((each) =>
    Object.entries(each).filter(([, value]) => value !== undefined),
  );
  const header = [Buffer.from('GGUF'), u32(3), u64(named.length), u64(known.length)];
  for (const [key, value] of known) {
    const [type, bytes] = typed(value);
    header.push(string(key), u32(type), bytes);
  }
  let offset = 0;
  const contents = named.map(([name, { type, shape, data }]) => {
    header.push(
      string(name),
      u32(shape.length),
      ...shape.toReversed().map(u64),
      u32(TYPES[type][0]),
      u64(offset),
    );
    const bytes = padded(Buffer.from(data.buffer, data.byteOffset, data.byteLength));
    offset += bytes.length;
    return bytes;
  });
  return new Uint8Array(Buffer.concat([padded(Buffer.concat(header)), ...contents]));
}
