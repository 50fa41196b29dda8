/** Hands out names that TensorFlow takes for a node or a variable, none of them twice. */
export class Names {
  readonly #counts = new Map<string, number>();
  readonly #clean: (wanted: string) => string;

  constructor(clean: (wanted: string) => string = asNodeName) {
    this.#clean = clean;
  }

  take(wanted: string): string {
    const stem = this.#clean(wanted);
    let [name, count] = [stem, this.#counts.get(stem) ?? 0];
    while (this.#counts.has(name)) name = `${stem}_${++count}`;
    this.#counts.set(name, 0).set(stem, count);
    return name;
  }
}

const asNodeName = (wanted: string): string =>
  wanted
    .replace(/[^\w./-]+/g, '_')
    .replace(/^[^a-z\d]+|\/+$/gi, '')
    .replace(/^$/, 'unnamed');

const PYTHON_KEYWORDS =
  /^(False|None|True|and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|self|try|while|with|yield)$/;

/** An input is a keyword argument in Python. */
export const asPythonName = (wanted: string): string =>
  wanted
    .replace(/\W+/g, '_')
    .replace(/^(?![a-z])_*/i, 'input_')
    .replace(PYTHON_KEYWORDS, '$1_');
