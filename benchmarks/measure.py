"""Checks each engine's outputs on a row, and then times the engines in turns."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmarks.engines import ENGINES, INGOT
from benchmarks.row import Row
from benchmarks.worker import EngineError, Worker


@dataclass
class Result:
    name: str
    floor: float | None = None
    plan: str = ""
    # These are keyed by engine. One that failed outright has a fault and no times.
    times: dict[str, list[float]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def median(self, engine: str) -> float:
        return statistics.median(self.times[engine])

    @property
    def fastest_peer(self) -> float | None:
        peers = [name for name in self.times.keys() - self.faults.keys() if ENGINES[name].is_peer]
        return min(map(self.median, peers), default=None)

    @property
    def ratio(self) -> float | None:
        if self.fastest_peer is None or INGOT in self.faults:
            return None
        return self.fastest_peer / self.median(INGOT)

    @property
    def goal_over_time(self) -> float | None:
        if self.fastest_peer is None or self.floor is None or INGOT in self.faults:
            return None
        goal = min(max(self.fastest_peer / 2, 1.2 * self.floor), self.fastest_peer)
        return goal / self.median(INGOT)

    @contextmanager
    def noting_failure(self, worker: Worker) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            self.faults[worker.name] = str(error)
            self.times.pop(worker.name, None)


def _able(workers: Sequence[Worker], row: Row) -> list[Worker]:
    return [worker for worker in workers if ENGINES[worker.name].takes(row)]


def _load_and_check(worker: Worker, row: Row, result: Result, how: str = "first_result") -> float:
    worker.call("prepare", row)
    figure: float = worker.call(how)
    if fault := worker.call("check"):
        result.faults[worker.name] = fault
    result.times.setdefault(worker.name, [])
    return figure


def _fails(worker: Worker, probe: Row) -> bool:
    """An engine that cannot run the probe is judged by the row's outputs alone."""
    trial = Result(probe.name)
    if ENGINES[worker.name].takes(probe):
        with trial.noting_failure(worker):
            _load_and_check(worker, probe, trial)
    return bool(trial.times and trial.faults)


def measure_runs(row: Row, workers: Sequence[Worker], rounds: int) -> Result:
    result = Result(row.name)
    for worker in _able(workers, row):
        with result.noting_failure(worker):
            if row.probe and _fails(worker, row.probe):
                result.faults[worker.name] = "its 8-bit sums are not exact"
            _load_and_check(worker, row, result)
            if worker.name == INGOT:
                result.plan = worker.call("describe")
    for worker in list(workers) * rounds:
        if worker.name in result.times:
            with result.noting_failure(worker):
                result.times[worker.name] += worker.call("take_turn")
    return result


def measure_first_result(row: Row, workers: Sequence[Worker], rounds: int = 3) -> Result:
    """Each sample has a new process, so that no engine finds the model in a cache of its own."""
    result = Result(row.name)
    for worker in _able(workers, row) * rounds:
        worker.close()
        with result.noting_failure(worker):
            seconds = _load_and_check(worker, row, result)
            result.times[worker.name].append(seconds)
    return result


def measure_memory(row: Row, workers: Sequence[Worker]) -> Result:
    """In place of times, it gives thousandths of a MB, which a table then prints as MB."""
    result = Result(row.name, plan=f"weights {row.stored_bytes / 1e6:.1f} MB")
    for worker in _able(workers, row):
        worker.close()
        with result.noting_failure(worker):
            above = _load_and_check(worker, row, result, "peak_memory") - row.stored_bytes
            result.times[worker.name].append(above / 1e9)
    return result
