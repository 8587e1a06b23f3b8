"""Times each ONNX op beside ONNX Runtime. The exit status is 1 if a row fails or is missing."""

import argparse
import fnmatch
import gc
import math
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx.reference
import onnxruntime

import ingot
from benchmarks.engines import INGOT
from benchmarks.measure import Result
from benchmarks.operators import (
    elementwise,
    extensions,
    movement,
    products,
    quantized,
    reductions,
    windows,
)
from benchmarks.operators.case import Case, floats
from benchmarks.row import Array, mismatch, one_line
from benchmarks.table import print_table

PEER = "onnxruntime"
MANUAL = Path(__file__).parents[2] / "docs" / "ops.md"
PARTS = [elementwise, movement, reductions, products, windows, extensions, quantized]
# The first row does no work, and so times what a call from Python costs.
CASES = [Case("Relu/call_overhead", floats(1)), *(case for part in PARTS for case in part.CASES)]
# A sample is as many runs as fill this time, so that reading the clock costs next to nothing.
SAMPLE_SECONDS = 0.0005
SAMPLES_IN_A_TURN = 3

Run = Callable[[], list[Array]]
Clock = Callable[[], float]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.operators", description=__doc__)
    parser.add_argument("rows", nargs="*", help="an op, a row, or a pattern such as 'Reduce*'")
    parser.add_argument("--threads", type=int, default=1, metavar="N")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine gets")
    parser.add_argument(
        "--busy", action="store_true", help="compare the least processor time, on a busy machine"
    )
    arguments = parser.parse_args()
    if arguments.threads < 1 or arguments.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    for pattern in arguments.rows:
        if not choose_cases([pattern]):
            parser.error(f"no row matches {pattern}")
    return arguments


def choose_cases(patterns: Sequence[str]) -> list[Case]:
    def matches(name: str) -> bool:
        return any(fnmatch.fnmatch(name.lower(), pattern.lower()) for pattern in patterns)

    return [case for case in CASES if not patterns or matches(case.name) or matches(case.op_type)]


def load_peer(model: bytes, inputs: dict[str, Array], threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Its workers would otherwise spin through Ingot's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)


def load_ingot(model: bytes, inputs: dict[str, Array], threads: int) -> Run:
    net = ingot.load(model, threads=threads)
    return lambda: net.run(inputs)


def take_turn(run: Run, clock: Clock) -> Iterator[float]:
    def time_runs(count: int) -> float:
        start = clock()
        for _ in range(count):
            run()
        return (clock() - start) / count

    run()
    count = math.ceil(SAMPLE_SECONDS / max(time_runs(1), 1e-6))
    return (time_runs(count) for _ in range(SAMPLES_IN_A_TURN))


def measure(case: Case, arguments: argparse.Namespace) -> Result:
    result = Result(case.name)
    model, inputs = case.build()
    runs: dict[str, Run] = {}
    outputs: dict[str, list[Array]] = {}
    for engine, load in [(INGOT, load_ingot), (PEER, load_peer)]:
        try:
            run = load(model.SerializeToString(), inputs, arguments.threads)
            outputs[engine] = run()
            runs[engine] = run
        except Exception as error:
            result.faults[engine] = one_line(error)
    if INGOT not in runs:
        return result

    expected: Any = case.formula(*inputs.values()) if case.formula else outputs.get(PEER)
    expected = expected or onnx.reference.ReferenceEvaluator(model).run(None, inputs)
    if fault := mismatch(runs[INGOT](), expected, case.slack, case.noise):
        result.faults[INGOT] = fault
    clock = time.process_time if arguments.busy else time.perf_counter
    samples: dict[str, list[float]] = {engine: [] for engine in runs}
    gc.disable()
    for engine in list(runs) * arguments.rounds:
        samples[engine] += take_turn(runs[engine], clock)
    gc.enable()
    typical = min if arguments.busy else statistics.median
    result.times = {engine: [typical(times)] for engine, times in samples.items()}
    return result


def ops_without_a_row() -> list[str]:
    """The manual's list of the ops that load is generated from the reader's rules."""
    loadable = re.findall(r"`([\w.]+)` \(\d+\)", MANUAL.read_text(encoding="utf-8"))
    if not loadable:
        sys.exit(f"{MANUAL} lists no ONNX ops")
    return sorted(set(loadable) - {case.op_type for case in CASES})


def main() -> int:
    arguments = parse_arguments()
    title = (
        f"Operators beside ONNX Runtime {onnxruntime.__version__}, {arguments.threads} thread(s)"
    )
    rows = (measure(case, arguments) for case in choose_cases(arguments.rows))
    results = print_table(title, [INGOT, PEER], rows, times_only=True)
    slow = sorted((result.ratio, result.name) for result in results if result.ratio)
    listed = ", ".join(f"{name} ({ratio:.2f})" for ratio, name in slow if ratio < 0.5)
    print(f"\nOver twice ONNX Runtime's time: {listed or 'none'}.")
    missing = ops_without_a_row()
    print(f"Ops that load but have no row: {', '.join(missing) or 'none'}.")
    return int(bool(missing) or any(INGOT in result.faults for result in results))


if __name__ == "__main__":
    sys.exit(main())
