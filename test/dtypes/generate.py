"""Writes cases.json.gz: what NumPy gives for each dtype, edges included, and TensorFlow's complex gradients.

    python generate.py

It needs numpy, ml_dtypes and tensorflow. Floats are computed in doubles and then rounded once.
"""

import base64
import gzip
import json
import math
import pathlib

import ml_dtypes
import numpy as np
import tensorflow as tf

np.seterr(all='ignore')
rng = np.random.default_rng(17)

INTEGERS = ['int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64']
FLOATS = ['float16', 'bfloat16', 'float64']
ALL = ['bool', *INTEGERS, *FLOATS, 'float32', 'complex64']

groups = []


def stored(array):
    array = np.asarray(array)
    return {'dtype': array.dtype.name, 'shape': array.shape, 'bytes': base64.b64encode(array.tobytes()).decode()}


def group(name, inputs):
    """Gives the function that adds a check of an op on the first `count` inputs."""
    checks = []
    groups.append({'name': name, 'inputs': [stored(x) for x in inputs], 'checks': checks})

    def check(op, count, expected, *args, exact=True, gradients=None):
        checks.append({'op': op, 'count': count, 'args': args, 'exact': exact, 'expected': stored(expected)})
        if gradients:
            checks[-1]['gradients'] = [stored(each) for each in gradients]

    return check


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def edges(dtype):
    if dtype == 'bool':
        return np.array([False, True])
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        near = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 100, 255, 65535, 2**24 + 1, 2**31, 2**32 - 1, 2**32, 2**53 + 1]
        near += [-1, -2, -7, -(2**31) - 1, 2**40 + 2**16, 2**40 + 2**16 + 1, info.min, info.min + 1, info.max]
        return np.array([x for x in near if info.min <= x <= info.max] + [info.max // 3], dtype)
    if dtype == 'complex64':
        return np.array([0, 1, -1.5, 2j, 3 - 4j, -300.25 + 1j, 1e-3 + 1e-4j, 1e12 - 1e11j], dtype)
    info = ml_dtypes.finfo(np.dtype(dtype))
    near = [0, -0.0, 1, -1, 0.5, 2.5, -3.5, 0.1, -0.7, 7.3, 127.9, -129, 300, 65504, 1e-5, 6e-8, np.inf, -np.inf, np.nan]
    wide = [3e9, -3e9, 1e19, -1e19, 2e19] if dtype != 'float16' else []
    return np.array([*near, *wide, float(info.max), 1 + float(info.eps)]).astype(dtype)


def rounded(values, dtype):
    """ml_dtypes rounds a double to float32 first, so the nearest bfloat16 is found here."""
    values = np.asarray(values)
    if dtype == 'bfloat16':
        unit = 2.0 ** (np.maximum(np.frexp(values)[1], -125) - 8)
        values = np.where(np.isfinite(values), np.rint(values / unit) * unit, values)
    return values.astype(dtype)


def integer_cases(dtype):
    a, b = pairs(edges(dtype))
    check = group(f'{dtype} elementwise', [a, b])
    for op, f in dict(neg=np.negative, abs=np.abs, sign=np.sign, square=np.square, bitwiseNot=np.invert).items():
        check(op, 1, f(a))
    check('relu', 1, np.maximum(a, 0))
    for op, f in dict(
        add=np.add, sub=np.subtract, mul=np.multiply, maximum=np.maximum, minimum=np.minimum, equal=np.equal,
        less=np.less, lessEqual=np.less_equal, bitwiseAnd=np.bitwise_and, bitwiseOr=np.bitwise_or,
        bitwiseXor=np.bitwise_xor, leftShift=np.left_shift, rightShift=np.right_shift,
    ).items():
        check(op, 2, f(a, b))
    check = group(f'{dtype} division', [a[b != 0], b[b != 0]])
    check('floorDiv', 2, a[b != 0] // b[b != 0])
    check('mod', 2, a[b != 0] % b[b != 0])
    group(f'{dtype} power', [a[b >= 0], b[b >= 0]])('pow', 2, np.power(a[b >= 0], b[b >= 0]))

    x = rng.choice(edges(dtype), [5, 67]) | np.array(1, dtype)
    check = group(f'{dtype} folds', [x, x.T.copy()])
    order_cases(check, x)
    for axis in [0, 1]:
        check('sum', 1, x.sum(axis, dtype), axis)
        check('prod', 1, x.prod(axis, dtype), axis)
        check('cumsum', 1, x.cumsum(axis, dtype), axis)
    check('cumprod', 1, x.cumprod(1, dtype), 1)
    check('matMul', 2, x @ x.T)


def order_cases(check, x):
    keys = x if x.dtype.name in INTEGERS else x.astype('float64')
    for axis in [0, 1]:
        check('max', 1, keys.max(axis).astype(x.dtype), axis)
        check('argMin', 1, np.nanargmin(keys, axis).astype('int32'), axis)
    check('min', 1, keys.min(1).astype(x.dtype), 1)
    check('argMax', 1, np.nanargmax(keys, 1).astype('int32'), 1)
    check('argSort', 1, np.argsort(keys, kind='stable').astype('int32'))
    backwards = x.shape[1] - 1 - np.argsort(keys[:, ::-1], kind='stable')[:, ::-1]
    check('argSort', 1, backwards.astype('int32'), {'descending': True})


FUNCTIONS = dict(
    exp=np.exp, expm1=np.expm1, log=np.log, log1p=np.log1p, sqrt=np.sqrt, rsqrt=lambda x: 1 / np.sqrt(x), sin=np.sin,
    cos=np.cos, tan=np.tan, asin=np.arcsin, acos=np.arccos, atan=np.arctan, sinh=np.sinh, cosh=np.cosh, tanh=np.tanh,
    asinh=np.arcsinh, acosh=np.arccosh, atanh=np.arctanh, sigmoid=lambda x: 1 / (1 + np.exp(-x)), reciprocal=lambda x: 1 / x,
)


def float_cases(dtype):
    x = np.concatenate([edges(dtype), np.linspace(-6, 27, 100).astype(dtype), rng.uniform(-1, 1, 20).astype(dtype)])
    check = group(f'{dtype} functions', [x])
    wide = x.astype('float64')
    more = dict(erf=np.vectorize(math.erf), erfc=np.vectorize(math.erfc), softplus=lambda x: np.logaddexp(0, x))
    for op, f in {**FUNCTIONS, **more}.items():
        check(op, 1, rounded(f(wide), dtype), exact=False)
    for op, f in dict(neg=np.negative, abs=np.abs, sign=np.sign, floor=np.floor, ceil=np.ceil, round=np.rint).items():
        check(op, 1, f(wide).astype(dtype))
    check('isFinite', 1, np.isfinite(wide))

    a, b = pairs(edges(dtype))
    check = group(f'{dtype} elementwise', [a, b])
    a, b = a.astype('float64'), b.astype('float64')
    for op, f in dict(add=np.add, sub=np.subtract, mul=np.multiply, div=np.divide, maximum=np.maximum, mod=np.mod).items():
        check(op, 2, rounded(f(a, b), dtype))
    for op, f in dict(pow=np.power, atan2=np.arctan2).items():
        check(op, 2, rounded(f(a, b), dtype), exact=False)
    for op, f in dict(equal=np.equal, less=np.less, lessEqual=np.less_equal).items():
        check(op, 2, f(a, b))

    x = rng.choice(edges(dtype)[~np.isnan(edges(dtype))], [5, 67])
    x[2, 3] = np.nan
    order_cases(group(f'{dtype} order', [x]), x)

    x = rng.uniform(0.5, 1.5, [3, 700]).astype(dtype)
    check = group(f'{dtype} folds', [x, x.T.copy()])
    wide = x.astype('float64')
    check('sum', 1, rounded(wide.sum(), dtype), exact=False)
    check('mean', 1, rounded(wide.mean(1), dtype), 1, exact=False)
    check('prod', 1, rounded(wide.prod(0), dtype), 0, exact=False)
    check('cumsum', 1, rounded(wide.cumsum(1), dtype), 1, exact=False)
    check('softmax', 1, rounded(np.exp(wide) / np.exp(wide).sum(1, keepdims=True), dtype), exact=False)
    check('matMul', 2, rounded(wide @ wide.T, dtype), exact=False)


def cast(values, dtype):
    """NumPy leaves open what a float gives that an integer cannot hold. Gradwire clamps it, as JAX does."""
    if dtype == 'bool':
        return values != 0
    if values.dtype.kind == 'c' and dtype != 'complex64':
        values = values.real
    if values.dtype.kind in 'biuc':
        return values.astype(dtype)
    values = values.astype('float64')
    if dtype not in INTEGERS:
        return rounded(values, dtype)
    info = np.iinfo(dtype)
    return np.array([0 if x != x else int(min(max(x, info.min), info.max)) for x in values.tolist()], dtype)


def cast_cases(source):
    x = edges(source)
    if source in ['float32', 'float64']:
        # The ties of both halves, and their nearest neighbours.
        ties = np.array([1 + 2**-11, 1 + 3 * 2**-11, 65520, 2**-25, 3 * 2**-25, 2**-14 - 2**-25, 1 + 2**-8, 1 + 3 * 2**-8], source)
        x = np.concatenate([x, ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    check = group(f'{source} casts', [x])
    for dtype in ALL:
        check('cast', 1, cast(x, dtype), dtype)


def complex_noise(*shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype('complex64')


def complex_cases():
    on_cuts = [complex(x, y) for x in [-2, 2, -0.5] for y in [0.0, -0.0]] + [complex(x, y) for x in [0.0, -0.0] for y in [-2, 2]]
    z = np.concatenate([np.array([*on_cuts, 1e-5 - 2e-5j, 30 + 1j, -30 - 2j, 0.3 + 25j], 'complex64'), complex_noise(30)])
    check = group('complex64 functions', [z])
    wide = z.astype('complex128')
    for op, f in {**FUNCTIONS, 'sign': lambda z: z / abs(z), 'conj': np.conj, 'neg': np.negative}.items():
        check(op, 1, f(wide).astype('complex64'), exact=False)
    for op, f in dict(abs=np.abs, angle=np.angle, real=np.real, imag=np.imag).items():
        check(op, 1, f(wide).astype('float32'), exact=False)

    a, b = pairs(np.array([1, -1.5, 2j, 3 - 4j, 1e-20 + 1e-21j, 1e18 - 1e17j], 'complex64'))
    check = group('complex64 elementwise', [a, b])
    check('equal', 2, a == b)
    for op, f in dict(add=np.add, sub=np.subtract, div=np.divide).items():
        check(op, 2, f(a.astype('complex128'), b).astype('complex64'), exact=False)

    # TensorFlow's gradients of the real part of the sum.
    inputs = [complex_noise(4, 4), complex_noise(4, 4)]
    check = group('complex64 gradients', inputs)
    unary = 'exp expm1 log log1p sqrt rsqrt sin cos tan sinh cosh tanh asinh acosh atanh sigmoid square reciprocal abs conj real imag angle'
    ops = [(op, 1, getattr(tf.math, op), ()) for op in unary.split()]
    ops += [('mul', 2, tf.multiply, ()), ('div', 2, tf.divide, ()), ('pow', 2, tf.pow, ()), ('matMul', 2, tf.matmul, ())]
    ops += [('sum', 1, tf.reduce_sum, (1,)), ('mean', 1, tf.reduce_mean, (0,)), ('prod', 1, tf.reduce_prod, (1,))]
    ops += [('cumsum', 1, tf.cumsum, (1,)), ('euclideanNorm', 1, lambda x: tf.math.real(tf.norm(x)), ())]
    # TensorFlow's own rule for cumprod lacks the conjugates, so it is written out in products.
    ops += [('cumprod', 1, lambda x, _: tf.stack([tf.reduce_prod(x[: i + 1], 0) for i in range(4)]), (0,))]
    for op, count, f, args in ops:
        xs = [tf.constant(x, tf.complex128) for x in [each.astype('complex128') for each in inputs[:count]]]
        with tf.GradientTape() as tape:
            tape.watch(xs)
            y = f(*xs, *args)
        gradients = [g.numpy().astype('complex64') for g in tape.gradient(y, xs)]
        check(op, count, y.numpy().astype('complex64' if y.dtype.is_complex else 'float32'), *args, exact=False, gradients=gradients)


for name in INTEGERS:
    integer_cases(name)
for name in FLOATS:
    float_cases(name)
for name in ALL:
    cast_cases(name)
complex_cases()
pathlib.Path(__file__).with_name('cases.json.gz').write_bytes(gzip.compress(json.dumps(groups).encode(), mtime=0))
