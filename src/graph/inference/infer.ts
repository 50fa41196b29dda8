// Infers the results of a public op. The op itself answers where it can, and a rule where unknown sizes meet constraints.

import { flatten, type Values } from '../../core/values.js';
import { holds, isBool, promote, type DType } from '../../protocol/dtype.js';
import type { Attributes } from '../attributes.js';
import { Output } from '../node.js';
import type { Signature } from '../ops/signatures.js';
import { isKnown, type PartialShape, type PartialSpec } from '../partial-shape.js';
import { SHAPE_RULES } from './rules.js';
import { probe, StandIns, type Apply } from './stand-ins.js';

export interface Use {
  readonly op: string;
  readonly signature: Signature;
  readonly inputs: readonly PartialSpec[];
  /** The inputs and the attributes, by the names of the parameters. */
  readonly args: Attributes;
  readonly apply: Apply;
}

const INDICES = ['indices', 'begin'];

const specOf = (operand: unknown): PartialSpec =>
  operand instanceof Output ? operand : flatten(operand as Values);

/** What is given for the op's tensors, as outputs or as plain values. */
const operandsOf = ({ signature, args }: Use, except: readonly string[] = []): unknown[] =>
  signature.parameters.flatMap(({ name, kind }) => {
    if (kind === 'attribute' || args[name] == null || except.includes(name)) return [];
    return kind === 'tensor' ? [args[name]] : (args[name] as unknown[]);
  });

/** The dtype that the signature promises for a result. */
export function promisedDtype(use: Use, index: number): DType {
  const { results } = use.signature;
  const [kind, operands] = [results[index] ?? results[0], operandsOf(use, INDICES)];
  if (kind === 'same') return specOf(operands[0]).dtype;
  if (kind !== 'widest' && kind !== 'numeric') return kind as DType;
  const numbers = operands.filter((operand) => typeof operand === 'number');
  const others = operands.filter((operand) => typeof operand !== 'number');
  const widest = others.map((operand) => specOf(operand).dtype).reduce(promote, 'bool');
  if (numbers.some((number) => isBool(widest) || !holds(widest, number))) return 'float32';
  return promote(widest, kind === 'numeric' ? 'int32' : 'bool');
}

export function infer(use: Use): PartialSpec[] {
  const { op, signature, inputs, args, apply } = use;
  if (inputs.every(isKnown)) return probe(apply, inputs);
  const strides = [args.strides, args.stride].flat().filter(Number.isInteger) as number[];
  const standIns = new StandIns(apply, inputs, Math.max(1, ...strides));
  const example = standIns.find()?.results;
  const byStandIns = (): PartialShape[] =>
    standIns.shapes() ?? (example ?? signature.results).map(() => null);
  const rule = SHAPE_RULES.get(op);
  const shapes = rule
    ? rule(
        operandsOf(use).map((operand) => specOf(operand).shape),
        args,
        byStandIns,
      )
    : byStandIns();
  return shapes.map((shape, i) => ({ dtype: example?.[i]?.dtype ?? promisedDtype(use, i), shape }));
}
