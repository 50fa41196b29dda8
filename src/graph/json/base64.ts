// A tensor's values as text. Every platform that has WebGPU or WebAssembly SIMD is little-endian.

import type { Flattened } from '../../core/values.js';
import { DTYPES, isBool } from '../../protocol/dtype.js';
import { bytesOf } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { showSpec } from '../partial-shape.js';
import type { StoredTensor } from './format.js';

/** Engines limit the number of arguments in one call. */
const BYTES_AT_ONCE = 8192;

export function encodeBytes(bytes: Uint8Array): string {
  let text = '';
  for (let at = 0; at < bytes.length; at += BYTES_AT_ONCE)
    text += String.fromCharCode(...bytes.subarray(at, at + BYTES_AT_ONCE));
  return btoa(text);
}

function decoded(base64: string): string {
  try {
    return atob(base64);
  } catch {
    throw invalid("a tensor's data is not base64");
  }
}

export function decodeValues(stored: StoredTensor, version: number): Flattened {
  const [{ dtype, shape }, text] = [stored, decoded(stored.data)];
  // Version 1 stored a bool as an int32.
  const storedAs = version === 1 && isBool(dtype) ? 'int32' : dtype;
  const length = bytesOf({ dtype: storedAs, shape });
  if (text.length !== length)
    throw invalid(`a tensor of ${showSpec(stored)} takes ${length} bytes, but has ${text.length}`);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  const data = new DTYPES[storedAs].DeviceArray(bytes.buffer);
  if (isBool(dtype) && data.some((value) => value !== 0 && value !== 1))
    throw invalid('a bool tensor holds a value other than 0 and 1');
  return { dtype, shape, data: storedAs === dtype ? data : new Uint8Array(data as Int32Array) };
}
