"""ONNX's backend interface."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper
from small_models import AFFINE, assert_same, serialized

import ingot.backend

X = np.array([[1, -2]], np.float32)


def test_runs_models():
    model = onnx.load_from_string(serialized(AFFINE))
    prepared = ingot.backend.prepare(model, "CPU", threads=1, rtol=0.1)
    for outputs in (
        prepared.run([X, np.float32(2)]),
        prepared.run({"scale": 2, "x": X}),
        ingot.backend.run_model(model, [X, 2]),
    ):
        assert isinstance(outputs, tuple)
        assert_same(outputs[0], X * 2)
        assert_same(outputs["z"], X * 3)


def test_takes_one_array_for_one_input():
    model = serialized("g (float[1, 2] x) => (float[1, 2] y) { y = Neg(x) }")
    assert_same(ingot.backend.run_model(model, X)[0], -X)


def test_runs_nodes():
    clip = helper.make_node("Clip", ["x", "", "max"], ["y"])
    assert_same(ingot.backend.run_node(clip, [X, np.float32(0)])[0], np.minimum(X, 0))
    halves = X.astype(ml_dtypes.bfloat16)
    twice = helper.make_node("Add", ["x", "x"], ["y"])
    info = [(halves.dtype, (1, 2))]
    assert_same(ingot.backend.run_node(twice, [halves] * 2, outputs_info=info)[0], halves + halves)
    old = helper.make_node("Squeeze", ["x"], ["y"], axes=[0])
    assert_same(ingot.backend.run_node(old, [X], opset_version=11).y, X[0])


def test_says_what_it_supports():
    assert ingot.backend.supports_device("CPU")
    assert not ingot.backend.supports_device("CUDA")
    assert ingot.backend.is_compatible(serialized(AFFINE))
    assert not ingot.backend.is_compatible(
        serialized("g (float x) => (float y) { y = test.No(x) }")
    )
    with pytest.raises(ingot.Error, match="cuda"):
        ingot.backend.prepare(serialized(AFFINE), "CUDA")
