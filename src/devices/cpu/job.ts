// One call of a WebAssembly kernel, as plain data that has no addresses yet.

import { deviceBytes, type DType } from '../../protocol/dtype.js';
import { Storage } from '../kernel.js';
import { collapse, type StridedLayout } from '../layout.js';

/** The exports of assembly/index.ts. Pool threads know a kernel by its place here. */
// prettier-ignore
export const KERNEL_NAMES = [
  'argSort', 'attend', 'attendBackward', 'checkFinite', 'checkMagnitudes', 'checkRange', 'convolveDepthwise',
  'copyArray', 'crossEntropy', 'findBest', 'findCrowdedRows', 'foldColumns', 'foldLongRows', 'foldShortRows',
  'gather', 'map', 'maxPool', 'maxPoolGrad', 'multiply', 'multiplyThin', 'normalize', 'place', 'random',
  'roundDoubles', 'scan', 'scatterAdd', 'slide', 'softmax',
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
    this.byteOffset = element * deviceBytes(dtype);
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

export const floats = (count: number): Storage => new Storage(count * deviceBytes('float32'));

export const doubles = (count: number): Storage => new Storage(count * 8);

const [FLOAT, FLOAT_BITS] = ((float) => [float, new Int32Array(float.buffer)])(new Float32Array(1));

/** A float as a field of a struct. */
export function floatWord(value: number): number {
  FLOAT[0] = value;
  return FLOAT_BITS[0];
}

/** The struct of assembly/layout.ts. */
export function layoutWords(layout: StridedLayout): number[] {
  const { shape, strides, offset } = collapse(layout);
  if (shape.length < 2) return [offset, shape[0] ?? 1, strides[0] ?? 0, 1, 0];
  const words = [offset];
  for (let axis = shape.length - 1; axis >= 0; axis--) words.push(shape[axis], strides[axis]);
  return words;
}
