"""The functions that come from the op table, and their stubs."""

import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from small_models import assert_same

import ingot

A = np.arange(6, dtype=np.float32).reshape(2, 3)


def f32(values):
    return np.array(values, np.float32)


def test_every_op_is_a_documented_function():
    assert {"add", "conv2d", "top_k"} <= set(ingot.ops.__all__) <= set(ingot.op_names())
    for name in ingot.ops.__all__:
        function = getattr(ingot, name)
        assert function is getattr(ingot.ops, name)
        assert function.__name__ == name
        assert function.__doc__, name
    parameters = inspect.signature(ingot.softmax).parameters
    assert (next(iter(parameters)), parameters["axis"].default) == ("x", -1)


def test_no_op_hides_another_name_of_the_package():
    source = Path(ingot.__file__).read_text()
    assert [name for name in ingot.ops.__all__ if f" as {name}\n" in source] == []


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: ingot.add(A, 1), A + 1),
        (lambda: ingot.subtract(b=A, a=1), 1 - A),
        (lambda: ingot.add(1, 0.5), f32(1.5)),
        (lambda: ingot.multiply(A.astype("d"), 0.1), A.astype("d") * 0.1),
        (lambda: ingot.pow(2, A), 2**A),
        (lambda: ingot.pow(np.array([4, 9]), 0.5), [2, 3]),
        (lambda: ingot.maximum(A, 2, [0, 3, 0]), np.maximum(A, f32([2, 3, 2]))),
        (lambda: ingot.where(A > 2, 1, 0), np.where(A > 2, 1, 0)),
        (lambda: ingot.where([True, False, True], A, -1), f32([[0, -1, 2], [3, -1, 5]])),
        (lambda: ingot.gather(A, [2, -3], axis=1), A[:, [2, 0]]),
        (lambda: ingot.gather([0.5, 1.5], np.array([1])), f32([1.5])),
        (lambda: ingot.clip(A, max=2), A.clip(max=2)),
        (lambda: ingot.clip(A, None, A[0]), A.clip(max=A[0])),
        (lambda: ingot.clip(np.array([0]), 2**62 + 1), [2**62 + 1]),
        (lambda: ingot.pad(np.array([0]), [0, 1], 2**62 + 1), [0, 2**62 + 1]),
        (lambda: ingot.reshape(A, (3, np.int64(2))), A.reshape(3, 2)),
        (lambda: ingot.reshape(A, np.array([3, 2])), A.reshape(3, 2)),
        (lambda: ingot.reshape(A, ingot.shape_of(A.T)), A.reshape(3, 2)),
        (lambda: ingot.reduce_sum(A, 1, keepdims=True), A.sum(1, keepdims=True)),
        (lambda: ingot.concat(A, A, axis=1), np.concatenate([A, A], 1)),
        (lambda: ingot.concat([A, A], 1), np.concatenate([A, A], 1)),
        (lambda: ingot.einsum("ij,kj", A, A), A @ A.T),
        (lambda: ingot.einsum(A, equation="ij->j"), A.sum(0)),
        (lambda: ingot.zeros((2,), np.int8), np.zeros(2, np.int8)),
        (lambda: ingot.full(1.5, [2]), f32([1.5, 1.5])),
        (lambda: ingot.range(0, 3), [0, 1, 2]),
        (lambda: ingot.range(0, 1, 0.5), f32([0, 0.5])),
        (lambda: ingot.one_hot([1], 3, [0.0, 1.0]), f32([[0, 1, 0]])),
        (lambda: ingot.pad(A[0], [1, 0], 7), f32([7, 0, 1, 2])),
        (lambda: ingot.max_pool(A[None, None], [2, 2]), f32([[[[4, 5]]]])),
        (lambda: ingot.conv(A[None], [[[1], [10]]], strides=np.array([2])), f32([[[30, 52]]])),
        (lambda: ingot.dequantize(np.array([5], np.int8), 0.5, 3), f32([1])),
        (lambda: ingot.quantize(A, 0.5, np.int8(-3)), (A * 2 - 3).astype(np.int8)),
        (lambda: ingot.attention(*[A[None, None]] * 3, [[True, False]] * 2)[0][0, 0], A[[0, 0]]),
        (lambda: ingot.call("negative", A), -A),
    ],
)
def test_takes_operands_and_attributes_in_every_form(build, expected):
    assert_same(build(), expected)


@pytest.mark.parametrize("spelling", ["float16", "HALF", 10, np.float16, np.dtype("float16")])
def test_takes_a_type_by_any_name(spelling):
    assert_same(ingot.cast(A, spelling), A.astype(np.float16))
    assert_same(ingot.array(A).astype(spelling), A.astype(np.float16))


def test_gives_several_results_as_a_list():
    values, indices = ingot.top_k(A, 2)
    assert_same(values, A[:, :0:-1])
    assert_same(indices, [[2, 1], [2, 1]])
    assert [part.shape for part in ingot.split(A, [1, 2], axis=1)] == [(2, 1), (2, 2)]
    assert len(ingot.split(A, sections=1)) == 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ingot.add(A), r"add: input 1 \(b\) is missing"),
        (lambda: ingot.add(A, A, A), "add: too many arguments"),
        (lambda: ingot.add(A, A, a=A), "a is given twice"),
        (lambda: ingot.add(A.astype(np.int8), 300), "add: int8 cannot hold"),
        (lambda: ingot.softmax(A, dim=1), "softmax: it has no attribute dim"),
        (lambda: ingot.softmax(A, axis="last"), "axis must be an integer"),
        (lambda: ingot.softmax(A, axis={}), "softmax: the attribute axis is {}"),
        (lambda: ingot.cast(A), "dtype is required"),
        (lambda: ingot.cast(A, "string"), "float32"),
        (lambda: ingot.concat(), "concat"),
        (lambda: ingot.call("frobnicate", A), "no op frobnicate"),
    ],
)
def test_errors_name_the_op(build, message):
    with pytest.raises(ingot.Error, match=message):
        build()


PROGRAM = """\
import numpy as np
import ingot

x = ingot.array(np.ones(3, np.float32))
y: ingot.Array = ingot.cast(1 + x * 2 > x[::-1], "int8").sum(axis=0)
parts: list[ingot.Array] = ingot.split(ingot.concat(x, x, axis=0), [2, 4])
net = ingot.load("model.onnx", threads=1)
total: float = net.run({"x": x.numpy(), "rate": 16000})[0].sum() + net.plan([x]).arena_bytes
ingot.softmax(x, dim=1)
ingot.no_such_op(x)
wrong: int = ingot.relu(x)
"""


def test_the_stubs_check_a_program(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "program.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    faults = [line.split(":")[1] for line in report.splitlines() if ": error:" in line]
    assert faults == ["9", "10", "11"], report
