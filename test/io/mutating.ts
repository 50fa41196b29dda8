// Random damage to a file.

import fc from 'fast-check';
import { bytesOf } from './support.js';

const anyNumber = fc.noBias(fc.nat());
const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 0x7f, 0xff, ...bytesOf('09-."{[,')));
export const mutation = fc.record({
  kind: fc.constantFrom('set', 'set', 'fill', 'cut', 'insert', 'drop'),
  at: anyNumber,
  byte,
  which: anyNumber,
});

export function mutated(bytes, { kind, at: anywhere, byte }) {
  const at = anywhere % bytes.length;
  if (kind === 'set') return bytes.with(at, byte);
  if (kind === 'fill') return bytes.slice().fill(byte, at, at + 8);
  if (kind === 'cut') return bytes.slice(0, at);
  return kind === 'drop'
    ? bytesOf(bytes.slice(0, at), bytes.slice(at + 1))
    : bytesOf(bytes.slice(0, at), Uint8Array.of(byte), bytes.slice(at));
}
