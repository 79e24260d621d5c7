"""The stages of one search: a GA that closes in, hops along the axes, and a last step downhill."""

import math
from typing import Any

import numpy as np

from ..parallel import check_cancelled
from .costs import Cost
from .grid import BITS, CHILDREN, LINES, P_MUT, Grid, breed

TOLERANCE = 1e-11  # costs that differ by this share of themselves are not worth telling apart
RESOLUTION = 1e-13  # of the first box: the finest grid worth searching. Its inverse is the widest
HOPELESS = 30  # a population that lags by this many times the range of its costs gives up
RECENT = 10  # generations, over which that range is taken
HOPS = 100  # generations
SLOPES_PER_VARIABLE = 40  # the most that a descent takes, which a valley of 1,000 to 1 needs
DESCENTS = 10  # the budget must leave room for so many, or a rugged cost would spend it on one
PROBE = 1e-8  # the step of finite differences, in units of the grid
ROUNDINGS = 1e4  # a step must also change the cost by so many times its rounding error


class OutOfBudget(Exception):
    """No evaluations are left."""


class Tally:
    """A cost that counts its evaluations, and keeps the best points that it has seen.

    `x` and `least` are the best of the search under way; `record_x` and `record`, of all searches.
    """

    def __init__(self, cost: Cost, budget: int, start: np.ndarray, radius: float) -> None:
        self.cost, self.left, self.radius = cost, budget, radius
        self.x = self.record_x = start
        self.least = self.record = math.inf
        self.span = 0.0  # how much the cost varies over the first population

    def __call__(self, x: np.ndarray) -> np.ndarray:
        check_cancelled()
        if not self.left:
            raise OutOfBudget
        costs = self.cost(x[: self.left])
        self.left -= len(costs)
        best = costs.argmin()
        if costs[best] < self.least:
            self.x, self.least = x[best].copy(), float(costs[best])
        if self.least < self.record:
            self.record_x, self.record = self.x, self.least
        if len(costs) < len(x):
            raise OutOfBudget
        if not self.span and costs[best] < math.inf:
            allowed = np.sort(costs[costs < math.inf])
            self.span = float(allowed[len(allowed) // 2] - allowed[0])
        return costs

    def tolerance(self, cost: float) -> float:
        """`TOLERANCE` of `cost`, unless a large constant has been added to it."""
        return TOLERANCE * min(abs(cost), 100 * self.span) + math.ulp(cost)


def close_in(tally: Tally, grid: Grid, generations: int, rng: np.random.Generator) -> bool:
    """Evolve a population on a grid that follows it. Returns whether there may be more to gain."""
    variables, popsize = len(grid.centre), len(grid.shares)
    places = rng.choice(LINES, (CHILDREN * popsize, variables))
    # Generations without progress before it stops. Many variables and few survivors progress slowly.
    patience = 20 + 200 * variables // popsize
    medians: list[float] = []
    lowest_median, lowest_at = math.inf, 0

    for generation in range(generations):
        costs = tally(grid.points(places))
        order = costs.argsort(kind="stable")
        best, median = float(costs[order[0]]), float(costs[order[popsize]])
        medians.append(median)
        if median < lowest_median:
            lowest_median, lowest_at = median, generation

        settled = best < math.inf and median - best <= tally.tolerance(best)
        lag = tally.least - tally.record
        hopeless = generation > RECENT and lag > HOPELESS * (max(medians[-RECENT:]) - tally.least)
        if settled or hopeless or not RESOLUTION < grid.size / tally.radius < 1 / RESOLUTION:
            return False
        if generation - lowest_at > patience:
            break

        if best < math.inf:
            places = breed(grid.follow(places[order]), grid.shares, P_MUT, rng)
        else:  # all are ruled out: fall back on an allowed point, or look further afield for one
            grid.centre = tally.record_x
            grid.axes *= 0.5 if tally.record < math.inf else 1.5
            places = rng.choice(LINES, places.shape)
    return tally.least < math.inf


def hop(tally: Tally, start: np.ndarray, rng: np.random.Generator) -> None:
    """Breed from the best point alone, with about one flip a child, on grids of every size.

    Most children differ from it in one variable. So where the variables act separately, as in the
    paper's Eq. 20, each can hop to a better valley while the others stay in theirs.
    """
    variables = len(start)
    popsize, middle = 3 * variables, LINES[len(LINES) // 2]
    parents, p_mut = np.full((popsize, variables), middle), 1.5 / (BITS * variables + 3)
    tally.x = start
    for _ in range(HOPS):
        steps = breed(parents, np.ones(popsize), p_mut, rng) - middle
        steps = steps[steps.any(axis=1)]
        if len(steps):
            tally(tally.x + steps * tally.radius * rng.uniform(-1, 1, steps.shape))


def descend(tally: Tally, grid: Grid) -> None:
    """Go downhill from the search's best point with SciPy's L-BFGS-B, along the axes of `grid`.

    This finishes a smooth cost quickly. At a corner it stalls, and the GA has to do without it.
    """
    from scipy.optimize import minimize  # slow to import, and the variances never need it

    origin, level, variables = tally.x, tally.least, len(grid.axes)
    probes = np.vstack([grid.axes, -grid.axes])
    unit = float(np.median(np.abs(tally(origin + probes) - level)))
    if not 0 < unit < math.inf:
        return
    step = max(PROBE, min(ROUNDINGS * math.ulp(level) / unit, 1))
    stencil = np.vstack([np.zeros(variables), step * probes])
    falls = [0.0]

    def value_and_slope(place: np.ndarray) -> tuple[float, np.ndarray]:
        costs = tally(origin + place @ grid.axes + stencil)
        if not costs.max() < level + 1e100 * unit:  # ruled out
            return math.inf, np.zeros(variables)
        ahead, behind = costs[1 : variables + 1], costs[variables + 1 :]
        return (costs[0] - level) / unit, (ahead - behind) / (2 * step * unit)

    def stop_when_flat(intermediate_result: Any) -> None:
        falls.append(-intermediate_result.fun * unit)
        if falls[-1] - falls[-2] < tally.tolerance(tally.least):
            raise StopIteration

    slopes = min(SLOPES_PER_VARIABLE * variables, tally.left // (DESCENTS * len(stencil)))
    options = {"ftol": 0, "gtol": 1e-10, "maxfun": slopes, "maxcor": 30}
    minimize(
        value_and_slope,
        np.zeros(variables),
        jac=True,
        method="L-BFGS-B",
        options=options,
        callback=stop_when_flat,
    )
