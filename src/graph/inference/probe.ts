// Runs an op on tensors that have a dtype and a shape but no values. This starts no engine.

import type { Connection } from '../../core/connection.js';
import { Device } from '../../core/device.js';
import { tensorsOf } from '../../core/dispatch.js';
import { labelled } from '../../core/op.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import type { Spec } from '../../protocol/shape.js';
import { passesOf } from '../../trace/optimizers.js';
import { Trace } from '../../trace/trace.js';

/** An op whose attributes are filled in, so that it takes only its input tensors. */
export type Apply = (inputs: readonly Tensor[]) => readonly Tensor[];

/** It takes float64, since moving that to the CPU device would start an engine. */
class NoDevice extends Device {
  override get hasDoubles(): boolean {
    return true;
  }
}

/** A trace sends nothing to its device, so this one needs no connection. */
const NO_DEVICE = new NoDevice({} as Connection, 'auto', new Promise(() => {}));
const TRACE_OPTIONS = { name: 'shape inference', mayCreateVariables: false, passes: passesOf() };

/** The dtypes and shapes of the op's results for such inputs. It throws what the op would. */
export function probe(apply: Apply, inputs: readonly Spec[]): Spec[] {
  const trace = new Trace(TRACE_OPTIONS);
  const work = (): Spec[] => {
    const tensors = tensorsOf(inputs.map(({ dtype, shape }) => trace.parameter({ dtype, shape }, NO_DEVICE)));
    return labelled(TRACE_OPTIONS.name, () => apply(tensors)).map(({ dtype, shape }) => ({ dtype, shape }));
  };
  return onDevice(NO_DEVICE, () => trace.run(work))[0];
}
