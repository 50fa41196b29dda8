"""Reads weight files with the tools that users have, for weights.test.ts. Each gives pairs of a name and an array."""

import pathlib
import sys

import numpy as np
import safetensors
import tensorflow as tf

sys.path.append(str(pathlib.Path(__file__).parent.parent / "io"))
import generate


def read_safetensors(path):
    with safetensors.safe_open(path, "numpy") as file:
        return [(name, file.get_tensor(name)) for name in file.keys()]


def read_npz(path):
    with np.load(path) as file:
        if damaged := file.zip.testzip():
            raise ValueError(f"the checksum of {damaged} is wrong")
        return list(file.items())


def read_npy(path):
    return np.load(path)


def read_checkpoint(prefix):
    reader = tf.train.load_checkpoint(prefix)
    return [(name, reader.get_tensor(name)) for name, dtype in reader.get_variable_to_dtype_map().items() if dtype != tf.string]


def restore_by_name(prefix, like):
    variables = {name: tf.Variable(np.zeros_like(array), name=name) for name, array in like.items()}
    tf.train.Checkpoint(**variables).read(prefix).assert_existing_objects_matched()
    return variables


def nested_objects(value):
    layers = [tf.train.Checkpoint(kernel=tf.Variable([value + i, 1.0])) for i in range(2)]
    optimizer = tf.compat.v1.train.MomentumOptimizer(0.0, 0.9)
    optimizer.apply_gradients([(tf.fill([2], value), layers[0].kernel)])
    return tf.train.Checkpoint(layers=layers, optimizer=optimizer, table={"a/b.c": tf.Variable(value)})


def write_objects(prefix):
    nested_objects(1.0).write(prefix)


def restore_objects(prefix):
    root = nested_objects(0.0)
    root.read(prefix).assert_consumed()
    momentum = root.optimizer.get_slot(root.layers[0].kernel, "momentum")
    return [root.layers[1].kernel.numpy().tolist(), momentum.numpy().tolist(), float(root.table["a/b.c"])]


def write_samples(folder, seed):
    files = generate.Files(folder, seed)
    for family in (generate.safetensors, generate.numpy, generate.checkpoints):
        family(files)
    files.close()
