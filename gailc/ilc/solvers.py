"""The three ways to a cell's weights, and their names.

A solver is a frozen set of settings. It turns a problem into a search, which is small, picklable,
and holds no sky.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .. import ga
from ..errors import InputError, unknown
from ..ga.costs import name_of
from ..ga.paper import OPERATORS
from ..ga.restarts import check_settings
from ..sky.sky import Sky
from .cells import Problem
from .paper_ga import PaperGA
from .space import Space

FUNCTION = "function "  # comes before the name of a user's own function, where that is stored
# Every search maps a seed to an outcome whose x holds the weights.
Search = Callable[[np.random.SeedSequence], ga.Outcome]

# Distances from the map of least variance, in units of that map's own rms
START_RADIUS = 0.1  # of the first box, along each axis
TETHER = 0.25  # the farthest that a cost may go if it cannot see a map's size


@dataclass(frozen=True, kw_only=True)
class GA:
    """A GA for any cost, which is restarted with larger populations until its searches agree.

    popsize: the survivors of each generation in the first searches. By default 4 + 2 for each free
        weight, and 50 for the variances.
    polish: whether SciPy's L-BFGS-B may finish a search. By default yes, except for the variances.
    max_evaluations: the budget of each cell; by default 20,000 for each free weight.
    """

    name: ClassVar[str] = "ga"
    popsize: int | None = None
    polish: bool | None = None
    max_evaluations: int | None = None

    def __post_init__(self) -> None:
        check_settings(self.popsize, self.polish, self.max_evaluations)

    def search(self, problem: Problem, sky: Sky) -> Search:
        cost, space, radius = search_box(problem)
        start = np.zeros(len(space.axes))
        if not problem.ignores_size:
            return partial(self._run, cost, space.weights, start, radius)
        # Far from the least variance lies amplified noise, which is as Gaussian as any CMB.
        tether = TETHER * math.sqrt(problem.quadratic_least)
        to_weights = partial(_within_ball, space, tether)
        cost = partial(_cost_of, problem.cost, to_weights)
        return partial(self._run, cost, to_weights, start, tether / math.sqrt(len(start)))

    def _run(
        self,
        cost: ga.Cost,
        to_weights: Callable[[np.ndarray], np.ndarray],
        start: np.ndarray,
        radius: float,
        seed: np.random.SeedSequence,
    ) -> ga.Outcome:
        outcome = ga.minimize(cost, start, radius, seed=seed, **asdict(self))
        rivals = None if outcome.rivals is None else to_weights(outcome.rivals)
        return replace(outcome, x=to_weights(outcome.x), rivals=rivals)


def search_box(problem: Problem) -> tuple[ga.Cost, Space, float]:
    """The cost in whitened coordinates, their space, and the radius of the box to start in."""
    if problem.is_quadratic:
        # Here cost = least + distance², so the minimum is within √cost of any point. The origin
        # knows nothing of the answer.
        space = problem.space
        radius = math.sqrt(problem.cost(space.origin[None])[0])
    else:
        space = Space(problem.quadratic_best, problem.space.axes)
        radius = START_RADIUS * math.sqrt(problem.quadratic_least)
    return ga.on_axes(problem.cost, *space), space, radius


def _within_ball(space: Space, radius: float, x: np.ndarray) -> np.ndarray:
    """A length r is folded to R sin(r / R), which leaves a smooth cost smooth at the ball's edge."""
    length = np.linalg.norm(x, axis=-1, keepdims=True)
    return space.weights(x * np.sinc(length / (np.pi * radius)))


def _cost_of(cost: ga.Cost, to_weights: ga.Cost, x: np.ndarray) -> np.ndarray:
    return cost(to_weights(x))


@dataclass(frozen=True)
class Analytic:
    """Eqs. 10 and 14: the exact minimum of a variance."""

    name: ClassVar[str] = "analytic"
    reason: ClassVar[str] = "solved in closed form"

    def search(self, problem: Problem, sky: Sky) -> Search:
        if not problem.is_quadratic:
            raise InputError(
                "Only the variances have an analytic solution. Use solver='ga' for this cost."
            )
        return known(problem)


def known(problem: Problem) -> Search:
    """The search that has nothing to look for: the cost is a variance, or no weight is free."""
    return partial(_evaluated, problem.cost, problem.quadratic_best)


def _evaluated(cost: ga.Cost, best: np.ndarray, seed: np.random.SeedSequence) -> ga.Outcome:
    return ga.Outcome(best, float(cost(best[None])[0]), 0, converged=True, reason=Analytic.reason)


Solver = GA | PaperGA | Analytic
SOLVERS: dict[str, type[Solver]] = {kind.name: kind for kind in (GA, PaperGA, Analytic)}


def solver_for(solver: Solver | str, settings: Mapping[str, Any] | None = None) -> Solver:
    """The solver, or the one of that name, with these settings changed."""
    if not isinstance(solver, Solver):
        if not isinstance(solver, str) or solver not in SOLVERS:
            raise unknown("solver", solver, SOLVERS)
        solver = SOLVERS[solver]()
    if not settings:
        return solver
    for setting in settings.keys() - setting_names(type(solver)):
        owners = [name for name, kind in SOLVERS.items() if setting in setting_names(kind)]
        if not owners:
            raise unknown("setting", setting, setting_names(type(solver)))
        raise InputError(
            f"{setting} has no meaning for solver {solver.name!r}, only for {owners[0]!r}."
        )
    return replace(solver, **settings)


def setting_names(kind: type[Solver]) -> list[str]:
    return [field.name for field in fields(kind)]


def settings_of(solver: Solver) -> dict[str, Any]:
    """As plain values that can be stored. Of a user's operator, that is its name."""
    settings = {name: value for name, value in vars(solver).items() if name not in OPERATORS}
    for kind, operator in getattr(solver, "operators", {}).items():
        settings[kind] = FUNCTION + name_of(operator)
    return {name: np.asarray(value).tolist() for name, value in settings.items()}
