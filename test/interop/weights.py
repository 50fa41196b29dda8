"""Reads weight files with the tools that users have, for weights.test.ts. Each gives pairs of a name and an array."""

import pathlib
import sys

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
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


def edges(name):
    """Six values of a dtype, with its extremes, as a matrix."""
    dtype = np.dtype(name)
    if name == "bool":
        values = [True, False, False, True, True, True]
    elif dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [info.min, info.max, info.min + 1, info.max - 1, 0, 100]
    elif name == "complex64":
        values = [1 + 2j, complex(-0.0, np.inf), 3.4e38j, complex(np.nan, 1), 0.1, -0.1j]
    else:
        info = ml_dtypes.finfo(dtype)
        values = [info.max, info.smallest_subnormal, -0.0, -np.inf, np.nan, 0.1]
    return np.array(values, dtype).reshape(2, 3)


def arrays_of(dtypes):
    parts = {"matrix": lambda x: x, "scalar": lambda x: x[0, 1], "empty": lambda x: x[:, :0]}
    return {f"{name}_{part}": np.array(of(edges(name))) for name in dtypes for part, of in parts.items()}


def described(array):
    array = np.asarray(array)
    return f"{array.dtype.name} [{','.join(map(str, array.shape))}] {array.tobytes().hex()}"


def write_dtypes(layout, path, dtypes):
    """Writes arrays of these dtypes, and describes each by its dtype, shape and little-endian bytes."""
    arrays = arrays_of(dtypes)
    names = list(arrays)
    if layout == "safetensors":
        safetensors.numpy.save_file(arrays, path)
    elif layout == "npz":
        np.savez(path, **arrays)
    elif layout == "big-endian Fortran npz":
        np.savez_compressed(path, **{name: x.astype(x.dtype.newbyteorder(">"), order="F") for name, x in arrays.items()})
    elif layout == "checkpoint":
        tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=[""] * len(names), tensors=list(arrays.values()))
    else:
        arrays = {name: x for name, x in arrays.items() if name.endswith("matrix")}
        parts = [(name, f"2 3 -:{at},{size}", x[:, at : at + size]) for name, x in arrays.items() for at, size in [(0, 1), (1, 2)]]
        names, slices, tensors = zip(*parts)
        tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=slices, tensors=tensors)
    return {name: described(x) for name, x in arrays.items()}


def read_safetensors_raw(path):
    """The NumPy reader of safetensors lacks some dtypes, so this takes the bytes from the library's parser."""
    dtypes = {"BOOL": "bool", "BF16": "bfloat16", "C64": "complex64"}
    kinds = {"F": "float", "I": "int", "U": "uint"}
    for name, info in safetensors.deserialize(pathlib.Path(path).read_bytes()):
        dtype = dtypes.get(info["dtype"]) or kinds[info["dtype"][0]] + info["dtype"][1:]
        yield name, np.frombuffer(info["data"], dtype).reshape(info["shape"])


def describe_file(reader, path):
    return {name: described(x) for name, x in globals()[reader](path)}


def write_samples(folder, seed):
    files = generate.Files(folder, seed)
    for family in (generate.safetensors, generate.numpy, generate.checkpoints):
        family(files)
    files.close()
