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
  'science',
  'tiled',
  'window',
] as const;

export type ShaderPackName = 'webgpu' | (typeof SHADER_PACKS)[number];

/** A WGSL file's path below `shaders/`, without the extension. Importing the file gives this. */
export type ShaderFile = string & { readonly isShaderFile: true };

/** The text of each file. */
export type ShaderPack = Readonly<Record<ShaderFile, string>>;

/** A module's folder below `assembly/`, and the features of WebAssembly that it needs. */
export interface CpuBuild {
  readonly folder: string;
  readonly features: string;
}

/** A runtime fetches only one of the first two. */
export const CPU_PACKS = {
  cpu: { folder: '', features: 'simd,relaxed-simd' },
  'plain-cpu': { folder: '', features: 'simd' },
  'science-cpu': { folder: 'science', features: 'simd' },
};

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
