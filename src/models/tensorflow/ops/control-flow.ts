// TensorFlow's branches and loops. A condition that depends only on shapes is decided while the run is traced, so a
// recurrent layer is unrolled and has a gradient. Any other becomes a branch or a loop on the device.

import { asTensor, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { dispose } from '../../../core/tidy.js';
import type { GraphFunction } from '../../../graph/graph.js';
import { callee, effectsOf } from '../../../graph/ops/calls.js';
import { checkSpecs, isKnown } from '../../../graph/partial-shape.js';
import { add, equal, logicalAnd, logicalNot, reshape, sub, toInt } from '../../../ops/chainable.js';
import { draw, fieldsOf, list } from '../../../protocol/fields.js';
import { invalid } from '../../../protocol/status.js';
import { startingAt, type Stream } from '../../../protocol/stream.js';
import { branch, repeat } from '../../../trace/loops.js';
import { passesOf } from '../../../trace/optimizers.js';
import { Trace } from '../../../trace/trace.js';
import { TensorList } from '../../ops/tensor-list.js';
import { anyShape, checkSameShapes, countTurn, MOST_UNROLLED } from '../../ops/unrolling.js';
import { knownValues } from '../../shapes/known.js';
import type { PrepareStaged, RunInStages } from '../../stages/staged-op.js';

/** As in Python, a tensor that is no scalar is true unless it is empty. */
const truthOf = (x: Tensor): Tensor =>
  x.rank === 0 ? asTensor(x, 'bool') : constant({ dtype: 'bool', shape: [] }, Number(x.size > 0));

/** A tensor list enters and leaves a branch or a loop on the device as one stacked tensor. */
const packed = (x: Tensor, hint?: TensorList): Tensor =>
  TensorList.behind(x)?.stacked(hint?.element.shape) ?? x;

const unpacked = (x: Tensor, isList: unknown): Tensor => (isList ? TensorList.of(x).token : x);

function choose(
  index: Tensor,
  branches: readonly GraphFunction[],
  args: readonly Tensor[],
  base: Stream,
): Tensor[] {
  const [first, ...others] = branches;
  const known = knownValues(index);
  if (known || others.length === 0) return (branches[known?.[0] ?? 0] ?? branches.at(-1)).run(args, base);
  const seen: Tensor[][] = [];
  let lists: (TensorList | undefined)[] = [];
  const traced = (work: () => Tensor[]) => (): Tensor[] => {
    const results = work();
    lists = results.map(TensorList.behind);
    seen.push(results.map((x) => packed(x)));
    checkSameShapes('the branches of a condition on values', seen[0], seen.at(-1)!);
    return seen.at(-1)!;
  };
  const results = branch(
    reshape(equal(index, 0), []),
    traced(() => first.run(args, { call: 0 })),
    traced(() => choose(sub(index, 1), others, args, { call: 0 })),
    base,
  );
  return results.map((x, i) => unpacked(x, lists[i]));
}

/** An empty list may not know the shape of its items, so this traces one turn and gives the lists after it. */
function listsAfter(body: GraphFunction, state: readonly Tensor[]): (TensorList | undefined)[] {
  const lists = state.map(TensorList.behind);
  if (lists.every((list) => !list || isKnown(list.element))) return lists;
  const trace = new Trace({ name: 'a loop', mayCreateVariables: false, passes: passesOf() });
  try {
    return trace.run(() => body.run(state, { call: 0 }).map(TensorList.behind))[0];
  } finally {
    trace.close();
    trace.release();
  }
}

/** Only what the body changes is carried. The rest stays outside the loop, where the page may know its values. */
function loopOnDevice(
  condition: GraphFunction,
  body: GraphFunction,
  state: readonly Tensor[],
  base: Stream,
): Tensor[] {
  const changing = [...state.keys()].filter((i) => body.outputs[i] !== body.inputs[i]);
  const lists = listsAfter(body, state);
  const carriedOf = (all: readonly Tensor[]): Tensor[] => changing.map((i) => packed(all[i], lists[i]));
  const stateOf = (carried: readonly Tensor[]): Tensor[] =>
    state.map((x, i) => (changing.includes(i) ? unpacked(carried[changing.indexOf(i)], lists[i]) : x));
  const step = (carried: Tensor[]): Tensor[] => {
    const next = carriedOf(body.run(stateOf(carried), { call: 0 }));
    checkSameShapes('the turns of a loop that ends by a value', carried, next);
    return next;
  };
  const goesOn = (carried: Tensor[]): Tensor[] => {
    const [result, checks] = condition.run(stateOf(carried), { call: 0 });
    return [checks ? logicalAnd(truthOf(result), equal(checks, 0)) : truthOf(result)];
  };
  return stateOf(repeat(goesOn, step, carriedOf(state), base));
}

/** `indexOf` turns the first input into the index of a branch. An index out of range means the last. */
const branching =
  (indexOf: (selector: Tensor) => Tensor): PrepareStaged =>
  (inputs, attrs) => {
    const { branches } = fieldsOf(attrs, { branches: list(callee) });
    if (branches.length === 0 || inputs.length === 0)
      throw invalid('it takes a selector and one branch or more');
    const outputs = branches[0].outputs.map(anyShape);
    for (const body of branches) {
      checkSpecs('input', inputs.slice(1), body.inputs);
      checkSpecs('result', body.outputs, outputs);
    }
    return {
      ...effectsOf(...branches),
      outputs,
      run: ([selector, ...args], base) => choose(indexOf(selector), branches, args, base),
      async runInStages([selector, ...args], stages) {
        const index = await stages.numberFrom(selector, indexOf);
        return stages.call(branches[index] ?? branches.at(-1), args);
      },
    };
  };

export const controlOps: Record<string, PrepareStaged> = {
  If: branching((condition) => toInt(logicalNot(truthOf(condition)))),
  Case: branching((index) => index),

  While(inputs, attrs) {
    const { condition, body } = fieldsOf(attrs, { condition: callee, body: callee });
    for (const f of [condition, body]) checkSpecs('input', inputs, f.inputs);
    checkSpecs('result', body.outputs, inputs.map(anyShape));
    // A condition with assertions also gives the sum of their checks, which the last value of the state collects.
    const { length } = condition.outputs;
    if (length !== 1 && (length !== 2 || inputs.length === 0))
      throw invalid('the condition must give one value');
    const effects = effectsOf(condition, body);
    const run = (initial: readonly Tensor[], base: Stream): readonly Tensor[] => {
      for (let [state, turn] = [initial, 0]; ; turn++) {
        countTurn(condition, body);
        const stream = startingAt(base, { call: turn * effects.draws });
        const [result, checks] = condition.run(state, stream);
        const goesOn = knownValues(truthOf(result));
        if (!goesOn) return loopOnDevice(condition, body, state, stream);
        if (checks) state = state.with(-1, add(state.at(-1)!, checks));
        if (!goesOn[0]) return state;
        state = body.run(state, stream);
      }
    };
    const draws = draw('the number of draws', (effects.draws * MOST_UNROLLED) as never);
    const runInStages: RunInStages = (initial, stages) =>
      stages.loop(initial, async (state) => {
        const results = await stages.call(condition, state);
        const goesOn = await stages.numberFrom(results[0], truthOf).finally(() => dispose(results));
        return goesOn ? stages.call(body, state) : undefined;
      });
    return { ...effects, draws, outputs: inputs.map(anyShape), run, runInStages };
  },
};
