"""Branches, loops and shapes that depend on data, beside ONNX Runtime."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime
import pytest
from random_models import KINDS, Writer, random_inputs
from small_models import assert_same, serialized

import ingot

FIRST_SEED = int(os.environ.get("INGOT_RANDOM_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("INGOT_RANDOM_GRAPHS", "120")))


def peer(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def assert_all_same(results: list[Any], expected: list[Any]) -> None:
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, wanted)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_model(seed: int) -> None:
    depth = 1 + seed % 3
    session = peer(Writer(seed, True, depth).model())
    writer = Writer(seed, False, depth)
    net = ingot.load(writer.model(), fuse=seed % 4 > 0)
    print(writer.text)

    # Every other run changes only one input, which shows a result that is kept for too long.
    runs = [random_inputs(10 * seed + run) for run in range(6)]
    for run in range(1, len(runs), 2):
        changed = KINDS[(seed + run) % len(KINDS)]
        runs[run] = {**runs[run - 1], changed: runs[run][changed]}
    expected = [session.run(None, inputs) for inputs in runs]

    def check(_: int) -> None:
        for inputs, wanted in zip(runs, expected, strict=True):
            assert_all_same(net.run(inputs), wanted)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, range(3)))
    lazy = net(**{name: ingot.array(value) for name, value in runs[0].items()})
    assert_all_same([each.numpy() for each in lazy], expected[0])


@pytest.mark.parametrize("condition", ["Identity(go)", "Less(i, n)"])
@pytest.mark.parametrize(
    ("number", "item", "body"),
    [
        ("int64", "float", "item = Gather(x, i)"),
        ("int64[1]", "float[1]", "item = Gather(x, i)"),
        (
            "int64[1]",
            "float",
            "end = Add(i, one)  part = Slice(x, i, end)  item = Squeeze(part, zero)",
        ),
    ],
)
def test_loop_over_a_list(condition: str, number: str, item: str, body: str) -> None:
    """The body does not fit an empty list, and may take its trip number as a list of one."""
    flag = number.replace("int64", "bool")
    model = serialized(f"""
      main (float[?] x) => (float[?] items) <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
        n = Size(x)
        true = Constant<value = {flag} {{1}}>()
        items = Loop<body = step ({number} i, {flag} go) => ({flag} again, {item} item) {{
          again = {condition}
          {body}
        }}>(n, true)
      }}""")
    net, session = ingot.load(model), peer(model)
    for length in (3, 0, 1):
        inputs = {"x": np.arange(length, dtype="float32")}
        assert_all_same(net.run(inputs), session.run(None, inputs))


def test_a_stage_is_traced_once_however_many_shapes_it_reads() -> None:
    traces = []

    @ingot.register_op("test.CountsTraces")
    def counts_traces(x: Any) -> Any:
        traces.append(x.shape)
        return x

    steps = "\n".join(f"s{i} = Abs(shape)  x{i + 1} = Reshape(x{i}, s{i})" for i in range(50))
    net = ingot.load(
        serialized(f"""
          main (float[4] x, int64[2] shape) => (float[?, ?] x50) {{
            x0 = test.CountsTraces(x)
            {steps}
          }}""")
    )
    assert_same(net.run([[1, 2, 3, 4], [2, 2]])[0], np.float32([[1, 2], [3, 4]]))
    # Once for the shapes, and once for the plan.
    assert len(traces) == 2
