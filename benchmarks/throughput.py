"""Children per second of the paper's GA on one core, beside other GAs."""

import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import gailc
from gailc import ga
from gailc.ilc.paper_ga import PAPER_RATES, PaperSearch
from gailc.plot import picture, styled

from . import peers
from .common import ROOT, machine, publish

RATES = PAPER_RATES[4::8]  # 16 rates with the same mean as the paper's 127 non-zero ones
NUMPY = "algorithm.py, in plain NumPy"
PEERS: dict[str, Callable[[ga.Cost, float], peers.Step]] = {
    NUMPY: peers.numpy_ga,
    "DEAP": peers.deap_ga,
    "pymoo": peers.pymoo_ga,
    "pymoo, default selection": partial(peers.pymoo_ga, by_fitness=True),
}


def _least_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    return min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeats))


def _seconds_a_child(sky: gailc.Sky, p_mut: float) -> dict[str, float]:
    """All contenders in turn at one rate, so that they meet the same load on the machine."""
    (search,) = gailc.Recipe(solver=gailc.PaperGA(p_mut=p_mut)).plan(sky).searches
    assert isinstance(search, PaperSearch)
    clean = partial(gailc.clean, sky, solver="paper_ga", p_mut=p_mut)
    alone = partial(ga.evolve, search.cost, search.encoding, search.settings)
    # The engine cannot see that a bound method is a quadratic, and so calls it as the peers do.
    plain = partial(ga.evolve, search.cost.__call__, search.encoding, search.settings)
    seconds = {
        "gailc": _least_seconds(clean) / clean().evaluations,
        "gailc, the search alone": _least_seconds(alone) / alone().evaluations,
        "gailc, with a Python cost": _least_seconds(plain, 2) / plain().evaluations,
    }
    for name, make in PEERS.items():
        seconds[name] = _least_seconds(make(search.cost, p_mut)) / peers.CHILDREN
    if p_mut in RATES[2::4]:  # the two slowest
        run, generations = peers.pygad_ga(search.cost, p_mut)
        seconds["PyGAD"] = _least_seconds(run, 1) / generations / peers.CHILDREN
        step = peers.geneticalpy_ga(search.cost, p_mut)
        seconds["geneticalpy"] = _least_seconds(step, 1) / peers.CHILDREN
    return seconds


@styled
def _plot(seconds: dict[str, float]) -> Figure:
    figure = Figure(figsize=(7, 3.2))
    ax = figure.subplots()
    rates = 1 / np.array(list(seconds.values()))
    ax.scatter(rates, list(seconds), color=["C0" if "gailc" in name else "C6" for name in seconds])
    for row, rate in enumerate(rates):
        ratio = rate * seconds["pymoo"]
        text = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"
        ax.annotate(text, (rate, row), xytext=(7, -3), textcoords="offset points")
    ax.set(xscale="log", xlabel="children per second on one core (labels: against pymoo)")
    ax.set(xlim=(rates.min() / 2, rates.max() * 6), ylim=(len(rates) - 0.5, -0.5))
    return figure


def main() -> None:
    sky, timings = gailc.load_sky("mock"), defaultdict(list)
    for p_mut in RATES:
        for name, value in _seconds_a_child(sky, p_mut).items():
            timings[name].append(value)
    means = {name: float(np.mean(values)) for name, values in timings.items()}
    seconds = dict(sorted(means.items(), key=lambda item: item[1]))
    rows = [
        {"GA": name, "ns a child": 1e9 * value}
        | {"rate against pymoo": seconds["pymoo"] / value}
        | {"rate against NumPy": seconds[NUMPY] / value}
        for name, value in seconds.items()
    ]
    formats = {"ns a child": ",.1f", "rate against pymoo": ",.1f", "rate against NumPy": ".3g"}
    publish("throughput", rows, formats, machine())
    (ROOT / "docs" / "throughput.png").write_bytes(picture(_plot(seconds), sky.label))
