// Small GraphDefs, written by hand.

import { GraphDef } from '../../../src/models/tensorflow/graph-def.js';

export const [FLOAT, INT32, STRING, INT64] = [1, 3, 7, 9];

const shapeOf = (sizes) => ({ dim: sizes.map((size) => ({ size })) });

export const node = (name, op, input = [], attrs = {}) => ({
  name,
  op,
  input,
  attr: new Map(Object.entries(attrs)),
});

export const placeholder = (name, sizes = [-1], type = FLOAT) =>
  node(name, 'Placeholder', [], { dtype: { type }, shape: { shape: shapeOf(sizes) } });

export const constant = (name, sizes, values, dtype = FLOAT) =>
  node(name, 'Const', [], {
    dtype: { type: dtype },
    value: { tensor: { dtype, shape: shapeOf(sizes), ...values } },
  });

export const call = (name, callee, input) =>
  node(name, 'PartitionedCall', input, { f: { func: { name: callee } } });

/** A function of `x`. */
export const func = (name, nodeDef, result) => ({
  signature: { name, inputArg: [{ name: 'x', type: FLOAT }], outputArg: [{ name: 'y', type: FLOAT }] },
  nodeDef,
  ret: new Map([['y', result]]),
});

export const graphDef = (nodes, functions = []) => ({
  'model.pb': GraphDef.encode({
    node: nodes,
    library: { function: functions },
    versions: { producer: 2000 },
  }),
});
