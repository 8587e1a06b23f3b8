"""The rows of each suite, with the files and the expected outputs that they need."""

import hashlib
import inspect
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import scipy.special

from benchmarks import floor, formulas
from benchmarks.bridge import Job
from benchmarks.row import Row

TORCHVISION = [
    "mobilenet_v2",
    "mobilenet_v3_small",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    "resnet18",
]
# Each has the shape of its input, and the range of the values that it was trained on.
MODELS = {
    **dict.fromkeys(TORCHVISION, ((1, 3, 224, 224), 0, 1)),
    "mnist_cnn": ((1, 1, 28, 28), 0, 255),
    "ultraface_rfb_320": ((1, 3, 240, 320), -1, 1),
    "fastestdet": ((1, 3, 352, 352), 0, 1),
    "yunet_n_dynamic": ((1, 3, 320, 320), 0, 255),
    "yunet_n_dynamic@640": ((1, 3, 480, 640), 0, 255),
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


def model_row(name: str, models: Path, cache: Path) -> Row | None:
    """None if the model is one that comes from the folder `models`, and is not there."""
    shape, low, high = MODELS[name]
    stem = name.partition("@")[0]
    source = (cache if name in TORCHVISION else models) / f"{stem}.onnx"
    if not source.exists():
        if name not in TORCHVISION:
            return None
        from benchmarks import export

        export.export_torchvision(name, source)

    picture = np.random.default_rng(0).uniform(low, high, shape).astype(np.float32)
    session = onnxruntime.InferenceSession(source, _session_options())
    expected = session.run(None, {session.get_inputs()[0].name: picture})

    path = cache / "onnx" / f"{stem}-{'x'.join(map(str, shape))}.onnx"
    if not path.exists():
        _fix_shapes(source, shape, path)
    multiply_adds, weight_bytes = floor.count_work(_with_every_shape(path))
    return Row(name, [picture], expected, path, multiply_adds, weight_bytes, source)


def _session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _fix_shapes(source: Path, shape: tuple[int, ...], path: Path) -> None:
    """Gives the peers the easiest form of a model: one input, of a fixed shape."""
    model = onnx.load(source)
    # A weight that is listed as an input too could be replaced, so no peer could fold or pack it.
    weights = {tensor.name for tensor in model.graph.initializer}
    (picture,) = (value for value in model.graph.input if value.name not in weights)
    fixed = onnx.helper.make_tensor_value_info(picture.name, onnx.TensorProto.FLOAT, shape)
    del model.graph.input[:]
    model.graph.input.append(fixed)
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
