// The nodes of symbolic gradients, and those that stand for a gradient that JavaScript defines.

import { withRules } from '../../autodiff/custom-grad.js';
import { pullBack } from '../../autodiff/tape.js';
import { context } from '../../core/dispatch.js';
import { constant } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { addN } from '../../ops/joining.js';
import { isFloat } from '../../protocol/dtype.js';
import { count, fieldsOf, instance, list, recordOf, text, whole } from '../../protocol/fields.js';
import { GradwireError, invalid } from '../../protocol/status.js';
import type { Stream } from '../../protocol/stream.js';
import { GraphNode } from '../../trace/graph.js';
import { runNode } from '../../trace/inline.js';
import { checkSpecs, type PartialSpec } from '../partial-shape.js';
import type { Prepare } from './definition.js';
import { definitionOf } from './index.js';

/** The zeros that stand for no gradient. Nothing is multiplied by them, since an infinite slope would give NaN. */
const absent = new WeakSet<Tensor>();

function noGradient(like: Tensor): Tensor {
  const zeros = constant(like, 0);
  absent.add(zeros);
  return zeros;
}

/** The same values. Asking for their gradient with respect to `inputs` is an error. */
export function withoutGradient(
  values: readonly Tensor[],
  inputs: readonly Tensor[],
  message: string,
): Tensor[] {
  const gradient = (): never => {
    throw new GradwireError('UNIMPLEMENTED', message);
  };
  return withRules(context.label!, inputs, values, { gradient });
}

function floatsAt(noun: string, specs: readonly PartialSpec[], places: readonly number[]): PartialSpec[] {
  return places.map((place) => {
    if (specs[place] && isFloat(specs[place].dtype)) return specs[place];
    throw invalid(`the op has no float32 ${noun} ${place}`);
  });
}

/** A node of a trace that holds the user's own code, and so runs as it was traced. */
const traced: Prepare = (inputs, attrs) => {
  const { source } = fieldsOf(attrs, { source: instance(GraphNode, 'a node of a trace') });
  checkSpecs('input', inputs, (source as GraphNode).inputs);
  return { outputs: (source as GraphNode).outputs, run: (tensors, base) => runNode(source, tensors, base) };
};

export const gradientOps: Record<string, Prepare> = {
  /**
   * Takes the inputs of an op, then a gradient for each of its outputs that `of` lists, and gives the gradients of the
   * inputs that `wrt` lists. An output that is listed twice gets the sum. It runs the op again under a tape, and the
   * optimizer merges that with the first time.
   */
  Gradient(inputs, given) {
    const { op, attrs, of, wrt } = fieldsOf(given, {
      op: text,
      attrs: recordOf,
      of: list(count),
      wrt: list(count),
    });
    const cut = inputs.length - of.length;
    if (cut < 1)
      throw invalid(`it takes the op's inputs and then ${of.length} gradients, not ${inputs.length} values`);
    const forward = definitionOf(op).prepare(inputs.slice(0, cut), attrs);
    if (forward.usesVariables)
      throw new GradwireError('UNIMPLEMENTED', `${op} uses variables. Make them inputs of the function`);
    checkSpecs('gradient', inputs.slice(cut), floatsAt('output', forward.outputs, of));

    const run = (tensors: readonly Tensor[], base: Stream): Tensor[] => {
      const operands = tensors.slice(0, cut);
      const terms = forward.outputs.map((): Tensor[] => []);
      tensors.slice(cut).forEach((dy, i) => absent.has(dy) || terms[of[i]].push(dy));
      const dys = terms.map((each) => (each.length > 0 ? addN(each) : null));
      const wanted = operands.map(() => false);
      for (const place of wrt) wanted[place] = true;
      const again = (copies: readonly Tensor[]): readonly Tensor[] => {
        copies.forEach((copy, i) => absent.has(operands[i]) && absent.add(copy));
        return forward.run(copies, base);
      };
      const gradients = dys.some(Boolean) ? pullBack(again, operands, dys, wanted) : [];
      return wrt.map((place) => gradients[place] ?? noGradient(operands[place]));
    };
    return {
      outputs: floatsAt('input', inputs.slice(0, cut), wrt),
      run,
      draws: forward.draws,
      depth: forward.depth,
    };
  },

  /** Gives its first `values` inputs back. They are a function of the others, whose gradient is not known. */
  PreventGradient(inputs, attrs) {
    const { values, message } = fieldsOf(attrs, { values: whole(1, inputs.length), message: text });
    const run = (tensors: readonly Tensor[]): Tensor[] =>
      withoutGradient(tensors.slice(0, values), tensors.slice(values), message);
    return { outputs: inputs.slice(0, values), run };
  },

  CustomGradient: traced,
  Custom: traced,
};
