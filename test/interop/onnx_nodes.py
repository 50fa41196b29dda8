"""Lists and reads the node tests that come with ONNX."""

import pathlib

import onnx
from onnx import TensorProto as T
from onnx import numpy_helper

FOLDER = pathlib.Path(onnx.__file__).parent / "backend/test/data/node"
NUMPY_TYPES = {T.FLOAT, T.DOUBLE, T.FLOAT16, T.BOOL, T.COMPLEX64, T.COMPLEX128} | {
    getattr(T, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def is_plain(path):
    """Whether it is deterministic, in the default domain, and has only tensors of NumPy's numbers in and out."""
    graph = onnx.load(path / "model.onnx").graph
    is_random = "bernoulli" in path.name or ("training_dropout" in path.name and "zero_ratio" not in path.name)
    has_numbers = all(value.type.tensor_type.elem_type in NUMPY_TYPES for value in [*graph.input, *graph.output])
    return has_numbers and not is_random and all(node.domain == "" for node in graph.node)


def cases():
    return [{"name": path.name, "path": str(path / "model.onnx"), "isPlain": is_plain(path)} for path in sorted(FOLDER.iterdir())]


def data_of(name):
    graph = onnx.load(FOLDER / name / "model.onnx").graph
    read = lambda kind, i: numpy_helper.to_array(onnx.load_tensor(FOLDER / name / f"test_data_set_0/{kind}_{i}.pb"))
    return [{value.name: read(kind, i) for i, value in enumerate(values)} for kind, values in [("input", graph.input), ("output", graph.output)]]
