// Reads a SavedModel: saved_model.pb, with a checkpoint in the folder beside it.

import { damaged, unsupported } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { decode } from '../../../io/weights/tensorflow/messages.js';
import type { Signature } from '../../signatures.js';
import { SavedModelSchema, type SignatureDef } from '../model_pb.js';
import { inputOf, type ModelFile } from './model-file.js';
import type { TfNode } from './node.js';
import { origin } from './rewrite.js';
import { nodesRunBy, variableReader } from './saved-variables.js';
import { Scope } from './scope.js';

const naturalOrder = new Intl.Collator('en', { numeric: true }).compare;

const nodeNameIn = (reference: string): string => reference.replace(/:\d+$/, '');

/**
 * The names of the input nodes in the order of the Python function's arguments. A signature sorts them by name, and so
 * does the wrapper that TensorFlow puts around the function, but the call inside that wrapper keeps the order.
 */
function argumentOrder(scope: Scope, { outputs }: SignatureDef): string[] {
  const [output] = Object.values(outputs);
  const call = output && scope.find(output.name)?.node.definition;
  const name = call?.attr.f?.func?.name;
  if (!name) return [...scope.nodes.keys()];
  const { signature, nodeDef } = scope.function(name);
  const given = new Map(signature?.inputArg.map((arg, i) => [arg.name, nodeNameIn(call!.input[i] ?? '')]));
  const inner = name.includes('signature_wrapper') ? nodeDef.find(({ attr }) => attr.f) : undefined;
  return [...(inner?.input.flatMap((arg) => given.get(arg) ?? []) ?? []), ...given.values()];
}

function signatureOf(scope: Scope, definition: SignatureDef): Signature<TfNode> {
  const [inputs, outputs] = [definition.inputs, definition.outputs].map((infos) =>
    Object.entries(infos).sort(([a], [b]) => naturalOrder(a, b)),
  );
  if ([...inputs, ...outputs].some(([, { name }]) => !name))
    throw unsupported('its signature has a sparse or ragged tensor');
  const order = argumentOrder(scope, definition);
  const positions = new Map(inputs.map(([key, { name }]) => [key, order.indexOf(nodeNameIn(name))]));
  inputs.sort(([a], [b]) => positions.get(a)! - positions.get(b)!);
  return {
    inputs: new Map(inputs.map(([key, info]) => [key, inputOf(scope.value(info.name), info)])),
    outputs: new Map(outputs.map(([key, { name }]) => [key, scope.value(name)])),
  };
}

/** Notes what the model's initializer puts into each hash table. */
function findTables(scope: Scope, initializer: SignatureDef | undefined): void {
  const [target] = Object.values(initializer?.outputs ?? {});
  if (!target || ![...scope.nodes.values()].some(({ op }) => op === 'HashTableV2')) return;
  for (const { op, inputs } of nodesRunBy(scope, target.name))
    if (/^(LookupTableImport|InitializeTable)V2$/.test(op) && inputs.length === 3)
      scope.file.tables.set(origin(inputs[0]).node, inputs.slice(1).map(origin));
}

export async function readSavedModel(file: InputFile, loading: Loading): Promise<ModelFile> {
  loading.checkSize('it has', file.size);
  const { metaGraphs } = decode('the SavedModel', SavedModelSchema, await file.bytes());
  const meta = metaGraphs.find(({ metaInfoDef }) => metaInfoDef?.tags.includes('serve')) ?? metaGraphs[0];
  if (!meta?.graphDef) throw damaged('the SavedModel is truncated or corrupted: it has no graph');
  const scope = Scope.of(meta.graphDef);
  findTables(scope, meta.signatureDef.__saved_model_init_op);
  const names = Object.keys(meta.signatureDef)
    .filter((name) => !name.startsWith('__saved_model_'))
    .sort(naturalOrder);
  if (names.length === 0 && meta.objectGraphDef)
    throw unsupported(
      'it has no signature. In Python, pass signatures to tf.saved_model.save, or use model.export',
    );
  return {
    scope,
    signatures: new Map(names.map((name) => [name, () => signatureOf(scope, meta.signatureDef[name])])),
    hasShapes: true,
    readWeights: variableReader(meta, scope, file, loading),
  };
}
