// A TensorFlow.js graph model: a GraphDef as JSON, whose constants lie in the shards that its manifest names.

import { damaged, quoted, unsupported } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { isRecord, type Entry } from '../../../io/weights/entry.js';
import { manifestEntries } from '../../../io/weights/manifest.js';
import { readEntries } from '../../../io/weights/read-entries.js';
import { invalid } from '../../../protocol/status.js';
import type { TensorInfo, TensorProto } from '../graph-def.js';
import { endsOf, infoOf } from './frozen.js';
import { fields, graphFromJson, mapOf, tensorInfoFromJson } from './json-graph.js';
import type { ModelFile, Signature } from './model-file.js';
import type { Operation } from './operation.js';
import { Scope } from './scope.js';

const hasValues = (tensor: TensorProto | undefined): boolean =>
  tensor !== undefined &&
  Object.values(tensor).some((field) => (field as ArrayLike<unknown> | undefined)?.length);

/** Some converters name a tensor only by its key, and their inputs say less than the placeholders do. */
function signatureOf(scope: Scope, stored: unknown): Signature {
  const [inputs, outputs] = [fields(stored).inputs, fields(stored).outputs].map((infos) =>
    [...mapOf(infos, tensorInfoFromJson)].map(
      ([key, info]) => [key.replace(/:0$/, ''), { ...info, name: info.name || key }] as const,
    ),
  );
  const completed = (info: TensorInfo): TensorInfo => {
    const { operation } = scope.value(info.name);
    return operation.op.startsWith('Placeholder') ? infoOf(operation) : info;
  };
  return {
    inputs: new Map(inputs.map(([key, info]) => [key, completed(info)])),
    outputs:
      outputs.length > 0
        ? new Map(outputs.map(([key, { name }]) => [key, scope.value(name)]))
        : endsOf(scope).outputs,
  };
}

const restorer =
  (manifest: unknown, file: InputFile, loading: Loading): ModelFile['restore'] =>
  async (sources, take) => {
    const byName = new Map((await manifestEntries(file, manifest ?? [])).map((entry) => [entry.name, entry]));
    const takers = new Map<Entry, Operation[]>();
    for (const source of sources.filter(({ op }) => op === 'Const')) {
      const [entry, tensor] = [byName.get(source.name), source.attrs.get('value')?.tensor];
      // A constant that lists no value is zeros, and a function may keep its constants to itself.
      const isOwn = source.scope.depth > 0 || tensor?.shape?.dim.some(({ size }) => size === 0);
      if (hasValues(tensor) || (!entry && isOwn)) continue;
      if (!entry) throw damaged(`its manifest has no weight ${quoted(source.name)}`);
      if (!takers.has(entry)) takers.set(entry, []);
      takers.get(entry)!.push(source);
    }
    await readEntries([...takers.keys()], loading, (entry, values) => {
      // An upload takes the bytes away.
      const all = takers.get(entry)!;
      for (const source of all)
        take(source, { values: all.length > 1 ? { ...values, data: values.data.slice() } : values });
    });
  };

export function webModel(json: unknown, file: InputFile, loading: Loading): ModelFile {
  const { format, modelTopology: topology, weightsManifest, signature, userDefinedMetadata } = fields(json);
  const isLayers = isRecord(topology) && ['model_config', 'class_name'].some((key) => key in topology);
  if (format === 'layers-model' || isLayers)
    throw unsupported(
      'it is a TensorFlow.js layers model, not a graph model. Convert it with tensorflowjs_converter ' +
        '--input_format=tfjs_layers_model --output_format=tfjs_graph_model, or take its weights with loadWeights',
    );
  if (format === 'gradwire-graph') throw invalid('it is a stored graph. Open it with Graph.parse');
  if (!isRecord(topology) || !Array.isArray(topology.node))
    throw invalid('it is JSON, but not a TensorFlow.js graph model: it has no modelTopology with nodes');
  const graph = graphFromJson(topology);
  const scope = Scope.of(graph);
  const stored = signature ?? (isRecord(userDefinedMetadata) ? userDefinedMetadata.signature : undefined);
  return {
    scope,
    signatures: new Map(stored == null ? [] : [['serving_default', () => signatureOf(scope, stored)]]),
    hasShapes: false,
    version: graph.versions!.producer,
    restore: restorer(weightsManifest, file, loading),
  };
}
