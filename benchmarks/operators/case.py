"""One row of the suite: a node, and recipes for its operands."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper

from benchmarks.row import Array, declare_inputs

# ONNX Runtime has a kernel for nearly every op at this opset.
USUAL_OPSET = 21
# A feature map of a megabyte.
MAP = (1, 64, 64, 64)


@dataclasses.dataclass(frozen=True)
class Operand:
    make: Callable[[np.random.Generator], Array]
    is_constant: bool = False

    @property
    def fixed(self) -> "Operand":
        """The same values as an initializer, which an engine may prepare for."""
        return Operand(self.make, is_constant=True)


def floats(*shape: int, low: float = -1, high: float = 1, dtype: npt.DTypeLike = "f") -> Operand:
    return Operand(lambda random: random.uniform(low, high, shape).astype(dtype))


def integers(*shape: int, low: int = 0, high: int, dtype: npt.DTypeLike = "int64") -> Operand:
    return Operand(lambda random: random.integers(low, high, shape).astype(dtype))


def bools(*shape: int) -> Operand:
    return integers(*shape, high=2, dtype=bool)


def weights(*shape: int) -> Operand:
    return floats(*shape, low=-0.1, high=0.1).fixed


def given(values: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Operand:
    return Operand(lambda _: np.array(values, dtype))


def literal(values: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Operand:
    return given(values, dtype).fixed


class Case:
    """`name` is the op's type, after any domain, and then perhaps a slash and a remark.

    An operand of None is absent. Subgraphs read the `outer` ones as `outer0` and so on.
    Integer results may be off by `slack`, and any by `noise`, as `mismatch` takes them. `formula`
    gives the outputs from the inputs, where neither peer has the op.
    """

    def __init__(
        self,
        name: str,
        *operands: Operand | None,
        opset: int = USUAL_OPSET,
        outputs: int = 1,
        outer: Sequence[Operand] = (),
        slack: int = 0,
        noise: Sequence[float] | None = None,
        formula: Callable[..., list[Array]] | None = None,
        **attributes: Any,
    ) -> None:
        self.name = name
        self.op_type = name.partition("/")[0]
        self.opset = opset
        self.slack = slack
        self.noise = noise
        self.formula = formula
        self._operands = operands
        self._outer = outer
        self._outputs = [f"out{index}" for index in range(outputs)]
        # `QLinearSoftmax` has an attribute `opset`, which is given as `opset_`.
        self._attributes = {key.rstrip("_"): value for key, value in attributes.items()}

    def build(self) -> tuple[onnx.ModelProto, dict[str, Array]]:
        """The model and its inputs."""
        random = np.random.default_rng(0)
        names = [f"in{index}" if operand else "" for index, operand in enumerate(self._operands)]
        inputs = {f"outer{index}": value.make(random) for index, value in enumerate(self._outer)}
        constants: dict[str, Array] = {}
        for name, operand in zip(names, self._operands, strict=True):
            if operand:
                (constants if operand.is_constant else inputs)[name] = operand.make(random)
        domain, _, op_type = self.op_type.rpartition(".")
        graph = helper.make_graph(
            [helper.make_node(op_type, names, self._outputs, domain=domain, **self._attributes)],
            self.name,
            declare_inputs(inputs),
            [helper.make_empty_tensor_value_info(name) for name in self._outputs],
            [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        if domain:
            opsets.append(helper.make_opsetid(domain, 1))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return onnx.shape_inference.infer_shapes(model), inputs
