"""What the engines are asked to compute, and how their answers are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Row:
    name: str
    inputs: list[Array]
    expected: list[Array]
    # The same work as ONNX or TFLite with fixed shapes, which is what the peers load or convert.
    file: Path
    # None where the work depends on the data.
    multiply_adds: float | None
    weight_bytes: int
    # A model's file as it was published or exported, which is what Ingot loads.
    source: Path | None = None
    # An expression's size, and its operands that do not change between runs.
    size: str = ""
    constants: list[Array] = field(default_factory=list)
    # An expression as a function of a namespace and those operands.
    formula: Callable[..., Any] | None = None
    # Only for a quantised model: how far rounding moves each output, and its float network.
    noise: list[float] | None = None
    twin: "Row | None" = None
    # Where the weights are `int8`, a product that an engine whose sums saturate gets wrong.
    probe: "Row | None" = None

    @property
    def bytes(self) -> int:
        return self.weight_bytes + sum(array.nbytes for array in self.inputs + self.expected)

    @property
    def stored_bytes(self) -> int:
        """A model's weights as its file holds them, whether or not a run reads them all."""
        return (self.source or self.file).stat().st_size


def declare_inputs(inputs: dict[str, Array]) -> list[onnx.ValueInfoProto]:
    return [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in inputs.items()
    ]


def fix_shapes(source: Path, inputs: dict[str, Array], path: Path) -> None:
    """Gives the peers the easiest form of a model, in which the inputs' shapes are fixed."""
    model = onnx.load(source)
    # A weight that is listed as an input too could be replaced, so no peer could fold or pack it.
    del model.graph.input[:]
    model.graph.input.extend(declare_inputs(inputs))
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, path)


def one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def root_mean_square(got: Array, wanted: Array) -> float:
    return float(np.sqrt(np.mean((got.ravel().astype(np.float64) - wanted.ravel()) ** 2)))


def mismatch(
    outputs: Sequence[Array],
    expected: Sequence[Array],
    slack: int = 0,
    noise: Sequence[float] | None = None,
) -> str | None:
    """Why the outputs are wrong, if they are.

    Integers may be off by `slack`. A quantised model's outputs are judged by their root mean square
    error, which may be twice their `noise`, plus half a step.
    """
    if len(outputs) != len(expected):
        return f"it gives {len(outputs)} outputs, not {len(expected)}"
    for index, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
        if got.size != wanted.size:
            return f"output {index} has shape {got.shape}, not {wanted.shape}"
        allowed: float = slack
        if wanted.dtype.kind == "f":
            # A 16-bit float is coarser than 1e-4, and may be off in its last place.
            precision = max(1e-4, float(np.finfo(wanted.dtype).eps))
            allowed = precision * float(np.abs(wanted).max()) + 1e-6
        error = np.abs(got.ravel().astype(np.float64) - wanted.ravel()).max()
        if noise is not None:
            step = np.ptp(wanted) / 255 if wanted.dtype.kind == "f" else 1
            error, allowed = root_mean_square(got, wanted), 2 * noise[index] + step / 2
        # Written so that a NaN fails.
        if not error <= allowed:
            return f"output {index} is off by {error:.2g}, where {allowed:.2g} is allowed"
    return None
