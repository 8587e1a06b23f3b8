"""Runs the command line in a scratch folder, and writes small models for it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("INGOT_CLI", ROOT / "build" / "bin" / "ingot")).resolve()

Array = npt.NDArray[Any]
Dims = Sequence[int | str | None]


def declare(name: str, dtype: npt.DTypeLike, shape: Dims | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


class Cli:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def start(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [BINARY, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def succeed(self, *arguments: object) -> str:
        """Gives the standard output."""
        done = self.start(*arguments)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def fail(self, *arguments: object, status: int = 1) -> str:
        """Gives the error."""
        done = self.start(*arguments)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        return done.stderr

    def run(self, *arguments: object) -> list[Array]:
        """Gives the outputs of `ingot run`."""
        self.succeed("run", *arguments, "--output", "out")
        return self.take_outputs()

    def take_outputs(self) -> list[Array]:
        outputs: list[Array] = []
        while (path := self.folder / "out" / f"{len(outputs)}.npy").exists():
            outputs.append(np.load(path))
            path.unlink()
        return outputs

    def array(self, array: npt.ArrayLike, name: str = "x.npy") -> str:
        np.save(self.folder / name, array)
        return name

    def file(self, name: str, contents: bytes) -> str:
        (self.folder / name).write_bytes(contents)
        return name

    def model(
        self,
        nodes: Sequence[onnx.NodeProto],
        inputs: Sequence[onnx.ValueInfoProto],
        outputs: Sequence[onnx.ValueInfoProto],
    ) -> str:
        graph = helper.make_graph(nodes, "test", inputs, outputs)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        return self.file("model.onnx", model.SerializeToString())

    def identity(self, dtype: npt.DTypeLike, shape: Dims | None = None) -> str:
        """A model that shows what its input `x` was given."""
        node = helper.make_node("Identity", ["x"], ["y"])
        return self.model([node], [declare("x", dtype, shape)], [declare("y", dtype, shape)])
