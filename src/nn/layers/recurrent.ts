// LSTM and GRU, with Keras's weights and order of gates. Each is one `scan`, so no length is unrolled.

import { checking } from '../../core/naming-errors.js';
import { asCondition, asTensor, widened, type TensorLike } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import { tidy } from '../../core/tidy.js';
import type { Variable } from '../../core/variable.js';
import { zeros } from '../../ops/creation.js';
import { where } from '../../ops/selection.js';
import { listOf, optionsOf } from '../../protocol/arguments.js';
import { promote } from '../../protocol/dtype.js';
import { sameShape, type Shape } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { scan } from '../../trace/control-flow.js';
import { glorotUniform, orthogonal, type Initializer } from '../initializers.js';
import { Layer, type CallOptions } from '../module.js';
import { ModuleCall } from '../module-call.js';
import { inputOf, parameter, sizeNamed } from './parts.js';

export interface RecurrentOptions {
  /** A call gives the output of every step, [batch, time, units], and not only the last. */
  readonly returnSequences?: boolean;
  /** Goes from the last step to the first. The outputs stay in the order of the input. */
  readonly reverse?: boolean;
  /** The default is `glorotUniform`. */
  readonly kernelInitializer?: Initializer;
  /** The default is `orthogonal`. */
  readonly recurrentInitializer?: Initializer;
}

export interface RecurrentCallOptions extends CallOptions {
  /** The state to start from, as `run` gives it. The default is zeros. */
  readonly state?: readonly TensorLike[];
  /** [batch, time]. A step that is false keeps the state, and repeats the last output. */
  readonly mask?: TensorLike;
}

interface Cell {
  readonly name: string;
  readonly gates: number;
  readonly states: number;
  firstBias(units: number): TensorLike;
  biasShape(units: number): Shape;
  /** The biases of the input's product and of the state's. */
  biases(bias: Tensor): Tensor[];
  step(fromInput: Tensor, fromState: Tensor, state: readonly Tensor[]): Tensor[];
}

const LSTM: Cell = {
  name: 'lstm',
  gates: 4,
  states: 2,
  // The forget gate starts open.
  firstBias: (units) => new Float32Array(4 * units).fill(1, units, 2 * units),
  biasShape: (units) => [4 * units],
  biases: (bias) => [bias],
  step(fromInput, fromState, [, memory]) {
    const [write, keep, candidate, read] = fromInput.add(fromState).split(4, 1);
    const next = keep.sigmoid().mul(memory).add(write.sigmoid().mul(candidate.tanh()));
    return [read.sigmoid().mul(next.tanh()), next];
  },
};

const GRU: Cell = {
  name: 'gru',
  gates: 3,
  states: 1,
  firstBias: (units) => zeros([2, 3 * units]),
  biasShape: (units) => [2, 3 * units],
  biases: (bias) => bias.unstack(),
  step(fromInput, fromState, [before]) {
    const [own, carried] = [fromInput, fromState].map((gates) => gates.split(3, 1));
    const [keep, reset] = [0, 1].map((gate) => own[gate].add(carried[gate]).sigmoid());
    const candidate = own[2].add(reset.mul(carried[2])).tanh();
    return [candidate.add(keep.mul(before.sub(candidate)))];
  },
};

function shaped(name: string, x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  throw invalid(`${name} must have shape ${show(shape)}, not ${show(x.shape)}`);
}

export class Recurrent extends Layer<RecurrentCallOptions> {
  readonly kernel: Variable;
  readonly recurrentKernel: Variable;
  readonly bias: Variable;
  readonly #cell: Cell;
  readonly #options: RecurrentOptions;

  /** @internal */
  constructor(cell: Cell, inputs: number, units: number, given?: RecurrentOptions | null) {
    super(cell.name);
    const options = optionsOf(given, [
      'returnSequences',
      'reverse',
      'kernelInitializer',
      'recurrentInitializer',
    ]);
    const width = cell.gates * sizeNamed('units', units);
    [this.#cell, this.#options] = [cell, options];
    this.kernel = parameter(
      'kernel',
      [sizeNamed('inputs', inputs), width],
      options.kernelInitializer ?? glorotUniform,
    );
    this.recurrentKernel = parameter(
      'recurrentKernel',
      [units, width],
      options.recurrentInitializer ?? orthogonal,
    );
    this.bias = parameter('bias', cell.biasShape(units), () => cell.firstBias(units));
  }

  /** The output of every step, and the last state: the output, and for an LSTM its memory. */
  run(x: TensorLike, options?: RecurrentCallOptions | null): { outputs: Tensor; state: Tensor[] } {
    const given = options ?? {};
    const run = (): { outputs: Tensor; state: Tensor[] } => {
      const [state, outputs] = this.#scan(x, given, true);
      return { outputs: outputs!, state };
    };
    return checking(this.#cell.name, () => new ModuleCall(this, x, given).run(() => tidy(run)));
  }

  /** @internal A new layer like this one, which runs the other way. */
  opposite(): Recurrent {
    const options = { ...this.#options, reverse: !this.#options.reverse };
    return onDevice(
      this.kernel.handle.device,
      () => new Recurrent(this.#cell, this.kernel.shape[0], this.recurrentKernel.shape[0], options),
    ).cast(this.kernel.dtype as 'float32');
  }

  /** @internal */
  override get callOptions(): readonly string[] {
    return ['training', 'state', 'mask'];
  }

  protected forward(x: TensorLike, options: RecurrentCallOptions): Tensor {
    const [[last], outputs] = this.#scan(x, options, Boolean(this.#options.returnSequences));
    return outputs ?? last;
  }

  #scan(
    x: TensorLike,
    { state, mask }: RecurrentCallOptions,
    keepsOutputs: boolean,
  ): [Tensor[], Tensor | undefined] {
    const [cell, [inputs, width], [units]] = [this.#cell, this.kernel.shape, this.recurrentKernel.shape];
    const input = inputOf(x, this.kernel.dtype, inputs, 3);
    const [batch, time] = input.shape;
    const [inputBias, stateBias] = cell.biases(this.bias);
    // The input's share of every step is one large product.
    const rows = input.transpose([1, 0, 2]).reshape([time * batch, inputs]);
    const fromInputs = rows.matMul(this.kernel).add(inputBias).reshape([time, batch, width]);
    const dtype = promote(fromInputs.dtype, this.recurrentKernel.dtype);
    const first = state
      ? listOf('the state', state, cell.states).map((each) =>
          shaped('the state', asTensor(each, dtype), [batch, units]),
        )
      : Array.from({ length: cell.states }, () =>
          onDevice(fromInputs.handle.device, () => zeros([batch, units], dtype)),
        );
    const counts =
      mask == null ? [] : [shaped('the mask', asCondition(mask), [batch, time]).transpose().expandDims(2)];
    const step = (before: Tensor[], [fromInput, isReal]: Tensor[]): [Tensor[], Tensor | null] => {
      // With halves the gates are float32, and only the state is rounded.
      const product = widened(before[0].matMul(this.recurrentKernel));
      const next = cell
        .step(fromInput, stateBias ? product.add(stateBias) : product, before)
        .map((each) => asTensor(each, dtype));
      const after = isReal ? next.map((each, i) => where(isReal, each, before[i])) : next;
      return [after, keepsOutputs ? after[0] : null];
    };
    const [last, outputs] = scan(step, first, [fromInputs, ...counts] as Tensor[], {
      reverse: this.#options.reverse,
    });
    return [last, outputs?.transpose([1, 0, 2])];
  }
}

/** A long short-term memory over [batch, time, inputs]. */
export const lstm = (inputs: number, units: number, options?: RecurrentOptions | null): Recurrent =>
  checking('lstm', () => new Recurrent(LSTM, inputs, units, options));

/** A gated recurrent unit over [batch, time, inputs], whose reset gate comes after the product. */
export const gru = (inputs: number, units: number, options?: RecurrentOptions | null): Recurrent =>
  checking('gru', () => new Recurrent(GRU, inputs, units, options));
