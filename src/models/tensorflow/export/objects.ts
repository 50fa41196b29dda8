// The objects that `tf.saved_model.load` rebuilds: a callable root with its signatures and its lists of variables.

import { TrackableGraph } from '../../../io/weights/tensorflow/object-graph.js';
import type { Draft } from '../../../io/weights/tensorflow/protobuf.js';
import { shapeMessage } from '../../../io/weights/tensorflow/tensors.js';
import type { FunctionSpec, ObjectGraph, SavedObject, Structured } from './messages.js';
import { asPythonName, Names } from './names.js';
import { TYPES } from './operations.js';
import { byName, type Port, type Side, type Tree } from './signature.js';

export interface StoredVariable extends Port {
  readonly trainable: boolean;
}

/** What an exported function takes, gives and keeps. */
export interface Outline {
  readonly inputs: Side;
  readonly outputs: Side;
  readonly variables: readonly StoredVariable[];
}

export const SIGNATURE = 'serving_default';

/** The path from the root to the variable, as TensorFlow writes it. */
export const checkpointKeyOf = (index: number): string => `variables/${index}/.ATTRIBUTES/VARIABLE_VALUE`;

type Python = Draft<Structured>;

const NONE: Python = { none: {} };
const tuple = (...values: Python[]): Python => ({ tuple: { values } });
const strings = (texts: readonly string[]): Python => ({
  list: { values: texts.map((string) => ({ string })) },
});
const EMPTY_DICT: Python = { dict: {} };

function pythonOf(tree: Tree, ports: readonly Port[]): Python {
  if (tree === null) return NONE;
  if (typeof tree === 'number') {
    const { name, dtype, shape } = ports[tree];
    return { tensor: { name: asPythonName(name), dtype: TYPES[dtype], shape: shapeMessage(shape) } };
  }
  const entries = [...tree.entries()].map(([key, inner]) => [String(key), pythonOf(inner, ports)] as const);
  return tree instanceof Map
    ? { dict: { fields: new Map(entries) } }
    : { list: { values: entries.map(([, value]) => value) } };
}

function specOf(positional: readonly string[], keywords: readonly string[]): Draft<FunctionSpec> {
  const fields = Object.entries({
    args: strings(positional),
    varargs: NONE,
    varkw: NONE,
    defaults: NONE,
    kwonlyargs: strings(keywords),
    kwonlydefaults: NONE,
    annotations: EMPTY_DICT,
  }).map(([key, value]) => ({ key, value }));
  return { argSpec: { namedTuple: { name: 'FullArgSpec', fields } }, inputSignature: NONE };
}

const userObject = (identifier: string, children: Record<string, number>): Draft<SavedObject> => ({
  userObject: { identifier, version: { producer: 1, minConsumer: 1 } },
  children: Object.entries(children).map(([name, id]) => ({ name, id })),
});

/** `call` and `serve` name the functions that take the tensors as they are nested, and by name. */
export function objectsOf(
  { inputs, outputs, variables }: Outline,
  { call, serve }: { call: string; serve: string },
): { objects: Draft<ObjectGraph>; trackables: Uint8Array } {
  const objects: Draft<SavedObject>[] = [{}];
  const add = (object: Draft<SavedObject>): number => objects.push(object) - 1;
  const ids = variables.map(({ name, dtype, shape, trainable }) =>
    add({ variable: { name, trainable, dtype: TYPES[dtype], shape: shapeMessage(shape) } }),
  );
  const list = (items: readonly number[]): number =>
    add(userObject('trackable_list_wrapper', Object.fromEntries(items.entries())));

  const args = inputs.tree as readonly Tree[];
  const names = new Names();
  const positional = args.map((arg, i) =>
    names.take(typeof arg === 'number' ? inputs.ports[arg].name : `input_${i}`),
  );
  const keywords = inputs.ports.map(({ name }) => name).sort();
  // As in TensorFlow's own signatures, a lone input may be passed without its name.
  const isLone = keywords.length === 1;
  const signature = add({
    trace: { name: serve, keywords, positional: isLone ? 1 : 0, spec: specOf([], keywords) },
  });
  objects[0] = userObject('_generic_user_object', {
    variables: list(ids),
    trainable_variables: list(ids.filter((_, i) => variables[i].trainable)),
    __call__: add({ function: { traces: [call], spec: specOf(positional, []) } }),
    signatures: add(userObject('signature_map', { [SIGNATURE]: signature })),
  });

  const traces = new Map([
    [
      call,
      {
        boundInputs: ids,
        inputs: tuple(tuple(...args.map((arg) => pythonOf(arg, inputs.ports))), EMPTY_DICT),
        outputs: pythonOf(outputs.tree, outputs.ports),
      },
    ],
    [
      serve,
      {
        boundInputs: ids,
        inputs: tuple(tuple(), pythonOf(byName(inputs.ports), inputs.ports)),
        outputs: pythonOf(byName(outputs.ports), outputs.ports),
      },
    ],
  ]);
  const trackables = objects.map(({ children, variable }, id) => ({
    children,
    tensors: variable && [
      { name: 'VARIABLE_VALUE', fullName: variable.name, key: checkpointKeyOf(id - ids[0]) },
    ],
  }));
  return { objects: { objects, traces }, trackables: TrackableGraph.encode({ objects: trackables }) };
}
