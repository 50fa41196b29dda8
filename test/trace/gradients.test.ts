// Derivatives inside a jitted function and through one, against the same code run eagerly.

import * as gw from 'gradwire';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectThrow, range } from '../support/values.js';
import { DERIVATIVES, expectSame, expectValues, MODES, seeded } from './support.js';

useEngine();

/** Their gradients are wrong on purpose, to show that they are used. */
const cube = gw.defineOp({
  name: 'cube',
  inputs: ['x'],
  output: ([x]) => ({ shape: x.shape }),
  wgsl: 'fn compute(i: i32) -> f32 { return x[i] * x[i] * x[i]; }',
  fallback: ([x]) => x.square().mul(x),
  gradient: (dy, [x], { y, options }) => dy.mul(x).mul(y).mul(options),
});
const saving = gw.customGrad((x, save) => {
  save([x.square()]);
  return { value: x.neg(), gradFunc: (dy, [square]) => dy.mul(square).mul([1, 2, 3, 4]) };
});
const noisy = (x) => x.mul(gw.randomUniform([4])).square();

const FUNCTIONS = {
  'plain ops': (x) => x.square().add([1, 2, 3, 4]).mul(gw.stopGradient(x)),
  'a custom gradient that saves': (x) => saving(x.mul(2)),
  'a defined op': (x) => cube(x, 5),
  'a recomputed block that draws': (x) => gw.recompute(noisy)(noisy(x)),
  'recomputed blocks in one another': gw.recompute((x) => gw.recompute((y) => saving(noisy(y)))(noisy(x))),
};

describe.each(Object.entries(FUNCTIONS))('%s', (_, f) => {
  test.each(Object.entries(DERIVATIVES))('%s, inside jit and outside', async (_, derive) => {
    const twice = (g) => seeded(() => range(2).map((i) => g(gw.tensor([0.5, -1, 0.25, 1 + i]))));
    const expected = twice(derive(f));
    for (const g of [
      gw.jit(derive(f)),
      derive(gw.jit(f)),
      gw.jit(derive(gw.jit(f))),
      derive(gw.jit(gw.jit(f))),
    ])
      await expectSame(twice(g), expected);
  });

  test('a jitted gradient is differentiated and recomputed from outside', async () => {
    const { reverse } = DERIVATIVES;
    const at = (g) => seeded(() => g(gw.tensor([0.5, -1, 0.25, 1])));
    await expectSame(at(reverse(gw.jit(reverse(f)))), at(reverse(reverse(f))));
    await expectSame(at(reverse(gw.recompute(gw.jit(f)))), at(reverse(f)));
  });
});

test('what it closes over is differentiable, and a variable as it was when it was read', async () => {
  const [weight, closed, frozen] = [gw.variable(2), gw.scalar(3), gw.variable(5, false)];
  const f = gw.jit((x) => {
    const before = weight.square().mul(closed);
    weight.assign(weight.mul(x));
    return before.add(weight.square().mul(frozen));
  });
  const x = gw.scalar(2);
  for (const w of [2, 4]) {
    const tape = new gw.GradientTape();
    tape.watch([closed, x]);
    const y = tape.record(() => f(x));
    await expectValues(
      [y, weight, tape.gradient(y, [weight, closed, frozen, x])],
      [23 * w * w, 2 * w, [26 * w, w * w, null, null]],
    );
  }
});

test('a tape inside sees arguments, variables and what is closed over', async () => {
  const [weight, closed] = [gw.variable(2), gw.scalar(3)];
  const f = gw.jit((x) => {
    const tape = new gw.GradientTape({ persistent: true });
    tape.watch([x, closed]);
    const y = tape.record(() =>
      x
        .mul(weight)
        .mul(closed)
        .add(tape.pause(() => x.square())),
    );
    weight.assignAdd(1);
    const gradients = [tape.gradient(y, { x, weight, closed }), tape.gradient(y, x, { outputGradients: x })];
    tape.dispose();
    return gradients;
  });
  await expectValues(f(gw.scalar(5)), [{ x: 6, weight: 15, closed: 10 }, 30]);
  await expectValues(f(gw.scalar(7)), [{ x: 9, weight: 21, closed: 21 }, 63]);
});

test.each(MODES)(
  "%s, dropout's gradient has the mask of its value, and each call a new one",
  async (_, wrap) => {
    const dropout = gw.recompute((x) => x.dropout(0.5));
    const masks = [];
    for (const f of [wrap(gw.valueAndGrad(dropout)), gw.valueAndGrad(wrap(dropout))]) {
      for (const { value, grad } of range(2).map(() => f(gw.ones([64])))) {
        masks.push(await value.array());
        await expectValues(grad, masks.at(-1));
      }
    }
    expect(new Set(masks.map(String)).size).toBe(4);
  },
);

test('from outside, a gradFunc may use only its inputs and what it saved', async () => {
  const scaling = (slopeOf) =>
    gw.jit((x) => {
      const [y, other] = [x.mul(2), x.exp()];
      return gw.customGrad((z) => ({ value: z.neg(), gradFunc: (dy) => dy.mul(slopeOf(z, other)) }))(y);
    });
  await expectValues(gw.grad(scaling((input) => input))(3), 12);
  expectThrow(
    () => gw.grad(scaling((_, other) => other))(1),
    'FAILED_PRECONDITION',
    /from exp escaped .* pass it to save/,
  );
});
