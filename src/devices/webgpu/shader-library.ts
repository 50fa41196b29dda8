// The text of the WGSL files, as far as their packs have been loaded.

import { packOf, type PackLoader, type ShaderFile, type ShaderPack } from '../../protocol/packs.js';

export class ShaderLibrary {
  readonly #loadPack: PackLoader;

  private constructor(
    readonly texts: ShaderPack,
    loadPack: PackLoader,
  ) {
    this.#loadPack = loadPack;
  }

  /** Starts with the pack that nearly every program needs. */
  static async open(loadPack: PackLoader): Promise<ShaderLibrary> {
    return new ShaderLibrary({ ...(await loadPack('webgpu')) }, loadPack);
  }

  async load(files: readonly ShaderFile[]): Promise<void> {
    const missing = files.filter((file) => !(file in this.texts)).map(packOf);
    Object.assign(this.texts, ...(await Promise.all(missing.map(this.#loadPack))));
  }
}
