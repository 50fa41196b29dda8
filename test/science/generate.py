"""Writes expected.json: values, gradients and second derivatives from PyTorch in float64, and values from NumPy and SciPy."""

import json
import pathlib

import numpy as np
import scipy
import torch
import torch.nn.functional as F
from torch import linalg
from transformers import audio_utils

random = np.random.default_rng(0)


def normal(*shape, scale=1):
    return np.round(random.standard_normal(shape) * scale, 2)


def definite(*shape):
    x = normal(*shape)
    return np.round(x @ x.swapaxes(-1, -2) + np.eye(shape[-1]), 2)


def symmetric(x):
    return (x + x.mT) / 2


def with_signs(q, r):
    signs = r.diagonal(0, -2, -1).sign()
    return q * signs.unsqueeze(-2), r * signs.unsqueeze(-1)


def eigh(a):
    values, vectors = linalg.eigh(symmetric(a))
    return values, vectors**2


def svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return s, u**2, vh**2, u @ vh


def parts(z):
    return torch.view_as_real(z)


def grid_sample(mode, padding, corners):
    return lambda x, grid: F.grid_sample(x.permute(0, 3, 1, 2), grid, mode, padding, corners).permute(0, 2, 3, 1)


DIFFERENTIABLE = {
    "cholesky": (lambda a: linalg.cholesky(symmetric(a)), definite(2, 4, 4)),
    "solve": (linalg.solve, normal(2, 1, 3, 3), normal(2, 3, 2)),
    "solve for a vector": (linalg.solve, normal(5, 5), normal(5)),
    "inv": (linalg.inv, normal(2, 3, 3)),
    "lower triangle": (lambda a, b: linalg.solve_triangular(a, b, upper=False), definite(4, 4), normal(2, 4, 3)),
    "transposed upper triangle": (lambda a, b: linalg.solve_triangular(a.mT, b, upper=False), definite(2, 3, 3) + np.triu(normal(3, 3), 1), normal(3, 1)),
    "det": (linalg.det, normal(3, 4, 4)),
    "det of a singular matrix": (lambda a: (a[0] * linalg.cross(a[1], a[2])).sum(), np.array([[1.0, 2, 3], [2, 4, 6], [1, 0, 1]])),
    "slogdet": (linalg.slogdet, normal(3, 5, 5)),
    "qr of a tall matrix": (lambda a: with_signs(*linalg.qr(a)), normal(2, 5, 3)),
    "qr of a wide matrix": (lambda a: with_signs(*linalg.qr(a)), normal(3, 5)),
    "what the full qr leaves out": (lambda a: torch.eye(5) - a @ linalg.pinv(a), normal(5, 2)),
    "gramSchmidt": (lambda a: with_signs(*linalg.qr(a.mT))[0].mT, normal(2, 4)),
    "eigh": (eigh, normal(2, 5, 5)),
    "svd of a tall matrix": (svd, normal(2, 5, 3)),
    "svd of a wide matrix": (svd, normal(2, 4)),
    "svd of a square matrix": (svd, normal(4, 4)),
    "pinv": (linalg.pinv, normal(2, 3, 5)),
    "pinv at rank 2": (lambda a, b: linalg.pinv(a @ b, rtol=1e-9), normal(5, 2), normal(2, 4)),
    "lstsq": (lambda a, b: linalg.pinv(a) @ b, normal(7, 3), normal(7, 2)),
    "expm": (linalg.matrix_exp, normal(3, 3, 3) * np.array([0.01, 1, 4])[:, None, None]),
    "fft": (lambda a, b: parts(torch.fft.fft(torch.complex(a, b))), normal(2, 30), normal(2, 30)),
    "ifft of a prime length": (lambda a, b: parts(torch.fft.ifft(torch.complex(a, b))), normal(7), normal(7)),
    "rfft": (lambda a: (parts(torch.fft.rfft(a)), parts(torch.fft.rfft(a, 4)), parts(torch.fft.rfft(a, 12))), normal(2, 9)),
    "irfft": (lambda a, b: tuple(torch.fft.irfft(torch.complex(a, b), n) for n in [None, 9]), normal(2, 5), normal(2, 5)),
    "fft2 and back": (lambda a: (parts(torch.fft.fft2(a)), parts(torch.fft.ifft2(a)), torch.fft.irfft2(torch.fft.rfft2(a) ** 2)), normal(2, 3, 4)),
    "stft": (lambda a: parts(torch.stft(a, 8, 3, window=torch.hann_window(8, dtype=a.dtype), center=False, return_complex=True).mT), normal(2, 20)),
    "spreads": (lambda a: (a.var(correction=0), a.std(1, correction=1, keepdim=True), a.var((0, 2), correction=0)), normal(2, 3, 4)),
    "median": (lambda a: (a.quantile(0.5), a.quantile(0.5, 1, True), a.quantile(0.5, -1)), normal(2, 3, 4)),
    "logarithms": (lambda a: (a.log2(), a.log10()), np.array([0.01, 1, 2, 8, 77.5, 1000])),
    "lgamma": (torch.lgamma, np.array([-4.3, -0.5, 0.1, 0.5, 1, 1.5, 2, 3.7, 12])),
    # PyTorch has the derivative of digamma to all digits only for large arguments.
    "digamma": (lambda x: (x + 40).digamma() - sum(1 / (x + k) for k in range(40)), np.array([-4.3, -0.5, 0.3, 0.5, 1, 1.5, 2, 3.7, 12])),
    "triangles": (lambda a: (a.tril(), a.triu(1), a.diagonal(-1, -2, -1), a.diagonal(1, 2, 0), a.diagonal(0, -2, -1).sum(-1)), normal(2, 3, 4)),
    "taking": (lambda a: (a.take_along_dim(torch.tensor([[[2], [0]]]), 1), a.repeat_interleave(2, 1), a.repeat_interleave(torch.tensor([0, 3]), 0), a.swapaxes(0, -1)), normal(2, 3, 4)),
    "groupNorm": (lambda x, g, b: F.group_norm(x.permute(0, 3, 1, 2), 2, g, b).permute(0, 2, 3, 1), normal(2, 3, 2, 6), normal(6), normal(6)),
    "conv1dTranspose": (lambda x, w: F.conv_transpose1d(x.mT, w.permute(2, 1, 0), stride=2, padding=1).mT, normal(2, 4, 3), normal(3, 2, 3)),
    **{
        f"gridSample {mode} {padding} {str(corners).lower()}": (grid_sample(mode, padding, corners), normal(2, 3, 4, 1), normal(2, 2, 3, 2) + 0.003)
        for mode, padding, corners in [("bilinear", "zeros", False), ("bilinear", "border", True), ("bilinear", "reflection", False), ("nearest", "reflection", True), ("bicubic", "zeros", True), ("bicubic", "reflection", False)]
    },
}


def waves(like, phase):
    return torch.sin(torch.arange(like.numel(), dtype=torch.float64) * 1.7 + phase).reshape(like.shape)


def plain(x):
    x = np.asarray(x.detach() if torch.is_tensor(x) else x, np.float64)
    return {"shape": x.shape, "values": [float(f"{value:.13g}") for value in x.flatten()]}


def answers(name, f, *arrays):
    inputs = [torch.tensor(array, requires_grad=True) for array in arrays]
    outputs = f(*inputs)
    outputs = [outputs] if torch.is_tensor(outputs) else list(outputs)
    loss = sum((y * waves(y, i)).sum() for i, y in enumerate(outputs))
    gradients = torch.autograd.grad(loss, inputs, create_graph=True, materialize_grads=True)
    along = sum((g * waves(g, 1)).sum() for g in gradients)
    # PyTorch has no second derivative of grid_sample.
    has_second = along.requires_grad and not name.startswith("gridSample")
    second = torch.autograd.grad(along, inputs, materialize_grads=True) if has_second else []
    return {key: list(map(plain, value)) for key, value in dict(inputs=inputs, outputs=outputs, gradients=gradients, second=second).items()}


counting = np.arange(120).reshape(2, 3, 4, 5)
INDEXED = {
    "-1": counting[-1],
    "':', '::-2', 1": counting[:, ::-2, 1],
    "'...', '-2:', null": counting[..., -2:, None],
    "null, 0, '5:1:-1', '...', '9:'": counting[None, 0, 5:1:-1, ..., 9:],
    "':', [2, -3], [[0], [3]]": counting[:, [2, -3], [[0], [3]]],
    "1, ':', [3, 0, -1]": counting[1, :, [3, 0, -1]],
    "':', [1], null, [2, 3], '1:3'": counting[:, [1], None, [2, 3], 1:3],
    "':', [1], '...', [2, 3], 0": counting[:, [1], ..., [2, 3], 0],
}

wide = np.array([1e-30, 1e-5, 0.999, 1.001, 2.5, 171.5, 1e10, 1e30, -1e-5, -100.25], np.float32).astype(np.float64)
VALUES = {
    "wide": wide,
    "lgamma": scipy.special.gammaln(wide),
    "digamma": scipy.special.digamma(wide),
    "hamming": scipy.signal.get_window("hamming", 6),
    "odd hann": scipy.signal.get_window("hann", 5, fftbins=False),
    "htk": audio_utils.mel_filter_bank(17, 4, 100, 3800, 8000, triangularize_in_mel_space=True),
    "slaney": audio_utils.mel_filter_bank(17, 4, 0, 4000, 8000, norm="slaney", mel_scale="slaney"),
}

result = {
    "differentiable": {name: answers(name, *case) for name, case in DIFFERENTIABLE.items()},
    "indexed": {items: plain(value) for items, value in INDEXED.items()},
    "values": {name: plain(value)["values"] for name, value in VALUES.items()},
}
pathlib.Path(__file__).with_name("expected.json").write_text(json.dumps(result, separators=(",", ":")) + "\n")
