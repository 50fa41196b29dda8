// Reads a TensorFlow.js graph model: a GraphDef as JSON, whose constants lie in the shards that its manifest names.

import { checking } from '../../../core/naming-errors.js';
import { arrayOf, flatten, type Flattened } from '../../../core/values.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { asStored, isRecord, type Entry } from '../../../io/weights/entry.js';
import { manifestEntries } from '../../../io/weights/manifest.js';
import { readEntries } from '../../../io/weights/read-entries.js';
import { sizesIn } from '../../../io/weights/tensorflow/messages.js';
import { isInteger, isSigned, type DType } from '../../../protocol/dtype.js';
import { invalid } from '../../../protocol/status.js';
import type { Input, Signature } from '../../signatures.js';
import { GraphDefSchema, SignatureDefSchema, type TensorInfo, type TensorProto } from '../model_pb.js';
import { specOf } from '../tensors.js';
import { decodeJson } from './json.js';
import { guessSignature, inputOf, placeholderInput, type ModelFile } from './model-file.js';
import type { TfNode, TfValue } from './node.js';
import { Scope } from './scope.js';

const hasValues = (tensor: TensorProto | undefined): boolean =>
  Object.values(tensor ?? {}).some(
    (field) => typeof field === 'object' && 'length' in field && field.length > 0,
  );

function signatureOf(scope: Scope, json: unknown): Signature<TfNode> {
  const { inputs, outputs } = decodeJson('its signature', SignatureDefSchema, json);
  // Some converters name a tensor only by its key.
  const byName = <T>(
    infos: Record<string, TensorInfo>,
    use: (value: TfValue, info: TensorInfo) => T,
  ): Map<string, T> =>
    new Map(
      Object.entries(infos).map(([key, info]) => [
        key.replace(/:0$/, ''),
        use(scope.value(info.name || key), info),
      ]),
    );
  // A placeholder often says more about its dtype and shape than the signature does.
  const describe = (value: TfValue, info: TensorInfo): Input<TfNode> =>
    value.node.op.startsWith('Placeholder') ? placeholderInput(value.node) : inputOf(value, info);
  const stated = byName(outputs, (value) => value);
  return {
    inputs: byName(inputs, describe),
    outputs: stated.size > 0 ? stated : guessSignature(scope).outputs,
  };
}

/** The converter stores every weight as float32, int32 or bool, and leaves the true dtype in the graph. */
function inDType(stored: Flattened, dtype: DType): Flattened {
  if (stored.dtype === dtype) return stored;
  const values = arrayOf(stored.dtype, stored.data.buffer);
  // A uint32 past 2³¹ was stored as the int32 with the same bits.
  const isWrapped = stored.dtype === 'int32' && isInteger(dtype) && !isSigned(dtype);
  return { ...flatten(isWrapped ? new Uint32Array(values.buffer) : values, dtype), shape: stored.shape };
}

const shardReader =
  (manifest: unknown, file: InputFile, loading: Loading): ModelFile['readWeights'] =>
  async (nodes, take) => {
    const byName = new Map(
      (await manifestEntries(file, manifest ?? [])).map((entry) => [entry.name, asStored(entry)]),
    );
    const users = new Map<Entry, TfNode[]>();
    for (const node of nodes.filter(({ op }) => op === 'Const')) {
      const [entry, tensor] = [byName.get(node.name), node.definition.attr.value?.tensor];
      // The manifest need not list an empty constant, or one of zeros inside a function.
      const mayBeUnlisted = node.scope.depth > 0 || sizesIn(tensor?.tensorShape).includes(0);
      if (hasValues(tensor) || (!entry && mayBeUnlisted)) continue;
      if (!entry) throw damaged(`its manifest has no weight ${quoted(node.name)}`);
      if (!users.has(entry)) users.set(entry, []);
      users.get(entry)!.push(node);
    }
    await readEntries([...users.keys()], loading, (entry, values) => {
      // An upload takes the array away, so nodes cannot share one.
      const all = users.get(entry)!;
      for (const node of all) {
        const own = all.length > 1 ? { ...values, data: values.data.slice() } : values;
        take(node, {
          values: checking(`node ${quoted(node.name)}`, () => inDType(own, specOf(node.tensor).dtype)),
        });
      }
    });
  };

export function readWebModel(file: InputFile, json: Record<string, unknown>, loading: Loading): ModelFile {
  const { format, modelTopology: topology, weightsManifest, userDefinedMetadata } = json;
  if (format === 'gradwire-graph') throw invalid('it is a stored graph. Open it with Graph.parse');
  if (!isRecord(topology) || !Array.isArray(topology.node))
    throw invalid('it is JSON, but not a TensorFlow.js model: it has no modelTopology with nodes or layers');
  const scope = Scope.of(decodeJson('its graph', GraphDefSchema, topology));
  const signature =
    json.signature ?? (isRecord(userDefinedMetadata) ? userDefinedMetadata.signature : undefined);
  return {
    scope,
    signatures: new Map(signature == null ? [] : [['serving_default', () => signatureOf(scope, signature)]]),
    readWeights: shardReader(weightsManifest, file, loading),
  };
}
