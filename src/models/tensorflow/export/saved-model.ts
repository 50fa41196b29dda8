// Puts a function's block into a SavedModel. Python loads it by its objects, and every other runtime by its graph.

import type { Draft } from '../../../io/weights/tensorflow/protobuf.js';
import { shapeMessage } from '../../../io/weights/tensorflow/tensors.js';
import type { NodeDef, SignatureDef } from '../graph-def.js';
import { Block, type Attributes, type Operation, type Value } from './block.js';
import { Library, nodeOf } from './library.js';
import { GRAPH_VERSION, SavedModel } from './messages.js';
import { Names } from './names.js';
import { checkpointKeyOf, objectsOf, SIGNATURE, type Outline } from './objects.js';
import { TYPES } from './operations.js';
import { byName, pathsOf, type Port, type Tree } from './signature.js';

const CHECKPOINT_VERSION = 2;

function callOf(block: Block, func: string, args: readonly Value[], results: readonly Port[]): Operation {
  const Tout = { types: results.map(({ dtype }) => dtype) };
  const _output_shapes = { shapes: results.map(({ shape }) => shape) };
  return block.add('StatefulPartitionedCall', [args], { f: { func }, Tout, _output_shapes });
}

/** A function that takes and gives the tensors of `main` in the order in which Python flattens these trees. */
function defineEntry(
  library: Library,
  name: string,
  main: string,
  outline: Outline,
  from: Tree,
  to: Tree,
): string {
  const { inputs, outputs, variables } = outline;
  const order = pathsOf(from).map(([index]) => index);
  const ports = order.map((index) => inputs.ports[index]);
  const block = new Block([...ports.map(({ dtype }) => dtype), ...variables.map(() => 'resource' as const)]);
  const args = block.parameters.slice();
  order.forEach((index, i) => (args[index] = block.parameters[i]));
  const call = callOf(block, main, args, outputs.ports);
  block.effects = [call];
  block.results = pathsOf(to).map(([index]) => block.op('Identity', [call.outputs[index]]));
  return library.define(name, block, {
    shapes: [...ports.map(({ shape }) => shape), ...variables.map(() => [])],
  });
}

/** The nodes outside any function, which a session feeds, restores and runs. */
function sessionGraph(
  main: string,
  { inputs, outputs, variables }: Outline,
): {
  nodes: Draft<NodeDef>[];
  signature: Draft<SignatureDef>;
  saver: { filename: string; save: string; restore: string; version: number };
} {
  const block = new Block([]);
  const wanted = new Map<Operation, string>();
  const named = (name: string, op: Operation): Operation => (wanted.set(op, name), op);
  const specOf = ({ dtype, shape }: Port): Attributes => ({ dtype: { type: dtype }, shape: { shape } });
  const handles = variables.map(
    (port) =>
      named(port.name, block.add('VarHandleOp', [], { ...specOf(port), shared_name: port.name })).outputs[0],
  );
  const feeds = inputs.ports.map(
    (port) => named(`${SIGNATURE}_${port.name}`, block.add('Placeholder', [], specOf(port))).outputs[0],
  );
  const call = callOf(block, main, [...feeds, ...handles], outputs.ports);

  block.label = 'saver';
  const text = (data: readonly string[]): Value =>
    block.constant({ type: 'string', shape: [data.length], data });
  const filename = block.op('Placeholder', [], { dtype: { type: 'string' }, shape: { shape: [] } });
  const entries = [
    filename,
    text(variables.map((_, i) => checkpointKeyOf(i))),
    text(variables.map(() => '')),
  ];
  const types = variables.map(({ dtype }) => dtype);
  const values = handles.map((handle, i) =>
    block.op('ReadVariableOp', [handle], { dtype: { type: types[i] } }),
  );
  // Neither op takes an empty list.
  const saved = block.after(types.length > 0 ? [block.add('SaveV2', [...entries, values])] : [], filename);
  const stored = types.length > 0 ? block.add('RestoreV2', entries, { dtypes: { types } }).outputs : [];
  const assignments = stored.map((value, i) => block.add('AssignVariableOp', [handles[i], value]));
  const restore = Object.assign(block.add('NoOp', []), { after: assignments });

  const unique = new Names();
  const names = new Map(
    block.operations.map((op) => [op, unique.take(wanted.get(op) ?? `${op.label}/${op.name}`)] as const),
  );
  const tensorName = (value: Value): string => `${names.get(value.op!)}:${value.port!.split(':')[1]}`;
  const infos = (ports: readonly Port[], values: readonly Value[]): Draft<SignatureDef['inputs']> =>
    new Map(
      ports.map(({ name, dtype, shape }, i) => [
        name,
        { name: tensorName(values[i]), dtype: TYPES[dtype], shape: shapeMessage(shape) },
      ]),
    );
  return {
    nodes: block.operations.map((op) =>
      nodeOf(op, names.get(op)!, [
        ...op.inputs.map(tensorName),
        ...(op.after ?? []).map((each) => `^${names.get(each)}`),
      ]),
    ),
    signature: {
      inputs: infos(inputs.ports, feeds),
      outputs: infos(outputs.ports, call.outputs),
      methodName: 'tensorflow/serving/predict',
    },
    saver: {
      filename: tensorName(filename),
      save: tensorName(saved),
      restore: names.get(restore)!,
      version: CHECKPOINT_VERSION,
    },
  };
}

/** Gives the bytes of saved_model.pb, and those of the object graph that its checkpoint must hold. */
export function encodeSavedModel(
  block: Block,
  outline: Outline,
): { model: Uint8Array<ArrayBuffer>; trackables: Uint8Array } {
  const { inputs, outputs, variables } = outline;
  const library = new Library();
  const shapes = [...inputs.ports.map(({ shape }) => shape), ...variables.map(() => [])];
  const main = library.define('model', block, { shapes });
  const { objects, trackables } = objectsOf(outline, {
    call: defineEntry(library, 'call', main, outline, inputs.tree, outputs.tree),
    serve: defineEntry(library, 'serve', main, outline, byName(inputs.ports), byName(outputs.ports)),
  });
  const { nodes, signature, saver } = sessionGraph(main, outline);
  const metaGraph = {
    info: { tags: ['serve'], omitsDefaults: true },
    graph: { nodes, library: { functions: library.functions }, version: GRAPH_VERSION },
    saver,
    signatures: new Map([[SIGNATURE, signature]]),
    objects,
  };
  return { model: SavedModel.encode({ version: 1, metaGraphs: [metaGraph] }), trackables };
}
