"""Indexing of lazy arrays, against NumPy."""

import numpy as np
import pytest
from small_models import assert_same

import ingot


def random_slice(rng):
    start, stop = (None if rng.random() < 0.4 else int(rng.integers(-6, 7)) for _ in range(2))
    return slice(start, stop, rng.choice([None, None, 1, 2, -1, -2, 7]))


def random_key(rng, shape):
    """Some of these are faulty, such as two masks with different counts."""
    key, axis, has_ellipsis = [], 0, False
    common = tuple(rng.integers(1, 4, rng.integers(0, 3)))
    while axis < len(shape) and rng.random() < 0.9:
        kind = rng.choice(["int", "slice", "new", "ellipsis", "array", "array", "mask", "flag"])
        extent = max(shape[axis], 1)
        if kind == "new":
            key.append(None)
        elif kind == "flag":
            key += [bool(rng.random() < 0.8)] if rng.random() < 0.3 else []
        elif kind == "ellipsis" and not has_ellipsis:
            key.append(...)
            axis, has_ellipsis = int(rng.integers(axis, len(shape) + 1)), True
        elif kind == "mask":
            key.append(rng.random(shape[axis : axis + rng.integers(1, 3)]) < 0.6)
            axis += key[-1].ndim
        elif kind == "array" and shape[axis] > 0:
            own = [n if rng.random() < 0.7 else 1 for n in common[rng.integers(len(common) + 1) :]]
            key.append(
                np.asarray(rng.integers(-extent, extent, own), rng.choice(["i1", "i4", "i8"]))
            )
            axis += 1
        else:
            key.append(int(rng.integers(-extent, extent)) if kind == "int" else random_slice(rng))
            axis += 1
    # After an ellipsis, entries count from the end.
    return (*key, *[slice(None)] * (len(shape) - axis if has_ellipsis else 0))


def disguised(rng, entry):
    if not isinstance(entry, np.ndarray) or entry.size == 0:
        return entry
    return [entry, entry.tolist(), ingot.array(entry)][rng.integers(3)]


@pytest.mark.parametrize("seed", range(10))
def test_random_indices_match_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        shape = tuple(rng.choice([0, 1, 2, 3, 3, 4, 4, 5], rng.integers(0, 5)))
        a = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        key = random_key(rng, shape)
        given = tuple(disguised(rng, entry) for entry in key)
        try:
            expected = a[key]
        except IndexError:
            with pytest.raises(ingot.Error):
                ingot.array(a)[given].numpy()
            continue
        lazy = ingot.array(a)[given]
        assert lazy.shape == expected.shape, (shape, key)
        assert_same(lazy, expected)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[[0, 1], :, [1, 2]],
        np.s_[:, [0, 1], [1, 2]],
        np.s_[0, :, [1, 2]],
        np.s_[:, 0, ..., [1, 2]],
        np.s_[:, [[0], [1]], None, [1, 2]],
        np.s_[..., np.uint8(1)],
        np.s_[[]],
        np.s_[()],
        np.s_[True],
        np.s_[False, 0],
        np.s_[-(10**30) : 10**30 : 10**30],
        np.s_[:, -9::-1],
        np.arange(24).reshape(2, 3, 4) % 5 == 0,
    ],
    ids=repr,
)
def test_placement_and_edges_match_numpy(key):
    a = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    assert_same(ingot.array(a)[key], a[key])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (2, "2"),
        (np.s_[0, -4], "-4"),
        (10**30, "range"),
        (np.s_[0, 0, 0], "too many indices"),
        (np.s_[..., ...], "one ellipsis"),
        (np.s_[::0], "step"),
        (0.5, "integers or bool"),
        ("name", "not an array"),
        ([True, False, True], r"mask has the shape \(3,\)"),
    ],
)
def test_refuses_bad_indices(key, message):
    with pytest.raises(IndexError, match=message) as caught:
        ingot.array(np.zeros((2, 3)))[key]
    assert isinstance(caught.value, ingot.Error)


def test_an_array_of_indices_is_checked_when_it_is_read():
    indices = np.array([0, 1])
    picked = ingot.array([10, 20])[indices]
    assert picked.tolist() == [10, 20]
    indices[0] = 2
    with pytest.raises(ingot.Error, match="index 2"):
        picked.numpy()
    indices[0] = -1
    assert picked.tolist() == [20, 20]
