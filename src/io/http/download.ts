// A whole file on its way from a server to a storage.

import type { GradwireError } from '../../protocol/status.js';
import { storageError } from '../errors.js';
import { inPages, type Chunks } from '../storage/chunks.js';
import { RemoteFile } from './remote-file.js';
import { discard, type RequestOptions } from './request.js';

export interface DownloadOptions extends RequestOptions {
  /** Sees a whole download pass, and may refuse it. Its stated length is 0 if unknown. */
  readonly watch?: (chunks: Chunks, statedLength: number) => Chunks;
}

export class Download {
  readonly remote: RemoteFile;
  /** What the storage threw, if it was the storage that failed and not the download. */
  storageFailure: GradwireError | undefined;
  received = 0;
  readonly #response: Response;
  readonly #watch: DownloadOptions['watch'];

  constructor(url: string, options: DownloadOptions, response: Response) {
    this.remote = new RemoteFile(url, options, response);
    this.#response = response;
    this.#watch = options.watch;
  }

  /** Gives what `store` gives, or `undefined` if the storage failed. A failure of the download is thrown. */
  async into<T>(store: (chunks: Chunks) => Promise<T>): Promise<T | undefined> {
    const failures: unknown[] = [];
    try {
      return await store(inPages(this.#chunks(failures)));
    } catch (error) {
      if (failures.length > 0) throw failures[0];
      this.storageFailure = storageError(error);
      return undefined;
    } finally {
      discard(this.#response);
    }
  }

  async *#chunks(failures: unknown[]): Chunks {
    const chunks = this.remote.read(0, Infinity, this.#response);
    const statedLength = Number(this.#response.headers.get('Content-Length'));
    try {
      for await (const chunk of this.#watch?.(chunks, statedLength) ?? chunks) {
        this.received += chunk.length;
        yield chunk;
      }
    } catch (error) {
      failures.push(error);
      throw error;
    }
  }
}
