// The code of the docs, for the tests that run it.

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export const fromRoot = (path: string) => resolve(import.meta.dirname, '../..', path);

/** The text of each fenced block of this language. */
export function blocksOf(page: string, language: string) {
  const blocks = readFileSync(fromRoot(page), 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms);
  return [...blocks].filter(([, fence]) => fence === language).map(([, , code]) => code);
}

/** A block that starts with a comment such as `// table.js` is a file, which the page's other blocks may import. */
export const fileNameOf = (code: string) => code.match(/^\/\/ ([\w-]+\.js)\n/)?.[1];

/** The code of those files, by name. */
export const filesOf = (page: string) =>
  Object.fromEntries(
    blocksOf(page, 'js')
      .filter(fileNameOf)
      .map((code) => [fileNameOf(code), code]),
  );
