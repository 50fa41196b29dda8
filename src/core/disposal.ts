/// <reference lib="esnext.disposable" preserve="true" />

/** The key that `using` looks for. Safari has none, and there esbuild and Babel look for this one. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');
