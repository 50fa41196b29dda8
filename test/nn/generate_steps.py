"""Writes where Keras's optimizers are after 20 steps down sum(w ** 4): python generate_steps.py > keras-steps.json."""

import json

import keras
import tensorflow as tf

START = [0.9, -0.5, 0.1]
RUNS = [
    ("sgd", {"learningRate": 0.1}, keras.optimizers.SGD(0.1)),
    ("sgd", {"learningRate": 0.05, "momentum": 0.8}, keras.optimizers.SGD(0.05, 0.8)),
    ("sgd", {"momentum": 0.9, "nesterov": True}, keras.optimizers.SGD(momentum=0.9, nesterov=True)),
    ("adam", {}, keras.optimizers.Adam()),
    ("adam", {"learningRate": 0.03, "beta1": 0, "beta2": 0.9, "epsilon": 0.01}, keras.optimizers.Adam(0.03, 0.0, 0.9, 0.01)),
]

results = []
for name, options, optimizer in RUNS:
    w = tf.Variable(START)
    for _ in range(20):
        optimizer.apply_gradients([(4 * w**3, w)])
    results.append({"name": name, "options": options, "start": START, "end": w.numpy().tolist()})
print(json.dumps(results))
