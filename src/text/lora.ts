// Gives layers their adapters.

import { withRecorders } from '../core/dispatch.js';
import { checking } from '../core/naming-errors.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { Dense } from '../nn/layers/basic.js';
import { Lora } from '../nn/layers/lora.js';
import { Module } from '../nn/module.js';
import { variable, zeros } from '../ops/creation.js';
import { randomUniform } from '../ops/random.js';
import { finiteOf, integerOf, listOf, optionsOf } from '../protocol/arguments.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { Linear } from './layers.js';

/** A language model, or any other module with dense layers. */
export type AnyModule = Module<never, unknown, never>;

export type Adaptable = Linear | Dense;

export interface LoraOptions {
  /** The default is 8. */
  readonly rank?: number;
  /** The adapter's product is scaled by `alpha / rank`. The default is twice the rank. */
  readonly alpha?: number;
  /** The ends of the layers' paths. The default is `['q_proj', 'v_proj']`. */
  readonly targets?: readonly string[];
  /** The share of an adapter's inputs that training drops. The default is 0. */
  readonly dropout?: number;
  readonly seed?: number | string;
}

/** The layers that can take an adapter, by their paths. */
export function adaptableIn(model: AnyModule): Map<string, Adaptable> {
  if (!(model instanceof Module)) throw invalid(`the model must be a module, not ${show(model)}`);
  const layers = [...model.modules()].filter(
    ([, layer]) => layer instanceof Linear || layer instanceof Dense,
  );
  return new Map(layers as [string, Adaptable][]);
}

export const endsIn = (path: string, target: string): boolean => `.${path}`.endsWith(`.${target}`);

export const sizesOf = (layer: Adaptable): readonly [outputs: number, inputs: number] =>
  layer instanceof Linear
    ? [layer.weight.shape[0], layer.weight.shape[1]]
    : [layer.kernel.shape[1], layer.kernel.shape[0]];

export function dropoutOf(rate: unknown): number {
  if (finiteOf('the dropout', rate) < 0 || (rate as number) >= 1)
    throw invalid(`the dropout must be from 0 up to 1, not ${rate}`);
  return rate as number;
}

/** An adapter beside the layer's weight. `factors` gives its A and B. */
export function adapterFor(layer: Adaptable, factors: () => Tensor[], scale: number, dropout: number): Lora {
  const { device } = (layer instanceof Linear ? layer.weight : layer.kernel).handle;
  const [A, B] = withRecorders([], () =>
    tidy(() => onDevice(device, () => factors().map((factor) => variable(factor)))),
  );
  return new Lora(A, B, scale, dropout);
}

/** Freezes the model, and gives it these adapters in the place of any that it had. */
export function install(model: AnyModule, adapters: ReadonlyMap<Adaptable, Lora>): void {
  const layers = [...adaptableIn(model).values()];
  for (const layer of layers) {
    layer.lora?.dispose();
    layer.lora = undefined;
  }
  model.freeze();
  for (const layer of layers) layer.lora = adapters.get(layer);
}

/** Freezes the model, and adds trainable factors to the layers whose paths end in a target. They start by changing nothing. */
export function addLora<Model extends AnyModule>(model: Model, options?: LoraOptions | null): Model {
  return checking('addLora', () => {
    const names = ['rank', 'alpha', 'targets', 'dropout', 'seed'] as const;
    const {
      rank = 8,
      alpha = 2 * rank,
      targets = ['q_proj', 'v_proj'],
      dropout = 0,
      seed,
    } = optionsOf(options, names);
    const [scale, rate] = [finiteOf('alpha', alpha) / integerOf('rank', rank, 1), dropoutOf(dropout)];
    const layers = [...adaptableIn(model)];
    if (layers.some(([, { lora }]) => lora))
      throw new GradwireError('FAILED_PRECONDITION', 'the model has an adapter already');
    const unmatched = listOf('targets', targets).filter(
      (target) => !layers.some(([path]) => endsIn(path, target)),
    );
    if (unmatched.length > 0 || targets.length === 0) {
      const known = new Set(layers.map(([path]) => path.split('.').at(-1)));
      throw invalid(
        `no layer's path ends in ${show(unmatched[0] ?? targets)}. The layers end in ${[...known].join(', ')}`,
      );
    }
    const adapters = new Map<Adaptable, Lora>();
    for (const [path, layer] of layers.filter(([path]) => targets.some((target) => endsIn(path, target)))) {
      const [outputs, inputs] = sizesOf(layer);
      // PEFT starts A as PyTorch starts a linear layer.
      const [bound, own] = [inputs ** -0.5, seed === undefined ? undefined : `${seed} ${path}`];
      const factors = (): Tensor[] => [
        randomUniform([rank, inputs], -bound, bound, 'float32', own),
        zeros([outputs, rank]),
      ];
      adapters.set(layer, adapterFor(layer, factors, scale, rate));
    }
    install(model, adapters);
    return model;
  });
}
