// Small ONNX models, written by hand.

import { create, toBinary } from '@bufbuild/protobuf';
import { ModelProtoSchema } from 'onnx-buf';

export const [FLOAT, UINT8, INT64, STRING, BOOL, FLOAT16] = [1, 2, 7, 8, 9, 10];

export const value = (name, sizes = undefined, elemType = FLOAT) => {
  const dim = sizes?.map((size) => ({
    value:
      typeof size === 'string'
        ? { case: 'dimParam', value: size }
        : { case: 'dimValue', value: BigInt(size) },
  }));
  return { name, type: { value: { case: 'tensorType', value: { elemType, shape: dim && { dim } } } } };
};

const TYPES = new Map([
  [Float32Array, FLOAT],
  [Uint8Array, UINT8],
  [BigInt64Array, INT64],
  [Uint16Array, FLOAT16],
]);

export const stored = (name, sizes, data, fields = {}) => ({
  name,
  dims: sizes.map(BigInt),
  dataType: TYPES.get(data.constructor),
  rawData: new Uint8Array(data.buffer),
  ...fields,
});

export const wholes = (name, ...values) => stored(name, [values.length], BigInt64Array.from(values, BigInt));

export const external = (name, sizes, fields) =>
  stored(name, sizes, new Float32Array(), {
    dataLocation: 1,
    externalData: Object.entries(fields).map(([key, each]) => ({ key, value: String(each) })),
  });

function attribute([name, given]) {
  if (typeof given === 'string') return { name, type: 3, s: new TextEncoder().encode(given) };
  if (Array.isArray(given)) return { name, type: 7, ints: given.map(BigInt) };
  if (typeof given === 'object') return { name, type: 5, g: given };
  return Number.isInteger(given) ? { name, type: 2, i: BigInt(given) } : { name, type: 1, f: given };
}

/** `text` is such as `'y = Add(a, b)'`, or `'y = com.microsoft.Gelu(x)'`. */
export function node(text, attributes = {}) {
  const [, outputs, domain = '', opType, inputs] = /^(.*) = (?:(.*)\.)?(\w+)\((.*)\)$/.exec(text);
  return {
    opType,
    domain,
    input: inputs ? inputs.split(', ') : [],
    output: outputs.split(', '),
    attribute: Object.entries(attributes).map(attribute),
  };
}

export const graph = (input, nodes, output, initializer = []) => ({
  name: 'g',
  input,
  node: nodes.map((each) => (typeof each === 'string' ? node(each) : each)),
  output: output.map((each) => (typeof each === 'string' ? { name: each } : each)),
  initializer,
});

export const file = (main, fields = {}) =>
  toBinary(
    ModelProtoSchema,
    create(ModelProtoSchema, { irVersion: 10n, graph: main, opsetImport: [{ version: 21n }], ...fields }),
  );

export const model = (...parts) => file(graph(...parts));
