"""Writes .keras files, with what Keras computes from them: python generate.py keras.gz."""

import pathlib
import sys
import tempfile

import keras
import numpy as np
import tensorflow as tf

sys.path.append(str(pathlib.Path(__file__).parent.parent / "models"))
from packing import Pack

L, K = keras.layers, keras.ops
rng, pack = np.random.default_rng(5), Pack()
IDS = np.array([[3, 1, 4, 0, 0], [0, 2, 0, 5, 1]], np.int32)


def floats(*shape):
    return rng.normal(size=shape).astype(np.float32)


def add(name, model, *inputs, trains=False):
    for weight in model.weights:
        if "float" in weight.dtype:
            weight.assign(abs(floats(*weight.shape)) + 0.5 if "variance" in weight.name else 0.5 * floats(*weight.shape))
    for layer in model.layers:
        if isinstance(layer, L.Normalization):
            layer.finalize_state()
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.keras")
        files = {"model.keras": pathlib.Path(f"{folder}/model.keras").read_bytes()}
    xs = [tf.constant(x) for x in inputs]
    given = keras.tree.pack_sequence_as(model._inputs_struct, xs) if hasattr(model, "_inputs_struct") else xs[0]
    with tf.GradientTape() as tape:
        tape.watch([x for x in xs if x.dtype.is_floating])
        outputs = keras.tree.flatten(model(given, training=False))
        loss = tf.reduce_sum(tf.sin(outputs[0]))
    gradients = tape.gradient(loss, [w.value for w in model.trainable_weights], unconnected_gradients="zero")
    norms = np.sort([np.linalg.norm(tf.convert_to_tensor(gradient)) for gradient in gradients]).astype(np.float32)
    runs = [pack.run(inputs, dict(enumerate(outputs))), pack.run([], {"norms": norms})]
    if trains:
        y = model(given, training=True)
        moving = {f"{w.path.split('/')[-2]}/{w.name}": w for w in model.weights if "moving" in w.name}
        runs.append(pack.run([], {"y": y, **moving}))
    pack.add(name, files, runs)


def functional(name, make, *inputs, **options):
    symbols = [L.Input(x.shape[1:], dtype=x.dtype.name) for x in inputs]
    add(name, keras.Model(symbols if len(symbols) > 1 else symbols[0], make(*symbols)), *inputs, **options)


def side_by_side(name, x, *layers):
    functional(name, lambda symbol: [layer(symbol) for layer in layers], x)


frozen = L.BatchNormalization(name="frozen", trainable=False)
layers = [L.Rescaling(0.5, 0.1), L.Conv2D(3, 3), L.BatchNormalization(momentum=0.7, name="norm"), L.ReLU(6), frozen, L.MaxPooling2D(), L.Flatten(), L.Dense(2, "softmax")]
add("sequential", keras.Sequential([L.Input((6, 7, 2)), *layers]), floats(3, 6, 7, 2), trains=True)
add("dropout", keras.Sequential([L.Input((400,)), L.Dropout(0.25), L.PReLU(shared_axes=[1])]), floats(1, 400))


def nested(a, b):
    shared, symbol = L.Dense(3, name="shared"), L.Input((3,))
    inner = keras.Model(symbol, [shared(symbol), L.Dense(2)(symbol)], name="inner")
    tower = keras.Sequential([L.Input((3,)), L.Dense(3, "tanh"), shared])
    first, second = inner(tower(shared(a)))
    return {"sum": first + tower(b), "pair": inner(b)[1], "other": second}


functional("shared and nested", nested, floats(2, 3), floats(2, 3))

NAMES = "celu elu exponential gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid log_softmax mish relu6 selu silu soft_shrink softplus softsign squareplus tanh_shrink"
side_by_side(
    "activations", 3 * floats(2, 3, 4), L.PReLU(), *map(L.Activation, NAMES.split()),
    L.ReLU(2.0, 0.1, 0.5), L.LeakyReLU(0.2), L.ELU(0.7), L.Softmax(1), L.Softmax([1, 2]),
)
side_by_side(
    "sequences", floats(2, 7, 4), L.Conv1D(3, 3, padding="causal", dilation_rate=2), L.DepthwiseConv1D(2, depth_multiplier=2), L.SeparableConv1D(2, 3, 2, "same"),
    L.Conv1DTranspose(2, 3, 2), L.Conv1D(2, 2, groups=2), L.MaxPooling1D(3, 2, "same"), L.AveragePooling1D(2), L.GlobalMaxPooling1D(keepdims=True),
    L.ZeroPadding1D((1, 2)), L.Cropping1D((2, 1)), L.UpSampling1D(3), L.Permute((2, 1)), L.Reshape((-1, 2)), L.EinsumDense("abc,cde->abde", (7, 2, 3), "relu", "de"),
)
FIRST = {"data_format": "channels_first"}
side_by_side(
    "images", floats(2, 6, 7, 4), L.Conv2D(2, (3, 2), (2, 1), "same", activation="relu"), L.DepthwiseConv2D(3, 2, "same"), L.SeparableConv2D(2, 2, dilation_rate=2),
    L.Conv2DTranspose(2, 3, 2, "same"), L.Conv2DTranspose(1, 2, 3), L.Conv2DTranspose(1, 3, dilation_rate=2), L.Conv2DTranspose(1, 3, 2, output_padding=1),
    L.AveragePooling2D(3, 2, "same"), L.GlobalAveragePooling2D(), L.GlobalMaxPooling2D(**FIRST), L.Flatten(**FIRST), L.ZeroPadding2D(((0, 1), (2, 0)), **FIRST),
    L.Cropping2D((1, 2)), L.UpSampling2D((2, 3)), L.UpSampling2D(2, interpolation="bilinear"), L.Resizing(4, 9), L.Resizing(3, 5, "nearest", True), L.CenterCrop(3, 4), L.CenterCrop(8, 4),
    L.RandomFlip(), L.SpatialDropout2D(0.5), L.GaussianNoise(1), L.GaussianDropout(0.3), L.AlphaDropout(0.3),
)
side_by_side(
    "volumes", floats(1, 4, 3, 5, 2), L.Conv3D(2, 2, padding="same"), L.Conv3DTranspose(1, 2, 2), L.MaxPooling3D(2), L.AveragePooling3D(2, 1), L.GlobalAveragePooling3D(),
    L.ZeroPadding3D(1), L.Cropping3D(((1, 0), (0, 1), (2, 1))), L.UpSampling3D((1, 2, 1)), L.ConvLSTM2D(2, 2, return_sequences=True), L.TimeDistributed(L.Conv2D(2, 2)),
)
side_by_side(
    "norms", floats(2, 3, 4), L.LayerNormalization([1, 2]), L.LayerNormalization(1, center=False), L.BatchNormalization(1, scale=False), L.GroupNormalization(2), L.RMSNormalization(),
    L.UnitNormalization(), L.Normalization(), L.Normalization(1, [1, 2, 3], [4, 5, 6], invert=True), L.Rescaling([1, 2, 3, 4]), L.Discretization([-1, 0, 0.5]),
)
MERGES = [L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum, L.Minimum, L.Concatenate]
functional(
    "merges",
    lambda a, b, c: [*[merge()([a, b]) for merge in MERGES], L.Add()([a, c]), L.Dot(2, True)([a, b]), L.Dot((2, 1))([a, c]), L.Dot(1)([c, c]), L.RepeatVector(2)(c)],
    floats(2, 3, 4), floats(2, 3, 4), floats(2, 4),
)
functional(
    "functions",
    lambda x: [(2 - x * x[:, :1, ::-1]) / 3 + 1, -(x**2), K.mean(x, 1, True), K.concatenate([x, K.relu(x)], 1), K.reshape(x, (-1, 12)), K.transpose(x, (0, 2, 1)) @ x, x[..., 0, None], K.gelu(x)],
    floats(2, 3, 4),
)


def recurrent(ids):
    x = L.Embedding(6, 3, mask_zero=True)(ids)
    outputs, *state = L.LSTM(2, return_sequences=True, return_state=True)(x)
    return [
        L.LSTM(2, go_backwards=True, return_sequences=True)(L.Dense(3)(x), initial_state=state), outputs, *state,
        L.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid")(x), L.SimpleRNN(2, use_bias=False)(outputs),
        L.Bidirectional(L.GRU(2, return_sequences=True))(x), *L.Bidirectional(L.LSTM(2, return_state=True), None)(x),
        L.RNN([L.LSTMCell(2), L.GRUCell(3)], return_sequences=True)(x), L.GlobalAveragePooling1D()(L.TimeDistributed(L.Dense(2))(x)),
    ]


functional("recurrent, with masks", recurrent, IDS)
masking = [L.Masking(), L.Dense(3), L.Dropout(0.5), L.Bidirectional(L.SimpleRNN(2, return_sequences=True), "ave"), L.GRU(2)]
add("a sequential with a mask", keras.Sequential([L.Input((None, 2)), *masking]), floats(2, 5, 2) * (IDS > 0)[..., None])


def masked_merges(a, b):
    xs = [L.Embedding(6, 3, mask_zero=True)(ids) for ids in (a, b)]
    return [L.GlobalAveragePooling1D()(merge()(xs)) for merge in MERGES]


functional("merges, with masks", masked_merges, IDS, IDS[::-1].copy())


def attention(ids, context):
    x, y, z = [L.Embedding(6, 4, mask_zero=True)(ids) for _ in range(3)]
    attended = L.MultiHeadAttention(2, 3, 2)(y, y, use_causal_mask=True)
    return [
        attended, L.GlobalAveragePooling1D()(attended), L.GlobalAveragePooling1D()(L.Add()([y, attended])),
        *L.MultiHeadAttention(2, 2, output_shape=3)(context, z, return_attention_scores=True),
        L.GroupQueryAttention(2, 4, 2)(query=context, value=context), L.Attention(True)([context, x]), L.Attention(True, "concat")([x, context]), L.AdditiveAttention()([x, x], use_causal_mask=True),
    ]


functional("attention", attention, IDS, floats(2, 3, 4))
side_by_side("encodings", IDS, keras.Sequential([L.Embedding(6, 2)]), *[L.CategoryEncoding(6, mode) for mode in ("one_hot", "multi_hot", "count")])


@keras.saving.register_keras_serializable("own")
class Scale(L.Layer):
    def build(self, shape):
        self.factor = self.add_weight(shape=shape[-1:])

    def call(self, x):
        return x * self.factor


add("custom", keras.Sequential([L.Input((3,)), Scale(name="scale"), L.Lambda(lambda x: x + 1, name="plus_one")]), floats(2, 3))
pack.write(sys.argv[1])
