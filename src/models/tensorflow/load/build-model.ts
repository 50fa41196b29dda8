// Makes a Model of a TensorFlow file: schedules its nodes, checks them, reads their weights and translates them.

import type { Device } from '../../../core/device.js';
import { onDevice } from '../../../core/placement.js';
import { addForeignOps } from '../../../graph/ops/index.js';
import { damaged } from '../../../io/errors.js';
import type { Loading } from '../../../io/loading.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import { invalid } from '../../../protocol/status.js';
import type { Body } from '../../foreign-graph.js';
import { Model } from '../../model.js';
import { schedule } from '../../schedule.js';
import { chooseSignature, type Signature, type SignatureChoice } from '../../signatures.js';
import { Weights } from '../../weights.js';
import { tensorFlowOps } from '../ops/index.js';
import { guessSignature, placeholderInput, type ModelFile } from './model-file.js';
import type { TfNode } from './node.js';
import { readWeights } from './read-weights.js';
import { canRun, checkSupport } from './support.js';
import { Translation } from './translation.js';

function bodyOf({ inputs, outputs }: Signature<TfNode>): Body<TfNode> {
  const parameters = [...inputs.values()].map(({ value }) => [value]);
  return schedule({ name: 'the model', parameters, results: [...outputs.values()] }, { canRun });
}

/** The chosen signature, with any further placeholders that its outputs need as inputs, and its scheduled nodes. */
function scheduleChoice(
  { scope, signatures }: ModelFile,
  choice: SignatureChoice,
): [Signature<TfNode>, Body<TfNode>] {
  const stated = chooseSignature(
    { signatures, guessSignature: () => guessSignature(scope), findValue: (name) => scope.find(name) },
    choice,
  );
  if (stated.outputs.size === 0) throw invalid('there is no output to load');
  const body = bodyOf(stated);
  const placeholders = body.nodes.filter(({ op }) => op === 'Placeholder');
  if (placeholders.length === 0) return [stated, body];
  if (placeholders.some((node) => node.scope !== scope)) throw damaged('a function of it has a placeholder');
  const inputs = [
    ...stated.inputs,
    ...placeholders.map((node) => [node.name, placeholderInput(node)] as const),
  ];
  // A frozen function has its placeholders in the order of its arguments.
  const positions = new Map([...scope.nodes.keys()].map((name, i) => [name, i]));
  if (signatures.size === 0) inputs.sort(([a], [b]) => positions.get(a)! - positions.get(b)!);
  const signature = { inputs: new Map(inputs), outputs: stated.outputs };
  return [signature, bodyOf(signature)];
}

export async function buildModel(
  file: ModelFile,
  choice: SignatureChoice,
  loading: Loading,
  device: Device | undefined,
): Promise<Model> {
  addForeignOps(tensorFlowOps);
  const [signature, body] = scheduleChoice(file, choice);
  checkSupport(body.nodes, signature.inputs.values());

  const weights = new Weights(device);
  const translation = new Translation(weights, { hasShapes: file.hasShapes });
  try {
    await readWeights(file, body, weights, loading);
    const inputs = [...signature.inputs].map(
      ([name, { value, type, shape }]) =>
        [
          name,
          translation.addParameter([value], value.node.name, { dtype: dtypeNamed(type), shape }),
        ] as const,
    );
    const results = onDevice(device, () => translation.addBody(body));
    return new Model(translation.graph, Object.freeze([...file.signatures.keys()]), {
      inputs: new Map(inputs),
      outputs: new Map([...signature.outputs.keys()].map((name, i) => [name, results[i]])),
      // The order of the nodes goes from the first layer to the last.
      variables: weights.variablesOf(body.nodes),
      assertions: translation.hasAssertions ? onDevice(device, () => translation.sumOfChecks()) : undefined,
    });
  } catch (error) {
    translation.graph.dispose();
    weights.dispose();
    throw error;
  }
}
