import { announce, enqueue, handlesOf, tensorsOf, withContext } from '../core/dispatch.js';
import { checking } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import { asInexact, asTensor, type TensorLike } from '../core/operands.js';
import type { Rules } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { tracing } from '../core/tracing.js';
import { checkFunction, checkSynchronous, listOf } from '../protocol/arguments.js';
import { broadcastsTo } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { withClosedOver } from './closure.js';
import { tensorLeaves } from './tape.js';

/** Gives new handles for `values`, which tapes see as the outputs of one op on `inputs`, with these rules. */
export function withRules(
  label: string,
  inputs: readonly Tensor[],
  values: readonly Tensor[],
  rules: Rules | undefined,
  saved: readonly Tensor[] = [],
): Tensor[] {
  const custom = { rules, values: handlesOf(values), saved: handlesOf(saved) };
  const operands = [...custom.values, ...handlesOf(inputs), ...custom.saved];
  const outputs =
    tracing.current && values.length > 0
      ? labelled(label, () =>
          tracing.current!.add(
            'CustomGradient',
            operands,
            { rules, inputs: inputs.length },
            values,
            operands[0].device,
          ),
        )
      : custom.values.flatMap((value) => enqueue('Identity', [value], undefined));
  const results = tensorsOf(outputs);
  announce({ op: 'Identity', attrs: undefined, label, inputs: handlesOf(inputs), outputs, custom });
  return results;
}

/** One gradient, or one for each input. `null` stops the gradient of that input. */
export type InputGradients = Tensor | null | readonly (Tensor | null)[];

/** Runs a user's rule as the user's own code, and holds it to the shapes of the inputs. */
export function usersGradients(inputs: readonly Tensor[], rule: () => InputGradients): (Tensor | null)[] {
  const given = checkSynchronous(
    'the rule',
    withContext('origin', undefined, () => labelled(undefined, rule)),
  );
  const gradients = listOf<Tensor | null>(
    'the gradients',
    Array.isArray(given) ? given : [given],
    inputs.length,
  );
  return gradients.map((gradient, i) => {
    if (gradient === null) return null;
    if (!(gradient instanceof Tensor))
      throw invalid(`gradient ${i} must be a tensor or null, not ${show(gradient)}`);
    if (broadcastsTo(inputs[i].shape, gradient.shape)) return asInexact(gradient);
    throw invalid(
      `input ${i} has shape ${show(inputs[i].shape)}, but its gradient has ${show(gradient.shape)}`,
    );
  });
}

/** Keeps tensors for the gradient function. */
export type Save = (tensors: readonly Tensor[]) => void;

export interface CustomGradient {
  readonly value: Tensor;
  readonly gradFunc: (dy: Tensor, saved: Tensor[]) => InputGradients;
}

/**
 * Gives a function a gradient of its own. `f` takes its tensors and then `save`. Pass it every variable that it
 * should train: asking for the gradient of one that it only closes over is refused.
 */
export function customGrad(f: (x: Tensor, save: Save) => CustomGradient): (x: TensorLike) => Tensor;
export function customGrad(
  f: (a: Tensor, b: Tensor, save: Save) => CustomGradient,
): (a: TensorLike, b: TensorLike) => Tensor;
export function customGrad(f: (...args: never[]) => CustomGradient): (...xs: TensorLike[]) => Tensor;
export function customGrad(f: (...args: never[]) => CustomGradient): (...xs: TensorLike[]) => Tensor {
  checking('customGrad', () => checkFunction(f));
  const snapshot = (x: Tensor): Tensor => new Tensor(x.handle);
  return (...xs) =>
    tidy(() => {
      const given = checking('customGrad', () => xs.map((x) => asTensor(x)));
      const inputs = checking('customGrad', () => given.map(snapshot));
      const saved: Tensor[] = [];
      const save: Save = (tensors) => {
        saved.push(...checking('save', () => tensorLeaves('what is saved', tensors).map(snapshot)));
      };
      const body = (): CustomGradient => {
        const result = checkSynchronous(
          'customGrad',
          (f as (...args: unknown[]) => CustomGradient)(...given, save),
        );
        if (result?.value instanceof Tensor && typeof result.gradFunc === 'function') return result;
        throw invalid('customGrad: the function must return { value, gradFunc }, a tensor and a function');
      };
      // The body is recorded too, so that a second derivative can flow through what it saved.
      const [result, closedOver] = withClosedOver(inputs, body, ({ value }) => value);
      const refusals = closedOver.map(refusalOf);
      const gradient: Rules['gradient'] = (dy, shapes, forward) => [
        ...usersGradients(shapes.slice(0, inputs.length), () => result.gradFunc(dy, [...forward.saved])),
        ...refusals,
      ];
      return withRules('customGrad', [...inputs, ...closedOver], [result.value], { gradient }, saved)[0];
    });
}

/** A gradient that throws if anyone asks for it, for a tensor that the function closed over. */
function refusalOf({ handle: { variable }, shape }: Tensor): () => never {
  const what = `${variable ? `the variable${variable.name ? ` ${show(variable.name)}` : ''}` : 'a tensor'} of shape ${show(shape)}`;
  return () => {
    const remedy = 'Pass it as an argument, or use its stopGradient';
    throw new GradwireError(
      'FAILED_PRECONDITION',
      `the function closes over ${what}, which gradFunc gives no gradient. ${remedy}`,
    );
  };
}
