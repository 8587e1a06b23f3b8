"""Lazy arrays, against NumPy."""

import copy
import operator
import pickle

import numpy as np
import pytest
from small_models import FLOATS, INTEGERS, TYPES, assert_same

import ingot

COMPARISONS = [getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")]
ARITHMETIC = [
    getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod")
]
BITWISE = [operator.and_, operator.or_, operator.xor]


def sample(rng, dtype, shape):
    """Numbers that are never zero, and whose sums and products every float type holds exactly."""
    values = rng.integers(1, 12, shape)
    if dtype == np.bool_:
        return np.asarray(values % 2 == 0)
    return np.asarray(values if dtype.kind == "u" else values * rng.choice([-1, 1], shape), dtype)


def operators_for(dtype):
    if dtype == np.bool_:
        return [*BITWISE, *COMPARISONS]
    return [*ARITHMETIC, *COMPARISONS, *(BITWISE if dtype in INTEGERS else [])]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_operators_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for function in operators_for(dtype):
        a, b = sample(rng, dtype, (3, 1, 37)), sample(rng, dtype, (2, 37))
        number = True if dtype == np.bool_ else 4
        typed = np.array(number, dtype)
        x, y = ingot.array(a), ingot.array(b)
        for lazy, expected in [
            (function(x, y), function(a, b)),
            (function(x, b), function(a, b)),
            (function(a, y), function(a, b)),
            (function(x, number), function(a, typed)),
            (function(number, y), function(typed, b)),
            (function(typed[()], y), function(typed, b)),
            (function(x, b.tolist()), function(a, b)),
        ]:
            assert isinstance(lazy, ingot.Array)
            assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype), function
            assert_same(lazy, expected)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_operators_match_numpy(dtype):
    a = sample(np.random.default_rng(1), dtype, (4, 4))
    counts = np.arange(4, dtype=dtype)
    x = ingot.array(a)
    for function in (operator.lshift, operator.rshift, operator.pow, operator.matmul):
        assert_same(function(x, counts), function(a, counts))
    for function in (operator.neg, operator.pos, operator.invert, abs):
        assert_same(function(x), function(a))
    assert_same(2 ** ingot.array(counts), 2**counts)
    assert_same(x / 2.5, a / 2.5)


def test_float_operators_match_numpy():
    a = np.random.default_rng(2).uniform(0.5, 2, (5, 5)).astype(np.float32)
    x = ingot.array(a)
    for formula in (lambda t: t**2, lambda t: t**-0.5, lambda t: 2**t, lambda t: a @ t @ t[0]):
        np.testing.assert_allclose(formula(x).numpy(), formula(a), rtol=1e-6, strict=True)
    assert_same(~(x > 1), a <= 1)
    assert_same(x / np.sqrt(4), a / 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: x + x.astype("float32"), "add.*int8.*float32"),
        (lambda x: x / x.astype("int16"), "divide.*int8.*int16"),
        (lambda x: (x > 0) & x, "bitwise_and"),
        (lambda x: x + 300, "add: int8 cannot hold.*300"),
        (lambda x: x * 0.5, "multiply: int8 cannot hold.*0.5"),
        (lambda x: x + [1, 300], "int8 cannot hold 300"),  # noqa: RUF005
        (lambda x: x + 10**400, "cannot hold"),
        (lambda x: x**0.5, "pow"),
        (lambda x: x ** x.astype("float32"), "pow"),
        (lambda x: x + np.ones(3, np.int8), r"\[2\].*\[3\]"),
        (lambda x: x.reshape(3), "cannot reshape"),
        (lambda x: x.astype("complex64"), "complex64"),
        (lambda x: x.astype(str), "float32"),
        (lambda x: x.sum(axis=1), "axis"),
        (lambda x: x.swapaxes(0, 1), "axes"),
        (bool, "not one number"),
        (lambda x: np.add(1, 1, out=x), "cannot be written"),
        (lambda x: ingot.array("text"), "not an array"),
        (lambda x: ingot.array(np.ones(2, complex)), "complex128"),
    ],
)
def test_errors_come_where_the_op_is_built(build, message):
    with pytest.raises(ingot.Error, match=message):
        build(ingot.array(np.ones(2, np.int8)))


def test_leaves_other_objects_alone():
    x = ingot.array([1, 2])
    assert operator.eq(x, None) is False
    with pytest.raises(TypeError):
        x + "text"
    with pytest.raises(TypeError):
        hash(x)


@pytest.mark.parametrize("dtype", [np.dtype(each) for each in "?bBifd"], ids=str)
@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "min", "max", "any", "all", "argmin", "argmax"]
)
def test_reductions_match_numpy(name, dtype):
    a = sample(np.random.default_rng(3), dtype, (2, 3, 2))
    for axis in [None, 0, -1] + ([] if "arg" in name else [(0, 2), ()]):
        for keepdims in (False, True):
            actual = getattr(ingot.array(a), name)(axis, keepdims=keepdims).numpy()
            expected = np.asarray(getattr(a, name)(axis, keepdims=keepdims))
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6, strict=True)
            else:
                assert_same(actual, expected)


@pytest.mark.parametrize(
    "formula",
    [
        lambda t: t.T,
        lambda t: t.mT,
        lambda t: t.transpose(),
        lambda t: t.transpose(1, -1, 0),
        lambda t: t.transpose([2, 0, 1]),
        lambda t: t.swapaxes(0, -1),
        lambda t: t.reshape(-1, 2),
        lambda t: t.reshape((4, 3)),
        lambda t: t[:, :, :0].reshape(0, 7),
        lambda t: t[0, 0, :1].reshape(()).T,
        lambda t: t.T.ravel(),
        lambda t: t.squeeze(),
        lambda t: t[:1].squeeze(1),
        lambda t: t.squeeze(()),
        lambda t: t.astype(np.uint8),
        lambda t: t.astype(bool),
        lambda t: t.clip(2, 7),
        lambda t: t.clip(max=t[0]),
        lambda t: (t / 4).round(),
        lambda t: t.cumsum(),
        lambda t: t.astype("int8").cumsum(2),
        lambda t: t.sum(dtype=np.int8),
    ],
)
def test_methods_match_numpy(formula):
    a = np.arange(12, dtype=np.float32).reshape(3, 1, 4)
    assert_same(formula(ingot.array(a)).numpy(), formula(a))


def test_describes_itself():
    x = ingot.array(np.ones((2, 3), np.int16)) * 2
    assert (x.shape, x.dtype, x.ndim, x.size, x.nbytes, len(x)) == ((2, 3), np.int16, 2, 6, 12, 2)
    assert repr(x) == "<ingot.Array int16[2,3]>"
    assert str(x) == "[[2 2 2]\n [2 2 2]]"
    assert [row.tolist() for row in x] == [[2, 2, 2]] * 2
    total = x.sum()
    assert (total.item(), int(total), float(total), bool(total)) == (12, 12, 12.0, True)
    assert (range(20)[total], f"{total:03}") == (12, "012")
    with pytest.raises(TypeError):
        len(total)


def test_takes_numbers_and_lists():
    assert_same(ingot.array([[1.5, 2]]), np.array([[1.5, 2]], np.float32))
    assert_same(ingot.array(3), np.int64(3))
    assert_same(ingot.array([True]), [True])
    assert_same(ingot.array(np.float64(0.1)), np.float64(0.1))
    assert_same(ingot.array([0.1], "double"), [0.1])
    assert_same(ingot.array(2**64 - 1) - (2**64 - 2), np.uint64(1))
    assert_same(ingot.array(np.array([300.5]), np.uint8), np.array([255], np.uint8))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_converts_to_other_libraries(dtype):
    a = np.array([[1, 2], [3, 4]], dtype)
    x = ingot.array(a).T
    assert_same(np.asarray(x, np.int32), [[np.int32(1), np.int32(3)], [np.int32(2), np.int32(4)]])
    assert_same(np.concatenate([x, x]), np.concatenate([a.T, a.T]))
    assert_same(np.sum(x, axis=0), a.sum(1))
    assert_same(np.negative(x), -a.T)
    assert_same(pickle.loads(pickle.dumps(x)), a.T)
    assert_same(copy.deepcopy(x), a.T)
    if dtype.kind == "f":
        assert_same(np.from_dlpack(x), a.T)
    same = a
    a += x * 0 + 1
    assert a is same
    assert_same(a, np.array([[2, 3], [4, 5]], dtype))


@pytest.mark.parametrize("length", [1, 4, 4000])
@pytest.mark.parametrize("dtype", ["<i4", ">i4"])
def test_each_read_sees_the_present_contents(length, dtype):
    a = np.zeros(length, dtype)
    x, snapshot, fixed = ingot.array(a), ingot.array(a, copy=True), ingot.constant(a)
    doubled = x * 2
    y = doubled + snapshot + fixed + np.zeros(7, np.int32).max(keepdims=True)
    before = y.copy()
    for value in (1, 2, 2, 3):
        doubled.numpy()[...] = -1
        a[...] = value
        assert_same(y, np.full(length, 2 * value, np.int32))
        assert_same(ingot.compute(y, x)[1], a.astype(np.int32))
    assert not before.any()
    assert not np.shares_memory(x.numpy(), a)


def test_shapes_follow_the_contents_too():
    a = np.array([1, -2, 3], np.float32)
    x = ingot.array(a)
    positive = x[x > 0]
    y = (positive * 2)[::-1]
    assert y.shape == (2,)
    a[1] = 2
    assert (y.shape, y.tolist(), repr(y)) == ((3,), [6, 4, 2], "<ingot.Array float32[?]>")
    assert (positive + x).tolist() == [2, 4, 6]


def test_notices_an_owner_that_changes_shape():
    buffer = bytearray(b"\1\2")
    x = ingot.array(buffer)
    assert x.tolist() == [1, 2]
    buffer += bytes(10_000)
    with pytest.raises(ingot.Error, match=r"was \(2,\) but is now \(10002,\)"):
        x.numpy()


def test_fuses():
    frame = np.random.default_rng(4).integers(0, 256, (60, 80, 3), np.uint8)
    scaled = ingot.array(frame).astype("float32") * 0.5 - 3
    y = ingot.cast(ingot.round(scaled), "int8")
    for plan in (ingot.explain(y), ingot.explain(y, -y), ingot.explain([y]), ingot.profile(y)):
        assert (len(plan.kernels), plan.arena_bytes) == (1, 0)
    expected = np.round(frame * 0.5 - 3).astype(np.int8)
    first, second, again = ingot.compute([y, -y, y])
    assert_same(np.stack([first, second, again]), np.stack([expected, -expected, expected]))
    assert ingot.compute() == []


def test_scopes_nest_and_stay_with_the_ops_built_in_them():
    x = ingot.array(np.ones(4, np.float32))
    slowest = ingot.instruction_sets()[0]
    with ingot.scope(isa=slowest):
        with ingot.scope(device="reference"):
            inner = x + 1
        with ingot.scope(threads=1):
            outer = inner * 2
    devices = [kernel.device for kernel in ingot.explain(outer).kernels]
    assert devices == ["reference", f"cpu/{slowest}"]
    assert outer.tolist() == [4] * 4
    with ingot.scope(device="reference"):
        assert ingot.explain(outer).kernels[1].device == f"cpu/{slowest}"
    with pytest.raises(ingot.Error, match="cuda"), ingot.scope(device="cuda"):
        pass


def test_a_long_chain_needs_no_deep_stack():
    y = ingot.array(np.zeros(1, np.float32))
    for _ in range(30_000):
        y = y + 1
    assert y.item() == 30_000
    del y
