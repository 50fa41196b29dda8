"""Writes graphs of every dtype, and what real TensorFlow 2.19 computes from them: python dtypes.py dtypes.gz

Each op of the tables is tried on each dtype, and is kept wherever TensorFlow has a CPU kernel for it.
"""

import sys

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from packing import Pack, files_of, frozen, web_files

raw, pack, rng = tf.raw_ops, Pack(), np.random.default_rng(0)
INTEGERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
FLOATS = "float16 bfloat16 float32 float64".split()
DTYPES = ["bool", *INTEGERS, *FLOATS, "complex64"]
NO_KERNEL = (tf.errors.NotFoundError, tf.errors.UnimplementedError, tf.errors.InvalidArgumentError, TypeError, ValueError)

# Grappler would compute some results by other ops than the graph names.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def array(values, dtype):
    return np.array(values, tf.as_dtype(dtype).as_numpy_dtype)


def long(values):
    return tf.constant(values, tf.int64)


def add(name, functions, *batches, exact=False, constants=False):
    """One GraphDef with an output for each function. With `constants`, the inputs are part of it, so the page folds it."""
    with tf.Graph().as_default() as graph:
        make = tf.constant if constants else lambda x: tf.compat.v1.placeholder(x.dtype, x.shape)
        inputs, outputs = [make(x) for x in batches[0]], {}
        for key, function in functions.items():
            outputs |= {f"{key}.{i}": tf.identity(y, f"{key}.{i}") for i, y in enumerate(tf.nest.flatten(function(*inputs)))}
    with tf.compat.v1.Session(graph=graph) as session:
        runs = [pack.run([] if constants else x, session.run(outputs, {} if constants else dict(zip(inputs, x)))) for x in batches]
    pack.add(name, {"graph.pb": graph.as_graph_def().SerializeToString()}, runs, options={"outputs": list(outputs)}, exact=exact)


def sweep(name, functions, inputs, **options):
    def has_kernel(function):
        try:
            with tf.Graph().as_default():
                function(*map(tf.constant, inputs))
            return all(y.dtype.name in DTYPES for y in tf.nest.flatten(function(*map(tf.constant, inputs))))
        except NO_KERNEL:
            return False

    kept = {key: function for key, function in functions.items() if has_kernel(function)}
    if kept:
        add(name, kept, inputs, **options)


def edges(dtype):
    """Two matrices. The second has no zero, nor a -1 below the lowest whole number, which would stop TensorFlow."""
    if dtype in INTEGERS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        a = [[10, high, low, 0], [high - 1, high // 3, -7 if low else 7, 100], [low + 1, 1, high // 2 + 1, -9 if low else 9]]
        b = [[20, high, 3, 5], [2, low or 1, 2, -3 if low else 65], [high, 1, 7, -4 if low else 31]]
        return [array(a, dtype), array(b, dtype)]
    if dtype == "bool":
        return [rng.normal(size=(3, 4)) > 0 for _ in "ab"]
    return [array(rng.normal(size=(3, 4)) * 2 + (1j * rng.normal(size=(3, 4)) if dtype == "complex64" else 0), dtype) for _ in "ab"]


def call(name, *inputs, **attrs):
    return getattr(raw, name)(**{arg.name: x for arg, x in zip(op_def_registry.get(name).input_arg, inputs)}, **attrs)


def each(names, arguments, **attrs):
    return {name: lambda a, b, name=name: call(name, *arguments(a, b), **attrs) for name in names.split()}


def image(x):
    return tf.reshape(x, [1, 3, 4, 1])


def filter_of(x):
    return tf.reshape(x[:2, :2], [2, 2, 1, 1])


ARITHMETIC = {
    **each("""Abs Ceil Floor Neg Relu Relu6 Rint Sign Square IsNan IsInf IsFinite Invert PopulationCount LogicalNot
              ZerosLike OnesLike Conj""", lambda a, b: [a]),
    **each("""AddV2 Sub Mul Div RealDiv TruncateDiv FloorDiv FloorMod Mod TruncateMod Maximum Minimum SquaredDifference Equal NotEqual
              Less LessEqual Greater GreaterEqual BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift LogicalAnd LogicalOr""", lambda a, b: [a, b]),
    **each("Sum Prod Mean Max Min All Any ArgMax ArgMin Cumsum Cumprod", lambda a, b: [a, long(1)]),
    # The raw op gives 0 for every whole number, so tf.round leaves those as they are.
    "Round": lambda a, b: tf.round(a),
    "Pow": lambda a, b: call("Pow", a, tf.cast(tf.constant([0, 1, 2, 3]), a.dtype)),
    "AddN": lambda a, b: tf.add_n([a, b, a]),
    "ClipByValue": lambda a, b: call("ClipByValue", a, tf.minimum(b[0, 3], b[0, 0]), tf.maximum(b[0, 3], b[0, 0])),
    "SelectV2": lambda a, b: tf.where([True, False, False, True], a, b),
}

FUNCTIONS = {
    **each("""Acos Acosh Asin Asinh Atan Atanh Cos Cosh Elu Erf Erfc Exp Expm1 Inv LeakyRelu L2Loss Log Log1p LogSoftmax Reciprocal Rsqrt Selu
              Sigmoid Sin Sinh Softmax Softplus Softsign Sqrt Tan Tanh Real Imag ComplexAbs Angle""", lambda a, b: [a]),
    **each("Atan2 DivNoNan MulNoNan Xdivy Xlogy Xlog1py Complex SoftmaxCrossEntropyWithLogits", lambda a, b: [a, b]),
    "SparseSoftmax": lambda a, b: call("SparseSoftmaxCrossEntropyWithLogits", a, long([3, 0, 1])),
    "LinSpace": lambda a, b: call("LinSpace", a[0, 0], b[0, 0], long(5)),
    "RFFT": lambda a, b: tf.signal.rfft(a, [6]) * 2,
    "AbsOfRFFT": lambda a, b: tf.abs(tf.signal.rfft(a, [6])),
    "HSV": lambda a, b: [call(name, tf.sigmoid(a[:, :3])) for name in ("RGBToHSV", "HSVToRGB")],
    **each("AdjustHue AdjustSaturation AdjustContrastv2", lambda a, b: [tf.sigmoid(a[None, :, :3]), 0.3]),
    "LRN": lambda a, b: tf.nn.lrn(a[None, None], 1),
    "AvgPool": lambda a, b: tf.nn.avg_pool2d(image(a), 2, 1, "SAME"),
    "FusedBatchNorm": lambda a, b: [
        call("FusedBatchNormV3", a[None, None], *tf.unstack(tf.cast(tf.concat([b, b[:1] ** 2], 0), tf.float32)), is_training=learns)[: 3 if learns else 1]
        for learns in (False, True)
    ],
}

PLACES = [[2, 1], [0, 3]]

ARRAYS = {
    "slices": lambda a, b: [tf.strided_slice(a, long([first]), long([last]), long([step])) for first, last, step in (
        (1, 2**40, 1), (-(2**63), 2**63 - 1, 2), (2**63 - 1, -(2**63), -1), (2**40, -(2**40), -2), (0, 2**32 + 1, 2**40))],
    "Slice": lambda a, b: tf.slice(a, long([1, 1]), long([-1, 2])),
    "joins": lambda a, b: [tf.stack([a, b], 1), tf.concat([a, b], long(1)), tf.split(a, long([1, -1]), 1), tf.unstack(b)],
    "Tile": lambda a, b: tf.tile(a, long([1, 2])),
    "Fill": lambda a, b: tf.fill(long([2]), a[0, 1]),
    "Roll": lambda a, b: tf.roll(a, long([-1]), long([1])),
    "ReverseV2": lambda a, b: tf.reverse(a, long([1])),
    "ReverseSequence": lambda a, b: tf.reverse_sequence(a, long([2, 4, 3]), 1),
    "ConjugateTranspose": lambda a, b: call("ConjugateTranspose", a, long([1, 0])),
    "PadV2": lambda a, b: call("PadV2", a, long([[1, 0], [0, 1]]), a[0, 1]),
    "MirrorPad": lambda a, b: tf.pad(a, long([[1, 0], [0, 1]]), "REFLECT"),
    "GatherV2": lambda a, b: tf.gather(a, long([3, 1]), axis=1),
    "GatherNd": lambda a, b: tf.gather_nd(a, long(PLACES)),
    "ScatterNd": lambda a, b: tf.scatter_nd(long(PLACES), a[0, :2], long([3, 4])),
    **each("TensorScatterUpdate TensorScatterAdd TensorScatterSub", lambda a, b: [a, long(PLACES), b[0, :2]]),
    "SparseToDense": lambda a, b: call("SparseToDense", long(PLACES[::-1]), long([3, 4]), a[0, :2], b[0, 1]),
    "OneHot": lambda a, b: call("OneHot", long([2, 2**32, -1]), 3, a[0, 1], b[0, 0]),
    "UnsortedSegmentSum": lambda a, b: tf.math.unsorted_segment_sum(a, long([1, 0, 1]), long(2)),
    "DenseBincount": lambda a, b: call("DenseBincount", long([1, 2**32, 1, 0]), long(3), a[0]),
    "Diag": lambda a, b: call("Diag", a[0]),
    "diagonals": lambda a, b: [tf.linalg.diag(a[0]), tf.linalg.diag_part(a), tf.linalg.set_diag(a, b[0, :3]), tf.linalg.band_part(a, long(0), long(1))],
    "TopKV2": lambda a, b: call("TopKV2", a, long(2), index_type=tf.int64),
    **each("LowerBound UpperBound", lambda a, b: [tf.math.top_k(a, 4)[0][:, ::-1], b], out_type=tf.int64),
    "Bucketize": lambda a, b: call("Bucketize", a, boundaries=[-1.0, 0.5, 10.0]),
    "sizes": lambda a, b: [tf.shape(a, tf.int64), tf.size(a, tf.int64), tf.shape_n([a, b[0]], tf.int64), tf.rank(a)],
    "list": lambda a, b: call("TensorListConcatV2", call("TensorListSetItem", call("TensorListReserve", [1, 4], 2, element_dtype=a.dtype), 1, a[:1]),
                              [1, 4], long([]), element_dtype=a.dtype),
    "MaxPool": lambda a, b: call("MaxPool", image(a), ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="SAME"),
    "patches": lambda a, b: tf.image.extract_patches(image(a), [1, 2, 2, 1], [1] * 4, [1] * 4, "SAME"),
    "nearest": lambda a, b: call("ResizeNearestNeighbor", image(a), [2, 5]),
}

# These get small whole numbers, since their kernels overflow in ways that TensorFlow does not define.
LAYERS = {
    "MatMul": lambda a, b: call("MatMul", a, b, transpose_a=True),
    "adjoints": lambda a, b: [call("BatchMatMulV2", a[None], b, adj_x=True), call("BatchMatMulV2", a[None], b, adj_y=True)],
    "BatchMatMulV3": lambda a, b: call("BatchMatMulV3", a, b, adj_y=True, Tout=tf.int32),
    "Einsum": lambda a, b: tf.einsum("ab,cb->ca", a, b),
    "BiasAdd": lambda a, b: tf.nn.bias_add(a, b[0]),
    "EuclideanNorm": lambda a, b: call("EuclideanNorm", a, 1),
    **each("Conv2D DepthwiseConv2dNative", lambda a, b: [image(a), filter_of(b)], strides=[1] * 4, padding="SAME"),
    "Conv2DBackpropInput": lambda a, b: [
        call("Conv2DBackpropInput", sizes, tf.reshape(b, [2, 2, 3, 1]), image(a), strides=[1, 2, 2, 1], padding="SAME") for sizes in ([5, 8], [1, 6, 7, 3])
    ],
    "Dilation2D": lambda a, b: call("Dilation2D", image(a), filter_of(b)[..., 0], strides=[1] * 4, rates=[1] * 4, padding="SAME"),
    **each("ResizeBilinear ResizeBicubic ResizeArea", lambda a, b: [image(a), [2, 5]]),
    "ScaleAndTranslate": lambda a, b: call("ScaleAndTranslate", image(a), [2, 5], [0.7, 1.2], [0.0, 0.0]),
    "CropAndResize": lambda a, b: call("CropAndResize", image(a), [[0.1, 0.2, 0.9, 1.1]], [0], [2, 3]),
    # The kernel blends in float32 whatever the dtype, so the pixels get few digits, which it does not round.
    "warps": lambda a, b: [call("ImageProjectiveTransformV3", image(tf.cast(tf.cast(a, tf.float16), a.dtype)), [[1, 0, 0.5, 0, 1, -0.75, 0, 0]], [3, 4], 2.5, interpolation=way) for way in ("NEAREST", "BILINEAR")],
}


def casts(dtype):
    def to(other):
        # C does not define what a negative float gives as uint32 or uint64.
        is_undefined = dtype not in INTEGERS + ["bool"] and other in ("uint32", "uint64")
        # From float64 to complex64, Truncate clears a bit of the exponent too, so that 300.5 becomes 128.
        ways = [False] if dtype in INTEGERS or (dtype, other) == ("float64", "complex64") else [False, True]
        return lambda a: [call("Cast", tf.cast(tf.abs(a), dtype) if is_undefined else a, DstT=other, Truncate=way) for way in ways]

    functions = {other: to(other) for other in DTYPES if other != dtype}
    functions |= {f"bits_{other}": lambda a, other=other: tf.bitcast(a, other) for other in ("uint8", "int32", "uint64") if dtype != "bool"}
    values = [300.5, -1.5, -200, 0, 1 + 2**-11 + 2**-40, 1 + 3 * 2**-11, 1.9999, 6e-8, 65519 if dtype == "float16" else 65520, 0.1, 1 + 2**-8, -0.75]
    if dtype in INTEGERS + ["bool"]:
        return functions, edges(dtype)[:1]
    return functions, [array(np.reshape(values, (3, 4)) + (1j if dtype == "complex64" else 0), dtype)]


def through_int64(x):
    """A known value of 64 bits is computed on the page, with all that leads to it."""
    return tf.cast(x, tf.int64)


def every_op():
    for dtype in DTYPES:
        inputs = edges(dtype)
        sweep(f"arithmetic on {dtype}", ARITHMETIC, inputs)
        if dtype in INTEGERS:
            sweep(f"arithmetic on constants of {dtype}", {key: lambda a, b, f=f: through_int64(f(a, b)) for key, f in ARITHMETIC.items()}, inputs, constants=True)
        sweep(f"arrays of {dtype}", ARRAYS, inputs)
        sweep(f"casts of {dtype}", *casts(dtype), exact=True)
        if dtype in FLOATS + ["complex64"]:
            sweep(f"functions of {dtype}", FUNCTIONS, inputs)
        small = [array(rng.integers(0 if dtype[0] == "u" else -5, 6, (3, 4)), dtype) for _ in "ab"]
        sweep(f"layers of {dtype}", LAYERS, small if dtype in INTEGERS else inputs)


def exact_answers():
    wide = [array([100000, 2 * 10**9, 2 * 10**9], "int64"), array([16777217], "int32"), array(1e-10, "float64"), array(5, "float32")]
    for constants in (False, True):
        add("exact answers" + " from constants" * constants, {
            "product": lambda n, m, d, x: n[0] * n[0] % 1000003,
            "sum": lambda n, m, d, x: tf.reduce_sum(n[1:]) + long(2**62 + 1),
            "mean": lambda n, m, d, x: [tf.reduce_mean(m), tf.reduce_mean(m[:0])],
            "double": lambda n, m, d, x: (1 + d) - 1,
            "half": lambda n, m, d, x: [tf.cast(tf.cast(x / 3, half), tf.float32) for half in FLOATS[:2]],
            "erfc": lambda n, m, d, x: tf.round(tf.math.erfc(x) * 1e16),
            "ranges": lambda n, m, d, x: [tf.range(long(2**62), 2**62 + 7, 3), tf.range(long(2**40), -(2**40), -(2**39) - 1), tf.range(0, 1, 0.1, tf.float64)],
            "padded": lambda n, m, d, x: tf.pad(n, [[1, 0]], constant_values=2**62 + 1),
            "picked": lambda n, m, d, x: tf.gather(long([1, 2**62 + 1]), 1) + n,
            "repeated": lambda n, m, d, x: [tf.constant(value, dtype, [300, 300])[7, :2] for value, dtype in ((2**62 + 1, "int64"), (1.5, "float16"), (1 + 2j, "complex64"))],
        }, wide, exact=True, constants=constants)

    def by_sizes(x):
        sizes = tf.shape(x, tf.int64)
        wrapped = tf.cast(tf.cast(sizes[0] - 259, tf.uint8), tf.int64) - 253
        wide = sizes[1] * 2**61 // 2**60 % 4
        half = tf.cast(tf.shape(x)[1] / 3, tf.int64)
        tf.debugging.assert_less(sizes, long(2**40))
        tiled = tf.tile(tf.reshape(x, [tf.reduce_prod(sizes) // wide, -1]), [wrapped, half])
        return {"y": tiled[: long(2**40)] / tf.cast(tf.size(x, tf.int64), tf.float32)}

    saved("int64 sizes", by_sizes, [tf.TensorSpec([None, None])], [[rng.normal(size=(2, 3)).astype(np.float32)]])


def stateless():
    r, shape = tf.random, [3, 7]
    for seed_type, seeds in (("int32", [[1, 2], [-1, -(2**31)]]), ("int64", [[2**63 - 1, -(2**40)]])):
        batches = [[array(seed, seed_type)] for seed in seeds]
        floats = FLOATS if seed_type == "int32" else ["float32"]
        bounds = {"int32": (-(2**31), 2**31 - 2), "int64": (-(2**62), 2**63 - 5)}
        add(f"uniform numbers from a seed of {seed_type}", {
            **{dtype: lambda seed, dtype=dtype: r.stateless_uniform(shape, seed, dtype=dtype) for dtype in floats},
            **{dtype: lambda seed, dtype=dtype: r.stateless_uniform(shape, seed, *bounds[dtype], dtype) for dtype in bounds},
            **{f"full_{dtype}": lambda seed, dtype=dtype: r.stateless_uniform(shape, seed, None, None, dtype) for dtype in ("int32", "int64", "uint32", "uint64")},
            "first": lambda seed: [call("StatelessRandomUniform", shape, seed), call("StatelessRandomUniformFullInt", shape, seed),
                                   call("StatelessRandomUniformInt", shape, seed, seed[0] % 3 - 5, 9)],
            "key": lambda seed: [call("StatelessRandomGetKeyCounter", seed), call("StatelessRandomGetKeyCounterAlg", seed), call("StatelessRandomGetAlg")],
            "philox": lambda seed: r.stateless_uniform(shape, seed, alg="philox"),
            "split": lambda seed: [r.split(seed, 3), r.fold_in(seed, 7)],
            "empty": lambda seed: r.stateless_uniform([0, 2], seed),
            "constant": lambda seed: r.stateless_uniform([], [3, -4]),
            "carry": lambda seed: call("StatelessRandomUniformV2", shape, tf.cast(seed[:1], tf.uint64), array([2**64 - 2, 2**32 - 1], "uint64"), 1),
        }, *batches, exact=True)
    add("normal numbers from a seed", {
        **{dtype: lambda seed, dtype=dtype: [f([67], seed, dtype=dtype) for f in (r.stateless_normal, r.stateless_truncated_normal)] for dtype in FLOATS},
        "first": lambda seed: [call(name, [67], seed) for name in ("StatelessRandomNormal", "StatelessTruncatedNormal")],
    }, [array([1, 2], "int32")], [array([-5, 0], "int32")])

    layer, x = keras.layers.Dropout(0.4, seed=1), np.ones((2, 9), np.float32)
    saved("Keras dropout, whose seed is a variable", lambda x: {"y": layer(x, training=True)}, [tf.TensorSpec([None, 9])], [[x]] * 3, [layer.seed_generator.state.value])


def saved(name, function, specs, batches, variables=()):
    module = tf.Module()
    module.all, module.serve = list(variables), tf.function(function, input_signature=specs)
    files = files_of(lambda path: tf.saved_model.save(module, path, module.serve))
    pack.add(name, files, [pack.run(x, module.serve(*x)) for x in batches])


def stored():
    values = {dtype: edges(dtype)[0] for dtype in DTYPES}
    variables = {dtype: tf.Variable(x, name=dtype, trainable=False) for dtype, x in values.items()}
    rows = [tf.TensorSpec([], tf.int64)], [[array(1, "int64")]]
    saved("variables of every dtype", lambda row: {dtype: v[row] for dtype, v in variables.items()}, *rows, variables.values())

    # The converter for TensorFlow.js stores each weight as 32 bits.
    weights = [x for dtype, x in values.items() if not dtype.endswith("64") or dtype == "complex64"] + [array([[5], [-7]], "int64"), array([1.5, 0.25], "float64")]
    graph, names = frozen(lambda row: [tf.gather(x, row) for x in weights], rows[0])
    pack.add("weights of every dtype, web", web_files(graph), [pack.run(rows[1][0], dict(zip(names, [x[1] for x in weights])))], exact=True)

    def loop(n):
        seen = tf.TensorArray(tf.int64, 4, element_shape=[])
        total, half, steps = tf.constant(0, tf.float64), tf.constant(1, tf.float16), 0
        while n < 2**60 and steps < 4:
            seen, n, total, half, steps = seen.write(steps, n), n * 100003, total + 1e-10, half * 3, steps + 1
        return {"seen": seen.stack(), "total": total, "half": tf.cond(n > 5, lambda: half, lambda: -half)}

    saved("a loop over wide and narrow values", loop, rows[0], [[array(n, "int64")] for n in (2**30, -3)])

    for policy in ("float16", "mixed_bfloat16", "float64"):
        keras.config.set_dtype_policy(policy)
        L = keras.layers
        model = keras.Sequential([L.Input((4, 4, 2)), L.Conv2D(3, 2, activation="relu"), L.BatchNormalization(), L.Reshape((3, 9)), L.GRU(3), L.LayerNormalization(), L.Dense(2)])
        x = array(rng.normal(size=(2, 4, 4, 2)), model.inputs[0].dtype)
        pack.add(f"a Keras model in {policy}", files_of(lambda path: model.export(path, verbose=False)), [pack.run([x], {"output_0": model(x)})])


keras.utils.set_random_seed(0)
for family in (every_op, exact_answers, stateless, stored):
    family()
pack.write(sys.argv[1])
