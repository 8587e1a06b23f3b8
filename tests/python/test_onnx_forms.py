"""The forms of ONNX's ops that its node tests leave out, beside ONNX Runtime or onnx.reference."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

import ingot

RANDOM = np.random.default_rng(0)
MICROSOFT = "com.microsoft"
BLOCKS = {
    **{"q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22)},
    **{"q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110)},
    **{"q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292)},
    **{"iq4_nl": (32, 18), "iq4_xs": (256, 136), "tq1_0": (256, 54), "tq2_0": (256, 66)},
    **{"mxfp4": (32, 17), "nvfp4": (64, 36)},
}


def floats(*shape: int, scale: float = 1) -> Any:
    return RANDOM.uniform(-scale, scale, shape).astype("float32")


def codes(dtype: str, *shape: int) -> Any:
    return RANDOM.integers(0, 256, shape).astype(dtype)


def compare(
    op_type: str,
    inputs: Sequence[Any],
    outputs: Sequence[str] = ("y",),
    opset: int = 22,
    reference: bool = False,
    **attributes: Any,
) -> None:
    """Runs one node. An input of None and an output without a name are absent."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, **attributes)],
        op_type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    peer: Any = ReferenceEvaluator(model) if reference else onnxruntime.InferenceSession(model)
    with np.errstate(all="ignore"):
        expected = peer.run(None, feeds)
    for result, wanted in zip(ingot.load(model).run(feeds), expected, strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-6, atol=5e-5, strict=True)


def needs_opset(opset: int) -> pytest.MarkDecorator:
    return pytest.mark.skipif(onnx.defs.onnx_opset_version() < opset, reason="onnx is too old")


@needs_opset(29)
@pytest.mark.parametrize("name", BLOCKS)
def test_packed_formats(name: str) -> None:
    elements, size = BLOCKS[name]
    how: dict[str, Any] = {"format": f"gguf:{name}", "shape": [64, elements]}
    compare("DequantizePacked", [codes("uint8", 64 * size)], opset=29, reference=True, **how)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample(mode: str, padding: str) -> None:
    for align, shape in itertools.product([0, 1], [(5, 7), (4, 2, 3)]):
        if mode == "cubic" and len(shape) == 3:
            continue  # ONNX Runtime lacks it.
        inputs = [floats(2, 3, *shape), floats(2, *[9] * len(shape), len(shape), scale=3.3)]
        compare("GridSample", inputs, mode=mode, padding_mode=padding, align_corners=align)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("samples", [0, 3])
def test_regions_that_overhang(mode: str, samples: int) -> None:
    starts = floats(20, 2, scale=12) + 6
    boxes = np.concatenate([starts, starts + abs(floats(20, 2, scale=20))], axis=1)
    pictures = RANDOM.integers(0, 2, 20)
    x = floats(2, 5, 9, 11)
    how: dict[str, Any] = {"output_height": 2, "output_width": 3, "sampling_ratio": samples}
    compare("RoiAlign", [x, boxes, pictures], opset=17, mode=mode, spatial_scale=0.5, **how)
    rois = np.concatenate([pictures[:, None].astype("float32"), boxes], axis=1)
    compare("MaxRoiPool", [x, rois], opset=17, pooled_shape=[3, 2], spatial_scale=0.5)


def test_windows() -> None:
    window: dict[str, Any] = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}
    for order in (0, 1):
        x = floats(2, 3, 7, 9)
        compare("MaxPool", [x], ["y", "i"], kernel_shape=[3, 2], storage_order=order, **window)
    compare("Col2Im", [floats(2, 12, 32), [7, 9], [3, 2]], **window)
    compare("Col2Im", [floats(1, 14 * 6, 5 * 3), [18, 8], [14, 6]])
    inputs = [floats(2, 4, 7, 9), floats(6, 2, 3, 2), floats(2, 24, 4, 8, scale=3), floats(6)]
    compare("DeformConv", [*inputs, floats(2, 12, 4, 8)], group=2, offset_group=2, **window)


def test_quantized_convolution() -> None:
    x = [codes("uint8", 2, 100, 6, 7), np.float32(0.02), np.uint8(121)]
    weight = [codes("uint8", 6, 50, 3, 3), abs(floats(6, scale=0.01)), np.full(6, 130, "uint8")]
    rest = [np.float32(0.3), np.uint8(100), codes("int32", 6)]
    compare("QLinearConv", [*x, *weight, *rest], group=2, pads=[1, 1, 0, 2], strides=[2, 1])


@pytest.mark.parametrize("length", [7, 96, 127, 400])
def test_transforms(length: int) -> None:
    compare("DFT", [floats(2, 100, 3, 2), length, 1], reference=True)
    compare("DFT", [floats(3, length, 1)], onesided=1, reference=True)
    compare("STFT", [floats(2, 900, 1), 160, floats(length)], reference=True)


def test_fused_activations_and_products() -> None:
    x, bias = floats(2, 5, 8, scale=3), floats(8)
    compare("Gelu", [x], domain=MICROSOFT)
    compare("QuickGelu", [x], domain=MICROSOFT)
    compare("BiasGelu", [x, bias], domain=MICROSOFT)
    compare("FastGelu", [x, bias], domain=MICROSOFT)
    compare("FusedMatMul", [x, floats(3, 8)], domain=MICROSOFT, transB=1, alpha=0.5)
    leaky: dict[str, Any] = {"activation": "LeakyRelu", "activation_alpha": 0.3}
    compare("FusedGemm", [x[0], floats(8, 8), bias], domain=MICROSOFT, **leaky)
    inputs = [floats(1, 2, 5, 5), floats(3, 2, 3, 3), floats(3), floats(1, 3, 3, 3)]
    compare("FusedConv", inputs, domain=MICROSOFT, activation="Clip", activation_params=[0.0, 0.5])


def test_fused_norms() -> None:
    x, skip = floats(2, 5, 8), floats(2, 5, 8)
    scale, shift, bias = floats(3, 8)
    with_sum = ["y", "", "", "sum"]
    compare("SkipLayerNormalization", [x, skip, scale, shift, bias], with_sum, domain=MICROSOFT)
    compare(
        "SkipSimplifiedLayerNormalization",
        [x, skip, scale],
        with_sum,
        domain=MICROSOFT,
        epsilon=0.1,
    )
    compare("SimplifiedLayerNormalization", [x, scale], opset=14)
    compare("LayerNormalization", [x, scale, shift], opset=14)
    words, segments = codes("int32", 2, 5), codes("int32", 2, 5) % 2
    tables = [floats(256, 8), floats(9, 8), floats(2, 8)]
    mask = np.array([[1, 1, 1, 0, 0], [1] * 5], "int32")
    inputs = [words, segments, *tables, scale, shift, mask]
    compare("EmbedLayerNormalization", inputs, ["y", "lengths"], domain=MICROSOFT)


@pytest.mark.parametrize("mask", [None, [3, 5], [[1, 0, 1, 1, 0], [1] * 5]])
@pytest.mark.parametrize("causal", [0, 1])
def test_fused_attention(mask: Any, causal: int) -> None:
    mask = None if mask is None else np.array(mask, "int32")
    how: dict[str, Any] = {"domain": MICROSOFT, "num_heads": 2, "unidirectional": causal}
    bias = floats(1, 2, 5, 5)
    compare("Attention", [floats(2, 5, 8), floats(8, 24), floats(24), mask, None, bias], **how)
    parts = [floats(2, 5, 8), floats(2, 5, 8), floats(2, 5, 8)]
    compare("MultiHeadAttention", [*parts, floats(24), mask, bias], **how)
    past = [floats(2, 2, 3, 4), floats(2, 2, 3, 4)]
    compare("MultiHeadAttention", [*parts, None, None, None, *past], ["y", "k", "v"], **how)


def test_unbinding_through_a_sequence() -> None:
    def load(results: str) -> ingot.Module:
        model = onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["" : 18]>
            unbind (float[2, n] x, int64 at) => ({results}) <int64 first = {{0}}> {{
                columns = SplitToSequence <axis = 1, keepdims = 0> (x)
                a = SequenceAt(columns, first)
                b = SequenceAt(columns, at)
            }}""")
        return ingot.load(model.SerializeToString())

    x = floats(2, 3)
    np.testing.assert_array_equal(load("float[2] a, float[2] b").run([x, -1]), x.T[[0, -1]])
    with pytest.raises(ingot.Error, match="SplitToSequence"):
        load("float[2] a, seq(float[2]) columns")


def test_ops_that_were_experimental() -> None:
    x = floats(2, 3, 4, 5, scale=2)
    compare("Affine", [x], opset=8, alpha=2.5, beta=-1.0)
    compare("ImageScaler", [x], opset=8, scale=0.5, bias=[1.0, 2.0, 3.0])
    compare("ThresholdedRelu", [x], opset=8, alpha=0.5)
    compare("DynamicSlice", [x, [1], [3], [2]], opset=9)


def test_slices_whose_bounds_are_data() -> None:
    limits = [-(2**63), -9, -6, -5, -2, -1, 0, 1, 4, 5, 6, 2**62]
    for _ in range(150):
        x = floats(*RANDOM.integers(1, 6, 3))
        axes = RANDOM.permutation([0, -2, 2])[: RANDOM.integers(1, 4)]
        starts, ends = RANDOM.choice(limits, (2, len(axes)))
        compare("Slice", [x, starts, ends, axes, RANDOM.choice([1, 1, 2, -1, -3, 9], len(axes))])
    compare("Slice", [floats(4, 3), np.int32([1]), np.int32([3])])
