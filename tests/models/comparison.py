"""Runs a model in Ingot and in ONNX Runtime. A test that imports this is skipped without either."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest

ingot = pytest.importorskip("ingot")
onnxruntime = pytest.importorskip("onnxruntime")

Array = npt.NDArray[Any]
# A float may be off by this much of the output's largest magnitude.
TOLERANCE = 1e-4


def assert_match(results: Sequence[Array], expected: Sequence[Array]) -> None:
    for result, wanted in zip(results, expected, strict=True):
        is_float = wanted.dtype.kind == "f"
        allowed = TOLERANCE * np.abs(wanted).max(initial=0) + 1e-6 if is_float else 0
        np.testing.assert_allclose(result, wanted, 0, allowed, equal_nan=False, strict=True)


class Engines:
    """One model, loaded once in each engine."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.peer = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.net = ingot.load(path, threads=threads)

    def compare(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Checks that the two agree, and gives ONNX Runtime's outputs."""
        expected: list[Array] = self.peer.run(None, inputs)
        assert_match(self.net.run(inputs), expected)
        return expected
