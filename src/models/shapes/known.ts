// Foreign graphs pass shapes and axes as tensors, where Gradwire's ops take numbers. While a run is traced, this finds
// the values of such small tensors on the page. The traced nodes that made them are then dropped as dead code.

import { Handle } from '../../core/handle.js';
import { asIndices, upload } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { flatten } from '../../core/values.js';
import { INT32_MAX, INT32_MIN, isInteger, type DType } from '../../protocol/dtype.js';
import { sizeOf } from '../../protocol/shape.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';
import type { GraphNode, Output } from '../../trace/graph.js';
import type { Trace } from '../../trace/trace.js';
import { isUnknown, type Scalar } from './arithmetic.js';
import { fold, isFoldable } from './folding.js';

interface TracedValue {
  readonly trace: Trace;
  readonly output: Output;
}

/** The page follows the values of tensors of up to this size. */
export const LARGEST = 4096;

const folded = new WeakMap<GraphNode, readonly (readonly Scalar[])[]>();

let asked: Set<Handle> | undefined;

/** Runs `work`, and adds to `handles` those whose values it asks for. */
export function notingQuestions<T>(handles: Set<Handle>, work: () => T): T {
  const outer = asked;
  asked = handles;
  try {
    return work();
  } finally {
    asked = outer;
  }
}

const isSmall = ({ shape }: Output): boolean => sizeOf(shape) <= LARGEST;

const tracedValueOf = ({ traced }: Handle): TracedValue | undefined => traced as TracedValue | undefined;

/** The operands of a node that the page can compute. A placeholder in a branch or a loop has one in the outer trace. */
function sourcesOf({ trace, output }: TracedValue): TracedValue[] | undefined {
  const { node } = output;
  if (node.op === 'Placeholder') {
    const [capture] = [...trace.captures].find(([, placeholder]) => placeholder === output) ?? [];
    const outside = capture instanceof Handle && tracedValueOf(capture);
    return outside ? [outside] : undefined;
  }
  if (!isFoldable(node) || !node.inputs.every(isSmall)) return undefined;
  return node.inputs.map((input) => ({ trace, output: input }));
}

const foldedAt = ({ node, index }: Output): readonly Scalar[] => folded.get(node)![index];

/** `min(a, max(b, x))` is `a` for any `x` if `b >= a`. That is how `tf.math.bincount` is given a fixed length. */
function withBounds(
  node: GraphNode,
  operands: readonly (readonly Scalar[])[],
): readonly (readonly Scalar[])[] {
  if (node.op !== 'Minimum' || sizeOf(node.outputs[0].shape) !== 1) return operands;
  return node.inputs.map(({ node: source }, i) => {
    const floors = source.op === 'Maximum' ? source.inputs.map(foldedAt) : [];
    return floors.find(([floor]) => floor >= operands[1 - i][0]) ?? operands[i];
  });
}

/** The tensor's values in order, with NaN for each that only the device will know. */
function scalarsOf(x: Tensor): readonly Scalar[] {
  const root = tracedValueOf(x.handle);
  asked?.add(x.handle);
  if (x.size > LARGEST) throw invalid(`a tensor of shape ${show(x.shape)} is too large to be an argument`);
  if (!root) return new Array<number>(x.size).fill(NaN);
  // An unrolled loop's counter is a chain of nodes that may be longer than the call stack, so this does not recurse.
  for (const pending = [root]; pending.length > 0;) {
    const place = pending.at(-1)!;
    const { node } = place.output;
    const sources = folded.has(node) || !node.outputs.every(isSmall) ? undefined : sourcesOf(place);
    const missing = sources?.filter(({ output }) => !folded.has(output.node)) ?? [];
    pending.push(...missing);
    if (missing.length > 0) continue;
    pending.pop();
    if (folded.has(node)) continue;
    const unknown = (output: Output): number[] =>
      new Array<number>(isSmall(output) ? sizeOf(output.shape) : 0).fill(NaN);
    const operands = sources?.map(({ output }) => foldedAt(output));
    if (!operands) folded.set(node, node.outputs.map(unknown));
    else folded.set(node, node.op === 'Placeholder' ? operands : fold(node, withBounds(node, operands)));
  }
  return foldedAt(root.output);
}

/** As numbers. An int64 past 2⁵³ is rounded, which does no harm to a size or a bound. */
export const partlyKnown = (x: Tensor): readonly number[] => scalarsOf(x).map(Number);

/** With bigints for whole numbers, for values that become data again. */
export function exactValues(x: Tensor): readonly Scalar[] | undefined {
  const values = x.size > LARGEST ? undefined : scalarsOf(x);
  return values?.some(isUnknown) ? undefined : values;
}

export const knownValues = (x: Tensor): readonly number[] | undefined => exactValues(x)?.map(Number);

export const tensorWith = (values: readonly Scalar[], dtype: DType, shape: readonly number[]): Tensor =>
  upload({ ...flatten(values, dtype), shape });

/** A constant in the place of a tensor whose values are known, so that no kernel has to compute them. */
export function precomputed(x: Tensor): Tensor {
  const { op } = tracedValueOf(x.handle)?.output.node ?? {};
  const values = op === 'Fill' || op === 'Upload' ? undefined : exactValues(x);
  return values ? tensorWith(values, x.dtype, x.shape) : x;
}

/** Indices as the int32 that kernels take. Known ones are converted on the page, and one that is too large stays so. */
export function indicesOf(x: Tensor): Tensor {
  const values = isInteger(x.dtype) && x.dtype !== 'int32' && knownValues(x);
  if (!values) return asIndices(x);
  const held = values.map((value) => Math.min(Math.max(value, INT32_MIN), INT32_MAX));
  return tensorWith(held, 'int32', x.shape);
}

/** Follows an element of a vector back through reshapes and joins, to the tensor of one value that it came from. */
function elementOf(output: Output, index: number): Output {
  for (let [at, place] = [output, index]; ;) {
    const { op, inputs } = at.node;
    const isJoined = op === 'Concat' && inputs.every(({ shape }) => sizeOf(shape) === 1);
    if (op !== 'Reshape' && op !== 'Identity' && !isJoined) return at;
    [at, place] = isJoined ? [inputs[place], 0] : [inputs[0], place];
  }
}

/** `to[index] - from[index]`, if the one was made by adding a known number to the other. */
export function knownDistance(from: Tensor, to: Tensor, index: number): number | undefined {
  const [start, end] = [from, to].map((x) => {
    scalarsOf(x);
    const place = tracedValueOf(x.handle);
    return place && elementOf(place.output, index);
  });
  if (end?.node.op !== 'Add' || sizeOf(end.shape) !== 1) return undefined;
  const place = end.node.inputs.findIndex((term) => elementOf(term, 0) === start);
  const [distance] = place < 0 ? [NaN] : foldedAt(end.node.inputs[1 - place]);
  return isUnknown(distance) ? undefined : Number(distance);
}

const REMEDY = 'Use await model.runAsync(inputs), which reads the values that sizes depend on';

export const needsValues = (cause: string): GradwireError =>
  new GradwireError('UNIMPLEMENTED', `${cause}. ${REMEDY}`);

/** It goes by the message, because an error is made anew by each call that puts its name on it. */
export const isNeedForValues = (error: unknown): boolean =>
  error instanceof GradwireError && error.message.endsWith(REMEDY);

export const dependsOnValues = (name: string): GradwireError =>
  needsValues(
    `${name} may depend on the sizes of the inputs, but not on the values of an input or a variable`,
  );

export function numbersOf(name: string, x: Tensor): readonly number[] {
  const values = partlyKnown(x);
  if (values.some(Number.isNaN)) throw dependsOnValues(name);
  return values;
}

export function numberOf(name: string, x: Tensor): number {
  if (x.size !== 1) throw invalid(`${name} must be one number, but has shape ${show(x.shape)}`);
  return numbersOf(name, x)[0];
}

export function pairsOf(name: string, x: Tensor): number[][] {
  const values = numbersOf(name, x);
  return Array.from({ length: values.length >> 1 }, (_, i) => values.slice(2 * i, 2 * i + 2));
}
