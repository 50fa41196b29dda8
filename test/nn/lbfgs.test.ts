import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection } from '../support/values.js';

useEngine();

const rosenbrock = (x) =>
  x.index('1:').sub(x.index(':-1').square()).square().mul(100).add(x.index(':-1').sub(1).square()).sum();

test.each([
  ['float32', 1e-4],
  ['float64', 1e-7],
])("it finds the bottom of Rosenbrock's valley in %s, and leaves nothing", async (dtype, tolerance) => {
  const [x, losses] = [gw.variable(gw.tensor([-1.2, 1], [2], dtype)), []];
  const before = gw.memory().numTensors;
  using loss = await nn
    .lbfgs({ onProgress: (progress) => losses.push(progress.loss) })
    .minimize(() => rosenbrock(x), [x]);
  await expectClose(x, [1, 1], tolerance);
  expect(await loss.item()).toBe(losses.at(-1));
  expect(losses).toEqual(losses.toSorted((a, b) => b - a));
  // SciPy's L-BFGS-B takes 36.
  expect(losses.length).toBeLessThan(60);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before + 1);
});

test.each([
  ['a NaN', (x) => x.sub(x.log().mul(0.01)).sum()],
  ['a failed check', (x) => x.sum().sub(gw.linalg.cholesky(x).log().sum().mul(0.02))],
])('a step into %s is shortened', async (_, f) => {
  const [x, frozen] = [gw.variable([[0.5]]), gw.variable(3, false)];
  await nn.lbfgs().minimize(() => f(x).mul(frozen), { x, frozen });
  await expectClose(x, [0.01], 1e-3);
  await gw.sync();
});

test('an abort leaves the variables at the last iteration', async () => {
  const [x, controller] = [gw.variable([-1.2, 1]), new AbortController()];
  let last;
  const onProgress = ({ iteration, loss }) => ((last = loss), iteration === 3 && controller.abort());
  await expectRejection(
    nn.lbfgs({ signal: controller.signal, onProgress }).minimize(() => rosenbrock(x), [x]),
    'CANCELLED',
    /lbfgs/,
  );
  await expectClose(rosenbrock(x), [last]);
});

test('a loss that is of no use is refused', async () => {
  const x = gw.variable(-1);
  await expectRejection(
    nn.lbfgs().minimize(() => x.log(), [x]),
    'INVALID_ARGUMENT',
    /not finite at the start/,
  );
  await expectRejection(
    nn.lbfgs().minimize(() => gw.scalar(1), [x]),
    'FAILED_PRECONDITION',
    /none of the variables/,
  );
});
