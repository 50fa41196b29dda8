"""What users do with a SavedModel, for export.test.ts and conformance.test.ts."""

import functools

import numpy as np
import tensorflow as tf

load = functools.lru_cache(maxsize=1)(tf.saved_model.load)


def serve(folder, inputs):
    return load(folder).signatures["serving_default"](**{name: tf.constant(x) for name, x in inputs.items()})


def serve_unnamed(folder, x):
    return load(folder).signatures["serving_default"](tf.constant(x))


def call(folder, args):
    return load(folder)(*args)


def describe(folder):
    signature = load(folder).signatures["serving_default"]
    specs = lambda named: {name: [spec.dtype.name, spec.shape.as_list()] for name, spec in named.items()}
    return {"inputs": specs(signature.structured_input_signature[1]), "outputs": specs(signature.structured_outputs)}


def variables(folder):
    return [{"name": v.name, "trainable": v.trainable, "value": v} for v in load(folder).variables]


def gradients(folder, args):
    """Of the sum of the result, with respect to the trainable variables."""
    model = load(folder)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(model(*args))
    return [tf.convert_to_tensor(each) for each in tape.gradient(total, list(model.trainable_variables))]


def save_scaled(folder, factor, destination):
    model = load(folder)
    for variable in model.trainable_variables:
        variable.assign(variable * factor)
    tf.saved_model.save(model, destination, signatures=model.signatures)


def serve_in_session(folder, inputs):
    """By the graph and its saver, as TensorFlow Serving and the C API do."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def["serving_default"]
        fetches = {name: info.name for name, info in signature.outputs.items()}
        results = session.run(fetches, {signature.inputs[name].name: x for name, x in inputs.items()})
        # A float64 scalar is also a Python float, which JSON would write as a plain number.
        return {name: np.asarray(value) for name, value in results.items()}
