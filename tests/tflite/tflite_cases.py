"""One-op models of the builtin ops that have no state."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from tflite_files import Op, Tensor, constant, fed, noise, options, weight, x

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
BYTES = "int8 uint8"
ALL = "int8 uint8 int16"
SIGNED = "int8 int16"


@dataclass
class Case:
    op: Op
    #: The types that it is also run in, between spaces.
    quantized: str
    #: The result's real range: "own", the same as the inputs' if "shared", or a fixed one.
    span: Any


def case(
    name: str,
    inputs: list[Any],
    settings: Any = None,
    gives: str = "float32",
    quantized: str = "",
    span: Any = "own",
) -> Case:
    """An input that is not a `Tensor` becomes a constant."""
    tensors = [t if t is None or isinstance(t, Tensor) else constant(t) for t in inputs]
    return Case(
        Op(name, tensors, settings, [Tensor(dtype) for dtype in gives.split()]), quantized, span
    )


def move(
    name: str,
    inputs: list[Any],
    settings: Any = None,
    gives: str = "float32",
    quantized: str = BYTES,
) -> Case:
    return case(name, inputs, settings, gives, quantized, "shared")


def integers(*shape: int, low: int = -20, high: int = 20, dtype: str = "int32") -> Tensor:
    return x(*shape, low=low, high=high, dtype=dtype)


def flags(*shape: int) -> Tensor:
    return fed(noise(*shape) > 0.5)


def unary() -> Iterator[Case]:
    for name in ["CEIL", "COS", "FLOOR", "NEG", "SIGN", "SIN", "SQUARE"]:
        yield case(name, [x(3, 37)])
    for name, types in {
        "ABS": SIGNED,
        "ELU": "int8",
        "EXP": "int8",
        "HARD_SWISH": BYTES,
        "RELU": ALL,
        "RELU6": BYTES,
        "RELU_0_TO_1": BYTES,
        "RELU_N1_TO_1": BYTES,
    }.items():
        yield case(name, [x(3, 37, high=7 if "RELU" in name else 3)], quantized=types)
    for name in ["LOG", "RSQRT", "SQRT"]:
        yield case(name, [x(3, 37, low=0.3)], quantized="int8")
    yield case("ROUND", [fed([-2.5, -0.5, 0.5, 1.5, 2.4, 2.6])])
    yield case("LOGISTIC", [x(3, 37)], quantized=BYTES, span=(0, 255 / 256))
    yield case("TANH", [x(3, 37)], quantized=BYTES, span=(-1, 127 / 128))
    yield case("LEAKY_RELU", [x(3, 37)], options("LeakyRelu", alpha=0.2), quantized=ALL)
    for approximate in (False, True):
        yield case("GELU", [x(3, 37)], options("Gelu", approximate=approximate), quantized=BYTES)
    for bits in (4, 8):
        yield case("FAKE_QUANT", [x(3, 37)], options("FakeQuant", min=-1.1, max=2.3, numBits=bits))
    yield case("LOGICAL_NOT", [flags(9)], gives="bool")
    for dtype in ("int32", "bool", "float16", "int64"):
        yield case("CAST", [x(9)], gives=dtype)
    yield case("CAST", [integers(9, low=0, dtype="uint8")])
    yield case("BITCAST", [x(9)], gives="int32")
    yield case(
        "BUCKETIZE",
        [fed([[-1.0, 0, 0.5], [1, 2, 9]])],
        options("Bucketize", boundaries=[0, 1, 5]),
        "int32",
    )
    yield case("DEQUANTIZE", [x(9, dtype="float16")])
    for source, target in [
        ("int8", "uint8"),
        ("int16", "int8"),
        ("int32", "int8"),
        ("int16", "int32"),
    ]:
        given = fed(noise(99, low=-99, high=99), source, scale=0.3)
        yield Case(Op("QUANTIZE", [given], None, [Tensor(target, scale=0.2)]), "", "own")
    for dtype in ALL.split():
        zero = 0 if dtype == "int16" else 7
        yield case("DEQUANTIZE", [fed(noise(9, low=0, high=99), dtype, scale=0.3, zero_point=zero)])
        yield Case(
            Op("QUANTIZE", [x(99)], None, [Tensor(dtype, scale=0.02, zero_point=zero)]), "", "own"
        )


def binary() -> Iterator[Case]:
    for name, activation in product(["Add", "Sub", "Mul"], [0, RELU, RELU_N1_TO_1, RELU6, TANH]):
        fused = options(name, fusedActivationFunction=activation)
        yield case(name.upper(), [x(2, 1, 19), x(5, 19, high=5)], fused, quantized=ALL)
    for name in ["Add", "Sub", "Mul", "Div"]:
        yield case(
            name.upper(),
            [integers(4, 5), integers(5, low=1)],
            options(name, fusedActivationFunction=RELU6),
            "int32",
        )
    yield case("DIV", [x(4, 19), x(19, low=1)], options("Div"), quantized="uint8")
    for name in ["FLOOR_DIV", "FLOOR_MOD"]:
        yield case(name, [x(4, 19), x(19)])
        yield case(name, [fed([9, -9, 9, -9]), fed([4, 4, -4, -4])], gives="int32")
    for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
        yield case(
            name, [fed([[0.0], [1.0], [2.0]]), fed([-1.0, 1.0, 2.0])], None, "bool", BYTES, "shared"
        )
    for name in ["LOGICAL_AND", "LOGICAL_OR"]:
        yield case(name, [flags(4, 5), flags(5)], gives="bool")
    for name in ["MAXIMUM", "MINIMUM"]:
        yield move(name, [x(4, 19), x(19)])
    for name in [
        "ATAN2",
        "STABLEHLO_ADD",
        "STABLEHLO_MULTIPLY",
        "STABLEHLO_MAXIMUM",
        "STABLEHLO_MINIMUM",
    ]:
        yield case(name, [x(4, 5), x(4, 5)])
    yield case("POW", [x(4, 19, low=0.1), x(19)])
    yield case("SQUARED_DIFFERENCE", [x(4, 19), x(19)], quantized="int8")
    yield case("PRELU", [x(1, 3, 4, 5), weight(1, 1, 5)], quantized=BYTES)
    yield case("ADD_N", [x(4, 5), x(4, 5), x(4, 5)])
    yield case("BITWISE_XOR", [integers(9), integers(9)], gives="int32")
    yield case("RIGHT_SHIFT", [integers(9), integers(9, low=0, high=4)], gives="int32")


def reductions() -> Iterator[Case]:
    for axes, keeps in [([1, 2], True), ([-1, 0, 3], False), (2, False)]:
        keeping = options("Reducer", keepDims=keeps)
        yield case("MEAN", [x(2, 3, 4, 5), axes], keeping, quantized=ALL)
        yield case("SUM", [x(2, 3, 4, 5), axes], keeping, quantized="int8")
        yield case("REDUCE_PROD", [x(2, 3, 4, 5), axes], keeping)
        for name in ["REDUCE_MAX", "REDUCE_MIN"]:
            yield move(name, [x(2, 3, 4, 5), axes], keeping)
        for name in ["REDUCE_ANY", "REDUCE_ALL"]:
            yield case(name, [flags(2, 3, 2, 2), axes], keeping, "bool")
    yield case("SUM", [x(2, 3), np.zeros(0, "int32")], options("Reducer"))
    yield case("SUM", [x(2, 3), fed([1])], options("Reducer"))
    yield move("ARG_MAX", [x(2, 9, 4), 1], options("ArgMax", outputType=4), "int64")
    yield move("ARG_MIN", [x(2, 9, 4), [-1]], options("ArgMin", outputType=2), "int32")
    for exclusive, reverse in product([False, True], repeat=2):
        yield case("CUMSUM", [x(3, 5), -1], options("Cumsum", exclusive=exclusive, reverse=reverse))
    for beta in (1.0, 0.5):
        yield case(
            "SOFTMAX",
            [x(3, 11)],
            options("Softmax", beta=beta),
            quantized=BYTES,
            span=(0, 255 / 256),
        )
    yield case("LOG_SOFTMAX", [x(3, 11)], quantized=BYTES, span=(-255 / 16, 0))
    yield case(
        "L2_NORMALIZATION",
        [x(1, 2, 3, 11)],
        options("L2Norm"),
        quantized=BYTES,
        span=(-1, 127 / 128),
    )
    yield case("L2_NORMALIZATION", [fed([[0.0, 0.0], [3e-7, 4e-7]])], options("L2Norm"))
    yield case(
        "LOCAL_RESPONSE_NORMALIZATION",
        [x(1, 2, 3, 9)],
        options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.7),
    )


def windows() -> Iterator[Case]:
    for padding in (SAME, VALID):
        slide = {"padding": padding, "strideH": 2, "strideW": 3}
        fused = {**slide, "fusedActivationFunction": RELU6}
        dilated = {
            "padding": padding,
            "strideH": 1,
            "strideW": 1,
            "dilationHFactor": 2,
            "dilationWFactor": 3,
        }
        for window in (fused, dilated):
            yield case(
                "CONV_2D",
                [x(2, 9, 10, 5), weight(7, 3, 2, 5, axis=0), weight(7)],
                options("Conv2D", **window),
                quantized=ALL,
            )
            for multiplier in (1, 2):
                inputs = [
                    x(2, 9, 10, 5),
                    weight(1, 3, 2, 5 * multiplier, axis=3),
                    weight(5 * multiplier),
                ]
                yield case(
                    "DEPTHWISE_CONV_2D",
                    inputs,
                    options("DepthwiseConv2D", depthMultiplier=multiplier, **window),
                    quantized=ALL,
                )
        yield case(
            "CONV_2D",
            [x(1, 6, 7, 6), weight(4, 3, 3, 3, axis=0), weight(4)],
            options("Conv2D", **fused),
            quantized="int8",
        )
        pool = options("Pool2D", filterHeight=3, filterWidth=4, **fused)
        yield move("AVERAGE_POOL_2D", [x(2, 9, 10, 5)], pool, quantized=ALL)
        yield move("MAX_POOL_2D", [x(2, 9, 10, 5, high=8)], pool, quantized=ALL)
        yield case("L2_POOL_2D", [x(2, 9, 10, 5)], pool)
        sizes = [(8, 15), (7, 13)] if padding == SAME else [(9, 16), (10, 18)]
        for size, give in product(sizes, (constant, fed)):
            inputs = [give([2, *size, 6]), weight(6, 3, 4, 3, axis=0), x(2, 4, 5, 3), weight(6)]
            yield case("TRANSPOSE_CONV", inputs, options("TransposeConv", **fused), quantized=BYTES)
        solid = options("Conv3D", strideD=1, dilationDFactor=2, **fused)
        yield case("CONV_3D", [x(1, 5, 6, 7, 3), weight(2, 3, 2, 3, 4), weight(4)], solid)
        shape = [1, 3, 8, 15, 4] if padding == SAME else [1, 5, 9, 16, 4]
        yield case(
            "CONV_3D_TRANSPOSE", [shape, weight(2, 3, 4, 4, 3), x(1, 3, 4, 5, 3), weight(4)], solid
        )
    yield case(
        "DEPTHWISE_CONV_2D",
        [x(1, 4, 4, 3), x(1, 2, 2, 3), x(3)],
        options("DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1),
    )
    for size, (corners, halves) in product(
        [[12, 20], [7, 3], [1, 1], [21, 35]], [(0, 0), (1, 0), (0, 1)]
    ):
        flavor = {"alignCorners": corners, "halfPixelCenters": halves}
        yield move(
            "RESIZE_BILINEAR",
            [x(2, 6, 5, 3), size],
            options("ResizeBilinear", **flavor),
            quantized=ALL,
        )
        yield move(
            "RESIZE_NEAREST_NEIGHBOR",
            [x(2, 6, 5, 3), size],
            options("ResizeNearestNeighbor", **flavor),
            quantized="int8",
        )


def products() -> Iterator[Case]:
    for shape, keeps, axis in [
        ((3, 20), False, None),
        ((2, 3, 10), False, 0),
        ((2, 3, 20), True, 0),
    ]:
        settings = options("FullyConnected", keepNumDims=keeps, fusedActivationFunction=RELU)
        yield case(
            "FULLY_CONNECTED",
            [x(*shape), weight(9, 20, axis=axis), weight(9)],
            settings,
            quantized=ALL,
        )
    yield case(
        "FULLY_CONNECTED",
        [x(3, 20), weight(9, 20), None],
        options("FullyConnected"),
        quantized="int8",
    )
    yield case("FULLY_CONNECTED", [x(3, 20), x(9, 20)], options("FullyConnected"))
    for left, right in product([False, True], repeat=2):
        inputs = [x(2, 1, *[(5, 7), (7, 5)][left]), x(3, *[(7, 4), (4, 7)][right])]
        yield case(
            "BATCH_MATMUL", inputs, options("BatchMatMul", adjX=left, adjY=right), quantized=SIGNED
        )


def shapes() -> Iterator[Case]:
    yield move("RESHAPE", [x(2, 3, 4), [4, -1]])
    yield move("RESHAPE", [x(2, 3, 4)], options("Reshape", newShape=[-1, 2]))
    yield case("RESHAPE", [x(1, 1)], options("Reshape", newShape=[0]))
    for axes in ([], [-1]):
        yield move("SQUEEZE", [x(1, 3, 1)], options("Squeeze", squeezeDims=axes))
    yield move("EXPAND_DIMS", [x(2, 3), -1])
    yield move("TRANSPOSE", [x(2, 3, 4), [2, 0, 1]])
    yield move("TILE", [x(2, 3), [2, 3]])
    yield move("REVERSE_V2", [x(2, 3, 4), [1]])
    yield case(
        "REVERSE_SEQUENCE",
        [x(3, 5, 2), fed([2, 5, 1])],
        options("ReverseSequence", seqDim=1, batchDim=0),
    )
    yield move("CONCATENATION", [x(2, 3), x(2, 4)], options("Concatenation", axis=-1))
    yield case(
        "CONCATENATION",
        [x(2, 3), x(2, 4, high=9)],
        options("Concatenation", axis=1),
        quantized="uint8",
    )
    yield move("PACK", [x(2, 3), x(2, 3)], options("Pack", valuesCount=2, axis=-1))
    yield move("UNPACK", [x(3, 2, 4)], options("Unpack", num=2, axis=-2), "float32 float32")
    yield move("SPLIT", [-1, x(3, 4)], options("Split", numSplits=2), "float32 float32")
    yield move("SPLIT_V", [x(5, 4), [-1, 2], 0], options("SplitV", numSplits=2), "float32 float32")
    yield move("SLICE", [x(5, 4), [1, 2], [3, -1]])
    for masks in [
        {},
        {"beginMask": 1, "endMask": 4},
        {"shrinkAxisMask": 2},
        {"newAxisMask": 1},
        {"ellipsisMask": 1},
    ]:
        yield move(
            "STRIDED_SLICE",
            [x(5, 6, 7), [1, -2, 5], [4, 6, 0], [2, 1, -2]],
            options("StridedSlice", **masks),
            quantized="int8",
        )
    yield case(
        "STRIDED_SLICE", [x(5, 6), [1, 2], [3, 2], [1, 1]], options("StridedSlice", offset=True)
    )
    border = [[0, 0], [1, 2], [2, 0], [0, 1]]
    yield move("PAD", [x(1, 3, 4, 2), border])
    yield move("PADV2", [x(1, 3, 4, 2), border, [1.5]])
    for mode in (0, 1):
        yield move("MIRROR_PAD", [x(1, 3, 4, 2), border], options("MirrorPad", mode=mode))
    yield move("SPACE_TO_DEPTH", [x(1, 4, 6, 3)], options("SpaceToDepth", blockSize=2))
    yield move("DEPTH_TO_SPACE", [x(1, 2, 3, 12)], options("DepthToSpace", blockSize=2))
    yield move("SPACE_TO_BATCH_ND", [x(2, 3, 4, 2), [2, 3], [[1, 0], [1, 1]]])
    yield move("BATCH_TO_SPACE_ND", [x(12, 2, 2, 2), [2, 3], [[1, 0], [1, 1]]])
    yield move("BROADCAST_TO", [x(3, 1), [2, 3, 4]])
    yield case("BROADCAST_ARGS", [fed([3, 1]), fed([2, 1, 4])], gives="int32")
    yield case("SHAPE", [x(3, 4)], options("Shape", outType=4), "int64")
    yield case("RANK", [x(3, 4)], gives="int32")
    yield case("FILL", [fed([2, 3]), x()])
    yield case("ZEROS_LIKE", [x(2, 3)])
    yield case("RANGE", [fed(9), fed(-2), fed(-3)], gives="int32")
    yield case("RANGE", [0.5, fed(3.0), 0.75])


def indexing() -> Iterator[Case]:
    for axis, batch in [(0, 0), (-1, 0), (1, 1), (3, 1), (-1, -1)]:
        yield move(
            "GATHER",
            [x(2, 3, 4, 5), integers(2, 3, 2, low=0, high=2)],
            options("Gather", axis=axis, batchDims=batch),
            quantized="int8",
        )
    yield move("GATHER_ND", [x(3, 4, 5), integers(2, 6, 2, low=0, high=3)])
    yield case("EMBEDDING_LOOKUP", [fed([4, 0, 4]), weight(5, 6)])
    yield case(
        "HASHTABLE_LOOKUP", [fed([7, 3, -1]), [-1, 2, 7], weight(3, 2)], gives="float32 uint8"
    )
    for axis in (-1, 0):
        yield case("ONE_HOT", [fed([[0, -1], [3, 2]]), 3, 5.0, -1.0], options("OneHot", axis=axis))
    yield move("SELECT", [flags(4), x(4, 3), x(4, 3)])
    yield move("SELECT", [flags(4, 3), x(4, 3), x(4, 3)])
    yield move("SELECT_V2", [flags(3), x(4, 3), x(4, 1)])
    yield case("WHERE", [flags(4, 3)], gives="int64")
    yield move("TOPK_V2", [x(3, 9), 4], gives="float32 int32")
    yield case("UNIQUE", [fed([5, 1, 5, 3, 1])], options("Unique"), "int32 int32")
    yield case("MATRIX_DIAG", [x(2, 3)])
    for shape in [(2, 3, 4), (2, 4, 3)]:
        yield case("MATRIX_SET_DIAG", [x(*shape), x(2, 3)])
    for start in ([0, 1, 2], [5, -1, 9]):
        yield case("DYNAMIC_UPDATE_SLICE", [x(2, 5, 6), x(2, 2, 3), fed(start)])
    yield case("SCATTER_ND", [fed([[1], [3], [1]]), x(3, 2), [4, 2]])
    yield case(
        "SPARSE_TO_DENSE", [fed([[0, 1], [2, 2]]), [3, 4], x(2), 7.0], options("SparseToDense")
    )
    yield case("SPARSE_TO_DENSE", [fed([1, 3]), [5], x(), 0.0], options("SparseToDense"))
    yield case("SEGMENT_SUM", [x(4, 3), fed([0, 0, 1, 2])])
    for fold in ["SUM", "PROD", "MAX", "MIN"]:
        yield case(f"UNSORTED_SEGMENT_{fold}", [x(5, 3), fed([2, 0, -1, 2, 0]), 4])
        yield case(
            f"UNSORTED_SEGMENT_{fold}", [integers(2, 2), fed([[2, 0], [0, 2]]), 4], gives="int32"
        )
    corners = noise(30, 2, low=0, high=4)
    boxes = fed(np.hstack([corners, corners + noise(30, 2, low=1)]))
    for most in (4, 25):
        inputs = [boxes, x(30), most, 0.3, 0.1]
        yield case("NON_MAX_SUPPRESSION_V4", inputs, gives="int32 int32")
        yield case("NON_MAX_SUPPRESSION_V5", [*inputs, 0.0], gives="int32 float32 int32")


CASES = [
    one
    for family in (unary, binary, reductions, windows, products, shapes, indexing)
    for one in family()
]
