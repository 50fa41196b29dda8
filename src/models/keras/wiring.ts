// How the layers of a sequential or a functional model are connected: a node for each call of a layer.

import type { Attributes } from '../../graph/attributes.js';
import { partialShapeOf, type PartialSpec } from '../../graph/partial-shape.js';
import { damaged, quoted } from '../../io/errors.js';
import { isRecord } from '../../io/weights/entry.js';
import { dtypeOf } from '../../protocol/arguments.js';
import { Budget, ForeignNode, type Value } from '../foreign-graph.js';
import { decoded, isModel, listIn, Reference, type Config, type LayerSpec } from './config.js';

/** The same nesting, with what `replace` gives for each reference. */
export function mapReferences(value: unknown, replace: (reference: Reference) => unknown): unknown {
  if (value instanceof Reference) return replace(value);
  if (Array.isArray(value)) return value.map((each) => mapReferences(each, replace));
  if (!isRecord(value)) return value;
  // Keras takes the entries of a dictionary in the order of their keys.
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, mapReferences(value[key], replace)]),
  );
}

function referencesIn(value: unknown): Reference[] {
  const found: Reference[] = [];
  mapReferences(value, (reference) => found.push(reference));
  return found;
}

export class LayerCall extends ForeignNode {
  #isLinked = false;

  constructor(
    readonly spec: LayerSpec,
    /** The arguments by place and by name, in which references stand for its inputs. */
    readonly signature: readonly [args: unknown[], kwargs: Config],
    readonly find: (reference: Reference) => Value<LayerCall>,
    budget: Budget,
  ) {
    super(spec.name, spec.className, budget);
  }

  get attrs(): Attributes {
    return this.spec.config;
  }

  link(this: LayerCall): void {
    if (!this.#isLinked) this.inputs = referencesIn(this.signature).map(this.find);
    this.#isLinked = true;
  }
}

export interface Wiring {
  readonly inputs: ReadonlyMap<string, Value<LayerCall>>;
  readonly outputs: ReadonlyMap<string, Value<LayerCall>>;
  /** The first output of each layer's first call, by the layer's name. */
  readonly layers: ReadonlyMap<string, Value<LayerCall>>;
}

/** A sequential model may state its input only in its first layer, or in the first of that. */
export function inputSpecOf(spec: LayerSpec): PartialSpec {
  const { batch_shape, batch_input_shape, build_input_shape, dtype } = spec.config;
  const shape = batch_shape ?? batch_input_shape;
  if (shape)
    return { shape: partialShapeOf(shape), dtype: typeof dtype === 'string' ? dtypeOf(dtype) : 'float32' };
  const inner = isModel(spec) && spec.inner.length > 0 ? inputSpecOf(spec.inner[0]) : undefined;
  return inner?.shape ? inner : { shape: partialShapeOf(build_input_shape), dtype: 'float32' };
}

function sequential(model: LayerSpec): Wiring {
  const [budget, [first]] = [new Budget(), model.inner];
  if (!first) throw damaged(`the model ${quoted(model.name)} has no layers`);
  const hasInput = first.className === 'InputLayer';
  const { shape, dtype } = inputSpecOf(model);
  const input = hasInput
    ? first
    : {
        ...first,
        className: 'InputLayer',
        name: `${first.name}_input`,
        config: { batch_shape: shape, dtype },
        inner: [],
      };
  const values: Value<LayerCall>[] = [];
  for (const [i, spec] of [input, ...model.inner.slice(Number(hasInput))].entries())
    values.push(
      new LayerCall(spec, [i > 0 ? [new Reference('', 0, 0)] : [], {}], () => values[i - 1], budget).output(),
    );
  const named = (some: Value<LayerCall>[]): Wiring['inputs'] =>
    new Map(some.map((value) => [value.node.name, value]));
  return { inputs: named(values.slice(0, 1)), outputs: named(values.slice(-1)), layers: named(values) };
}

/** Before Keras 3, a call is a list of references, the first of which also holds the named arguments. */
function signatureOf(call: unknown): LayerCall['signature'] {
  if (isRecord(call))
    return [listIn('the arguments', decoded(call.args)), Object(decoded(call.kwargs)) as Config];
  const references = referencesIn(decoded(call));
  const [first] = listIn('a call', call);
  const kwargs = Array.isArray(first) ? first[3] : (call as unknown[])[3];
  return [[references.length === 1 ? references[0] : references], Object(decoded(kwargs ?? {})) as Config];
}

function functional(model: LayerSpec): Wiring {
  const { layers, input_layers, output_layers } = model.config;
  const [budget, calls, firstCalls] = [
    new Budget(),
    new Map<string, LayerCall[]>(),
    new Map<string, number>(),
  ];
  const find = ({ layer, call, output }: Reference): Value<LayerCall> => {
    const node = calls.get(layer)?.[call - (firstCalls.get(layer) ?? 0)];
    if (!node || output < 0)
      throw damaged(`it uses call ${call} of the layer ${quoted(layer)}, which it does not have`);
    return node.output(output);
  };
  const listed = listIn('its layers', layers).map((each) =>
    listIn('the calls of a layer', (each as Config).inbound_nodes ?? []),
  );
  model.inner.forEach((spec, i) => {
    const signatures: LayerCall['signature'][] =
      spec.className === 'InputLayer' ? [[[], {}]] : listed[i].map(signatureOf);
    calls.set(
      spec.name,
      signatures.map((signature) => new LayerCall(spec, signature, find, budget)),
    );
  });

  // A model that is used as a layer may count a call of its own first. Keras 3 does so only where it names the outputs.
  const isKeras3 = listed.flat().some(isRecord);
  const results = referencesIn(output_layers);
  const used = [
    ...results,
    ...[...calls.values()].flat().flatMap(({ signature }) => referencesIn(signature)),
  ];
  const startsAtZero = new Set(used.filter(({ call }) => call === 0).map(({ layer }) => layer));
  for (const spec of model.inner)
    if (isModel(spec) && !isKeras3 && !startsAtZero.has(spec.name)) firstCalls.set(spec.name, 1);
  const findResult = ({ layer, call, output }: Reference): Value<LayerCall> =>
    find(new Reference(layer, call - Number(isKeras3 && calls.get(layer)?.[0]?.op === 'Functional'), output));

  const named = (given: unknown, valueOf: typeof find): Wiring['inputs'] => {
    const [references, values] = [referencesIn(given), new Map<string, Value<LayerCall>>()];
    const keys = given instanceof Reference || !isRecord(given) ? [] : Object.keys(given).sort();
    references.forEach((reference, i) => {
      const name = keys.length === references.length ? keys[i] : reference.layer;
      values.set(values.has(name) ? `${name}_${i}` : name, valueOf(reference));
    });
    return values;
  };
  const firsts = [...calls].flatMap(([name, own]) =>
    own.slice(0, 1).map((node) => [name, node.output()] as const),
  );
  return {
    inputs: named(input_layers, find),
    outputs: named(output_layers, findResult),
    layers: new Map(firsts),
  };
}

export const wiringOf = (model: LayerSpec): Wiring =>
  model.className === 'Sequential' ? sequential(model) : functional(model);
