// ONNX's branches and loops. What the page knows is decided while the run is traced, and the rest runs on the device, or in
// stages where a size depends on it. A function takes the values of outer graphs that it uses as its last inputs.

import { deviceFor } from '../../../core/dispatch.js';
import { asTensor, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { dispose } from '../../../core/tidy.js';
import { callee, effectsOf } from '../../../graph/ops/calls.js';
import { checkSpecs, type PartialSpec } from '../../../graph/partial-shape.js';
import { hasCode } from '../../../io/errors.js';
import { stack } from '../../../ops/joining.js';
import { count, draw, fieldsOf, flag, list, optional, whole } from '../../../protocol/fields.js';
import { MAX_RANK } from '../../../protocol/shape.js';
import { startingAt, type Stream } from '../../../protocol/stream.js';
import { branch, cut, repeat, sweep } from '../../../trace/loops.js';
import { passesOf } from '../../../trace/optimizers.js';
import { Trace } from '../../../trace/trace.js';
import { failingUnless } from '../../ops/checks.js';
import { TensorList } from '../../ops/tensor-list.js';
import { anyShape, checkSameShapes, countTurn, MOST_UNROLLED } from '../../ops/unrolling.js';
import { knownValues, needsValues } from '../../shapes/known.js';
import type { PrepareStaged, RunInStages } from '../../stages/staged-op.js';
import type { Staged } from '../../stages/values.js';

/** Runs a branch that may not suit the sizes of this trace, as one for another sample rate does not. */
function unlessUnsuitable(run: () => Tensor[]): Tensor[] | Error {
  try {
    return run();
  } catch (error) {
    if (hasCode(error, 'INVALID_ARGUMENT')) return error as Error;
    throw error;
  }
}

/** Traces `run` by itself, to learn the sizes of its results or why it fails. */
function tryOut(run: () => Tensor[]): Tensor[] | Error {
  const trace = new Trace({
    name: 'a branch',
    mayCreateVariables: false,
    passes: passesOf(),
    bodyOn: deviceFor([]),
  });
  const checked = (): Tensor[] => {
    const results = run();
    if (results.some(TensorList.behind)) throw needsValues('a sequence leaves a branch that values decide');
    return results;
  };
  try {
    return trace.run(() => unlessUnsuitable(checked))[0];
  } finally {
    trace.close();
    trace.release();
  }
}

function branchOnDevice(condition: Tensor, sides: readonly (() => Tensor[])[], base: Stream): Tensor[] {
  const trials = sides.map(tryOut);
  const good = trials.filter((trial): trial is Tensor[] => !(trial instanceof Error));
  if (good.length === 0) throw trials[0];
  checkSameShapes('the branches of a condition on values', good[0], good.at(-1)!);
  if (good.length === 2) return branch(condition, sides[0], sides[1], base);
  // Only one branch can run at these sizes, so it needs no choice, but a check that it was the one chosen.
  const side = trials.indexOf(good[0]);
  const holds = side === 0 ? condition : condition.logicalNot();
  return sides[side]().map((y) => failingUnless(holds, (trials[1 - side] as Error).message, y));
}

const If: PrepareStaged = (inputs, attrs) => {
  const { then_branch, else_branch } = fieldsOf(attrs, { then_branch: callee, else_branch: callee });
  const [functions, count] = [[then_branch, else_branch], then_branch.inputs.length];
  const argsOf = <T>(all: readonly T[], side: number): T[] =>
    side === 0 ? all.slice(1, 1 + count) : all.slice(1 + count);
  functions.forEach((f, side) => checkSpecs('input', argsOf(inputs, side), f.inputs));
  const outputs = then_branch.outputs.map(anyShape);
  checkSpecs('result', else_branch.outputs, outputs);
  return {
    ...effectsOf(...functions),
    outputs,
    run(tensors, base) {
      const condition = tensors[0].reshape([]);
      const known = knownValues(condition);
      if (known) return functions[1 - known[0]].run(argsOf(tensors, 1 - known[0]), base);
      return branchOnDevice(
        condition,
        functions.map((f, side) => () => f.run(argsOf(tensors, side), { call: 0 })),
        base,
      );
    },
    async runInStages(values, stages) {
      const side = (await stages.numberFrom(values[0])) ? 0 : 1;
      return stages.call(functions[side], argsOf(values, side));
    },
  };
};

/** With no turn, the sizes of a turn's value are unknown. */
const stacked = (items: readonly Tensor[], { dtype }: PartialSpec): Tensor =>
  items.length > 0 ? stack(items) : constant({ dtype, shape: [0] }, 0);

/** Its inputs are the most turns, the first condition, the state and the outer values. A turn gives the condition, the state and what is stacked. */
const Loop: PrepareStaged = (inputs, attrs) => {
  const { body, carried } = fieldsOf(attrs, { body: callee, carried: whole(0, inputs.length - 2) });
  checkSpecs('input', inputs, body.inputs);
  checkSpecs('result', body.outputs.slice(0, 1 + carried), inputs.slice(1, 2 + carried).map(anyShape));
  const [effects, stacks] = [effectsOf(body), body.outputs.slice(1 + carried)];

  const onDevice = (
    limit: Tensor,
    first: number,
    state: readonly Tensor[],
    outer: readonly Tensor[],
    base: Stream,
  ): Tensor[] => {
    if (stacks.length > 0 || state.some(TensorList.behind))
      throw needsValues('the number of turns depends on values');
    const goesOn = ([turn, condition]: Tensor[]): Tensor[] => [
      turn.less(limit.reshape([])).logicalAnd(condition.reshape([])),
    ];
    const step = ([turn, ...now]: Tensor[]): Tensor[] => {
      const next = body
        .run([turn, ...now, ...outer], { call: 0 })
        .map((x, i) => (i === 0 ? x.reshape(now[0].shape) : x));
      checkSameShapes('the turns of a loop that ends by a value', now, next);
      return [turn.add(1), ...next];
    };
    return repeat(goesOn, step, [asTensor(first, 'int64'), ...state], base).slice(2);
  };

  const run = ([limit, ...rest]: readonly Tensor[], base: Stream): Tensor[] => {
    const [outer, turns] = [rest.splice(1 + carried), [] as Tensor[][]];
    const most = knownValues(limit)?.[0];
    for (let state = rest; ;) {
      const [holds, stream] = [
        knownValues(state[0])?.[0],
        startingAt(base, { call: turns.length * effects.draws }),
      ];
      if (holds === 0 || turns.length >= most!)
        return [
          ...state.slice(1),
          ...stacks.map((spec, i) =>
            stacked(
              turns.map((turn) => turn[i]),
              spec,
            ),
          ),
        ];
      if (holds === undefined || most === undefined)
        return onDevice(limit, turns.length, state, outer, stream);
      countTurn(body);
      const results = body.run([asTensor(turns.length, 'int64'), ...state, ...outer], stream);
      turns.push(results.splice(1 + carried));
      state = results;
    }
  };

  const runInStages: RunInStages = async ([limit, ...rest], stages) => {
    const [outer, turns, most] = [rest.splice(1 + carried), [] as Staged[][], await stages.numberFrom(limit)];
    let last: Staged[] = [];
    try {
      last = await stages.loop(rest, async (state, turn) => {
        if (turn >= most || !(await stages.numberFrom(state[0]))) return undefined;
        // As a tensor, the count is no part of a trace's signature.
        const count = stages.compute([], () => [asTensor(turn, 'int64')]);
        const results = await stages.call(body, [...count, ...state, ...outer]).finally(() => dispose(count));
        turns.push(results.splice(1 + carried));
        return results;
      });
      const joined = stages.compute(turns.flat(), (all) =>
        stacks.map((spec, i) =>
          stacked(
            all.filter((_, at) => at % stacks.length === i),
            spec,
          ),
        ),
      );
      return [...last.splice(1), ...joined];
    } finally {
      dispose([last, turns]);
    }
  };
  const draws = draw('the number of draws', (effects.draws * MOST_UNROLLED) as never);
  return { ...effects, draws, outputs: body.outputs.slice(1).map(anyShape), run, runInStages };
};

const axes = optional(list(whole(-MAX_RANK, MAX_RANK)));

/** Its inputs are the state, what is sliced, and the outer values. In opset 8 all but the last have a batch axis first. */
const Scan: PrepareStaged = (inputs, attrs) => {
  const fields = { body: callee, carried: count, num_scan_inputs: whole(1), isBatched: flag };
  const { body, carried, num_scan_inputs, isBatched, ...layout } = fieldsOf(attrs, {
    ...fields,
    scan_input_axes: axes,
    scan_input_directions: axes,
    scan_output_axes: axes,
    scan_output_directions: axes,
  });
  checkSpecs('input', inputs.map(anyShape), body.inputs);
  checkSpecs('result', body.outputs.slice(0, carried), inputs.slice(0, carried).map(anyShape));
  const effects = effectsOf(body);
  const scan = (given: readonly Tensor[], outer: readonly Tensor[], stream: Stream): Tensor[] => {
    const slices = given.slice(carried).map((x, i) => {
      const moved = x.moveAxis(layout.scan_input_axes?.[i] ?? 0, 0);
      return layout.scan_input_directions?.[i] ? moved.reverse(0) : moved;
    });
    const course = { length: slices[0].shape[0], reverse: false, stream };
    const results = sweep(
      (own) => body.run([...own, ...outer], { call: 0 }),
      given.slice(0, carried),
      slices,
      course,
    );
    const stacks = results
      .splice(carried)
      .map((y, i) =>
        (layout.scan_output_directions?.[i] ? y.reverse(0) : y).moveAxis(
          0,
          layout.scan_output_axes?.[i] ?? 0,
        ),
      );
    return [...results, ...stacks];
  };
  return {
    ...effects,
    draws: draw('the number of draws', (effects.draws * MOST_UNROLLED) as never),
    outputs: body.outputs.map(anyShape),
    run(tensors, base) {
      const [own, outer] = cut(tensors, carried + num_scan_inputs);
      if (!isBatched) return scan(own, outer, base);
      const examples = own.map((x) => x.unstack());
      const results = examples[0].map((_, i) =>
        scan(
          examples.map((each) => each[i]),
          outer,
          base,
        ),
      );
      return body.outputs.map((_, i) => stack(results.map((each) => each[i])));
    },
  };
};

export const controlOps: Record<string, PrepareStaged> = { If, Loop, Scan };
