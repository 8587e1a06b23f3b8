"""Matrix products, attention, recurrence, control flow and quantised ops."""

from typing import Any

import numpy.typing as npt
from onnx import parser

from benchmarks.operators.case import (
    MAP,
    Case,
    Operand,
    floats,
    given,
    integers,
    literal,
    weights,
)

HEADS = floats(1, 12, 128, 64)
TOKENS = floats(1, 128, 256)
CACHE = floats(1, 4, 511, 64)
STATE = floats(16, 256)
SCALE = literal(0.02, "f")
ZERO = literal(128, "uint8")
SIGNED_ZERO = literal(0, "int8")
PADDED = [1, 1, 1, 1]

LOOP_BODY = parser.parse_graph("""
    body (int64 i, bool go, float[16, 256] x) => (bool more, float[16, 256] y, float[16, 256] z) {
        more = Identity(go)
        t = Tanh(x)
        y = Add(t, x)
        z = Neg(t)
    }""")
WHILE_BODY = parser.parse_graph("""
    body (int64 i, bool go, float x) => (bool more, float y) <float one = {1}, float end = {200}> {
        y = Add(x, one)
        more = Less(y, end)
    }""")
SLICING_BODY = parser.parse_graph("""
    body (int64 i, bool go, float[4, 256] x) => (bool more, float[4, 256] y) <int64[1] four = {4}> {
        more = Identity(go)
        start = Mul(i, four)
        end = Add(start, four)
        window = Slice(outer0, start, end)
        y = Add(x, window)
    }""")
SCAN_BODY = parser.parse_graph("""
    body (float[16, 256] state, float[16, 256] x) => (float[16, 256] next, float[16, 256] y) {
        sum = Add(state, x)
        next = Tanh(sum)
        y = Mul(next, x)
    }""")


def recurrent(name: str, gates: int, batch: int, directions: int = 1, **attributes: int) -> Case:
    """32 steps, with 128 inputs and 128 hidden units."""
    matrix = weights(directions, gates * 128, 128)
    operands = [floats(32, batch, 128), matrix, matrix, weights(directions, 2 * gates * 128)]
    direction = "forward" if directions == 1 else "bidirectional"
    settings: dict[str, Any] = {"hidden_size": 128, "direction": direction, **attributes}
    return Case(name, *operands, outputs=2, **settings)


def codes(*shape: int, dtype: npt.DTypeLike = "uint8") -> Operand:
    return integers(*shape, high=256, dtype=dtype)


def weight_codes(*shape: int) -> Operand:
    """With seven bits, ONNX Runtime's sums do not saturate on processors without VNNI."""
    return integers(*shape, low=-64, high=64, dtype="int8").fixed


def requantized(name: str, x: Operand, weight: Operand, **attributes: Any) -> Case:
    """Engines may round a tie apart, so a code may be off by one."""
    operands = [x, SCALE, ZERO, weight, SCALE, SIGNED_ZERO, literal(0.5, "f"), ZERO]
    return Case(name, *operands, slack=1, **attributes)


CASES = [
    Case("MatMul", floats(384, 384), floats(384, 384)),
    Case("MatMul/weights", floats(128, 384), weights(384, 1536)),
    Case("MatMul/row_by_weights", floats(1, 768), weights(768, 3072)),
    Case("MatMul/row", floats(1, 1024), floats(1024, 1024)),
    Case("MatMul/column", floats(1024, 1024), floats(1024, 1)),
    Case("MatMul/heads", floats(12, 128, 32), floats(12, 32, 128)),
    Case("MatMul/4_by_4", floats(5000, 4, 4), floats(5000, 4, 4)),
    Case("MatMul/float16", *[floats(256, 256, dtype="float16")] * 2),
    Case("MatMul/float64", *[floats(192, 192, dtype="float64")] * 2),
    Case("MatMul/int32", *[integers(128, 128, high=99, dtype="int32")] * 2),
    Case("MatMul/int64", *[integers(128, 128, high=99)] * 2),
    Case("Gemm", floats(1, 1280), weights(1000, 1280), weights(1000), transB=1),
    Case("Gemm/transposed", floats(256, 256), floats(256, 256), floats(256), transA=1, alpha=0.5),
    Case("Einsum", HEADS, HEADS, equation="bhqd,bhkd->bhqk"),
    Case("Einsum/outer", floats(512), floats(512), equation="i,j->ij"),
    Case("Einsum/chain", *[floats(128, 128)] * 3, equation="ij,jk,kl->il"),
    Case("GroupedMatMul", floats(32, 128), weights(8, 128, 256), integers(32, 2, high=8), opset=29),
    Case("Det", floats(4096, 3, 3)),
    Case("Det/64_by_64", floats(16, 64, 64, low=-0.4, high=0.4)),
    Case("Attention", HEADS, HEADS, HEADS, opset=23),
    Case("Attention/causal", *[TOKENS] * 3, opset=23, is_causal=1, q_num_heads=4, kv_num_heads=4),
    Case(
        "Attention/decode",
        floats(1, 16, 1, 64),
        *[floats(1, 4, 1, 64)] * 2,
        None,
        CACHE,
        CACHE,
        opset=23,
        outputs=3,
    ),
    Case(
        "LinearAttention",
        *[floats(1, 64, 256, low=-0.2, high=0.2)] * 3,
        None,
        floats(1, 64, 4, high=0),
        floats(1, 64, 4, low=0),
        opset=27,
        outputs=2,
        q_num_heads=4,
        kv_num_heads=4,
    ),
    Case("RotaryEmbedding", HEADS, *[weights(512, 32)] * 2, integers(1, 128, high=512), opset=23),
    recurrent("LSTM", gates=4, batch=1),
    recurrent("LSTM/batch_16", gates=4, batch=16),
    recurrent("LSTM/bidirectional", gates=4, batch=1, directions=2),
    recurrent("GRU", gates=3, batch=1),
    recurrent("GRU/batch_16", gates=3, batch=16, linear_before_reset=1),
    recurrent("RNN", gates=1, batch=1),
    recurrent("RNN/batch_16", gates=1, batch=16),
    Case(
        "If",
        given(True),
        outer=[floats(*MAP)],
        then_branch=parser.parse_graph("then () => (y) { y = Relu(outer0) }"),
        else_branch=parser.parse_graph("else () => (y) { y = Neg(outer0) }"),
    ),
    Case("Loop", literal(50), literal(True), STATE, outputs=2, body=LOOP_BODY),
    Case(
        "Loop/slices",
        literal(200),
        literal(True),
        floats(4, 256),
        outer=[floats(800, 256)],
        body=SLICING_BODY,
    ),
    Case("Loop/while", None, given(True), given(0, "f"), body=WHILE_BODY),
    Case("Scan", STATE, floats(50, 16, 256), outputs=2, body=SCAN_BODY, num_scan_inputs=1),
    Case("QuantizeLinear", floats(*MAP), SCALE, ZERO),
    Case("QuantizeLinear/channels", floats(*MAP), floats(64, low=0.01, high=0.02).fixed),
    Case("DequantizeLinear", codes(*MAP), SCALE, ZERO),
    Case("DequantizeLinear/blocks", codes(512, 512, dtype="int8"), floats(512, 16), block_size=32),
    Case("DynamicQuantizeLinear", floats(*MAP), outputs=3),
    Case("MatMulInteger", codes(128, 384), weight_codes(384, 384), ZERO),
    Case("ConvInteger", codes(1, 32, 28, 28), codes(32, 32, 3, 3).fixed, ZERO, pads=PADDED),
    requantized("QLinearMatMul", codes(128, 384), weight_codes(384, 384)),
    requantized("QLinearConv", codes(1, 64, 28, 28), weight_codes(64, 64, 3, 3), pads=PADDED),
    requantized("QLinearConv/depthwise", codes(*MAP), weight_codes(64, 1, 3, 3), group=64),
    # With bytes this small, each block's scale is finite.
    Case(
        "DequantizePacked",
        integers(512 * 512 // 32 * 18, high=64, dtype="uint8"),
        opset=29,
        format="gguf:q4_0",
        shape=[512, 512],
    ),
    Case("Pack", integers(256, 512, high=16, dtype="uint8"), opset=29, bits=4),
    Case("Unpack", codes(256, 256), literal(512), opset=29, bits=4),
]
