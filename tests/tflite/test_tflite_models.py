"""The TFLite models beside the checkout, against LiteRT."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image
from tflite_files import REFERENCE, XNNPACK, Array, LiteRT, assert_close, pack, schema, table

import ingot

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "models"
pytestmark = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="../shared/models is not beside the checkout"
)

FLOAT = [
    "face_detection_short_fp16",
    "mnist_lstm_float",
    "resnet8_cifar10_float",
    "selfie_segmentation_fp16",
]
QUANTIZED = [
    "deeplab_v3_mnv2_dm05_quant",
    "kws_ds_cnn_int8",
    "mobilenet_v2_224_int8",
    "mobilenet_v2_224_uint8",
    "person_detect_int8",
]


def for_litert(name: str) -> Any:
    """The model's tables. LiteRT refuses a bias's axis that its microcontroller runtime ignores."""
    model = schema.ModelT.InitFromPackedBuf((FOLDER / f"{name}.tflite").read_bytes(), 0)
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return model


def samples(info: ingot.TensorInfo) -> Iterator[Array]:
    """Each picture, stretched to the input's shape."""
    shape = [extent or 1 for extent in info.shape]
    for name in ("astronaut", "cat", "coffee"):
        picture = Image.open(FOLDER / f"{name}.png").convert("RGB" if shape[-1] == 3 else "L")
        pixels = np.asarray(picture.resize((shape[2], shape[1])), float).reshape(shape)
        values = {"f": pixels / 255, "i": pixels - 128, "u": pixels}[info.dtype.kind]
        yield values.astype(info.dtype)


@pytest.mark.parametrize("name", FLOAT)
def test_a_float_model(name: str) -> None:
    path = FOLDER / f"{name}.tflite"
    net = ingot.load(path)
    for given in samples(net.inputs[0]):
        assert_close(net.run([given]), LiteRT(path.read_bytes(), XNNPACK).run([given]))


def is_empty(buffer: Any) -> bool:
    return buffer.data is None or len(buffer.data) == 0


def one_op_model(model: Any, op: Any) -> tuple[bytes, list[int]]:
    """Also gives the numbers that its inputs have in the whole model."""
    graph = model.subgraphs[0]
    used = list(dict.fromkeys(i for i in (*op.inputs, *op.outputs) if i >= 0))
    tensors = [copy.copy(graph.tensors[i]) for i in used]
    buffers = [table("Buffer"), *(model.buffers[tensor.buffer] for tensor in tensors)]
    for place, tensor in enumerate(tensors):
        tensor.buffer = place + 1
    op = copy.copy(op)
    op.inputs, op.outputs = (
        [used.index(i) if i >= 0 else -1 for i in each] for each in (op.inputs, op.outputs)
    )
    fed = [i for i in dict.fromkeys(op.inputs) if i >= 0 and is_empty(buffers[i + 1])]
    cut = table("SubGraph", tensors=tensors, operators=[op], inputs=fed, outputs=op.outputs)
    file = pack(
        table(
            "Model", version=3, operatorCodes=model.operatorCodes, subgraphs=[cut], buffers=buffers
        )
    )
    return file, [used[i] for i in fed]


@pytest.mark.parametrize("name", QUANTIZED)
def test_each_quantized_op_is_within_one_step(name: str) -> None:
    model = for_litert(name)
    peer = LiteRT(pack(model), REFERENCE, experimental_preserve_all_tensors=True)
    peer.run([next(samples(ingot.load(FOLDER / f"{name}.tflite").inputs[0]))])
    value_of = peer.interpreter.get_tensor
    for op in model.subgraphs[0].operators:
        file, inputs = one_op_model(model, op)
        net = ingot.load(file)
        results = net.run([value_of(i) for i in inputs])
        assert_close(results, [value_of(i) for i in op.outputs], 1 if net.outputs[0].scale else 0)


@pytest.mark.parametrize("name", QUANTIZED)
def test_a_quantized_model_is_about_as_close_to_the_reference_as_xnnpack(name: str) -> None:
    net = ingot.load(FOLDER / f"{name}.tflite")
    file = pack(for_litert(name))
    engines = (net, LiteRT(file, XNNPACK), LiteRT(file, REFERENCE))
    ours, theirs, reference = (
        np.array([engine.run([given])[0] for given in samples(net.inputs[0])], float)
        for engine in engines
    )
    # Without a scale the results are classes, which are right or wrong.
    most = np.inf if net.outputs[0].scale else 1
    our_error, their_error = (np.minimum(np.abs(y - reference), most) for y in (ours, theirs))
    assert our_error.sum() <= 1.5 * their_error.sum() + len(reference)
    assert our_error.max() <= 1.5 * their_error.max() + 1
