"""Runs each engine in a process of its own, which is stopped whenever it is not its turn."""

import contextlib
import ctypes
import gc
import importlib
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benchmarks.engines import ENGINES, Engine, Runner, Settings
from benchmarks.row import Row, mismatch, one_line

WARM_UP_SECONDS = 0.01
# Threads that were stopped may all wake on one core, and a scheduler takes a while to spread them.
SPREADING_SECONDS = 0.2
TURN_SECONDS = 0.04


class EngineError(Exception):
    """The engine could not load or run a row."""


class TimedSession:
    """What a worker's process can be asked to do. A subclass loads what is to be timed."""

    _runner: Runner

    def __init__(self, name: str, settings: Settings) -> None:
        self._name = name
        self._settings = settings
        self._warm_up = WARM_UP_SECONDS if settings.threads == 1 else SPREADING_SECONDS

    def take_turn(self) -> list[float]:
        if self._runner.own_times:
            return self._runner.own_times()
        self._time_runs(self._warm_up, least=1)
        return self._time_runs(TURN_SECONDS, least=2)

    def _time_runs(self, seconds: float, least: int) -> list[float]:
        run, clock = self._runner.run, time.perf_counter
        times: list[float] = []
        end = clock() + seconds
        gc.disable()
        while len(times) < least or clock() < end:
            self._runner.restore()
            start = clock()
            run()
            times.append(clock() - start)
        gc.enable()
        return times


class Session(TimedSession):
    """One of `ENGINES`, on a row."""

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        module, _, attribute = ENGINES[name].implementation.partition(":")
        engine_type = getattr(importlib.import_module(f"benchmarks.engines.{module}"), attribute)
        self._engine: Engine = engine_type(settings)

    def prepare(self, row: Row) -> None:
        self._row = self._engine.choose(row)
        self._file = self._engine.convert(self._row)
        # Loading would otherwise get the memory that converting has freed, with its pages in place.
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)

    def first_result(self) -> float:
        start = time.perf_counter()
        self._runner = self._engine.load(self._row, self._file)
        self._runner.run()
        return time.perf_counter() - start

    def peak_memory(self) -> int:
        """How far loading and a few runs raise the process's resident bytes, at their highest."""
        Path("/proc/self/clear_refs").write_text("5")
        before = _peak_resident_bytes()
        self.first_result()
        for _ in range(2):
            self._runner.restore()
            self._runner.run()
        return _peak_resident_bytes() - before

    def check(self) -> str | None:
        # A second run shows up an engine that spoils its inputs.
        self._runner.restore()
        self._runner.run()
        return mismatch(self._runner.outputs(), self._row.expected, noise=self._row.noise)

    def describe(self) -> str:
        return self._runner.describe()


def _peak_resident_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def _serve(name: str, settings: Settings, kind: type[TimedSession], pipe: Connection) -> None:
    # Engines and converters print a good deal, which must stay out of the tables.
    with (settings.cache / "logs" / f"{name}.log").open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    session = None
    while True:
        try:
            method, arguments = pipe.recv()
        except EOFError:
            return
        try:
            session = session or kind(name, settings)
            pipe.send((getattr(session, method)(*arguments), None))
        except Exception as error:
            traceback.print_exc()
            pipe.send((None, one_line(error)))


class Worker:
    """An engine's process. It starts on the first call, and again after it crashes."""

    def __init__(self, name: str, settings: Settings, kind: type[TimedSession] = Session) -> None:
        self.name = name
        self._kind = kind
        self._settings = settings
        self._process: Any = None

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the process's `Session`."""
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(
                target=_serve, args=(self.name, self._settings, self._kind, far_end)
            )
            self._process.start()
            far_end.close()
        os.kill(self._process.pid, signal.SIGCONT)
        try:
            self._pipe.send((method, arguments))
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise EngineError("its process crashed") from None
        # Threads that spin while they wait for work would otherwise slow the next engine.
        os.kill(self._process.pid, signal.SIGSTOP)
        if error:
            raise EngineError(error)
        return result

    def close(self) -> None:
        if self._process is not None:
            self._pipe.close()
            if self._process.is_alive():
                os.kill(self._process.pid, signal.SIGCONT)
            self._process.join(timeout=5)
            self._process.kill()
            self._process.join()
            self._process = None


@contextlib.contextmanager
def start_workers(
    names: Sequence[str],
    settings: Settings,
    processors: Sequence[int],
    kind: type[TimedSession] = Session,
) -> Iterator[list[Worker]]:
    """Workers that are confined to `processors`, so that none can use more threads than it may."""
    os.sched_setaffinity(0, processors)
    os.environ.update(
        OMP_NUM_THREADS=str(settings.threads),
        OPENBLAS_NUM_THREADS="1",
        # With these, glibc reuses freed memory. An engine that allocates its results on each run
        # would otherwise pay for fresh pages every time.
        MALLOC_ARENA_MAX="1",
        MALLOC_MMAP_MAX_="0",
        MALLOC_TRIM_THRESHOLD_=str(1 << 32),
    )
    workers = [Worker(name, settings, kind) for name in names]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.close()


def choose_processors(available: set[int]) -> list[int]:
    """One processor of each core first, and their hardware-thread siblings last."""

    def is_sibling(processor: int) -> bool:
        path = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        return int(path.read_text().replace("-", ",").split(",")[0]) != processor

    return sorted(available, key=lambda processor: (is_sibling(processor), processor))
