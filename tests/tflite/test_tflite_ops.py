"""Each op that loads, against LiteRT's reference kernels, in floats and in integers."""

import re
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tflite_cases import CASES, Case
from tflite_files import (
    OPTIMIZED,
    REFERENCE,
    XNNPACK,
    Graph,
    LiteRT,
    Op,
    Tensor,
    affine,
    assert_close,
    check,
    constant,
    fed,
    flexbuffers,
    noise,
    options,
    quantized,
    symmetric,
    weight,
    write,
    x,
)

import ingot

# The positions of the picture, the weight and the bias.
PRODUCTS = {
    "CONV_2D": (0, 1, 2),
    "DEPTHWISE_CONV_2D": (0, 1, 2),
    "FULLY_CONNECTED": (0, 1, 2),
    "TRANSPOSE_CONV": (2, 1, 3),
}


def in_integers(case: Case, dtype: str) -> Op:
    """Quantises an op as a converter would, from the ranges of one run."""
    op = case.op
    results = LiteRT(write(Graph(op))).run(Graph(op).feeds())
    floats = [t for t in op.inputs if t and t.dtype == "float32"]
    shared = affine(min(t.data.min() for t in floats), max(t.data.max() for t in floats), dtype)

    def parameters(values: np.ndarray) -> dict[str, object]:
        return shared if case.span == "shared" else affine(values.min(), values.max(), dtype)

    inputs = [quantized(t, **parameters(t.data)) if t in floats else t for t in op.inputs]
    if op.name in PRODUCTS:
        picture, filters, bias = PRODUCTS[op.name]
        if dtype != "uint8":
            inputs[filters] = symmetric(op.inputs[filters])
        if inputs[bias]:
            scale = inputs[picture].scale * inputs[filters].scale
            wide = "int64" if dtype == "int16" else "int32"
            inputs[bias] = quantized(replace(op.inputs[bias], axis=0), wide, scale)
    fixed = None if isinstance(case.span, str) else affine(*case.span, dtype)
    outputs = [
        Tensor(**(fixed or parameters(result))) if t.dtype == "float32" else t
        for t, result in zip(op.outputs, results, strict=True)
    ]
    return replace(op, inputs=inputs, outputs=outputs)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op.name)
def test_op(case: Case) -> None:
    # Unlike TensorFlow and LiteRT's usual kernel, this reference kernel drops its window's end.
    kernels = OPTIMIZED if case.op.name == "LOCAL_RESPONSE_NORMALIZATION" else REFERENCE
    check(Graph(case.op), steps=1 if case.op.name == "QUANTIZE" else 0, kernels=kernels)


@pytest.mark.parametrize(
    ("case", "dtype"),
    [pytest.param(c, t, id=f"{c.op.name}-{t}-") for c in CASES for t in c.quantized.split()],
)
def test_quantized_op(case: Case, dtype: str) -> None:
    op = in_integers(case, dtype)
    only_moves = case.span == "shared" and op.name not in ("AVERAGE_POOL_2D", "RESIZE_BILINEAR")
    check(Graph(op), steps=0 if only_moves else 1)


def test_every_op_that_loads_has_a_case() -> None:
    folder = Path(__file__).parent
    manual = (folder.parents[1] / "docs" / "ops.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`(\w+)`", manual.split("## TFLite ops that load")[1]))
    sources = "".join(path.read_text(encoding="utf-8") for path in folder.glob("test_*.py"))
    assert listed - {case.op.name for case in CASES} - set(re.findall(r'"(\w+)"', sources)) == set()


@pytest.mark.parametrize(
    "case",
    [c for c in CASES if c.op.name in PRODUCTS and c.quantized],
    ids=lambda case: case.op.name,
)
def test_dynamic_range_weights_act_as_the_floats_that_they_stand_for(case: Case) -> None:
    picture, filters, bias = case.op.inputs[0], case.op.inputs[1], case.op.inputs[2:]
    small = symmetric(filters)
    real = Tensor(shape=filters.shape)
    hybrid = Graph(replace(case.op, inputs=[picture, small, *bias]))
    spelt_out = Graph(
        Op("DEQUANTIZE", [small], None, [real]), replace(case.op, inputs=[picture, real, *bias])
    )
    expected = LiteRT(write(spelt_out)).run(hybrid.feeds())
    for graph in (hybrid, spelt_out):
        assert_close(ingot.load(write(graph)).run(graph.feeds()), expected)


def test_old_dynamic_range_weights_are_signed_though_called_uint8() -> None:
    # LiteRT quantises the input too, which loses nothing of these.
    picture = fed([[127.0, -3, 50, 8]])
    filters = replace(symmetric(weight(5, 4)), dtype="uint8")
    check(
        Graph(Op("FULLY_CONNECTED", [picture, filters, None], options("FullyConnected"))),
        kernels=OPTIMIZED,
    )


@pytest.mark.parametrize("axis", [None, 0])
def test_a_quantized_embedding(axis: int | None) -> None:
    check(Graph(Op("EMBEDDING_LOOKUP", [fed([4, 0, 4]), symmetric(weight(5, 6, axis=axis))])))


@pytest.mark.parametrize("lengths", [[4, 8], [1, 16], [8, 4]])
@pytest.mark.parametrize("part", ["REAL", "IMAG", "COMPLEX_ABS"])
def test_a_spectrum(part: str, lengths: list[int]) -> None:
    spectrum, flat = Tensor("complex64"), Tensor("complex64")
    check(
        Graph(
            Op("RFFT2D", [x(2, 3, 7), constant(lengths)], None, [spectrum]),
            Op("RESHAPE", [spectrum, constant([2, -1])], None, [flat]),
            Op(part, [flat]),
        )
    )


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("threshold", [0.5, 0.99, 2.0])
@pytest.mark.parametrize(("regular", "per_box"), [(False, 1), (False, 2), (True, 1)])
def test_detection_post_process(regular: bool, per_box: int, threshold: float, dtype: str) -> None:
    scores = np.random.default_rng(1).permutation(200).reshape(1, 50, 4) / np.float32(200)
    inputs = [x(1, 50, 4), fed(scores, "float32"), constant(noise(50, 4, low=0.2, high=0.8))]
    if dtype == "uint8":
        inputs = [quantized(t, **affine(t.data.min(), t.data.max(), dtype)) for t in inputs]
    settings = {
        "max_detections": 6,
        "max_classes_per_detection": per_box,
        "num_classes": 3,
        "detections_per_class": 3,
        "use_regular_nms": regular,
        "nms_score_threshold": threshold,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    graph = Graph(
        Op(
            "TFLite_Detection_PostProcess",
            inputs,
            flexbuffers.Dumps(settings),
            [Tensor() for _ in range(4)],
        )
    )
    expected = LiteRT(write(graph), OPTIMIZED).run(graph.feeds())
    # LiteRT leaves the places after the last detection unwritten.
    for result in expected[:3]:
        result[:, int(expected[3][0]) * per_box :] = 0
    assert_close(ingot.load(write(graph)).run(graph.feeds()), expected)


@pytest.mark.parametrize(
    ("padding", "size", "shape"), [(1, 2, (10, 12)), (1, 3, (10, 12)), (2, 3, (11, 13))]
)
def test_mediapipes_transposed_convolution(padding: int, size: int, shape: tuple[int, int]) -> None:
    inputs = [x(1, 5, 6, 3), weight(4, size, size, 3), weight(4)]
    check(
        Graph(
            Op(
                "Convolution2DTransposeBias",
                inputs,
                struct.pack("<3i", padding, 2, 2),
                [Tensor(shape=(1, *shape, 4))],
            )
        ),
        kernels=XNNPACK,
    )


def test_mediapipes_unpooling_puts_each_maximum_back() -> None:
    picture, maxima, places = x(2, 4, 6, 3), Tensor(), Tensor()
    window = struct.pack("<10i", 1, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    unpool = Op("MaxUnpooling2D", [maxima, places], window)
    graph = Graph(
        Op("MaxPoolingWithArgmax2D", [picture], window, [maxima, places]),
        unpool,
        outputs=[maxima, places, *unpool.outputs],
    )
    blocks = picture.data.reshape(2, 2, 2, 3, 2, 3)
    best = blocks.max((2, 4), keepdims=True)
    where = blocks.transpose(0, 1, 3, 5, 2, 4).reshape(2, 2, 3, 3, 4).argmax(-1) + 0.1
    expected = [
        best.squeeze((2, 4)),
        where.astype("float32"),
        (blocks * (blocks == best)).reshape(2, 4, 6, 3),
    ]
    assert_close(ingot.load(write(graph)).run(graph.feeds()), expected)
