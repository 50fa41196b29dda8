"""Writes blocks.gguf with llama.cpp's Python package: blocks of each format, and the floats that they stand for."""

import pathlib

import gguf
import numpy as np

FORMATS = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "IQ4_NL", "Q4_K", "Q5_K", "Q6_K"]

random = np.random.default_rng(0)
writer = gguf.GGUFWriter(pathlib.Path(__file__).with_name("blocks.gguf"), "none")

for name in FORMATS:
    kind = gguf.GGMLQuantizationType[name]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (1536 // values, size), np.uint8)
    # Scales of either sign, from subnormal ones up.
    for at in {"Q6_K": [208], "Q4_1": [0, 2], "Q5_1": [0, 2], "Q4_K": [0, 2], "Q5_K": [0, 2]}.get(name, [0]):
        scales = random.choice([-1, 1], len(blocks)) * 2.0 ** np.linspace(-20, 3, len(blocks))
        blocks[:, at : at + 2] = scales.astype(np.float16)[:, None].view(np.uint8)
    rows = blocks.reshape(3, -1)
    writer.add_tensor(name.lower(), rows, raw_dtype=kind)
    writer.add_tensor(f"{name.lower()}.floats", gguf.dequantize(rows, kind))

source = (random.standard_normal((12, 64)) * 10.0 ** random.uniform(-3, 2, (12, 1))).astype(np.float32)
source[0, :32] = 0
# Exact ties, and two values of the largest magnitude.
source[1, :32] = np.concatenate([[127, -127], np.arange(30) - 14.5])
source[1, 32:] = np.concatenate([[8, -8], np.arange(30) / 2 - 7])
writer.add_tensor("source", source)
for name in ["Q4_0", "Q8_0"]:
    kind = gguf.GGMLQuantizationType[name]
    writer.add_tensor(f"source.{name.lower()}", gguf.dequantize(gguf.quantize(source, kind), kind))
writer.add_tensor("half", source[2:4].astype(np.float16))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
