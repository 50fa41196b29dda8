import * as gw from 'gradwire';
import { describe, expect, test } from 'vitest';
import { useEngine, withFreshEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();

const withRule = (f, gradFunc) =>
  gw.customGrad((x, save) => {
    save([x]);
    return { value: f(x), gradFunc };
  });

describe('customGrad', () => {
  test('replaces the gradient, in both modes', async () => {
    const passThrough = withRule(gw.exp, (dy) => dy);
    expect(await arraysOf([gw.grad(passThrough)(1), gw.jvp(passThrough, [1], [5]).tangent])).toEqual([1, 5]);
  });

  test('has a second derivative through an intermediate that it saved', async () => {
    const cube = gw.customGrad((x, save) => {
      const square = x.square();
      save([square]);
      return { value: square.mul(x), gradFunc: (dy, [saved]) => dy.mul(saved).mul(3) };
    });
    expect(await gw.grad(gw.grad(cube))(2).item()).toBe(12);
  });

  test('refuses gradients of the wrong count or shape', () => {
    expectThrow(
      () => gw.grad(withRule(gw.exp, (dy) => [dy, dy]))(1),
      'INVALID_ARGUMENT',
      /customGrad.*1 entry/,
    );
    expectThrow(
      () => gw.grad(withRule(gw.exp, (dy) => dy.sum()))([1, 2]),
      'INVALID_ARGUMENT',
      /shape \[2\].*has \[\]/,
    );
  });
});

describe('recompute', () => {
  test('gives the same gradients, for closed-over variables, constants and random draws too', async () => {
    const w = gw.variable(noise([4, 4], 2).tensor);
    const rounded = withRule(gw.round, (dy) => dy);
    const block = (x) => rounded(x.matMul(w).add([1, 2, 3, 4]).tanh().dropout(0.5).mul(4)).mul(x);
    const gradientsOf = (f) => {
      gw.setSeed(3);
      return arraysOf(gw.grads((x) => f(f(x)).sum())([noise([3, 4]).tensor, w]));
    };
    const plain = await gradientsOf(block);
    expect(await gradientsOf(gw.recompute(block))).toEqual(plain);
    expect(await gradientsOf(gw.recompute(gw.recompute(block)))).toEqual(plain);
  });

  test('runs side effects once, and sees a variable as it was', async () => {
    const w = gw.variable(2);
    const f = gw.recompute((x) => {
      const y = x.mul(w).mul(x);
      w.assignAdd(1);
      return y;
    });
    expect(await arraysOf([gw.grad(f)(5), w])).toEqual([20, 3]);
  });

  test('has higher orders, forward mode, and nested results', async () => {
    const f = gw.recompute((x, power) => ({ y: x.pow(power), same: x, power }));
    const cube = (x) => f(x, 3).y.add(f(x, 3).same);
    expect(await arraysOf([gw.grad(gw.grad(cube))(2), gw.jvp(cube, [2], [1]).tangent])).toEqual([12, 13]);
  });

  test('honours a pause inside it', async () => {
    const [tape, w] = [new gw.GradientTape(), gw.variable(3)];
    const y = tape.record(gw.recompute(() => w.mul(tape.pause(() => w.square()))));
    expect(await tape.gradient(y, w).item()).toBe(9);
  });

  test('at least halves the peak memory of 24 blocks', async () => {
    const peakOf = (wrap) =>
      withFreshEngine({}, async () => {
        const [up, down] = [noise([16, 64]).tensor, noise([64, 16]).tensor.mul(0.01)];
        const block = wrap((x) => x.add(x.matMul(up).tanh().matMul(down)));
        await gw
          .grad((x) => range(24).reduce((y) => block(y), x))(noise([256, 16]).tensor)
          .data();
        return (await gw.stats()).peakDeviceBytes;
      });
    expect(await peakOf(gw.recompute)).toBeLessThan((await peakOf((f) => f)) / 2);
  });
});

describe('checkGradients', () => {
  test("passes right gradients, where a step like TensorFlow's fails in float32", async () => {
    const matrices = [gw.range(1, 10), gw.range(9, 0)].map((x) => x.reshape([3, 3]));
    expect(await gw.checkGradients(gw.matMul, matrices)).toMatchObject({ ok: true });
    expect(await gw.checkGradients(gw.exp, [[1e-4, 0, 5]])).toMatchObject({ ok: true });
    expect(await gw.checkGradients(gw.log, [[0.01, 1000]])).toMatchObject({ ok: true });
    expect(
      await gw.checkGradients((x, ids) => x.softmax().gather(ids), [[1, 2, 3], Int32Array.of(2, 0)]),
    ).toMatchObject({ ok: true });
  });

  test('catches a gradient that is 5% off in one element, and names it', async () => {
    const wrong = withRule(gw.square, (dy, [x]) => dy.mul(x).mul([2, 2.1, 2]));
    const report = await gw.checkGradients(
      (a, b) => a.add(wrong(b)),
      [
        [1, 1, 1],
        [1, 2, 3],
      ],
    );
    expect(report).toMatchObject({ ok: false, input: 1, index: 1 });
    expect(report.analytic / report.numeric).toBeCloseTo(1.05, 2);
  });

  test.each([
    ['a sum would hide', withRule(gw.softmax, (dy) => dy.mul(0))],
    [
      'is tiny',
      withRule(
        (x) => x.mul(1e-6),
        (dy) => dy.mul(2e-6),
      ),
    ],
    ['is NaN', withRule(gw.exp, (dy) => dy.mul(NaN))],
  ])('catches a wrong gradient that %s', async (_, f) => {
    expect((await gw.checkGradients(f, [[0.1, 0.5, 1]])).ok).toBe(false);
  });
});

describe('defineOp', () => {
  const definition = {
    name: 'scaledCube',
    inputs: ['x'],
    output: ([x], options) => ({ shape: x.shape, floats: { size: options?.scale ?? 1 } }),
    wgsl: 'fn compute(index: i32) -> f32 {\n  return params.size * x[index] * x[index] * x[index];\n}',
    fallback: ([x], options) => x.pow(3).mul(options?.scale ?? 1),
  };
  const gradient = (dy, [x], { options }) => dy.mul(x.square()).mul(3 * (options?.scale ?? 1));

  test('makes an op that takes views and options, and has every derivative', async () => {
    const cube = gw.defineOp({ ...definition, gradient });
    expect(
      await cube(
        gw.transpose([
          [1, 2],
          [3, 4],
        ]),
        { scale: 0.5 },
      ).array(),
    ).toEqual([
      [0.5, 13.5],
      [4, 32],
    ]);
    expect(
      await arraysOf([gw.grad(gw.grad((x) => cube(x, { scale: 2 })))(2), gw.jvp(cube, [2], [1]).tangent]),
    ).toEqual([24, 12]);
  });

  test('takes whole numbers, several inputs and an empty one', async () => {
    const sumOf = gw.defineOp({
      name: 'sumOf',
      inputs: ['values', 'start'],
      output: ([values]) => ({ shape: [], dtype: 'int32', ints: { count: values.size } }),
      wgsl: 'fn compute(index: i32) -> i32 { var sum = start[0]; for (var i = 0; i < params.count; i++) { sum += values[i]; } return sum; }',
      fallback: ([values, start]) => values.sum().add(start.asScalar()),
    });
    expect(
      await arraysOf(
        [Int32Array.of(1, 2), new Int32Array()].map((values) => sumOf(values, Int32Array.of(7))),
      ),
    ).toEqual([10, 7]);
  });

  test('without a gradient is an error in both modes, never zeros, until one is registered', async () => {
    const cube = gw.defineOp(definition);
    expectThrow(() => gw.grad(cube)(2), 'NOT_FOUND', /scaledCube has no gradient/);
    expectThrow(() => gw.jvp((x) => cube(x).add(x), [2], [1]), 'NOT_FOUND', /scaledCube has no gradient/);
    expect(
      await gw
        .jvp(
          withRule(cube, (dy) => dy),
          [2],
          [1],
        )
        .tangent.item(),
    ).toBe(1);
    gw.registerGradient(cube, gradient);
    await expectClose(gw.grad(cube)(2), 12);
    expectThrow(() => gw.registerGradient(cube, gradient), 'ALREADY_EXISTS', /scaledCube/);
    expectThrow(() => gw.registerGradient(gw.exp, gradient), 'ALREADY_EXISTS', /exp/);
  });

  test('can be marked as not differentiable', async () => {
    expect(
      await gw
        .grad(gw.defineOp({ ...definition, gradient: null }))(2)
        .item(),
    ).toBe(0);
  });

  test('reports a WGSL error with its line, and the engine goes on', async () => {
    const runOnGpu = (wgsl) =>
      gw.withDevice('webgpu', () => gw.defineOp({ ...definition, wgsl })([1, 2])).data();
    await expectRejection(
      runOnGpu(definition.wgsl.replace('x[index];', 'y[index];')),
      'INVALID_ARGUMENT',
      /^scaledCube: line 2 of the WGSL: .*'y'/,
    );
    await expectRejection(runOnGpu(''), 'INVALID_ARGUMENT', /must define fn compute/);
    expect(await gw.add(1, 2).item()).toBe(3);
  });

  test('on the CPU needs a fallback, and holds that to the shape rule', async () => {
    const runOnCpu = (fallback) =>
      gw.withDevice('cpu', () => gw.defineOp({ ...definition, fallback })([1, 2]));
    await expectRejection(
      runOnCpu(undefined).data(),
      'UNIMPLEMENTED',
      /^scaledCube: .*Give defineOp a fallback/,
    );
    expectThrow(() => runOnCpu(([x]) => x.sum()), 'INVALID_ARGUMENT', /gave float32 \[\], not float32 \[2\]/);
  });

  test('refuses a name that is no identifier, and lets the op itself have any', async () => {
    expectThrow(
      () => gw.defineOp({ ...definition, inputs: ['x: array<f32>; //'] }),
      'INVALID_ARGUMENT',
      /cannot name a WGSL input/,
    );
    expect(
      await gw
        .defineOp({ ...definition, name: '*/ }\nfn' })(2)
        .item(),
    ).toBe(8);
  });
});
