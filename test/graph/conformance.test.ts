import * as gw from 'gradwire';
import { GraphFunction, Session } from 'gradwire/graph';
import { expect, test } from 'vitest';
import { checksOf, runCheck } from '../conformance/check.mjs';
import { onCpu, useEngine } from '../support/engine.js';
import { allCases, buildable, graphOf, reopened, stored, tensorOf } from './cases.js';

useEngine();

// A graph is the same on every device, and WebGPU would compile a shader for each case.
const some = (cases) => cases.filter(({ error }, i) => !error && (onCpu || i % 12 === 0));
const isFloat = ({ dtype }) => dtype === 'float32';

test.each(some(buildable))(
  '$name, built by hand and stored, has its values and gradients',
  async (testCase) => {
    const unknown = (shape) => (testCase.steps.some(({ fn }) => fn === 'unstack') ? shape : null);
    const { graph, inputs, outputs } = graphOf(testCase, unknown);
    const fetches = { value: outputs };
    if (testCase.gradients) {
      const [xs, ys] = [inputs.filter(isFloat), outputs.filter(isFloat)];
      const constants = (list) => list.map((each) => graph.constant(tensorOf(each)));
      const gradients = (targets, outputGradients) =>
        graph
          .gradients(targets, xs, { outputGradients })
          .map((dx, i) => dx ?? graph.op('zerosLike', [xs[i]]));
      const upstream = constants(testCase.upstream);
      fetches.gradient = gradients(ys, upstream);
      if (testCase.hessianVector) {
        const squares = ys.map((y) => graph.op('mul', [y, y]));
        fetches.second = gradients(gradients(squares, upstream), constants(testCase.direction));
      }
    }
    const session = new Session(await reopened(graph));
    const feeds = Object.fromEntries(testCase.inputs.map((input, i) => [`in${i}`, tensorOf(input)]));
    for (const [check, values] of Object.entries(fetches)) {
      const names = values.map(({ name }) => name);
      await runCheck(gw, testCase, check, () => () => session.run(names, feeds));
    }
  },
);

test.each(some(allCases))('$name, traced and stored, passes every check', async (testCase) => {
  for (const check of checksOf(testCase)) {
    let [traced, args] = [];
    await runCheck(gw, testCase, check, (f) => (...xs) => {
      [traced, args] = [GraphFunction.trace(f, ...xs), xs];
      return traced.call(...xs);
    });
    const loaded = await stored(traced);
    await runCheck(gw, testCase, check, () => () => loaded.call(...args));
  }
});

test.each(buildable.filter(({ error }) => error))('$name is refused when its node is added', (testCase) => {
  expect(() => graphOf(testCase)).toThrow(expect.objectContaining({ code: testCase.error }));
});
