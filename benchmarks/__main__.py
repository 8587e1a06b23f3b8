"""Prints the benchmark's tables. The exit status is 1 if Ingot gets a row wrong."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks import suites
from benchmarks.assorted import ASSORTED
from benchmarks.bridge import SIZES
from benchmarks.chart import write_chart
from benchmarks.engines import ENGINES, FLOAT_TWIN, INGOT, Settings
from benchmarks.floor import Machine
from benchmarks.formulas import FORMULAS
from benchmarks.measure import Result, measure_first_result, measure_memory, measure_runs
from benchmarks.row import Row
from benchmarks.table import print_table
from benchmarks.worker import Worker, choose_processors, start_workers

RUN_SUITES = ["expressions", "assorted", "models", "assorted_models", "quantized"]
SUITES = [*RUN_SUITES, "first_result", "memory", "overhead"]
PEERS = [name for name, entry in ENGINES.items() if entry.is_peer]
INTERFACES = ["python", "command"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)

    def add_choice(option: str, choices: Sequence[str], default: Sequence[str] | None) -> None:
        listed = "any of: " + ", ".join(choices)
        parser.add_argument(
            option, nargs="*", choices=choices, default=default, metavar="NAME", help=listed
        )

    rows = [*FORMULAS, *ASSORTED, *suites.MODELS, *suites.ASSORTED_MODELS, *suites.QUANTIZED_MODELS]
    add_choice("--suites", SUITES, None)
    add_choice("--rows", rows, None)
    add_choice("--peers", PEERS, PEERS)
    add_choice("--interfaces", INTERFACES, [])
    add_choice("--sizes", SIZES, SIZES)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each engine gets")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="a picture of the ratios")
    parser.add_argument("--build", type=Path, default="build", help="the CMake build folder")
    parser.add_argument("--cache", type=Path, help="for converted models; BUILD/benchmark-cache")
    parser.add_argument("--models", type=Path, default="../shared/models", help="published models")
    parser.add_argument(
        "--litert-converter",
        type=Path,
        default="build/venv/litert",
        help="a virtual environment with requirements-litert.txt",
    )
    arguments = parser.parse_args()

    processors = len(os.sched_getaffinity(0))
    if not all(1 <= threads <= processors for threads in arguments.threads):
        parser.error(f"--threads must be from 1 to the {processors} processors at hand")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (arguments.build / "benchmarks/libbridge.so").exists():
        parser.error(f"the benchmarks are not built in {arguments.build}; run make bench")
    arguments.suites = arguments.suites or (RUN_SUITES if arguments.rows else SUITES)
    arguments.rows = arguments.rows or rows
    arguments.build = arguments.build.resolve()
    arguments.cache = (arguments.cache or arguments.build / "benchmark-cache").resolve()
    return arguments


def model_rows(
    arguments: argparse.Namespace, names: Iterable[str] = suites.MODELS
) -> Iterator[Row]:
    for name in names:
        if name not in arguments.rows:
            continue
        try:
            yield suites.model_row(name, arguments.models, arguments.cache)
        except FileNotFoundError as error:
            print(f"Skipping {name}: {error}", file=sys.stderr)


def run_suites(arguments: argparse.Namespace, processors: Sequence[int]) -> dict[str, list[Result]]:
    settings = Settings(
        len(processors), arguments.build, arguments.cache, arguments.litert_converter
    )
    threads = f"{settings.threads} thread{'s' * (settings.threads > 1)}"
    machine = Machine(settings.build, processors)
    print(f"\n# {threads}: peak {2e-9 * machine.multiply_adds_per_second:.0f} GFLOP/s")
    results: dict[str, list[Result]] = {}

    def time_runs(row: Row, workers: Sequence[Worker]) -> Result:
        result = measure_runs(row, workers, arguments.rounds)
        result.floor = machine.floor_seconds(row)
        return result

    def run_suite(
        title: str,
        kind: str,
        rows: Iterator[Row],
        measure: Callable[[Row, Sequence[Worker]], Result] = time_runs,
    ) -> None:
        interfaces = arguments.interfaces if measure is time_runs else []
        wanted = [INGOT, *interfaces, FLOAT_TWIN, *arguments.peers]
        names = [name for name in wanted if kind in ENGINES[name].kinds]
        unit = "MB" if measure is measure_memory else "ms"
        with start_workers(names, settings, processors) as workers:
            measured = (measure(row, workers) for row in rows)
            results[title] = print_table(f"{title}, {threads}", names, measured, unit=unit)

    for size in arguments.sizes if "expressions" in arguments.suites else []:
        rows: Iterator[Row] = (
            suites.expression_row(name, size, settings.build, settings.cache)
            for name in FORMULAS
            if name in arguments.rows
        )
        run_suite(f"Expressions, {size} size", "expressions", rows)
    if "assorted" in arguments.suites:
        names = [name for name in ASSORTED if name in arguments.rows]
        rows = (suites.assorted_row(name, settings.cache) for name in names)
        run_suite("Assorted expressions", "expressions", rows)
    if "models" in arguments.suites:
        run_suite("Float models", "models", model_rows(arguments))
    if "assorted_models" in arguments.suites:
        run_suite("Assorted models", "models", model_rows(arguments, suites.ASSORTED_MODELS))
    if "quantized" in arguments.suites:
        rows = model_rows(arguments, suites.QUANTIZED_MODELS)
        run_suite("Quantised models", "quantized", rows)
    if "first_result" in arguments.suites:
        run_suite(
            "From file to first result", "models", model_rows(arguments), measure_first_result
        )
    if "memory" in arguments.suites:
        run_suite("Peak memory above the weights", "models", model_rows(arguments), measure_memory)
    return results


def main() -> int:
    arguments = parse_arguments()
    for folder in ["logs", "onnx", "tflite"]:
        (arguments.cache / folder).mkdir(parents=True, exist_ok=True)
    packages = dict.fromkeys(ENGINES[name].package for name in arguments.peers)
    print("Peers:", ", ".join(f"{package} {version(package)}" for package in packages) or "none")

    processors = choose_processors(os.sched_getaffinity(0))
    results = []
    tables: dict[str, dict[int, list[Result]]] = {}
    for threads in arguments.threads:
        for title, table in run_suites(arguments, processors[:threads]).items():
            results += table
            if table:
                tables.setdefault(title, {})[threads] = table
    if arguments.chart and tables:
        write_chart(tables, arguments.chart)
    if "overhead" in arguments.suites:
        print("\n# Five ops on 12 values\n", flush=True)
        subprocess.run([arguments.build / "bin/overhead"], check=True)
    return int(any(not ENGINES[name].is_peer for result in results for name in result.faults))


if __name__ == "__main__":
    sys.exit(main())
