"""What the engines are asked to compute, and how their answers are judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Row:
    name: str
    inputs: list[Array]
    expected: list[Array]
    # The same work as ONNX with fixed shapes, which is what the peers load or convert.
    onnx: Path
    multiply_adds: float
    weight_bytes: int
    # A model's file as it was published or exported, which is what Ingot loads.
    source: Path | None = None
    # An expression's size, and its operands that do not change between runs.
    size: str = ""
    constants: list[Array] = field(default_factory=list)

    @property
    def bytes(self) -> int:
        return self.weight_bytes + sum(array.nbytes for array in self.inputs + self.expected)


def mismatch(outputs: Sequence[Array], expected: Sequence[Array]) -> str | None:
    """Why the outputs are wrong, if they are. Integers must be exact."""
    if len(outputs) != len(expected):
        return f"it gives {len(outputs)} outputs, not {len(expected)}"
    for index, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
        if got.size != wanted.size:
            return f"output {index} has shape {got.shape}, not {wanted.shape}"
        allowed = 1e-4 * np.abs(wanted).max() + 1e-6 if wanted.dtype.kind == "f" else 0
        error = np.abs(got.ravel().astype(np.float64) - wanted.ravel()).max()
        # Written so that a NaN fails.
        if not error <= allowed:
            return f"output {index} is off by {error:.2g}, where {allowed:.2g} is allowed"
    return None
