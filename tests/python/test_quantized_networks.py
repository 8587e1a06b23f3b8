"""Whole quantised models: what ONNX Runtime's quantisers write, and the published ones."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from quantized_graphs import Graph, declare, float_tensors, run_everywhere, run_exactly

import ingot

quantization = pytest.importorskip("onnxruntime.quantization")

SHARED = Path(__file__).resolve().parents[3] / "shared" / "models"
PUBLISHED = [
    "deeplab_v3_mnv2_dm05_quant.tflite",
    "kws_ds_cnn_int8.tflite",
    "mobilenet_v2_224_int8.tflite",
    "mobilenet_v2_224_uint8.tflite",
    "person_detect_int8.tflite",
    "shufflenet_v2_int8.onnx",
]


def small_network() -> tuple[onnx.ModelProto, dict[str, Any]]:
    """It has a residual block, a gate, a shuffle, pools, a resize and a classifier."""
    g = Graph("uint8")

    def numbers(*shape: int) -> Any:
        return (g.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype("f")

    def conv(x: str, *shape: int, **attributes: Any) -> str:
        pads = [shape[-1] // 2] * 4
        return g.node("Conv", x, numbers(*shape), numbers(shape[0]) / 4, pads=pads, **attributes)

    x = g.input(g.random.uniform(-2, 2, (16, 3, 18, 22)).astype("f"))
    x = g.node("MaxPool", g.node("Relu", conv(x, 16, 3, 3, 3)), kernel_shape=[2, 2], strides=[2, 2])
    wide = g.node("Clip", conv(x, 40, 16, 1, 1), np.float32(0), np.float32(6))
    wide = g.node("LeakyRelu", conv(wide, 40, 1, 3, 3, group=40))
    gate = g.node("Sigmoid", conv(g.node("GlobalAveragePool", wide), 40, 40, 1, 1))
    x = g.node("Add", x, conv(g.node("Mul", wide, gate), 16, 40, 1, 1))
    x = g.node("Concat", x, conv(x, 8, 4, 3, 3, group=4), axis=1)
    x = g.node("Transpose", g.node("Reshape", x, [16, 2, 12, 99]), perm=[0, 2, 1, 3])
    x = g.node("Resize", g.node("Reshape", x, [16, 24, 9, 11]), "", "", [16, 24, 12, 12])
    x = g.node("Flatten", g.node("AveragePool", x, kernel_shape=[4, 4], strides=[4, 4]))
    y = g.node("Softmax", g.node("Gemm", x, numbers(10, 216), numbers(10), transB=1))
    return onnx.shape_inference.infer_shapes(onnx.load_from_string(g.model(y))), g.feeds


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds: dict[str, Any]) -> None:
        self._feeds = iter([feeds])

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def assert_each_op_is_within_a_step(path: Path, feeds: dict[str, Any]) -> None:
    """Cuts the model at each 8-bit tensor, so that every op is fed what ONNX Runtime computed."""
    model = onnx.load(path)
    graph = model.graph
    constants = {tensor.name for tensor in graph.initializer}
    names = [
        node.output[0]
        for node in graph.node
        if node.op_type.startswith("Q") and not constants.issuperset(node.input)
    ]
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    expected = run_exactly(model.SerializeToString(), feeds)
    given = {f"{name}/given": x for name, x in zip(names, expected, strict=True)}
    graph.input.extend(declare(given))
    for node in graph.node:
        node.input[:] = [f"{name}/given" if name in names else name for name in node.input]
    results = ingot.load(model.SerializeToString()).run(feeds | given)
    for name, result, wanted in zip(names, results, expected, strict=True):
        assert np.abs(result.astype(int) - wanted).max() <= 1, name


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "options"),
    [
        ("QDQ", "QInt8", {}),
        ("QDQ", "QUInt8", {}),
        ("QDQ", "QInt8", {"ActivationSymmetric": True, "DedicatedQDQPair": True}),
        ("QDQ", "QUInt8", {"AddQDQPairToWeight": True, "QuantizeBias": False}),
        ("QOperator", "QUInt8", {}),
    ],
)
def test_static_quantisation(
    tmp_path: Path, form: str, activations: str, options: dict[str, Any], per_channel: bool
) -> None:
    network, feeds = small_network()
    path = tmp_path / "model.onnx"
    real = run_exactly(network.SerializeToString(), feeds)[0]
    quantization.quantize_static(
        network,
        path,
        Samples(feeds),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        activation_type=quantization.QuantType[activations],
        extra_options=options,
    )
    assert_each_op_is_within_a_step(path, feeds)
    (result,), (wanted,) = run_everywhere(path, feeds), run_exactly(path, feeds)
    # A near tie that falls the other way spreads, but stays below what quantising itself costs.
    assert np.abs(result - wanted).mean() <= np.abs(real - wanted).mean()
    if form == "QDQ":
        assert float_tensors(path, feeds) == ["float32[16,10]"]


def test_dynamic_quantisation(tmp_path: Path) -> None:
    network, feeds = small_network()
    path = tmp_path / "model.onnx"
    quantization.quantize_dynamic(network, path, weight_type=quantization.QuantType.QUInt8)
    wanted, real = (run_exactly(model, feeds)[0] for model in (path, network.SerializeToString()))
    result = ingot.load(path).run(feeds)[0]
    assert np.abs(result - wanted).mean() <= np.abs(real - wanted).mean() / 3


def published(name: str) -> tuple[Path, dict[str, Any]]:
    if not (SHARED / name).exists():
        pytest.skip("../shared/models is absent")
    (info,) = ingot.load(SHARED / name).inputs
    shape = [extent if isinstance(extent, int) else 1 for extent in info.shape]
    pixels = np.random.default_rng(0).integers(0, 256, shape)
    is_float = np.dtype(info.dtype).kind == "f"
    return SHARED / name, {info.name: (pixels / 64 - 2 if is_float else pixels).astype(info.dtype)}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_models_stay_in_integers(name: str) -> None:
    path, feeds = published(name)
    outputs = run_everywhere(path, feeds)
    assert len(float_tensors(path, feeds)) == sum(y.dtype.kind == "f" for y in outputs)


def test_shufflenet_matches_onnx_runtime() -> None:
    path, feeds = published("shufflenet_v2_int8.onnx")
    assert_each_op_is_within_a_step(path, feeds)
    (result,), (wanted,) = ingot.load(path).run(feeds), run_exactly(path, feeds)
    step = np.diff(np.unique(wanted)).min()
    np.testing.assert_allclose(result, wanted, rtol=0, atol=1.001 * step)
