"""Draws each row's ratio to the fastest peer."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.measure import Result

TICKS = [0.25, 0.5, 1, 2, 4, 8]
INCHES_PER_ROW = 0.17


def write_chart(tables: Mapping[str, Mapping[int, Sequence[Result]]], path: Path) -> None:
    """`tables` has each suite's results, by the number of threads."""
    names = {title: [row.name for row in by[min(by)]] for title, by in tables.items()}
    heights = [len(rows) + 2 for rows in names.values()]
    figure = Figure((8, INCHES_PER_ROW * sum(heights) + 1.2), layout="constrained")
    grid = figure.subplots(len(tables), sharex=True, squeeze=False, height_ratios=heights)
    for axes, (title, by_threads) in zip(grid[:, 0], tables.items(), strict=True):
        for threads, results in by_threads.items():
            ratios = [result.ratio or float("nan") for result in results]
            axes.plot(ratios, names[title], "ox+"[min(threads, 3) - 1], label=f"Threads: {threads}")
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xscale("log")
        axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
        axes.set_ylim(len(names[title]) - 0.5, -0.5)
        axes.set_title(title, loc="left", fontsize=10)
        axes.tick_params(labelsize=8)
        axes.minorticks_off()
        axes.grid(color="0.9")
    grid[0, 0].legend(fontsize=8)
    grid[-1, 0].set_xlabel("The best peer's time over Ingot's")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
