// The cells of Keras's recurrent layers.

import { constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { sliceAlong } from '../../../ops/regions.js';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import type { LayerSpec } from '../config.js';
import { activationOf } from './activations.js';
import { KERNEL } from './core.js';
import type { Parts } from './definition.js';
import { convolve, WINDOW } from './images.js';

/** One run of a cell over a sequence. Its dropouts drop the same values at every step. */
export interface Steps {
  /** The input's share of the gates, for any number of leading axes. */
  project(x: Tensor): Tensor;
  /** Gives the next state. */
  step(gates: Tensor, state: readonly Tensor[]): Tensor[];
}

export interface Cell {
  /** The width of each part of the state. */
  readonly widths: readonly number[];
  /** Which part is the output. */
  readonly output: number;
  /** `leading` is the shape of one step's input without its last axis. */
  begin(leading: Shape, training: boolean): Steps;
}

export const CELL = {
  ...KERNEL,
  ...WINDOW,
  units: 0,
  activation: 'tanh',
  recurrent_activation: 'sigmoid',
  dropout: 0,
  recurrent_dropout: 0,
  unit_forget_bias: true,
  implementation: 2,
  reset_after: false,
};

type CellConfig = typeof CELL;
type Unary = (x: Tensor) => Tensor;

interface Gates {
  readonly activate: Unary;
  readonly gate: Unary;
  /** The state's share of the gates, or of those from `first` up to `end`. */
  fromState(h: Tensor, first?: number, end?: number): Tensor;
  readonly dropped: Unary;
  readonly config: CellConfig;
}

type Step = (gates: Tensor, state: readonly Tensor[], own: Gates) => Tensor[];

const simple: Step = (gates, [h], { activate, fromState, dropped }) => [
  activate(gates.add(fromState(dropped(h)))),
];

const lstm: Step = (gates, [h, memory], { activate, gate, fromState, dropped }) => {
  const [write, keep, candidate, read] = gates.add(fromState(dropped(h))).split(4, -1);
  const next = gate(keep)
    .mul(memory)
    .add(gate(write).mul(activate(candidate)));
  return [gate(read).mul(activate(next)), next];
};

const gru: Step = (gates, [h], { activate, gate, fromState, dropped, config }) => {
  const [given, own] = [
    gates.split(3, -1),
    config.reset_after ? fromState(dropped(h)).split(3, -1) : fromState(dropped(h), 0, 2).split(2, -1),
  ];
  const [keep, reset] = [0, 1].map((i) => gate(given[i].add(own[i])));
  const candidate = activate(
    given[2].add(config.reset_after ? reset.mul(own[2]) : fromState(reset.mul(dropped(h)), 2, 3)),
  );
  return [candidate.add(keep.mul(h.sub(candidate)))];
};

function dropping(shape: Shape, rate: number, { dtype }: Tensor): Unary {
  const kept = rate > 0 ? constant({ dtype, shape }, 1).dropout(rate) : undefined;
  return (x) => (kept ? x.mul(kept) : x);
}

/** With a kernel of more than two axes, the cell convolves. */
const cell =
  (step: Step, states: number) =>
  (config: CellConfig, parts: Parts): Cell => {
    const [kernel, recurrent, bias] = [
      parts.weight('kernel'),
      parts.weight('recurrent_kernel'),
      config.use_bias ? parts.weight('bias') : undefined,
    ];
    const [activate, gate] = [config.activation, config.recurrent_activation].map((name) =>
      activationOf(name, parts.dialect),
    );
    const [inputs, units] = [kernel.shape.at(-2)!, recurrent.shape.at(-2)!];
    const product = (x: Tensor, weights: Tensor, window: CellConfig): Tensor => {
      if (weights.rank === 2) return x.matMul(weights);
      const leading = x.shape.slice(0, 1 - weights.rank);
      const y = convolve(x.reshape([sizeOf(leading), ...x.shape.slice(leading.length)]), weights, window);
      return y.reshape([...leading, ...y.shape.slice(1)]);
    };
    const begin: Cell['begin'] = (leading, training) => {
      const [inputBias, stateBias] = bias?.rank === 2 ? bias.unstack() : [bias];
      const droppedInput = dropping([...leading, inputs], training ? config.dropout : 0, kernel);
      const dropped = dropping(
        [...leading.map((size, axis) => (axis > 0 ? 1 : size)), units],
        training ? config.recurrent_dropout : 0,
        kernel,
      );
      const fromState: Gates['fromState'] = (h, first, end) => {
        const weights =
          first === undefined ? recurrent : sliceAlong(recurrent, 1, first * units, (end! - first) * units);
        return product(h, weights, { ...CELL, padding: 'same' }).add(stateBias ?? 0);
      };
      return {
        project: (x) => product(droppedInput(x), kernel, config).add(inputBias ?? 0),
        step: (gates, state) => step(gates, state, { activate, gate, fromState, dropped, config }),
      };
    };
    return { widths: new Array<number>(states).fill(units), output: 0, begin };
  };

export const CELLS = { SimpleRNN: cell(simple, 1), LSTM: cell(lstm, 2), GRU: cell(gru, 1) };

/** TensorFlow.js lists the state of the last cell first. */
function stacked(cells: readonly Cell[], isReversed: boolean): Cell {
  const inOrder = <T>(items: readonly T[]): readonly T[] => (isReversed ? items.toReversed() : items);
  const widths = inOrder(cells).flatMap((each) => each.widths);
  const begin: Cell['begin'] = (leading, training) => {
    const runs = cells.map((each) => each.begin(leading, training));
    const step: Steps['step'] = (gates, state) => {
      const [rest, next] = [[...state], [] as Tensor[][]];
      const own = inOrder(inOrder(cells).map((each) => rest.splice(0, each.widths.length)));
      runs.forEach((run, i) =>
        next.push(run.step(i > 0 ? run.project(next[i - 1][cells[i - 1].output]) : gates, own[i])),
      );
      return inOrder(next).flat();
    };
    return { project: runs[0].project, step };
  };
  const last = cells.at(-1)!;
  return { widths, output: (isReversed ? 0 : widths.length - last.widths.length) + last.output, begin };
}

export const isCell = ({ className, kind }: LayerSpec): boolean =>
  kind === 'layer' && /^((SimpleRNN|LSTM|GRU)Cell|StackedRNNCells)$/.test(className);

export function cellOf(parts: Parts): Cell {
  const { className, config, inner } = parts.spec;
  if (className === 'StackedRNNCells')
    return stacked(
      inner.map((each) => cellOf(parts.of(each))),
      parts.dialect === 'TensorFlow.js',
    );
  return CELLS[className.replace('Cell', '') as keyof typeof CELLS]({ ...CELL, ...config }, parts);
}
