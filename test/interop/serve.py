"""Calls the functions of a module for python.ts, a line of JSON each way: python serve.py MODULE."""

import base64
import importlib
import json
import os
import sys
import traceback

import numpy as np


def decode(value):
    if "$bytes" not in value:
        return value
    return np.frombuffer(base64.b64decode(value["$bytes"]), value["dtype"]).reshape(value["shape"])


def encode(value):
    array = np.asarray(value)
    return {"$bytes": base64.b64encode(array.tobytes()).decode(), "dtype": array.dtype.name, "shape": array.shape}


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
