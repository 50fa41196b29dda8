// A Keras model's description, which Keras 2, Keras 3 and TensorFlow.js each write a little differently.

import { DEEPEST } from '../../graph/attributes.js';
import { damaged, tooLarge } from '../../io/errors.js';
import { isRecord } from '../../io/weights/entry.js';
import { show } from '../../protocol/status.js';

/** Which library wrote the file. They differ in a few formulas. */
export type Dialect = 'Keras 2' | 'Keras 3' | 'TensorFlow.js';

export function dialectOf(version: string): Dialect {
  if (version.startsWith('tfjs')) return 'TensorFlow.js';
  return Number.parseInt(version) >= 3 ? 'Keras 3' : 'Keras 2';
}

export type Config = Readonly<Record<string, unknown>>;

/** An output of one call of a layer. */
export class Reference {
  constructor(
    readonly layer: string,
    readonly call: number,
    readonly output: number,
  ) {}
}

/** Where a layer's weights lie in a file. */
export interface Place {
  /** Its group in a `.keras` file. */
  readonly path: string;
  /** The names of the layer and of all around it, the innermost first. */
  readonly owners: readonly string[];
  /** TensorFlow.js names a weight after one of the first so many: its layer, or a wrapper such as `TimeDistributed`. */
  readonly ownerCount: number;
  /** What further parts of the name start with, such as `forward`. */
  readonly hints: readonly string[];
}

export const within = (place: Place, group: string, hint?: string): Place => ({
  ...place,
  path: `${place.path}/${group}`,
  hints: hint ? [...place.hints, hint] : place.hints,
});

export interface LayerSpec {
  readonly className: string;
  readonly name: string;
  /** An op is a function such as `keras.ops.add`, and any other is a class of the user's. */
  readonly kind: 'layer' | 'op' | 'other';
  /** A setting that is `null` is left out. */
  readonly config: Config;
  readonly place: Place;
  /** The layers of a model, or those that a wrapper holds. */
  readonly inner: readonly LayerSpec[];
}

export const snakeCase = (name: string): string =>
  name
    .replace(/\W/g, '')
    .replace(/(.)([A-Z][a-z]+)/g, '$1_$2')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase();

export const isModel = ({ className, kind }: LayerSpec): boolean =>
  kind === 'layer' && /^(Sequential|Functional|Model)$/.test(className);

const isReference = (value: unknown): value is [string, number, number] =>
  Array.isArray(value) &&
  typeof value[0] === 'string' &&
  Number.isInteger(value[1]) &&
  Number.isInteger(value[2]);

/** Undoes the wrappers in which Keras writes tensors, tuples, arrays and slices. A slice becomes an item of `index`. */
export function decoded(value: unknown, depth = 0): unknown {
  if (depth > DEEPEST) throw damaged(`a setting is nested more than ${DEEPEST} deep`);
  const decode = (inner: unknown): unknown => decoded(inner, depth + 1);
  if (isReference(value)) return new Reference(value[0], value[1], value[2]);
  if (Array.isArray(value)) return value.map(decode);
  if (!isRecord(value)) return value;
  const config = Object(value.config) as Config;
  switch (value.class_name) {
    case '__keras_tensor__':
      return decode(config.keras_history);
    case '__tuple__':
    case '__numpy__':
    case '__tensor__':
      return decode(config.value ?? value.items);
    case '__slice__':
      return [config.start, config.stop, config.step].join(':');
    case '__ellipsis__':
      return '...';
    default:
      return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, decode(entry)]));
  }
}

const MOST_LAYERS = 20_000;

export function listIn(what: string, value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  throw damaged(`${what} must be a list, not ${show(value)}`);
}

/** The settings that hold other layers. */
const HOLDERS = ['layers', 'layer', 'backward_layer', 'cell', 'cells'];

export class SpecReader {
  /** A layer that several models share is written out in each, but its weights are stored only for the first. */
  readonly #shared = new Map<unknown, LayerSpec>();
  #count = 0;

  read(given: unknown, place: Place, depth = 0): LayerSpec {
    if (!isRecord(given) || typeof given.class_name !== 'string')
      throw damaged(`a layer must have a class_name, but is ${show(given)}`);
    if (depth > DEEPEST) throw damaged(`its layers nest more than ${DEEPEST} deep`);
    if (++this.#count > MOST_LAYERS) throw tooLarge(`it has more than ${MOST_LAYERS} layers`);
    const { class_name: className, module = 'keras', shared_object_id: id } = given;
    if (this.#shared.has(id)) return this.#shared.get(id)!;
    // Early versions give a Sequential only its list of layers.
    const settings = Array.isArray(given.config)
      ? { layers: given.config }
      : (Object(given.config) as Config);
    const entries = Object.entries(settings).filter(([, value]) => value !== null);
    const config = Object.fromEntries(
      entries.map(([key, value]) => [key, HOLDERS.includes(key) ? value : decoded(value)]),
    );
    const name = String(config.name ?? given.name ?? snakeCase(className));
    const kind = /^keras\.src\.ops/.test(String(module))
      ? 'op'
      : /^(tf_)?keras(\.|$)/.test(String(module))
        ? 'layer'
        : 'other';
    const own = { ...place, owners: [name, ...place.owners], ownerCount: place.ownerCount + 1 };
    const spec: LayerSpec = {
      className,
      name,
      kind,
      config,
      place: own,
      inner: kind === 'layer' ? this.#innerOf(className, config, own, depth + 1) : [],
    };
    if (id !== undefined) this.#shared.set(id, spec);
    return spec;
  }

  #innerOf(
    className: string,
    { layers, cells, cell, layer, backward_layer }: Config,
    place: Place,
    depth: number,
  ): LayerSpec[] {
    if (layers) return this.#list(layers, { ...within(place, 'layers'), ownerCount: 0 }, depth);
    if (cells && !cell) return this.#list(cells, within(place, 'cells'), depth);
    if (cell) return [this.read(cell, within(place, 'cell'), depth)];
    if (!layer) return [];
    if (className !== 'Bidirectional') return [this.read(layer, within(place, 'layer'), depth)];
    const forward = this.read(layer, within(place, 'forward_layer', 'forward'), depth);
    const turned = {
      class_name: forward.className,
      config: { ...forward.config, go_backwards: !forward.config.go_backwards },
    };
    return [forward, this.read(backward_layer ?? turned, within(place, 'backward_layer', 'backward'), depth)];
  }

  /** A `.keras` file names the groups of a list after their classes, as `dense`, `dense_1` and so on. */
  #list(given: unknown, place: Place, depth: number): LayerSpec[] {
    const counts = new Map<string, number>();
    return listIn('its layers', given).map((each) => {
      const { class_name, module } = Object(each) as Config;
      // Weights are stored under the name of the Python class, which for one layer is not its public name.
      const className = String(class_name).replace(/^GroupQuery/, 'GroupedQuery');
      const name = /\.ops\./.test(String(module)) ? 'op' : snakeCase(className);
      const count = counts.get(name) ?? 0;
      counts.set(name, count + 1);
      return this.read(each, within(place, count > 0 ? `${name}_${count}` : name), depth);
    });
  }
}
