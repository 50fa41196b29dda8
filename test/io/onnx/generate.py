"""Writes the small image classifier that the manual and the demo's tests open: python generate.py cnn.onnx"""

import sys

import numpy as np
import onnx
import onnx.parser

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["": 17]>
cnn (float[batch, 3, 16, 16] image) => (float[batch, 5] logits) {
    maps = Conv<pads = [1, 1, 1, 1]>(image, conv_weight, conv_bias)
    active = Relu(maps)
    pooled = GlobalAveragePool(active)
    features = Flatten(pooled)
    logits = Gemm<transB = 1>(features, head_weight, head_bias)
}
""")
rng = np.random.default_rng(1)
for name, shape in {"conv_weight": (4, 3, 3, 3), "conv_bias": 4, "head_weight": (5, 4), "head_bias": 5}.items():
    model.graph.initializer.append(onnx.numpy_helper.from_array(rng.normal(0, 0.3, shape).astype(np.float32), name))
onnx.checker.check_model(model)
onnx.save(model, sys.argv[1])
