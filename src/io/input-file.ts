// A file that is being read. It never gives fewer bytes than were asked for.

import { GradwireError, type StatusCode } from '../protocol/status.js';
import { aboutFile, damaged, parsing, storageError, tooLarge, unsupported } from './errors.js';
import type { StoredFile } from './storage/backend.js';
import type { Chunks } from './storage/chunks.js';

/** The limit for a header, an index or a manifest, which is parsed whole. safetensors' own reader has the same. */
export const MAX_HEADER_BYTES = 100_000_000;

export const parseJson = (what: string, bytes: Uint8Array): unknown =>
  parsing(what, () => JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes)));

export class InputFile {
  readonly size: number;
  /** Its first bytes, once a load has opened it. */
  head: Uint8Array = new Uint8Array(0);
  /** Whether its bytes counted as progress when it was downloaded. */
  isCounted = false;
  codeIfShort: StatusCode = 'DATA_LOSS';
  /** Opens a file in the same folder, or below it. */
  sibling = (relativePath: string): Promise<InputFile> =>
    Promise.reject(unsupported(`it needs ${relativePath}, but lies in no folder`));
  /** The same for a file that need not be there. */
  siblingIfAny = (_relativePath: string): Promise<InputFile | undefined> => Promise.resolve(undefined);
  readonly #stored: StoredFile;

  constructor(
    readonly name: string,
    stored: StoredFile,
  ) {
    this.#stored = stored;
    this.size = stored.size;
  }

  get baseName(): string {
    return this.name.slice(this.name.lastIndexOf('/') + 1);
  }

  checkHolds(end: number, what: string): void {
    if (end <= this.size) return;
    const cause = `it is truncated: ${what} ends at byte ${end}, but the file has ${this.size}`;
    throw aboutFile(this.name, new GradwireError(this.codeIfShort, cause));
  }

  /** Each chunk is valid until the next is asked for. */
  async *stream(start = 0, end = this.size): Chunks {
    this.checkHolds(end, 'a part');
    let missing = end - start;
    try {
      if (missing > 0)
        for await (const chunk of this.#stored.read(start, end)) {
          if ((missing -= chunk.length) < 0) break;
          yield chunk;
        }
      if (missing > 0) throw damaged(`it is incomplete: a read ended ${missing} bytes short`);
      if (missing < 0) throw damaged('a read gave more bytes than were asked for');
    } catch (error) {
      throw aboutFile(this.name, storageError(error));
    }
  }

  /** The whole file, in chunks that may be kept. */
  async *copies(): Chunks {
    for await (const chunk of this.stream()) yield new Uint8Array(chunk);
  }

  async bytes(start = 0, end = this.size): Promise<Uint8Array<ArrayBuffer>> {
    if (end <= this.head.length) return this.head.slice(start, end);
    this.checkHolds(end, 'a part');
    const bytes = new Uint8Array(end - start);
    let at = 0;
    for await (const chunk of this.stream(start, end)) {
      bytes.set(chunk, at);
      at += chunk.length;
    }
    return bytes;
  }

  /** Reads a header or an index, which must not be larger than `MAX_HEADER_BYTES`. */
  async header(start = 0, end = this.size): Promise<Uint8Array<ArrayBuffer>> {
    this.checkHolds(end, 'its header');
    if (end - start <= MAX_HEADER_BYTES) return this.bytes(start, end);
    const cause = `its header has ${end - start} bytes, past the limit of ${MAX_HEADER_BYTES}`;
    throw aboutFile(this.name, tooLarge(cause));
  }

  async json(): Promise<unknown> {
    return parseJson('its JSON', await this.header());
  }

  async close(): Promise<void> {
    await this.#stored.close?.();
  }
}
