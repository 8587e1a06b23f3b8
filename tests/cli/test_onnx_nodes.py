"""ONNX's own node tests. Each must give the right values, or be refused by name."""

import re
import warnings

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.test_case import TestCase as NodeCase
from onnx.backend.test.loader import load_model_tests
from support import Array, Cli

# Raise this as ops are added.
FEWEST_PASSES = 1300

# Cases that Ingot runs, but not to the expected values, each with the reason.
KNOWN_DIFFERENCES = {
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "It counts what ceil_mode adds as padding. ONNX Runtime and PyTorch do not."
    ),
    r"test_logsoftmax_small_log_probability_.*_expanded.*": (
        "The expanded graph takes the log of a sum that rounds to 1."
    ),
    r"test_geglu(_approximate_none|_float16)?(_expanded)?": (
        "1 + erf cancels at a gate of -4, so it needs erf within 1 ulp, and Ingot promises 8."
    ),
    r"test_attention_4d_causal_fp16_expanded": (
        "It allows less than two steps of float16, and rounds at other places in a long graph."
    ),
}


def to_array(value: object) -> Array:
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def assert_matches(case: NodeCase, result: Array, expected: Array) -> None:
    if expected.dtype.name == "bfloat16":
        # ONNX's own runner allows this type two steps, of which `rtol` is less than one.
        result = result.view(expected.dtype).astype("float32")
        expected = expected.astype("float32")
        np.testing.assert_allclose(result, expected, max(case.rtol, 2**-6), case.atol, strict=True)
    elif expected.dtype.kind == "f":
        np.testing.assert_allclose(result, expected, case.rtol, case.atol, strict=True)
    else:
        np.testing.assert_array_equal(result, expected, strict=True)


def passes(cli: Cli, case: NodeCase) -> bool:
    """False if the model is refused. A wrong value or any other error is an AssertionError."""
    assert case.model is not None and case.data_sets is not None
    model = cli.file("model.onnx", case.model.SerializeToString())
    error = cli.start("run", model).stderr
    if error.startswith("ingot: cannot load") and "not supported" in error:
        return False
    for inputs, outputs in case.data_sets:
        files = [cli.array(to_array(value), f"{i}.npy") for i, value in enumerate(inputs)]
        for result, expected in zip(cli.run(model, *files), outputs, strict=True):
            assert_matches(case, result, to_array(expected))
    return True


def test_node_tests(cli: Cli) -> None:
    # The cases compute their expected values when they are loaded, overflows included.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    passed = 0
    faults = []
    for case in cases:
        if any(re.fullmatch(pattern, case.name) for pattern in KNOWN_DIFFERENCES):
            continue
        try:
            passed += passes(cli, case)
        except AssertionError as fault:
            faults.append(f"{case.name}: {' '.join(str(fault).split())[:400]}")
    print(f"{passed} of {len(cases)} pass")
    assert not faults, "\n".join(faults)
    assert passed >= FEWEST_PASSES
