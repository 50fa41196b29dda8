// Kernels come in packs: chunks that the page imports when the worker first needs them.
// A pack holds only data, because under a Content Security Policy a running worker may load no more code.

/** Each of these folders of `shaders/` is a pack. All other WGSL is in the pack `webgpu`, which that device starts with. */
export const SHADER_PACKS = [
  'attention',
  'dtypes',
  'indexing',
  'quantized',
  'rows',
  'scan',
  'tiled',
  'window',
] as const;

export type ShaderPackName = 'webgpu' | (typeof SHADER_PACKS)[number];

/** A WGSL file's path below `shaders/`, without the extension. Importing the file gives this. */
export type ShaderFile = string & { readonly isShaderFile: true };

/** The text of each file. */
export type ShaderPack = Readonly<Record<ShaderFile, string>>;

/** The CPU device's WebAssembly, and the features that each build of it needs. A runtime fetches only one. */
export const CPU_PACKS = { cpu: 'simd,relaxed-simd', 'plain-cpu': 'simd' };

/** `limitsAt` is the byte that says whether its memory is shared. */
export interface CpuKernels {
  readonly base64: string;
  readonly limitsAt: number;
}

export type Packs = Record<ShaderPackName, ShaderPack> & Record<keyof typeof CPU_PACKS, CpuKernels>;

export type PackName = keyof Packs;

export type PackLoader = <Name extends PackName>(name: Name) => Promise<Packs[Name]>;

export const packOf = (file: string): ShaderPackName =>
  SHADER_PACKS.find((folder) => file.startsWith(`${folder}/`)) ?? 'webgpu';
