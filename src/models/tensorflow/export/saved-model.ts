// Puts a function's block into a SavedModel. Python loads that through its objects, and other runtimes through its graph.

import type { MessageInitShape } from '@bufbuild/protobuf';
import { encode, shapeMessage } from '../../../io/weights/tensorflow/messages.js';
import { SavedModelSchema, type MetaGraphDefSchema } from '../model_pb.js';
import { Block, type Operation, type Value } from './block.js';
import { GRAPH_VERSION, Library, specAttrs, type References } from './library.js';
import { Names } from './names.js';
import { checkpointKeyOf, objectsOf, SIGNATURE } from './objects.js';
import { TYPES } from './operations.js';
import { byName, pathsOf, type FunctionInterface, type NamedSpec, type Tree } from './signature.js';

const CHECKPOINT_VERSION = 2;

function addCall(
  block: Block,
  func: string,
  args: readonly Value[],
  results: readonly NamedSpec[],
): Operation {
  const Tout = { types: results.map(({ dtype }) => dtype) };
  const _output_shapes = { shapes: results.map(({ shape }) => shape) };
  return block.add('StatefulPartitionedCall', [args], { f: { func }, Tout, _output_shapes });
}

/** Adds the ops with which a session saves the variables and restores them. */
function addSaver(
  block: Block,
  handles: readonly Value[],
  variables: readonly NamedSpec[],
): { filename: Value; save: Value; restore: Operation } {
  block.label = 'saver';
  const strings = (data: readonly string[]): Value =>
    block.constant({ type: 'string', shape: [data.length], data });
  const filename = block.op('Placeholder', [], { dtype: { type: 'string' }, shape: { shape: [] } });
  const entries = [
    filename,
    strings(variables.map((_, i) => checkpointKeyOf(i))),
    strings(variables.map(() => '')),
  ];
  const types = variables.map(({ dtype }) => dtype);
  const values = handles.map((handle, i) =>
    block.op('ReadVariableOp', [handle], { dtype: { type: types[i] } }),
  );
  // Neither SaveV2 nor RestoreV2 takes an empty list.
  const save = block.after(types.length > 0 ? [block.add('SaveV2', [...entries, values])] : [], filename);
  const stored = types.length > 0 ? block.add('RestoreV2', entries, { dtypes: { types } }).outputs : [];
  const assignments = stored.map((value, i) => block.add('AssignVariableOp', [handles[i], value]));
  return { filename, save, restore: Object.assign(block.add('NoOp', []), { after: assignments }) };
}

/** The nodes outside any function, which a session feeds, restores and runs. */
function sessionGraph(
  library: Library,
  main: string,
  { inputs, outputs, variables }: FunctionInterface,
): MessageInitShape<typeof MetaGraphDefSchema> {
  const block = new Block([]);
  const wantedNames = new Map<Operation, string>();
  const named = (name: string, op: Operation): Value => (wantedNames.set(op, name), op.outputs[0]);
  const handles = variables.map((spec) =>
    named(spec.name, block.add('VarHandleOp', [], { ...specAttrs(spec), shared_name: spec.name })),
  );
  const feeds = inputs.specs.map((spec) =>
    named(`${SIGNATURE}_${spec.name}`, block.add('Placeholder', [], specAttrs(spec))),
  );
  const call = addCall(block, main, [...feeds, ...handles], outputs.specs);
  const { filename, save, restore } = addSaver(block, handles, variables);

  const [names, references]: [Names, References] = [new Names(), new Map()];
  const node = library.nodesOf(block, references, (op) =>
    names.take(wantedNames.get(op) ?? `${op.label}/${op.name}`),
  );
  const infos = (specs: readonly NamedSpec[], values: readonly Value[]): Record<string, object> =>
    Object.fromEntries(
      specs.map(({ name, dtype, shape }, i) => [
        name,
        { name: references.get(values[i]), dtype: TYPES[dtype], tensorShape: shapeMessage(shape) },
      ]),
    );
  return {
    metaInfoDef: { tags: ['serve'], strippedDefaultAttrs: true },
    graphDef: { node, library: { function: library.functions }, versions: GRAPH_VERSION },
    signatureDef: {
      [SIGNATURE]: {
        inputs: infos(inputs.specs, feeds),
        outputs: infos(outputs.specs, call.outputs),
        methodName: 'tensorflow/serving/predict',
      },
    },
    saverDef: {
      filenameTensorName: references.get(filename),
      saveTensorName: references.get(save),
      restoreOpName: references.get(restore),
      version: CHECKPOINT_VERSION,
    },
  };
}

/** Gives the bytes of saved_model.pb, and those of the object graph that its checkpoint must hold. */
export function encodeSavedModel(
  body: Block,
  exported: FunctionInterface,
): { model: Uint8Array<ArrayBuffer>; checkpointObjects: Uint8Array } {
  const { inputs, outputs, variables } = exported;
  const library = new Library();
  const define = (name: string, block: Block, specs: readonly NamedSpec[]): string =>
    library.define(name, block, { shapes: [...specs.map(({ shape }) => shape), ...variables.map(() => [])] });
  const main = define('model', body, inputs.specs);

  /** Wraps `main` so that it takes and gives its tensors in the order in which Python flattens these trees. */
  const defineWrapper = (name: string, takes: Tree, gives: Tree): string => {
    const order = pathsOf(takes).map(([index]) => index);
    const specs = order.map((index) => inputs.specs[index]);
    const block = new Block([
      ...specs.map(({ dtype }) => dtype),
      ...variables.map(() => 'resource' as const),
    ]);
    const args = block.parameters.slice();
    order.forEach((index, i) => (args[index] = block.parameters[i]));
    const call = addCall(block, main, args, outputs.specs);
    block.effects = [call];
    block.results = pathsOf(gives).map(([index]) => block.op('Identity', [call.outputs[index]]));
    return define(name, block, specs);
  };
  const { objects, checkpointObjects } = objectsOf(exported, {
    call: defineWrapper('call', inputs.tree, outputs.tree),
    serve: defineWrapper('serve', byName(inputs.specs), byName(outputs.specs)),
  });
  const metaGraph = Object.assign(sessionGraph(library, main, exported), { objectGraphDef: objects });
  return {
    model: encode(SavedModelSchema, { savedModelSchemaVersion: 1, metaGraphs: [metaGraph] }),
    checkpointObjects,
  };
}
