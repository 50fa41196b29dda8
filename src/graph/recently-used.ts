/** Gives the entry for `key`, made if need be. Past `most` entries, the one unused for longest is disposed. */
export function recentlyUsed<T extends { dispose(): void }>(
  entries: Map<string, T>,
  most: number,
  key: string,
  make: () => T,
): T {
  const entry = entries.get(key) ?? make();
  entries.delete(key);
  entries.set(key, entry);
  if (entries.size > most) {
    const [[oldest, unused]] = entries;
    entries.delete(oldest);
    unused.dispose();
  }
  return entry;
}
