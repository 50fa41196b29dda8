"""Saves a model in each format, and packs its files with what TensorFlow computes from it."""

import gzip
import json
import pathlib
import tempfile

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer


class Pack:
    """A line of JSON and then bytes, gzipped. In the JSON, [start, end] stands for some of those bytes."""

    def __init__(self):
        self.cases, self.bytes = {}, bytearray()

    def blob(self, data):
        self.bytes += data
        return [len(self.bytes) - len(data), len(self.bytes)]

    def tensor(self, value):
        array = np.asarray(value)
        return {"dtype": array.dtype.name, "shape": list(array.shape), "data": self.blob(array.tobytes())}

    def tensors(self, named):
        return {name: self.tensor(value) for name, value in named.items()}

    def run(self, inputs, outputs):
        return {"inputs": [self.tensor(x) for x in inputs], "outputs": self.tensors(outputs)}

    def add(self, name, files, runs, **extras):
        self.cases[name] = {"files": {path: self.blob(data) for path, data in files.items()}, "runs": runs, **extras}

    def write(self, path):
        level = 9 if len(self.bytes) < 2**25 else 0
        pathlib.Path(path).write_bytes(gzip.compress(json.dumps(self.cases).encode() + b"\n" + self.bytes, level, mtime=0))


def files_of(save):
    with tempfile.TemporaryDirectory() as folder:
        save(folder + "/model")
        root = pathlib.Path(folder) / "model"
        paths = [path for path in root.rglob("*") if path.is_file() and path.name != "fingerprint.pb"]
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def frozen(function, specs, lower_control_flow=True):
    """The graph, and the names of its outputs in the order of tf.nest."""
    flat = tf.function(lambda *args: tf.nest.flatten(function(*args)))
    result = convert_variables_to_constants_v2(flat.get_concrete_function(*specs), lower_control_flow)
    return result, [output.op.name for output in result.outputs]


def web_files(function):
    """A TensorFlow.js graph model: Grappler folds and fuses the graph, and its constants go into two shards."""
    meta = tf.compat.v1.train.export_meta_graph(graph_def=function.graph.as_graph_def(), graph=function.graph)
    meta.collection_def["train_op"].node_list.value.extend(output.name for output in function.outputs)
    config = config_pb2.ConfigProto()
    config.graph_options.rewrite_options.optimizers[:] = ["pruning", "constfold", "arithmetic", "dependency", "remap"] * 2
    for node in meta.graph_def.node:
        node.device = "/device:CPU:0"
    graph = tf_optimizer.OptimizeGraph(config, meta)
    entries, data = [], b""
    for node in (node for node in graph.node if node.op == "Const"):
        tensor = node.attr["value"].tensor
        array = tf.make_ndarray(tensor)
        dtype = {"b": "bool", "i": "int32", "u": "int32", "c": "complex64"}.get(array.dtype.kind, "float32")
        entries.append({"name": node.name, "shape": list(array.shape), "dtype": dtype})
        data += array.astype(dtype).tobytes()
        for field, _ in tensor.ListFields():
            if field.name not in ("dtype", "tensor_shape"):
                tensor.ClearField(field.name)

    def infos(tensors):
        return {x.name: MessageToDict(tf.compat.v1.saved_model.build_tensor_info(x)) for x in tensors}

    with function.graph.as_default():
        signature = {"inputs": infos(function.inputs), "outputs": infos(function.outputs)}
    shards = {"group1-shard1of2.bin": data[: len(data) // 2], "group1-shard2of2.bin": data[len(data) // 2 :]}
    manifest = [{"paths": list(shards), "weights": entries}]
    model = {"format": "graph-model", "signature": signature, "modelTopology": MessageToDict(graph), "weightsManifest": manifest}
    return {"model.json": json.dumps(model).encode(), **shards}
