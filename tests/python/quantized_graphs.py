"""Builds ONNX models in the forms that quantisers write, and checks how they run."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

import ingot


def declare(feeds: Mapping[str, Any]) -> list[onnx.ValueInfoProto]:
    to_onnx = helper.np_dtype_to_tensor_dtype
    return [helper.make_tensor_value_info(k, to_onnx(x.dtype), x.shape) for k, x in feeds.items()]


class Graph:
    """A model under construction. An operand is a value's name, or an array for a constant."""

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype
        self.random = np.random.default_rng(0)
        self.feeds: dict[str, Any] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = (f"v{number}" for number in itertools.count())

    def code(self, scale: float, shift: int = 0) -> tuple[Any, Any]:
        """A scale, and a zero point that is counted from the middle of the type's range."""
        middle = 128 if self.dtype == "uint8" else 0
        return np.float32(scale), np.array(middle + shift, self.dtype)

    def codes(self, *shape: int, dtype: str | None = None) -> Any:
        return self.random.integers(0, 256, shape).astype(dtype or self.dtype)

    def input(self, array: Any) -> str:
        name = next(self._names)
        self.feeds[name] = array
        return name

    def node(self, op: str, *operands: Any, **attributes: Any) -> str:
        return self.nodes(op, 1, *operands, **attributes)[0]

    def nodes(self, op: str, count: int, *operands: Any, **attributes: Any) -> list[str]:
        domain, _, op_type = op.rpartition(".")
        inputs = [x if isinstance(x, str) else self._constant(x) for x in operands]
        outputs = [next(self._names) for _ in range(count)]
        self._nodes.append(helper.make_node(op_type, inputs, outputs, domain=domain, **attributes))
        return outputs

    def real(self, *shape: int, scale: float = 0.031, shift: int = 9) -> str:
        """A new 8-bit input, dequantised."""
        x = self.input(self.codes(*shape))
        return self.node("DequantizeLinear", x, *self.code(scale, shift))

    def weight(self, *shape: int, axis: int) -> tuple[str, Any]:
        """Dequantised symmetric weights, and their scales along `axis`."""
        scales = self.random.uniform(0.002, 0.004, shape[axis]).astype("f")
        operands = self.codes(*shape, dtype="int8"), scales, np.zeros(len(scales), "int8")
        return self.node("DequantizeLinear", *operands, axis=axis), scales

    def quantize(self, x: str, scale: float, shift: int = -5) -> str:
        return self.node("QuantizeLinear", x, *self.code(scale, shift))

    def model(self, *outputs: str) -> bytes:
        declared = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(
            self._nodes, "graph", declare(self.feeds), declared, self._constants
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return bytes(model.SerializeToString())

    def _constant(self, array: Any) -> str:
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(array), next(self._names)))
        return self._constants[-1].name


def run_exactly(model: bytes | Path, feeds: Mapping[str, Any]) -> list[Any]:
    """ONNX Runtime's outputs, with no QDQ pattern fused and no saturating kernel.

    What avoids those kernels is itself an optimisation, so they cannot all be off.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.add_session_config_entry("session.x64quantprecision", "1")
    return list(onnxruntime.InferenceSession(model, options).run(None, feeds))


def run_everywhere(model: bytes | Path, feeds: Mapping[str, Any]) -> list[Any]:
    """Ingot's outputs, which must have the same bits however the model is run."""
    first, *others = (
        ingot.load(model, threads, isa=isa, fuse=fuse).run(feeds)
        for isa in ingot.instruction_sets()
        for threads, fuse in [(1, True), (2, True), (3, False)]
    )
    for outputs in others:
        for result, wanted in zip(outputs, first, strict=True):
            np.testing.assert_array_equal(result, wanted, strict=True)
    return first


def float_tensors(model: bytes | Path, feeds: Mapping[str, Any]) -> list[str]:
    """The float tensors that the model's plan leaves in memory, its outputs included."""
    kernels = ingot.load(model).plan(feeds).kernels
    return [result for kernel in kernels for result in kernel.results if "float" in result]
