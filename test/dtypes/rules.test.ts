import * as gw from 'gradwire';
import { describe, expect, test, vi } from 'vitest';
import { costOf, onCpu, options, useEngine, withFreshEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';
import { DTYPES } from './support.js';

useEngine();

const of = (dtype, ...values) => gw.tensor(values, null, dtype);

describe('promotion', () => {
  // From the table in JAX's "Type promotion semantics".
  test.each([
    ['bool', 'uint8', 'uint8'],
    ['uint8', 'int8', 'int16'],
    ['uint16', 'int8', 'int32'],
    ['uint32', 'int16', 'int64'],
    ['uint8', 'uint64', 'uint64'],
    ['uint64', 'int8', 'float64'],
    ['int64', 'float16', 'float16'],
    ['uint32', 'bfloat16', 'bfloat16'],
    ['float16', 'bfloat16', 'float32'],
    ['int64', 'float32', 'float32'],
    ['float16', 'float64', 'float64'],
    ['bfloat16', 'complex64', 'complex64'],
  ])('%s and %s give %s', (a, b, wanted) => {
    expect([of(a, 1).add(of(b, 1)).dtype, of(b, 1).mul(of(a, 1)).dtype]).toEqual([wanted, wanted]);
  });

  test('a plain number takes the dtype beside it, if that can hold it', async () => {
    for (const dtype of DTYPES.slice(1)) expect(of(dtype, 1).mul(2).dtype).toBe(dtype);
    expect(await of('uint8', 10).sub(20).item()).toBe(246);
    expect(await of('uint8', 200).less(300).item()).toBe(1);
    expect(of('int64', 1).mul(0.5).dtype).toBe('float32');
    expect(
      await of('int64', 2n ** 62n)
        .add(2n ** 53n + 1n)
        .item(),
    ).toBe(2n ** 62n + 2n ** 53n + 1n);
    expect(
      await of('int64', 2n ** 62n + 1n, 2n ** 62n)
        .equal([2n ** 62n, 2n ** 62n])
        .array(),
    ).toEqual([0, 1]);
  });

  test('plain values beside float64 keep their digits', async () => {
    expect(await of('float64', 1).mul([0.1]).add(1e-12).item()).toBe(0.1 + 1e-12);
    expect(await gw.matMul([[0.1]], of('float64', [3])).item()).toBe(0.1 * 3);
  });

  test('a new dtype is had only by name', () => {
    const arrays = [Uint8Array.of(1), BigInt64Array.of(1n), Float64Array.of(1), [1n]];
    expect(arrays.map((each) => gw.tensor(each).dtype)).toEqual(['int32', 'int32', 'float32', 'float32']);
    expect([of('int64', 1).exp().dtype, of('uint8', 1).mean().dtype]).toEqual(['float32', 'float32']);
  });
});

describe('values in and out', () => {
  test('64-bit whole numbers are bigints', async () => {
    const most = 2n ** 64n - 1n;
    expect(await gw.fill([1, 2], most, 'uint64').array()).toEqual([[most, most]]);
    expect(await gw.range(2 ** 53 - 1, 2 ** 53 + 6, 3, 'int64').array()).toEqual(
      [-1n, 2n, 5n].map((each) => 2n ** 53n + each),
    );
    expect(await gw.zeros([0], 'uint64').min().item()).toBe(most);
    const buffer = gw.buffer([2], 'int64');
    buffer.set(-(2n ** 63n), 1);
    expect(await buffer.toTensor().array()).toEqual([0n, -(2n ** 63n)]);
  });

  test('a value that the dtype cannot hold is refused', () => {
    expectThrow(() => of('uint8', 1, 256), 'INVALID_ARGUMENT', /\[1\] is 256, which uint8 cannot hold/);
    expectThrow(() => of('uint64', -1n), 'INVALID_ARGUMENT', /uint64 cannot hold/);
    expectThrow(() => of('int64', 2 ** 63), 'INVALID_ARGUMENT', /int64 cannot hold/);
    expectThrow(() => of('int16', NaN), 'INVALID_ARGUMENT', /int16 cannot hold/);
  });

  test('a number is rounded to a half once', async () => {
    expect(await of('float16', 1 + 2 ** -11 + 2 ** -40, 65519.99, 65520, 2 ** -25, 1e-300).array()).toEqual([
      1 + 2 ** -10,
      65504,
      Infinity,
      0,
      0,
    ]);
    expect(await of('bfloat16', 1 + 2 ** -8 + 2 ** -40, -1e39).array()).toEqual([1 + 2 ** -7, -Infinity]);
  });

  test('the parts of complex numbers alternate', async () => {
    const z = gw.complex([1, 3], [2, -4]);
    expect([await z.array(), await z.sum().item()]).toEqual([[1, 2, 3, -4], [4, -2]]); // prettier-ignore
    expect(
      await gw
        .tensor(await z.data(), z.shape, 'complex64')
        .equal(z)
        .array(),
    ).toEqual([1, 1]);
    expect(await of('complex64', 5, 6).array()).toEqual([5, 0, 6, 0]);
  });

  test('print shows each kind', async () => {
    using log = vi.spyOn(console, 'log').mockImplementation(() => {});
    for (const x of [gw.complex([1], -0.5), of('uint64', 2n ** 64n - 1n), of('float64', 0.1 + 0.2)])
      await x.print();
    expect(log.mock.calls.flat()).toEqual(
      ['[1-0.5j]', '[18446744073709551615]', '[0.30000000000000004]'].map((text) => `Tensor\n${text}`),
    );
  });

  test.each(DTYPES.filter((dtype) => !['bool', 'complex64'].includes(dtype)))(
    'random %s stays in its range',
    async (dtype) => {
      const values = Array.from(await gw.randomUniform([4000], 3, 100, dtype, 1).data(), Number);
      expect([Math.floor(Math.min(...values)), Math.floor(Math.max(...values))]).toEqual([3, 99]);
      expect(gw.randomNormal([2], 9, 1, dtype).dtype).toBe(dtype);
    },
  );

  test('random 64-bit values use more than 32 bits', async () => {
    const wholes = await gw.randomUniform([50], -(2 ** 50), 2 ** 50, 'int64', 1).array();
    expect([
      wholes.some((x) => x > 2n ** 48n),
      wholes.some((x) => x < -(2n ** 48n)),
      wholes.some((x) => x % 2n),
    ]).toEqual([true, true, true]);
    expect((await gw.randomUniform([50], 0, 1, 'float64', 1).array()).some((x) => (x * 2 ** 40) % 1)).toBe(
      true,
    );
  });
});

describe('arithmetic', () => {
  test('each op rounds or wraps, fused or not', async () => {
    const f = (x, y) => [
      x.add(1e-4).sub(x),
      y.add(100).rightShift(1),
      x.toFloat().add(1e-4).cast('float16').toFloat(),
    ];
    for (const passes of [true, false]) {
      const results = gw.jit(f, { passes })(of('float16', 1, 1), of('uint8', 200, 200));
      expect(await Promise.all(results.map((each) => each.array()))).toEqual([[0, 0], [22, 22], [1, 1]]); // prettier-ignore
    }
  });

  test('sums of halves do not overflow or stall on the way', async () => {
    const x = gw.fill([5000], 300, 'float16');
    const results = [
      x.mean(),
      x.norm(),
      gw.moments(x).variance,
      x.div(300).sum(),
      x.dot(x.mul(gw.range(0, 5000, 1, 'int32').mod(2).mul(2).sub(1))),
    ];
    expect(await gw.stack(results).array()).toEqual([300, 21216, 0, 5000, 0]);
  });

  test.each(['int64', 'uint32', 'float64', 'complex64'])(
    'long sums, scans and scatters of %s',
    async (dtype) => {
      const [count, unit] = [70_001, dtype === 'int64' ? 2 ** 31 + 1 : 3];
      const x = gw.ones([count], dtype).mul(gw.tensor([unit], [], dtype));
      const ids = gw.range(0, count, 1, 'int32').minimum(1);
      const totals = [
        x.sum(),
        x.cumsum().gather(count - 1),
        x.unsortedSegmentSum(ids, 2).gather(1).add(unit),
      ];
      expect(
        await gw
          .stack(totals)
          .equal(count * unit)
          .array(),
      ).toEqual([1, 1, 1]);
    },
  );

  test('a wide index that is out of range stays so', async () => {
    expect(await gw.gather([5, 6], of('uint64', 1n, 0n)).array()).toEqual([6, 5]);
    for (const index of [of('int64', 2n ** 32n + 1n), of('int64', -(2n ** 32n)), of('uint32', 2 ** 32 - 1)])
      await expectRejection(gw.gather([5, 6], index).data(), 'INVALID_ARGUMENT', /out of range/);
  });

  test('a division by zero and a value that is not finite are late failures', async () => {
    await expectRejection(
      of('uint8', 1, 2)
        .mod(of('uint8', 1, 0))
        .data(),
      'INVALID_ARGUMENT',
      /uint8 division by zero/,
    );
    for (const x of [
      of('float16', 1, 7e4),
      of('float64', 1e300, Infinity),
      gw.complex([1, 2], [0, Infinity]),
    ])
      await expectRejection(x.checkNumerics('x').data(), 'INVALID_ARGUMENT', /x: found Infinity/);
    expect(await of('float64', 1e300).checkNumerics().item()).toBe(1e300);
  });

  test('bitwise ops take plain numbers and bools', async () => {
    expect(await gw.bitwiseAnd([12, 10], 6).array()).toEqual([4, 2]);
    expect(await of('uint8', 1).bitwiseOr([128]).bitwiseNot().item()).toBe(126);
    expect(await gw.bitwiseXor([true, true], [true, false]).array()).toEqual([0, 1]);
  });

  test('an op refuses a dtype for which it has no meaning', () => {
    const z = gw.complex([[1, 2]], 3);
    for (const name of [
      'max',
      'argMax',
      'sort',
      'floor',
      'relu',
      'softmax',
      'erf',
      'gelu',
      'layerNorm',
      'moments',
    ])
      expectThrow(() => gw[name](z), 'INVALID_ARGUMENT', new RegExp(`^${name}: it does not take complex64`));
    expectThrow(() => z.less(z), 'INVALID_ARGUMENT', /^less: it does not take complex64/);
    expectThrow(
      () => of('float16', 1).leftShift(1),
      'INVALID_ARGUMENT',
      /^leftShift: it does not take float16/,
    );
  });

  test('erfc keeps its digits in the tail', async () => {
    // From Python's math.erfc.
    const wanted = [1.9953222650189528, 0.4795001221869535, 1.5374597944280351e-12, 4.13703174651381e-37];
    await expectClose(gw.erfc([-2, 0.5, 5, 9]).div(wanted), [1, 1, 1, 1], 2e-5);
  });
});

describe('gradients', () => {
  test.each(['float16', 'bfloat16', 'float64', 'complex64'])(
    'of %s have that dtype, in both modes and at second order',
    async (dtype) => {
      const f = (x) => x.mul(x).mul(x).toFloat().mul([2]).sum();
      const x = of(dtype, 3);
      const [first, second] = [gw.grad(f)(x), gw.grad((each) => gw.grad(f)(each).real())(x)];
      expect([first.dtype, second.dtype]).toEqual([dtype, dtype]);
      const { tangent } = gw.jvp(f, [x], [[0.5]]);
      expect(await gw.concat([first.toFloat(), second.toFloat(), tangent.flatten()]).array()).toEqual([
        54, 36, 27,
      ]);
    },
  );

  test.each(['asin', 'acos', 'atan', 'sign', 'abs', 'cumprod', 'norm', 'exp'])(
    'of the complex %s agree with differences, and with forward mode',
    async (name) => {
      const [z, direction] = [1, 3].map((seed) =>
        gw.complex(noise([4], seed).tensor, noise([4], seed + 1).tensor),
      );
      expect(await gw.checkGradients(gw[name], [z])).toMatchObject({ ok: true });
      expect(await gw.checkGradients(gw.grad(gw[name]), [z])).toMatchObject({ ok: true });
      const along = gw.grad(gw[name])(z).conj().mul(direction).real().sum();
      await expectClose(gw.jvp(gw[name], [z], [direction]).tangent.real().sum(), await along.data());
    },
  );

  test('of a complex convolution agree with differences', async () => {
    const [x, filter] = [[3, 3, 2], [2, 2, 2, 1]].map((shape) => gw.complex(noise(shape).tensor, noise(shape, 2).tensor)); // prettier-ignore
    expect(await gw.checkGradients((a, b) => a.conv2d(b, 1, 'same'), [x, filter])).toMatchObject({
      ok: true,
    });
  });

  test('are checked to the digits of float64', async () => {
    const nearlyRight = gw.customGrad((x) => ({ value: x.mul(2), gradFunc: (dy) => dy.mul(2.00001) }));
    const check = (f) => gw.checkGradients(f, [of('float64', 0.3, 2)], { tolerance: 1e-8 });
    expect([(await check(gw.sin)).ok, (await check(nearlyRight)).ok]).toEqual([true, false]);
  });
});

describe('products of narrow operands', () => {
  const rounded = (shape, dtype, seed) => {
    const narrow = noise(shape, seed).tensor.mul(100).cast(dtype);
    return narrow.data().then((data) => [gw.tensor(data, shape, dtype), gw.tensor(data, shape, 'float32')]);
  };

  test.each([
    ['float16', 1, 64, 24, false],
    ['float16', 2, 2051, 7, true],
    ['bfloat16', 1, 67, 1030, false],
    ['float16', 36, 260, 40, true],
    ['float16', 33, 35, 37, false],
    ['int8', 20, 32, 1, false],
    ['uint8', 9, 8, 12, true],
  ])('%s of %i x %i x %i, transposed %s', async (dtype, rows, depth, columns, transposeB) => {
    const [[a, wideA], [b, wideB]] = await Promise.all([
      rounded([rows, depth], dtype, 1),
      rounded(transposeB ? [columns, depth] : [depth, columns], dtype, 2),
    ]);
    const product = (x, y) => gw.tidy(() => x.toFloat().matMul(y.toFloat(), false, transposeB));
    await expectClose(product(a, b), await product(wideA, wideB).data(), 1e-6);
  });

  test.each([
    [3, 3, 4, 8],
    [3, 3, 1, 4],
    [2, 2, 2, 6],
  ])('a convolution and its gradients, with the filter %i %i %i %i', async (...shape) => {
    // prettier-ignore
    const [[x, wideX], [filter, wideFilter]] = await Promise.all([rounded([2, 7, 6, 4], 'bfloat16', 1), rounded(shape, 'bfloat16', 2)]);
    const run = gw.valueAndGrads((a, b) => a.conv2d(b, 2, 'same'));
    const [narrow, wide] = [run([x, filter]), run([wideX, wideFilter])].map(({ value, grads }) => [
      value,
      ...grads,
    ]);
    for (const [i, result] of narrow.entries()) await expectClose(result, await wide[i].data(), 2 ** -8);
  });

  test('float64 keeps its digits over several tiles', async () => {
    const [rows, depth, columns] = [131, 300, 133];
    const [a, b] = [rows * depth, depth * columns].map((size) =>
      Float64Array.from(range(size), (i) => Math.sin(i)),
    );
    const entry = (i) =>
      range(depth).reduce(
        (sum, k) => sum + a[Math.floor(i / columns) * depth + k] * b[k * columns + (i % columns)],
        0,
      );
    const product = gw.tensor(a, [rows, depth], 'float64').matMul(gw.tensor(b, [depth, columns], 'float64'));
    await expectClose(product, range(rows * columns).map(entry), 1e-12);
  });
});

test.each([37, 64, 140_001])('rows of %i halves are normalised in float32', async (length) => {
  const x = noise([3, length]).tensor.mul(4).cast('float16');
  for (const name of ['logSoftmax', 'layerNorm'])
    await expectClose(gw[name](x), await gw[name](x.toFloat()).data(), 2 ** -10);
});

describe('memory', () => {
  test('counts the bytes that are stored', () => {
    const bytes = DTYPES.map((dtype) => {
      const before = gw.memory().numBytes;
      using x = gw.ones([10], dtype);
      return (gw.memory().numBytes - before) / x.size;
    });
    expect(bytes).toEqual([1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8]);
  });

  test('a half weight is never widened, for a product or its gradient', () =>
    withFreshEngine({}, async () => {
      const stored = gw.variable(
        gw.tensor(new Float32Array(2 ** 20).fill(0.5), [1024, 1024], 'float16'),
        false,
      );
      const x = noise([8, 1024]).tensor;
      const loss = (each) => each.matMul(stored).matMul(stored.toFloat().transpose()).sum();
      await gw.read(() => [gw.grad(loss)(x), gw.jit(gw.grad(loss))(x), loss(x.slice(0, 1))]);
      expect((await gw.stats()).peakDeviceBytes).toBeLessThan(2 * stored.size * 2);
    }));

  test('a chain of ops on halves is one dispatch', async () => {
    const x = gw.tensor(range(1000), null, 'float16');
    const { dispatches } = await costOf(() => gw.read(() => x.mul(0.5).add(x).tanh().toFloat().greater(0.5)));
    expect(dispatches).toBe(1);
  });
});

describe('float64', () => {
  test('lives on the CPU, and meets tensors from the default device', async () => {
    const [x, y] = [
      gw.variable([1, 2]),
      gw.withDevice(options.device, () => gw.variable([1e-10, 0], true, 'y', 'float64')),
    ];
    const { value, grads } = gw.valueAndGrads((a, b) => a.add(b).sub(1).mul(a).sum())([x, y]);
    expect([y.device, value.device, ...grads.map(({ device }) => device)]).toEqual([
      'cpu',
      'cpu',
      options.device,
      'cpu',
    ]);
    expect(await value.item()).toBe(1 + 1e-10 - 1 + 2);
    y.assignAdd(x);
    expect(await y.array()).toEqual([1 + 1e-10, 2]);
    expectThrow(() => y.to('webgpu'), 'INVALID_ARGUMENT', /WebGPU has no float64/);
  });

  test('takes a branch or a loop to the CPU with it', async () => {
    const tiny = of('float64', 1e-10);
    const stretch = gw.jit((x) => tiny.add(1).sub(1).mul([1e10]).mul(x).toFloat());
    const inBranch = (x) =>
      gw.cond(
        x.sum().greater(0),
        () => tiny.add(1).sub(1).mul(x).mul(1e10).toFloat(),
        () => x,
      );
    const inScan = (x) => gw.scan((state) => [stretch(state).mul(2)], x, null, { length: 3 })[0];
    const x = gw.tensor([3]);
    await expectClose(
      gw.concat([inBranch(x), gw.grad(inBranch)(x), gw.jit(inScan)(x), gw.grad(inScan)(x)]),
      [3, 1, 24, 8],
      1e-4,
    );
    const [count] = gw.whileLoop(
      ([, rest]) => rest.add(1).greater(1),
      ([n, rest]) => [n.add(1), rest.div(2)],
      [0, of('float64', 1)],
    );
    expect(await count.item()).toBe(53);
  });

  test('floors the rounded quotient, as TensorFlow does', async () => {
    expect(
      await of('float64', 1, 1)
        .floorDiv(of('float64', 1e-5, 0.1))
        .array(),
    ).toEqual([99999, 10]);
  });

  test.skipIf(onCpu)('needs no leave from the policy on mixed devices', () =>
    withFreshEngine({ mixedDevices: 'refuse' }, async () => {
      expect(await gw.tensor([1, 2]).cast('float64').add(1e-10).sum().item()).toBe(1 + 1e-10 + (2 + 1e-10));
      expect(await gw.tensor([1, 2]).add(of('float64', 1)).array()).toEqual([2, 3]);
      // This op has no float64 kernel, so each op of its composite meets the labels.
      const loss = gw.sparseSoftmaxCrossEntropyWithLogits(
        of('int32', 1),
        of('float64', 0, 0).reshape([1, 2]),
      );
      expect(await loss.item()).toBeCloseTo(Math.LN2, 14);
    }),
  );

  test('can be made before the engine has chosen its device', async () => {
    await gw.shutdown();
    expect(
      await of('float64', 1, 2)
        .add(1e-10)
        .sub(gw.tensor([1, 2]))
        .array(),
    ).toEqual([1 + 1e-10 - 1, 2 + 1e-10 - 2]);
    await gw.shutdown();
  });
});
