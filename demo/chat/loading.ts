// Opens a language model, unless it is too large for this device.

import { loadLanguageModel, type LanguageModel } from 'gradwire/text';
import type { Folder } from '../shared/file-drop.js';
import { formatMegabytes } from '../shared/format.js';

export const CACHE = 'indexeddb://chat/downloads';

/** Half of the memory, where the browser tells it. The CPU device also needs room in its 4 GiB to work. */
function mostBytes(device: string): number {
  const { deviceMemory = 4 } = navigator as { deviceMemory?: number };
  return Math.min((deviceMemory / 2) * 2 ** 30, device === 'cpu' ? 3e9 : Infinity);
}

/** Hugging Face shows a repository or a file at one address, and serves it at another. */
export const servedUrl = (url: string): string =>
  url
    .replace(/^(https:\/\/huggingface\.co\/[^/]+\/[^/?#]+)\/?$/, '$1/tree/main')
    .replace(/^(https:\/\/huggingface\.co\/[^/]+\/[^/]+)\/(blob|tree)\//, '$1/resolve/');

export async function openModel(
  source: string | Folder,
  device: string,
  signal: AbortSignal,
  onProgress: (done: number, total: number) => void,
): Promise<LanguageModel> {
  const [limit, refusal] = [mostBytes(device), new AbortController()];
  try {
    const model = await loadLanguageModel(source, {
      cache: typeof source === 'string' && CACHE,
      signal: AbortSignal.any([signal, refusal.signal]),
      maxBytes: limit,
      // Each shard states its size as it starts, and together they may pass the limit.
      onProgress: ({ done, total }) => (total > limit ? refusal.abort() : onProgress(done, total)),
    });
    if (model.tokenizer) return model;
    model.dispose();
    throw new Error('It has no tokenizer. A folder needs its tokenizer.json.');
  } catch (error) {
    if (!refusal.signal.aborted && !/maxBytes/.test((error as Error).message)) throw error;
    const advice = 'Choose a smaller model, or one with fewer bits, such as Q4_0.';
    throw new Error(
      `It is too large for this device, which has room for ${formatMegabytes(limit)}. ${advice}`,
      { cause: error },
    );
  }
}
