"""The rows of each suite, with the files and the expected outputs that they need."""

import hashlib
import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import scipy.special

from benchmarks import floor, formulas
from benchmarks.bridge import Job
from benchmarks.row import Array, Row, declare_inputs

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

MakeInputs = Callable[[np.random.Generator], list[Array]]


def _picture(shape: tuple[int, ...], low: float, high: float) -> MakeInputs:
    """Its values are in the range that the model was trained on."""
    return lambda random: [random.uniform(low, high, shape).astype(np.float32)]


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
}

onnxruntime.set_default_logger_severity(3)


def expression_row(name: str, size: str, build: Path, cache: Path) -> Row:
    job = Job(build, threads=1)
    job.build_expression(name, size)
    inputs, constants = job.tensors("inputs"), job.tensors("constants")
    formula = formulas.FORMULAS[name]
    numpy = formulas.array_namespace(np, scipy.special.erf, softmax=scipy.special.softmax)
    expected = formula.function(numpy, *inputs, *constants)

    # The file's name changes with whatever goes into the file, so a cached one is never stale.
    contents = (inspect.getsource(formula.function), [x.shape for x in inputs])
    digest = hashlib.sha256(repr(contents).encode() + b"".join(x.tobytes() for x in constants))
    path = cache / "onnx" / f"{name}-{size}-{digest.hexdigest()[:8]}.onnx"
    multiply_adds = expected.size * formula.multiply_adds(*inputs)
    weight_bytes = sum(x.nbytes for x in constants)
    row = Row(name, inputs, [expected], path, multiply_adds, weight_bytes, None, size, constants)
    if not path.exists():
        from benchmarks import export

        export.export_expression(row)
    return row


def model_row(name: str, models: Path, cache: Path) -> Row:
    """Raises FileNotFoundError if the model is a published one that cannot be had."""
    stem = name.partition("@")[0]
    source = _find_model(stem, models, cache)
    inputs = MODELS[name](np.random.default_rng(0))
    session = onnxruntime.InferenceSession(source, _session_options())
    feed = {value.name: array for value, array in zip(session.get_inputs(), inputs, strict=True)}
    expected = session.run(None, feed)
    if stem in BRANCHING:
        return Row(name, inputs, expected, source, None, 0, source)

    path = cache / "onnx" / f"{stem}-{'x'.join(map(str, inputs[0].shape))}.onnx"
    if not path.exists():
        _fix_shapes(source, feed, path)
    multiply_adds, weight_bytes = floor.count_work(_with_every_shape(path))
    return Row(name, inputs, expected, path, multiply_adds, weight_bytes, source)


def _find_model(stem: str, models: Path, cache: Path) -> Path:
    if stem in HUB_MODELS:
        return Path(huggingface_hub.hf_hub_download(*HUB_MODELS[stem]))
    if stem not in TORCHVISION:
        return (models / f"{stem}.onnx").resolve(strict=True)
    path = cache / f"{stem}.onnx"
    if not path.exists():
        from benchmarks import export

        export.export_torchvision(stem, path)
    return path


def _session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _fix_shapes(source: Path, inputs: dict[str, Array], path: Path) -> None:
    """Gives the peers the easiest form of a model, in which the inputs' shapes are fixed."""
    model = onnx.load(source)
    # A weight that is listed as an input too could be replaced, so no peer could fold or pack it.
    del model.graph.input[:]
    model.graph.input.extend(declare_inputs(inputs))
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, path)


def _with_every_shape(path: Path) -> onnx.ModelProto:
    """ONNX's shape inference stops at shape arithmetic, so ONNX Runtime folds that first."""
    options = _session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(path, options)
        return onnx.shape_inference.infer_shapes(onnx.load(options.optimized_model_filepath))
