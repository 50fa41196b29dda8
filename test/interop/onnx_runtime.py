"""Makes small models of what ONNX's node tests leave out, and runs them in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

rng = np.random.default_rng(3)
CASES = {}
MICROSOFT = "com.microsoft"


def floats(*shape, dtype=np.float32):
    return rng.normal(size=shape).astype(dtype)


def ints(low, high, *shape, dtype=np.int32):
    return rng.integers(low, high, shape).astype(dtype)


class Stored:
    """An input that goes into the file as an initializer."""

    def __init__(self, value, four_bit_type=None):
        self.value, self.four_bit_type = np.asarray(value), four_bit_type

    def tensor(self, name):
        if self.four_bit_type:
            return helper.make_tensor(name, self.four_bit_type, self.value.shape, self.value.ravel().tolist())
        return numpy_helper.from_array(self.value, name)


def model_of(nodes, values, outputs, opset):
    feeds = {name: np.asarray(value) for name, value in values.items() if not isinstance(value, Stored)}
    inputs = [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for name, x in feeds.items()]
    stored = [value.tensor(name) for name, value in values.items() if isinstance(value, Stored)]
    graph = helper.make_graph(nodes, "case", inputs, [helper.make_empty_tensor_value_info(name) for name in outputs], stored)
    imports = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds


def case(title, op, inputs, outputs=("y",), domain=MICROSOFT, opset=21, **attributes):
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    node = helper.make_node(op, names, outputs, domain=domain, **attributes)
    values = {name: value for name, value in zip(names, inputs) if name}
    CASES[f"{op}, {title}"] = model_of([node], values, [name for name in outputs if name], opset)


def standard(title, op, inputs, outputs=("y",), **attributes):
    case(title, op, inputs, outputs, domain="", **attributes)


def text_case(title, text, values):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21, "own" : 1]> {text}')
    CASES[title] = model, {name: np.asarray(value) for name, value in values.items()}


f32, u8, i8 = np.float32, np.uint8, np.int8
CACHED = ("y", "keys", "values")
angles = floats(16, 8)
TABLES = [Stored(np.cos(angles)), Stored(np.sin(angles))]


def grouped(title, batch, count, past, last, total, packed=False, extra=(), **attributes):
    qkv = [floats(batch, count, 128), None, None] if packed else [floats(batch, count, width) for width in (64, 32, 32)]
    cache = [floats(batch, 2, past, 16), floats(batch, 2, past, 16)]
    inputs = [*qkv, *cache, np.array(last, np.int32), np.array(total, np.int32), *extra]
    case(title, "GroupQueryAttention", inputs, CACHED, num_heads=4, kv_num_heads=2, **attributes)


grouped("a prompt", 2, 5, 0, [4, 4], 5)
grouped("one token", 2, 1, 6, [6, 6], 7, scale=0.3)
grouped("a later prompt", 1, 3, 4, [6], 7, extra=TABLES, do_rotary=1)
grouped("packed and interleaved", 1, 1, 4, [4], 5, packed=True, extra=TABLES, do_rotary=1, rotary_interleaved=1)
grouped("a window", 1, 7, 0, [6], 7, local_window_size=3)
grouped("a window and a cap", 1, 2, 5, [6], 7, local_window_size=3, softcap=1.5)
grouped("a bias", 1, 2, 3, [4], 5, extra=[None, None, None, floats(1, 4, 2, 5)])

qkv = lambda keys: [floats(2, 3, 16), floats(2, keys, 16), floats(2, keys, 16)]
case("a bias and padding", "MultiHeadAttention", [*qkv(5), floats(48), np.array([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]], np.int32)], num_heads=2)
case("lengths", "MultiHeadAttention", [*qkv(5), None, np.array([2, 5], np.int32), floats(1, 2, 3, 5)], num_heads=2)
case("a past", "MultiHeadAttention", [*qkv(3), None, None, None, floats(2, 2, 4, 8), floats(2, 2, 4, 8)], CACHED, num_heads=2, unidirectional=1)
case("keys in heads", "MultiHeadAttention", [floats(2, 3, 16), floats(2, 2, 5, 8), floats(2, 2, 5, 8)], num_heads=2, scale=0.2)
case("lengths", "Attention", [floats(2, 4, 8), floats(8, 24), floats(24), np.array([3, 4], np.int32)], num_heads=2)
case("sizes", "Attention", [floats(2, 4, 8), floats(8, 20), floats(20), ints(1, 2, 2, 4)], num_heads=2, qkv_hidden_sizes=[8, 8, 4])
case("a past", "Attention", [floats(2, 2, 8), floats(8, 24), floats(24), None, floats(2, 2, 2, 3, 4)], ("y", "present"), num_heads=2, unidirectional=1)
case("places", "RotaryEmbedding", [floats(2, 3, 32), ints(0, 16, 2, 3, dtype=np.int64), *TABLES])
case("an offset", "RotaryEmbedding", [floats(2, 2, 3, 16), np.array([4]), *TABLES], interleaved=1)
case("a part", "RotaryEmbedding", [floats(1, 3, 48), np.array([[2, 3, 4]]), *TABLES], num_heads=2, rotary_embedding_dim=16)

SUMMED = ("y", "", "", "sum")
case("its sum", "SkipLayerNormalization", [floats(2, 3, 8), floats(2, 3, 8), floats(8), floats(8), floats(8)], SUMMED, epsilon=0.01)
case("its sum", "SkipSimplifiedLayerNormalization", [floats(2, 3, 8), floats(2, 3, 8), floats(8)], SUMMED, epsilon=0.01)
standard("rows", "SimplifiedLayerNormalization", [floats(2, 3, 8), floats(8)], epsilon=0.01)
embedding = [ints(0, 9, 2, 3), ints(0, 2, 2, 3), floats(9, 8), floats(5, 8), floats(2, 8), floats(8), floats(8)]
case("a mask", "EmbedLayerNormalization", [*embedding, np.array([[1, 1, 0], [1, 1, 1]], np.int32)], ("y", "lengths"))
for op in ["Gelu", "QuickGelu"]:
    case("plain", op, [floats(3, 4)])
for op in ["BiasGelu", "FastGelu"]:
    case("a bias", op, [floats(3, 4), floats(4)])
case("transposed", "FusedMatMul", [floats(2, 4, 3), floats(2, 5, 4)], alpha=0.5, transA=1, transB=1)
case("leaky", "FusedGemm", [floats(3, 4), floats(4, 2), floats(2)], activation="LeakyRelu", activation_alpha=0.3)
case("clipped", "FusedConv", [floats(1, 2, 5, 5), Stored(floats(3, 2, 3, 3)), floats(3)], activation="Clip", activation_params=[-1.0, 1.0])


def n_bits(rows, depth, bits, block, dtype=f32, zeros=None, bias=False):
    blocks = -(-depth // block)
    points = {None: None, "packed": ints(0, 256, 5 * -(-blocks * bits // 8), dtype=u8), "float": floats(5 * blocks, dtype=dtype) + 7}[zeros]
    stored = [ints(0, 256, 5, blocks, block * bits // 8, dtype=u8), (floats(5 * blocks) / 2**bits).astype(dtype), points, None, floats(5, dtype=dtype) if bias else None]
    inputs = [floats(2, rows, depth, dtype=dtype), *[None if value is None else Stored(value) for value in stored]]
    case(f"{rows} by {depth} in {np.dtype(dtype)}, {bits} bits in blocks of {block}, zeros {zeros}", "MatMulNBits", inputs, K=depth, N=5, bits=bits, block_size=block)


for rows in (1, 20):
    for bits in (4, 8):
        n_bits(rows, 96, bits, 32)
        n_bits(rows, 192, bits, 64, zeros="packed", bias=True)
        n_bits(rows, 96, bits, 128, np.float16)
n_bits(3, 96, 4, 32, zeros="float")
n_bits(3, 48, 4, 16, zeros="packed")
n_bits(3, 40, 4, 32)

INT4, UINT4 = onnx.TensorProto.INT4, onnx.TensorProto.UINT4
ids = np.array([[4, 0], [-1, 2]])
case("bytes", "GatherBlockQuantized", [Stored(ints(0, 256, 5, 24, dtype=u8)), ids, Stored(floats(5, 3))], block_size=16)
case("int4", "GatherBlockQuantized", [Stored(ints(-8, 8, 5, 48), INT4), ids, Stored(floats(5, 3))], block_size=16)
case("uint4", "GatherBlockQuantized", [Stored(ints(0, 16, 5, 48), UINT4), ids, Stored(floats(5, 3)), Stored(ints(0, 16, 5, 3), UINT4)], block_size=16)
standard("int4 in blocks", "DequantizeLinear", [Stored(ints(-8, 8, 3, 7), INT4), floats(3, 2)], axis=1, block_size=4)

quantized = lambda *shape: [ints(0, 256, *shape, dtype=u8), f32(0.0213), u8(121)]
RESULT = [f32(0.0347), u8(101)]
for op in ["QLinearAdd", "QLinearMul"]:
    case("broadcast", op, [*quantized(3, 4), *quantized(4), *RESULT])
for op in ["QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"]:
    case("images", op, [*quantized(1, 2, 3, 3), *RESULT])
case("images", "QLinearAveragePool", [*quantized(1, 2, 4, 4), *RESULT], kernel_shape=[2, 2], strides=[2, 2])
case("two", "QLinearConcat", [*RESULT, *quantized(2, 2), *quantized(2, 3)], axis=1)
case("floats out", "QGemm", [*quantized(3, 4), *quantized(2, 4), ints(-99, 99, 2)], transB=1, alpha=0.5)
case("a bias", "DynamicQuantizeMatMul", [floats(3, 8), ints(0, 256, 8, 2, dtype=u8), abs(floats(2)), ints(0, 256, 2, dtype=u8), floats(2)])
case("plain", "MatMulIntegerToFloat", [ints(0, 256, 3, 8, dtype=u8), ints(0, 256, 8, 2, dtype=u8), f32(0.1), f32(0.2), u8(3), u8(130)])
standard("sums past 2 ** 24", "MatMulInteger", [ints(200, 256, 2, 3001, dtype=u8), ints(200, 256, 3001, 3, dtype=u8), u8(1), u8(2)])
standard("sums past 2 ** 24", "ConvInteger", [ints(200, 256, 1, 202, 3, 4, dtype=u8), ints(200, 256, 4, 101, 3, 3, dtype=u8)], group=2)

for direction, ways in [("reverse", 1), ("bidirectional", 2)]:
    for op, gates, extra in [("RNN", 1, {}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {"clip": 0.7})]:
        inputs = [floats(4, 3, 2), floats(ways, gates * 5, 2), floats(ways, gates * 5, 5), floats(ways, gates * 10), np.array([4, 1, 3], np.int32), floats(ways, 3, 5)]
        standard(f"{direction} with lengths {extra}", op, inputs, ("y", "h"), direction=direction, hidden_size=5, **extra)
standard("activations", "LSTM", [floats(3, 1, 2), floats(1, 8, 2), floats(1, 8, 2)], hidden_size=2, activations=["HardSigmoid", "Tanh", "LeakyRelu"], activation_alpha=[0.3, 0.1], activation_beta=[0.4, 0.0])

standard("groups in 3 dimensions", "Conv", [floats(2, 4, 4, 5, 3), Stored(floats(6, 2, 2, 3, 2)), floats(6)], group=2, pads=[1, 0, 1, 0, 2, 0], strides=[2, 1, 1], dilations=[1, 2, 1])
standard("depthwise in 1 dimension", "Conv", [floats(2, 3, 9), floats(6, 1, 4)], group=3, auto_pad="SAME_LOWER", strides=[2])
standard("groups and a margin", "ConvTranspose", [floats(2, 4, 3, 4), Stored(floats(4, 3, 3, 2)), floats(6)], group=2, strides=[2, 3], pads=[1, 0, 1, 0], output_padding=[1, 2], dilations=[1, 2])
standard("in 3 dimensions", "ConvTranspose", [floats(1, 2, 2, 3, 2), floats(2, 1, 3, 2, 2)], group=2, strides=[2, 1, 2], pads=[1, 0, 0, 0, 1, 0])
standard("same", "ConvTranspose", [floats(1, 2, 5), floats(2, 3, 5)], strides=[2], auto_pad="SAME_LOWER")
for op, extra in [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]:
    standard(f"rounded up {extra}", op, [floats(2, 3, 6, 7)], kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 1, 1], ceil_mode=1, **extra)
standard("indices in a batch", "MaxPool", [floats(2, 3, 5, 4)], ("y", "at"), kernel_shape=[2, 3], pads=[0, 1, 1, 1])
for mode, rounding in [("asymmetric", "floor"), ("half_pixel", "round_prefer_ceil"), ("align_corners", "round_prefer_floor"), ("pytorch_half_pixel", "ceil")]:
    for kind in ["nearest", "linear", "cubic"]:
        standard(f"{kind} {mode}", "Resize", [floats(2, 3, 7, 6), None, None, Stored([2, 3, 17, 4])], mode=kind, coordinate_transformation_mode=mode, nearest_mode=rounding)
standard("in opset 10", "Resize", [floats(1, 1, 3, 4), Stored(f32([1, 1, 2.5, 2]))], mode="linear", opset=10)
standard("adaptive", "RoiAlign", [floats(2, 3, 9, 8), f32([[0, 0, 15, 17], [3.5, 2, 6, 4], [-4, -3, 20, 9]]), np.array([1, 0, 1])], output_height=2, output_width=3, spatial_scale=0.5)
standard("in opset 11", "Softmax", [floats(2, 3, 4)], opset=11)
standard("cutting and reflecting", "Pad", [floats(4, 5), Stored([-1, 2, 1, -2])], mode="reflect")
standard("backwards to the start", "Slice", [floats(4, 5), Stored([-1]), Stored([-(2**63)]), Stored([1]), Stored([-2])])
standard("in opset 9", "Slice", [floats(4, 5)], starts=[1], ends=[2**63 - 1], opset=9)
standard("repeats", "ScatterND", [floats(3, 2), ints(-3, 3, 9, 1, dtype=np.int64), floats(9, 2)], reduction="mul")
standard("negative quotients", "Div", [ints(-50, 50, 9, dtype=np.int64), ints(-9, -1, 9, dtype=np.int64)])

text_case(
    "a loop that ends by a value, and stacks what grows",
    """g (float[3] x) => (float[n] y, int64[t] counts) <int64 most = {50}, bool yes = {1}, float limit = {40}, float[1] two = {2}> {
      y, counts = Loop (most, yes, x) <body = b (int64 i, bool c, float[m] v) => (bool more, float[k] next, int64 count) {
        scaled = Mul (v, two)  next = Concat <axis = 0> (scaled, x)  total = ReduceSum <keepdims = 0> (next)
        more = Less (total, limit)  count = Size (next)
      }>
    }""",
    {"x": f32([0.5, 0.25, 0.125])},
)
text_case(
    "a branch with NonZero inside a loop over a sequence",
    """g (float[3, 4] x) => (int64[n] y) <int64 three = {3}, float zero = {0}, int64[1] flat = {-1}> {
      rows = SplitToSequence <keepdims = 0> (x)  empty = SequenceEmpty <dtype = 7> ()
      found = Loop (three, , empty) <body = b (int64 i, bool c, seq(int64[]) seen) => (bool more, seq(int64[]) next) {
        more = Identity (c)  row = SequenceAt (rows, i)  total = ReduceSum <keepdims = 0> (row)  isHigh = Greater (total, zero)
        places = If (isHigh) <
          then_branch = t () => (int64[] high) { above = Greater (row, zero)  at = NonZero (above)  high = Reshape (at, flat) },
          else_branch = e () => (int64[] low) { low = Reshape (i, flat) }>
        next = SequenceInsert (seen, places)
      }>
      y = ConcatFromSequence <axis = 0> (found)
    }""",
    {"x": f32([[1, -1, 2, 3], [-5, 1, 1, 1], [0, 0, 0, 4]])},
)
text_case(
    "functions with attributes and defaults",
    """g (float[3] x) => (float[3] y) { a = own.Twice <slope = 0.5> (x)  y = own.Leaky (a) }
    <domain: "own", opset_import: ["" : 21]> Leaky <slope: float = 0.25> (v) => (w) { w = LeakyRelu <alpha: float = @slope> (v) }
    <domain: "own", opset_import: ["own" : 1]> Twice <slope> (v) => (w) { u = own.Leaky <slope: float = @slope> (v)  w = own.Leaky <slope: float = @slope> (u) }""",
    {"x": f32([-8, 0, 3])},
)


def run_model(source, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(source, options)
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds)))


def names():
    return list(CASES)


def run_case(name):
    model, feeds = CASES[name]
    file = model.SerializeToString()
    return [np.frombuffer(file, np.uint8), feeds, run_model(file, feeds)]
