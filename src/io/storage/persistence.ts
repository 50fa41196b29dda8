// Asks the browser not to evict what was saved in it.

import type { Place } from './place.js';

/**
 * Chromium and Safari decide in silence, while Firefox shows a prompt. No API tells the two kinds apart, but only the
 * first two name AppleWebKit. A worker has no `persist`, and a page on plain http no `storage`.
 */
export function askToPersist({ backend }: Place): void {
  if (backend.isInBrowser && navigator.userAgent.includes('AppleWebKit'))
    navigator.storage?.persist?.().catch(() => {});
}
