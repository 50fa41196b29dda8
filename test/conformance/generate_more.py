"""Writes cases for the ops and forms that generate.py leaves out: python generate_more.py OUT.jsonl [SEED]."""

import sys

import numpy as np
import tensorflow as tf
from generate import INF, NAN, Draw, f32, i32, write
from reference import REFERENCE, pair

v1 = tf.compat.v1.losses
REDUCTIONS = [v1.Reduction.NONE, v1.Reduction.MEAN, v1.Reduction.SUM, v1.Reduction.SUM_BY_NONZERO_WEIGHTS]


def loss(op, *extra_names):
    def run(labels, predictions, weights=None, *rest):
        reduction = REDUCTIONS[rest[len(extra_names)] if len(rest) > len(extra_names) else 3]
        extras = dict(zip(extra_names, rest))
        return op(labels, predictions, weights=1.0 if weights is None else weights, reduction=reduction, **extras)

    return run


def attention(q, k, v, mask, lengths, options):
    """Each example by itself, with its invalid keys cut off."""
    results = []
    for i in range(q.shape[0]):
        count = k.shape[2] if lengths is None else lengths[i]
        keys, values = (tf.repeat(t[i, :, :count], q.shape[1] // t.shape[1], 0) for t in (k, v))
        scores = tf.matmul(q[i], keys, transpose_b=True) * q.shape[-1] ** -0.5
        if mask is not None:
            own = tf.broadcast_to(mask, [*q.shape[:3], k.shape[2]])[i, :, :, :count]
            scores = tf.where(own, scores, -1e30) if own.dtype == tf.bool else scores + own
        if options.get("causal"):
            scores += np.triu(np.full(scores.shape[-2:], -1e30), count - q.shape[2] + 1)
        results.append(tf.matmul(tf.nn.softmax(scores), values))
    return tf.stack(results)


def crop_and_resize(images, boxes, sources, size, method="bilinear", outside=0.0):
    crops = tf.image.crop_and_resize(tf.cast(images, tf.float32), tf.cast(boxes, tf.float32), sources, size, method, outside)
    return tf.cast(crops, images.dtype)


def pool3d(op):
    return lambda x, size, strides, pad: op(x, size, strides, pad.upper())


REFERENCE |= {
    "prelu": lambda x, alpha: tf.where(x > 0, x, alpha * x),
    "argSort": lambda x, o: tf.argsort(x, o["axis"], "DESCENDING" if o["descending"] else "ASCENDING", stable=True),
    "searchSorted": lambda rows, values, side: tf.searchsorted(rows, values, side),
    "bincount": lambda x, weights, size: tf.raw_ops.DenseBincount(input=x, size=size, weights=weights),
    "confusionMatrix": tf.math.confusion_matrix,
    "diag": tf.linalg.tensor_diag,
    "meshgrid": lambda x, y, o: tf.meshgrid(x, y, indexing=o["indexing"]),
    "dot": lambda a, b: tf.tensordot(a, b, 1),
    "outerProduct": lambda a, b: tf.tensordot(a, b, 0),
    "checkNumerics": tf.debugging.check_numerics,
    "sqrtGrad": lambda y, dy: tf.raw_ops.SqrtGrad(y=y, dy=dy),
    "reluGrad": lambda dy, x: tf.raw_ops.ReluGrad(gradients=dy, features=x),
    "biasAddGrad": lambda dy, o: tf.raw_ops.BiasAddGrad(out_backprop=dy, data_format=o["dataFormat"]),
    "separableConv2d": lambda x, a, b, strides, pad: tf.nn.separable_conv2d(x, a, b, [1, *pair(strides), 1], pad.upper()),
    "pool": lambda x, size, kind, pad, dilations, strides: tf.nn.pool(
        x, pair(size), kind.upper(), pair(strides), pad.upper(), dilations=pair(dilations)
    ),
    "conv3dTranspose": lambda x, w, shape, strides, pad: tf.nn.conv3d_transpose(x, w, shape, strides, pad.upper()),
    "euclideanNorm": lambda x, axis: tf.norm(x, axis=axis),
    "localResponseNormalization": tf.nn.local_response_normalization,
    "image.rgbToGrayscale": lambda x: tf.cast(tf.image.rgb_to_grayscale(x), x.dtype),
    "image.grayscaleToRGB": tf.image.grayscale_to_rgb,
    "maxPool3d": pool3d(tf.nn.max_pool3d),
    "avgPool3d": pool3d(tf.nn.avg_pool3d),
    "image.cropAndResize": crop_and_resize,
    "image.flipLeftRight": tf.image.flip_left_right,
    "losses.absoluteDifference": loss(v1.absolute_difference),
    "losses.meanSquaredError": loss(v1.mean_squared_error),
    "losses.hingeLoss": loss(v1.hinge_loss),
    "losses.huberLoss": loss(v1.huber_loss, "delta"),
    "losses.logLoss": loss(v1.log_loss, "epsilon"),
    "losses.sigmoidCrossEntropy": loss(v1.sigmoid_cross_entropy, "label_smoothing"),
    "losses.cosineDistance": lambda labels, predictions, axis: v1.cosine_distance(labels, predictions, axis),
}


def arrays(d):
    x, sorted_rows = d.floats(3, 4, 5), np.sort(d.ints(0, 9, 2, 11), -1)
    yield d.op("channels", "prelu", x, d.floats(5))
    for axis, descending in [(0, False), (-1, True)]:
        yield d.op(f"axis {axis}", "argSort", d.ints(0, 4, 6, 7), {"axis": axis, "descending": descending})
    for side in ["left", "right"]:
        yield d.op(side, "searchSorted", sorted_rows, d.ints(-1, 11, 2, 9), side)
    yield d.op("counts", "bincount", d.ints(0, 8, 30), i32([]), 6)
    yield d.op("weights", "bincount", d.ints(0, 8, 30), d.floats(30), 6, order=0)
    yield d.op("values", "confusionMatrix", d.ints(0, 4, 25), d.ints(0, 4, 25), 4)
    yield d.op("matrix", "diag", d.floats(2, 3))
    for indexing in ["xy", "ij"]:
        yield d.op(indexing, "meshgrid", d.floats(3), d.floats(2), {"indexing": indexing})
    for left, right in [([4], [4]), ([3, 4], [4]), ([4], [4, 2]), ([3, 4], [4, 2])]:
        yield d.op(f"{left}x{right}", "dot", d.floats(*left), d.floats(*right))
    yield d.op("values", "outerProduct", d.floats(3), d.floats(4))
    yield d.op("int32", "matMul", d.ints(-9999, 9999, 2, 5, 3), d.ints(-9999, 9999, 4, 3), False, True)
    yield d.op("finite", "checkNumerics", x, "x")
    yield d.op("values", "sqrtGrad", d.floats(5, low=0.3), d.floats(5))
    yield d.op("values", "reluGrad", d.floats(7), d.floats(7))
    yield d.op("channels first", "biasAddGrad", d.floats(2, 3, 2, 2), {"dataFormat": "NCHW"})
    for order, axis in [(3, 1), (1, [0, 2]), ("fro", [1, 2])]:
        yield d.op(f"order {order} axis {axis}", "norm", x, order, axis, True)
    yield d.op("two axes", "roll", x, [1, -7], [0, 2])
    yield d.op("rank 5", "tile", d.floats(2, 1, 2, 1, 2), [2, 2, 1, 3, 2])
    yield d.op("three axes", "spaceToBatchND", d.floats(2, 2, 3, 4, 2), [2, 3, 2], [[1, 1], [0, 0], [0, 2]])
    yield d.op("three axes", "batchToSpaceND", d.floats(24, 1, 2, 2), [2, 3, 2], [[0, 0], [1, 2], [0, 1]])
    yield d.op("implicit output", "einsum", "ji,kj", d.floats(3, 2), d.floats(4, 3))
    yield d.op("broadcast batch", "einsum", "...ij,...jk->...ki", d.floats(2, 1, 2, 3), d.floats(3, 3, 2))
    yield d.op("repeats", "tensorScatterUpdate", d.floats(4, 2), i32([[1], [3], [1]]), d.floats(3, 2), order=0)
    yield d.op("int32", "cumprod", d.ints(-9, 9, 2, 9), 1)
    yield d.op("int32", "prod", d.ints(-9, 9, 2, 9), 1)


def networks(d):
    images, volumes = d.floats(2, 7, 6, 4), d.floats(1, 5, 4, 5, 2)
    yield d.op("same", "separableConv2d", images, d.floats(3, 3, 4, 2), d.floats(1, 1, 8, 3), 2, "same")
    yield d.op("four channels", "depthwiseConv2d", images, d.floats(3, 2, 4, 1), 2, "same")
    yield d.op("four channels dilated", "depthwiseConv2d", images, d.floats(2, 2, 4, 1), 1, "same", "NHWC", 2)
    yield d.op("strided", "conv3d", volumes, d.floats(3, 2, 2, 2, 3), [2, 1, 2], "same")
    for kind in ["max", "avg"]:
        yield d.op(f"{kind} dilated", "pool", images, 2, kind, "valid", 2, 1)
        for pad in ["same", "valid"]:
            yield d.op(pad, f"{kind}Pool3d", volumes, [3, 2, 2], [2, 1, 2], pad)
    boxes = f32([[0.11, 0.07, 0.83, 0.91], [0.9, 0.77, 0.13, 0.22], [-0.3, 0.21, 0.62, 1.4]])
    yield d.op("bilinear", "image.cropAndResize", images, boxes, i32([1, 0, 1]), [3, 4], "bilinear", 0.5, order=1)
    yield d.op("one pixel", "image.cropAndResize", images, boxes, i32([1, 0, 1]), [1, 1], order=1)
    yield d.op("nearest", "image.cropAndResize", images, boxes, i32([1, 0, 1]), [3, 4], "nearest", order=0)
    yield d.op("whole image", "image.cropAndResize", images, f32([[0, 0, 1, 1]]), i32([1]), [4, 11], order=0)
    yield d.op("values", "image.flipLeftRight", images)
    yield d.op("strided", "conv3dTranspose", d.floats(1, 2, 2, 3, 3), d.floats(2, 3, 2, 2, 3), [1, 4, 3, 5, 2], 2, "same")
    yield d.op("rows", "euclideanNorm", d.floats(3, 4), 1)
    yield d.op("radius 1", "localResponseNormalization", images, 1, 2, 0.5, 0.75)
    yield d.op("values", "image.rgbToGrayscale", d.floats(2, 2, 3), order=1)
    yield d.op("values", "image.grayscaleToRGB", d.floats(2, 2, 1))
    yield d.op("odd width", "layerNorm", d.floats(5, 37), d.floats(37), d.floats(37))
    yield d.op("even width", "rmsNorm", d.floats(3, 40), d.floats(40))


def attentions(d):
    """A mask is an option, which a case cannot refer to, so the bool one is written out."""
    q, k, v = d.floats(2, 4, 5, 8), d.floats(2, 2, 7, 8), d.floats(2, 2, 7, 3)
    visible = d.bools(2, 1, 5, 7)
    visible[..., 0] = True
    REFERENCE["attention"] = lambda q, k, v, o: attention(
        q, k, v, None if "mask" not in o else tf.constant(o["mask"], None if o["mask"] is shown else q.dtype), o.get("keyLength"), o
    )
    shown = visible.tolist()
    yield d.op("bool mask", "attention", q, k, v, {"mask": shown})
    yield d.op("added mask", "attention", q, k, v, {"mask": d.floats(5, 7).tolist(), "causal": True})
    yield d.op("key lengths", "attention", q, k, v, {"keyLength": [3, 7]})
    yield d.op("causal key lengths", "attention", q, k, v, {"keyLength": [6, 5], "causal": True})


def losses(d):
    labels, predictions, weights = d.floats(4, 3, low=0, high=1), d.floats(4, 3, low=0.1, high=0.9), [[1.5], [0.0], [2.0], [0.5]]
    for reduction in range(4):
        yield d.op(f"reduction {reduction}", "losses.meanSquaredError", labels, predictions, weights, reduction)
    yield d.op("values", "losses.absoluteDifference", labels, predictions)
    yield d.op("values", "losses.hingeLoss", labels.round(), d.floats(4, 3), weights)
    yield d.op("values", "losses.huberLoss", labels, d.floats(4, 3), weights, 0.75)
    yield d.op("values", "losses.logLoss", labels, predictions, None, 1e-3)
    yield d.op("smoothed", "losses.sigmoidCrossEntropy", labels, d.floats(4, 3), weights, 0.25)
    yield d.op("values", "losses.cosineDistance", labels, predictions, 1)


def special_values(d):
    x = f32([NAN, INF, -INF, 0, -0.0, 1, -1, 1e-20, -1e-20, 1e30, -1e30, 50, -50])
    names = """abs neg sign exp expm1 log log1p sqrt rsqrt square reciprocal asin acos atan sinh cosh tanh asinh acosh
    atanh erf floor ceil round sigmoid logSigmoid softplus relu relu6 elu selu isNaN isInf isFinite"""
    # A relative check means nothing beside 1e30, so each value is also tried among its own kind.
    for fn in names.split():
        yield d.op("special values", fn, x[:9], order=0)
        yield d.op("large values", fn, x[9:], order=0)
    edges = f32([NAN, INF, -INF, 0, 1, -1, 2.5, -3])
    for fn in "add sub mul div divNoNan pow maximum minimum atan2 floorDiv equal less greaterEqual".split():
        yield d.op("special values", fn, edges[:, None], edges, order=0)
    rows = f32([[1, NAN, 2], [INF, 1, 2], [-INF, 1, 2], [INF, -INF, 0], [-INF, -INF, -INF]])
    for fn in "sum max min prod logSumExp cumsum".split():
        yield d.op("special values", fn, rows, 1, order=0)
    for fn in ["softmax", "logSoftmax"]:
        yield d.op("special values", fn, rows, order=0)


if __name__ == "__main__":
    draw = Draw(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    write(sys.argv[1], (case for family in (arrays, networks, attentions, losses, special_values) for case in family(draw)))
