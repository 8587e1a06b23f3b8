"""The least time in which this processor could do a row's work."""

import ctypes
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx

from benchmarks.formulas import TRANSCENDENTAL
from benchmarks.row import Row

# Winograd's method leaves about this share of a dense 3x3 convolution of stride 1.
WINOGRAD = 0.4
TRANSCENDENTAL_OPS = {"Erf", "Exp", "Log", "Sigmoid", "Softmax", "Sqrt", "Tanh"}


class Machine:
    """The measured limits of some processors, all working at once."""

    def __init__(self, build: Path, processors: Sequence[int]) -> None:
        self._processors = processors
        self._library = ctypes.CDLL(str(build / "benchmarks/libmachine.so"))
        self._library.multiply_adds_per_second.restype = ctypes.c_double
        self._library.copied_bytes_per_second.restype = ctypes.c_double
        self.multiply_adds_per_second = self._best_total(self._library.multiply_adds_per_second)
        # A 32-bit lane takes four exact products of bytes with these, and two without.
        features = set(Path("/proc/cpuinfo").read_text().split())
        self._bytes_per_lane = 4 if features & {"avx_vnni", "avx512_vnni", "asimddp"} else 2

    def floor_seconds(self, row: Row) -> float | None:
        if row.multiply_adds is None:
            return None
        share = ctypes.c_size_t(row.bytes // len(self._processors))
        bytes_per_second = self._best_total(lambda: self._library.copied_bytes_per_second(share))
        peak = self.multiply_adds_per_second * (1 if row.noise is None else self._bytes_per_lane)
        return max(row.multiply_adds / peak, row.bytes / bytes_per_second)

    def _best_total(self, measure_rate: Callable[[], float]) -> float:
        def measure_on(processor: int) -> float:
            os.sched_setaffinity(0, [processor])
            return measure_rate()

        with ThreadPoolExecutor(len(self._processors)) as pool:
            return max(sum(pool.map(measure_on, self._processors)) for _ in range(3))


def count_work(model: onnx.ModelProto, is_quantized: bool) -> tuple[float, int]:
    """The multiply-adds and the bytes of weights of a model whose shapes were inferred."""
    graph = model.graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in [*graph.input, *graph.value_info, *graph.output]:
        shapes[value.name] = [extent.dim_value for extent in value.type.tensor_type.shape.dim]
    # Only a few rows of a table of embeddings are read.
    tables = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    weights = [tensor for tensor in graph.initializer if tensor.name not in tables]
    weight_bytes = sum(onnx.numpy_helper.to_array(tensor).nbytes for tensor in weights)
    winograd = 1 if is_quantized else WINOGRAD
    return sum(_multiply_adds(node, shapes, winograd) for node in graph.node), weight_bytes


def _multiply_adds(node: onnx.NodeProto, shapes: dict[str, list[int]], winograd: float) -> float:
    settings = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
    if node.op_type in ("Conv", "QLinearConv"):
        _, channels, *window = shapes[node.input[1 if node.op_type == "Conv" else 3]]
        dense = settings.get("group", 1) == 1
        suits = dense and window == [3, 3] and settings.get("strides", [1, 1]) == [1, 1]
        per_result = channels * math.prod(window) * (winograd if suits else 1)
    elif node.op_type in ("Gemm", "MatMul", "QLinearMatMul"):
        per_result = shapes[node.input[0]][0 if settings.get("transA") else -1]
    elif node.op_type in TRANSCENDENTAL_OPS:
        per_result = TRANSCENDENTAL
    else:
        return 0
    return per_result * math.prod(shapes[node.output[0]])
