// The CPU device's kernels, in AssemblyScript. Each does the units of its work from `first` up to `end`, so that
// threads can share it.

import { copy } from './arrays';
import { at } from './vector';

export { attend, attendBackward } from './attention';
export { multiplyBlocks, prepareInputs } from './block-product';
export { dequantize, fillTables } from './blocks';
export { convolveDepthwise } from './depthwise';
export { multiplyDoubles } from './double-product';
export { roundDoubles } from './doubles';
export { map, place } from './expression';
export { checkMagnitudes } from './guard';
export { checkFinite, checkRange, findCrowdedRows, gather, scatterAdd } from './indexing';
export { multiply, multiplyThin } from './product';
export { random } from './random';
export { findBest, foldColumns, foldLongRows, foldShortRows } from './reduce';
export { crossEntropy, normalize, softmax } from './rows';
export { foldEach, scanEach, scatterAddEach } from './scalar-folds';
export { scan } from './scan';
export { argSort } from './sort';
export { countJob, setWorkspace, takeFailure } from './thread';
export { maxPool, maxPoolGrad, slide } from './windows';

/** A unit is an element. */
export function copyArray(first: i32, end: i32, to: usize, from: usize): void {
  copy(at(to, first), at(from, first), end - first);
}
