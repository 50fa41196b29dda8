// Makes a Model of a Keras file. Each call of a layer is a node of its graph, which runs that layer's module.

import type { Device } from '../../core/device.js';
import { deviceFor, tensorsOf } from '../../core/dispatch.js';
import { checking } from '../../core/naming-errors.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import { dispose } from '../../core/tidy.js';
import type { Graph } from '../../graph/graph.js';
import type { Output } from '../../graph/node.js';
import type { Prepare } from '../../graph/ops/definition.js';
import { addForeignOps } from '../../graph/ops/index.js';
import { either, type PartialSpec } from '../../graph/partial-shape.js';
import { damaged, quoted, unsupported } from '../../io/errors.js';
import type { CallOptions } from '../../nn/module.js';
import { fieldsOf, instance } from '../../protocol/fields.js';
import type { Spec } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { passesOf } from '../../trace/optimizers.js';
import { Trace } from '../../trace/trace.js';
import type { Body, Value } from '../foreign-graph.js';
import { GraphBuilder } from '../graph-builder.js';
import { Model, type ModelInputs, type ModelParts } from '../model.js';
import { chooseSignature, type Signature, type SignatureChoice } from '../signatures.js';
import { bodyOf, Builder, findUnsupportedLayers } from './builder.js';
import { isModel, SpecReader } from './config.js';
import type { CustomLayers } from './custom-layers.js';
import type { KerasFile } from './weight-files.js';
import { inputSpecOf, wiringOf, type LayerCall } from './wiring.js';

class BoundCall {
  constructor(
    readonly outputs: readonly PartialSpec[],
    readonly run: (inputs: readonly Tensor[]) => Tensor[],
  ) {}
}

const kerasOps = (): Record<string, Prepare> => ({
  'keras.Layer'(_, attrs) {
    const { outputs, run } = fieldsOf(attrs, { call: instance(BoundCall, 'a layer of a loaded model') }).call;
    return { outputs: outputs.map(({ dtype }) => ({ dtype, shape: null })), usesVariables: true, run };
  },
});

type Specs = ReadonlyMap<LayerCall, readonly PartialSpec[]>;

/** Pairs of sizes to try for the axes that may have any. Networks that halve an image need a multiple of a power of two. */
const EXAMPLE_SIZES = [
  [256, 320],
  [32, 64],
  [1, 1],
];

/** Traces the model at two sizes. A size of a result that differs between them is not fixed. */
function inferSpecs(builder: Builder, body: Body<LayerCall>, inputs: readonly PartialSpec[]): Specs {
  const traceAt = (batch: number, length: number): Map<LayerCall, Spec[]> => {
    const [trace, specs] = [
      new Trace({ name: 'the model', mayCreateVariables: false, passes: passesOf() }),
      new Map<LayerCall, Spec[]>(),
    ];
    const examples = inputs.map(({ dtype, shape }) => ({
      dtype,
      shape: shape!.map((size, axis) => (size >= 0 ? size : axis > 0 ? length : batch)),
    }));
    const see = (node: LayerCall, outputs: Tensor[]): unknown =>
      specs.set(
        node,
        outputs.map(({ dtype, shape }) => ({ dtype, shape })),
      );
    try {
      trace.run(() =>
        builder.runBody(
          body,
          tensorsOf(examples.map((spec) => trace.parameter(spec, deviceFor([])))),
          false,
          see,
        ),
      );
      return specs;
    } finally {
      trace.close();
      trace.release();
    }
  };
  const failures = [];
  for (const [short, long] of EXAMPLE_SIZES) {
    try {
      const [first, second] = [traceAt(2, short), traceAt(3, long)];
      const common = (node: LayerCall, { dtype, shape }: Spec, i: number): PartialSpec => ({
        dtype,
        shape: short < long ? either(shape, second.get(node)![i].shape) : shape.map(() => -1),
      });
      return new Map(
        [...first].map(([node, specs]) => [node, specs.map((spec, i) => common(node, spec, i))]),
      );
    } catch (error) {
      failures.push(error);
    }
  }
  throw failures[0];
}

class Translation extends GraphBuilder<LayerCall> {
  constructor(
    readonly builder: Builder,
    readonly specs: Specs,
  ) {
    super(false);
  }

  protected translate(node: LayerCall): readonly Output[] {
    const call = new BoundCall(this.specs.get(node)!, (inputs) => this.builder.runCall(node, inputs, false));
    return this.add(
      'keras.Layer',
      node.name || 'layer',
      node.inputs.map((value) => this.outputFor(value)),
      { call },
    );
  }
}

class LayersModel extends Model {
  readonly #train: (inputs: readonly Tensor[]) => Tensor;

  constructor(graph: Graph, parts: ModelParts, train: (inputs: readonly Tensor[]) => Tensor) {
    super(graph, Object.freeze([]), parts);
    this.#train = train;
  }

  /** In training it calls the layers directly, so that their statistics change with the optimizer's step. */
  protected override forward(x: ModelInputs, options: CallOptions): Tensor {
    if (!options.training) return super.forward(x, options);
    return checking('call', () => {
      const feeds = this.feedsOf(this.named(x));
      const missing = Object.keys(this.inputs).find((name) => !feeds.has(this.inputs[name]));
      if (missing !== undefined) throw invalid(`the input ${quoted(missing)} is not given`);
      return this.#train(Object.values(this.inputs).map((input) => feeds.get(input)!));
    });
  }
}

export async function loadKeras(
  file: KerasFile,
  choice: SignatureChoice,
  custom: CustomLayers,
  device: Device | undefined,
): Promise<Model> {
  const root = new SpecReader().read(file.config, { path: '', owners: [], ownerCount: 0, hints: [] });
  if (!isModel(root))
    throw unsupported(
      `it is a subclassed model, ${quoted(root.className)}, whose code is not in the file. In Python, use model.export(folder)`,
    );
  const wiring = wiringOf(root);
  const guessSignature = (): Signature<LayerCall> => ({ inputs: new Map(), outputs: wiring.outputs });
  const { outputs } = chooseSignature(
    {
      signatures: new Map(),
      guessSignature,
      findValue: (name) => wiring.outputs.get(name) ?? wiring.layers.get(name),
    },
    choice,
  );
  if (outputs.size === 0) throw damaged('it has no output');
  const body = bodyOf(wiring, outputs);
  const lacking = new Set(
    findUnsupportedLayers(
      body.nodes.map(({ spec }) => spec),
      custom,
    ),
  );
  if (lacking.size > 0)
    throw unsupported(
      `it has layers that Gradwire does not support: ${[...lacking].sort().join(', ')}. Supply them with the option layers`,
    );
  const inputs = [...wiring.inputs].map(([name, value]) => ({
    name,
    value,
    ...inputSpecOf(value.node.spec),
  }));
  const vague = inputs.find(({ shape }) => !shape);
  if (vague) throw damaged(`it does not state the shape of its input ${quoted(vague.name)}`);

  addForeignOps(kerasOps);
  const builder = new Builder(await file.readWeights(), file.version, custom, device);
  try {
    for (const { spec } of body.nodes) builder.layerOf(spec);
    const specs = onDevice(device, () => inferSpecs(builder, body, inputs));
    const translation = new Translation(builder, specs);
    const parameters = inputs.map(
      ({ name, value, ...spec }) =>
        [name, translation.addParameter([value], value.node.name || 'input', spec)] as const,
    );
    const results = translation.addBody(body);
    const withShape = ({ node, index }: Value<LayerCall>, output: Output): Output => {
      const stated = translation.graph.op('identity', [output]);
      stated.setShape(specs.get(node)?.[index].shape ?? null);
      return stated;
    };
    const parts: ModelParts = {
      inputs: new Map(parameters),
      outputs: new Map([...outputs.keys()].map((name, i) => [name, results[i]])),
      stated: new Map([...outputs].map(([name, value], i) => [name, withShape(value, results[i])])),
      variables: builder.variables,
      layers: builder.layers,
    };
    return new LayersModel(translation.graph, parts, (tensors) =>
      builder.runBody(body, tensors, true)[0].identity(),
    );
  } catch (error) {
    dispose([...builder.variables.values()]);
    throw error;
  }
}
