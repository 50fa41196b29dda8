// comlink's messages as binary frames: one of JSON, and then the bytes of each array that it names.
// An empty frame is the server's sign of life.

import crc32 from 'crc-32';
import type { EngineInfo } from '../../protocol/devices.js';
import { DTYPE_NAMES, DTYPES } from '../../protocol/dtype.js';
import { PRIMITIVES } from '../../protocol/primitives/index.js';
import { GradwireError, invalid, show, type Status } from '../../protocol/status.js';

/** Raise it when the messages change, or the attributes of a primitive. */
const WIRE_VERSION = 4;

const vocabulary = [...Object.keys(PRIMITIVES), ...DTYPE_NAMES].sort().join();

/** The WebSocket subprotocol. A new primitive or dtype changes it by itself. */
export const PROTOCOL = `gradwire.${WIRE_VERSION}.${(crc32.str(vocabulary) >>> 0).toString(16)}`;

/** A page can set no header but the list of subprotocols, and a URL would end up in logs. */
export const tokenProtocol = (token: string): string =>
  `token.${Array.from(new TextEncoder().encode(token), (byte) => byte.toString(16).padStart(2, '0')).join('')}`;

export const HEARTBEAT_MS = 500;

/** Small enough that frames keep arriving on a slow link. */
const FRAME_BYTES = 2 ** 20;

export interface Terms {
  readonly info: EngineInfo;
  readonly allowsWgsl: boolean;
  readonly maxMessageBytes: number;
}

/** Whether the server's device can hold float64. If not, a client computes that on its own CPU device. */
export const hasDoubles = ({ info }: Terms): boolean => info.device === 'cpu';

/** The server's first message and its last. All between them are comlink's. */
export type Notice = { readonly terms: Terms } | { readonly ending: Status };

/** The classes of the arrays that devices store, by name. */
const ARRAYS = new Map(Object.values(DTYPES).map(({ DeviceArray }) => [DeviceArray.name, DeviceArray]));
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

export function framesOf(message: unknown): Uint8Array<ArrayBuffer>[] {
  const frames: Uint8Array<ArrayBuffer>[] = [];
  const json = JSON.stringify(message, (_, value: unknown) => {
    if (Object.is(value, -0)) return { $: 'number', text: '-0' };
    if (typeof value === 'number') return Number.isFinite(value) ? value : { $: 'number', text: `${value}` };
    const view = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
    if (!ArrayBuffer.isView(view)) return value;
    const bytes = new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength);
    for (let at = 0; at < bytes.length; at += FRAME_BYTES) frames.push(bytes.subarray(at, at + FRAME_BYTES));
    return { $: (value as Float32Array)[Symbol.toStringTag], bytes: bytes.length };
  });
  return [encoder.encode(json), ...frames];
}

export interface Received {
  readonly message: unknown;
  readonly buffers: ArrayBuffer[];
  readonly bytes: number;
}

export class Assembler {
  #received!: Received;
  /** The parts of its arrays that are still to come, last first. */
  #gaps: Uint8Array[] = [];
  readonly #mostBytes: number;

  constructor(mostBytes: number) {
    this.#mostBytes = mostBytes;
  }

  /** Gives a message once this frame has made it whole. */
  add(frame: Uint8Array): Received | undefined {
    if (frame.length === 0) return undefined;
    const gap = this.#gaps.pop();
    if (!gap) this.#begin(frame);
    else if (frame.length > gap.length) throw invalid('an array is longer than its message says');
    else {
      gap.set(frame);
      if (frame.length < gap.length) this.#gaps.push(gap.subarray(frame.length));
    }
    return this.#gaps.length === 0 ? this.#received : undefined;
  }

  #begin(frame: Uint8Array): void {
    const buffers: ArrayBuffer[] = [];
    let total = frame.length;
    const revive = (_: string, value: { $?: string; text: string; bytes: number } | null): unknown => {
      if (value?.$ === undefined) return value;
      if (value.$ === 'number') return Number(value.text);
      const Kind = ARRAYS.get(value.$);
      if (!(value.bytes >= 0 && value.bytes % (Kind?.BYTES_PER_ELEMENT ?? 1) === 0))
        throw invalid(`an array cannot have ${show(value.bytes)} bytes`);
      if ((total += Number(value.bytes)) > this.#mostBytes)
        throw new GradwireError(
          'RESOURCE_EXHAUSTED',
          `a message is past the limit of ${this.#mostBytes} bytes`,
        );
      const buffer = new ArrayBuffer(value.bytes);
      buffers.push(buffer);
      return Kind ? new Kind(buffer) : buffer;
    };
    const json = decoder.decode(frame);
    // A reviver makes parsing several times as slow.
    const message: unknown = JSON.parse(json, json.includes('"$"') ? revive : undefined);
    this.#received = { message, buffers, bytes: total };
    this.#gaps = buffers.flatMap((buffer) => (buffer.byteLength > 0 ? new Uint8Array(buffer) : [])).reverse();
  }
}
