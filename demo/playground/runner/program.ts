// Makes a module of the visitor's code, and finds its lines in errors.

import type { ErrorView } from '../messages.js';

const IMPORT = /\b(from\s*|import\s*\(?\s*)(['"])(playground|gradwire[\w/]*)\2/g;

const urlOf = (code: string): string => URL.createObjectURL(new Blob([code], { type: 'text/javascript' }));

export class Program {
  readonly #url: string;
  readonly #namesByUrl = new Map<string, string>();

  /** A worker has no import map, so each name is replaced with a module that hands on ours. No line moves. */
  constructor(code: string, modules: Readonly<Record<string, object>>) {
    Object.assign(globalThis, { playgroundModules: modules });
    const link = (whole: string, start: string, quote: string, name: string): string => {
      if (!(name in modules)) return whole;
      const url = urlOf(
        `export const { ${Object.keys(modules[name]).join()} } = playgroundModules['${name}'];`,
      );
      this.#namesByUrl.set(url, name);
      return start + quote + url + quote;
    };
    this.#url = urlOf(code.replace(IMPORT, link));
  }

  async run(): Promise<void> {
    await import(/* @vite-ignore */ this.#url);
  }

  /** The innermost line of the code in an error's stack. */
  lineOf(error: unknown): number | undefined {
    const after = (error as Error | undefined)?.stack?.split?.(`${this.#url}:`)[1];
    return after ? parseInt(after) : undefined;
  }

  /** Whether the code itself called the function that made this error. */
  isCaller({ stack = '' }: Error): boolean {
    return (
      stack
        .replace(/^Error\n/, '')
        .split('\n')[1]
        ?.includes(this.#url) ?? false
    );
  }

  viewOfError(error: unknown, otherwiseLine?: number): ErrorView {
    let message = error instanceof Error ? `${error.name}: ${error.message}` : `Uncaught ${String(error)}`;
    for (const [url, name] of this.#namesByUrl) message = message.replaceAll(url, name);
    return { kind: 'error', message, line: this.lineOf(error) ?? otherwiseLine };
  }

  /** A syntax error has no stack, and only its event tells the line. */
  viewOfEvent({ error, filename, lineno }: ErrorEvent): ErrorView {
    return this.viewOfError(error, filename === this.#url ? lineno : undefined);
  }
}
