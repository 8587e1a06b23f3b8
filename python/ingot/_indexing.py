"""NumPy's indexing, as op calls. It relies on ranks alone, since extents may depend on data."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial, reduce
from types import EllipsisType
from typing import TypeAlias

import numpy as np

from ._core import Error
from ._graph import Value, apply

Entry: TypeAlias = int | slice | EllipsisType | Value | None

_LARGEST = 2**63 - 1


class IndexingError(Error, IndexError):
    """An index that NumPy would refuse too."""


def _is_mask(entry: Entry) -> bool:
    return isinstance(entry, Value) and entry.dtype == np.bool_


def _axes_taken(entry: Entry) -> int:
    if isinstance(entry, Value):
        return len(entry.shape) if _is_mask(entry) else 1
    return 0 if entry is None or entry is ... else 1


def _clamped(index: int) -> int:
    return max(-_LARGEST, min(operator.index(index), _LARGEST))


def _view(x: Value, entries: Sequence[int | slice | None]) -> Value:
    """Basic indexing, with no ellipsis."""
    if all(entry == slice(None) for entry in entries):
        return x
    slices = [entry if isinstance(entry, slice) else slice(entry or 0, 0) for entry in entries]

    def bits(flags: list[bool]) -> int:
        return sum(flag << place for place, flag in enumerate(flags))

    return apply(
        "strided_slice",
        x,
        starts=[_clamped(each.start or 0) for each in slices],
        ends=[_clamped(each.stop or 0) for each in slices],
        steps=[1 if each.step is None else _clamped(each.step) for each in slices],
        begin_mask=bits([each.start is None for each in slices]),
        end_mask=bits([each.stop is None for each in slices]),
        new_axis_mask=bits([entry is None for entry in entries]),
        shrink_axis_mask=bits([isinstance(entry, int) for entry in entries]),
    )


def _positions(mask: Value) -> list[Value]:
    """For each of the mask's axes, the indices of its true elements."""
    found = apply("nonzero", mask if mask.shape else _view(mask, [None]))
    return [_view(found, [axis]) for axis in range(found.shape[0])]


def _gather(x: Value, indices: dict[int, Value], place: int) -> Value:
    """Indexes some axes together, and puts the axes that the indices broadcast to at `place`."""
    if len(indices) == 1 and place in indices:
        return apply("gather", x, indices[place], axis=place)
    columns = [apply("cast", column, dtype="int64") for column in indices.values()]
    zeros = reduce(partial(apply, "add"), [apply("zeros_like", column) for column in columns])
    rows = apply("stack", *(apply("add", column, zeros) for column in columns), axis=-1)
    kept = [axis for axis in range(len(x.shape)) if axis not in indices]
    picked = apply("gather_nd", apply("transpose", x, perm=[*indices, *kept]), rows)
    rank = len(zeros.shape)
    rest = list(range(rank, len(picked.shape)))
    return apply("transpose", picked, perm=[*rest[:place], *range(rank), *rest[place:]])


def _check(x: Value, key: Sequence[Entry]) -> int:
    """Gives the number of axes that an ellipsis stands for."""
    spare = len(x.shape) - sum(map(_axes_taken, key))
    if spare < 0:
        raise Error(f"there are too many indices for an array of rank {len(x.shape)}")
    if sum(entry is ... for entry in key) > 1:
        raise Error("an index can have only one ellipsis")
    axis = 0
    for entry in key:
        end = axis + (spare if entry is ... else _axes_taken(entry))
        if isinstance(entry, Value) and _is_mask(entry):
            given, wanted = entry.present_shape(), x.present_shape()[axis:end]
            if given != wanted:
                raise Error(f"the mask has the shape {given}, but its axes have {wanted}")
        elif isinstance(entry, Value) and entry.dtype.kind not in "iu":
            raise Error(f"an array of indices is {entry.dtype} but must be of integers or bool")
        axis = end
    return spare


def _index(x: Value, key: Sequence[Entry]) -> Value:
    spare = _check(x, key)
    if len(key) == 1 and isinstance(key[0], Value) and _is_mask(key[0]) and spare == 0:
        return apply("compress", *(apply("reshape", each, shape=[-1]) for each in (x, key[0])))

    # Slices and integers come first. An axis that an array indexes is kept whole until then.
    basic: list[int | slice | None] = []
    indices: dict[int, Value] = {}
    for entry in key:
        if isinstance(entry, Value):
            for column in _positions(entry) if _is_mask(entry) else [entry]:
                indices[sum(not isinstance(each, int) for each in basic)] = column
                basic.append(slice(None) if _axes_taken(entry) else None)
        elif entry is ...:
            basic += [slice(None)] * spare
        else:
            basic.append(entry)
    x = _view(x, basic)
    if not indices:
        return x

    # Beside an array, an integer counts as one. Unless they all adjoin, their axes go first.
    advanced = [place for place, entry in enumerate(key) if isinstance(entry, int | Value)]
    adjoin = advanced[-1] - advanced[0] == len(advanced) - 1
    return _gather(x, indices, min(indices) if adjoin else 0)


def index(x: Value, key: Sequence[Entry]) -> Value:
    try:
        return _index(x, key)
    except Error as error:
        raise IndexingError(*error.args) from None
