// A SavedModel: saved_model.pb, and a checkpoint in the folder beside it.

import { damaged, parsing, unsupported } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import type { SignatureDef } from '../graph-def.js';
import { origin } from './lowering.js';
import { SavedModel } from './meta-graph.js';
import type { ModelFile, Signature } from './model-file.js';
import { restorer } from './saved-variables.js';
import { stepsOfTarget } from './schedule.js';
import { Scope } from './scope.js';

const INITIALIZER = '__saved_model_init_op';

const naturally = new Intl.Collator('en', { numeric: true }).compare;

const nodeOf = (tensor: string): string => tensor.replace(/:\d+$/, '');

/**
 * The nodes in the order of the Python function's arguments. A signature lists them by name, and so does the wrapper
 * that TensorFlow puts around the function, but the call inside that wrapper keeps the order.
 */
function argumentOrder(scope: Scope, { outputs }: SignatureDef): string[] {
  const [output] = outputs.values();
  const call = output && scope.find(output.name)?.operation.definition;
  const name = call?.attr.get('f')?.func?.name;
  if (!name) return [...scope.operations.keys()];
  const { signature, nodeDef } = scope.function(name);
  const given = new Map(signature?.inputArg.map((arg, i) => [arg.name, nodeOf(call!.input[i] ?? '')]));
  const inner = name.includes('signature_wrapper') ? nodeDef.find(({ attr }) => attr.has('f')) : undefined;
  return [...(inner?.input.flatMap((arg) => given.get(arg) ?? []) ?? []), ...given.values()];
}

function signatureOf(scope: Scope, definition: SignatureDef): Signature {
  const { inputs, outputs } = definition;
  if ([...inputs.values(), ...outputs.values()].some(({ name }) => !name))
    throw unsupported('its signature has a sparse or ragged tensor');
  const order = argumentOrder(scope, definition);
  const places = new Map([...inputs].map(([key, { name }]) => [key, order.indexOf(nodeOf(name))]));
  return {
    inputs: new Map([...inputs].sort(([a], [b]) => places.get(a)! - places.get(b)! || naturally(a, b))),
    outputs: new Map(
      [...outputs].sort(([a], [b]) => naturally(a, b)).map(([key, { name }]) => [key, scope.value(name)]),
    ),
  };
}

function findTables(scope: Scope, initializer: SignatureDef | undefined): void {
  const [target] = initializer?.outputs.values() ?? [];
  if (!target || ![...scope.operations.values()].some(({ op }) => op === 'HashTableV2')) return;
  for (const { operation, inputs } of stepsOfTarget(scope, target.name))
    if (/^(LookupTableImport|InitializeTable)V2$/.test(operation.op) && inputs.length === 3)
      scope.library.tables.set(origin(inputs[0]).operation, inputs.slice(1).map(origin));
}

export function savedModel(bytes: Uint8Array, file: InputFile, loading: Loading): ModelFile {
  const { graphs } = parsing('the SavedModel', () => SavedModel.decode(bytes));
  const meta = graphs.find(({ info }) => info?.tags.includes('serve')) ?? graphs[0];
  if (!meta?.graph) throw damaged('the SavedModel is truncated or corrupted: it has no graph');
  const scope = Scope.of(meta.graph);
  findTables(scope, meta.signatures.get(INITIALIZER));
  const names = [...meta.signatures.keys()]
    .filter((name) => !name.startsWith('__saved_model_'))
    .sort(naturally);
  if (names.length === 0 && meta.objects)
    throw unsupported(
      'it has no signature. In Python, pass signatures to tf.saved_model.save, or use model.export',
    );
  return {
    scope,
    signatures: new Map(names.map((name) => [name, () => signatureOf(scope, meta.signatures.get(name)!)])),
    hasShapes: true,
    version: meta.graph.versions?.producer ?? 0,
    restore: restorer(meta, scope, file, loading),
  };
}
