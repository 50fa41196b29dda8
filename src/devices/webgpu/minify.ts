// Shortens a WGSL template, which no WGSL parser would accept with its `$` parameters. It runs at build time only.

/** From `fn` at the start of a line to the brace that ends that line or starts a later one. */
const FUNCTION = /^fn (?:.*\}$|[^]*?^\})/gm;

const DECLARED = /(?<=\b(?:let|var) )[a-z]\w*\b(?!\$)|(?<=[(,)]\s*)[a-z]\w*(?=: )/g;

/** Not a member, an attribute, a built-in value, a call or part of a template's name. */
const VARIABLE = /(?<![.@$\w]|@builtin\()[a-z]\w*\b(?![$(])/g;

/** No shader has a name of one capital, so these hide nothing. */
const LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ';

/** Nothing outside a function can name its locals. */
function withShortLocals(code: string): string {
  const locals = [...new Set(code.match(DECLARED))];
  return code.replace(VARIABLE, (name) => LETTERS[locals.indexOf(name)] ?? name);
}

export function minifyWgsl(source: string): string {
  return (
    source
      .replace(/ *\/\/.*/g, '')
      .replace(FUNCTION, withShortLocals)
      // Only between two operands, where no two signs can run into one.
      .replace(/(?<=[\w)\]]) ([-+*/%&|<>=!]+) (?=[\w(])/g, '$1')
      .replace(/ *([(){}[\],;:]) */g, '$1')
      .split('\n')
      .map((line) => line.trim())
      // A line with a parameter may be repeated, so it stays a line of its own.
      .map((line) => (line.includes('$') ? `\n${line}\n` : line.replace(/[^{};,]$/, '$& ')))
      .join('')
      .replaceAll('\n\n', '\n')
  );
}
