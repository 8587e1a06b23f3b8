import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bridge import Job
from benchmarks.engines import Engine, Runner, Settings
from benchmarks.row import Array, Row


class Ingot(Engine):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        # This loads the library before any timing, as an import does for the peers.
        Job(settings.build, settings.threads)

    def convert(self, row: Row) -> Path:
        return row.source or row.file

    def load(self, row: Row, file: Path) -> Runner:
        job = Job(self.settings.build, self.settings.threads)
        if row.source:
            job.call_model(file, row.inputs)
        else:
            job.build_expression(row.name, row.size)

        def describe() -> str:
            kernels, arena_bytes = job.explain()
            return f"{kernels} kernel{'s' * (kernels != 1)}, {arena_bytes:,} B"

        return Runner(job.run, lambda: job.tensors("outputs"), describe)


class FloatTwin(Ingot):
    def choose(self, row: Row) -> Row:
        return row.twin or row


class FromPython(Engine):
    """`Module.run`, which also pays for new outputs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        sys.path.insert(0, str(settings.build / "python"))
        self._ingot = importlib.import_module("ingot")

    def load(self, row: Row, file: Path) -> Runner:
        net = self._ingot.load(row.source or file, threads=self.settings.threads)
        return Runner(lambda: net.run(row.inputs), lambda: net.run(row.inputs))


class FromCommandLine(Engine):
    """`ingot run` gives the outputs, and `ingot bench` the time, on inputs of its own."""

    def load(self, row: Row, file: Path) -> Runner:
        # It reads the file that the peers get, whose shapes `bench` need not be told.
        def call(command: str, *arguments: str) -> bytes:
            words = [self.settings.build / "bin/ingot", command, file, *arguments]
            return subprocess.check_output([*map(str, words), f"--threads={self.settings.threads}"])

        def outputs() -> list[Array]:
            with tempfile.TemporaryDirectory() as folder:
                paths = [f"{folder}/input{index}.npy" for index in range(len(row.inputs))]
                for path, array in zip(paths, row.inputs, strict=True):
                    np.save(path, array)
                call("run", *paths, "--output", folder)
                return [np.load(f"{folder}/{index}.npy") for index in range(len(row.expected))]

        def times() -> list[float]:
            return [json.loads(call("bench", "--json", "--runs=20"))["median_ms"] / 1e3]

        return Runner(lambda: None, outputs, own_times=times)
