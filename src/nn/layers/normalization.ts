// Batch, layer and RMS normalisation, each with a scale for every feature of the last axis.

import { withRecorders } from '../../core/dispatch.js';
import { checking } from '../../core/naming-errors.js';
import { asTensor, checkRank, widened, type TensorLike } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import type { Variable } from '../../core/variable.js';
import type { NormalizationOptions } from '../../ops/normalization.js';
import { where } from '../../ops/selection.js';
import { finiteOf, optionsOf, shareOf } from '../../protocol/arguments.js';
import { promote } from '../../protocol/dtype.js';
import { indicesUpTo } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { ones, zeros } from '../initializers.js';
import { isFrozen, Layer, type CallOptions } from '../module.js';
import { markStatistic, updateStatistic } from '../statistics.js';
import { inputOf, parameter, sizeNamed } from './parts.js';

export interface BatchNormOptions {
  /** How much of the moving statistics a training call keeps. The default is 0.99. */
  readonly momentum?: number;
  /** The default is 0.001. */
  readonly epsilon?: number;
}

interface BatchNormVariables {
  readonly gamma?: Variable;
  readonly beta?: Variable;
  readonly movingMean: Variable;
  readonly movingVariance: Variable;
}

/** With `isTraining` it uses the batch's own statistics, and moves the stored ones towards them. */
export function normalizeBatch(
  input: Tensor,
  variables: BatchNormVariables,
  { momentum, epsilon }: Required<BatchNormOptions>,
  isTraining: boolean,
): Tensor {
  const { gamma, beta, movingMean, movingVariance } = variables;
  // The statistics of halves are float32, which must not widen the result.
  const [values, dtype] = [widened(input), promote(input.dtype, (gamma ?? input).dtype)];
  const normalized = (mean: Tensor, variance: Tensor): Tensor =>
    asTensor(values.batchNorm(mean, variance, beta, gamma, epsilon), dtype);
  if (!isTraining) return normalized(movingMean, movingVariance);
  const { mean, variance } = values.moments(indicesUpTo(input.rank - 1));
  withRecorders([], () => {
    // One bad batch must not spoil them for good.
    const isUsable = variance.isFinite();
    for (const [moving, latest] of [
      [movingMean, mean],
      [movingVariance, variance],
    ] as const)
      updateStatistic(moving, (current) =>
        asTensor(current.add(where(isUsable, latest.sub(current).mul(1 - momentum), 0)), moving.dtype),
      );
  });
  return normalized(mean, variance);
}

export class BatchNorm extends Layer {
  readonly gamma: Variable;
  readonly beta: Variable;
  readonly movingMean: Variable;
  readonly movingVariance: Variable;
  readonly #momentum: number;
  readonly #epsilon: number;

  /** @internal */
  constructor(features: number, options?: BatchNormOptions | null) {
    super('batchNorm');
    const { momentum = 0.99, epsilon = 0.001 } = optionsOf(options, ['momentum', 'epsilon']);
    [this.#momentum, this.#epsilon] = [shareOf('momentum', momentum), finiteOf('epsilon', epsilon)];
    const shape = [sizeNamed('features', features)];
    this.gamma = parameter('gamma', shape, ones);
    this.beta = parameter('beta', shape, zeros);
    this.movingMean = markStatistic(parameter('movingMean', shape, zeros, false));
    this.movingVariance = markStatistic(parameter('movingVariance', shape, ones, false));
  }

  protected forward(x: TensorLike, { training }: CallOptions): Tensor {
    const input = checkRank('the input', inputOf(x, this.gamma.dtype, this.gamma.size), 2, Infinity);
    const settings = { momentum: this.#momentum, epsilon: this.#epsilon };
    return normalizeBatch(input, this, settings, Boolean(training) && !isFrozen(this.gamma));
  }
}

/** Standardises each feature: in training by the batch, and otherwise, or when frozen, by moving statistics. */
export const batchNorm = (features: number, options?: BatchNormOptions | null): BatchNorm =>
  checking('batchNorm', () => new BatchNorm(features, options));

export class RowNorm extends Layer {
  readonly gamma: Variable;
  /** An RMS norm has none. */
  readonly beta: Variable | undefined;
  readonly #options: NormalizationOptions;

  /** @internal */
  constructor(name: 'layerNorm' | 'rmsNorm', features: number, options?: NormalizationOptions | null) {
    super(name);
    this.#options = optionsOf(options, ['epsilon']);
    finiteOf('epsilon', this.#options.epsilon ?? 0);
    this.gamma = parameter('gamma', [sizeNamed('features', features)], ones);
    this.beta = name === 'layerNorm' ? parameter('beta', [features], zeros) : undefined;
  }

  protected forward(x: TensorLike): Tensor {
    const input = inputOf(x, this.gamma.dtype, this.gamma.size);
    return this.beta
      ? input.layerNorm(this.gamma, this.beta, this.#options)
      : input.rmsNorm(this.gamma, this.#options);
  }
}

/** Gives each row along the last axis mean 0 and variance 1, then scales and shifts it. */
export const layerNorm = (features: number, options?: NormalizationOptions | null): RowNorm =>
  checking('layerNorm', () => new RowNorm('layerNorm', features, options));

/** Gives each row along the last axis a mean square of 1, then scales it. */
export const rmsNorm = (features: number, options?: NormalizationOptions | null): RowNorm =>
  checking('rmsNorm', () => new RowNorm('rmsNorm', features, options));

export class GroupNorm extends Layer {
  readonly gamma: Variable;
  readonly beta: Variable;
  readonly #groups: number;
  readonly #options: NormalizationOptions;

  /** @internal */
  constructor(groups: number, channels: number, options?: NormalizationOptions | null) {
    super('groupNorm');
    if (sizeNamed('channels', channels) % sizeNamed('groups', groups) !== 0)
      throw invalid(`${channels} channels cannot be split into ${groups} groups`);
    [this.#groups, this.#options] = [groups, optionsOf(options, ['epsilon'])];
    finiteOf('epsilon', this.#options.epsilon ?? 0);
    this.gamma = parameter('gamma', [channels], ones);
    this.beta = parameter('beta', [channels], zeros);
  }

  protected forward(x: TensorLike): Tensor {
    return inputOf(x, this.gamma.dtype, this.gamma.size).groupNorm(
      this.#groups,
      this.gamma,
      this.beta,
      this.#options,
    );
  }
}

/** Standardises each group of channels within each example, so that it does not depend on the batch. */
export const groupNorm = (
  groups: number,
  channels: number,
  options?: NormalizationOptions | null,
): GroupNorm => checking('groupNorm', () => new GroupNorm(groups, channels, options));
