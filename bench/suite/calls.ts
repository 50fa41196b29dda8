// How the harness calls the functions of a page or a process.

export type Methods = Record<string, (...args: never[]) => unknown>;

export interface Call {
  readonly method: string;
  readonly args: unknown[];
}

export type Answer = { readonly value: unknown } | { readonly error: string };

declare global {
  interface Window {
    answer: (call: Call) => Promise<Answer>;
  }
}

export const answering =
  (methods: Methods) =>
  async ({ method, args }: Call): Promise<Answer> => {
    try {
      return { value: await methods[method](...(args as never[])) };
    } catch (error) {
      return { error: String(error) };
    }
  };
