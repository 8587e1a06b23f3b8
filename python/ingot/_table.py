"""Makes a Python function of each row of the library's op table."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Iterator, Sequence
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from . import _core
from ._array import Array, value_of
from ._convert import Attribute, Operand, is_plain, to_numpy
from ._core import Error
from ._graph import Value, record_op

# The table's names for inputs whose type has nothing to do with that of the data.
_SELECTORS = {"condition", "indices"}


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


class Op:
    def __init__(self, row: _core._Row) -> None:
        self.name, self.summary, self._inputs, attributes, self._has_several_results = row
        # Required attributes come first, so that they can be given by position.
        self._attributes = sorted(attributes, key=lambda attribute: attribute[1])
        self._attribute_names = [name for name, _, _ in self._attributes]
        self._fixed_inputs = [name for name, _, repeats in self._inputs if not repeats]
        self._repeats = len(self._fixed_inputs) < len(self._inputs)
        self._parameters = list(dict.fromkeys(self._fixed_inputs + self._attribute_names))
        self._table_names = {python_name(name): name for name in self._parameters}

    def signature(self) -> Signature:
        defaults = {name: default for name, _, default in self._attributes}
        parameters = []
        kind: Any = Parameter.POSITIONAL_OR_KEYWORD
        for position, (name, is_optional, repeats) in enumerate(self._inputs):
            has_default = all(each[1] and not each[2] for each in self._inputs[position:])
            parameters.append(
                Parameter(
                    python_name(name),
                    Parameter.VAR_POSITIONAL if repeats else kind,
                    default=defaults.get(name) if has_default else Parameter.empty,
                    annotation="Operand | None" if is_optional else "Operand",
                )
            )
        for name, is_optional, default in self._attributes:
            if name in self._fixed_inputs:
                continue
            if self._repeats or (not is_optional and any(each[1] for each in self._inputs)):
                kind = Parameter.KEYWORD_ONLY
            parameters.append(
                Parameter(
                    python_name(name),
                    kind,
                    default=default if is_optional else Parameter.empty,
                    annotation="Attribute",
                )
            )
        results = "list[Array]" if self._has_several_results else "Array"
        return Signature(parameters, return_annotation=results)

    def function(self) -> Callable[..., Any]:
        def function(*arguments: Any, **keywords: Any) -> Array | list[Array]:
            return self.call(arguments, keywords)

        function.__name__ = function.__qualname__ = python_name(self.name)
        function.__module__ = "ingot.ops"
        function.__doc__ = self.summary
        function.__signature__ = self.signature()  # type: ignore[attr-defined]
        return function

    def call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Array | list[Array]:
        inputs, attributes = self._bind(arguments, keywords)
        tensors = {i: value_of(each) for i, each in enumerate(inputs) if _is_tensor(each)}
        numbers = {i: each for i, each in enumerate(inputs) if is_plain(each)}

        errors = []
        for dtypes in self._offered_types(tensors, numbers):
            try:
                operands = tensors | {i: self._typed(numbers[i], dtypes.get(i)) for i in numbers}
                results = record_op(self.name, [*map(operands.get, range(len(inputs)))], attributes)
            except Error as error:
                errors.append(error)
                continue
            return list(map(Array, results)) if self._has_several_results else Array(results[0])
        raise errors[0]

    def _typed(self, number: Any, dtype: np.dtype[Any] | None) -> Value:
        try:
            return value_of(number, dtype)
        except Error as error:
            raise Error(f"{self.name}: {error}") from None

    def _bind(
        self, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Gives the inputs in order, and the attributes. The library checks their names."""
        repeated: list[Any] = []
        if self._repeats:
            count = len(self._fixed_inputs)
            arguments, rest = list(arguments[:count]), arguments[count:]
            # These are NumPy's forms: `concat([a, b], 1)` and `einsum("ij,jk", a, b)`.
            if rest and isinstance(rest[0], list | tuple) and any(map(_is_tensor, rest[0])):
                repeated, arguments = list(rest[0]), [*arguments, *rest[1:]]
            elif rest and isinstance(rest[0], str):
                repeated, arguments = list(rest[1:]), [*arguments, rest[0]]
            else:
                repeated = list(rest)
        if len(arguments) > len(self._parameters):
            raise Error(f"{self.name}: too many arguments; it takes {', '.join(self._parameters)}")
        given = dict(zip(self._parameters, arguments, strict=False))
        for key, value in keywords.items():
            name = self._table_names.get(key, key)
            if name in given:
                raise Error(f"{self.name}: {name} is given twice")
            given[name] = value

        # What may be an input or an attribute, such as a shape, is an input if it is an array.
        inputs = [
            None
            if name in self._attribute_names and is_plain(given.get(name))
            else given.pop(name, None)
            for name in self._fixed_inputs
        ]
        return inputs + repeated, given

    def _offered_types(
        self, tensors: dict[int, Value], numbers: dict[int, Any]
    ) -> Iterator[dict[int, np.dtype[Any]]]:
        """Types for the numbers and lists among the inputs, by position. The rest keep their own.

        They take the data's type. The table does not say which inputs are free of that, such as a
        scale or a length, so for an op that refuses it there are two more offers.
        """

        def is_data(position: int) -> bool:
            name = self._inputs[min(position, len(self._inputs) - 1)][0]
            return name not in _SELECTORS and name not in self._attribute_names

        kinds = {i: _kind(numbers[i]) for i in numbers if is_data(i)}
        # Some masks mean one thing as bools and another as numbers.
        kinds = {i: kind for i, kind in kinds.items() if kind != "b"}
        if kinds:
            types = [tensors[i].dtype for i in tensors if is_data(i)]
            shared = (
                types[0] if types else to_numpy(numbers[min(kinds, key=kinds.__getitem__)]).dtype
            )
            yield dict.fromkeys(kinds, shared)
            yield {i: shared for i, kind in kinds.items() if (kind == "i") == (shared.kind in "iu")}
        yield {}


def _kind(number: Any) -> str:
    """`b`, `f` or `i`. A float sorts before an integer."""
    if type(number) is int:
        return "i"
    return {"b": "b", "i": "i", "u": "i"}.get(to_numpy(number).dtype.kind, "f")


def _is_tensor(operand: Any) -> bool:
    return operand is not None and not is_plain(operand)


_known: dict[str, Op] = {}


def op_table() -> dict[str, Op]:
    """Every op, users' own included."""
    for row in _core.op_table():
        if row[0] not in _known:
            _known[row[0]] = Op(row)
    return _known


def op_names() -> list[str]:
    """The names of all ops, users' own included, sorted."""
    return sorted(op_table())


def call(op: str, /, *inputs: Operand | None, **attributes: Attribute) -> Any:
    """Calls an op by name, as `ingot.NAME` does."""
    found = _known.get(op) or op_table().get(op)
    if found is None:
        raise Error(f"there is no op {op}")
    return found.call(inputs, attributes)
