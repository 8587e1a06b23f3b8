"""Arithmetic, activations, comparisons and casts."""

import numpy as np
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype

from benchmarks.operators.case import MAP, Case, bools, floats, integers, literal, weights

X = floats(*MAP, low=-3, high=3)
UNIT = floats(*MAP, low=-0.99, high=0.99)
POSITIVE = floats(*MAP, low=1, high=9)
HALVES = floats(*MAP, dtype="float16")
DOUBLES = floats(*MAP, low=1, high=9, dtype="float64")
BYTES = integers(*MAP, high=256, dtype="uint8")
INTS = integers(*MAP, low=1, high=1000, dtype="int32")
LONGS = integers(*MAP, low=1, high=1000)
FLAGS = bools(*MAP)

UNARY = """Abs Asinh Atan Ceil Celu Cos Cosh Dropout Elu Erf Exp Floor Gelu HardSigmoid HardSwish
    Identity IsInf IsNaN LeakyRelu Mish Neg Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus
    Softsign Tanh ThresholdedRelu"""
BINARY = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Sub Sum"
TYPES = ["bool", "float16", "float32", "float64"]
TYPES += [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]


def cast(source: str, to: str) -> Case:
    """The values are in the range of every type."""
    values = floats(*MAP, low=0, high=127, dtype=source) if source != "bool" else FLAGS
    return Case(f"Cast/{source}_to_{to}", values, to=np_dtype_to_tensor_dtype(np.dtype(to)))


CASES = [
    *(Case(op, X) for op in UNARY.split()),
    *(Case(op, UNIT) for op in ["Acos", "Asin", "Atanh", "Tan"]),
    *(Case(op, POSITIVE) for op in ["Acosh", "Log", "Reciprocal", "Sqrt"]),
    Case("Expm1", X, opset=29),
    Case("Log1p", POSITIVE, opset=29),
    Case("Swish", X, opset=24),
    Case("SwiGLU", X, X, opset=28),
    Case("GeGLU", X, X, opset=29),
    Case("Gelu/tanh", X, approximate="tanh"),
    Case("Clip", X, literal(0, "f"), literal(2, "f")),
    Case("Clip/int64", LONGS, literal(10), literal(500)),
    Case("Affine", X, opset=8, alpha=2.0, beta=1.0),
    Case("ImageScaler", floats(1, 3, 224, 224), opset=8, scale=0.5, bias=[1.0, 2.0, 3.0]),
    Case("PRelu", X, weights(64, 1, 1)),
    *(Case(f"{op}/float64", DOUBLES) for op in ["Exp", "Log", "Sigmoid", "Sin", "Sqrt", "Tanh"]),
    Case("Neg/int64", LONGS),
    Case("Relu/float16", HALVES),
    *(Case(op, X, POSITIVE) for op in BINARY.split()),
    *(Case(f"{op}/int32", INTS, INTS) for op in ["Add", "Div", "Mod", "Mul"]),
    *(Case(f"{op}/int64", LONGS, LONGS) for op in ["Add", "Div", "Equal", "Max", "Mod", "Mul"]),
    *(Case(f"{op}/float64", DOUBLES, DOUBLES) for op in ["Add", "Div", "Less", "Mul"]),
    Case("Add/float16", HALVES, HALVES),
    Case("Add/uint8", BYTES, BYTES),
    Case("Add/outer", floats(512, 1), floats(1, 512)),
    Case("Add/rows_of_3", floats(80000, 3), floats(3)),
    Case("Mul/channels", X, floats(64, 1, 1)),
    Case("Mul/column", floats(50000, 5), floats(50000, 1)),
    Case("Mul/int64_scalar", LONGS, literal(3)),
    Case("Sum/four", X, X, X, X),
    Case("Mod/float", X, POSITIVE, fmod=1),
    Case("Pow", POSITIVE, X),
    Case("Pow/square", X, literal(2, "f")),
    Case("Pow/fraction", POSITIVE, literal(1.7, "f")),
    Case("Pow/int64", LONGS, integers(*MAP, high=4)),
    *(Case(op, FLAGS, FLAGS) for op in ["And", "Or", "Xor"]),
    Case("Not", FLAGS),
    *(Case(op, INTS, INTS) for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]),
    Case("BitwiseAnd/uint8", BYTES, BYTES),
    Case("BitwiseNot", INTS),
    Case("BitShift", BYTES, integers(*MAP, high=8, dtype="uint8"), direction="RIGHT"),
    Case("Where", FLAGS, X, X),
    Case("Where/int64", FLAGS, LONGS, LONGS),
    Case("Where/mask", bools(128, 128), floats(12, 128, 128), literal(-1e4, "f")),
    *(cast(source, to) for source in TYPES for to in TYPES if source != to),
    Case("CastLike", INTS, floats(1)),
    Case("BitCast", X, opset=26, to=TensorProto.INT32),
]
