// Finds the variables that a module computes with but does not list, such as those in a #private field. They would never learn.

import type { GradientTape } from '../autodiff/tape.js';
import { context, withRecorders, type Call, type Recorder } from '../core/dispatch.js';
import type { Handle } from '../core/handle.js';
import { tensorsIn } from '../core/nested.js';
import type { Tensor } from '../core/tensor.js';
import type { Variable } from '../core/variable.js';
import { GradwireError, show } from '../protocol/status.js';
import { currentCall, type Callee, type ModuleCall } from './module-call.js';

export class HiddenVariables implements Recorder {
  readonly #descriptions = new Map<Variable, string>();
  readonly #seen = new Set<object>();
  readonly #parameters = new Map<Callee, Set<Variable>>();
  readonly #listed: ReadonlyMap<Variable, unknown>;
  readonly #tape: GradientTape;

  /** `listed` are the variables that the optimizer was given. Those that it finds are watched on `tape`. */
  constructor(listed: ReadonlyMap<Variable, unknown>, tape: GradientTape) {
    this.#listed = listed;
    this.#tape = tape;
  }

  get variables(): Variable[] {
    return [...this.#descriptions.keys()];
  }

  lookingIn<T>(work: () => T): T {
    return withRecorders([...context.recorders, this], work);
  }

  readonly watches = ({ variable }: Handle): boolean =>
    variable?.trainable === true && !this.#listed.has(variable as Variable);

  record({ inputs }: Call): void {
    const innermost = currentCall();
    if (!innermost) return;
    for (const input of inputs) {
      const variable = input.variable as Variable | undefined;
      if (!variable || this.#listed.has(variable) || this.#seen.has(variable)) continue;
      this.#seen.add(variable);
      const owner = variable.trainable && this.#hiddenIn(innermost, variable);
      if (!owner) continue;
      const what = `the variable ${variable.name ? `${show(variable.name)} ` : ''}of shape ${show(variable.shape)}`;
      this.#descriptions.set(
        variable,
        `${owner.module.constructor.name || 'a module'} computes with ${what}`,
      );
      this.#tape.watch(variable);
    }
  }

  /** Takes the gradient of each of `variables`. One that the loss does not depend on, as behind `stopGradient`, is harmless. */
  refuseIfUsed(gradients: readonly (Tensor | null)[]): void {
    const used = [...this.#descriptions.values()].find((_, i) => gradients[i]);
    if (!used) return;
    const remedy =
      'Keep it, or its layer, in a field that is not #private. If it is not meant to learn, freeze it';
    throw new GradwireError(
      'FAILED_PRECONDITION',
      `minimize: ${used}, which is not among its parameters and would never learn. ${remedy}`,
    );
  }

  /** The outermost module that is being trained, if neither it nor one around it lists the variable or was called with it. */
  #hiddenIn(innermost: ModuleCall, variable: Variable): ModuleCall | undefined {
    const calls: ModuleCall[] = [];
    for (let call: ModuleCall | undefined = innermost; call; call = call.outer) calls.unshift(call);
    for (const call of calls) {
      const { module, input, options } = call;
      const own = this.#parameters.get(module) ?? new Set(Object.values(module.parameters()));
      this.#parameters.set(module, own);
      if (own.has(variable) || tensorsIn([input, options]).has(variable)) return undefined;
      if (this.#listed.size === 0 || [...own].some((each) => this.#listed.has(each))) return call;
    }
    return undefined;
  }
}
