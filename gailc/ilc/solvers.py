"""The three ways to a cell's weights, and their names.

A solver is a frozen set of settings. It turns a problem into a search, which is small, picklable,
and holds no sky.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .. import ga
from ..errors import InputError, unknown
from ..ga.costs import name_of
from ..ga.paper import OPERATORS
from ..sky.sky import Sky
from .global_ga import GA
from .paper_ga import PaperGA
from .problems import Problem

FUNCTION = "function "  # comes before the name of a user's own function, where that is stored
# Every search maps a seed to an outcome whose x holds the weights.
Search = Callable[[np.random.SeedSequence], ga.Outcome]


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
    best = problem.quadratic_best
    cost = float(problem.cost(best[None])[0])
    return partial(_given, ga.Outcome(best, cost, 0, converged=True, reason=Analytic.reason))


def _given(outcome: ga.Outcome, seed: np.random.SeedSequence) -> ga.Outcome:
    return outcome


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
