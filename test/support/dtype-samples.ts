// Three values of each dtype, edges among them, and their little-endian bytes as IEEE 754 and two's complement give them.

import * as gw from 'gradwire';

// prettier-ignore
export const SAMPLES = [
  ['bool', Uint8Array.of(1, 0, 1), '01 00 01'],
  ['int8', Int8Array.of(-128, 127, -1), '80 7f ff'],
  ['uint8', Uint8Array.of(255, 0, 7), 'ff 00 07'],
  ['int16', Int16Array.of(-32768, 32767, -1), '0080 ff7f ffff'],
  ['uint16', Uint16Array.of(65535, 0, 7), 'ffff 0000 0700'],
  ['int32', Int32Array.of(-(2 ** 31), 2 ** 31 - 1, -1), '00000080 ffffff7f ffffffff'],
  ['uint32', Uint32Array.of(2 ** 32 - 1, 0, 7), 'ffffffff 00000000 07000000'],
  ['int64', BigInt64Array.of(-(2n ** 63n), 2n ** 53n + 1n, -1n), '0000000000000080 0100000000002000 ffffffffffffffff'],
  ['uint64', BigUint64Array.of(2n ** 64n - 1n, 0n, 7n), 'ffffffffffffffff 0000000000000000 0700000000000000'],
  ['float16', Float32Array.of(65504, -0, 2 ** -24), 'ff7b 0080 0100'],
  ['bfloat16', Float32Array.of(2 ** 127, -Infinity, 1 + 2 ** -7), '007f 80ff 813f'],
  ['float32', Float32Array.of(2 ** 127, -0, 1 + 2 ** -23), '0000007f 00000080 0100803f'],
  ['float64', Float64Array.of(2 ** 1023, -0, 1 + 2 ** -52), '000000000000e07f 0000000000000080 010000000000f03f'],
  ['complex64', Float32Array.of(1, 2, -1, 0, 0, -2), '0000803f00000040 000080bf00000000 00000000000000c0'],
].map(([dtype, values, hex]) => ({
  dtype,
  values,
  reversed: dtype === 'complex64' ? Float32Array.of(0, -2, -1, 0, 1, 2) : values.toReversed(),
  bytes: Buffer.from(hex.replaceAll(' ', ''), 'hex'),
  tensor: () => gw.tensor(values, [3], dtype),
}));
