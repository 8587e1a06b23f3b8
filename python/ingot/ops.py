"""A function for each built-in op. The build writes their signatures to ops.pyi."""

from ._table import op_table

_functions = {
    function.__name__: function for function in (op.function() for op in op_table().values())
}
__all__ = list(_functions)
globals().update(_functions)
