from pathlib import Path

from benchmarks.bridge import Job
from benchmarks.engines import Engine, Runner, Settings
from benchmarks.row import Row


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
