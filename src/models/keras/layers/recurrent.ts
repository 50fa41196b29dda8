// Keras's recurrent layers and their wrappers. Each run over a sequence is one `scan`.

import { asTensor, checkRank, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { oneOf } from '../../../protocol/arguments.js';
import { invalid } from '../../../protocol/status.js';
import { sweep } from '../../../trace/loops.js';
import type { Dialect } from '../config.js';
import { CELL, cellOf, CELLS, type Cell } from './cells.js';
import {
  define,
  inEachRank,
  isChannelsFirst,
  keepingMask,
  NO_TEXT,
  unset,
  type Apply,
  type Call,
  type Definition,
  type Definitions,
  type Parts,
} from './definition.js';
import { maskOf, withMask } from './masks.js';

const RECURRENT = {
  return_sequences: false,
  return_state: false,
  go_backwards: false,
  zero_output_for_mask: false,
  unroll: false,
  data_format: 'channels_last',
  input_dim: 0,
  input_length: 0,
};

/** Before Keras 3, the first state follows the sequence among the inputs. */
const initialOf = ({ inputs, kwargs }: Call): Tensor[] =>
  kwargs.initial_state ? ([kwargs.initial_state].flat(2) as Tensor[]) : inputs.slice(1);

/** Keras 3 does not hand a tensor's own mask to a call that also has a first state, so its models were trained without. */
const maskFor = (x: Tensor, { kwargs }: Call, dialect: Dialect): Tensor | undefined =>
  ([kwargs.mask].flat()[0] as Tensor | undefined) ??
  (dialect === 'Keras 3' && kwargs.initial_state ? undefined : maskOf(x));

function recurrent(cell: Cell, config: typeof RECURRENT, { dialect }: Parts): Apply {
  const [isFirst, { return_sequences }] = [isChannelsFirst(config.data_format), config];
  const timeFirst = (x: Tensor): Tensor => (config.go_backwards ? x.reverse(1) : x).swapAxes(0, 1);
  return (x, call) => {
    const given = initialOf(call);
    const mask = maskFor(x, call, dialect);
    const sequence = timeFirst(isFirst ? x.moveAxis(2, -1) : checkRank('the input', x, 3, Infinity));
    const { project, step } = cell.begin(sequence.shape.slice(1, -1), call.training);
    const gates = project(sequence);
    const zeros = cell.widths.map((width) =>
      constant({ dtype: gates.dtype, shape: gates.shape.slice(1).with(-1, width) }, 0),
    );
    const initial =
      given.length > 0
        ? given.map((part) => asTensor(isFirst ? part.moveAxis(1, -1) : part, gates.dtype))
        : zeros;
    if (initial.length !== zeros.length)
      throw invalid(`its state has ${zeros.length} parts, but ${initial.length} are given`);

    // A masked step repeats the last output, which at the start is zeros and not the first state.
    const turn = ([last, ...rest]: Tensor[]): Tensor[] => {
      const [own, isReal] = rest.splice(zeros.length);
      const next = step(own, rest);
      const output = isReal
        ? next[cell.output].where(isReal, config.zero_output_for_mask ? 0 : last)
        : next[cell.output];
      return [
        output,
        ...next.map((part, i) => (isReal ? part.where(isReal, rest[i]) : part)),
        ...(return_sequences ? [output] : []),
      ];
    };
    const slices = mask
      ? [gates, timeFirst(mask).reshape(gates.shape.map((size, axis) => (axis < 2 ? size : 1)))]
      : [gates];
    const [last, ...results] = sweep(turn, [zeros[cell.output], ...initial], slices, {
      length: gates.shape[0],
      reverse: false,
    });
    const [outputs] = results.splice(zeros.length);
    const inFormat = (y: Tensor, axis: number): Tensor => (isFirst ? y.moveAxis(-1, axis) : y);
    const y = outputs ? withMask(inFormat(outputs.swapAxes(0, 1), 2), mask ?? maskOf(x)) : inFormat(last, 1);
    return config.return_state ? [y, ...results.map((part) => inFormat(part, 1))] : y;
  };
}

const withOwnCell = (name: keyof typeof CELLS) => (): Definition =>
  define({ ...CELL, ...RECURRENT }, (config, parts) =>
    recurrent(CELLS[name](config, parts.within('cell')), config, parts),
  );

const MERGES = new Map<unknown, (a: Tensor, b: Tensor) => Tensor>([
  ['concat', (a, b) => a.concat(b, -1)],
  ['sum', ops.add],
  ['mul', ops.mul],
  ['ave', (a, b) => a.add(b).div(2)],
]);

const bidirectional = define(
  { layer: unset<unknown>(), backward_layer: unset<unknown>(), merge_mode: NO_TEXT },
  ({ merge_mode }, { spec, dialect, layer }) => {
    const { return_sequences } = spec.inner[0].config;
    // Keras sets this itself, and before version 3 did not store it.
    const settings = dialect === 'TensorFlow.js' ? {} : { zero_output_for_mask: return_sequences };
    const ways = spec.inner.map((inner) => layer({ ...inner, config: { ...inner.config, ...settings } }));
    const merge =
      merge_mode === undefined ? undefined : MERGES.get(oneOf('merge_mode', merge_mode, [...MERGES.keys()]));
    return (x, call) => {
      const [mask, initial] = [maskFor(x, call, dialect), initialOf(call)];
      const halves = [initial.splice(0, initial.length / 2), initial];
      const [[forward, ...first], [last, ...second]] = ways.map((run, i) =>
        run({ ...call, inputs: [x, ...halves[i]], args: [x], kwargs: { mask } }),
      );
      const backward = return_sequences ? last.reverse(1) : last;
      const outputs = merge ? [merge(forward, backward)] : [forward, backward];
      return [...outputs.map((y) => withMask(y, return_sequences ? mask : undefined)), ...first, ...second];
    };
  },
);

const timeDistributed = keepingMask(
  define({ layer: unset<unknown>() }, (_, { spec, layer }) => {
    const run = layer(spec.inner[0]);
    return (x, { training }) => {
      const [batch, time, ...rest] = checkRank('the input', x, 3, Infinity).shape;
      const steps = x.reshape([batch * time, ...rest]);
      return run({ inputs: [steps], args: [steps], kwargs: {}, training }).map((y) =>
        y.reshape([batch, time, ...y.shape.slice(1)]),
      );
    };
  }),
);

export const recurrentLayers: Definitions = {
  SimpleRNN: withOwnCell('SimpleRNN')(),
  LSTM: withOwnCell('LSTM')(),
  GRU: withOwnCell('GRU')(),
  ...inEachRank('ConvLSTM#D', withOwnCell('LSTM')),
  // TensorFlow.js also writes the settings of the cell here.
  RNN: define({ ...CELL, ...RECURRENT, cell: unset<unknown>(), cells: unset<unknown>() }, (config, parts) =>
    recurrent(cellOf(parts.of(parts.spec.inner[0])), config, parts),
  ),
  Bidirectional: bidirectional,
  TimeDistributed: timeDistributed,
};
