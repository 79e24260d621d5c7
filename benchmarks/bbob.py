"""COCO's 24 BBOB functions: `ga.minimize` beside CMA-ES with restarts, on the same budget."""

import warnings
from itertools import product

import ioh
import numpy as np

from gailc import ga
from gailc.ga.restarts import EVALUATIONS_PER_VARIABLE

from . import optimisers
from .common import publish

INSTANCES = {5: range(9, 14), 10: range(9, 11)}  # by variables. The GA was developed on 1 to 3
GROUPS = {
    "separable": range(1, 6),
    "moderately conditioned": range(6, 10),
    "ill-conditioned": range(10, 15),
    "many minima, with a trend": range(15, 20),
    "many minima, with none": range(20, 25),
}
RADIUS, PRECISION = 5, 1e-6


def _one_run(function: int, instance: int, variables: int) -> list[float]:
    """Evaluations to first arrival, gailc's and pycma's; if gailc says converged; and if wrongly."""
    problem = ioh.get_problem(function, instance, variables)
    target, seed = problem.optimum.y + PRECISION, 100 * instance + function

    def cost(x: np.ndarray) -> np.ndarray:
        return np.array(problem(x.tolist()))

    arrivals = []
    for optimiser in (optimisers.gailc, optimisers.pycma):
        race = optimisers.Race(cost, EVALUATIONS_PER_VARIABLE * variables, target)
        race.run(optimiser, variables, RADIUS, seed)
        arrivals.append(race.evaluations if race.least <= target else np.nan)
    found = ga.minimize(cost, np.zeros(variables), RADIUS, seed=seed)
    return [*arrivals, found.converged, found.converged and found.cost > target]


def _row(runs: list[list[float]]) -> dict[str, object]:
    ours, theirs, converged, wrongly = np.transpose(runs)
    ratios = (ours / theirs)[np.isfinite(ours + theirs)]
    return {
        "runs": len(runs),
        "pycma solves": int(np.isfinite(theirs).sum()),
        "gailc solves": int(np.isfinite(ours).sum()),
        "says converged": int(converged.sum()),
        "wrongly": int(wrongly.sum()),
        "evaluations over pycma's": f"{np.median(ratios):.2f}; {np.exp(np.log(ratios).mean()):.2f}",
    }


def main() -> None:
    warnings.simplefilter("ignore")
    rows: list[dict[str, object]] = []
    for variables, instances in INSTANCES.items():
        every = []
        for group, functions in GROUPS.items():
            runs = [_one_run(*pair, variables) for pair in product(functions, instances)]
            rows.append({"variables": variables, "functions": group, **_row(runs)})
            every += runs
        rows.append({"variables": variables, "functions": "all 24", **_row(every)})
    publish("bbob", rows, {})
