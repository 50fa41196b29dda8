// Nodes that name a primitive, as those of a traced function do. Their attributes hold for certain sizes only.

import { dispatch, withRecorders } from '../../core/dispatch.js';
import type { Tensor } from '../../core/tensor.js';
import { tracing } from '../../core/tracing.js';
import { checkedIndices } from '../../ops/checks.js';
import { CONTRACTS, type Contract, type ContractOp } from '../../protocol/contracts.js';
import { fieldsOf } from '../../protocol/fields.js';
import { assigns, inferSpecs, type Attrs } from '../../protocol/primitives/index.js';
import { sameShape, sizeOf, type Spec } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { rebased, type Stream } from '../../protocol/stream.js';
import { Trace } from '../../trace/trace.js';
import type { Attributes } from '../attributes.js';
import { matMulShape } from '../inference/rules/products.js';
import { isKnown, showSpec, UNKNOWN, type PartialSpec } from '../partial-shape.js';
import type { Prepare } from './definition.js';
import { withoutGradient } from './gradient.js';

/** How far an op with this `stream` moves that of the run. One with a seed has a stream of its own. */
export const drawsOf = (stream: Stream | undefined, more = 0): number =>
  !stream || stream.key ? 0 : stream.call + more;

/** Whether a value holds the winners of pooling images of this size, which are then sure to be in range. */
function areWinners({ handle }: Tensor, { input }: Attrs<'MaxPoolGrad'>): boolean {
  const source = tracing.current instanceof Trace ? tracing.current.outputOf(handle).node : undefined;
  return source?.op === 'MaxPool' && sameShape((source.attrs as Attrs<'MaxPool'>).input, input);
}

const withLengthsChecked =
  (at: number) =>
  (inputs: readonly Tensor[], { hasLengths }: Attrs<'Attention'>): readonly Tensor[] =>
    hasLengths
      ? inputs.with(at, checkedIndices(inputs[at], inputs[1].shape[2] + 1, 'the key length'))
      : inputs;

/** These kernels trust the values of an input. In a graph those may be fed or stored, so the device checks them first. */
const GUARDS: {
  readonly [O in ContractOp]?: (inputs: readonly Tensor[], attrs: Attrs<O>) => readonly Tensor[];
} = {
  MaxPoolGrad([dy, winners], attrs) {
    const size = sizeOf([dy.shape[0], ...attrs.input, dy.shape[3]]);
    return [dy, areWinners(winners, attrs) ? winners : checkedIndices(winners, size)];
  },
  SliceUpdate(inputs, { begin, steps, shiftUnit }) {
    const [x, update, shift] = inputs;
    if (!shiftUnit || update.size === 0) return inputs;
    const ends = begin.map((first, axis) => first + Math.max((update.shape[axis] - 1) * steps[axis], 0));
    const last = ends.reduce((place, end, axis) => place * x.shape[axis] + end, 0);
    return [x, update, checkedIndices(shift, Math.floor((x.size - 1 - last) / shiftUnit) + 1, 'the offset')];
  },
  Attention: withLengthsChecked(3),
  AttentionGrad: withLengthsChecked(6),
};

function prepare(op: ContractOp, given: readonly PartialSpec[], attributes: Attributes): ReturnType<Prepare> {
  const contract = CONTRACTS[op] as Contract<Attrs<ContractOp>>;
  const checked = fieldsOf<Attributes>(attributes, contract.attrs ?? {});
  const attrs = (contract.attrs && checked) as Attrs<ContractOp>;
  const refusal = (inputs: readonly PartialSpec[]): Error =>
    invalid(
      `with ${JSON.stringify(attributes)} it cannot take ${inputs.map(showSpec).join(', ') || 'no input'}`,
    );
  if (!contract.takes(given.map(({ dtype }) => dtype))) throw refusal(given);

  const outputsFor = (inputs: readonly Spec[]): PartialSpec[] => {
    if (
      contract.holds?.(
        inputs.map(({ shape }) => shape),
        attrs,
        inputs,
      ) === false
    )
      throw refusal(inputs);
    return inferSpecs(op, inputs, attrs);
  };
  const run = (inputs: readonly Tensor[], base: Stream): Tensor[] => {
    outputsFor(inputs);
    if (assigns(op)) return nextValues(op, inputs, attrs);
    return dispatch(op, GUARDS[op]?.(inputs, attrs as never) ?? inputs, rebased(attrs, base));
  };
  const outputs = given.every(isKnown) ? outputsFor(given) : partialOutputs(op, given, checked);
  return { outputs, run, draws: drawsOf((checked as { stream?: Stream }).stream) };
}

/** As in TensorFlow, MatMul takes an operand of unknown rank to be a matrix. */
function partialOutputs(op: ContractOp, inputs: readonly PartialSpec[], attrs: Attributes): PartialSpec[] {
  if (op !== 'MatMul')
    throw invalid('a primitive needs inputs of known sizes. Use the public op, or setShape');
  const matrices = inputs.map(({ shape }) => shape ?? [UNKNOWN, UNKNOWN]);
  return [{ dtype: inputs[0].dtype, shape: matMulShape(matrices, attrs) }];
}

/** In the body of a branch or a loop, a variable is carried as a value, and an assignment only gives the next. */
function nextValues(op: ContractOp, inputs: readonly Tensor[], attrs: Attrs<ContractOp>): Tensor[] {
  const values = withRecorders([], () => dispatch(op, inputs, attrs));
  const message =
    'a body has no derivative with respect to a variable that it assigns. Carry the value instead';
  return withoutGradient(values, inputs.slice(0, values.length), message);
}

export const primitiveOps: Record<string, Prepare> = Object.fromEntries(
  Object.keys(CONTRACTS).map((op): [string, Prepare] => [
    op,
    (inputs, attrs) => prepare(op as ContractOp, inputs, attrs),
  ]),
);
