"""How well the searches and the estimators do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...ilc.recipe import Result
from ...plot import NUMBERS, styled
from ...sim.study import Study
from ...sky.sky import Sky
from ..outputs import Plot

RATE = r"mutation probability $P_\mathrm{mut}$ (%)"
SIGMA = r"reduced variance $\sigma^2$"


def _minimum(ax: Axes, least: float) -> None:
    ax.axhline(least, color="black", linestyle="--", linewidth=0.9, label=f"SS-ILC: {least:.2f}")


@styled
def mutation_sweep(runs: Sequence[Result], least: float) -> Plot:
    """Fig. 9. `least` is the analytic minimum."""
    rates, y = np.array(sorted((run.p_mut, run.cost) for run in runs)).T
    x = 100 * rates
    figure = Figure(figsize=(7, 5.4))
    whole, close = figure.subplots(2, sharex=True)
    for ax, style in ((whole, "o-"), (close, "o")):
        ax.plot(x, y, style, linewidth=0.5, markersize=3, label="final value of one GA run")
        label = f"best: {y.min():.2f} at {x[y.argmin()]:.3g}%"
        ax.plot(x[y.argmin()], y.min(), "*", markersize=11, label=label)
        _minimum(ax, least)
        ax.set_ylabel(SIGMA)
    span = 1.1 * max(np.quantile(y, 0.4) - least, 1e-3 * least)
    whole.set_yscale("log" if y.max() > 10 * least else "linear")
    close.set(xlabel=RATE, ylim=(least - 0.08 * span, least + span))
    figure.legend(*whole.get_legend_handles_labels(), ncols=3, loc="outside upper center")
    caption = (
        "**Figure 9.** The final σ² of the GA at each mutation rate, and below, a closer view."
    )
    return Plot("fig09_mutation_sweep", caption, figure, runs[0].sky.label)


def _trace(ax: Axes, result: Result, **style: Any) -> np.ndarray:
    """Every individual in turn, each population from worst to best."""
    assert result.trace, "run with trace=True"
    ax.plot(result.trace.costs[:, ::-1].ravel(), rasterized=True, **{"linewidth": 0.6, **style})
    return result.trace.costs


def _rate(result: Result) -> str:
    return rf"$P_\mathrm{{mut}}$ = {100 * (result.p_mut or 0):.3g}%"


@styled
def traces(unmutated: Result, best: Result, high: Result, least: float) -> Plot:
    """Fig. 10."""
    figure = Figure(figsize=(7, 7.4))
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=(1.3, 1, 1))
    _trace(top, high, color="C4", label=f"{_rate(high)} (high)")
    costs = _trace(top, best, color="C5", label=f"{_rate(best)} (best)")
    _trace(top, unmutated, color="C3", linewidth=1.4, label=f"{_rate(unmutated)} (none)")
    top.set_yscale("log")
    leaders, last_of_each = costs[:, 0], np.arange(1, len(costs) + 1) * costs.shape[1]
    for ax, settled in ((middle, len(costs) // 40), (bottom, len(costs) // 4)):
        _trace(ax, best, color="C5", alpha=0.6, label=f"{_rate(best)} (best)")
        ax.plot(last_of_each, leaders, color="C0", label="best of each generation")
        span = 1.4 * max(leaders[settled:].max() - least, 1e-3 * least)
        ax.set_ylim(least - 0.06 * span, least + span)
    middle.legend(loc="upper right", frameon=True, framealpha=0.95)
    for ax in (top, middle, bottom):
        _minimum(ax, least)
        ax.set_ylabel(SIGMA)
    middle.set_title("The best rate, closer", loc="right")
    bottom.set_title("The best rate, closest", loc="right")
    bottom.set_xlabel("cumulative individuals (each generation from worst to best)")
    for line in top.legend(ncols=2).get_lines():
        line.set_linewidth(1.6)
    caption = (
        "**Figure 10.** σ² of every individual in turn, for no mutation, the best rate and a high "
        "rate. The lower panels look closer at the best rate."
    )
    return Plot("fig10_traces", caption, figure, best.sky.label)


@styled
def gap_by_rate(study: Study, papers_rate: float) -> Plot:
    """The optimality gap at each rate, and how often each rate is the best."""
    figure = Figure(figsize=(7, 5.2))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2.2, 1))
    x, gaps = 100 * study.p_mut, 100 * study.gaps
    low, median, high = np.percentile(gaps, [16, 50, 84], axis=0)
    top.fill_between(x, low, high, alpha=0.25, linewidth=0, label="16th to 84th percentile")
    top.plot(x, median, label="median over the skies")
    best = np.median(gaps.min(axis=1))
    top.axhline(best, color="C1", linestyle="--", label=f"best of all rates, median: {best:.2g}%")
    top.set(yscale="log", ylabel=r"$\sigma^2$ above the analytic minimum (%)")
    top.legend()
    bottom.hist(x[gaps.argmin(axis=1)], min(16, len(x)), (x.min(), x.max()), edgecolor="white")
    bottom.axvline(100 * papers_rate, color="C1", label="the paper's best rate")
    bottom.margins(y=0.35)
    bottom.legend(loc="upper right")
    bottom.locator_params(axis="y", integer=True)
    bottom.set(xlabel=RATE, ylabel="skies with their\nbest run here")
    caption = (
        "**The optimality gap** at each rate over all skies, and where each sky's best run fell."
    )
    return Plot("gap_by_rate", caption, figure, study.label)


@styled
def ablation(gaps: Mapping[str, np.ndarray], sky: Sky, floor: float = 1e-14) -> Plot:
    """Each run's gap to the analytic minimum, for each variant of the GA."""
    figure = Figure(figsize=(7.5, 0.28 * len(gaps) + 1.2))
    ax = figure.subplots()
    for row, values in enumerate(np.maximum(list(gaps.values()), floor)):
        ax.plot(values, np.full(len(values), row), "o", color="C0", alpha=0.5, label="one run")
        ax.plot(np.median(values), row, "|", color="C1", markersize=15, mew=2, label="median")
    NUMBERS[ax] = {"run": np.arange(len(values)) + 1, **gaps}
    ax.set_yticks(range(len(gaps)), list(gaps))
    ax.invert_yaxis()
    ax.set(xscale="log", xlabel=rf"$\sigma^2/\sigma^2_\mathrm{{min}} - 1$ (floored at {floor:g})")
    ax.grid(axis="y", color="0.9")
    ax.legend(
        *(items[:2] for items in ax.get_legend_handles_labels()),
        loc="upper left",
        frameon=True,
        framealpha=1,
        labelspacing=0.9,
    )
    caption = f"**Ablation.** How far {len(values)} runs of each variant end above the least σ²."
    return Plot("stall_ablation", caption, figure, sky.label)


@styled
def race(name: str, histories: Mapping[str, np.ndarray], least: float, sky: Sky) -> Plot:
    """`histories` holds each GA's least cost in every generation, (runs, generations)."""
    figure = Figure(figsize=(6, 3.6))
    ax = figure.subplots()
    for (entrant, costs), dashes in zip(histories.items(), ("-", "--"), strict=True):
        low, median, high = np.percentile(costs / least - 1, [16, 50, 84], axis=0)
        (line,) = ax.semilogy(median, dashes, label=entrant)
        ax.fill_between(range(len(median)), low, high, color=line.get_color(), alpha=0.2, lw=0)
    ax.set(xlabel="generation", ylabel=r"$\sigma^2/\sigma^2_\mathrm{min} - 1$ of the fittest")
    ax.legend()
    caption = (
        f"**A race of {' and '.join(histories)}.** The median of {len(costs)} runs of each, and their "
        "16th to 84th percentiles."
    )
    return Plot(name, caption, figure, sky.label)
