"""The optimisers that `solver="ga"` is compared with. All get one call of the cost for each batch."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import numpy as np

from gailc import ga

# (cost, variables, radius, seed): searches from the box ± radius, until it is done or is stopped.
Optimiser = Callable[[ga.Cost, int, float, int], object]


class Stop(BaseException):
    """The budget is spent, or the target met. No optimiser may take it for an error of the cost."""


class Race:
    """A cost that stops its optimiser at `budget` evaluations, or as soon as it meets `target`."""

    def __init__(self, cost: ga.Cost, budget: int, target: float = -math.inf) -> None:
        self.cost, self.budget, self.target = cost, budget, target
        self.least, self.evaluations, self.seconds = math.inf, 0, 0.0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        costs = np.asarray(self.cost(x[: self.budget - self.evaluations]), float)
        self.least, self.evaluations = min(self.least, costs.min()), self.evaluations + len(costs)
        if self.least <= self.target or self.evaluations == self.budget:
            raise Stop
        return costs

    def run(self, optimiser: Optimiser, variables: int, radius: float, seed: int) -> "Race":
        began = time.process_time()
        with suppress(Stop):
            optimiser(self, variables, radius, seed)
        self.seconds = time.process_time() - began
        return self


def gailc(cost: ga.Cost, variables: int, radius: float, seed: int) -> None:
    """With its defaults. A `Race` hides that a cost is quadratic, and so has other defaults."""
    if isinstance(getattr(cost, "cost", cost), ga.Quadratic):
        ga.minimize(cost, np.zeros(variables), radius, seed=seed, popsize=50, polish=False)
    else:
        ga.minimize(cost, np.zeros(variables), radius, seed=seed)


def pycma(cost: ga.Cost, variables: int, radius: float, seed: int) -> None:
    """IPOP-CMA-ES as it is run on BBOB: restarts at random, doubling the population each time."""
    import cma

    rng = np.random.default_rng(seed)
    for restart in count():
        popsize = (4 + int(3 * math.log(variables))) * 2**restart
        options = {"popsize": popsize, "seed": int(rng.integers(1, 2**31)), "verbose": -9}
        start = 0.8 * radius * rng.uniform(-1, 1, variables)
        search = cma.CMAEvolutionStrategy(start, 0.4 * radius, options)
        while not search.stop():
            x = search.ask()
            search.tell(x, cost(np.array(x)))


def fcmaes(cost: ga.Cost, variables: int, radius: float, seed: int) -> None:
    """Its C++ CMA-ES, from its default population of 31, with the same restarts."""
    from fcmaes.cmaescpp import ACMA_C

    rng = np.random.default_rng(seed)
    for restart in count():
        start = 0.8 * radius * rng.uniform(-1, 1, variables)
        search = ACMA_C(
            variables, x0=start, input_sigma=0.4 * radius, popsize=31 * 2**restart, rg=rng
        )
        while not search.tell(cost(np.asarray(search.ask()))):
            pass


def lbfgsb(cost: ga.Cost, variables: int, radius: float, seed: int) -> None:
    """One descent from the middle of the box, with forward differences taken in one batch."""
    from scipy.optimize import minimize

    step = 1e-7 * radius
    stencil = np.vstack([np.zeros(variables), step * np.eye(variables)])

    def value_and_slope(x: np.ndarray) -> tuple[float, np.ndarray]:
        values = cost(x + stencil)
        return values[0], (values[1:] - values[0]) / step

    options = {"ftol": 1e-13, "gtol": 0}
    minimize(value_and_slope, np.zeros(variables), jac=True, method="L-BFGS-B", options=options)


def differential_evolution(cost: ga.Cost, variables: int, radius: float, seed: int) -> None:
    """SciPy's. It cannot leave its bounds, so they are wider than the box that it starts in."""
    from scipy import optimize

    rng = np.random.default_rng(seed)
    optimize.differential_evolution(
        lambda x: cost(x.T),
        [(-30 * radius, 30 * radius)] * variables,
        init=rng.uniform(-radius, radius, (5 * variables, variables)),
        maxiter=10**9,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
