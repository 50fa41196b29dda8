"""Writes where Keras's optimizers are after 20 steps down sum(w ** 4) + b ** 2: python generate_steps.py > keras-steps.json."""

import json

import keras
import tensorflow as tf

O, S = keras.optimizers, keras.optimizers.schedules
START = [0.9, -0.5, 0.1]


def scheduled(name, *args):
    return {"learningRate": {"schedule": name, "args": args}}


RUNS = [
    ("sgd", {"learningRate": 0.1}, O.SGD(0.1)),
    ("sgd", {"learningRate": 0.05, "momentum": 0.8}, O.SGD(0.05, 0.8)),
    ("sgd", {"momentum": 0.9, "nesterov": True}, O.SGD(momentum=0.9, nesterov=True)),
    ("sgd", {"learningRate": 0.1, "globalClipNorm": 1.5}, O.SGD(0.1, global_clipnorm=1.5)),
    ("adam", {}, O.Adam()),
    ("adam", {"learningRate": 0.03, "beta1": 0, "beta2": 0.9, "epsilon": 0.01}, O.Adam(0.03, 0.0, 0.9, 0.01)),
    ("adamW", {}, O.AdamW()),
    ("adamW", {"learningRate": 0.02, "weightDecay": 0.5, "globalClipNorm": 0.1}, O.AdamW(0.02, 0.5, global_clipnorm=0.1)),
    ("rmsprop", {}, O.RMSprop()),
    ("rmsprop", {"learningRate": 0.01, "rho": 0.8, "momentum": 0.5, "epsilon": 0.001}, O.RMSprop(0.01, 0.8, 0.5, 0.001)),
    ("rmsprop", {"centered": True}, O.RMSprop(centered=True)),
    ("rmsprop", {"centered": True, "momentum": 0.9}, O.RMSprop(centered=True, momentum=0.9)),
    ("adagrad", {}, O.Adagrad()),
    ("adagrad", {"learningRate": 0.1, "initialAccumulator": 0.5, "epsilon": 0.01}, O.Adagrad(0.1, 0.5, 0.01)),
    ("adadelta", {"learningRate": 1}, O.Adadelta(1.0)),
    ("adadelta", {"learningRate": 0.5, "rho": 0.8, "epsilon": 0.001}, O.Adadelta(0.5, 0.8, 0.001)),
    ("adamax", {}, O.Adamax()),
    ("adamax", {"learningRate": 0.05, "beta1": 0.5, "beta2": 0.9, "epsilon": 0.01}, O.Adamax(0.05, 0.5, 0.9, 0.01)),
    (
        "adamW",
        scheduled("cosine", 0.04, 12, {"warmupSteps": 4, "final": 0.004}),
        O.AdamW(S.CosineDecay(0.0, 12, 0.1, warmup_target=0.04, warmup_steps=4)),
    ),
    ("sgd", scheduled("linear", 0.1, 15, {"final": 0.01}), O.SGD(S.PolynomialDecay(0.1, 15, 0.01))),
    ("adam", scheduled("exponential", 0.05, 6, 0.5), O.Adam(S.ExponentialDecay(0.05, 6, 0.5))),
    ("sgd", scheduled("exponential", 0.1, 6, 0.5, {"staircase": True}), O.SGD(S.ExponentialDecay(0.1, 6, 0.5, True))),
    ("rmsprop", scheduled("piecewise", [3, 9], [0.03, 0.01, 0.002]), O.RMSprop(S.PiecewiseConstantDecay([3, 9], [0.03, 0.01, 0.002]))),
]

results = []
for name, options, optimizer in RUNS:
    w, b = tf.Variable(START), tf.Variable(2.0)
    for _ in range(20):
        optimizer.apply_gradients([(4 * w**3, w), (2 * b, b)])
    results.append({"name": name, "options": options, "start": [START, 2], "end": [w.numpy().tolist(), float(b)]})
print(json.dumps(results))
