"""Random formulas over borrowed arrays of any layout, against NumPy."""

import numpy as np
import pytest
from small_models import assert_same

import ingot

SIDE = 40


def scattered(rng, dtype):
    """A square of small whole numbers, which is large enough to be read in place."""
    base = rng.integers(-3, 4, (2 * SIDE, 2 * SIDE)).astype(dtype)
    square = [
        base[:SIDE, :SIDE].copy(),
        base[::2, ::-2],
        base[3 : 3 + SIDE, SIDE:].T,
        np.broadcast_to(base[0, :SIDE], (SIDE, SIDE)),
    ][rng.integers(4)]
    return base, square


# Each takes NumPy's or Ingot's module and two squares. Results stay whole, and so exact.
STEPS = [
    lambda _, a, b: a + b.T,
    lambda _, a, b: a * b % 7 - 3,
    lambda _, a, b: (a @ b) % 5,
    lambda _, a, b: a // (abs(b) + 1),
    lambda _, a, b: a[::-1] - b.max(0),
    lambda _, a, b: a.sum(1, a.dtype, keepdims=True) % 4 + b,
    lambda _, a, b: a[b.argmax(0)],
    lambda _, a, b: a.cumsum(0, a.dtype) % 3 - b,
    lambda _, a, b: b - a[a > 0][:3].sum(dtype=a.dtype),
    lambda _, a, b: a.reshape(2, -1).T.reshape(SIDE, SIDE).clip(b),
    lambda xp, a, b: xp.where((a < b) | (a == 2), a, 1 - b),
    lambda xp, a, b: xp.sort(a, axis=0) + xp.maximum(b, 0),
    lambda xp, a, b: xp.stack([a, b])[:, ::2].reshape(SIDE, SIDE),
]


@pytest.mark.parametrize("seed", range(60))
def test_random_formulas_match_numpy(seed):
    rng = np.random.default_rng(seed)
    dtype = rng.choice(["float32", "float64", "int16", "int32", "int64"])
    bases, squares = zip(*(scattered(rng, dtype) for _ in range(3)), strict=True)
    program = [(rng.choice(STEPS), *rng.integers(3 + step, size=2)) for step in range(6)]

    def evaluate(xp, values):
        for step, first, second in program:
            values.append(step(xp, values[first], values[second]))
        return values

    lazy = evaluate(ingot, [ingot.array(square) for square in squares])
    for _ in range(3):
        expected = evaluate(np, list(squares))
        assert_same(lazy[-1], expected[-1])
        for actual, value in zip(ingot.compute(lazy), expected, strict=True):
            assert_same(actual, value)
        for base in bases:
            base[...] = rng.integers(-3, 4, base.shape)
