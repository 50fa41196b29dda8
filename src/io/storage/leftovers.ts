// Clears a folder of the hidden files of saves that were killed.

import { CLAIM, isAbandoned, isIdle } from './claims.js';
import { FileSet } from './file-sets.js';
import type { Place } from './place.js';

/** With the name of the file that it is to become, if it is one of a set. */
const PARTIAL = new RegExp(`^(?:\\.(.+))?\\.(${CLAIM.source})\\.partial$`, 's');

/** Version 0.1.0 put a random word where the claim now is. */
const UNCLAIMED_PARTIAL =
  /^\.([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|.+\.(index|pb|data-00000-of-00001)\.[a-z\d]{8,13})\.partial$/;

const NAMES_FOR_EACH_WRITE = 100;

/** A large folder is not listed at every write, or filling it would take quadratic time. */
const writesToSkip = new Map<string, number>();

async function removeIfLeftOver(file: Place): Promise<void> {
  const [, name, claim] = PARTIAL.exec(file.baseName) ?? [];
  if (!(claim ? await isAbandoned(claim, file) : await isIdle(file))) return;
  const set = name ? FileSet.of(file.parent.child(name)) : undefined;
  const commit = await set?.commit();
  await (set && commit?.claim === claim ? set.finish(commit) : file.call('remove'));
}

/** It never fails, since the work that follows does not depend on it. */
export async function removeLeftovers(folder: Place): Promise<void> {
  const skips = writesToSkip.get(folder.name);
  if (skips) return void writesToSkip.set(folder.name, skips - 1);
  const names = await folder.call('list').catch(() => []);
  if (names.length < NAMES_FOR_EACH_WRITE) writesToSkip.delete(folder.name);
  else writesToSkip.set(folder.name, Math.floor(names.length / NAMES_FOR_EACH_WRITE) - 1);
  for (const name of names)
    if (PARTIAL.test(name) || UNCLAIMED_PARTIAL.test(name))
      await removeIfLeftOver(folder.child(name)).catch(() => {});
}
