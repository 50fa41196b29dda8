import { checking } from '../../core/naming-errors.js';
import { asTensor, type TensorLike } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';
import { Layer, Module, type CallOptions } from '../module.js';

/** A module, or a function that is given the tensor alone. */
export type Step =
  { call(x: Tensor, options?: CallOptions): Tensor; parameters(): unknown } | ((x: Tensor) => Tensor);

export type Steps = readonly Step[] | { readonly [name: string]: Step };

export class Sequential<Layers extends Steps = Steps> extends Module<TensorLike> {
  /** @internal */
  constructor(readonly layers: Layers) {
    super();
  }

  /** @internal */
  override parts(): [string, Step][] {
    return Object.entries(this.layers);
  }

  /** @internal Those of all its layers, so it takes any option if one of them is the user's. */
  override get callOptions(): readonly string[] | undefined {
    const lists = this.parts().map(([, step]) => (step instanceof Module ? step.callOptions : []));
    return lists.includes(undefined)
      ? undefined
      : [...new Set(['training', ...(lists as string[][]).flat()])];
  }

  protected forward(x: TensorLike, options: CallOptions): Tensor {
    const run = (value: Tensor, [name, step]: [string, Step]): Tensor => {
      try {
        return typeof step === 'function' ? step(value) : step.call(value, options);
      } catch (error) {
        throw error instanceof GradwireError
          ? new GradwireError(error.code, `layer ${name}: ${error.message}`)
          : error;
      }
    };
    const steps = this.parts();
    const first = steps.at(0)?.[1];
    // A layer converts plain values to its own dtype, which a detour through float32 would round or override.
    const input = first instanceof Layer || first instanceof Sequential ? (x as Tensor) : asTensor(x);
    const output = steps.reduce(run, input);
    return output === x ? output.clone() : output;
  }
}

/** Calls each on the result of the one before. Their places in an array, or their keys, start their parameters' paths. */
export function sequential<const Layers extends Steps>(layers: Layers): Sequential<Layers> {
  return checking('sequential', () => {
    if (typeof layers !== 'object' || layers === null || layers instanceof Module)
      throw invalid(
        `expected an array or an object of layers, not ${layers instanceof Module ? 'one layer' : show(layers)}`,
      );
    for (const [name, step] of Object.entries(layers))
      if (typeof step !== 'function' && !(step instanceof Module))
        throw invalid(`layer ${name} must be a module or a function, not ${show(step)}`);
    return new Sequential((Array.isArray(layers) ? [...layers] : { ...layers }) as Layers);
  });
}
