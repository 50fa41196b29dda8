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


def only_in_a_condition(x):
    def goes_on(i):
        check(x[i % 2])
        return i < 1

    return x * tf.cast(tf.while_loop(goes_on, lambda i: [i + 1], [0])[0] + 1, tf.float32)


def in_a_condition_by_value(x):
    return tf.while_loop(lambda y: guarded(y)[0, 0] < 5, lambda y: [y * 2], [x])[0]


def on_a_value_that_the_loop_does_not_use(x):
    def step(i):
        check(x)
        return [i + 1]

    return tf.fill([2, 2], tf.cast(tf.while_loop(lambda i: i < 2, step, [0])[0], tf.float32))


def on_a_value_that_the_branch_does_not_use(x):
    other = x + 0.5

    def branch():
        check(other)
        return x * 2

    return tf.cond(x[0, 0] > 0, branch, lambda: x)


def in_a_branch_without_results(x):
    def checking(y):
        check(y)

    tf.cond(x[0, 0] > 0, lambda: checking(x), lambda: checking(-x))
    return x * 2


def in_a_function_without_results(x):
    @tf.function
    def checking(y):
        check(y)

    checking(x)
    return x * 2


def of_finite_numbers(x):
    tf.debugging.check_numerics(tf.sqrt(x), "no debts")
    return x * 2


def against_a_wide_bound(x):
    tf.debugging.assert_greater(tf.cast(x, tf.int64) * 2**40, np.int64(2**39), message="no debts")
    return x * 2


def add(name, files, run):
    try:
        run(REFUSED)
    except tf.errors.InvalidArgumentError:
        return pack.add(name, files, [pack.run([GOOD], {"y": run(GOOD)})])
    raise AssertionError(f"TensorFlow does not refuse {name}")


for function in (
    guarded, plain, in_a_branch, in_a_counted_loop, in_a_loop_by_value, beside_one_on_strings, only_in_a_condition, in_a_condition_by_value,
    on_a_value_that_the_loop_does_not_use, on_a_value_that_the_branch_does_not_use, in_a_branch_without_results, in_a_function_without_results,
    of_finite_numbers, against_a_wide_bound,
):
    name, module = function.__name__.replace("_", " "), tf.Module()
    module.f = tf.function(function, input_signature=[SPEC])
    add(name, files_of(lambda path: tf.saved_model.save(module, path, module.f)), module.f)
    graph, outputs = frozen(function, [SPEC])
    add(f"{name}, frozen", {"frozen.pb": graph.graph.as_graph_def().SerializeToString()}, module.f)
    pack.cases[f"{name}, frozen"]["options"] = {"outputs": outputs}


def after(control, make):
    with tf.control_dependencies([control]):
        return make()


v1.disable_control_flow_v2()
for name, control in {
    "": check,
    ", behind another assertion": lambda x: after(check(x), lambda: tf.debugging.Assert(x[0, 0] > 0, ["first"])),
    ", behind an unused result": lambda x: tf.exp(after(check(x), lambda: -x)),
    ", of finite numbers": lambda x: tf.debugging.check_numerics(tf.sqrt(x), "no debts"),
    ", in an unused branch": lambda x: tf.cond(x[0, 0] > 0, lambda: after(check(x), lambda: x + 1), lambda: after(check(-x), lambda: x - 1)),
    ", in an unused loop": lambda x: tf.while_loop(lambda i: i < 2, lambda i: after(check(x[i]), lambda: i + 1), [0]),
}.items():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2], "x")
        y = after(tf.nest.flatten(control(x))[0], lambda: tf.multiply(x, 2, "y"))
        add(f"TensorFlow 1{name}", {"frozen.pb": session.graph_def.SerializeToString()}, lambda value: session.run(y, {x: value}))

pack.write(sys.argv[1])
