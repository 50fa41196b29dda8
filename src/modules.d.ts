// The kinds of import that vite.config.ts adds.

declare module '*.wgsl' {
  const file: import('./protocol/packs.js').ShaderFile;
  export default file;
}

declare module '*?script' {
  const script: string;
  export default script;
}

declare module 'gradwire:packs' {
  type Packs = import('./protocol/packs.js').Packs;
  const importers: { [Name in keyof Packs]: () => Promise<{ default: Packs[Name] }> };
  export default importers;
}

// comlink ships the types of this file under another path.
declare module 'comlink/dist/esm/node-adapter.mjs' {
  export { default } from 'comlink/dist/umd/node-adapter.js';
}

declare module 'crc-32/crc32c.js' {
  const library: { buf(bytes: Uint8Array, seed: number): number };
  export default library;
}

// The part of this library that is used. It ships no types.
declare module 'jsfive' {
  export class Dataset {
    readonly shape: number[];
    /** As NumPy writes it, such as `'<f4'`. */
    readonly dtype: unknown;
    readonly value: number[];
  }

  export class Group {
    readonly keys: string[];
    get(name: string): Group | Dataset;
  }

  export class File extends Group {
    constructor(bytes: ArrayBuffer, name: string);
  }
}
