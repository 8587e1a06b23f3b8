"""Loading and running models."""

import array
import gc
import mmap
import sys
import tracemalloc
import weakref

import numpy as np
import onnx
import pytest
from small_models import ACCUMULATE, AFFINE, TYPES, assert_same, load, serialized

import ingot

# Small arrays are copied and large ones borrowed, so tests take both.
SIDES = [3, 70]


def matrix(rows, columns):
    return np.arange(rows * columns, dtype=np.float32).reshape(rows, columns)


def test_declares_its_inputs_and_outputs():
    net = load(AFFINE)
    assert [(info.name, info.shape, info.dtype) for info in net.inputs] == [
        ("x", ("n", None), np.float32),
        ("scale", (), np.float32),
    ]
    assert [info.name for info in net.outputs] == ["y", "z"]
    assert "x: float32[n,?]" in repr(net)
    assert load("g (int8[] x) => (int8[] y) { y = Neg(x) }").inputs[0].shape is None


def test_loads_from_paths_and_buffers(tmp_path):
    model = serialized(AFFINE)
    path = tmp_path / "modèle.onnx"
    path.write_bytes(model)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        spaced = np.frombuffer(model, np.uint8).repeat(2)[::2]
        sources = [path, str(path), model, bytearray(model), memoryview(model), mapped, spaced]
        nets = [ingot.load(source, threads=1, device="cpu") for source in sources]
    for net in nets:
        assert_same(net.run({"x": matrix(2, 2), "scale": 2})[0], matrix(2, 2) * 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("no/such.onnx", {}, "no/such.onnx"),
        ("\udcff.onnx", {}, r"\\xff.onnx"),
        ("a\0b", {}, "null character"),
        (b"", {}, "empty"),
        (b"\xff" * 40, {}, "cannot load"),
        (3, {}, "a path or a buffer"),
        (serialized(AFFINE), {"device": "abacus"}, 'no device "abacus"'),
        (serialized(AFFINE), {"threads": -1}, "threads is -1"),
    ],
    ids=range(8),
)
def test_refuses_what_it_cannot_load(source, options, message):
    with pytest.raises(ingot.Error, match=message):
        ingot.load(source, **options)


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def field_of_records(x):
    records = np.zeros(x.shape, [("value", x.dtype), ("flag", np.uint8)])
    records["value"] = x
    return records["value"]


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


class OnlyDLPack:
    def __init__(self, x):
        self.x = x

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()


LAYOUTS = [
    lambda x: x,
    np.asfortranarray,
    lambda x: x.T,
    lambda x: x[::2, 1:],
    lambda x: x[::-1, ::-1],
    lambda x: np.broadcast_to(x[1], x.shape),
    lambda x: np.lib.stride_tricks.as_strided(x, (1, x.size // 2), (1, 8)),
    lambda x: x[:0],
    lambda x: x.astype(">f4"),
    unaligned,
    field_of_records,
    read_only,
    memoryview,
    lambda x: memoryview(x.T),
    lambda x: x.tolist(),
    lambda x: ingot.array(x) + 1,
]


@pytest.mark.parametrize("side", SIDES)
def test_takes_every_layout_in_any_order(side):
    net = load(AFFINE)
    for choice in np.random.default_rng(0).permutation(3 * len(LAYOUTS)):
        given = LAYOUTS[choice % len(LAYOUTS)](matrix(side, side) + np.float32(choice))
        x = np.array(given, np.float32)
        y, z = net.run({"x": given, "scale": np.array(2, np.float32)})
        assert_same(y, x * 2)
        assert_same(z, x * 3)
        assert_same(np.array(given, np.float32), x)


@pytest.mark.parametrize("side", SIDES)
def test_takes_dlpack_and_buffers(side):
    x = matrix(side, side)[:, ::2]
    assert_same(load(AFFINE).run([OnlyDLPack(x), 2])[0], x * 2)
    net = load("g (uint8[n] x) => (uint8[n] y) { y = Add(x, x) }")
    for given in (b"\1\2", bytearray(b"\1\2"), array.array("B", [1, 2]), (1, 2), range(1, 3)):
        assert_same(net.run([given])[0], np.array([2, 4], np.uint8))


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (50, 60)])
def test_passes_every_type_through(dtype, shape):
    name = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(dtype)).lower()
    net = load(f"g ({name}[] x) => ({name}[] y) {{ y = Identity(x) }}")
    x = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    (y,) = net.run({"x": x})
    assert_same(y, x)
    assert type(y) is np.ndarray
    assert not np.shares_memory(x, y)


def test_scalars_take_the_inputs_type():
    net = load("g (int8 x) => (int8 y) { y = Neg(x) }")
    for given in (3, 3.0, np.int8(3), np.int64(3), np.array(3, np.int8)):
        assert_same(net.run({"x": given})[0], np.int8(-3))
    for given in (300, 0.5, float("nan"), 2**70):
        with pytest.raises(ingot.Error, match='input "x"'):
            net.run({"x": given})


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": matrix(1, 1)}, r'input "scale" is missing; it takes float32\[\]'),
        ([matrix(1, 1)], 'input "scale" is missing'),
        ({"x": matrix(1, 1), "Scale": 1}, 'no input "Scale"; the inputs are "x", "scale"'),
        ({"x": matrix(1, 1), "scale": 1, "more": 1}, 'no input "more"'),
        ([matrix(1, 1), 1, 1], "3 inputs were given"),
        (matrix(2, 1), "in a dict or a list"),
        ({"x": np.ones((1, 2)), "scale": 1}, r'input "x" is float64\[1,2\] but must be float32'),
        ({"x": matrix(1, 2)[0], "scale": 1}, r'input "x" is float32\[2\] but .* float32\[n,\?\]'),
        ({"x": np.ones((1, 1), complex), "scale": 1}, 'input "x".*complex128'),
        ({"x": np.array([["a"]]), "scale": 1}, 'input "x"'),
        ({"x": [[1], [2, 3]], "scale": 1}, 'input "x": this list is not an array'),
        ({"x": matrix(1, 1), "scale": "2"}, 'input "scale"'),
        ({"x": matrix(1, 1), "scale": None}, 'input "scale"'),
    ],
)
def test_names_a_bad_input_and_goes_on(inputs, message):
    net = load(AFFINE)
    for _ in range(2):
        with pytest.raises(ingot.Error, match=message):
            net.run(inputs)
        assert_same(net.run([matrix(1, 2), 3])[0], matrix(1, 2) * 3)


@pytest.mark.parametrize("side", SIDES)
def test_picks_outputs(side):
    net, x = load(AFFINE), matrix(side, side)
    for names in (["z"], ["z", "y"], ["y", "y"], [], ("y",), ["z"]):
        results = net.run([x, 2], outputs=names)
        for name, result in zip(names, results, strict=True):
            assert_same(result, x * {"y": 2, "z": 3}[name])
    assert len(net.plan([x, 2], outputs=["y"]).kernels[0].results) == 1
    with pytest.raises(ingot.Error, match='no output "w"; the outputs are "y", "z"'):
        net.run([x, 2], outputs=["w"])


@pytest.mark.parametrize("side", SIDES)
def test_the_caller_owns_the_outputs(side):
    net, x = load(AFFINE), matrix(side, side)
    kept = [net.run([x, scale])[0] for scale in (1, 2, 2)]
    kept.pop()[...] = -1
    assert_same(net.run([x, 2])[0], x * 2)
    del net
    gc.collect()
    for scale, y in enumerate(kept, 1):
        assert y.flags.owndata
        assert y.flags.writeable
        assert_same(y, x * scale)


@pytest.mark.parametrize("side", SIDES)
def test_sees_changes_to_an_input_and_does_not_keep_it(side):
    net, x = load(AFFINE), matrix(side, side).copy()
    references = sys.getrefcount(x)
    for _ in range(3):
        x += 1
        assert_same(net.run({"x": x, "scale": 2})[0], x * 2)
    assert sys.getrefcount(x) == references
    result = weakref.ref(net.run([x, 2])[0])
    assert result() is None


def test_copies_no_large_array():
    net, x = load(AFFINE), matrix(1000, 500)
    for given in (x, x.T, x[::-1], read_only(x), memoryview(x), OnlyDLPack(x)):
        tracemalloc.start()
        net.run([given, 2], outputs=["y"])
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert x.nbytes <= peak < 1.1 * x.nbytes


def test_shapes_may_depend_on_inputs():
    net = load("""
      g (float[n] x, int64[1] count, int64[2] shape) => (float[?] head, float[?, ?] folded) {
        zero = Constant<value_ints = [0]>()
        head = Slice(x, zero, count)
        folded = Reshape(x, shape)
      }""")
    for step, (count, rows) in enumerate([(900, 2), (900, 2), (3, 2), (900, 4), (0, 4), (900, 4)]):
        x = np.arange(1000, dtype=np.float32) + step
        head, folded = net.run([x, [count], [rows, -1]])
        assert_same(head, x[:count])
        assert_same(folded, x.reshape(rows, -1))


@pytest.mark.parametrize("length", [5, 3000])
def test_shapes_may_depend_on_data(length):
    net = load("""
      g (float[n] x) => (float[n] positive, int64[1, ?] found) {
        positive = Relu(x)
        found = NonZero(positive)
      }""")
    inputs = np.random.default_rng(2).standard_normal((4, length), np.float32)
    results = [net.run([x]) for x in inputs]
    for x, (positive, found) in zip(inputs, results, strict=True):
        assert_same(positive, np.maximum(x, 0))
        assert_same(found, np.array(np.nonzero(x > 0)))


@pytest.mark.parametrize("length", [5, 3000])
def test_an_output_may_be_an_input_or_a_weight(length):
    net = load("g (float[n] x) => (float[n] x, float[1] w) <float[1] w = {7}> {}")
    for step in range(3):
        x = np.arange(2 * length, dtype=np.float32)[::2] + step
        for same, weight in (net.run([x]), net.stream({}).run([x]), ingot.compute(net(x))):
            assert_same(same, x)
            assert_same(weight, np.array([7], np.float32))
            same[...] = weight[...] = -1


def test_runs_a_model_with_no_inputs():
    net = load("""
      g () => (float[1000] y) {
        shape = Constant<value_ints = [1000]>()
        y = ConstantOfShape<value = float[1] {7}>(shape)
      }""")
    for _ in range(3):
        (y,) = net.run({})
        assert_same(y, np.full(1000, 7, np.float32))
        y[...] = 0


def test_goes_on_after_a_run_fails():
    net = load("g (float[n] x, int64[m] i) => (float[m] y) { y = Gather(x, i) }")
    x, good = np.arange(1000, dtype=np.float32), np.arange(1000)[::-1]
    for _ in range(2):
        with pytest.raises(ingot.Error, match="1000"):
            net.run([x, good + 1])
        assert_same(net.run([x, good])[0], x[::-1])


def test_describes_its_plan():
    net, inputs = load(AFFINE), {"x": matrix(40, 40), "scale": 2}
    plan = net.plan(inputs)
    assert type(plan.kernels) is list
    assert [(kernel.kind, kernel.results) for kernel in plan.kernels] == [
        ("map", ["float32[40,40]"] * 2)
    ]
    assert plan.arena_bytes == 0
    assert str(plan).startswith("1 kernel")
    assert net.profile(inputs, runs=2).kernels[0].seconds > 0
    assert len(load(AFFINE, fuse=False).plan(inputs).kernels) > 1
    assert load(AFFINE, device="reference").plan(inputs).kernels[0].device == "reference"


def test_fuses_with_lazy_arrays():
    net, x = load(AFFINE), matrix(4, 5)
    fed = ingot.array(x) + 1
    for y, z in (net(fed, 2), net(fed, scale=2), net(scale=2, x=fed), net({"x": fed, "scale": 2})):
        assert len(ingot.explain(y - z).kernels) == 1
        assert_same(y - z, -(x + 1))
    with pytest.raises(ingot.Error, match="given twice"):
        net(fed, 2, x=fed)
    with pytest.raises(ingot.Error, match='input "x" is float64'):
        net(x.astype(np.float64), 2)


@pytest.mark.parametrize("length", [2, 1000])
def test_streams(length):
    net = load(ACCUMULATE)
    stream, other = net.stream({"total": "state"}), net.stream({"total": "state"})
    assert [info.name for info in stream.inputs] == ["x"]
    x = np.arange(length, dtype=np.float32)
    for step in (1, 2, 3):
        twice, total = stream.run({"x": x})
        assert_same(twice, x * 2 * step)
        total[...] = -1
    for bad in ({}, {"x": x, "state": x}, {"x": x.astype(np.int8)}):
        with pytest.raises(ingot.Error, match=r'"x"'):
            stream.run(bad)
    assert_same(stream([x], outputs=["total"])[0], x * 4)
    assert_same(other.run([x])[1], x)
    stream.reset()
    assert_same(stream.run([x])[1], x)
    with pytest.raises(ingot.Error, match='no output "sum"'):
        net.stream({"sum": "state"})
