// The Gradient node, which `graph.gradients` adds for each node that it differentiates.

import { pullBack } from '../../autodiff/tape.js';
import { constant } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { addN } from '../../ops/joining.js';
import { isInexact } from '../../protocol/dtype.js';
import { count, fieldsOf, list, recordOf, text } from '../../protocol/fields.js';
import { GradwireError, invalid } from '../../protocol/status.js';
import type { Stream } from '../../protocol/stream.js';
import { checkSpecs, type PartialSpec } from '../partial-shape.js';
import type { Definition, Prepare } from './definition.js';

/** The tensors of zeros that mean "no gradient". They are skipped, because 0 times an infinite derivative is NaN. */
const absent = new WeakSet<Tensor>();

function noGradient(like: Tensor): Tensor {
  const zeros = constant(like, 0);
  absent.add(zeros);
  return zeros;
}

function inexactAt(noun: string, specs: readonly PartialSpec[], places: readonly number[]): PartialSpec[] {
  return places.map((place) => {
    if (specs[place] && isInexact(specs[place].dtype)) return specs[place];
    throw invalid(`the op has no floating-point ${noun} ${place}`);
  });
}

/** `definitionOf` looks up the op that is differentiated, which may itself be Gradient. */
export const gradientOps = (definitionOf: (op: string) => Definition): Record<string, Prepare> => ({
  /**
   * Takes the inputs of an op, then a gradient for each of its outputs that `of` lists, and gives the gradients of the
   * inputs that `wrt` lists. An output that is listed twice gets the sum. It runs the op again under a tape, and the
   * optimizer merges that with the forward pass.
   */
  Gradient(inputs, given) {
    const { op, attrs, of, wrt } = fieldsOf(given, {
      op: text,
      attrs: recordOf,
      of: list(count),
      wrt: list(count),
    });
    const opInputs = inputs.length - of.length;
    if (opInputs < 1)
      throw invalid(`it takes the op's inputs and then ${of.length} gradients, not ${inputs.length} values`);
    const forward = definitionOf(op).prepare(inputs.slice(0, opInputs), attrs);
    if (forward.usesVariables)
      throw new GradwireError('UNIMPLEMENTED', `${op} uses variables. Make them inputs of the function`);
    checkSpecs('gradient', inputs.slice(opInputs), inexactAt('output', forward.outputs, of));

    const run = (tensors: readonly Tensor[], base: Stream): Tensor[] => {
      const operands = tensors.slice(0, opInputs);
      const terms = forward.outputs.map((): Tensor[] => []);
      tensors.slice(opInputs).forEach((dy, i) => absent.has(dy) || terms[of[i]].push(dy));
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
      outputs: inexactAt('input', inputs.slice(0, opInputs), wrt),
      run,
      draws: forward.draws,
      depth: forward.depth,
    };
  },
});
