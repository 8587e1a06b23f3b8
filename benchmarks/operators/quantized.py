"""The ops that ONNX Runtime's quantisers write, in its own domain."""

from typing import Any

from benchmarks.operators.case import MAP, Case, Operand, bools, floats, literal, weights
from benchmarks.operators.products import SCALE, SIGNED_ZERO, ZERO, codes, weight_codes

X = [codes(*MAP), SCALE, ZERO]
Y = [literal(0.037, "f"), ZERO]
ROWS = codes(128, 384)
MATRIX = weight_codes(384, 384)
GATES = weight_codes(1, 128, 512)


def case(name: str, *operands: Operand | None, **attributes: Any) -> Case:
    """Engines may round a tie apart, so a code may be off by one."""
    return Case(f"com.microsoft.{name}", *operands, slack=1, **attributes)


CASES = [
    case("QuantizeLinear", floats(*MAP), SCALE, ZERO),
    case("DequantizeLinear", *X),
    *(case(name, *X, *X, *Y) for name in ["QLinearAdd", "QLinearMul"]),
    *(case(name, *X, *Y) for name in ["QLinearSigmoid", "QLinearLeakyRelu"]),
    case("QLinearConcat", *Y, *X, *X, axis=1),
    case("QLinearWhere", bools(*MAP), *X, *X, *Y),
    case("QLinearAveragePool", *X, *Y, kernel_shape=[3, 3], strides=[2, 2]),
    case("QLinearGlobalAveragePool", *X, *Y),
    case("QLinearSoftmax", *X, literal(1 / 256, "f"), literal(0, "uint8"), axis=-1, opset_=13),
    case("QGemm", ROWS, SCALE, ZERO, MATRIX, SCALE, SIGNED_ZERO, None, literal(0.5, "f"), ZERO),
    case("MatMulIntegerToFloat", ROWS, MATRIX, SCALE, SCALE, ZERO, None, weights(384)),
    case("DynamicQuantizeMatMul", floats(128, 384), MATRIX, SCALE),
    case(
        "QLinearReduceMean",
        *X,
        SCALE,
        ZERO,
        axes=[2, 3],
        keepdims=0,
        formula=lambda x: [x.mean((2, 3)).round().astype(x.dtype)],
    ),
    # ONNX Runtime rounds the input and the state to 8 bits, and Ingot does not.
    case(
        "DynamicQuantizeLSTM",
        floats(32, 1, 128),
        GATES,
        GATES,
        *[None] * 5,
        *[literal([0.002], "f"), literal([0], "int8")] * 2,
        hidden_size=128,
        noise=[0.001],
    ),
]
