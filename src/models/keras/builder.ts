// Builds the layers of a Keras model as modules, with their variables.

import type { Device } from '../../core/device.js';
import { checking } from '../../core/naming-errors.js';
import { tensorsIn } from '../../core/nested.js';
import { asTensor, upload, type TensorLike } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import { Tensor } from '../../core/tensor.js';
import { tidy } from '../../core/tidy.js';
import { Variable } from '../../core/variable.js';
import { Namer } from '../../graph/names.js';
import { damaged, quoted } from '../../io/errors.js';
import { Module, type CallOptions } from '../../nn/module.js';
import { markStatistic } from '../../nn/statistics.js';
import { isFloat } from '../../protocol/dtype.js';
import { invalid, show } from '../../protocol/status.js';
import type { Body, Value } from '../foreign-graph.js';
import { schedule } from '../schedule.js';
import { dialectOf, isModel, within, type Config, type LayerSpec, type Place } from './config.js';
import type { CustomLayer, CustomLayers } from './custom-layers.js';
import { isCell } from './layers/cells.js';
import type { Apply, Call, Parts } from './layers/definition.js';
import { definitionOf, whatIsUnsupported } from './layers/index.js';
import { maskOf, withMask } from './layers/masks.js';
import type { StoredWeights } from './weight-files.js';
import { mapReferences, wiringOf, type LayerCall, type Wiring } from './wiring.js';

const leavesOf = (value: unknown): unknown[] =>
  value instanceof Tensor || typeof value !== 'object' || !value
    ? [value]
    : Object.values(value).flatMap(leavesOf);

export class KerasLayer extends Module<TensorLike | readonly Tensor[], Tensor> {
  readonly #name: string;
  readonly #apply: (call: Call) => Tensor[];
  readonly #variables: ReadonlySet<Variable>;

  constructor(name: string, apply: (call: Call) => Tensor[], variables: ReadonlySet<Variable>) {
    super();
    [this.#name, this.#apply, this.#variables] = [name, apply, variables];
  }

  /** Unlike `call`, it frees nothing, since the masks of its results must outlive it. */
  readonly run = (call: Call): Tensor[] => checking(`layer ${quoted(this.#name)}`, () => this.#apply(call));

  override parts(): [string, Variable][] {
    return [...this.#variables].map((variable) => [variable.name!, variable]);
  }

  protected forward(x: TensorLike | readonly Tensor[], { training = false }: CallOptions): Tensor {
    const inputs = Array.isArray(x) && x[0] instanceof Tensor ? (x as Tensor[]) : [asTensor(x as TensorLike)];
    return this.run({ inputs, args: inputs, kwargs: {}, training })[0].identity();
  }
}

export const bodyOf = ({ inputs }: Wiring, outputs: Wiring['outputs']): Body<LayerCall> =>
  schedule(
    { name: '', parameters: [...inputs.values()].map((value) => [value]), results: [...outputs.values()] },
    {},
  );

const innerBodyOf = (model: LayerSpec, wiring = wiringOf(model)): Body<LayerCall> =>
  bodyOf(wiring, wiring.outputs);

export const customFor = (custom: CustomLayers, { name, className }: LayerSpec): CustomLayer | undefined =>
  [name, className].map((key) => (Object.hasOwn(custom, key) ? custom[key] : undefined)).find(Boolean);

export function findUnsupportedLayers(
  specs: readonly LayerSpec[],
  custom: CustomLayers,
  holdsCells = false,
): string[] {
  return [...new Set(specs)].flatMap((spec) => {
    if (isCell(spec) !== holdsCells)
      return [`${spec.className.slice(0, 100)} as a ${holdsCells ? 'cell' : 'layer'}`];
    if (customFor(custom, spec)) return [];
    if (isModel(spec))
      return findUnsupportedLayers(
        innerBodyOf(spec).nodes.map((node) => node.spec),
        custom,
      );
    const own = whatIsUnsupported(spec);
    return own
      ? [own]
      : findUnsupportedLayers(spec.inner, custom, /^(RNN|StackedRNNCells)$/.test(spec.className));
  });
}

export class Builder {
  readonly variables = new Map<string, Variable>();
  /** Those inside other layers too. Of two with one name, the outer one is listed. */
  readonly layers = new Map<string, KerasLayer>();
  readonly #built = new Map<LayerSpec, KerasLayer>();
  readonly #byKey = new Map<string, Variable>();
  readonly #namer = new Namer((name) => this.variables.has(name));

  constructor(
    readonly stored: StoredWeights,
    readonly version: string,
    readonly custom: CustomLayers,
    readonly device: Device | undefined,
  ) {}

  layerOf(spec: LayerSpec): KerasLayer {
    if (this.#built.has(spec)) return this.#built.get(spec)!;
    const variables = new Set<Variable>();
    const layer = new KerasLayer(
      spec.name,
      checking(`layer ${quoted(spec.name)}`, () => this.#build(spec, variables)),
      variables,
    );
    this.#built.set(spec, layer);
    if (spec.kind !== 'op') this.layers.set(spec.name, layer);
    // A model may be frozen and then have some of its layers thawed, so only a layer's own setting counts.
    return spec.config.trainable === false && !isModel(spec) ? layer.freeze() : layer;
  }

  /** Runs one call of a layer on the tensors that its references stand for. */
  runCall({ spec, signature }: LayerCall, tensors: readonly Tensor[], training: boolean): Tensor[] {
    let next = 0;
    const [args, kwargs] = mapReferences(signature, () => tensors[next++]) as [unknown[], Config];
    const inputs = leavesOf(args).filter((leaf) => leaf instanceof Tensor);
    // Keras 3 records `training=False` where that is only the default, so the call decides unless it says `true`.
    const isTraining =
      kwargs.training === true ||
      (training && (kwargs.training !== false || (dialectOf(this.version) === 'Keras 3' && !isModel(spec))));
    return this.layerOf(spec).run({ inputs, args, kwargs, training: isTraining });
  }

  /** Gives the body's results. `see` is told the outputs of each call. */
  runBody(
    { parameters, nodes, results }: Body<LayerCall>,
    inputs: readonly Tensor[],
    training: boolean,
    see?: (node: LayerCall, outputs: Tensor[]) => unknown,
  ): Tensor[] {
    if (inputs.length !== parameters.length)
      throw invalid(`it takes ${parameters.length} inputs, not ${inputs.length}`);
    const values = new Map<Value, Tensor>(parameters.map(([value], i) => [value, inputs[i]]));
    const valueOf = (value: Value): Tensor => {
      if (values.has(value)) return values.get(value)!;
      throw damaged(`the layer ${quoted(value.node.name)} has no output ${value.index}`);
    };
    for (const node of nodes) {
      const outputs = this.runCall(node, node.inputs.map(valueOf), training);
      outputs.forEach((output, i) => values.set(node.output(i), output));
      see?.(node, outputs);
    }
    return results.map(valueOf);
  }

  #build(spec: LayerSpec, variables: Set<Variable>): (call: Call) => Tensor[] {
    const parts = this.#partsOf(spec, spec.place, variables);
    const custom = customFor(this.custom, spec);
    if (isModel(spec) && !custom) {
      const body = innerBodyOf(spec);
      for (const node of body.nodes) parts.layer(node.spec);
      return ({ inputs, training }) => this.runBody(body, inputs, training);
    }
    const definition = custom ? undefined : definitionOf(spec)!;
    const apply =
      definition?.build({ ...definition.defaults, ...spec.config }, parts) ??
      this.#supplied(custom!, spec, variables);
    return (call) => {
      const [x = [...tensorsIn(call.kwargs)][0]] = call.inputs;
      const mask = definition?.keepsMask && maskOf(x);
      const outputs = [apply(x, call)].flat();
      if (!outputs.every((y) => y instanceof Tensor))
        throw invalid(`it must give tensors, not ${show(outputs)}`);
      return mask ? outputs.with(0, withMask(outputs[0], mask)) : outputs;
    };
  }

  #supplied(make: CustomLayer, { name, config, place }: LayerSpec, variables: Set<Variable>): Apply {
    const weights = [...this.stored.list(place)].map(
      ([own, key]) => [own, this.#variableFor(key, `${name}/${own}`, true)] as const,
    );
    for (const [, variable] of weights) variables.add(variable);
    const apply = make({ name, config, weights: Object.fromEntries(weights) });
    return (x, { inputs, training }) => apply(x, { inputs, training });
  }

  #partsOf(spec: LayerSpec, place: Place, variables: Set<Variable>, prefix = spec.name): Parts {
    let index = 0;
    const take = (names: readonly string[], isLearned: boolean): Variable => {
      const key = this.stored.find(place, names, index++);
      if (key === undefined) throw damaged(`the file does not hold its ${names[0]}`);
      const variable = this.#variableFor(key, `${prefix}/${names[0]}`, isLearned);
      variables.add(variable);
      return variable;
    };
    return {
      spec,
      dialect: dialectOf(this.version),
      version: this.version,
      weight: (...names) => take(names, true),
      statistic: (name) => markStatistic(take([name], false)),
      within: (group, hint) =>
        this.#partsOf(spec, within(place, group, hint), variables, hint ? `${prefix}/${hint}` : prefix),
      of: (inner) => this.#partsOf(inner, inner.place, variables, `${prefix}/${inner.name}`),
      layer: (inner) => {
        const layer = this.layerOf(inner);
        for (const [, variable] of layer.parts()) variables.add(variable);
        return layer.run;
      },
    };
  }

  #variableFor(key: string, wantedName: string, isLearned: boolean): Variable {
    if (!this.#byKey.has(key)) {
      const [values, name] = [this.stored.values.get(key)!, this.#namer.unique(wantedName)];
      const variable = onDevice(this.device, () =>
        tidy(() => new Variable(upload(values), isLearned && isFloat(values.dtype), name)),
      );
      this.variables.set(name, variable);
      this.#byKey.set(key, variable);
    }
    return this.#byKey.get(key)!;
  }
}
