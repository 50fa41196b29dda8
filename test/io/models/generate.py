"""Writes models with real TensorFlow 2.19, and what they compute: python generate.py OUT_FILE FAMILY...

fixtures.gz holds the families layers, functions and version1. With --every-format, each model is also frozen and
converted for TensorFlow.js.
"""

import sys

import keras
import numpy as np
import tensorflow as tf

from packing import Pack, files_of, frozen, web_files

L, v1, raw = keras.layers, tf.compat.v1, tf.raw_ops
pack, rng = Pack(), np.random.default_rng(0)
ALL = ("saved", "frozen", "web")


def floats(*shape):
    return rng.normal(size=shape).astype(np.float32)


def ints(bound, *shape):
    return rng.integers(0, bound, shape).astype(np.int32)


def add(name, function, specs, batches, save, formats=("saved",), variables=None):
    """`function` gives a dict. The gradients are those of the sum of the squares of its floats, on the last batch."""
    results = [function(*map(tf.constant, inputs)) for inputs in batches]
    for kind in ALL if "--every-format" in sys.argv and formats else formats or ["saved"]:
        if kind == "saved":
            extras = {}
            if variables:
                with tf.GradientTape() as tape:
                    outputs = function(*map(tf.constant, batches[-1])).values()
                    loss = sum(tf.reduce_sum(y**2) for y in outputs if y.dtype == tf.float32)
                gradients = {key: tf.convert_to_tensor(g) for key, g in tape.gradient(loss, variables).items()}
                # A softmax ignores what is added to every key, so TensorFlow's gradient there is only rounding.
                exact = {key: tf.zeros_like(g) for key, g in gradients.items() if key.endswith("key/bias")}
                extras["gradients"] = pack.tensors({**gradients, **exact})
            pack.add(name, files_of(save), [pack.run(x, y) for x, y in zip(batches, results)], **extras)
            continue
        graph, names = frozen(function, specs, lower_control_flow=kind == "frozen")
        files = {"frozen.pb": graph.graph.as_graph_def().SerializeToString()} if kind == "frozen" else web_files(graph)
        runs = [pack.run(x, dict(zip(names, tf.nest.flatten(y)))) for x, y in zip(batches, results)]
        pack.add(f"{name}, {kind}", files, runs)


def perturb(model):
    for weight in model.weights:
        if any(word in weight.name for word in ("bias", "moving", "beta", "gamma", "alpha")):
            weight.assign(weight + rng.uniform(0.05, 0.3, weight.shape))


def keras_case(name, inputs, outputs, batches, formats=("saved",), gradients=False, prepare=perturb):
    model = keras.Model(inputs, outputs)
    prepare(model)
    specs = [tf.TensorSpec(x.shape, x.dtype) for x in tf.nest.flatten(inputs)]
    variables = {weight.path: weight.value for weight in model.trainable_weights} if gradients else None

    def function(*args):
        return model(list(args) if isinstance(inputs, list) else args[0])

    add(name, function, specs, batches, lambda path: model.export(path, verbose=False), formats, variables)


def side_by_side(name, shape, shapes, layers, **options):
    x = L.Input(shape)
    outputs = {f"{i}_{layer.name}": layer(x) for i, layer in enumerate(layers)}
    keras_case(name, x, outputs, [[floats(*each)] for each in shapes], **options)


def layers():
    side_by_side("1-D layers", (None, 4), [(1, 9, 4), (2, 12, 4)], [
        L.Conv1D(3, 3, padding="causal", dilation_rate=2), L.Conv1D(4, 2, strides=2, groups=2), L.Conv1DTranspose(2, 3, strides=2),
        L.DepthwiseConv1D(3, depth_multiplier=2), L.SeparableConv1D(3, 3, padding="same", dilation_rate=2), L.MaxPooling1D(3, 2, "same"),
        L.AveragePooling1D(2), L.GlobalMaxPooling1D(), L.GlobalAveragePooling1D(keepdims=True), L.UpSampling1D(3), L.Cropping1D((1, 2)),
        L.ZeroPadding1D((2, 1)), L.Dense(3), L.Permute((2, 1)), L.Reshape((-1, 2)), L.SpatialDropout1D(0.5), L.GaussianNoise(1.0),
    ], gradients=True)
    side_by_side("2-D layers", (None, None, 4), [(1, 7, 6, 4), (2, 6, 9, 4)], [
        L.Conv2D(3, 3, strides=2, padding="same", activation="relu"), L.Conv2D(2, (2, 3), dilation_rate=2), L.Conv2D(4, 3, groups=2),
        L.Conv2DTranspose(2, 3, strides=2, padding="same"), L.Conv2DTranspose(2, (3, 2), strides=(1, 2)),
        L.DepthwiseConv2D(3, strides=2, depth_multiplier=2), L.DepthwiseConv2D(2, dilation_rate=2, padding="same"), L.SeparableConv2D(3, 3),
        L.MaxPooling2D(3, 2, "same"), L.AveragePooling2D(3, 2, "same"), L.GlobalMaxPooling2D(), L.GlobalAveragePooling2D(),
        L.Cropping2D(((1, 0), (2, 1))), L.ZeroPadding2D(((0, 1), (1, 2))),
    ], gradients=True)
    side_by_side("3-D layers", (None, 4, 5, 2), [(1, 5, 4, 5, 2), (2, 4, 4, 5, 2)], [
        L.Conv3D(2, 2, strides=(2, 1, 2), padding="same"), L.Conv3D(2, 2, dilation_rate=2), L.Conv3DTranspose(1, 2, strides=(2, 1, 1)),
        L.MaxPooling3D(2), L.AveragePooling3D(3, 2, "same"), L.GlobalAveragePooling3D(), L.GlobalMaxPooling3D(),
        L.UpSampling3D((1, 2, 1)), L.Cropping3D(1), L.ZeroPadding3D((1, 0, 0)),
    ], gradients=True)
    first = {"data_format": "channels_first"}
    side_by_side("channels first", (3, 6, 6), [(2, 3, 6, 6)], [
        L.MaxPooling2D(**first), L.AveragePooling2D(2, **first), L.GlobalAveragePooling2D(**first), L.UpSampling2D(**first),
        L.BatchNormalization(axis=1), L.Flatten(**first), L.ZeroPadding2D(**first),
    ])
    side_by_side("normalisations", (3, 4), [(1, 3, 4), (3, 3, 4)], [
        L.BatchNormalization(), L.LayerNormalization(), L.LayerNormalization(axis=(1, 2)),
        L.GroupNormalization(2), L.UnitNormalization(), L.RMSNormalization(), L.SpectralNormalization(L.Dense(2)),
        L.Normalization(mean=[0, 1, 2, 3], variance=[1, 2, 3, 4]), L.EinsumDense("abc,cde->abde", (3, 2, 2), bias_axes="de"),
    ])
    names = [name for name in dir(keras.activations) if name[0] != "_" and name not in ("get", "serialize", "deserialize", "threshold")]
    side_by_side("activations", (6,), [(4, 6)], [L.Activation(getattr(keras.activations, name), name=f"the_{name}") for name in names] + [
        L.ReLU(2.0, 0.1, 0.5), L.LeakyReLU(0.3), L.PReLU(), L.ELU(0.5), L.Softmax(), L.RepeatVector(2), L.Identity(),
        L.Lambda(lambda x: keras.activations.gelu(x, approximate=True)),
    ])
    methods = ["bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"]
    side_by_side("preprocessing", (None, None, 3), [(1, 7, 6, 3), (1, 3, 4, 3)], [L.Resizing(4, 5, method) for method in methods] + [
        L.Resizing(3, 3, antialias=True), L.Resizing(2, 4, crop_to_aspect_ratio=True), L.Resizing(5, 3, pad_to_aspect_ratio=True),
        L.Rescaling(0.5, 1), L.Discretization([-1.0, 0.0, 0.5]),
    ])
    side_by_side("layers of one image size", (7, 6, 3), [(2, 7, 6, 3)], [
        L.CenterCrop(4, 3), L.CenterCrop(8, 4), L.Flatten(),
        L.UpSampling2D((2, 1)), L.UpSampling2D((1, 2), interpolation="bilinear"),
    ])

    augmentation = keras.Sequential([L.Input((7, 6, 3)), L.RandomFlip(), L.RandomRotation(0.1), L.RandomZoom(0.1), L.RandomTranslation(0.1, 0.1), L.RandomContrast(0.1), L.RandomCrop(4, 3)])
    grey = np.full((2, 7, 6, 3), 0.5, np.float32)
    keras_case("random augmentation of a plain image", augmentation.inputs[0], {"image": augmentation.outputs[0]}, [[grey]], formats=())

    side_by_side("spectrograms", (70,), [(2, 70)], [
        L.MelSpectrogram(32, 8, num_mel_bins=4, power_to_db=False), L.Lambda(lambda x: tf.abs(tf.signal.stft(x, 12, 8))),
        L.Lambda(lambda x: tf.math.imag(tf.signal.rfft(x, [15]))),
    ])

    ids = L.Input((3,), dtype="int64")
    outputs = {mode: L.CategoryEncoding(5, mode)(ids) for mode in ("one_hot", "multi_hot", "count")}
    outputs["lookup"] = L.IntegerLookup(vocabulary=[4, 1, 2])(ids)
    outputs["hot_lookup"] = L.IntegerLookup(vocabulary=[3, 0], output_mode="multi_hot")(ids)
    keras_case("categories", ids, outputs, [[ints(5, 4, 3).astype(np.int64)]], formats=())

    z, a = L.Input((3, 4), name="z"), L.Input((3, 4), name="a")
    merges = [L.Add(), L.Subtract(), L.Multiply(), L.Average(), L.Maximum(), L.Minimum(), L.Concatenate(1), L.Dot(2, normalize=True)]
    attentions = [L.Attention(use_scale=True), L.Attention(score_mode="concat"), L.AdditiveAttention()]
    outputs = {layer.name: layer([z, a]) for layer in merges + attentions}
    outputs["heads"] = L.MultiHeadAttention(2, 3)(z, a, use_causal_mask=True)
    outputs["groups"] = L.GroupQueryAttention(2, 4, 2)(z, a)
    keras_case("merging and attention", [z, a], outputs, [[floats(n, 3, 4), floats(n, 3, 4)] for n in (1, 2)], gradients=True)

    side_by_side("recurrent layers", (None, 3), [(1, 1, 3), (2, 5, 3)], [
        L.LSTM(2, return_sequences=True), L.GRU(2, go_backwards=True), L.GRU(2, reset_after=False), L.SimpleRNN(2),
        L.RNN([L.LSTMCell(2), L.GRUCell(2)]),
    ], gradients=True)
    side_by_side("an LSTM", (None, 3), [(1, 4, 3), (2, 3, 3)], [L.LSTM(2, return_sequences=True), L.SimpleRNN(2)], formats=ALL)
    side_by_side("layers over time", (3, 4, 4, 2), [(1, 3, 4, 4, 2), (2, 3, 4, 4, 2)], [
        L.ConvLSTM2D(2, 2, padding="same", return_sequences=True), L.TimeDistributed(L.Conv2D(2, 3)),
    ], gradients=True)

    tokens = L.Input((None,), dtype="int32")
    h = L.Embedding(9, 4, mask_zero=True)(tokens)
    outputs = {
        "both_ways": L.Bidirectional(L.LSTM(2, return_sequences=True))(h), "last": L.GRU(2)(h),
        "mean": L.GlobalAveragePooling1D()(h), "heads": L.MultiHeadAttention(2, 2)(h, h),
    }
    batches = [[np.array([[3, 1, 0]], np.int32)], [np.array([[4, 8, 2, 0, 0], [1, 2, 3, 4, 5]], np.int32)]]
    keras_case("masked text", tokens, outputs, batches, gradients=True)

    x = L.Input((8, 8, 3), name="image")
    h = L.ReLU(6.0)(L.BatchNormalization(name="norm")(L.Conv2D(4, 3, name="stem")(x)))
    h = L.PReLU(shared_axes=[1, 2], name="slope")(L.DepthwiseConv2D(3, name="depthwise")(h))
    h = L.Dense(6, activation="relu", name="features")(L.Flatten()(h))
    outputs = {"scores": L.Dense(3, activation="softmax", name="head")(h), "features": h}
    keras_case("a classifier", x, outputs, [[floats(n, 8, 8, 3)] for n in (1, 3)], formats=ALL, gradients=True)


def function_case(name, function, specs, batches, formats=("saved",), **variables):
    module = tf.Module()
    module.variables_by_name, module.serve = variables, tf.function(function, input_signature=specs)
    add(name, module.serve, specs, batches, lambda path: tf.saved_model.save(module, path, module.serve), formats, variables)


def listed(function):
    return lambda *args: {f"y{i}": y for i, y in enumerate(tf.nest.flatten(function(*args)))}


def spec(*shape, dtype="float32", name=None):
    return tf.TensorSpec(shape, dtype, name)


def functions():
    m, image = tf.math, tf.image
    function_case("arithmetic", listed(lambda x, n: [
        [f(x) for f in (m.abs, m.asinh, m.atan, m.ceil, m.cos, m.cosh, m.erf, m.erfc, m.exp, m.expm1, m.floor, m.negative, m.reciprocal,
                        m.rint, m.round, m.sign, m.sin, m.sinh, m.square, m.tan, m.is_nan, m.is_inf, m.is_finite, m.log_sigmoid, tf.nn.l2_loss)],
        [f(tf.sigmoid(x)) for f in (m.acos, m.asin, m.atanh, m.log, m.log1p, m.rsqrt, m.sqrt)], m.acosh(x * x + 1),
        [f(tf.nn.relu(x), x[::-1] ** 2 + 0.5) for f in (m.xlogy, m.xlog1py, m.xdivy, m.pow, m.atan2, m.squared_difference, m.multiply_no_nan)],
        [f(a, b) for a, b in ((x * 3, 0.75), (n, -3)) for f in (m.floordiv, m.floormod, tf.truncatediv, tf.truncatemod)],
        m.divide_no_nan(x, tf.nn.relu(x)), raw.Div(x=n, y=2), n / 2, tf.reduce_mean(n, 0), tf.clip_by_value(x, -0.5, 0.5),
        [f(n, n[::-1]) for f in (tf.bitwise.bitwise_and, tf.bitwise.bitwise_or, tf.bitwise.bitwise_xor, m.equal, m.not_equal, m.less_equal)],
        tf.bitwise.left_shift(n, n[::-1] % 5), tf.bitwise.right_shift(n * 99, n[::-1] % 32),
        m.logical_xor(x > 0, n >= 0), tf.cast(n * 50, tf.uint8), tf.cast(n * 50, tf.int8), tf.cast(x * 4, tf.int64), tf.cast(n, tf.bool),
        [f(x, 1, True) for f in (m.reduce_sum, m.reduce_prod, m.reduce_max, m.reduce_min, m.reduce_logsumexp, m.reduce_std, m.reduce_euclidean_norm)],
        tf.reduce_any(x > 1, 0), tf.reduce_all(x > -1), tf.reduce_sum(x, []), m.count_nonzero(n), tf.argmax(x, 1), tf.argmin(x, -2),
        tf.cumsum(x, 1, True, True), m.cumprod(x), m.top_k(x, 2), tf.sort(x), tf.argsort(x), tf.add_n([x, x, -x]), tf.norm(x, axis=1),
        tf.matmul(x, x, transpose_a=True), tf.matmul(x[None], x[:, None], adjoint_b=False, transpose_b=True), tf.tensordot(x, x, [[0], [0]]),
        tf.einsum("ab,cb->ca", x, x), tf.searchsorted(tf.sort(x), x * 0.5), v1.where(x[:, 0] > 0, x, -x), tf.nn.log_softmax(x, 0),
        m.unsorted_segment_sum(x, n % 3, 3), m.unsorted_segment_mean(x, n % 3, 3), m.bincount(n % 4, minlength=4, maxlength=4),
        tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(-x), x), tf.nn.sparse_softmax_cross_entropy_with_logits(n[:, 0] % 4, x),
        tf.cast(x, tf.float64) * 3, tf.cast(n, tf.float16) + np.float16(0.5), tf.cast(n, tf.int64) * [1, 2, 3, 4],
    ]), [spec(None, 4), spec(None, 4, dtype="int32")], [[floats(3, 4), ints(15, 3, 4) - 7]])

    function_case("arrays", listed(lambda x, at: [
        x[::-1, 1:, ::2], x[..., None, -1], x[None, -1, ..., 1:3], x[:, -5:9], x[:, 2:1], x[:, at[0, 0]], x[at[0, 1] - 2, ..., at[0, 0]],
        (lambda start: x[:, start : start + 2])(at[0, 0]),
        x[:, : tf.shape(x)[1] // 2], tf.slice(x, [0, at[0, 0], 1], [-1, 1, 2]), tf.strided_slice(x, np.array([0]), np.array([2**63 - 1])),
        tf.gather(x, at, axis=2), tf.gather(x, at, batch_dims=1), tf.gather(x, at, axis=-1, batch_dims=1), tf.gather_nd(x, at),
        tf.gather_nd(x, at, batch_dims=1), tf.scatter_nd(at, x[:, 0], [2, 2, 4]), tf.tensor_scatter_nd_add(x, at, x[:, 0]),
        tf.tensor_scatter_nd_sub(x, at, x[:, 0]), tf.tensor_scatter_nd_update(x, at[:1], x[:1, 0]), tf.one_hot(at, 3, 2.0, -1.0, axis=1),
        tf.split(x, 2, -1), tf.split(x, [1, -1], 1), tf.unstack(x, axis=2)[3], tf.stack([x, -x], -1), tf.concat([x, x[:, :1]], 1),
        tf.tile(x, [1, 2, 1]), tf.repeat(x, 2, 1), tf.reverse(x, [0, 2]), tf.roll(x, [1, -1], [1, 2]), tf.reverse_sequence(x, at[:, 0] + 2, 1),
        [tf.pad(x, [[0, 0], [1, 2], [2, 0]], mode, constant_values=3) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")],
        tf.pad(x, [[1, 0], [0, 0], [0, 0]], constant_values=x[0, 0, 0]), tf.transpose(x), tf.squeeze(x[:1, :, :1]), tf.broadcast_to(x[0], tf.shape(x)),
        tf.fill(tf.shape(x)[:2], x[0, 0, 0]), tf.zeros_like(at), tf.ones_like(x), tf.range(tf.size(x), 0, -5), tf.range(0.0, 0.9, 0.3), tf.rank(x),
        tf.linspace(0.0, x[0, 0, 0], tf.shape(x)[1]), tf.shape_n([x, x[0]]), tf.broadcast_dynamic_shape(tf.shape(x), [2, 1, 1, 1]), tf.identity_n([x, at]),
        tf.eye(tf.shape(x)[1], 4), tf.linalg.diag(x[0], k=-1), tf.linalg.diag_part(x, k=1), tf.linalg.band_part(x, 0, -1), tf.linalg.trace(x),
        tf.linalg.set_diag(x[:, :3], x[:, 0, :3]), tf.meshgrid(x[0, 0], x[0, :, 0]), tf.sequence_mask(at, 3), tf.stop_gradient(x),
        tf.ensure_shape(x, [None, None, 4]), tf.debugging.check_numerics(x, "x"), tf.reshape(x, tf.concat([[-1], tf.reverse(tf.shape(x), [0])[:2]], 0)),
        tf.zeros([300, 300])[:2, :2] + x[0, 0, 0], tf.signal.frame(x, 2, 1, axis=1),
        raw.SparseToDense(sparse_indices=at[:1], output_shape=[2, 3], sparse_values=x[0, 0, 0], default_value=7.0),
    ]), [spec(None, None, 4), spec(None, 2, dtype="int32")], [[floats(2, 3, 4), ints(2, 2, 2)], [floats(3, 5, 4), ints(2, 3, 2)]])

    filters, gains = floats(2, 2, 4, 2), floats(4, 4) ** 2
    methods = ["bilinear", "nearest", "bicubic", "area", "gaussian", "lanczos3", "mitchellcubic"]
    function_case("images", listed(lambda x: [
        [image.resize(x, [3, 7], method, antialias=smooth) for method in methods for smooth in (False, True)],
        [v1.image.resize(x, [7, 3], method, align_corners=corners) for method in range(4) for corners in (False, True)],
        image.resize(x, tf.cast(tf.cast(tf.shape(x)[1:3], tf.float32) * [0.5, 1.5], tf.int32)), image.resize_with_crop_or_pad(x, 3, 8),
        image.central_crop(x, 0.5), image.flip_left_right(x), image.rot90(x), image.per_image_standardization(x), image.sobel_edges(x),
        image.rgb_to_grayscale(x[..., :3]), image.crop_and_resize(x, [[0.1, 0.2, 0.9, 1.1]], [0], [2, 3]),
        image.extract_patches(x, [1, 2, 3, 1], [1, 2, 3, 1], [1] * 4, "VALID"), image.extract_patches(x, [1, 2, 2, 1], [1, 1, 2, 1], [1, 2, 1, 1], "SAME"),
        [raw.ImageProjectiveTransformV3(images=x, transforms=[[1.4, 0.5, -3.3, -0.4, 1.9, -1.2, 0.01, 0.02]], output_shape=[6, 7], fill_value=2.0, interpolation=way, fill_mode=mode)
         for way in ("NEAREST", "BILINEAR") for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")],
        [f(tf.sigmoid(x[..., :3])) for f in (image.rgb_to_hsv, image.hsv_to_rgb)],
        [f(tf.sigmoid(x[..., :3]), 0.3) for f in (image.adjust_hue, image.adjust_saturation, image.adjust_contrast)],
        tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x[:, :4, :4], 2), tf.nn.lrn(x, 1, 2.0, 0.5, 0.75),
        tf.nn.conv2d(x, filters, 2, [[0, 0], [1, 0], [2, 1], [0, 0]]), tf.nn.conv2d(x, filters, 1, "SAME", dilations=2), tf.nn.conv2d(x[None], filters, 1, "VALID"),
        tf.nn.atrous_conv2d_transpose(x[..., :2], filters, tf.shape(x), 2, "SAME"), tf.nn.max_pool2d(x, 2, 2, [[0, 0], [1, 1], [0, 1], [0, 0]]),
        tf.nn.pool(x, [2, 2], "AVG", dilations=[2, 2]), tf.nn.dilation2d(x, filters[..., 0], [1] * 4, "SAME", "NHWC", [1] * 4),
        v1.nn.fused_batch_norm(x, *gains, is_training=False)[0], v1.nn.fused_batch_norm(x, *gains[:2]), tf.nn.bias_add(x[:, :4], gains[0], "NCHW"),
    ]), [spec(None, None, None, 4)], [[floats(1, 5, 6, 4)]])

    w = tf.Variable(floats(3, 3), name="w")

    def decided_by_sizes(x):
        tf.debugging.assert_all_finite(x, "x")
        grown = x[:1]
        for i in tf.range(tf.shape(x)[0]):
            tf.autograph.experimental.set_loop_options(shape_invariants=[(grown, tf.TensorShape([None, 3]))])
            grown = tf.concat([grown, tf.tanh(grown[-1:] @ w + x[i])], 0)
        chosen = tf.cond(tf.shape(x)[0] > 2, lambda: x[:2] @ w, lambda: x)
        by_value = tf.cond(x[0, 0] > 0, lambda: x @ w, lambda: -x)
        case = tf.switch_case(tf.argmax(x[0], output_type=tf.int32), [lambda: x + 1, lambda: x @ w, lambda: x * 3])
        nested = tf.map_fn(lambda row: tf.map_fn(lambda v: tf.cond(v > 0, lambda: v * w[0, 0], lambda: v * v), row), x)
        return [grown, chosen, by_value, case, nested, tf.scan(lambda total, row: total * w[0] + row, x, reverse=True)]

    batches = [[np.float32([[2, 1, 0]])], [np.float32([[-2, -1, 1], [1, 2, 3]])], [np.float32([[-1, 2, 0], [1, 0, 1], [0.5, -2, 1]])]]
    function_case("branches and counted loops", listed(decided_by_sizes), [spec(None, 3)], batches, w=w)

    def decided_by_values(x):
        steps, seen = 0, tf.TensorArray(tf.float32, 8, element_shape=x.shape)
        size = tf.shape(x)
        for i in tf.range(8):
            seen = seen.write(i, tf.zeros(size))
        while tf.reduce_max(x) < 20 and steps < 8:
            seen = seen.write(steps, x)
            x = tf.reshape(x * 2 + x[steps % size[0]], size)
            steps += 1
        return [x, steps, seen.stack(), tf.cond(x[0, 0] > 5, lambda: tf.cond(x[0, 1] > 25, lambda: x, lambda: x * 2), lambda: -x)]

    batches = [[np.float32([[1, 2]])], [np.float32([[30, 2], [1, 1]])], [np.float32([[0.1, 0.2], [0, 0.1]])]]
    function_case("a loop that ends by a value", listed(decided_by_values), [spec(None, 2)], batches, formats=("saved", "frozen"))

    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0], name="total", trainable=False)
    module.table = tf.Variable(floats(4, 2).astype(np.float64), name="table")

    @tf.function(input_signature=[spec(2, name="x")])
    def accumulate(x):
        before = module.total.read_value()
        module.total.assign_add(x)
        after = module.total * 1
        module.total.assign(after * 2)
        return {"before": before, "after": after}

    module.accumulate = accumulate
    module.rows = tf.function(lambda b, a: {"rows": tf.gather(module.table, b) - a}, input_signature=[spec(None, dtype="int64", name="b"), spec(dtype="float64", name="a")])
    module.other = tf.function(lambda x: {"unique": tf.unique(x)[0], "text": tf.strings.as_string(x), "spectrum": tf.abs(tf.signal.fft(tf.cast(x, tf.complex64))), "twice": x * 2}, input_signature=[spec(None)])
    module.noise = tf.function(lambda x: {"fresh": tf.random.normal(tf.shape(x)), "seeded": tf.random.stateless_uniform(tf.shape(x), [1, 2])}, input_signature=[spec(None)])
    signatures = {name: getattr(module, name) for name in ("accumulate", "rows", "other", "noise")}
    files = files_of(lambda path: tf.saved_model.save(module, path, signatures))
    pack.add("assignments", files, [pack.run([x], accumulate(x)) for x in floats(3, 2)], options={"signature": "accumulate"})
    pack.cases["int64 and float64"] = {**pack.cases["assignments"], "options": {"signature": "rows"}}
    inputs = [np.array([3, 0]), np.float64(0.5)]
    pack.cases["int64 and float64"]["runs"] = [pack.run(inputs, module.rows(*inputs))]


def version1():
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, None, 3], "sequence")
        training = v1.placeholder_with_default(False, [], "training")
        kernel = v1.Variable(floats(3, 3), name="cell/kernel", use_resource=False)
        shift = v1.Variable(floats(3), name="shift", use_resource=True, trainable=False)
        states = tf.scan(lambda h, row: tf.tanh(tf.cond(h[0, 0] > 0, lambda: h @ kernel, lambda: -h) + row), tf.transpose(x, [1, 0, 2]))
        y = tf.add(tf.cond(training, lambda: tf.nn.dropout(states, 0.5), lambda: tf.identity(states)), shift, "y")
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y))
        session.run(v1.global_variables_initializer())
        batches = [floats(1, 2, 3), floats(2, 4, 3)]
        runs = [pack.run([batch], {"y": session.run(y, {x: batch})}) for batch in batches]
        pack.add("TensorFlow 1", files_of(lambda path: v1.saved_model.simple_save(session, path, {"x": x}, {"y": y})), runs)
        graph = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        pack.add("TensorFlow 1, frozen", {"frozen.pb": graph.SerializeToString()}, runs)
    v1.enable_control_flow_v2()


def application(name):
    side = 75 if "ception" in name else 64
    model = getattr(keras.applications, name)(weights=None, input_shape=(side, side, 3), classes=5, classifier_activation=None)
    x = rng.uniform(0, 255, (8, side, side, 3)).astype(np.float32)

    def calibrate(model):
        """Without statistics that fit the weights, the input fades away before it reaches the output."""
        perturb(model)
        for layer in model.layers:
            if isinstance(layer, L.BatchNormalization):
                layer.momentum = 0.0
        model(x, training=True)
        logits = model(x[:2])["logits"].numpy()
        assert np.abs(logits[0] - logits[1]).max() > 0.02 * np.abs(logits).max(), f"{name} ignores its input"

    keras_case(name, model.input, {"logits": model.output}, [[x[:1]], [x[:2]]], prepare=calibrate)


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    for family in (arg for arg in sys.argv[2:] if not arg.startswith("--")):
        {"layers": layers, "functions": functions, "version1": version1}.get(family, lambda: application(family))()
    pack.write(sys.argv[1])
