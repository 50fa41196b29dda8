// Finds the definition of a layer, and says what about one is not supported.

import { isRecord } from '../../../io/weights/entry.js';
import type { LayerSpec } from '../config.js';
import { activationLayers, isActivation } from './activations.js';
import { attentionLayers } from './attention.js';
import { CELL, isCell } from './cells.js';
import { coreLayers } from './core.js';
import { stateless, type Definition } from './definition.js';
import { functionLayers } from './functions.js';
import { imageLayers } from './images.js';
import { mergingLayers } from './merging.js';
import { normalizationLayers } from './normalization.js';
import { recurrentLayers } from './recurrent.js';

const LAYERS = new Map(
  Object.entries({
    ...coreLayers,
    ...activationLayers,
    ...imageLayers,
    ...normalizationLayers,
    ...mergingLayers,
    ...recurrentLayers,
    ...attentionLayers,
  }),
);

const FUNCTIONS = new Map(Object.entries(functionLayers));

/** These change images only in training. Here they change nothing, so a caller who wants that supplies them. */
const AUGMENTATION =
  /^Random(Flip|Rotation|Zoom|Translation|Contrast|Brightness|Shear|Hue|Saturation|Sharpness|Grayscale|ColorJitter|GaussianBlur|Erasing)$/;

const unchanged = stateless({}, (x) => x);

export function definitionOf({ className, kind }: LayerSpec): Definition | undefined {
  if (kind !== 'layer') return kind === 'op' ? FUNCTIONS.get(className) : undefined;
  return AUGMENTATION.test(className) ? unchanged : LAYERS.get(className);
}

/** The settings that matter only to Keras's own training, or to building a model. */
const IGNORED =
  /^(name|trainable|dtype|seed|autocast|batch_(input_)?shape|batch_size|input_dtype|weights|.*(initializer|regularizer|constraint))$/;

const nameIn = (value: unknown): string =>
  String(isRecord(value) ? (value.registered_name ?? value.config) : value).slice(0, 100);

/** It leaves out the layers inside this one. */
export function whatIsUnsupported(spec: LayerSpec): string | undefined {
  const { className, name, config } = spec;
  const definition = definitionOf(spec);
  if (definition === unchanged) return undefined;
  const defaults = isCell(spec) ? { ...CELL, cells: [] } : definition?.defaults;
  if (!defaults) return `${className.slice(0, 100)} ${JSON.stringify(name.slice(0, 100))}`;
  const odd = Object.keys(config).find(
    (key) => config[key] && !Object.hasOwn(defaults, key) && !IGNORED.test(key),
  );
  if (odd) return `${className} with ${odd.slice(0, 100)}`;
  if (isRecord(config.dtype) && /^(Quantized|GPTQ|Int4|AWQ)/.test(String(config.dtype.class_name)))
    return `a quantised ${className}`;
  const activation = [config.activation, config.recurrent_activation].find(
    (each) => each !== undefined && !isActivation(each),
  );
  return activation === undefined
    ? undefined
    : `${className} ${JSON.stringify(name.slice(0, 100))} with the activation ${nameIn(activation)}`;
}
