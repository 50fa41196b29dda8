// An ESLint rule: within each folder, the files and subfolders must not import each other in a circle.
// Imports of types alone do not count, because they are gone at run time.

import { dirname, relative, resolve, sep } from 'node:path';

/** For each file or folder, the siblings that it imports, as far as the run has come. */
const graph = new Map();

/** The two siblings that hold these files, in the deepest folder that holds both. */
function siblingsOf(from, to) {
  const [a, b] = [from, to].map((path) => path.replace(/\.[jt]s$/, '').split(sep));
  const depth = a.findIndex((name, i) => name !== b[i]) + 1;
  return [a, b].map((names) => names.slice(0, depth).join(sep));
}

function pathBetween(from, to, seen = new Set()) {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  for (const { target } of graph.get(from) ?? []) {
    const rest = pathBetween(target, to, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

export const noImportCircles = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const file = context.filename;
    // An editor lints one file again and again.
    for (const [source, edges] of graph)
      graph.set(
        source,
        edges.filter((edge) => edge.file !== file),
      );
    function check(node) {
      const path = node.source?.value;
      if (!/^\..*\.js$/.test(path) || node.importKind === 'type' || node.exportKind === 'type') return;
      const [source, target] = siblingsOf(file, resolve(dirname(file), path));
      const circle = pathBetween(target, source)?.map((each) => relative(context.cwd, each));
      if (circle)
        context.report({ node, message: `This closes a circle of imports: ${circle.join(' > ')}.` });
      else graph.set(source, [...(graph.get(source) ?? []), { target, file }]);
    }
    return {
      ImportDeclaration: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
      ImportExpression: check,
    };
  },
};
