import type { Device } from '../core/device.js';
import { checkingAsync } from '../core/naming-errors.js';
import { onDevice, placement } from '../core/placement.js';
import { addForeignOps } from '../graph/ops/index.js';
import type { PartialShape } from '../graph/partial-shape.js';
import { damaged, quoted } from '../io/errors.js';
import {
  load,
  LOAD_OPTIONS,
  type Loading,
  type LoadOptions,
  type Source,
  type Wanted,
} from '../io/loading.js';
import { listOf, optionsOf } from '../protocol/arguments.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { openModelFile } from './formats.js';
import { Model } from './model.js';
import type { TensorInfo } from './tensorflow/graph-def.js';
import { partialShape, typeName } from './tensorflow/load/attributes.js';
import { endsOf, infoOf } from './tensorflow/load/frozen.js';
import type { ModelFile, Signature } from './tensorflow/load/model-file.js';
import type { Value } from './tensorflow/load/operation.js';
import { scheduleOf, type Schedule } from './tensorflow/load/schedule.js';
import { canRun, checkSupport } from './tensorflow/load/support.js';
import { Translation } from './tensorflow/load/translation.js';
import { Weights } from './tensorflow/load/weights.js';
import { dtypeNamed } from './tensorflow/ops/definition.js';
import { tensorFlowOps } from './tensorflow/ops/index.js';

export interface LoadModelOptions extends LoadOptions {
  /** The signature to load. The default is `'serving_default'`, or else the only one. */
  readonly signature?: string;
  /** Some of the signature's outputs, or nodes of a frozen graph. What they do not need is not loaded. */
  readonly outputs?: readonly string[];
}

const WANTED: Wanted = {
  what: 'model',
  usualNames: ['saved_model.pb', 'model.json'],
  patterns: [/\.pb$/i, /model.*\.json$/i, /\.(pbtxt|keras|h5|tflite|onnx)$/i],
};

const FIRST_VERSION_WITH_SCALARS = 22;

function chosenSignature({ signatures }: ModelFile, name: string | undefined): Signature | undefined {
  const names = [...signatures.keys()];
  const read = signatures.get(name ?? (names.length === 1 ? names[0] : 'serving_default'));
  if (read || (name === undefined && names.length === 0)) return read?.();
  const choices = names.map(quoted).join(', ') || 'none';
  if (name === undefined)
    throw invalid(`it has several signatures. Choose one with the option signature: ${choices}`);
  throw new GradwireError('NOT_FOUND', `it has no signature ${show(name)}. Its signatures are ${choices}`);
}

function chosenEnds(file: ModelFile, { signature: name, outputs: names }: LoadModelOptions): Signature {
  const signature = chosenSignature(file, name);
  if (!names) return signature ?? endsOf(file.scope);
  const valueOf = (each: string): Value => {
    const value = typeof each === 'string' && (signature?.outputs.get(each) ?? file.scope.find(each));
    if (value) return value;
    throw new GradwireError('NOT_FOUND', `it has no output and no node ${show(each)}`);
  };
  const outputs = new Map(listOf('outputs', names).map((each) => [each, valueOf(each)]));
  return { inputs: signature?.inputs ?? new Map(), outputs };
}

/** The schedule, whose parameters are the stated inputs and any other placeholders that the outputs need. */
function planOf(file: ModelFile, { inputs: stated, outputs }: Signature): [Schedule, [string, TensorInfo][]] {
  const { scope } = file;
  const scheduled = (inputs: readonly [string, TensorInfo][]): Schedule =>
    scheduleOf(
      {
        name: 'the model',
        parameters: inputs.map(([, { name }]) => [scope.value(name)]),
        results: [...outputs.values()],
      },
      { canRun },
    );
  if (outputs.size === 0) throw invalid('there is no output to load');
  const first = scheduled([...stated]);
  const found = first.steps.map(({ operation }) => operation).filter(({ op }) => op === 'Placeholder');
  if (found.length === 0) return [first, [...stated]];
  if (found.some((each) => each.scope !== scope)) throw damaged('a function of it has a placeholder');
  const inputs = [...stated, ...found.map((each): [string, TensorInfo] => [each.name, infoOf(each)])];
  // Without a signature, the order in which the placeholders were made is that of the function's arguments.
  const order = new Map([...scope.operations.keys()].map((name, i) => [name, i]));
  if (file.signatures.size === 0) inputs.sort(([a], [b]) => order.get(a)! - order.get(b)!);
  return [scheduled(inputs), inputs];
}

async function modelOf(
  file: ModelFile,
  options: LoadModelOptions,
  loading: Loading,
  device?: Device,
): Promise<Model> {
  const signature = chosenEnds(file, options);
  const [schedule, infos] = planOf(file, signature);
  checkSupport(
    schedule,
    infos.map(([, { dtype }]) => dtype),
  );
  const shapeOf = ({ shape }: TensorInfo): PartialShape =>
    shape?.dim.length === 0 && file.version < FIRST_VERSION_WITH_SCALARS ? null : partialShape(shape);

  const weights = new Weights(device);
  const translation = new Translation(weights, file.hasShapes);
  try {
    await weights.read(file, schedule, loading);
    const inputs = infos.map(([name, info], i) => {
      const [values, spec] = [
        schedule.parameters[i],
        { dtype: dtypeNamed(typeName(info.dtype)), shape: shapeOf(info) },
      ];
      return [name, translation.parameter(values, values[0].operation.name, spec)] as const;
    });
    const results = onDevice(device, () => translation.run(schedule));
    loading.finish();
    return new Model(translation.graph, Object.freeze([...file.signatures.keys()]), {
      inputs: new Map(inputs),
      outputs: new Map([...signature.outputs.keys()].map((name, i) => [name, results[i]])),
      variables: weights.variables,
      verdict: translation.hasAssertions ? onDevice(device, () => translation.verdict()) : undefined,
    });
  } catch (error) {
    translation.graph.dispose();
    weights.dispose();
    throw error;
  }
}

/** Opens a TensorFlow SavedModel, a frozen GraphDef or a TensorFlow.js graph model. The content tells which it is. */
export async function loadModel(source: Source, options?: LoadModelOptions | null): Promise<Model> {
  addForeignOps(tensorFlowOps);
  const { device } = placement;
  const { signature, outputs, ...rest } = await checkingAsync('loadModel', async () =>
    optionsOf(options, [...LOAD_OPTIONS, 'signature', 'outputs']),
  );
  let model: Model | undefined;
  try {
    return await load('loadModel', source, rest, WANTED, async (file, loading) => {
      return (model = await modelOf(
        await openModelFile(file, loading),
        { signature, outputs },
        loading,
        device,
      ));
    });
  } catch (error) {
    model?.dispose();
    throw error;
  }
}
