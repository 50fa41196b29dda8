// Small GraphDefs, written by hand.

import { encode, shapeMessage } from '../../../src/io/weights/tensorflow/messages.js';
import { GraphDefSchema } from '../../../src/models/tensorflow/model_pb.js';

export const [FLOAT, INT32, STRING, INT64] = [1, 3, 7, 9];

export const node = (name, op, input = [], attr = {}) => ({ name, op, input, attr });

export const placeholder = (name, sizes = [-1], type = FLOAT) =>
  node(name, 'Placeholder', [], { dtype: { type }, shape: { shape: shapeMessage(sizes) } });

export const constant = (name, sizes, values, dtype = FLOAT) =>
  node(name, 'Const', [], {
    dtype: { type: dtype },
    value: { tensor: { dtype, tensorShape: shapeMessage(sizes), ...values } },
  });

export const call = (name, callee, input) =>
  node(name, 'PartitionedCall', input, { f: { func: { name: callee } } });

/** A function of `x`. */
export const func = (name, nodeDef, result) => ({
  signature: { name, inputArg: [{ name: 'x', type: FLOAT }], outputArg: [{ name: 'y', type: FLOAT }] },
  nodeDef,
  ret: { y: result },
});

export const graphDef = (nodes, functions = []) => ({
  'model.pb': encode(GraphDefSchema, {
    node: nodes,
    library: { function: functions },
    versions: { producer: 2000 },
  }),
});
