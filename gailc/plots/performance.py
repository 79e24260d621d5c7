"""How well the searches and the estimators do."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from ..replication.league import PLANE_DEG, Score
from ..result import Result
from ..study import Study
from .style import styled

RATE = r"mutation probability $P_\mathrm{mut}$ (%)"
SIGMA = r"reduced variance $\sigma^2$"


def _minimum(ax: Axes, least: float) -> None:
    ax.axhline(least, color="black", linestyle="--", linewidth=0.9, label=f"SS-ILC: {least:.2f}")


@styled
def sweep(rates: Sequence[float], costs: Sequence[float], least: float) -> Figure:
    """Fig. 9."""
    order = np.argsort(rates)
    x, y = 100 * np.array(rates)[order], np.array(costs)[order]
    figure = Figure(figsize=(7, 5.4))
    whole, close = figure.subplots(2, sharex=True)
    for ax in (whole, close):
        ax.plot(x, y, "o-", linewidth=0.5, markersize=3, label="final value of one GA run")
        label = f"best: {y.min():.2f} at {x[y.argmin()]:.3g}%"
        ax.plot(x[y.argmin()], y.min(), "*", markersize=11, label=label)
        _minimum(ax, least)
        ax.set_ylabel(SIGMA)
    span = 1.1 * max(np.quantile(y, 0.4) - least, 1e-3 * least)
    whole.set_yscale("log" if y.max() > 10 * least else "linear")
    close.set(xlabel=RATE, ylim=(least - 0.08 * span, least + span))
    figure.legend(*whole.get_legend_handles_labels(), ncols=3, loc="outside upper center")
    return figure


def _trace(ax: Axes, result: Result, first: int = 0, **style: object) -> np.ndarray:
    """Every individual from generation `first` on, each population from worst to best."""
    assert result.trace, "run with trace=True"
    costs = result.trace.costs[:, ::-1]
    individual, shown = np.arange(costs.size).reshape(costs.shape), costs[first:]
    ax.plot(individual[first:].ravel(), shown.ravel(), linewidth=0.6, rasterized=True, **style)
    return shown


def _rate(result: Result) -> str:
    return rf"$P_\mathrm{{mut}}$ = {100 * (result.p_mut or 0):.3g}%"


@styled
def traces(unmutated: Result, best: Result, high: Result, least: float) -> Figure:
    """Fig. 10."""
    figure = Figure(figsize=(7, 7.4))
    top, middle, bottom = figure.subplots(3, height_ratios=(1.3, 1, 1))
    _trace(top, high, color="C4", label=f"{_rate(high)} (high)")
    _trace(top, unmutated, color="C2", label=f"{_rate(unmutated)} (none)")
    generations = len(_trace(top, best, color="C0", label=f"{_rate(best)} (best)"))
    top.set_yscale("log")
    early = _trace(middle, best, generations // 40, color="C0")
    late = _trace(bottom, best, generations // 8, color="C0")
    for ax, ceiling in (
        (middle, np.median(early[0])),
        (bottom, 1.5 * late[:, -1].max() - 0.5 * least),
    ):
        ax.set_ylim(least - 0.06 * (ceiling - least), ceiling)
    for ax in (top, middle, bottom):
        _minimum(ax, least)
        ax.set_ylabel(SIGMA)
    middle.set_title("The best rate, closer", loc="right")
    bottom.set_title("The best rate, closest", loc="right")
    bottom.set_xlabel("cumulative individuals (each generation from worst to best)")
    for line in top.legend(ncols=2).get_lines():
        line.set_linewidth(1.6)
    return figure


@styled
def one_run(result: Result, least: float) -> Figure:
    """The best and the median individual of each generation."""
    assert result.trace, "run with trace=True"
    figure = Figure(figsize=(6, 3.2))
    ax = figure.subplots()
    ax.semilogy(np.median(result.trace.costs, axis=1), color="C4", label="median individual")
    ax.semilogy(result.trace.costs[:, 0], label="best individual")
    _minimum(ax, least)
    ax.set(xlabel="generation", ylabel=SIGMA, title=_rate(result))
    ax.legend()
    return figure


@styled
def gap_by_rate(study: Study) -> Figure:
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
    bottom.set(xlabel=RATE, ylabel="skies with their\nbest run here")
    return figure


@styled
def ablation(gaps: Mapping[str, np.ndarray], floor: float) -> Figure:
    """Each run's gap to the analytic minimum, for each variant of the GA."""
    figure = Figure(figsize=(7, 3.9))
    ax = figure.subplots()
    for row, values in enumerate(np.maximum(list(gaps.values()), floor)):
        ax.plot(values, np.full(len(values), row), "o", color="C0", alpha=0.5, label="one run")
        ax.plot(np.median(values), row, "|", color="C1", markersize=15, mew=2, label="median")
    ax.set_yticks(range(len(gaps)), list(gaps))
    ax.invert_yaxis()
    ax.set(xscale="log", xlabel=rf"$\sigma^2/\sigma^2_\mathrm{{min}} - 1$ (floored at {floor:g})")
    ax.grid(axis="y", color="0.9")
    ax.legend(*(items[:2] for items in ax.get_legend_handles_labels()), loc="upper left")
    return figure


@styled
def league(scores: Mapping[str, Score]) -> Figure:
    """The estimators, in the order given, with SS-ILC's values dashed."""
    figure = Figure(figsize=(8, 0.27 * len(scores) + 1.1))
    axes = figure.subplots(1, 3, sharey=True)
    labels = (f"rms error, |b| > {PLANE_DEG:g}° (µK)", "rms error, full sky (µK)", "power bias (%)")
    for column, (ax, label, unit) in enumerate(zip(axes, labels, (1, 1, 100), strict=True)):
        value, error = unit * np.array([score[column] for score in scores.values()]).T
        ax.errorbar(value, range(len(scores)), xerr=error, fmt="o", elinewidth=0.9)
        ax.axvline(unit * scores["SS-ILC"][column][0], color="black", linestyle="--", linewidth=0.8)
        ax.set_xscale("symlog", linthresh=1 if unit == 100 else 0.1, subs=range(2, 10))
        ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        ax.set_xlabel(label)
        ax.grid(axis="y", color="0.9")
    axes[0].set_yticks(range(len(scores)), list(scores))
    axes[0].invert_yaxis()
    return figure
