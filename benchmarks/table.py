"""Prints results as Markdown, a row at a time."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence

from benchmarks.engines import ENGINES, FLOAT_TWIN, INGOT
from benchmarks.measure import Result


def print_table(
    title: str,
    engines: Sequence[str],
    results: Iterable[Result],
    times_only: bool = False,
    unit: str = "ms",
) -> list[Result]:
    header = ["Row", *(ENGINES[name].title for name in engines), "Floor", "Ratio", "Plan"]
    widths = [28 if times_only else 27, *(max(8, len(text)) for text in header[1:-1]), 24]
    shown = [not (times_only and text in ("Floor", "Plan")) for text in header]

    def print_line(cells: Sequence[str]) -> None:
        padded = [text.rjust(width) for text, width in zip(cells, widths, strict=True)]
        padded[0] = cells[0].ljust(widths[0])
        print("|", " | ".join(itertools.compress(padded, shown)), "|", flush=True)

    done: list[Result] = []
    for result in results:
        if not done:
            print(f"\n## {title}, in {unit}\n")
            print_line(header)
            print_line(["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        times = [_time_cell(result, name) for name in engines]
        floor = milliseconds(result.floor) if result.floor else ""
        ratio = f"{result.ratio:.2f}" if result.ratio else ""
        print_line([result.name, *times, floor, ratio, result.plan])
        done.append(result)
    _print_summary(done)
    return done


def milliseconds(seconds: float) -> str:
    """Three significant digits, without an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(seconds) * 1e3)))
    return f"{seconds * 1e3:.{decimals}f}"


def _time_cell(result: Result, engine: str) -> str:
    if engine not in result.times:
        return "n/a" if engine in result.faults else ""
    return ("*" if engine in result.faults else "") + milliseconds(result.median(engine))


def _print_summary(results: Sequence[Result]) -> None:
    def mean(values: Sequence[float], cap: float) -> str:
        return f"{statistics.geometric_mean(min(value, cap) for value in values):.2f}"

    if ratios := [result.ratio for result in results if result.ratio]:
        print(
            f"\nGeometric mean of {len(ratios)} of {len(results)} rows: {mean(ratios, math.inf)},",
            f"or {mean(ratios, 3)} with none counted above 3. The least is {min(ratios):.2f}.",
        )
    if shares := [result.goal_over_time for result in results if result.goal_over_time]:
        print(f"Goal over time, with none counted above 1.5: {mean(shares, 1.5)}.")
    twins = [result for result in results if {INGOT, FLOAT_TWIN} <= result.times.keys()]
    if gains := [result.median(FLOAT_TWIN) / result.median(INGOT) for result in twins]:
        print(f"Speed over the float twin: {mean(gains, math.inf)}, at least {min(gains):.2f}.")
    if any(result.faults for result in results):
        print()
    for result in results:
        for engine, fault in result.faults.items():
            effect = "sets no ratio" if ENGINES[engine].is_peer else "is WRONG"
            print(f"- {result.name}: {ENGINES[engine].title} {effect}: {fault}")
