"""Makes the 8-bit form of a float model, and measures how far rounding moves its outputs."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from benchmarks.row import Array, declare_inputs, root_mean_square

TRIALS = 4
NUDGED_SHARE = 0.01


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds: Sequence[dict[str, Array]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def write_qdq(model: onnx.ModelProto, samples: Sequence[list[Array]], path: Path) -> None:
    """ONNX Runtime's static quantisation, with `int8` tensors and a scale for each filter."""
    names = [value.name for value in model.graph.input]
    feeds = [dict(zip(names, sample, strict=True)) for sample in samples]
    # It advises the folding that the model has had already.
    logging.disable(logging.WARNING)
    quantization.quantize_static(model, path, _Samples(feeds), per_channel=True)
    logging.disable(logging.NOTSET)


def write_probe(path: Path, x: Array) -> None:
    """A convolution of `x` whose weights all become 127, so that two products overflow 16 bits."""
    weight = np.linspace(0.5, 1, 32).reshape(-1, 1, 1, 1).repeat(x.shape[1], 1).astype("f")
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Conv", ["x", "weight"], ["y"], kernel_shape=[1, 1])],
        "probe",
        declare_inputs({"x": x}),
        declare_inputs({"y": x[:, : len(weight)]}),
        [onnx.numpy_helper.from_array(weight, "weight")],
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    write_qdq(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), [[x]], path)


def rounding_noise(
    run: Callable[[list[Array]], list[Array]], inputs: list[Array], expected: list[Array]
) -> list[float]:
    """For each output, the change that comes of moving a few of the inputs by one step.

    Exact engines round near ties differently, and each such step spreads as these do.
    """
    random = np.random.default_rng(0)

    def nudged(x: Array) -> Array:
        chosen = random.random(x.shape) < NUDGED_SHARE
        moved = x + np.ptp(x) / 255 if x.dtype.kind == "f" else x ^ 1
        return np.where(chosen, moved, x)

    trials = [run([nudged(x) for x in inputs]) for _ in range(TRIALS)]
    return [
        max(root_mean_square(outputs[index], wanted) for outputs in trials)
        for index, wanted in enumerate(expected)
    ]
