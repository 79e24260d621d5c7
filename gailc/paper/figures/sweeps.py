"""One run of the paper's GA, and the runs of a grid with their spread over the seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, StrMethodFormatter

from ...ilc.recipe import Result
from ...plot import MARKERS, styled
from ..outputs import Plot, Table

Runs = Sequence[Mapping[str, Any]]  # the rows that notebooks/instance.ipynb records
LEAST_GAP = 1e-9  # a logarithmic axis cannot show a run that ends at the minimum


@styled
def one_run(result: Result, least: float) -> Plot:
    """The best and the median individual of each generation."""
    assert result.trace, "run with trace=True"
    figure = Figure(figsize=(6, 3.2))
    ax = figure.subplots()
    ax.semilogy(np.median(result.trace.costs, axis=1), color="C4", label="median individual")
    ax.semilogy(result.trace.costs[:, 0], label="best individual")
    ax.axhline(least, color="black", linestyle="--", linewidth=0.9, label=f"SS-ILC: {least:.2f}")
    ax.set(xlabel="generation", ylabel="reduced variance σ²")
    ax.set_title(f"P_mut = {100 * (result.p_mut or 0):.3g}%")
    ax.minorticks_off()  # they take longer to draw than the GA takes to run
    ax.legend(loc="upper right")
    return Plot("one_run", "σ² in each generation.", figure, result.sky.label)


def run_table(runs: Runs, sky: str) -> Table:
    """Every run, with its weights."""
    caption = "One run of the paper's GA in each row. The gap is cost / analytic_cost − 1."
    formats = {"seed": "d", "cost": ".2f", "analytic_cost": ".2f", "gap": ".2%"}
    return Table("sweep", caption, runs, sky, formats, digits=17)  # to match the library's


def summary_table(runs: Runs, sky: str) -> Table:
    """The gap at each setting, over the seeds."""
    rows = [
        {"popsize": popsize, "generations": generations, "p_mut": rate, "seeds": len(gaps)}
        | {"least gap": min(gaps), "median gap": np.median(gaps), "largest gap": max(gaps)}
        for (popsize, generations), by_rate in _gaps(runs).items()
        for rate, gaps in by_rate.items()
    ]
    caption = "How far above the minimum the paper's GA ends, over the seeds."
    formats = {column: ".2%" for column in rows[0] if "gap" in column}
    return Table("sweep_summary", caption, rows, sky, formats)


@styled
def spread(runs: Runs, sky: str) -> Plot:
    """The median gap against the rate, with the range of the seeds: a series for each size of GA."""
    series, seeds = _gaps(runs), len({run["seed"] for run in runs})
    figure = Figure(figsize=(7, 4.4 + 0.1 * len(series)))
    ax = figure.subplots()
    nudge = 0.008 * (100 * np.ptp([run["p_mut"] for run in runs]) or 1)  # keeps the series apart
    for i, ((popsize, generations), by_rate) in enumerate(series.items()):
        rates = 100 * np.array(list(by_rate))
        gaps = 100 * np.maximum(list(by_rate.values()), LEAST_GAP)
        label, colour = f"popsize {popsize}, {generations} generations", f"C{i}"
        marker = MARKERS[i % len(MARKERS)]
        ax.plot(rates, np.median(gaps, axis=1), marker=marker, ms=5, color=colour, label=label)
        if seeds > 1:
            low, high = np.percentile(gaps, [16, 84], axis=1)
            ax.fill_between(rates, low, high, color=colour, alpha=0.15, linewidth=0)
            aside = np.repeat(rates + nudge * (i - (len(series) - 1) / 2), seeds)
            ax.plot(aside, gaps.ravel(), ".", color=colour, alpha=0.6)
    title = f"Median of {seeds} seeds. Bands: 16th to 84th percentile. Dots: single runs"
    ax.set_title(title if seeds > 1 else "One seed, so much of this is chance: set SEED to several")
    ax.set(xlabel=r"mutation probability $P_\mathrm{mut}$ (%)", yscale="log")
    ax.set_ylabel("final σ² above the minimum (%)")
    bottom, top = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top < 1e3 * bottom else (1,)))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    figure.legend(ncols=2, loc="outside upper center")
    return Plot("sweep", "The gap to the minimum at each mutation rate.", figure, sky)


def _gaps(runs: Runs) -> dict[tuple[int, int], dict[float, list[float]]]:
    """Each seed's gap, by (popsize, generations) and then by rising rate."""
    gaps: dict[tuple[int, int], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: run["p_mut"]):
        gaps[run["popsize"], run["generations"]][run["p_mut"]].append(run["gap"])
    return gaps
