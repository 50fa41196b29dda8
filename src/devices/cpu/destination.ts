// The array that a read will fill. The system maps a new array's pages as they are first touched, which takes several
// times as long as the copy, so that is done while other threads compute the values.

const SYSTEM_PAGE_BYTES = 4096;
const BYTES_AT_A_TIME = 16 * SYSTEM_PAGE_BYTES;

export class Destination {
  #array?: Uint8Array<ArrayBuffer>;
  #touched = 0;

  constructor(readonly bytes: number) {}

  /** Does a little of the work, and says whether there was any left. */
  readonly touchSome = (): boolean => {
    if (this.#touched + BYTES_AT_A_TIME > this.bytes) return false;
    try {
      const [array, end] = [this.take(), this.#touched + BYTES_AT_A_TIME];
      for (; this.#touched < end; this.#touched += SYSTEM_PAGE_BYTES) array[this.#touched] = 0;
    } catch {
      // The read reports that there is no room.
      this.#touched = this.bytes;
    }
    return true;
  };

  take(): Uint8Array<ArrayBuffer> {
    return (this.#array ??= new Uint8Array(this.bytes));
  }
}
