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
