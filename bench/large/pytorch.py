"""One large row in PyTorch, eagerly and in true float32. It reads the row as JSON, and writes its result so."""

import json
import math
import statistics
import sys
import time

import torch
import torch.nn.functional as F

job = json.load(sys.stdin)
row, epsilon = job["row"], job["epsilon"]
device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
# TensorFloat-32 keeps 10 bits of each factor, which WebGPU cannot do.
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True
noise = torch.tensor(job["noise"], dtype=torch.float64)


def upload(index, spec):
    values = noise[(torch.arange(math.prod(spec["shape"])) + 1009 * index) % len(noise)].reshape(spec["shape"])
    if "classes" in spec:
        return (values.abs() * (spec["classes"] - 1)).long().to(device)
    values = (spec.get("shift", 0) + spec.get("scale", 1) * values).float()
    if values.ndim == 4 and not row["work"].startswith("attention"):
        values = values.permute((3, 2, 0, 1) if "scale" in spec else (0, 3, 1, 2))
    return values.contiguous().to(device)


def conv(x, filter, stride=row.get("stride")):
    return F.conv2d(x, filter, stride=stride, padding=filter.shape[2] // 2)


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def with_gradients(work):
    def run(*inputs):
        xs = [x.requires_grad_() for x in inputs[:-1]]
        y = work(*xs)
        return [y, *torch.autograd.grad(y, xs, inputs[-1])]

    return run


def resnet(images, weights):
    def unit(x, stride):
        y = conv(x, weights.pop(0), stride)
        return F.batch_norm(y, None, None, weights.pop(0), weights.pop(0), training=True, eps=epsilon)

    x = F.max_pool2d(unit(images, 2).relu(), 3, 2, 1)
    for stride in job["resNetStrides"]:
        x = (unit(unit(x, stride).relu(), 1) + (unit(x, stride) if stride > 1 else x)).relu()
    return x.mean((2, 3)) @ weights[0] + weights[1]


def gpt(ids, weights):
    def dense(x):
        return F.linear(x, weights.pop(0).T, weights.pop(0))

    def norm(x):
        return F.layer_norm(x, x.shape[-1:], weights.pop(0), weights.pop(0), epsilon)

    of_token = weights.pop(0)
    x = F.embedding(ids, of_token) + weights.pop(0)
    while len(weights) > 2:
        h = norm(x)
        heads = [dense(h).reshape(*ids.shape, -1, job["headDepth"]).transpose(1, 2) for _ in "qkv"]
        x = x + dense(attention(*heads).transpose(1, 2).reshape(x.shape))
        x = x + dense(F.gelu(dense(norm(x)), approximate="tanh"))
    return F.linear(norm(x), of_token).flatten(0, 1)


def training(model):
    optimizer = torch.optim.SGD([weight.requires_grad_() for weight in inputs[2:]], job["learningRate"])

    def run(examples, labels, *weights):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(examples, list(weights)), labels.flatten())
        loss.backward()
        optimizer.step()
        return [loss]

    return run


WORK = {
    "matmul": lambda a, b: [a @ b],
    "conv": lambda x, filter: [conv(x, filter)],
    "conv-gradients": with_gradients(conv),
    "attention": lambda q, k, v: [attention(q, k, v)],
    "attention-gradients": with_gradients(attention),
    "add": lambda a, b: [a + b],
    "softmax": lambda x: [x.softmax(-1)],
}
MODELS = {"resnet": resnet, "gpt": gpt}

inputs = [upload(index, spec) for index, spec in enumerate(row["inputs"])]
run = WORK.get(row["work"]) or training(MODELS[row["work"]])


def step():
    start = time.perf_counter()
    for _ in range(row["repeats"]):
        run(*inputs)
    getattr(torch, device).synchronize()
    return 1000 * (time.perf_counter() - start)


run(*inputs)
norms = [y.detach().cpu().double().norm().item() for y in run(*inputs)]
step()
times = []
while sum(times) < job["samplingMs"]:
    times.append(step())
place = torch.cuda.get_device_name() if device == "cuda" else device
result = {"milliseconds": statistics.median(times) / row["repeats"], "norms": norms}
json.dump({**result, "place": f"PyTorch {torch.__version__} on {place}"}, sys.stdout)
