"""Calls the functions of a module for python.ts, a line of JSON each way: python serve.py MODULE."""

import base64
import importlib
import json
import os
import sys
import traceback

import numpy as np


def sent_as(dtype):
    """Halves travel as float32, which is how `data()` gives them."""
    return "float32" if dtype in ("float16", "bfloat16") else dtype


def decode(value):
    if "$bytes" not in value:
        return value
    array = np.frombuffer(base64.b64decode(value["$bytes"]), sent_as(value["dtype"]))
    return array.astype(value["dtype"]).reshape(value["shape"])


def encode(value):
    # NumPy cannot convert a bfloat16 scalar of TensorFlow's by itself.
    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    data = array.astype(sent_as(array.dtype.name)).tobytes()
    return {"$bytes": base64.b64encode(data).decode(), "dtype": array.dtype.name, "shape": array.shape}


# Whatever a library prints must not end up among the replies.
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
module = importlib.import_module(sys.argv[1])

for line in sys.stdin.buffer:
    name, args = json.loads(line, object_hook=decode)
    try:
        reply = json.dumps({"result": getattr(module, name)(*args)}, default=encode)
    except Exception:
        reply = json.dumps({"error": traceback.format_exc(limit=-2)})
    print(reply, file=replies, flush=True)
