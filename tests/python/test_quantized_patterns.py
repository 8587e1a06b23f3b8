"""Quantised ONNX ops and QDQ patterns, each within one step of ONNX Runtime."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import pytest
from quantized_graphs import Graph, float_tensors, run_everywhere, run_exactly

import ingot


@pytest.fixture(params=["uint8", "int8"])
def g(request: pytest.FixtureRequest) -> Graph:
    return Graph(request.param)


def check(g: Graph, *outputs: str, is_exact: bool = True, flips: float = 0.02) -> None:
    """`flips` is the share of the integers that may be a step off, as near ties are."""
    model = g.model(*outputs)
    results = run_everywhere(model, g.feeds) if is_exact else ingot.load(model).run(g.feeds)
    for result, wanted in zip(results, run_exactly(model, g.feeds), strict=True):
        assert len(np.unique(wanted)) > 2
        allowed = 1e-5 * np.abs(wanted).max() if wanted.dtype.kind == "f" else 1
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        error = np.abs(result.astype("d") - wanted)
        assert error.max() <= allowed
        assert wanted.dtype.kind == "f" or error.mean() <= flips
    if is_exact:
        assert len(float_tensors(model, g.feeds)) == sum(y.dtype.kind == "f" for y in results)


def conv(g: Graph, make_bias: Callable[[Any], Any] = lambda units: "") -> str:
    weight, scales = g.weight(12, 5, 3, 3, axis=0)
    bias = make_bias(scales * np.float32(0.031))
    return g.node("Conv", g.real(2, 5, 9, 11), weight, bias, pads=[1, 0, 1, 2])


@pytest.mark.parametrize("kind", ["product", "other scale", "huge", "float", "variable"])
def test_biases(g: Graph, kind: str) -> None:
    def make_bias(units: Any) -> Any:
        whole = g.random.integers(-20000, 20000, 12).astype("int32")
        if kind in ("float", "variable"):
            real = (whole * 1e-4).astype("f")
            return real if kind == "float" else g.input(real)
        if kind == "huge":
            whole[:2] = [2**31 - 1, -(2**31)]
        scales = units * np.float32(1.7 if kind == "other scale" else 1)
        return g.node("DequantizeLinear", whole, scales, axis=0)

    check(g, g.quantize(conv(g, make_bias), 0.07), is_exact=kind != "variable")


def test_dead_filters(g: Graph) -> None:
    scales = np.array([0, 1e-42, 1e-35, 0.003], "f")
    weight = g.node("DequantizeLinear", g.codes(4, 5, 1, 1, dtype="int8"), scales, axis=0)
    x = g.real(1, 5, 6, 7)
    check(g, g.quantize(g.node("Conv", x, weight, np.array([0, 1e-9, 0, 1], "f")), 0.03))
    check(g, g.quantize(g.node("Conv", x, weight, np.ones(4, "f")), 0.03), is_exact=False)


def test_wide_integers_and_odd_scales_keep_their_meaning(g: Graph) -> None:
    wide = g.input(g.random.integers(-32768, 32768, (7, 2000)).astype("int16"))
    x = g.node("DequantizeLinear", wide, np.float32(1e-4), np.int16(-32768))
    weight = g.node("DequantizeLinear", g.codes(2000, 9, dtype="uint8"), np.float32(1e-3))
    negated = g.node("ReduceMax", g.real(30, 3, scale=-0.03), [1])
    varying = g.node("DequantizeLinear", g.input(g.codes(40)), g.input(np.array(0.02, "f")))
    outputs = [(g.node("MatMul", x, weight), 9), (negated, 0.04), (g.node("Relu", varying), 0.04)]
    check(g, *(g.quantize(y, scale) for y, scale in outputs), is_exact=False)


def test_the_body_of_a_branch_is_quantised_too(g: Graph) -> None:
    body = onnx.load_from_string(g.model(g.quantize(conv(g), 0.07))).graph
    del body.input[:]
    outer = Graph(g.dtype)
    outer.feeds = g.feeds | {"flag": np.array(True)}
    model = onnx.load_from_string(outer.model("y"))
    branch = onnx.helper.make_node("If", ["flag"], ["y"], then_branch=body, else_branch=body)
    model.graph.node.append(branch)
    kernels = ingot.load(model.SerializeToString()).plan(outer.feeds).kernels
    assert any("qlinear_conv" in op for kernel in kernels for op in kernel.ops)


def test_inputs_and_outputs_carry_their_scales(g: Graph) -> None:
    x = g.node("DequantizeLinear", g.node("Flatten", g.input(g.codes(2, 3))), *g.code(0.5, 8))
    y = g.node("Transpose", g.quantize(x, 0.25, -128))
    by_row = g.node("QuantizeLinear", x, np.array([1, 2], "f"), axis=0)
    net = ingot.load(g.model(y, by_row, x))
    given, moved, rows, real = *net.inputs, *net.outputs
    assert (given.scale, given.minimum, given.maximum) == (0.5, -68, 59.5)
    assert (moved.scale, moved.zero_point) == (0.25, np.iinfo(g.dtype).min)
    assert (rows.scale, rows.axis, rows.maximum) == ((1, 2), 0, (255, 510))
    assert real.scale is None


def test_a_faulty_pattern_is_an_error(g: Graph) -> None:
    x = g.real(1, 5, 6, 7)
    weight = g.node("DequantizeLinear", g.codes(4, 5, 1, 1), np.ones(3, "f"), axis=0)
    faults = {
        "weight.*does not broadcast": g.node("Conv", x, weight),
        "bias": g.node("Conv", x, g.weight(4, 5, 1, 1, axis=0)[0], np.ones(8, "f")),
        "broadcast": g.node("Add", x, g.real(3)),
        "missing": g.node("Add", x),
        "input": g.node("Pad", x, [0] * 8, "", "", x),
    }
    for message, y in faults.items():
        with pytest.raises(ingot.Error, match=message):
            ingot.load(g.model(g.quantize(y, 0.1))).run(g.feeds)


def test_activations_before_the_quantize(g: Graph) -> None:
    y = conv(g)
    low, high = np.float32(-1), np.float32(2.5)
    clamped = [
        g.node("Relu", y),
        g.node("Clip", y, low, high),
        g.node("Clip", g.node("Relu", y), "", g.node("Identity", high)),
        g.node("MaxPool", g.node("Relu", y), kernel_shape=[2, 2]),
        g.node("Pad", g.node("Clip", y, np.float32(1), high), [0, 0, 1, 0, 0, 0, 0, 2]),
        g.node("Clip", g.node("Pad", y, [0, 0, 1, 0, 0, 0, 0, 2]), np.float32(1)),
    ]
    check(g, *(g.quantize(x, 0.07) for x in clamped))


def test_real_values_that_are_outputs_too(g: Graph) -> None:
    y = conv(g)
    shared = g.real(4, 30)
    sums = g.quantize(g.node("Add", shared, shared), 0.09)
    check(g, y, g.quantize(y, 0.07), g.quantize(y, 0.11), shared, sums)


def test_matrix_products(g: Graph) -> None:
    x, bias = g.real(7, 40), g.random.uniform(-1, 1, 9).astype("f")
    products = [
        g.node("Gemm", x, g.weight(9, 40, axis=0)[0], bias, transB=1, alpha=0.7, beta=2.0),
        g.node("Gemm", g.real(40, 7), g.weight(40, 9, axis=-1)[0], bias[:7, None], transA=1),
        g.node("MatMul", x, g.node("Transpose", g.weight(9, 40, axis=0)[0])),
        g.node("MatMul", g.real(3, 7, 40), g.real(3, 40, 9, scale=0.003, shift=-20)),
    ]
    check(g, *(g.quantize(y, 0.07) for y in products))


def test_scales_along_the_summed_axis_stay_real(g: Graph) -> None:
    product = g.node("MatMul", g.real(7, 9), g.weight(9, 9, axis=0)[0])
    window = g.node("Conv", g.real(1, 4, 5, 5), g.weight(4, 4, 1, 1, axis=1)[0])
    check(g, g.quantize(product, 0.03), g.quantize(window, 0.03), is_exact=False)


def test_transposed_convolution(g: Graph) -> None:
    weight, bias = g.weight(6, 4, 3, 3, axis=1)[0], g.random.uniform(-1, 1, 4).astype("f")
    y = g.node("ConvTranspose", g.real(1, 6, 5, 7), weight, bias, strides=[2, 2])
    check(g, g.quantize(y, 0.03))


def test_what_training_in_pytorch_exports(g: Graph) -> None:
    """Its weights are floats that the graph quantises, and its parameters pass through casts."""
    scales = g.node("Identity", g.random.uniform(0.002, 0.004, 8).astype("f"))
    zeros = g.node("Cast", np.zeros(8, "int64"), to=3)
    floats = g.random.uniform(-0.3, 0.3, (8, 5, 1, 1)).astype("f")
    codes = g.node("QuantizeLinear", floats, scales, zeros, axis=0)
    weight = g.node("DequantizeLinear", codes, scales, zeros, axis=0)
    check(g, g.quantize(g.node("Conv", g.real(1, 5, 6, 7), weight), 0.03))


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "PRelu"])
def test_binary_ops(g: Graph, op: str) -> None:
    divisor = g.node("DequantizeLinear", g.codes(33, dtype="uint8") | 1, np.float32(0.0173))
    check(g, g.quantize(g.node(op, g.real(50, 33), divisor), 0.067))


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "scale"),
    [
        ("AveragePool", [], {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}, 0.023),
        ("GlobalAveragePool", [], {}, 0.0071),
        ("ReduceMean", [[1, 2]], {"keepdims": 0}, 0.0071),
        ("ReduceSum", [[1]], {}, 0.23),
        ("ReduceMax", [[1]], {}, 0.043),
        ("Softmax", [], {"axis": 1}, 1 / 256),
        ("LogSoftmax", [], {}, 1 / 16),
        ("Sigmoid", [], {}, 1 / 256),
        ("HardSwish", [], {}, 1 / 32),
        ("Resize", ["", "", [2, 6, 20, 13]], {"mode": "linear"}, 0.037),
        ("Resize", ["", "", [2, 6, 18, 14]], {}, 0.037),
    ],
)
def test_ops_of_one_tensor(
    g: Graph, op: str, operands: list[Any], attributes: dict[str, Any], scale: float
) -> None:
    check(g, g.quantize(g.node(op, g.real(2, 6, 9, 7), *operands, **attributes), scale))


def test_moved_bytes_are_not_changed(g: Graph) -> None:
    x = g.real(2, 8, 6, 4)
    moved = [
        g.node("Transpose", g.node("Reshape", x, [2, 2, 4, 24]), perm=[0, 2, 1, 3]),
        g.node("Slice", x, [1], [5], [2]),
        g.node("Gather", x, [3, 0, -1], axis=1),
        g.node("DepthToSpace", x, blocksize=2),
        g.node("Pad", x, [0, 1, 1, 0, 0, 0, 2, 1]),
        g.node("Pad", x, [0, 0, 1, 0, 0, 0, 2, 1], mode="reflect"),
        g.node("Pad", x, [0, 1, 1, 0, 0, 0, 2, 1], np.float32(1.5)),
        g.node("Trilu", x),
        g.node("MaxPool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        g.node("Concat", x, g.real(2, 3, 6, 4), g.real(2, 1, 6, 4, scale=0.0537), axis=1),
        *g.nodes("Split", 2, x, [3, 5], axis=1),
    ]
    check(g, g.node("ArgMax", x, axis=1), *(g.quantize(y, 0.031, 9) for y in moved), flips=0)


def test_microsoft_ops(g: Graph) -> None:
    a, b = (
        [g.input(g.codes(2, 6, 9, 7)), *g.code(scale, shift)]
        for scale, shift in [(0.031, 9), (0.0173, -4)]
    )
    y = g.code(0.043, 3)
    window: dict[str, Any] = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "strides": [2, 2]}

    def node(op: str, *operands: Any, **attributes: Any) -> str:
        return g.node(f"com.microsoft.{op}", *operands, **attributes)

    results = [
        node("QLinearAdd", *a, *b, *y),
        node("QLinearMul", *a, *b, *y),
        node("QLinearConcat", *y, *a, *b, axis=1),
        node("QLinearWhere", g.input(g.codes(9, 7) > 50), *a, *b, *y),
        *(node("QLinearAveragePool", *a, *y, **window, channels_last=last) for last in (0, 1)),
        *(node("QLinearGlobalAveragePool", *a, *y, channels_last=last) for last in (0, 1)),
        node("QLinearSigmoid", *a, *y),
        node("QLinearLeakyRelu", *a, *y, alpha=0.2),
        *(node("QLinearSoftmax", *a, *g.code(1 / 256, -128), axis=1, opset=n) for n in (11, 13)),
        node("QuantizeLinear", node("DequantizeLinear", *a), *y),
    ]
    for result in results:
        check(g, result)


def test_microsoft_reduce_mean(g: Graph) -> None:
    """ONNX Runtime declares this op but has no kernel for it."""
    x, (scale, zero) = g.codes(4, 5, 3), g.code(0.5)
    operands = g.input(x), scale, zero, scale, zero
    y = g.node("com.microsoft.QLinearReduceMean", *operands, axes=[1], keepdims=0)
    np.testing.assert_array_equal(ingot.load(g.model(y)).run(g.feeds)[0], x.mean(1).round())


def test_microsoft_products() -> None:
    g = Graph("uint8")
    a = g.input(g.codes(7, 40)), *g.code(0.031, 9)
    b = g.codes(40, 9), g.random.uniform(0.002, 0.004, 9).astype("f"), g.codes(9) // 8 + 112
    whole = g.random.integers(-9000, 9000, 9).astype("int32")
    real = (whole * 1e-4).astype("f")
    check(
        g,
        g.node("com.microsoft.QGemm", *a, *b, whole, *g.code(0.07)),
        g.node("com.microsoft.QGemm", *a, b[0].T.copy(), *b[1:], whole, transB=1, alpha=0.5),
        g.node("com.microsoft.MatMulIntegerToFloat", a[0], b[0], a[1], b[1], a[2], b[2], real),
    )
    x = g.input(g.random.uniform(-1, 2, (3, 7, 40)).astype("f"))
    check(g, g.node("com.microsoft.DynamicQuantizeMatMul", x, *b, real), is_exact=False)


@pytest.mark.parametrize("scales_shape", [(2,), (2, 24)])
def test_dynamic_lstm_is_the_lstm_of_its_real_weights(scales_shape: tuple[int, ...]) -> None:
    g = Graph("uint8")
    x = g.input(g.random.uniform(-1, 1, (5, 3, 4)).astype("f"))
    codes = [g.codes(2, inputs, 24) for inputs in (4, 6)]
    scale, zero = g.random.uniform(0.002, 0.004, scales_shape).astype("f"), g.code(1)[1]
    real = [((w - 128.0) * scale.reshape(2, 1, -1)).transpose(0, 2, 1).astype("f") for w in codes]
    how: dict[str, Any] = {"hidden_size": 6, "direction": "bidirectional"}
    parameters = [scale, np.full(scales_shape, zero)] * 2
    y = g.node("com.microsoft.DynamicQuantizeLSTM", x, *codes, *[""] * 5, *parameters, **how)
    model = g.model(y, g.node("LSTM", x, *real, **how))
    result = ingot.load(model).run(g.feeds)[0]
    noisy, plain = run_exactly(model, g.feeds)
    np.testing.assert_allclose(result, plain, atol=1e-5)
    # ONNX Runtime also rounds the input and the state to 8 bits.
    np.testing.assert_allclose(result, noisy, atol=0.01)
