// An entry says where a tensor's bytes lie in a file. Each format is parsed into entries, so one reader serves them all.

import { checkLimits, sizeOf, type Shape, type Spec } from '../../protocol/shape.js';
import { GradwireError, messageOf, show } from '../../protocol/status.js';
import { aboutFile, damaged, quoted } from '../errors.js';
import type { InputFile } from '../input-file.js';
import { KINDS, STORED_KINDS, type Element } from './elements.js';

/** The elements of a tensor that a piece fills: value `[i, j]` of the piece goes to `offset + i * strides[0] + j * strides[1]`. */
export interface StridedDestination {
  readonly offset: number;
  readonly shape: Shape;
  readonly strides: readonly number[];
}

/** A run of bytes that holds a tensor, or a slice of one. */
export interface Piece {
  /** A shard is opened only if it is needed. */
  readonly file: () => Promise<InputFile> | InputFile;
  readonly start: number;
  readonly end: number;
  readonly element: Element;
  readonly isBigEndian?: boolean;
  /** The masked CRC-32C of the bytes. */
  readonly checksum?: number;
  /** Only for a slice, or for values that are not in row-major order. */
  readonly destination?: StridedDestination;
  /** A quantised value stands for `value * scale + min`. */
  readonly quantisation?: { readonly scale: number; readonly min: number };
}

export interface Entry extends Spec {
  readonly name: string;
  readonly pieces: readonly Piece[];
  /** Why the tensor cannot be loaded. This is thrown only if the tensor is asked for. */
  readonly refusal?: GradwireError;
}

/** What a file, or a set of them, holds. */
export interface Contents {
  readonly entries: readonly Entry[];
  readonly metadata?: Readonly<Record<string, string>>;
  /** All that a GGUF file says of its model and its tokenizer. */
  readonly settings?: Readonly<Record<string, unknown>>;
}

/** Says which tensors are wanted, so that a shard without any need not be opened. */
export type Select = (name: string) => boolean;

export const aboutTensor = (name: string, error: unknown): GradwireError =>
  new GradwireError(
    error instanceof GradwireError ? error.code : 'INTERNAL',
    `the tensor ${quoted(name)}: ${messageOf(error)}`,
  );

export const refusedEntry = (file: InputFile, name: string, error: unknown): Entry => ({
  name,
  dtype: 'float32',
  shape: [],
  pieces: [],
  refusal: aboutFile(file.name, aboutTensor(name, error)),
});

export function entryOf(file: InputFile, name: string, spec: Spec, pieces: readonly Piece[]): Entry {
  try {
    checkLimits(spec.shape);
    // A shape such as [0, 2 ** 40] has no elements, but no kernel could index it.
    checkLimits(spec.shape.map((size) => size || 1));
  } catch (error) {
    return refusedEntry(file, name, error);
  }
  return { name, ...spec, pieces };
}

/**
 * The entry with the dtype of its bytes, in place of float32, int32 or bool. Values with a scale and an offset stand
 * for others, so they keep the dtype that they decode to. A TensorFlow.js weight quantised to float16 gives float16.
 */
export function asStored(entry: Entry): Entry {
  const piece = entry.pieces.at(0);
  return {
    ...entry,
    dtype:
      piece && !piece.quantisation && !entry.quantization ? STORED_KINDS[piece.element].dtype : entry.dtype,
  };
}

export const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 0;

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function shapeIn(name: string, shape: unknown): Shape {
  if (Array.isArray(shape) && shape.every(isCount)) return shape;
  throw aboutTensor(name, damaged(`its shape ${show(shape)} is corrupted`));
}

export function checkByteCount(name: string, element: Element, shape: Shape, bytes: number): void {
  const needed = sizeOf(shape) * KINDS[element].width;
  if (needed !== bytes)
    throw aboutTensor(name, damaged(`${element} ${show(shape)} takes ${needed} bytes, but it has ${bytes}`));
}

export const stridesOf = (shape: Shape): number[] => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

export function checkDistinct(entries: readonly Entry[]): void {
  const names = new Set<string>();
  for (const { name } of entries)
    if (names.size === names.add(name).size) throw damaged(`the tensor ${quoted(name)} is there twice`);
}
