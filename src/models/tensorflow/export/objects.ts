// The objects that `tf.saved_model.load` rebuilds: a callable root with its signatures and its lists of variables.

import type { MessageInitShape } from '@bufbuild/protobuf';
import { TrackableObjectGraphSchema } from '../../../io/weights/tensorflow/checkpoint_pb.js';
import { encode, shapeMessage } from '../../../io/weights/tensorflow/messages.js';
import type {
  FunctionSpecSchema,
  SavedObjectGraphSchema,
  SavedObjectSchema,
  StructuredValueSchema,
} from '../model_pb.js';
import { asPythonName, Names } from './names.js';
import { TYPES } from './operations.js';
import { byName, type FunctionInterface, type NamedSpec, type Tree } from './signature.js';

type PythonValue = MessageInitShape<typeof StructuredValueSchema>;
type PythonObject = MessageInitShape<typeof SavedObjectSchema>;

export const SIGNATURE = 'serving_default';

/** The path from the root to the variable, as TensorFlow writes it. */
export const checkpointKeyOf = (index: number): string => `variables/${index}/.ATTRIBUTES/VARIABLE_VALUE`;

const NONE: PythonValue = { noneValue: {} };
const EMPTY_DICT: PythonValue = { dictValue: {} };
const tuple = (...values: PythonValue[]): PythonValue => ({ tupleValue: { values } });
const strings = (texts: readonly string[]): PythonValue => ({
  listValue: { values: texts.map((stringValue) => ({ stringValue })) },
});

function pythonOf(tree: Tree, specs: readonly NamedSpec[]): PythonValue {
  if (tree === null) return NONE;
  if (typeof tree === 'number') {
    const { name, dtype, shape } = specs[tree];
    return { tensorSpecValue: { name: asPythonName(name), dtype: TYPES[dtype], shape: shapeMessage(shape) } };
  }
  const entries = [...tree.entries()].map(([key, inner]) => [key, pythonOf(inner, specs)] as const);
  return tree instanceof Map
    ? { dictValue: { fields: Object.fromEntries(entries) } }
    : { listValue: { values: entries.map(([, value]) => value) } };
}

/** What Python's `inspect.getfullargspec` gives for a function with these parameters. */
function parametersOf(
  positional: readonly string[],
  keywords: readonly string[],
): MessageInitShape<typeof FunctionSpecSchema> {
  const values = Object.entries({
    args: strings(positional),
    varargs: NONE,
    varkw: NONE,
    defaults: NONE,
    kwonlyargs: strings(keywords),
    kwonlydefaults: NONE,
    annotations: EMPTY_DICT,
  }).map(([key, value]) => ({ key, value }));
  return { fullargspec: { namedTupleValue: { name: 'FullArgSpec', values } }, inputSignature: NONE };
}

const userObject = (identifier: string, children: Record<string, number>): PythonObject => ({
  userObject: { identifier, version: { producer: 1, minConsumer: 1 } },
  children: Object.entries(children).map(([localName, nodeId]) => ({ localName, nodeId })),
});

/**
 * Gives the objects for saved_model.pb, and their encoded copy for the checkpoint. `call` names the function that takes
 * the tensors nested as in JavaScript, and `serve` the one that takes them by name.
 */
export function objectsOf(
  { inputs, outputs, variables }: FunctionInterface,
  { call, serve }: { call: string; serve: string },
): { objects: MessageInitShape<typeof SavedObjectGraphSchema>; checkpointObjects: Uint8Array } {
  const nodes: PythonObject[] = [{}];
  const add = (object: PythonObject): number => nodes.push(object) - 1;
  const ids = variables.map(({ name, dtype, shape, trainable }) =>
    add({ variable: { name, trainable, dtype: TYPES[dtype], shape: shapeMessage(shape) } }),
  );
  const list = (items: readonly number[]): number =>
    add(userObject('trackable_list_wrapper', Object.fromEntries(items.entries())));

  const args = inputs.tree as readonly Tree[];
  const names = new Names();
  const positional = args.map((arg, i) =>
    names.take(typeof arg === 'number' ? inputs.specs[arg].name : `input_${i}`),
  );
  const keywords = inputs.specs.map(({ name }) => name).sort();
  const signature = add({
    bareConcreteFunction: {
      concreteFunctionName: serve,
      argumentKeywords: keywords,
      // As in TensorFlow's own signatures, a lone input may be passed without its name.
      allowedPositionalArguments: keywords.length === 1 ? 1 : 0,
      functionSpec: parametersOf([], keywords),
    },
  });
  nodes[0] = userObject('_generic_user_object', {
    variables: list(ids),
    trainable_variables: list(ids.filter((_, i) => variables[i].trainable)),
    __call__: add({ function: { concreteFunctions: [call], functionSpec: parametersOf(positional, []) } }),
    signatures: add(userObject('signature_map', { [SIGNATURE]: signature })),
  });

  const concreteFunctions = {
    [call]: {
      boundInputs: ids,
      canonicalizedInputSignature: tuple(
        tuple(...args.map((arg) => pythonOf(arg, inputs.specs))),
        EMPTY_DICT,
      ),
      outputSignature: pythonOf(outputs.tree, outputs.specs),
    },
    [serve]: {
      boundInputs: ids,
      canonicalizedInputSignature: tuple(tuple(), pythonOf(byName(inputs.specs), inputs.specs)),
      outputSignature: pythonOf(byName(outputs.specs), outputs.specs),
    },
  };
  const trackables = nodes.map(({ children, variable }, id) => ({
    children,
    attributes: variable && [
      { name: 'VARIABLE_VALUE', fullName: variable.name, checkpointKey: checkpointKeyOf(id - ids[0]) },
    ],
  }));
  return {
    objects: { nodes, concreteFunctions },
    checkpointObjects: encode(TrackableObjectGraphSchema, { nodes: trackables }),
  };
}
