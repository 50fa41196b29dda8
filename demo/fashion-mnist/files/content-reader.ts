// Reads a file from its start, gzipped or not, without holding up the page.

/** Each slice costs a round trip to the browser's process, and is then worked through in one task. */
const SLICE_BYTES = 512 * 1024;
/** Each piece is inflated whole, and gzip can expand a thousandfold. */
const PIECE_BYTES = 16 * 1024;

/** What is wrong with a file, worded to follow its name. */
export class FileFault extends Error {}

async function sliceOf(file: Blob, start: number): Promise<Uint8Array<ArrayBuffer>> {
  try {
    return new Uint8Array(await file.slice(start, start + SLICE_BYTES).arrayBuffer());
  } catch {
    throw new FileFault('could not be read. If it is a folder, give the files in it');
  }
}

function streamOf(file: Blob): ReadableStream<Uint8Array<ArrayBuffer>> {
  let start = 0;
  return new ReadableStream({
    async pull(controller): Promise<void> {
      if (start >= file.size) return controller.close();
      const slice = await sliceOf(file, start);
      start += SLICE_BYTES;
      for (let at = 0; at < slice.length; at += PIECE_BYTES)
        controller.enqueue(slice.subarray(at, at + PIECE_BYTES));
    },
  });
}

export class ContentReader {
  readonly #chunks: ReadableStreamDefaultReader<Uint8Array>;
  #unread: Uint8Array = new Uint8Array();

  private constructor(stream: ReadableStream<Uint8Array>) {
    this.#chunks = stream.getReader();
  }

  /** Goes by content: a server or a browser may have unpacked a file and left its name as it was. */
  static async open(file: Blob): Promise<ContentReader> {
    const [first, second] = await sliceOf(file, 0);
    const isGzipped = first === 0x1f && second === 0x8b;
    const stream = streamOf(file);
    return new ContentReader(isGzipped ? stream.pipeThrough(new DecompressionStream('gzip')) : stream);
  }

  /** The next `count` bytes, or all that are left if there are fewer. */
  async read(count: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(count);
    let filled = 0;
    while (filled < count && (this.#unread.length > 0 || (await this.#fetchChunk()))) {
      const taken = this.#unread.subarray(0, count - filled);
      bytes.set(taken, filled);
      filled += taken.length;
      this.#unread = this.#unread.subarray(taken.length);
    }
    return bytes.subarray(0, filled);
  }

  close(): void {
    // It rejects if the stream has failed, which `read` has reported.
    this.#chunks.cancel().catch(() => {});
  }

  async #fetchChunk(): Promise<boolean> {
    try {
      const { done, value } = await this.#chunks.read();
      if (!done) this.#unread = value;
      return !done;
    } catch (error) {
      if (error instanceof FileFault) throw error;
      throw new FileFault('is a damaged or truncated gzip file. Download it again');
    }
  }
}
