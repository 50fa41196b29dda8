"""Writes what Keras's layers and losses give, with their gradients: python generate_layers.py > keras-layers.json."""

import json

import keras
import numpy as np
import tensorflow as tf

L = keras.layers
rng = np.random.default_rng(7)


def noise(*shape):
    return rng.normal(size=shape).round(2).astype(np.float32)


def plain(x):
    x = np.asarray(tf.convert_to_tensor(x))
    return {"shape": x.shape, "dtype": x.dtype.name, "data": [float(f"{value:.7g}") for value in x.ravel().astype(float)]}


def flat_heads(name, x):
    """Keras keeps an axis for the heads."""
    if name.endswith("bias"):
        return tf.reshape(x, [-1])
    return tf.reshape(x, [-1, x.shape[-1]] if name.startswith("output") else [x.shape[0], -1])


KERNEL = ["kernel", "bias"]
RECURRENT = ["kernel", "recurrentKernel", "bias"]
NORM = ["gamma", "beta", "movingMean", "movingVariance"]
MASK = np.array([[1, 1, 0, 1], [0, 1, 1, 0]], bool)


def heads(*order):
    return [f"{part}.{kind}" for part in order for kind in KERNEL]


def case(make, args, layer, names, x, options={}, run=None, relayout=lambda name, x: x):
    x = tf.constant(x)
    run = run or (lambda: layer(x, **options))
    run()
    for name, weight in zip(names, layer.weights, strict=True):
        weight.assign(abs(noise(*weight.shape)) + 0.5 if "Variance" in name else noise(*weight.shape) * 0.5)
    by_name = lambda values: {name: plain(relayout(name, v)) for name, v in zip(names, values) if v is not None}
    before = by_name(layer.weights)
    with tf.GradientTape() as tape:
        tape.watch([x] if x.dtype.is_floating else [])
        y = run()
        loss = tf.reduce_sum(tf.sin(y))
    dx, dws = tape.gradient(loss, [x if x.dtype.is_floating else [], [w.value for w in layer.weights]])
    return {
        "make": make,
        "args": args,
        "options": {key: value if isinstance(value, bool) else plain(value) for key, value in options.items()},
        "weights": before,
        "x": plain(x),
        "y": plain(y),
        "dx": plain(dx) if x.dtype.is_floating else None,
        "gradients": by_name(dws),
        "after": {name: value for name, value in by_name(layer.weights).items() if name.startswith("moving")},
    }


def attention_cases():
    x, context, parts = noise(2, 3, 4), noise(2, 5, 3), heads("query", "key", "value", "output")
    x = tf.constant(x)
    causal, cross, grouped = L.MultiHeadAttention(2, 2), L.MultiHeadAttention(2, 3), L.GroupQueryAttention(2, 4, 2)
    mask = rng.random((2, 3, 5)) < 0.8
    for args, layer, options, run in [
        ([4, 2, {"causal": True}], causal, {}, lambda: causal(x, x, use_causal_mask=True)),
        ([4, 2, {"headSize": 3, "contextWidth": 3}], cross, {"context": context, "mask": mask[:, None]}, lambda: cross(x, context, attention_mask=mask)),
        ([4, 4, {"keyHeads": 2, "headSize": 2}], grouped, {}, lambda: grouped(x, x)),
    ]:
        yield case("multiHeadAttention", args, layer, parts, x, options, run, flat_heads)


def backwards_case():
    x, layer = tf.constant(noise(2, 4, 3)), L.GRU(2, return_sequences=True, go_backwards=True)
    return case("gru", [3, 2, {"returnSequences": True, "reverse": True}], layer, RECURRENT, x, run=lambda: layer(x)[:, ::-1])


layers = [
    case("dense", [3, 2], L.Dense(2), KERNEL, noise(4, 3)),
    case("dense", [3, 2, {"activation": "gelu", "useBias": False}], L.Dense(2, "gelu", False), KERNEL[:1], noise(2, 2, 3)),
    case("embedding", [5, 2], L.Embedding(5, 2), ["embeddings"], np.array([[4, 0], [4, 2]], np.int32)),
    case("conv1d", [2, 3, 3, {"dilation": 2, "padding": "same"}], L.Conv1D(3, 3, 1, "same", dilation_rate=2), KERNEL, noise(1, 6, 2)),
    case("conv2d", [2, 2, [3, 2], {"strides": 2, "padding": "same", "activation": "relu"}], L.Conv2D(2, (3, 2), 2, "same", activation="relu"), KERNEL, noise(1, 4, 5, 2)),
    case("conv2d", [4, 2, 2, {"groups": 2}], L.Conv2D(2, 2, groups=2), KERNEL, noise(1, 3, 3, 4)),
    case("conv3d", [1, 2, 2], L.Conv3D(2, 2), KERNEL, noise(1, 3, 2, 3, 1)),
    case("depthwiseConv2d", [2, 2, {"multiplier": 2}], L.DepthwiseConv2D(2, depth_multiplier=2), KERNEL, noise(1, 3, 3, 2)),
    case("conv2dTranspose", [2, 1, 3, {"strides": 2}], L.Conv2DTranspose(1, 3, 2), KERNEL, noise(1, 2, 3, 2)),
    case("conv2dTranspose", [1, 2, 3, {"strides": 2, "padding": "same"}], L.Conv2DTranspose(2, 3, 2, "same"), KERNEL, noise(1, 2, 2, 1)),
    case("maxPool1d", [], L.MaxPooling1D(), [], noise(1, 5, 2)),
    case("avgPool2d", [3, {"strides": 2, "padding": "same"}], L.AveragePooling2D(3, 2, "same"), [], noise(1, 4, 5, 1)),
    case("maxPool3d", [2], L.MaxPooling3D(2), [], noise(1, 2, 4, 2, 1)),
    case("globalAvgPool", [], L.GlobalAveragePooling2D(), [], noise(2, 2, 3, 2)),
    case("globalMaxPool", [], L.GlobalMaxPooling1D(), [], noise(2, 3, 2)),
    case("flatten", [], L.Flatten(), [], noise(2, 2, 2)),
    case("batchNorm", [2], L.BatchNormalization(), NORM, noise(3, 2)),
    case("batchNorm", [2, {"momentum": 0.8}], L.BatchNormalization(momentum=0.8), NORM, noise(2, 2, 3, 2), {"training": True}),
    case("layerNorm", [4, {"epsilon": 0.001}], L.LayerNormalization(), NORM[:2], noise(2, 4)),
    case("rmsNorm", [4], L.RMSNormalization(), NORM[:1], noise(2, 4)),
    case("lstm", [3, 2], L.LSTM(2), RECURRENT, noise(2, 4, 3)),
    case("lstm", [3, 2, {"returnSequences": True}], L.LSTM(2, return_sequences=True), RECURRENT, noise(2, 4, 3), {"mask": MASK}),
    case("gru", [3, 2], L.GRU(2), RECURRENT, noise(2, 4, 3), {"mask": MASK}),
    backwards_case(),
    *attention_cases(),
]


def scored(name, options, function, targets):
    outputs = noise(*targets.shape, 4) if targets.dtype == np.int32 else noise(*targets.shape)
    return {"name": name, "options": options, "targets": plain(targets), "outputs": plain(outputs), "score": float(np.mean(function(targets, outputs)))}


K, M = keras.losses, keras.metrics
labels, shares = rng.integers(0, 4, (3, 4)).astype(np.int32), np.asarray(tf.nn.softmax(noise(6, 4))).round(2)
smooth = K.CategoricalCrossentropy(from_logits=True, label_smoothing=0.2)
scores = [
    scored("losses.meanSquaredError", None, K.MeanSquaredError(), noise(3, 2)),
    scored("losses.meanAbsoluteError", None, K.MeanAbsoluteError(), noise(3, 2)),
    scored("losses.huber", {"delta": 0.5}, K.Huber(0.5), noise(3, 2)),
    scored("losses.binaryCrossEntropy", {"labelSmoothing": 0.1}, K.BinaryCrossentropy(True, 0.1), shares),
    scored("losses.crossEntropy", None, K.CategoricalCrossentropy(True), shares),
    scored("losses.crossEntropy", None, K.SparseCategoricalCrossentropy(True), labels),
    scored("losses.crossEntropy", {"ignoreLabel": 0}, K.SparseCategoricalCrossentropy(True, 0), labels),
    scored("losses.crossEntropy", {"labelSmoothing": 0.2}, lambda y, z: smooth(tf.one_hot(y, 4), z), labels),
    scored("metrics.accuracy", None, M.sparse_categorical_accuracy, labels),
    scored("metrics.accuracy", None, M.categorical_accuracy, shares),
    scored("metrics.topKAccuracy", {"k": 2}, lambda y, z: M.sparse_top_k_categorical_accuracy(y, z, 2), labels),
    scored("metrics.binaryAccuracy", None, lambda y, z: M.binary_accuracy(y, z, 0.0), (shares > 0.2).astype(np.float32)),
]
BOTH_WAYS = [f"{way}Layer.{name}" for way in ("forward", "backward") for name in RECURRENT]
layers += [
    case("groupNorm", [2, 6, {"epsilon": 0.001}], L.GroupNormalization(2), NORM[:2], noise(2, 3, 2, 6)),
    case("conv1dTranspose", [2, 3, 3, {"strides": 2}], L.Conv1DTranspose(3, 3, 2), KERNEL, noise(2, 4, 2)),
    case("conv1dTranspose", [2, 1, 4, {"strides": 3, "padding": "same"}], L.Conv1DTranspose(1, 4, 3, "same"), KERNEL, noise(1, 3, 2)),
    case("bidirectional", [{"make": "gru", "args": [3, 2]}, {"merge": "mean"}], L.Bidirectional(L.GRU(2), "ave"), BOTH_WAYS, noise(2, 4, 3)),
    case(
        "bidirectional",
        [{"make": "lstm", "args": [3, 2, {"returnSequences": True}]}],
        L.Bidirectional(L.LSTM(2, return_sequences=True)),
        BOTH_WAYS,
        noise(2, 4, 3),
        {"mask": MASK},
    ),
]
print(json.dumps({"layers": layers, "scores": scores}, separators=(",", ":")))
