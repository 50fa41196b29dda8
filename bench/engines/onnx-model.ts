// Writes a function of tensors as an ONNX model.

import proto, { type onnx } from 'onnx-proto';
import type { HostArray } from '../workloads/data.js';

const { AttributeProto, ModelProto, TensorProto } = proto.onnx;
const { FLOAT, UINT8 } = TensorProto.DataType;

export const INPUT = 'input';

/** The name of a value in the graph. */
export type Value = string;
export type Op = (
  type: string,
  inputs: (Value | number)[],
  attributes?: Record<string, number | number[]>,
) => Value;
export type Graph = (op: Op, input: Value, ...weights: Value[]) => Value;

export type Weight = HostArray | { readonly data: Uint8Array; readonly shape: number[] };

/** An op's type may start with its domain, as `com.microsoft:MatMulNBits` does. The weights are stored in the model, so that the runtime can pack them once. */
export function encodeModel(graph: Graph, input: HostArray, weights: Weight[]): Uint8Array {
  const initializer: onnx.ITensorProto[] = [];
  const node: onnx.INodeProto[] = [];

  function constant({ data, shape }: Weight): Value {
    const name = `constant${initializer.length}`;
    initializer.push({
      name,
      dims: shape,
      dataType: data instanceof Uint8Array ? UINT8 : FLOAT,
      rawData: new Uint8Array(data.buffer),
    });
    return name;
  }
  const valueOf = (operand: Value | number): Value =>
    typeof operand === 'number' ? constant({ data: Float32Array.of(operand), shape: [] }) : operand;
  const op: Op = (type, inputs, attributes = {}) => {
    const [opType, domain] = type.split(':').reverse();
    const name = `value${node.length}`;
    const { INT, INTS } = AttributeProto.AttributeType;
    const attribute = Object.entries(attributes).map(([key, value]) =>
      Array.isArray(value) ? { name: key, type: INTS, ints: value } : { name: key, type: INT, i: value },
    );
    node.push({ opType, domain, input: inputs.map(valueOf), output: [name], attribute });
    return name;
  };

  const output = graph(op, INPUT, ...weights.map(constant));
  const shape = { dim: input.shape.map((dimValue) => ({ dimValue })) };
  return ModelProto.encode({
    irVersion: 8,
    opsetImport: [{ version: 17 }, { domain: 'com.microsoft', version: 1 }],
    graph: {
      name: 'workload',
      node,
      initializer,
      input: [{ name: INPUT, type: { tensorType: { elemType: FLOAT, shape } } }],
      output: [{ name: output, type: { tensorType: { elemType: FLOAT } } }],
    },
  }).finish();
}
