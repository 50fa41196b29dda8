// ONNX's recurrent layers. Each direction is one `scan`, after one product for the inputs of all steps.

import { checkRank, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { oneOf } from '../../../protocol/arguments.js';
import { indicesUpTo } from '../../../protocol/shape.js';
import { sweep } from '../../../trace/loops.js';
import { indicesOf } from '../../shapes/known.js';
import {
  define,
  inFloat32,
  NO_NUMBER,
  NO_NUMBERS,
  NO_TEXTS,
  type OnnxOp,
  type OnnxOps,
} from './definition.js';
import { elu, hardSigmoid } from './math.js';

const RECURRENT = {
  direction: 'forward',
  hidden_size: NO_NUMBER,
  layout: 0,
  clip: NO_NUMBER,
  activations: NO_TEXTS,
  activation_alpha: NO_NUMBERS,
  activation_beta: NO_NUMBERS,
  input_forget: 0,
  linear_before_reset: 0,
};

type RecurrentAttrs = typeof RECURRENT;
type Activation = (x: Tensor) => Tensor;

/** Each has the defaults of the parameters that it takes. */
const ACTIVATIONS: Readonly<
  Record<string, readonly [(x: Tensor, alpha: number, beta: number) => Tensor, ...number[]]>
> = {
  relu: [ops.relu],
  tanh: [ops.tanh],
  sigmoid: [ops.sigmoid],
  softplus: [ops.softplus],
  softsign: [(x) => x.div(x.abs().add(1))],
  leakyrelu: [ops.leakyRelu, 0.01],
  thresholdedrelu: [(x, alpha) => x.where(x.greater(alpha), 0), 1],
  elu: [elu, 1],
  affine: [(x, alpha, beta) => x.mul(alpha).add(beta), 1, 0],
  scaledtanh: [(x, alpha, beta) => x.mul(beta).tanh().mul(alpha), 1, 1],
  hardsigmoid: [hardSigmoid, 0.2, 0.5],
};

/** The activations that take a parameter use up its list in their order. */
export function activationsNamed(
  names: readonly string[],
  ...lists: (readonly number[] | undefined)[]
): Activation[] {
  const left = lists.map((list) => [...(list ?? [])]);
  return names.map((name) => {
    const [apply, ...defaults] =
      ACTIVATIONS[oneOf('an activation', name.toLowerCase(), Object.keys(ACTIVATIONS))];
    const parameters = defaults.map((usual, i) => left[i]?.shift() ?? usual) as [number, number];
    return (x) => apply(x, ...parameters);
  });
}

/** What one direction has. */
interface Cell {
  readonly recurrent: Tensor;
  readonly recurrentBias: Tensor;
  readonly peepholes?: Tensor;
  readonly activations: readonly Activation[];
  readonly clipped: Activation;
  readonly attrs: RecurrentAttrs;
}

/** Takes the step's share of the gates and the state, and gives the next state, whose first part is the output. */
type Step = (gates: Tensor, state: readonly Tensor[], cell: Cell) => Tensor[];

const fromState = (h: Tensor, { recurrent, recurrentBias }: Cell): Tensor =>
  h.matMul(recurrent, false, true).add(recurrentBias);

const plain: Step = (gates, [h], cell) => [cell.activations[0](cell.clipped(gates.add(fromState(h, cell))))];

const gru: Step = (gates, [h], cell) => {
  const {
    activations: [f, g],
    clipped,
  } = cell;
  const [given, weights, biases] = [gates.split(3, 1), cell.recurrent.split(3), cell.recurrentBias.split(3)];
  const own = fromState(h, cell).split(3, 1);
  const [update, reset] = [0, 1].map((i) => f(clipped(given[i].add(own[i]))));
  const kept = cell.attrs.linear_before_reset
    ? reset.mul(own[2])
    : reset.mul(h).matMul(weights[2], false, true).add(biases[2]);
  const candidate = g(clipped(given[2].add(kept)));
  return [candidate.add(update.mul(h.sub(candidate)))];
};

const lstm: Step = (gates, [h, c], cell) => {
  const {
    activations: [f, g, squash],
    clipped,
  } = cell;
  // ONNX's order is input, output, forget and candidate.
  const [sums, peepholes] = [gates.add(fromState(h, cell)).split(4, 1), cell.peepholes?.split(3)];
  const gate = (i: number, memory: Tensor): Tensor =>
    f(clipped(peepholes ? sums[i].add(peepholes[i].mul(memory)) : sums[i]));
  const input = gate(0, c);
  const next = (cell.attrs.input_forget ? input.neg().add(1) : gate(2, c))
    .mul(c)
    .add(input.mul(g(clipped(sums[3]))));
  return [gate(1, next).mul(squash(next)), next];
};

/** `gates` is [steps, batch, width]. It gives the last state, and then the outputs of all steps. */
function run(
  step: Step,
  cell: Cell,
  gates: Tensor,
  initial: readonly Tensor[],
  lengths: Tensor | undefined,
  reverse: boolean,
): Tensor[] {
  const [length] = gates.shape;
  const slices = lengths ? [gates, iota(length).reshape([length, 1, 1]).less(lengths)] : [gates];
  const turn = (args: Tensor[]): Tensor[] => {
    const [own, isValid] = args.slice(initial.length);
    const next = step(own, args, cell);
    return isValid
      ? [...next.map((part, i) => part.where(isValid, args[i])), next[0].where(isValid, 0)]
      : [...next, next[0]];
  };
  if (length !== 1) return sweep(turn, initial, slices, { length, reverse });
  // A model that streams takes one step at a call, which needs no loop.
  const results = turn([...initial, ...slices.map((each) => each.squeeze(0))]);
  return results.with(-1, results.at(-1)!.expandDims());
}

const layer = (step: Step, usual: readonly string[], parts: number): OnnxOp =>
  inFloat32(
    define(
      [3, parts > 1 ? 8 : 6],
      RECURRENT,
      ([given, weights, recurrent, biases, lengths, ...rest], attrs) => {
        const timeFirst = (x: Tensor): Tensor => (attrs.layout ? x.swapAxes(0, 1) : x);
        const direction = oneOf('direction', attrs.direction, ['forward', 'reverse', 'bidirectional']);
        const [x, ways] = [
          timeFirst(checkRank('X', given, 3)),
          indicesUpTo(direction === 'bidirectional' ? 2 : 1),
        ];
        const [, width, units] = checkRank('R', recurrent, 3).shape;
        const activations = activationsNamed(
          attrs.activations ?? ways.flatMap(() => usual),
          attrs.activation_alpha,
          attrs.activation_beta,
        );
        const clipped: Activation = (sums) =>
          attrs.clip === undefined ? sums : sums.clipByValue(-attrs.clip, attrs.clip);
        const results = ways.map((way) => {
          const own = (all: Tensor): Tensor => sliceAlong(all, 0, way, 1).squeeze(0);
          const [bias, recurrentBias] = (
            biases ? own(biases) : constant({ dtype: x.dtype, shape: [2 * width] }, 0)
          ).split(2);
          const peepholes = rest[2] && own(rest[2]);
          const cell = {
            recurrent: own(recurrent),
            recurrentBias,
            peepholes,
            activations: activations.slice(way * usual.length),
            clipped,
            attrs,
          };
          const initial = indicesUpTo(parts).map((i) =>
            rest[i] ? own(timeFirst(rest[i])) : constant({ dtype: x.dtype, shape: [x.shape[1], units] }, 0),
          );
          const gates = x.matMul(own(weights), false, true).add(bias);
          return run(
            step,
            cell,
            gates,
            initial,
            lengths && indicesOf(lengths).expandDims(1),
            way === 1 || direction === 'reverse',
          );
        });
        const outputs = stack(
          results.map((each) => each[parts]),
          1,
        );
        return [
          attrs.layout ? outputs.moveAxis(2, 0) : outputs,
          ...indicesUpTo(parts).map((i) => timeFirst(stack(results.map((each) => each[i])))),
        ];
      },
    ),
  );

export const recurrentOps: OnnxOps = {
  RNN: layer(plain, ['tanh'], 1),
  GRU: layer(gru, ['sigmoid', 'tanh'], 1),
  LSTM: layer(lstm, ['sigmoid', 'tanh', 'tanh'], 2),
};
