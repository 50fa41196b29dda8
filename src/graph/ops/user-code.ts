// The nodes that hold a user's own code, from `customGrad` or `defineOp`, and the node that replaces one in JSON.

import { withRules } from '../../autodiff/custom-grad.js';
import { context } from '../../core/dispatch.js';
import type { Tensor } from '../../core/tensor.js';
import { fieldsOf, instance, text, whole } from '../../protocol/fields.js';
import { GradwireError } from '../../protocol/status.js';
import { GraphNode } from '../../trace/graph.js';
import { runNode } from '../../trace/inline.js';
import { checkSpecs } from '../partial-shape.js';
import type { Prepare } from './definition.js';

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

/** Runs a node of a trace again, at the sizes that it was traced for. */
const traced: Prepare = (inputs, attrs) => {
  const { source } = fieldsOf(attrs, { source: instance(GraphNode, 'a node of a trace') });
  checkSpecs('input', inputs, (source as GraphNode).inputs);
  return { outputs: (source as GraphNode).outputs, run: (tensors, base) => runNode(source, tensors, base) };
};

export const userCodeOps: Record<string, Prepare> = {
  /** Gives its first `values` inputs back. They were computed from the other inputs, in a way that has no gradient. */
  PreventGradient(inputs, attrs) {
    const { values, message } = fieldsOf(attrs, { values: whole(1, inputs.length), message: text });
    const run = (tensors: readonly Tensor[]): Tensor[] =>
      withoutGradient(tensors.slice(0, values), tensors.slice(values), message);
    return { outputs: inputs.slice(0, values), run };
  },

  CustomGradient: traced,
  Custom: traced,
};
