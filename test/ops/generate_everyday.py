"""Writes everyday.json: TensorFlow's answers for everyday.test.ts."""

import json
import pathlib

import numpy as np
import tensorflow as tf

random = np.random.default_rng(0)
images = np.round(random.random((2, 4, 5, 2)), 2).astype(np.float32)
weights = np.round(random.random((2, 3, 2)), 2).astype(np.float32)
transforms = np.float32([[1.3, 0.4, -2.23, -0.3, 1.7, -1.14, 0.02, 0], [-2.1, 0, 9.33, 0.2, -1.9, 7.17, 0, 0.03]])
corners = np.round(random.random((12, 2)), 2)
boxes = np.float32(np.concatenate([corners, corners + 0.6], 1))
scores = np.float32(np.round(random.permutation(12) / 12 + 0.05, 2))

answers = {
    "dilation2d": [tf.nn.dilation2d(images, weights, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1])],
    "maxPoolWithArgmax": tf.nn.max_pool_with_argmax(images, 2, 2, "SAME"),
    "maxPoolWithArgmax over the batch": tf.nn.max_pool_with_argmax(images, 3, 1, "VALID", include_batch_in_index=True),
    "soft suppression": tf.image.non_max_suppression_with_scores(boxes, scores, 9, 1.0, 0.2, 0.3),
    "padded suppression": tf.raw_ops.NonMaxSuppressionV4(boxes=boxes, scores=scores, max_output_size=9, iou_threshold=0.2, score_threshold=0.1, pad_to_max_output_size=True),
    "frame": [tf.signal.frame(images, 3, 2, True, 7, axis=2)],
    "melFilters": [tf.signal.linear_to_mel_weight_matrix(3, 9, 8000, 0, 4000)],
}
for interpolation in ["nearest", "bilinear"]:
    for mode in ["constant", "reflect", "wrap", "nearest"]:
        options = dict(output_shape=[3, 4], fill_value=0.5, interpolation=interpolation.upper(), fill_mode=mode.upper())
        answers[f"transform {interpolation} {mode}"] = [tf.raw_ops.ImageProjectiveTransformV3(images=images, transforms=transforms, **options)]


def listed(x):
    return np.round(np.asarray(x, np.float64), 6).tolist()


inputs = dict(images=images, weights=weights, transforms=transforms, boxes=boxes, scores=scores)
result = {"inputs": {name: listed(x) for name, x in inputs.items()}, "answers": {name: list(map(listed, ys)) for name, ys in answers.items()}}
pathlib.Path(__file__).with_name("everyday.json").write_text(json.dumps(result, separators=(",", ":")) + "\n")
