"""Ops that are written in Python."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from small_models import assert_same, load, run_script

import ingot

A = np.array([[3, 1, 2], [-4, 9, 5]], np.float32)
OFFSETS = np.array([0, 10, 20], np.float32)
kept = []


@ingot.register_op("test.Affine")
def affine(x, bias=None, *, scale=2.0):
    """Scales and shifts."""
    return x * scale + (OFFSETS if bias is None else bias)


@ingot.register_op("test.Fold")
def fold(x, shape):
    return ingot.reshape(x, shape * 1).T


@ingot.register_op("test.Median", shape_rule=lambda x, *, axis: (x.dtype, np.delete(x.shape, axis)))
def median(x, *, axis=-1):
    kept.append((x, x.copy()))
    return np.median(x, axis)


@ingot.register_op("test.Extremes", shape_rule=lambda *parts: [parts[0]] * 2, results=2)
def extremes(*parts):
    return np.minimum.reduce(parts), np.asfortranarray(np.maximum.reduce(parts))


@ingot.register_op("test.Faulty", shape_rule=lambda x, *, fault: x if fault != "rule" else 7)
def faulty(x, *, fault):
    if fault == "error":
        raise ingot.Error("it is broken")
    if fault == "exception":
        math.sqrt(-1)
    return {"type": x.astype(np.int8), "shape": x[1:], "nothing": None}.get(fault, x)


def test_a_composition_fuses():
    assert_same(affine(A), A * 2 + OFFSETS)
    y = ingot.call("test.Affine", ingot.array(A) + 1, 5, scale=3)
    assert_same(-y, -(A + 1) * 3 - 5)
    assert len(ingot.explain(-y).kernels) == 1
    assert affine.__doc__ == "Scales and shifts."
    assert "test.Affine" in ingot.op_names()


def test_a_composition_may_take_a_shape_from_an_input():
    shape = np.array([3, 2])
    y = fold(A, shape)
    assert_same(y, A.reshape(3, 2).T)
    shape[:] = 1, 6
    assert_same(y, A.reshape(6, 1))


def test_a_kernel_runs_on_arrays_that_it_may_keep():
    assert_same(median(ingot.array(A) * 2) + 1, np.median(A, 1) * 2 + 1)
    assert_same(median(ingot.array(A) * 3, axis=0), np.median(A, 0) * 3)
    assert_same(median([1.0, 5.0, 2.0]), np.float32(2))
    for array, copy in kept:
        assert_same(array, copy)
    low, high = extremes(A, -A, A * 0 + 2)
    assert_same(low, np.minimum(-abs(A), 2))
    assert_same(high, np.maximum(abs(A), 2))


MODEL = """
g (float[n, 3] x) => (float[n] y) {
  scaled = test.Affine<scale = 3.0>(x)
  y = test.Median(scaled)
}"""


def test_models_use_them_from_any_thread():
    net = load(MODEL)

    def work(thread):
        for step in range(50):
            x = np.tile(A, (1 + step % 3, 1)) + thread
            assert_same(net.run([x])[0], np.median(x * 3 + OFFSETS, 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("error", ingot.Error, "test.Faulty: it is broken"),
        ("exception", ValueError, "math domain|nonnegative"),
        ("type", ingot.Error, r"result 0 is int8\[2,3\] but its shape rule gave float32\[2,3\]"),
        ("shape", ingot.Error, r"result 0 is float32\[1,3\]"),
        ("nothing", ingot.Error, "None is not an array"),
        ("rule", ingot.Error, "test.Faulty: its shape rule gave 7"),
        (None, ingot.Error, "fault is required"),
    ],
)
def test_a_kernels_faults_reach_the_caller(fault, kind, message):
    for _ in range(2):
        with pytest.raises(kind, match=message):
            faulty(A, fault=fault).numpy()
    assert_same(faulty(A, fault="none"), A)


def test_a_compositions_errors_name_it():
    with pytest.raises(ingot.Error, match=r"test\.Affine: add: .*int8"):
        affine(A, A.astype(np.int8))


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("add", lambda x: x, "already"),
        ("test.Default", lambda x, alpha=1: x, "attributes come after"),
        ("test.Keywords", lambda x, **more: x, "keywords"),
    ],
)
def test_refuses_a_bad_definition(name, function, message):
    with pytest.raises(ingot.Error, match=message):
        ingot.register_op(name)(function)


def test_exits_while_a_daemon_thread_is_in_a_kernel():
    run_script("""
import threading, time, numpy as np, ingot
entered = threading.Semaphore(0)

@ingot.register_op("slow", shape_rule=lambda x: x)
def slow(x):
    entered.release()
    time.sleep(0.0001)
    return x

def work():
    y = slow(np.ones(1000, np.float32)) + 1
    while True:
        y.numpy()

for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(20):
    entered.acquire()
""")
