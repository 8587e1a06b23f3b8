"""The expressions of expressions.cpp, for the peers. That file makes their operands.

Each is written once, over a namespace `xp` of NumPy's, PyTorch's or JAX's functions. Where a peer
has a ready-made op, such as softmax, it gets to use it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Tensor = Any

# What the floor counts for one exp, log, sqrt or erf.
TRANSCENDENTAL = 12


def cast(xp: Any, x: Tensor) -> Tensor:
    return xp.astype(x, xp.int8)


def normalize(xp: Any, frame: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return xp.permute((xp.astype(frame, xp.float32) - mean) * scale, (2, 0, 1))


def requantize(xp: Any, sums: Tensor, scale: Tensor) -> Tensor:
    shifted = xp.round(xp.astype(sums, xp.float32) * scale) + 3.0
    return xp.astype(xp.clip(shifted, -128.0, 127.0), xp.int8)


def bias_gelu(xp: Any, x: Tensor, bias: Tensor) -> Tensor:
    return xp.gelu(x + bias)


def softmax(xp: Any, scores: Tensor, mask: Tensor) -> Tensor:
    return xp.softmax(scores * 0.125 + mask, -1)


def layernorm(xp: Any, x: Tensor, residual: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return xp.layer_norm(x + residual, gain, bias, 1e-5)


def black_scholes(xp: Any, spot: Tensor, strike: Tensor, years: Tensor) -> Tensor:
    def normal_cdf(x: Tensor) -> Tensor:
        return 0.5 * (1.0 + xp.erf(x * 0.5**0.5))

    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * normal_cdf(d1) - strike * xp.exp(-rate * years) * normal_cdf(d1 - spread)


def nearest(xp: Any, points: Tensor, centres: Tensor) -> Tensor:
    offsets = points[:, None, :] - centres
    return xp.argmin(xp.sum(offsets * offsets, 2), 1)


def iou(xp: Any, first: Tensor, second: Tensor) -> Tensor:
    a = [first[:, side : side + 1] for side in range(4)]
    b = [second[:, side] for side in range(4)]
    width = xp.relu(xp.minimum(a[2], b[2]) - xp.maximum(a[0], b[0]))
    height = xp.relu(xp.minimum(a[3], b[3]) - xp.maximum(a[1], b[1]))
    overlap = width * height
    return overlap / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - overlap)


@dataclass(frozen=True)
class Formula:
    function: Callable[..., Tensor]
    # For each element of the output, given the inputs. Any other arithmetic counts as one too.
    multiply_adds: Callable[..., float]


FORMULAS = {
    "cast": Formula(cast, lambda *_: 1),
    "normalize": Formula(normalize, lambda *_: 2),
    "requantize": Formula(requantize, lambda *_: 6),
    "bias_gelu": Formula(bias_gelu, lambda *_: 4 + TRANSCENDENTAL),
    "softmax": Formula(softmax, lambda *_: 5 + TRANSCENDENTAL),
    "layernorm": Formula(layernorm, lambda *_: 6),
    "black_scholes": Formula(black_scholes, lambda *_: 13 + 5 * TRANSCENDENTAL),
    "nearest": Formula(nearest, lambda _, centres: 2 * centres.size + len(centres)),
    "iou": Formula(iou, lambda *_: 12),
}


class Namespace:
    """A library's module, with the functions added that it lacks or spells another way."""

    def __init__(self, module: Any, **functions: Callable[..., Tensor]) -> None:
        # Plain attributes cost nothing to look up, and PyTorch's compiler can follow them.
        vars(self).update(vars(module), **functions)


def array_namespace(module: Any, erf: Callable[..., Tensor], **functions: Any) -> Namespace:
    """The namespace of NumPy, or of a library with NumPy's interface."""

    def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        centred = x - x.mean(-1, keepdims=True)
        variance = (centred * centred).mean(-1, keepdims=True)
        return centred * (1 / module.sqrt(variance + epsilon)) * gain + bias

    return Namespace(
        module,
        erf=erf,
        gelu=lambda x: 0.5 * x * (1 + erf(x * 0.5**0.5)),
        layer_norm=layer_norm,
        permute=module.transpose,
        relu=lambda x: module.maximum(x, 0),
        sigmoid=lambda x: 1 / (1 + module.exp(-x)),
        **functions,
    )
