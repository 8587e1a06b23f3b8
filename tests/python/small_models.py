"""Small models, and a comparison, for the package's tests."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx.parser

import ingot

ROOT = Path(__file__).resolve().parents[2]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype(each) for each in (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)]
TYPES = [np.dtype(bool), *INTEGERS, *FLOATS]

AFFINE = """
affine (float[n, ?] x, float scale) => (float[n, ?] y, float[n, ?] z) {
  y = Mul(x, scale)
  z = Add(y, x)
}"""
ACCUMULATE = """
accumulate (float[n] x, float[n] state) => (float[n] twice, float[n] total) {
  total = Add(x, state)
  twice = Add(total, total)
}"""


def serialized(graph: str) -> bytes:
    header = '<ir_version: 9, opset_import: ["" : 18, "test" : 1]>'
    return onnx.parser.parse_model(header + graph).SerializeToString()


def load(graph: str, **options) -> ingot.Module:
    return ingot.load(serialized(graph), **options)


def assert_same(actual, expected) -> None:
    """Compares type and shape too."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)


def run_script(source: str) -> str:
    """Gives what a fresh interpreter prints. It must end cleanly."""
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{source}",
        ],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
