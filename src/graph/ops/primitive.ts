// Nodes that name a primitive, as those of a traced function do. Their attributes fit only the traced sizes.

import { dispatch, withRecorders } from '../../core/dispatch.js';
import type { Tensor } from '../../core/tensor.js';
import { CONTRACTS, type Contract, type ContractOp } from '../../protocol/contracts.js';
import { fieldsOf } from '../../protocol/fields.js';
import { assigns, inferSpecs, PRIMITIVES, type Attrs } from '../../protocol/primitives/index.js';
import type { Spec } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { rebased, type Stream } from '../../protocol/stream.js';
import type { Attributes } from '../attributes.js';
import { matMulShape } from '../inference/rules/products.js';
import { isKnown, showSpec, UNKNOWN, type PartialSpec } from '../partial-shape.js';
import type { Prepare } from './definition.js';
import { GUARDS } from './guards.js';
import { withoutGradient } from './user-code.js';

/** How many draws a run must reserve for an op with this `stream`. An op with a seed takes none of the run's. */
export const drawsOf = (stream: Stream | undefined, more = 0): number =>
  !stream || stream.key ? 0 : stream.call + more;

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
  return { outputs, run, draws: PRIMITIVES[op].isRandom ? drawsOf(checked.stream as Stream) : 0 };
}

/** As in TensorFlow, MatMul takes an operand of unknown rank to be a matrix. */
function partialOutputs(op: ContractOp, inputs: readonly PartialSpec[], attrs: Attributes): PartialSpec[] {
  if (op !== 'MatMul')
    throw invalid('a primitive needs inputs of known sizes. Use the public op, or setShape');
  const matrices = inputs.map(({ shape }) => shape ?? [UNKNOWN, UNKNOWN]);
  return [{ dtype: inputs[0].dtype, shape: matMulShape(matrices, attrs) }];
}

/** In the body of a branch or a loop, a variable is passed as a value, so an assignment just gives the new value. */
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
