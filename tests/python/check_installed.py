"""Checks the package that pip installed for this interpreter. It needs no other package."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import ingot
from ingot import _core

DIGITS = Path(__file__).resolve().parents[2] / "examples" / "digits"
PACKAGE = Path(ingot.__file__).resolve().parent
COMMAND = Path(sys.prefix) / "bin" / "ingot"
# What the wheel may take from the system.
RUNTIME = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|g?omp)\.so")


def printed(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, cwd=DIGITS)


def check_files() -> None:
    assert PACKAGE.is_relative_to(Path(sys.prefix).resolve()), PACKAGE
    assert importlib.metadata.version("ingot-engine") == ingot.__version__
    assert (PACKAGE / "py.typed").is_file()
    assert (PACKAGE / "_core.pyi").is_file()
    assert "def conv2d(" in (PACKAGE / "ops.pyi").read_text()


def check_libraries() -> None:
    exported = printed("nm", "--dynamic", "--defined-only", "--format=just-symbols", _core.__file__)
    assert exported.split() == ["PyInit__core"], exported
    for binary in (_core.__file__, PACKAGE / "bin" / "ingot"):
        for name, path in re.findall(r"(\S+) => (\S+)", printed("ldd", binary)):
            assert RUNTIME.match(name) or Path(path).resolve().is_relative_to(PACKAGE), (name, path)


def check_package() -> None:
    x = ingot.array(np.array([1, 2.25, 100], np.float32))
    assert ingot.cast(x * 2 + 1, "int8").tolist() == [3, 5, 127]
    assert x.astype("bfloat16").numpy().dtype.name == "bfloat16"
    (scores,) = ingot.load(DIGITS / "digits.onnx").run([np.zeros((1, 1, 8, 8), np.float32)])
    assert abs(scores.sum() - 1) < 1e-5


def check_command() -> None:
    assert printed(COMMAND, "--version") == f"ingot {ingot.__version__}\n"
    options = ["--mean", "0", "--std", "255", "--labels", "labels.txt", "--top", "1"]
    best = printed(COMMAND, "run", "digits.onnx", "digit.png", *options).splitlines()[-1]
    assert best.startswith("two"), best
    assert subprocess.run([COMMAND, "frobnicate"], capture_output=True).returncode == 2


if __name__ == "__main__":
    check_files()
    check_libraries()
    check_package()
    check_command()
    print(f"ingot-engine {ingot.__version__} works from {PACKAGE}")
