"""Writes models that assert, with real TensorFlow 2.19: python assertions.py assertions.gz

Each has one run that TensorFlow computes. It is also checked here that TensorFlow refuses REFUSED.
"""

import sys

import numpy as np
import tensorflow as tf

from packing import Pack, files_of, frozen

GOOD, REFUSED = np.float32([[1, 2], [3, 4]]), np.float32([[1, 2], [3, -4]])
SPEC = tf.TensorSpec([None, 2], name="x")
pack, v1 = Pack(), tf.compat.v1


def check(x):
    return tf.debugging.assert_positive(x, message="no debts")


def guarded(x):
    check(x)
    return x * 2


def plain(x):
    tf.debugging.Assert(tf.reduce_all(x > 0), ["no debts"])
    return x * 2


def in_a_branch(x):
    # The second branch would refuse GOOD, for which it is not taken.
    return tf.cond(x[0, 0] > 0, lambda: guarded(x), lambda: guarded(-x))


def in_a_counted_loop(x):
    return tf.map_fn(guarded, x)


def in_a_loop_by_value(x):
    return tf.while_loop(lambda y: y[0, 0] < 5, lambda y: [guarded(y)], [x])[0]


def beside_one_on_strings(x):
    tf.debugging.Assert(tf.strings.length(tf.strings.as_string(x[0, 0])) > 0, ["some text"])
    return guarded(x)


def add(name, files, run):
    try:
        run(REFUSED)
    except tf.errors.InvalidArgumentError:
        return pack.add(name, files, [pack.run([GOOD], {"y": run(GOOD)})])
    raise AssertionError(f"TensorFlow does not refuse {name}")


for function in (guarded, plain, in_a_branch, in_a_counted_loop, in_a_loop_by_value, beside_one_on_strings):
    name, module = function.__name__.replace("_", " "), tf.Module()
    module.f = tf.function(function, input_signature=[SPEC])
    add(name, files_of(lambda path: tf.saved_model.save(module, path, module.f)), module.f)
    graph, outputs = frozen(function, [SPEC])
    add(f"{name}, frozen", {"frozen.pb": graph.graph.as_graph_def().SerializeToString()}, module.f)
    pack.cases[f"{name}, frozen"]["options"] = {"outputs": outputs}

v1.disable_control_flow_v2()
with tf.Graph().as_default(), v1.Session() as session:
    x = v1.placeholder(tf.float32, [None, 2], "x")
    with tf.control_dependencies([check(x)]):
        y = tf.multiply(x, 2, "y")
    add("TensorFlow 1", {"frozen.pb": session.graph_def.SerializeToString()}, lambda value: session.run(y, {x: value}))

pack.write(sys.argv[1])
