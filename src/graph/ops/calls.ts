// The nodes that run functions: calls, branches and loops.

import type { Tensor } from '../../core/tensor.js';
import { isBool } from '../../protocol/dtype.js';
import { count, draw, fieldsOf, flag, stream, whole, type Field } from '../../protocol/fields.js';
import { checkLimits, sizeOf, type Spec } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { startingAt } from '../../protocol/stream.js';
import { branch, repeat, sweep } from '../../trace/loops.js';
import { depthOfCall, isGraphFunction } from '../function-body.js';
import type { GraphFunction } from '../graph.js';
import { checkSpecs, isKnown, showSpec, type PartialSpec } from '../partial-shape.js';
import type { Effects, Prepare } from './definition.js';
import { drawsOf } from './primitive.js';

/** An attribute that holds a function for the node to call. */
export const callee: Field<GraphFunction> = (name, value: unknown) => {
  if (!isGraphFunction(value)) throw invalid(`${name} must be a GraphFunction, not ${show(value)}`);
  value.body.isInUse = true;
  return value;
};

export const effectsOf = (...functions: GraphFunction[]): Required<Effects> => ({
  draws: Math.max(...functions.map(({ body }) => body.effects.draws)),
  usesVariables: functions.some(({ body }) => body.effects.usesVariables),
  depth: depthOfCall(...functions),
});

/** The worker runs a body only at the sizes that it was traced for, so those must be known. */
function known(noun: string, specs: readonly PartialSpec[]): readonly Spec[] {
  if (specs.every(isKnown)) return specs;
  throw invalid(`the ${noun} must have known sizes, not ${specs.map(showSpec).join(', ')}`);
}

function checkPredicate(specs: readonly PartialSpec[]): void {
  const [predicate] = known('condition', specs);
  if (specs.length === 1 && isBool(predicate.dtype) && sizeOf(predicate.shape) === 1) return;
  throw invalid(`the condition must be one bool, not ${specs.map(showSpec).join(', ') || 'nothing'}`);
}

/** A body counts its random draws from 0. The worker adds the position at which each iteration starts. */
const runBody = (body: GraphFunction, inputs: readonly Tensor[]): Tensor[] => body.run(inputs, { call: 0 });

export const callOps: Record<string, Prepare> = {
  Call(inputs, attrs) {
    const f = fieldsOf(attrs, { function: callee }).function;
    checkSpecs('input', inputs, f.inputs);
    return { ...effectsOf(f), outputs: f.outputs, run: (tensors, base) => f.run(tensors, base) };
  },

  /** Takes a predicate, then the inputs of both branches. */
  Cond(inputs, attrs) {
    const { ifTrue, ifFalse, stream: start } = fieldsOf(attrs, { ifTrue: callee, ifFalse: callee, stream });
    checkPredicate(inputs.slice(0, 1));
    for (const body of [ifTrue, ifFalse]) checkSpecs('input', inputs.slice(1), body.inputs);
    checkSpecs('result', known('results', ifFalse.outputs), known('results', ifTrue.outputs));
    const effects = effectsOf(ifTrue, ifFalse);
    return {
      ...effects,
      draws: drawsOf(start, effects.draws),
      outputs: ifTrue.outputs,
      run: ([predicate, ...rest], base) =>
        branch(
          predicate,
          () => runBody(ifTrue, rest),
          () => runBody(ifFalse, rest),
          startingAt(base, start),
        ),
    };
  },

  /** Takes the `carried` state, then the inputs that are the same in every iteration. */
  While(inputs, attrs) {
    const fields = { condition: callee, body: callee, carried: whole(0, inputs.length), stream };
    const { condition, body, carried, stream: start } = fieldsOf(attrs, fields);
    for (const f of [condition, body]) checkSpecs('input', known('inputs', inputs), f.inputs);
    checkPredicate(condition.outputs);
    checkSpecs('result', known('results', body.outputs), inputs.slice(0, carried));
    const effects = effectsOf(condition, body);
    return {
      ...effects,
      draws: drawsOf(start, effects.draws),
      outputs: body.outputs,
      run(tensors, base) {
        const [test, step] = [condition, body].map(
          (f) => (state: Tensor[]) => runBody(f, [...state, ...tensors.slice(carried)]),
        );
        return repeat(test, step, tensors.slice(0, carried), startingAt(base, start));
      },
    };
  },

  /** Takes the `carried` state, then the `sliced` inputs, then the inputs that are the same in every iteration. */
  Scan(inputs, attrs) {
    const fields = {
      body: callee,
      carried: count,
      sliced: count,
      length: count,
      reverse: flag,
      draws: draw,
      stream,
    };
    const { body, carried, sliced, ...scan } = fieldsOf(attrs, fields);
    const [{ length, draws }, end] = [scan, carried + sliced];
    if (end > inputs.length)
      throw invalid(`it has ${inputs.length} inputs, so ${end} cannot be carried or sliced`);
    const stacked = ({ dtype, shape }: Spec): Spec => ({ dtype, shape: [length, ...shape] });
    const wanted = known('inputs', body.inputs).map((spec, i) =>
      i >= carried && i < end ? stacked(spec) : spec,
    );
    const outputs = known('results', body.outputs).map((spec, i) => (i < carried ? spec : stacked(spec)));
    checkSpecs('input', inputs, wanted);
    checkSpecs('carried result', outputs.slice(0, carried), wanted.slice(0, carried));
    for (const { shape } of outputs) checkLimits(shape);
    return {
      ...effectsOf(body),
      draws: draw('the number of draws', drawsOf(scan.stream, draws * length) as never),
      outputs,
      run: (tensors, base) =>
        sweep(
          (own) => runBody(body, [...own, ...tensors.slice(end)]),
          tensors.slice(0, carried),
          tensors.slice(carried, end),
          {
            ...scan,
            stream: startingAt(base, scan.stream),
          },
        ),
    };
  },
};
