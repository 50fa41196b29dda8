// Matches paths against `*`, `?` and `[...]`, none of which crosses a slash.

import { invalid, show } from '../../protocol/status.js';
import { list, stat } from './operations.js';
import { Place } from './place.js';

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function matcherOf(pattern: string): RegExp {
  const source = pattern.replace(/\\(.)|\[([!^]?)(.[^\]]*)\]|\*+|./gsu, (token, quoted, not, set) => {
    if (set !== undefined) return `[${not && '^'}${escaped(set as string)}]`;
    return token[0] === '*' ? '.*' : token === '?' ? '.' : escaped((quoted as string | undefined) ?? token);
  });
  try {
    return new RegExp(`^${source}$`, 'su');
  } catch {
    throw invalid(`the pattern ${show(pattern)} has a range that runs backwards`);
  }
}

export async function glob({ backend, root, path }: Place): Promise<Place[]> {
  let found = [new Place(backend, root, '')];
  for (const part of path.split('/')) {
    const matcher = /[*?[\\]/.test(part) ? matcherOf(part) : undefined;
    const next = [];
    for (const folder of found) {
      if ((await stat(folder))?.kind !== 'folder') continue;
      if (matcher)
        next.push(
          ...(await list(folder)).filter((name) => matcher.test(name)).map((name) => folder.child(name)),
        );
      else if (await stat(folder.child(part))) next.push(folder.child(part));
    }
    found = next;
  }
  return found;
}
