// Dense, embedding, dropout and flatten.

import { checking } from '../../core/naming-errors.js';
import { asTensor, checkRank, type TensorLike } from '../../core/operands.js';
import { Tensor } from '../../core/tensor.js';
import type { Variable } from '../../core/variable.js';
import { finiteOf, optionsOf } from '../../protocol/arguments.js';
import { sizeOf } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { uniform, type Initializer } from '../initializers.js';
import { Layer, type CallOptions } from '../module.js';
import { wholeNumbers } from '../whole-numbers.js';
import { adapted, type Lora } from './lora.js';
import {
  activationOf,
  biased,
  inputOf,
  KERNEL_OPTIONS,
  kernelAndBias,
  parameter,
  sizeNamed,
  type KernelOptions,
} from './parts.js';

export class Dense extends Layer {
  /** [inputs, outputs]. */
  readonly kernel: Variable;
  readonly bias: Variable | undefined;
  /** Set by `addLora`. */
  lora: Lora | undefined;
  readonly #activation: (x: Tensor) => Tensor;

  /** @internal */
  constructor(inputs: number, outputs: number, given?: KernelOptions | null) {
    super('dense');
    const options = optionsOf(given, KERNEL_OPTIONS);
    this.#activation = activationOf(options.activation);
    [this.kernel, this.bias] = kernelAndBias(
      [sizeNamed('inputs', inputs), sizeNamed('outputs', outputs)],
      outputs,
      options,
    );
  }

  protected forward(x: TensorLike, options: CallOptions): Tensor {
    const [inputs, outputs] = this.kernel.shape;
    const input = inputOf(x, this.kernel.dtype, inputs);
    // As one matrix, the bias folds into the product and the kernel's gradient needs no sum over batches.
    const matrix = input.rank === 2 ? input : input.reshape([-1, inputs]);
    const rows = biased(adapted(matrix.matMul(this.kernel), this.lora, matrix, options), this.bias);
    return this.#activation(input.rank === 2 ? rows : rows.reshape(input.shape.with(-1, outputs)));
  }
}

/** `activation(x @ kernel + bias)` over the last axis. */
export const dense = (inputs: number, outputs: number, options?: KernelOptions | null): Dense =>
  checking('dense', () => new Dense(inputs, outputs, options));

export interface EmbeddingOptions {
  /** The default is `uniform(0.05)`. */
  readonly initializer?: Initializer;
}

export class Embedding extends Layer {
  /** [count, size]. */
  readonly embeddings: Variable;

  /** @internal */
  constructor(count: number, size: number, options?: EmbeddingOptions | null) {
    super('embedding');
    const { initializer = uniform(0.05) } = optionsOf(options, ['initializer']);
    this.embeddings = parameter(
      'embeddings',
      [sizeNamed('count', count), sizeNamed('size', size)],
      initializer,
    );
  }

  protected forward(ids: TensorLike): Tensor {
    return this.embeddings.gather(ids instanceof Tensor ? wholeNumbers(ids) : ids);
  }
}

/** Looks up a vector of `size` values for each id from 0 up to `count`. */
export const embedding = (count: number, size: number, options?: EmbeddingOptions | null): Embedding =>
  checking('embedding', () => new Embedding(count, size, options));

class Stateless extends Layer {
  constructor(
    name: string,
    protected readonly forward: (x: TensorLike, options: CallOptions) => Tensor,
  ) {
    super(name);
  }
}

/** A layer without variables. `make` checks the arguments and gives the function. */
export function stateless(name: string, make: () => (x: Tensor, options: CallOptions) => Tensor): Layer {
  const compute = checking(name, make);
  return new Stateless(name, (x, options) => compute(asTensor(x), options));
}

/** In training, zeroes this share of the values and scales the rest up. Otherwise it changes nothing. */
export const dropout = (rate: number): Layer =>
  stateless('dropout', () => {
    if (finiteOf('the rate', rate) < 0 || rate >= 1)
      throw invalid(`the rate must be from 0 up to 1, not ${rate}`);
    return (x, { training }) => (training && rate > 0 ? x.dropout(rate) : x.clone());
  });

/** Joins all axes but the first. */
export const flatten = (): Layer =>
  stateless(
    'flatten',
    () => (x) => x.reshape([checkRank('the input', x, 1, Infinity).shape[0], sizeOf(x.shape.slice(1))]),
  );
