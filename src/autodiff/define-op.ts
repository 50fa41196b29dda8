// Ops that users make from their own WGSL.

import { deviceFor, dispatch, withRecorders } from '../core/dispatch.js';
import { checking } from '../core/naming-errors.js';
import { labelled, op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { register, registered, type Rules } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { stopGradient } from '../ops/identity.js';
import {
  checkFunction,
  dtypeOf,
  integerOf,
  listOf,
  numberOf,
  optionsOf,
  shapeOf,
} from '../protocol/arguments.js';
import { arithmeticOf, type DType } from '../protocol/dtype.js';
import type { Custom } from '../protocol/primitives/kernels.js';
import { sameShape, type Shape } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { usersGradients, withRules, type InputGradients } from './custom-grad.js';
import { tensorResult } from './tape.js';

/** The gradients of an op's inputs, from that of its result `y`. Write it with ops, so that it has a gradient too. */
export type OpGradient<Options> = (
  dy: Tensor,
  inputs: Tensor[],
  call: { y: Tensor; options: Options },
) => InputGradients;

export interface OpDefinition<Names extends readonly string[], Options> {
  /** Starts the op's error messages. */
  readonly name: string;
  /** The WGSL's names for the inputs, at most 7. Each is a row-major array of what its dtype is computed in, such as `f32`. */
  readonly inputs: Names;
  /** The shape rule. It may throw to refuse a call. `ints` and `floats` become fields of `params` in the WGSL. */
  readonly output: (
    inputs: Tensor[],
    options: Options,
  ) => { shape: Shape; dtype?: DType; ints?: Record<string, number>; floats?: Record<string, number> };
  /** Defines `fn compute(index: i32) -> f32`, or `-> i32`, which gives the element at a row-major index. */
  readonly wgsl: string;
  /** The same result from other ops, for the CPU device, which cannot run WGSL. */
  readonly fallback?: (inputs: Tensor[], options: Options) => Tensor;
  /** The same result for inputs that all have one more first axis. Without it, `vmap` runs the op for one example at a time. */
  readonly batch?: (inputs: Tensor[], options: Options) => Tensor;
  /** `null` marks the op as not differentiable. Without either, asking for its gradient is an error. */
  readonly gradient?: OpGradient<Options> | null;
}

/** Takes its tensors, then its options. */
export type DefinedOp<Names extends readonly string[], Options> = (
  ...args: [...{ -readonly [I in keyof Names]: TensorLike }, options?: Options]
) => Tensor;

/** With the output, these are the storage buffers that every adapter has. */
const MAX_INPUTS = 7;
const MAX_PARAMS = 256;

const registryKeys = new WeakMap<object, string>();
let defined = 0;

/** Options can be anything, so they stay on the page. */
const optionsOfCall = new WeakMap<Custom, unknown>();

/** For each call of an op that has `batch`. */
export const batchedForms = new WeakMap<Custom, (inputs: Tensor[]) => Tensor>();

function checkNames(kind: string, names: readonly string[], most: number): void {
  if (names.length > most) throw invalid(`there are ${names.length} ${kind}s, past the limit of ${most}`);
  names.forEach((name, i) => {
    if (
      typeof name === 'string' &&
      /^(?!gradwire_|params$|compute$)[a-z]\w*$/i.test(name) &&
      names.indexOf(name) === i
    )
      return;
    throw invalid(
      `${show(name)} cannot name a WGSL ${kind}: use a letter, then letters, digits or _, and no name twice`,
    );
  });
}

function paramsOf(
  given: Record<string, number> | undefined,
  check: (name: string, value: number) => number,
): Record<string, number> {
  return Object.fromEntries(Object.entries(given ?? {}).map(([name, value]) => [name, check(name, value)]));
}

/** Runs an op's fallback, and has recorders see the op itself, so that its gradient is the same on every device. */
function standIn(name: string, inputs: readonly Tensor[], attrs: Custom, fallback: () => Tensor): Tensor {
  const value = withRecorders([], () => tensorResult('the fallback', labelled(undefined, fallback)));
  const { dtype, shape } = attrs.output;
  if (value.dtype !== dtype || !sameShape(value.shape, shape)) {
    throw invalid(`the fallback gave ${value.dtype} ${show(value.shape)}, not ${dtype} ${show(shape)}`);
  }
  const rules = registered(attrs.registryKey);
  if (rules === null) return stopGradient(value);
  const gradient: Rules['gradient'] = (dy, operands, forward) =>
    rules!.gradient(dy, operands, { ...forward, attrs });
  return withRules(name, inputs, [value], rules && { ...rules, gradient })[0];
}

/** Makes an op from a WGSL kernel, a shape rule and a gradient. A WGSL error rejects the first read, with its line. */
export function defineOp<const Names extends readonly string[], Options = undefined>(
  definition: OpDefinition<Names, Options>,
): DefinedOp<Names, Options> {
  const { name, inputs, output, wgsl, fallback, batch } = checking('defineOp', () => {
    const { name, inputs, output, wgsl, fallback, batch } = optionsOf(definition, [
      'name',
      'inputs',
      'output',
      'wgsl',
      'fallback',
      'batch',
      'gradient',
    ]);
    if (typeof name !== 'string' || typeof wgsl !== 'string')
      throw invalid('the name and the wgsl must both be strings');
    const names = listOf('the inputs', inputs!);
    checkNames('input', names, MAX_INPUTS);
    checkFunction(output);
    for (const each of [fallback, batch]) if (each) checkFunction(each);
    return { name, inputs: names, output: output!, wgsl, fallback, batch };
  });
  const registryKey = `${name} #${++defined}`;

  const run = op(name, (...args: unknown[]): Tensor => {
    const tensors = inputs.map((_, i) => asTensor(args[i] as TensorLike));
    const options = args[inputs.length] as Options;
    const rule = labelled(undefined, () => output([...tensors], options));
    const [ints, floats] = [paramsOf(rule.ints, integerOf), paramsOf(rule.floats, numberOf)];
    checkNames('param', [...Object.keys(ints), ...Object.keys(floats)], MAX_PARAMS);
    const spec = { shape: shapeOf(rule.shape), dtype: dtypeOf(rule.dtype ?? 'float32') };
    const attrs: Custom = { registryKey, wgsl, names: inputs, ints, floats, output: spec };
    const device = deviceFor(tensors, spec);
    // Until the engine has chosen its device, only the fallback is sure to run.
    if (fallback && device.name !== 'webgpu') {
      optionsOfCall.set(attrs, options);
      return standIn(name, tensors, attrs, () => fallback([...tensors], options));
    }
    const computed = { ...attrs, output: { ...spec, dtype: arithmeticOf(spec.dtype) } };
    optionsOfCall.set(computed, options);
    if (batch)
      batchedForms.set(computed, (all) =>
        tensorResult(
          'batch',
          labelled(undefined, () => batch(all, options)),
        ),
      );
    return asTensor(
      onDevice(device, () => dispatch('Custom', tensors, computed)[0]),
      spec.dtype,
    );
  }) as DefinedOp<Names, Options>;

  registryKeys.set(run, registryKey);
  if (definition.gradient !== undefined) registerGradient(run, definition.gradient);
  return run;
}

/** Gives an op of `defineOp` its gradient, or with `null` marks it as having none. Every other op has one already. */
export function registerGradient<Names extends readonly string[], Options>(
  definedOp: DefinedOp<Names, Options>,
  gradient: OpGradient<Options> | null,
): void {
  checking('registerGradient', () => {
    checkFunction(definedOp);
    if (gradient !== null) checkFunction(gradient);
    const key = registryKeys.get(definedOp);
    if (!key)
      throw new GradwireError(
        'ALREADY_EXISTS',
        `${definedOp.name || 'the function'} has a gradient already. Use customGrad`,
      );
    register<Custom>(
      key,
      gradient && {
        saves: 'both',
        gradient: (dy, inputs, { y, attrs }) =>
          usersGradients(inputs, () =>
            gradient(dy, [...inputs], { y, options: optionsOfCall.get(attrs) as Options }),
          ),
      },
    );
  });
}
