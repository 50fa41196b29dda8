import { GradientTape, tensorResult } from '../autodiff/tape.js';
import type { Tensor } from '../core/tensor.js';
import type { Variable } from '../core/variable.js';
import { checkSynchronous } from '../protocol/arguments.js';
import { HiddenVariables } from './hidden-variables.js';

/** The loss, and then the gradient of each of `trainable`. It refuses a loss that depends on a variable which a module hides. */
export function lossAndGradients(
  fn: () => Tensor,
  listed: ReadonlyMap<Variable, string>,
  trainable: readonly Variable[],
): (Tensor | null)[] {
  const tape = new GradientTape({ watchVariables: false });
  const hidden = new HiddenVariables(listed, tape);
  try {
    tape.watch(trainable);
    const loss = hidden.lookingIn(() =>
      tape.record(() => tensorResult('minimize', checkSynchronous('minimize', fn()))),
    );
    const [gradients, ofHidden] = tape.gradient(loss, [trainable, hidden.variables]);
    hidden.refuseIfUsed(ofHidden);
    return [loss, ...gradients];
  } finally {
    tape.dispose();
  }
}
