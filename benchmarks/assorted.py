"""Expressions that span the shapes and layouts which the nine of expressions.cpp do not.

Each is written once, as in formulas.py. Ingot loads the ONNX file that is exported from it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.formulas import TRANSCENDENTAL, Formula, Tensor
from benchmarks.row import Array


@dataclass(frozen=True)
class Assorted:
    formula: Formula
    shapes: tuple[tuple[int, ...], ...]
    dtype: str

    def inputs(self) -> list[Array]:
        random = np.random.default_rng(0)
        low, high = (-2, 2) if self.dtype.startswith("float") else (0, 256)
        return [random.uniform(low, high, shape).astype(self.dtype) for shape in self.shapes]


ASSORTED: dict[str, Assorted] = {}
Function = Callable[..., Tensor]


def _takes(*shapes: tuple[int, ...], work: float, dtype: str = "float32") -> Callable[..., Any]:
    """Registers an expression. `work` is its multiply-adds for each element of the output."""

    def register(function: Function) -> Function:
        ASSORTED[function.__name__] = Assorted(Formula(function, lambda *_: work), shapes, dtype)
        return function

    return register


# Transposed and broadcast operands.


@_takes((1000, 1000), (1000, 1000), work=1)
def add_transposed(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    return a + xp.permute(b, (1, 0))


@_takes((2, 197, 12, 64), work=1)
def split_heads(xp: Any, x: Tensor) -> Tensor:
    return xp.permute(x, (0, 2, 3, 1)) * 0.125


@_takes((3, 720, 1280), work=4)
def to_pixels(xp: Any, planes: Tensor) -> Tensor:
    return xp.astype(xp.permute(xp.clip(planes * 64.0 + 120.0, 0.0, 255.0), (1, 2, 0)), xp.uint8)


@_takes((8, 240, 14, 14), (8, 240, 1, 1), work=2)
def scale_channels(xp: Any, x: Tensor, gate: Tensor) -> Tensor:
    return xp.relu(x * gate)


@_takes((1023, 1), (1, 1021), work=3 + TRANSCENDENTAL)
def gaussian_kernel(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    return xp.exp((a - b) * (a - b) * -0.5)


@_takes((1080, 1920), work=5)
def laplacian(xp: Any, x: Tensor) -> Tensor:
    return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4.0 * x[1:-1, 1:-1]


@_takes((12, 509, 64), (509, 32), (509, 32), work=2)
def rotary(xp: Any, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x[..., :32], x[..., 32:]
    return xp.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


# Short inner axes.


@_takes((720, 1280, 3), work=6, dtype="uint8")
def grey(xp: Any, frame: Tensor) -> Tensor:
    x = xp.astype(frame, xp.float32)
    return x[..., 0] * 0.299 + x[..., 1] * 0.587 + x[..., 2] * 0.114


@_takes((720, 1280, 3), (720, 1280, 3), (720, 1280, 1), work=2)
def alpha_blend(xp: Any, front: Tensor, back: Tensor, alpha: Tensor) -> Tensor:
    return front * alpha + back * (1.0 - alpha)


@_takes((300_007, 3), work=2 + TRANSCENDENTAL / 3)
def unit_vectors(xp: Any, x: Tensor) -> Tensor:
    return x / xp.sqrt(xp.sum(x * x, 1))[:, None]


@_takes((250_003, 2), (250_003, 2), work=2)
def complex_product(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    real = a[:, :1] * b[:, :1] - a[:, 1:] * b[:, 1:]
    return xp.concatenate([real, a[:, :1] * b[:, 1:] + a[:, 1:] * b[:, :1]], 1)


@_takes((25_200, 4), (25_200, 4), work=2 + TRANSCENDENTAL / 2)
def decode_boxes(xp: Any, offsets: Tensor, priors: Tensor) -> Tensor:
    centres = priors[:, :2] + offsets[:, :2] * 0.1 * priors[:, 2:]
    halves = priors[:, 2:] * xp.exp(offsets[:, 2:] * 0.2) * 0.5
    return xp.concatenate([centres - halves, centres + halves], 1)


@_takes((50_021, 10), work=4 + TRANSCENDENTAL)
def softmax_of_10(xp: Any, x: Tensor) -> Tensor:
    return xp.softmax(x, -1)


@_takes((66_049, 21), work=2 * 21)
def argmax_of_21(xp: Any, x: Tensor) -> Tensor:
    return xp.argmax(x, 1)


# Reductions over outer axes.


@_takes((4099, 771), work=4099)
def column_sums(xp: Any, x: Tensor) -> Tensor:
    return xp.sum(x, 0)


@_takes((16, 96, 27, 27), work=3 * 16 * 27 * 27)
def channel_variance(xp: Any, x: Tensor) -> Tensor:
    centred = x - xp.mean(x, (0, 2, 3))[:, None, None]
    return xp.mean(centred * centred, (0, 2, 3))


@_takes((21, 257, 257), work=4 + TRANSCENDENTAL)
def softmax_of_planes(xp: Any, x: Tensor) -> Tensor:
    return xp.softmax(x, 0)


@_takes((21, 257, 257), work=2 * 21)
def argmax_of_planes(xp: Any, x: Tensor) -> Tensor:
    return xp.argmax(x, 0)


@_takes((540, 2, 960, 2), work=4)
def halve(xp: Any, x: Tensor) -> Tensor:
    return xp.mean(x, (1, 3))


# Rows of a language model.


@_takes((127, 4096), (4096,), work=3)
def rms_norm(xp: Any, x: Tensor, gain: Tensor) -> Tensor:
    return x * (1.0 / xp.sqrt(xp.mean(x * x, 1) + 1e-6))[:, None] * gain


@_takes((127, 5632), (127, 5632), work=3 + TRANSCENDENTAL)
def swiglu(xp: Any, gate: Tensor, up: Tensor) -> Tensor:
    return gate * xp.sigmoid(gate) * up


@_takes((10_007, 384), (384,), work=2 * 384)
def cosine_scores(xp: Any, table: Tensor, query: Tensor) -> Tensor:
    return xp.sum(table * query, 1) / xp.sqrt(xp.sum(table * table, 1))
