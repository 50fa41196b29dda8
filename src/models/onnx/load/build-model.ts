// Makes a Model of an ONNX file: schedules its nodes, checks them, reads their weights and translates them.

import type { ValueInfoProto } from 'onnx-buf';
import type { Device } from '../../../core/device.js';
import { onDevice } from '../../../core/placement.js';
import type { Output } from '../../../graph/node.js';
import { addForeignOps } from '../../../graph/ops/index.js';
import type { PartialShape } from '../../../graph/partial-shape.js';
import { damaged } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { resolve, withNested } from '../../foreign-graph.js';
import { Model } from '../../model.js';
import { schedule } from '../../schedule.js';
import { chooseSignature, type Signature, type SignatureChoice } from '../../signatures.js';
import { Weights } from '../../weights.js';
import { dtypeNumbered } from '../data-types.js';
import { onnxOps } from '../ops/index.js';
import { planPacking } from './packing.js';
import { readOnnxFile } from './read-file.js';
import { readWeights } from './read-weights.js';
import { Scope, type OnnxNode } from './scope.js';
import { checkOpNames, checkOpset, checkSupport } from './support.js';
import { Translation } from './translation.js';

/** A size that has a name, such as `batch`, may be any. */
function typeOf(info: ValueInfoProto | undefined): { elemType: number; shape: PartialShape } {
  const { elemType = 0, shape } = info?.type?.value.case === 'tensorType' ? info.type.value.value : {};
  return {
    elemType,
    shape:
      shape?.dim.map(({ value }) => (value.case === 'dimValue' ? Math.max(Number(value.value), -1) : -1)) ??
      null,
  };
}

/** The file's names for the values that the scheduled nodes give. */
function innerValues(
  { values }: Scope,
  nodes: readonly OnnxNode[],
  translation: Translation,
): Map<string, Output> {
  const scheduled = new Set(nodes);
  const found = [...values].map(
    ([name, value]) => [name, value!.node.replacements ? resolve(value!) : value!] as const,
  );
  return new Map(
    found
      .filter(([, { node }]) => scheduled.has(node))
      .map(([name, value]) => [name, translation.outputFor(value)]),
  );
}

export async function loadOnnx(
  source: InputFile,
  choice: SignatureChoice,
  loading: Loading,
  device: Device | undefined,
): Promise<Model> {
  addForeignOps(onnxOps);
  // With chosen outputs, only the whole graph tells which nodes are needed.
  const file = await readOnnxFile(
    source,
    loading,
    choice.outputs ? checkOpset : (start) => (checkOpset(start), checkOpNames(start)),
  );
  checkOpset(file);
  const [{ graph }, scope] = [file, Scope.of(file)];
  const guessSignature = (): Signature<OnnxNode> => ({
    inputs: new Map(),
    outputs: new Map(graph.output.map(({ name }) => [name, scope.result(name)])),
  });
  const { outputs } = chooseSignature(
    { signatures: new Map(), guessSignature, findValue: (name) => scope.values.get(name) },
    choice,
  );
  if (outputs.size === 0) throw damaged('its graph has no output');

  const given = graph.input.filter(({ name }) => scope.result(name).node.op === 'Parameter');
  const whole = {
    name: 'the model',
    parameters: given.map(({ name }) => [scope.result(name)]),
    results: [...outputs.values()],
  };
  const { nodes, results } = schedule(whole, {});
  const used = new Set([...nodes.flatMap(({ inputs }) => inputs), ...results]);
  const inputs = given.filter(({ name }) => !choice.outputs || used.has(scope.result(name)));
  const stated = new Map(
    graph.output.filter(({ name }) => outputs.has(name)).map((info) => [info.name, info]),
  );
  checkSupport(nodes, inputs, [...stated.values()]);
  const packings = withNested(nodes).flatMap((node) => planPacking(node) ?? []);
  const body = packings.length > 0 ? schedule(whole, {}) : { ...whole, nodes, results };

  const weights = new Weights(device);
  const translation = new Translation(weights);
  try {
    await readWeights(source, body, packings, weights, loading);
    const parameters = inputs.map((info) => {
      const { elemType, shape } = typeOf(info);
      return [
        info.name,
        translation.addParameter([scope.result(info.name)], info.name || 'input', {
          dtype: dtypeNumbered(elemType),
          shape,
        }),
      ] as const;
    });
    const values = onDevice(device, () => translation.addBody(body));
    const named = [...outputs.keys()].map((name, i) => [name, values[i]] as const);
    const withShape = (name: string, value: Output): Output => {
      const output = translation.graph.op('onnx.Identity', [value]);
      output.setShape(typeOf(stated.get(name)).shape);
      return output;
    };
    return new Model(translation.graph, Object.freeze([]), {
      inputs: new Map(parameters),
      outputs: new Map(named),
      stated: new Map(named.map(([name, value]) => [name, withShape(name, value)])),
      inner: innerValues(scope, body.nodes, translation),
      variables: weights.variablesOf(withNested(body.nodes)),
      prepared: [...translation.prepared],
    }).freeze();
  } catch (error) {
    translation.graph.dispose();
    weights.dispose();
    throw error;
  }
}
