"""Time to the minimum of smooth costs, and of costs with corners: `solver="ga"` beside its peers."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import gailc
from gailc import ga
from gailc.ga.restarts import EVALUATIONS_PER_VARIABLE
from gailc.ilc.costs import CostSpec
from gailc.ilc.solvers import search_box

from . import hard_costs, optimisers
from .common import machine, publish

SEED = 2027  # of the skies. The GA was developed on those of other seeds
SMOOTH: dict[str, CostSpec] = {
    "σ²": "reduced_variance",
    "σ² + kurtosis": {"reduced_variance": 1, "kurtosis": 45},
    "σ² + negentropy": {"reduced_variance": 1, "negentropy": 2170},
    "Huber": "huber",
    "a user's log cosh": lambda maps: np.log(np.cosh(np.clip(maps / 40, -300, 300))).mean(axis=1),
}
CORNERS = {
    "mean |T|": (hard_costs.mean_absolute, hard_costs.least_mean_absolute),
    "max |T|": (hard_costs.largest, hard_costs.least_largest),
}
SOLVERS = {
    "gailc": optimisers.gailc,
    "L-BFGS-B": optimisers.lbfgsb,
    "fcmaes": optimisers.fcmaes,
    "pycma": optimisers.pycma,
    "SciPy DE": optimisers.differential_evolution,
}


class Case(NamedTuple):
    """One cost on one sky, in the coordinates that `solver="ga"` uses."""

    cost: ga.Cost
    variables: int
    radius: float
    first_map: np.ndarray  # at x = 0
    changes: np.ndarray  # to that map, along each axis

    def solve(self, seed: int, max_evaluations: int | None = None) -> ga.Outcome:
        start = np.zeros(self.variables)
        return ga.minimize(
            self.cost, start, self.radius, seed=seed, max_evaluations=max_evaluations
        )


def cases(cost: CostSpec, skies: int) -> Iterator[Case]:
    simulator = gailc.Simulator()
    for index in range(skies):
        sky = simulator.sky(index, seed=SEED)
        (problem,) = gailc.Recipe(cost).plan(sky).problems
        function, (origin, axes), radius = search_box(problem)
        yield Case(function, len(axes), radius, origin @ sky.maps, axes @ sky.maps)


def _least_of_smooth(case: Case) -> float:
    """The best known, by two routes."""
    descent = optimisers.Race(case.cost, 10**6).run(optimisers.lbfgsb, *case[1:3], seed=0)
    return min(case.solve(seed=1000).cost, descent.least)


def _row(name: str, targets: list[tuple[Case, float]]) -> dict[str, object]:
    runs: dict[str, list[tuple[float, int, bool]]] = {solver: [] for solver in SOLVERS}
    false_comfort, to_agree = 0, []
    for seed, (case, target) in enumerate(targets):
        found = case.solve(seed)
        to_agree.append(found.evaluations)
        false_comfort += found.converged and found.cost > target
        for solver, optimiser in SOLVERS.items():
            race = optimisers.Race(case.cost, EVALUATIONS_PER_VARIABLE * case.variables, target)
            race.run(optimiser, case.variables, case.radius, seed)
            runs[solver].append((race.seconds, race.evaluations, race.least <= target))
    row: dict[str, object] = {"cost": name}
    for solver, samples in runs.items():
        seconds, evaluations, hits = np.transpose(samples)
        row[solver] = (
            f"{hits.sum():.0f}/{len(hits)}; {1e3 * np.median(seconds):,.1f} ms; "
            f"{np.median(evaluations):,.0f}"
        )
    return row | {"gailc stops at": int(np.median(to_agree)), "wrongly": false_comfort}


def main() -> None:
    warnings.simplefilter("ignore")
    rows = []
    for name, cost in SMOOTH.items():
        targets = [(case, _least_of_smooth(case) * (1 + 1e-8)) for case in cases(cost, 11)]
        rows.append(_row(name, targets))
    for name, (function, exact) in CORNERS.items():
        targets = [
            (case, exact(case.first_map, case.changes) * (1 + 1e-6)) for case in cases(function, 5)
        ]
        rows.append(_row(name, targets))
    publish("convergence", rows, {}, machine())
