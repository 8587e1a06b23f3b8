"""Repeats each call that values.cpp prints with MNN's own `expr` module, and compares."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

expr = pytest.importorskip("MNN.expr", reason="MNN's Python package is not installed")

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("INGOT_EXPRESS_VALUES", ROOT / "build" / "bin" / "ingot_express_values")
OUTPUT = subprocess.run([PROGRAM], stdout=subprocess.PIPE, check=True).stdout
CALLS = [json.loads(line) for line in OUTPUT.splitlines()]

# MNN takes these functions' pictures only in its packed layout.
PACKED = {
    "_AvePool",
    "_BatchToSpaceND",
    "_Crop",
    "_MaxPool",
    "_Normalize",
    "_PRelu",
    "_ROIAlign",
    "_ROIPooling",
    "_Resize",
    "_Scale",
    "_SpaceToBatchND",
}


def convolution(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda weight, bias, x, mode, stride, dilation, groups, pads: function(
        expr.convert(x, expr.NC4HW4), weight, bias, stride, pads, dilation, groups, mode
    )


def number(x: Any) -> Any:
    return x.read_as_tuple()[0]


# The functions that Python does not merely spell in lower case. Each takes the C++ arguments.
SPELLINGS: dict[str, Callable[..., Any]] = {
    "_AvePool": expr.avg_pool,
    "_BroadcastTo": lambda x, shape: expr.broadcast_to(x, shape.read_as_tuple()),
    "_Conv": convolution(expr.conv2d),
    "_Deconv": convolution(expr.conv2d_transpose),
    # The public wrapper drops the -1s that fill the result.
    "_Nms": expr._F.nms,
    "_OneHot": lambda x, depth, on, off, axis: expr.one_hot(
        x, number(depth), number(on), number(off), axis
    ),
    "_RandomUnifom": lambda shape, *rest: expr.randomuniform(shape.read_as_tuple(), *rest),
}


def counterpart(name: str) -> Callable[..., Any]:
    by_letters = {re.sub("_", "", other): other for other in dir(expr) if other.islower()}
    return SPELLINGS.get(name) or getattr(expr, by_letters[name[1:].lower()])


def to_mnn(argument: Any) -> Any:
    if isinstance(argument, list):
        return [to_mnn(entry) for entry in argument]
    if not isinstance(argument, dict):
        return argument
    if "enum" in argument:
        return getattr(expr, argument["enum"])
    dtype = {"float32": expr.float, "int32": expr.int}[argument["dtype"]]
    return expr.const(argument["values"], argument["shape"], to_mnn(argument["order"]), dtype)


@pytest.mark.parametrize("call", CALLS, ids=[call["function"] for call in CALLS])
def test_gives_what_mnn_gives(call: dict[str, Any]) -> None:
    arguments = to_mnn(call["arguments"])
    if call["function"] in PACKED:
        arguments[0] = expr.convert(arguments[0], expr.NC4HW4)
    results = counterpart(call["function"])(*arguments)

    listed = results if isinstance(results, list | tuple) else [results]
    for ours, result in zip(call["results"], listed, strict=True):
        theirs = expr.convert(result, expr.NCHW) if result.data_format == expr.NC4HW4 else result
        assert ours["shape"] == theirs.shape
        assert to_mnn(ours).dtype == theirs.dtype
        # The order only has a meaning for pictures.
        if len(theirs.shape) == 4:
            assert to_mnn(ours["order"]) == theirs.data_format
        np.testing.assert_allclose(ours["values"], theirs.read_as_tuple(), rtol=1e-5, atol=2e-5)
