// scan, cond and whileLoop, against JavaScript's own loops and branches.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { describe, expect, test, vi } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { expectClose, expectThrow, noise, range } from '../support/values.js';
import {
  DERIVATIVES,
  eagerly,
  expectSame,
  expectValues,
  int,
  ints,
  MODES,
  read,
  seeded,
  unrolled,
} from './support.js';

useEngine();

const sums = (sum, x) => [sum.add(x), sum];

/** Its first power that is 20 or more. */
const power = (a) =>
  gw.whileLoop(
    (x) => x.less(20),
    (x) => x.mul(a),
    a,
  );

const halveOrTriple = (n) =>
  gw.cond(
    n.mod(2).equal(0),
    () => n.floorDiv(2),
    () => n.mul(3).add(1),
  );
const collatz = (start) =>
  gw.whileLoop(
    ([n]) => n.greater(1),
    ([n, turns]) => [halveOrTriple(n), turns.add(1)],
    [start, int(0)],
  )[1];

describe.each(MODES)('%s', (_, wrap) => {
  test.each([
    ['in order', [1, 2, 3], {}, [6, [0, 1, 3]]],
    ['in reverse', [1, 2, 3], { reverse: true }, [6, [5, 3, 0]]],
    ['one turn', [4], { length: 1 }, [4, [0]]],
    ['no turn', [], {}, [0, []]],
  ])('scan runs %s', async (_, xs, options, expected) => {
    const f = wrap((start, xs) => gw.scan(sums, start, xs, options));
    const start = gw.tensor([0]).sum();
    for (let turn = 0; turn < 2; turn++) await expectValues([f(start, gw.tensor(xs)), start], [expected, 0]);
  });

  test('scan takes nested states and slices of any dtype, empty ones, or only a length', async () => {
    const step = ({ a, b, none }, [flag, { empty }]) => [
      { none, b: gw.where(flag, a.add(b), b), a: b },
      { a, empty, flag, skipped: null },
    ];
    const f = wrap((flags) =>
      gw.scan(step, { a: int(1), b: int(1), none: gw.zeros([0]) }, [flags, { empty: gw.zeros([3, 0]) }]),
    );
    await expectValues(f(gw.tensor([true, true, false])), [
      { a: 3, b: 3, none: [] },
      { a: [1, 1, 2], empty: [[], [], []], flag: [1, 1, 0], skipped: null },
    ]);
    await expectValues(
      wrap(() =>
        gw.scan(
          ([a, b]) => [
            [b, a],
            [a, 7],
          ],
          [1, 2],
          null,
          { length: 3 },
        ),
      )(),
      [
        [2, 1],
        [
          [1, 2, 1],
          [7, 7, 7],
        ],
      ],
    );
    await expectValues(wrap(() => gw.scan((_, row) => [null, row.add([1, 2])], null, [[1, 1]]))(), [
      null,
      [[2, 3]],
    ]);
  });

  test('a thousand turns and their gradient are one trace of the step, and one message', async () => {
    const step = vi.fn(([x, v], stiffness) => [[x.add(v.mul(0.01)), v.sub(x.mul(stiffness).mul(0.01))]]);
    const simulate = (k) => gw.scan((state) => step(state, k), [1, 0], null, { length: 1000 })[0][0];
    const plain = (k) => range(1000).reduce(([x, v]) => [x + v * 0.01, v - x * k * 0.01], [1, 0])[0];
    let result;
    const { messages } = await costOf(() =>
      (result = wrap(gw.valueAndGrad(simulate))(gw.scalar(1))).grad.data(),
    );
    expect([step.mock.calls.length, messages]).toEqual([1, 1]);
    await expectClose(result.value, plain(1));
    await expectClose(result.grad, (plain(1 + 1e-6) - plain(1 - 1e-6)) / 2e-6);
  });

  test('cond runs one branch, with its assignments and its checks', async () => {
    const [taken, table] = [gw.variable([0, 0]), gw.tensor([10, 20])];
    const f = wrap((i) =>
      gw.cond(
        i.less(2),
        () => (taken.assignAdd([1, 0]), { value: table.gather(i), index: i, seen: taken }),
        () => ({ seen: taken.neg().abs(), index: -1, value: 0 }),
      ),
    );
    await expectValues(
      [1, 5, 0].map((i) => f(int(i))),
      [
        { value: 20, index: 1, seen: [1, 0] },
        { value: 0, index: -1, seen: [1, 0] },
        { value: 10, index: 0, seen: [2, 0] },
      ],
    );
    await expectValues(
      [
        taken,
        wrap(() =>
          gw.cond(
            false,
            () => 1,
            () => 2,
          ),
        )(),
      ],
      [[2, 0], 2],
    );
    await gw.sync();
  });

  test('a cond that gives nothing may be recorded', async () => {
    const guard = (x) =>
      gw.cond(
        x.greater(0),
        () => void x.checkNumerics(),
        () => {},
      ) ?? x.square();
    await expectValues([gw.grad(wrap(guard))(3), gw.jvp(wrap(guard), [3], [1]).tangent], [6, 6]);
  });

  test('whileLoop runs as long as its data says, and the three nest', async () => {
    const f = wrap(collatz);
    await expectValues(
      [1, 6, 7].map((n) => f(int(n))),
      [0, 8, 16],
    );
    const longest = (best, n) => [
      gw.cond(
        n.greater(0),
        () => best.maximum(collatz(n)),
        () => best,
      ),
      best,
    ];
    await expectValues(wrap((ns) => gw.scan(longest, int(0), ns))(ints(6, 0, 7, 2)), [16, [0, 8, 8, 16]]);
    const repeated = (x) =>
      gw.whileLoop(
        (y) => y.less(20),
        (y) => gw.scan(sums, y, [1, 2, 3])[0],
        x,
      );
    await expectValues(wrap(repeated)(gw.scalar(1)), 25);
  });

  test('loops read and assign variables turn by turn', async () => {
    const [total, step, cache] = [gw.variable(0), gw.variable(1), gw.variable([0, 0, 0])];
    const f = wrap(() => {
      const record = (_, i) => {
        total.assignAdd(step);
        gw.cond(
          i.greater(0),
          () => cache.assign(cache.sliceUpdate(total.expandDims(), i.expandDims())),
          () => {},
        );
        return [null, total];
      };
      const [, seen] = gw.scan(record, null, ints(0, 1, 2));
      gw.whileLoop(
        () => step.less(total),
        () => step.assignAdd(2),
        null,
      );
      return [seen, cache.clone(), step.clone()];
    });
    await expectValues(
      [f(), f()],
      [
        [[1, 2, 3], [0, 2, 3], 3],
        [[6, 9, 12], [0, 9, 12], 13],
      ],
    );
  });

  test('a scan trains, with weights and optimizer state that its step creates', async () => {
    const train = (wrap, scan) => {
      const optimizer = adam({ learningRate: 0.1 });
      let w;
      const step = (_, x) => {
        w ??= gw.variable(gw.randomNormal([4]));
        return [null, optimizer.minimize(() => w.sub(x).square().sum(), [w])];
      };
      const epoch = wrap((xs) => scan(step, null, xs)[1]);
      return seeded(() => [range(2).map((i) => epoch(noise([3, 4], i + 1).tensor)), w]);
    };
    await expectSame(train(wrap, gw.scan), train(eagerly, unrolled));
  });

  test('each turn and each call draws afresh', async () => {
    const drawing = (scan) => () =>
      scan(
        () => [null, scan(() => [null, gw.randomUniform([2])], null, null, { length: 2 })[1]],
        null,
        null,
        { length: 2 },
      )[1];
    const twice = (f) => read(seeded(() => [f(), f(), gw.randomUniform([2])]));
    expect(await twice(wrap(drawing(gw.scan)))).toEqual(await twice(drawing(unrolled)));

    const shifting = () =>
      gw
        .whileLoop(
          ([i]) => i.less(3),
          ([i, , b, c]) => [i.add(1), b, c, gw.randomUniform([])],
          [0, 0, 0, 0],
        )
        .slice(1);
    const either = () =>
      [true, false].map((p) =>
        gw.cond(
          p,
          () => gw.randomUniform([]),
          () => gw.randomUniform([]),
        ),
      );
    const all = () => [shifting(), shifting(), either()];
    const drawn = await twice(wrap(all));
    expect([new Set(drawn.flat(9)).size, drawn]).toEqual([18, await twice(all)]);
  });

  test('whileLoop refuses reverse mode, and has forward mode wherever it is nested', async () => {
    const inCond = (a) =>
      gw.cond(
        a.greater(0),
        () => power(a),
        () => a,
      );
    const inScan = (a) => gw.scan((x) => [inCond(x)], a, null, { length: 1 })[0];
    const slope = (f) => (a) => gw.jvp(f, [a], [1]).tangent;
    for (const f of [power, inCond, inScan]) {
      expectThrow(() => gw.grad(wrap(f))(4), 'UNIMPLEMENTED', /whileLoop: .*Use scan/);
      await expectValues(wrap(slope(f))(gw.scalar(4)), 48);
      await expectValues(slope(slope(wrap(f)))(gw.scalar(4)), 24);
    }
  });

  test('a state that the derivative does not need cannot spoil it', async () => {
    const step = ([x, time, norm], root = time.sqrt()) => [
      [x.mul(2).add(root), time.add(1), x.sqrt().add(norm)],
    ];
    const f = (x) => gw.scan((state) => step(state), [x, 0, 0], null, { length: 2 })[0][0];
    const g = (x) =>
      gw.whileLoop(
        ([, time]) => time.less(2),
        (state) => step(state)[0],
        [x, 0, 0],
      )[0];
    const slopes = (x) => [gw.grad(f)(x), ...[f, g].map((each) => gw.jvp(each, [x], [1]).tangent)];
    await expectValues(wrap(slopes)(gw.scalar(0)), [4, 4, 4]);
    const scaled = (x) => gw.scan(([y, a]) => [[y.mul(a), power(a)]], [x, 4], null, { length: 2 })[0][0];
    await expectValues(wrap(gw.grad(scaled))(gw.scalar(1)), 256);
  });

  test('a scan credits the variables that it reads, and may assign only others', async () => {
    const [w, last] = [gw.variable(2), gw.variable(1)];
    const gradientOf = (step) =>
      wrap(() => {
        const tape = new gw.GradientTape();
        return tape.gradient(
          tape.record(() => gw.scan(step, 1, null, { length: 3 })[0]),
          w,
        );
      });
    const f = gradientOf((x) => [x.mul(w)]);
    await expectValues([f(), w.assign(3), f()], [12, undefined, 27]);
    const noting = (x) =>
      gw.cond(
        true,
        () => (last.assign(last.add(x)), x.mul(w).mul(last)),
        () => x,
      );
    await expectValues([gradientOf((x) => [noting(x)])(), last], [27 * 2 * 8 * 152, 152]);
    const slope = wrap(
      (x) => gw.jvp((y) => gw.scan((h) => [noting(h)], y, null, { length: 2 })[0], [x], [1]).tangent,
    );
    last.assign(1);
    await expectValues([slope(gw.scalar(1)), last], [9 * 2 * 8, 8]);
    expectThrow(
      gradientOf((x) => (w.assignAdd(1), [x.mul(w)])),
      'UNIMPLEMENTED',
      /scan: .*variable that it assigns/,
    );
  });
});

const rnn = (options) => (scan) => (x) => {
  const step = ([h, count], row) => [
    [h.mul(x).add(row).tanh().dropout(0.25), count.add(1)],
    h.mul(row).mul(count),
  ];
  const [[last], hs] = scan(step, [x.cos(), int(0)], x.mul([[1], [-2], [0.5]]), options);
  return last.add(hs.mul([[1], [2], [3]]).sum(0));
};
const halved = gw.customGrad(
  (x, save) => (save([x]), { value: x.sin(), gradFunc: (dy, [y]) => dy.mul(y).div(2) }),
);
const plainCond = (holds) => (_, ifTrue, ifFalse) => (holds ? ifTrue() : ifFalse());

/** Each makes a function of one tensor from `scan` and `cond`, or from their meanings. */
const PROGRAMS = {
  'a recurrent network': rnn(),
  'one that runs backwards': (scan) => (x) =>
    scan((h, row) => [h.mul(row).add(x).sin(), h], x, gw.stack([x, x.neg(), x.cos()]), { reverse: true })[1]
      .mul([[1], [2], [3]])
      .sum(0),
  'scans in one another': (scan) => (x) =>
    scan((h) => [rnn()(scan)(h).mul(x).tanh()], x, null, { length: 2 })[0],
  'rules in a scan': (scan) => (x) =>
    scan((h) => [halved(gw.recompute((y) => y.dropout(0.25).add(x))(h))], x, null, { length: 2 })[0],
  'a recomputed scan': (scan) => gw.recompute(rnn()(scan)),
  'a jitted step': (scan) => (x) =>
    scan(
      gw.jit((h) => [h.mul(x).dropout(0.25).sin()]),
      x,
      null,
      { length: 2 },
    )[0],
  'a state that moves round': (scan) => (x) =>
    scan(([a, b, c]) => [[b, c, a.mul(a.cos())]], [x, gw.ones([4]), gw.ones([4])], null, { length: 3 })[0][0],
  'a scan of no turns': (scan) => (x) => scan((h) => [h.mul(x)], x.sin(), null, { length: 0 })[0],
  'a cond beside a branch of NaNs':
    (_, cond = plainCond(false)) =>
    (x) =>
      cond(
        x.max().greater(9),
        () => x.sub(9).sqrt(),
        () => x.sin().mul(x),
      ),
  'a scan in a cond':
    (scan, cond = plainCond(true)) =>
    (x) =>
      cond(
        x.max().less(9),
        () => rnn()(scan)(x),
        () => x,
      ),
  'a cond in a scan':
    (scan, cond = plainCond(true)) =>
    (x) =>
      scan(
        (h) => [
          cond(
            h.max().less(9),
            () => h.mul(x).dropout(0.25).sin(),
            () => x,
          ),
        ],
        x,
        null,
        { length: 2 },
      )[0],
};

describe.each(Object.entries(PROGRAMS))('%s', (_, program) => {
  test.each(Object.entries(DERIVATIVES))('%s equals that of plain loops', async (_, derive) => {
    const at = (f) => seeded(() => gw.tidy(() => f(gw.tensor([0.5, -1, 0.25, 1]))));
    const [f, expected] = [program(gw.scan, gw.cond), at(derive(program(unrolled)))];
    for (const g of [derive(f), gw.jit(derive(f)), derive(gw.jit(f))]) await expectSame(at(g), expected);
  });
});

test("a branch may take an outer tape's gradient, unless that would repeat a random op of its trace", async () => {
  const later = (f) => (x) => {
    const tape = new gw.GradientTape();
    tape.watch(x);
    const y = tape.record(() => f(x));
    return [
      y,
      gw.cond(
        true,
        () => tape.gradient(y, x),
        () => x,
      ),
    ];
  };
  const dropout = (x) => x.dropout(0.5);
  const repeating = [
    gw.recompute(dropout),
    gw.jit(gw.recompute(dropout)),
    (x) => gw.scan((h) => [dropout(h)], x, [0])[0],
  ];
  for (const f of [gw.jit(later(dropout)), ...repeating.map(later)]) await expectSame(...f(gw.ones([64])));
  for (const f of repeating)
    expectThrow(() => gw.jit(later(f))(gw.ones([64])), 'UNIMPLEMENTED', /Take the gradient first/);
});

test('bad states, slices, predicates and functions are refused by name', () => {
  const [same, keepGoing] = [(x) => [x], (x) => x.less(1)];
  for (const [call, message] of [
    [() => gw.scan(same, 0), /^scan: give either xs or a length/],
    [() => gw.scan(same, 0, null, { length: -1 }), /^scan: the length/],
    [() => gw.scan(same, 0, [gw.ones([2]), gw.ones([3])]), /^scan: the lengths \[2, 3\] differ/],
    [() => gw.scan(same, 0, gw.scalar(1)), /^scan: xs must have rank 1/],
    [() => gw.scan((x) => x, 0, [1]), /^scan: the step must return \[nextState, y\]/],
    [
      () => gw.scan((x) => [[x]], 0, [1]),
      /^scan: the next state must be nested as tensor, not as \[tensor\]/,
    ],
    [() => gw.scan((x) => [x.toInt()], 0, [1]), /^scan: .* must be float32 \[\], not int32 \[\]/],
    [() => gw.scan(async (x) => [x], 0, [1]), /^scan: .*returned a promise/],
    [() => gw.scan(same, 'zero', [1]), /^scan: .*"zero"/],
    [
      () =>
        gw.cond(
          1,
          () => 1,
          () => 2,
        ),
      /^cond: expected a bool/,
    ],
    [
      () =>
        gw.cond(
          [true, false],
          () => 1,
          () => 2,
        ),
      /^cond: .*one value, but has shape \[2\]/,
    ],
    [() => gw.cond(true, () => 1), /^cond: expected a function/],
    [
      () =>
        gw.cond(
          true,
          () => gw.ones([2]),
          () => gw.ones([3]),
        ),
      /^cond: .*second branch.*\[2\], not float32 \[3\]/,
    ],
    [
      () =>
        gw.whileLoop(
          (x) => x,
          (x) => x,
          0,
        ),
      /^whileLoop: expected a bool/,
    ],
    [() => gw.whileLoop(keepGoing, () => {}, 0), /^whileLoop: the next state must be nested/],
  ])
    expectThrow(call, 'INVALID_ARGUMENT', message);

  const variable = gw.variable(0);
  let cached;
  const lazy = () => (cached ??= gw.keep(variable.exp()));
  for (const [call, message] of [
    [
      () =>
        gw.whileLoop(
          (x) => (variable.assign(x), keepGoing(x)),
          (x) => x,
          1,
        ),
      /must not assign/,
    ],
    [() => gw.scan((x) => [x, x.item()], 0, [1]), /cannot be read while scan is traced/],
    [() => gw.scan((x) => [gw.variable(x)], 0, [1]), /changes in each turn of scan/],
    [() => gw.cond(false, lazy, lazy), /from exp escaped from the trace of cond/],
  ])
    expectThrow(call, 'FAILED_PRECONDITION', message);
});

test('a loop that runs turns ahead gives the last true state, and no failure of a turn that was not needed', async () => {
  const values = gw.range(1, 41);
  const sumUpTo = (end) =>
    gw.whileLoop(
      ([i]) => i.less(end),
      ([i, total]) => [i.add(1), total.add(values.gather(i))],
      [gw.scalar(0, 'int32'), 0],
    )[1];
  for (const end of [0, 1, 2, 3, 7, 33, 40]) expect(await sumUpTo(end).item()).toBe((end * (end + 1)) / 2);
  await gw.sync();
  await expect(sumUpTo(41).item()).rejects.toThrow(/the index 40 is out of range/);
  await gw.sync();
});
