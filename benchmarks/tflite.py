"""What the benchmark needs of a TFLite file: its work, a form for peers, and LiteRT's outputs."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from benchmarks.floor import WINOGRAD
from benchmarks.row import Array

OPS = schema.BuiltinOperator


def _parse(path: Path) -> Any:
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def write_portable_copy(source: Path, path: Path) -> None:
    """Only LiteRT's runtime for microcontrollers lets a vector's scales name another axis."""
    model = _parse(source)
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())


def tensor_names(path: Path) -> tuple[list[str], list[str]]:
    """Those of the inputs, and those of the outputs."""
    graph = _parse(path).subgraphs[0]
    names = [tensor.name.decode() for tensor in graph.tensors]
    return [names[i] for i in graph.inputs], [names[i] for i in graph.outputs]


def has_signed_bytes(path: Path) -> bool:
    return any(each.type == schema.TensorType.INT8 for each in _parse(path).subgraphs[0].tensors)


def run(path: Path, inputs: Sequence[Array], is_quantized: bool) -> list[Array]:
    """Integers come from the reference kernels. Those lack MediaPipe's op for float models."""
    kernels = OpResolverType.BUILTIN_REF if is_quantized else OpResolverType.AUTO
    interpreter = Interpreter(str(path), num_threads=1, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def count_work(path: Path, is_quantized: bool) -> tuple[float, int]:
    """The multiply-adds of its products, and the bytes of its weights."""
    model = _parse(path)
    graph = model.subgraphs[0]
    multiply_adds = 0.0
    for op in graph.operators:
        kind = model.operatorCodes[op.opcodeIndex]
        code = max(kind.builtinCode, kind.deprecatedBuiltinCode)
        shapes = [graph.tensors[i].shape if i >= 0 else [0] for i in [*op.inputs, op.outputs[0]]]
        sizes = [math.prod(map(int, [] if shape is None else shape)) for shape in shapes]
        if code in (OPS.CONV_2D, OPS.FULLY_CONNECTED, OPS.DEPTHWISE_CONV_2D):
            work = sizes[-1] / int(shapes[-1][-1]) * sizes[1]
            is_float_3x3 = code == OPS.CONV_2D and not is_quantized and [*shapes[1][1:3]] == [3, 3]
            options = op.builtinOptions
            winograd = is_float_3x3 and options.strideW == options.strideH == 1
            multiply_adds += work * (WINOGRAD if winograd else 1)
        elif code == OPS.UNIDIRECTIONAL_SEQUENCE_LSTM:
            multiply_adds += sizes[0] / int(shapes[0][-1]) * sum(sizes[1:9])
    return multiply_adds, sum(len(each.data) for each in model.buffers if each.data is not None)
