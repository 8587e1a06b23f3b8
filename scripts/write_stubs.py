"""Usage: write_stubs.py PACKAGE. Writes ops.pyi into the folder of the package that was built."""

import importlib
import inspect
import re
import sys
from collections.abc import Callable
from pathlib import Path

HEADER = """\
# Generated from the op table.
from ._array import Array
from ._convert import Attribute, Operand
"""


def stub(function: Callable[..., object]) -> str:
    # Annotations are strings here, and are printed in quotes.
    signature = re.sub(r"(: |-> )'(.*?)'", r"\1\2", str(inspect.signature(function)))
    summary = (function.__doc__ or "").replace("\\", "\\\\").replace('"', '\\"')
    return f'def {function.__name__}{signature}:\n    """{summary}"""\n'


def main(package: Path) -> None:
    # pip keeps its build environment in PYTHONPATH, so the build cannot set that.
    sys.path.insert(0, str(package.parent))
    ops = importlib.import_module("ingot.ops")
    stubs = [stub(getattr(ops, name)) for name in ops.__all__]
    (package / "ops.pyi").write_text("\n".join([HEADER, *stubs]), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
