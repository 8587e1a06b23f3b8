"""Usage: write_stubs.py FILE. Writes the type stubs of the built package's op functions."""

import inspect
import re
import sys
from pathlib import Path

from ingot import ops

HEADER = """\
# Generated from the op table.
from ._array import Array
from ._convert import Attribute, Operand
"""


def stub(name: str) -> str:
    function = getattr(ops, name)
    # Annotations are strings here, and are printed in quotes.
    signature = re.sub(r"(: |-> )'(.*?)'", r"\1\2", str(inspect.signature(function)))
    summary = function.__doc__.replace("\\", "\\\\").replace('"', '\\"')
    return f'def {name}{signature}:\n    """{summary}"""\n'


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join([HEADER, *map(stub, ops.__all__)]), encoding="utf-8")
