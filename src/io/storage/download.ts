// `download://`: hands a file to the browser, which saves it where the user keeps downloads.

import { GradwireError } from '../../protocol/status.js';
import type { StorageBackend } from './backend.js';
import { blobFrom } from './chunks.js';

/** Nothing says when the browser has taken the bytes. */
const URL_LIFETIME_MS = 60_000;

export const download: StorageBackend = {
  async write(path, chunks) {
    if (!globalThis.document) throw new GradwireError('UNAVAILABLE', 'a download needs a page');
    // With a type that it can show, a browser adds an extension of its own.
    const blob = await blobFrom(chunks, 'application/octet-stream');
    const link = document.createElement('a');
    link.href = URL.createObjectURL(blob);
    link.download = path.slice(path.lastIndexOf('/') + 1);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), URL_LIFETIME_MS);
  },
};
