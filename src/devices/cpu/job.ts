// One call of a WebAssembly kernel, as plain data that has no addresses yet.

import { bytesPerElement, type DType } from '../../protocol/dtype.js';
import { Storage } from '../kernel.js';
import { collapse, type StridedLayout } from '../layout.js';
import { Format } from './assembly/codes.js';

/** The exports of assembly/index.ts. Pool threads know a kernel by its place here. */
// prettier-ignore
export const KERNEL_NAMES = [
  'argSort', 'attend', 'attendBackward', 'checkFinite', 'checkMagnitudes', 'checkRange', 'convolveDepthwise',
  'copyArray', 'crossEntropy', 'dequantize', 'findBest', 'findCrowdedRows', 'foldColumns', 'foldEach', 'foldLongRows',
  'foldShortRows', 'gather', 'map', 'maxPool', 'maxPoolGrad', 'multiply', 'multiplyBlocks', 'multiplyDoubles',
  'multiplyThin', 'normalize', 'place', 'prepareInputs', 'random', 'roundDoubles', 'scan', 'scanEach', 'scatterAdd',
  'scatterAddEach', 'slide', 'softmax',
  // These are of assembly/science/.
  'factor', 'fftPass', 'fillTwiddles', 'substitute',
] as const;

export type KernelName = (typeof KERNEL_NAMES)[number];

/** An element of a storage. */
export class Address {
  readonly byteOffset: number;

  constructor(
    readonly storage: Storage,
    dtype: DType,
    element: number,
  ) {
    this.byteOffset = element * bytesPerElement(dtype);
  }
}

/** An argument. A storage stands for its address, and a list for that of a struct whose 32-bit fields it gives. */
export type Word = number | boolean | Storage | Address | readonly Word[];

/** Arguments, copies and fills go a word at a time, whatever the dtype. */
export const WORD_BYTES = 4;

export interface Job {
  readonly kernel: KernelName;
  /** The independent pieces of the work, which threads share. */
  readonly units: number;
  /** Roughly how many nanoseconds one thread needs for all of them. */
  readonly work: number;
  readonly args: readonly Word[];
}

/** A kernel of the plan as jobs, which run one after another. */
export interface Lowered {
  readonly jobs: readonly Job[];
  readonly scratch?: readonly Storage[];
}

export const inOrder = (...parts: readonly Lowered[]): Lowered => ({
  jobs: parts.flatMap(({ jobs }) => jobs),
  scratch: parts.flatMap(({ scratch = [] }) => scratch),
});

export const floats = (count: number): Storage => new Storage(count * bytesPerElement('float32'));

export const doubles = (count: number): Storage => new Storage(count * 8);

/** Whether the kernels that take four values at a time can compute with it. */
export const hasSimd = (dtype: DType): boolean => Format[dtype] <= Format.int32;

/** The struct of assembly/layout.ts. */
export function layoutWords(layout: StridedLayout): number[] {
  const { shape, strides, offset } = collapse(layout);
  if (shape.length < 2) return [offset, shape[0] ?? 1, strides[0] ?? 0, 1, 0];
  const words = [offset];
  for (let axis = shape.length - 1; axis >= 0; axis--) words.push(shape[axis], strides[axis]);
  return words;
}
