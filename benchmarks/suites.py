"""The rows of each suite, with the files and the expected outputs that they need."""

import functools
import hashlib
import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import PIL.Image
import scipy.special

from benchmarks import floor, formulas, quantize, tflite
from benchmarks.assorted import ASSORTED
from benchmarks.bridge import Job
from benchmarks.row import Array, Row, fix_shapes

TORCHVISION = [
    "mobilenet_v2",
    "mobilenet_v3_small",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    "resnet18",
]
# Each has its repository on Hugging Face, and its file there.
HUB_MODELS = {"minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")}
# With fixed shapes, ONNX Runtime rejects the branches that are not taken. So the peers load these
# as they are, and their work is not counted.
BRANCHING = {"silero_vad"}
# Noise leaves these with outputs that are all alike, which would hide a fault.
PHOTOGRAPHED = {
    "deeplab_v3_mnv2_dm05_quant",
    "mobilenet_v2_224_int8",
    "mobilenet_v2_224_uint8",
    "selfie_segmentation_fp16",
}

MakeInputs = Callable[[np.random.Generator], list[Array]]
Run = Callable[[list[Array]], list[Array]]


def _picture(shape: tuple[int, ...], low: float, high: float) -> MakeInputs:
    """Its values are in the range that the model was trained on."""
    return lambda random: [random.uniform(low, high, shape).astype(np.float32)]


def _bytes(shape: tuple[int, ...], dtype: str) -> MakeInputs:
    return lambda random: [random.integers(0, 256, shape).astype(dtype)]


def _sentence(tokens: int) -> MakeInputs:
    """The tokens, the attention mask and the token types."""
    ones = np.ones((1, tokens), np.int64)
    return lambda random: [random.integers(1000, 30000, ones.shape), ones, 0 * ones]


def _sound(random: np.random.Generator) -> list[Array]:
    """A frame with its context, the state and the sample rate."""
    frame, state = (random.uniform(-0.1, 0.1, shape) for shape in [(1, 576), (2, 1, 128)])
    return [frame.astype(np.float32), state.astype(np.float32), np.array(16000)]


MODELS: dict[str, MakeInputs] = {
    **dict.fromkeys(TORCHVISION, _picture((1, 3, 224, 224), 0, 1)),
    "mnist_cnn": _picture((1, 1, 28, 28), 0, 255),
    "ultraface_rfb_320": _picture((1, 3, 240, 320), -1, 1),
    "fastestdet": _picture((1, 3, 352, 352), 0, 1),
    "yunet_n_dynamic": _picture((1, 3, 320, 320), 0, 255),
    "yunet_n_dynamic@640": _picture((1, 3, 480, 640), 0, 255),
    "silero_vad": _sound,
    "minilm@16": _sentence(16),
    "minilm@128": _sentence(128),
    "face_detection_short_fp16": _picture((1, 128, 128, 3), -1, 1),
    "selfie_segmentation_fp16": _picture((1, 256, 256, 3), 0, 1),
    "resnet8_cifar10_float": _picture((1, 32, 32, 3), 0, 255),
    "mnist_lstm_float": _picture((1, 28, 28), 0, 1),
}

# More of torchvision's networks, and familiar ones on other inputs. What follows `@` is a remark.
ASSORTED_MODELS: dict[str, MakeInputs] = {
    name: _picture(shape, 0, 1)
    for name, shape in {
        "mobilenet_v2@odd": (1, 3, 161, 203),
        "mobilenet_v3_small@8": (8, 3, 224, 224),
        "resnet18@8": (8, 3, 112, 112),
        "resnet50": (1, 3, 224, 224),
        "resnext50_32x4d": (1, 3, 160, 160),
        "regnet_y_400mf": (1, 3, 224, 224),
        "mnasnet0_75": (1, 3, 224, 224),
        "shufflenet_v2_x0_5": (1, 3, 224, 224),
        "densenet121": (1, 3, 160, 160),
        "googlenet": (1, 3, 224, 224),
        "convnext_tiny": (1, 3, 160, 160),
        "vit_b_32": (1, 3, 224, 224),
        "swin_t": (1, 3, 224, 224),
        "lraspp_mobilenet_v3_large": (1, 3, 257, 257),
    }.items()
}

QDQ = "_qdq"
CALIBRATION_SAMPLES = 4
# Each has its inputs, and the row of `MODELS` that is the same network in floats.
QUANTIZED_MODELS: dict[str, tuple[MakeInputs, str | None]] = {
    **{name + QDQ: (MODELS[name], name) for name in TORCHVISION},
    "shufflenet_v2_int8": (_picture((1, 3, 224, 224), -2, 2), "shufflenet_v2_x1_0"),
    "mobilenet_v2_224_int8": (_bytes((1, 224, 224, 3), "uint8"), "mobilenet_v2"),
    "mobilenet_v2_224_uint8": (_bytes((1, 224, 224, 3), "uint8"), "mobilenet_v2"),
    "deeplab_v3_mnv2_dm05_quant": (_bytes((1, 513, 513, 3), "uint8"), None),
    "person_detect_int8": (_bytes((1, 96, 96, 1), "int8"), None),
    "kws_ds_cnn_int8": (_bytes((1, 49, 10, 1), "int8"), None),
}

onnxruntime.set_default_logger_severity(3)


def expression_row(name: str, size: str, build: Path, cache: Path) -> Row:
    job = Job(build, threads=1)
    job.build_expression(name, size)
    operands = job.tensors("inputs"), job.tensors("constants")
    return _formula_row(name, size, formulas.FORMULAS[name], *operands, cache)


def assorted_row(name: str, cache: Path) -> Row:
    row = _formula_row(name, "full", ASSORTED[name].formula, ASSORTED[name].inputs(), [], cache)
    row.source = row.file
    return row


def _formula_row(
    name: str,
    size: str,
    formula: formulas.Formula,
    inputs: list[Array],
    constants: list[Array],
    cache: Path,
) -> Row:
    numpy = formulas.array_namespace(np, scipy.special.erf, softmax=scipy.special.softmax)
    expected = formula.function(numpy, *inputs, *constants)

    # The file's name changes with whatever goes into the file, so a cached one is never stale.
    contents = (inspect.getsource(formula.function), [x.shape for x in inputs])
    digest = hashlib.sha256(repr(contents).encode() + b"".join(x.tobytes() for x in constants))
    path = cache / "onnx" / f"{name}-{size}-{digest.hexdigest()[:8]}.onnx"
    multiply_adds = expected.size * formula.multiply_adds(*inputs)
    weight_bytes = sum(x.nbytes for x in constants)
    row = Row(name, inputs, [expected], path, multiply_adds, weight_bytes, None, size, constants)
    row.formula = formula.function
    if not path.exists():
        from benchmarks import export

        export.export_expression(row)
    return row


def model_row(name: str, models: Path, cache: Path) -> Row:
    """Raises FileNotFoundError if the model is a published one that cannot be had."""
    stem = name.partition("@")[0]
    is_quantized = name in QUANTIZED_MODELS
    make_inputs, twin = QUANTIZED_MODELS.get(name) or ((MODELS | ASSORTED_MODELS)[name], None)
    inputs = make_inputs(np.random.default_rng(0))
    if name in ASSORTED_MODELS:
        source = _exported(name, inputs[0].shape, cache)
    else:
        source = _find_model(stem, models, cache)
    if name in PHOTOGRAPHED:
        inputs = [_photograph(models / "astronaut.png", like=inputs[0])]
    kind = source.suffix[1:]
    path = cache / kind / f"{stem}-{'x'.join(map(str, inputs[0].shape))}.{kind}"
    if kind == "tflite":
        if not path.exists():
            tflite.write_portable_copy(source, path)
        run: Run = functools.partial(tflite.run, path, is_quantized=is_quantized)
        work = tflite.count_work(path, is_quantized)
    else:
        run, names = _onnx_runner(source, is_quantized)
        if stem in BRANCHING:
            return Row(name, inputs, run(inputs), source, None, 0, source)
        if not path.exists():
            fix_shapes(source, dict(zip(names, inputs, strict=True)), path)
        work = floor.count_work(_with_every_shape(path), is_quantized)

    row = Row(name, inputs, run(inputs), path, *work, source)
    if is_quantized:
        row.noise = quantize.rounding_noise(run, inputs, row.expected)
        row.twin = model_row(twin, models, cache) if twin else None
        if kind == "onnx" or tflite.has_signed_bytes(path):
            row.probe = _probe_row(cache)
    return row


def _probe_row(cache: Path) -> Row:
    inputs = _picture((1, 64, 8, 8), 0.5, 1)(np.random.default_rng(0))
    path = cache / "onnx" / "probe.onnx"
    if not path.exists():
        quantize.write_probe(path, inputs[0])
    expected = _onnx_runner(path, is_quantized=True)[0](inputs)
    return Row("probe", inputs, expected, path, None, 0, path, noise=[0])


def _photograph(path: Path, like: Array) -> Array:
    """With the shape, which has its channels last, the type and the range of `like`."""
    pixels = np.asarray(PIL.Image.open(path).convert("RGB").resize(like.shape[2:0:-1]))
    return np.interp(pixels[None], [0, 255], [like.min(), like.max()]).astype(like.dtype)


def _onnx_runner(path: Path, is_quantized: bool) -> tuple[Run, list[str]]:
    """What gives a model's expected outputs, and the names of its inputs."""
    options = _session_options()
    if is_quantized:
        # What avoids its saturating kernels is itself an optimisation, so they cannot all be off.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    names = [value.name for value in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True))), names


def _find_model(stem: str, models: Path, cache: Path) -> Path:
    if stem in HUB_MODELS:
        return Path(huggingface_hub.hf_hub_download(*HUB_MODELS[stem]))
    network = stem.removesuffix(QDQ)
    if network not in TORCHVISION:
        path = models / f"{stem}.tflite"
        return (path if path.exists() else path.with_suffix(".onnx")).resolve(strict=True)
    if stem == network:
        return _exported(stem, (1, 3, 224, 224), cache)
    path = cache / f"{stem}.onnx"
    if not path.exists():
        random = np.random.default_rng(1)
        samples = [MODELS[network](random) for _ in range(CALIBRATION_SAMPLES)]
        quantize.write_qdq(_with_every_shape(_find_model(network, models, cache)), samples, path)
    return path


def _exported(name: str, shape: tuple[int, ...], cache: Path) -> Path:
    path = cache / f"{name}.onnx"
    if not path.exists():
        from benchmarks import export

        export.export_torchvision(name.partition("@")[0], shape, path)
    return path


def _session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _with_every_shape(path: Path) -> onnx.ModelProto:
    """ONNX's shape inference stops at shape arithmetic, so ONNX Runtime folds that first."""
    options = _session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(path, options)
        return onnx.shape_inference.infer_shapes(onnx.load(options.optimized_model_filepath))
