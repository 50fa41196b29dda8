// What an optimizer's check of its gradients adds to a training step.

import * as gw from 'gradwire';
import { sgd } from 'gradwire/nn';
import { cnn, lossOf, mlp, upload } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { LEARNING_RATE, ROWS } from '../workloads/rows.js';
import type { Finding, Setting } from './measurement.js';
import { medianRatio } from './timing.js';

const MODELS = { mlp, cnn };

/** Both steps are jitted SGD and read their loss. The one written by hand checks nothing. */
export async function guardCost({ samples }: Setting): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const name of ['mlp', 'cnn'] as const) {
    const [x, labels, ...initial] = ROWS[name].inputs(new RandomData()).map(upload);
    const weights = initial.map((value) => gw.variable(value));
    const loss = (): gw.Tensor => lossOf(MODELS[name](x, weights), labels);
    const optimizer = sgd({ learningRate: LEARNING_RATE });
    const guarded = gw.jit(() => optimizer.minimize(loss, weights));
    const unguarded = gw.jit(() => {
      const tape = new gw.GradientTape();
      const value = tape.record(loss);
      tape.gradient(value, weights).forEach((slope, i) => weights[i].assignSub(slope!.mul(LEARNING_RATE)));
      return value;
    });
    const timed = (step: () => gw.Tensor) => async (): Promise<number> => {
      const start = performance.now();
      await gw.read(step);
      return performance.now() - start;
    };
    findings.push({
      title: `Time of the jitted ${name.toUpperCase()} step with the guard on gradients, over without`,
      ...(await medianRatio(timed(guarded), timed(unguarded), samples)),
      atMost: 1.03,
    });
  }
  return findings;
}
