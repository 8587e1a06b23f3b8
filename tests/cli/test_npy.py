"""Arrays in and out, against NumPy's own reader and writer."""

import io

import ml_dtypes
import numpy as np
import pytest
from support import Array, Cli

TYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def saved(array: Array, version: tuple[int, int] = (1, 0)) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def assert_round_trip(cli: Cli, array: Array, contents: bytes) -> None:
    (result,) = cli.run(cli.identity(array.dtype), cli.file("x.npy", contents))
    np.testing.assert_array_equal(result, array, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_in_every_order(cli: Cli, dtype: str) -> None:
    array = (np.arange(24).reshape(2, 3, 4) * 1001 - 5005).astype(dtype)
    assert_round_trip(cli, array, saved(array))
    assert_round_trip(cli, array, saved(np.asfortranarray(array.astype(">" + dtype))))


def test_bfloat16_as_ml_dtypes_saves_it(cli: Cli) -> None:
    array = np.array([1.5, -3e38], ml_dtypes.bfloat16)
    (result,) = cli.run(cli.identity(array.dtype), cli.array(array))
    np.testing.assert_array_equal(result.view(array.dtype), array)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (2, 0, 3)])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_shapes_and_versions(cli: Cli, shape: tuple[int, ...], version: tuple[int, int]) -> None:
    array = np.full(shape, 7, "float32")
    assert_round_trip(cli, array, saved(array, version))


SOUND = saved(np.zeros((2, 3), "float32"))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "empty"),
        (SOUND[:7], "truncated"),
        (SOUND[:40], "truncated"),
        (SOUND[:-5], "truncated: it lacks 5 bytes"),
        (SOUND.replace(b"\x01\x00", b"\x09\x00", 1), "version 9"),
        (SOUND.replace(b"(2, 3)", b"(2,-3)"), "no valid shape"),
        (SOUND.replace(b"(2, 3), }" + b" " * 18, b"(2, 9223372036854775807), }"), "no valid shape"),
        (SOUND.replace(b"descr", b"xxxxx"), "no valid descr"),
        (saved(np.zeros(2, "complex64")), "'<c8' is not supported"),
        (saved(np.array(["a"])), "'<U1' is not supported"),
        (saved(np.zeros(2, "f4,i4")), "records"),
        (b"PK\x03\x04", ".npz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_arrays(cli: Cli, contents: bytes, message: str) -> None:
    error = cli.fail("run", cli.identity("float32"), cli.file("x.npy", contents))
    assert '"x.npy"' in error
    assert message in error
