"""Cleaning a sky: check it, split it, guard its CMB, and search each cell for weights."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import partial

import numpy as np

from .. import ga
from ..errors import InputError
from ..parallel import one_blas_thread
from ..sky.sky import Sky
from .calibration import Domain, Guard
from .cells import CellDomain
from .choices import Choices
from .costs import constraints_for
from .layout import check_frame, labels_of
from .needlets import NeedletDomain, check_memory
from .paper_ga import PaperSearch
from .result import Result
from .solvers import known, solver_for


class Recipe(Choices):
    __doc__ = Choices.__doc__

    def plan(self, sky: Sky) -> "Plan":
        return Plan(self, sky)

    @one_blas_thread()
    def run(self, sky: Sky) -> Result:
        """Clean `sky`."""
        plan = self.plan(sky)
        self.report_other_inputs(sky)
        return plan.result([job() for job in plan.jobs()])


class Plan:
    """A recipe laid out on a sky. All the linear algebra is done, and one search a cell is left."""

    @one_blas_thread()
    def __init__(self, recipe: Choices, sky: Sky) -> None:
        if not isinstance(sky, Sky):
            raise InputError("Expected a Sky: make one with gailc.load_sky or gailc.Sky.from_maps.")
        check_frame("mask", recipe.mask, sky)
        check_frame("regions", recipe.regions, sky)
        self.recipe, self.sky, is_guarded = recipe, sky, recipe.restraint == "auto"
        if recipe.regions is not None and recipe.needlets_at(sky.resolution.lmax):
            check_memory(sky, len(labels_of(np.asarray(recipe.regions))), recipe.mask is not None)
        constraints = constraints_for(sky, recipe.deproject)
        self.guard = guard = Guard(sky, recipe.layout(sky.resolution), constraints)
        if not sky.is_trusted:
            guard.check(is_strict=is_guarded)

        self.domain, self.gain_errors = self._split(constraints), None
        self.restraint = 0.0 if is_guarded else float(recipe.restraint)
        if is_guarded and (measured := guard.harmful_errors(self.domain)) is not None:
            with suppress(InputError):  # a bin or scale may have no weight to spare
                nulling = self._split(np.vstack([constraints, measured]))
                nulling.solve(0.0)
                self.domain, self.gain_errors = nulling, measured
            self.restraint = guard.least_restraint(self.domain, measured)

        self.problems = self.domain.problems(recipe.terms, self.restraint)
        solver = solver_for(recipe.solver)
        self.searches = [
            solver.search(problem, sky) if len(problem.space.axes) else known(problem)
            for problem in self.problems
        ]

    def _split(self, constraints: np.ndarray) -> Domain:
        """The sky in needlets or in cells."""
        recipe, sky = self.recipe, self.sky
        layout = recipe.layout(sky.resolution)
        if needlets := recipe.needlets_at(sky.resolution.lmax):
            return NeedletDomain.of(sky, needlets, recipe.terms, constraints, layout)
        return CellDomain(sky, layout, recipe.terms, constraints)

    def jobs(
        self, p_mut: float | None = None, sky_index: int | None = None, seed: int | None = None
    ) -> list[partial[ga.Outcome]]:
        """One small job a cell. Its random stream depends on the seed, sky, cell and rate alone.

        `p_mut` and `seed` take the place of the recipe's. `sky_index` numbers an ensemble's skies.
        """
        jobs, seed = [], self.recipe.seed if seed is None else seed
        for cell, search in enumerate(self.searches):
            if p_mut is not None and isinstance(search, PaperSearch):
                search = search.at_rate(p_mut)
            key = (0 if sky_index is None else sky_index + 1, cell)
            jobs.append(partial(search, np.random.SeedSequence(seed, spawn_key=key)))
        return jobs

    def result(
        self, outcomes: Sequence[ga.Outcome], p_mut: float | None = None, seed: int | None = None
    ) -> Result:
        """The result of the `jobs` that were given this `p_mut` and `seed`."""
        if not all(np.isfinite(outcome.cost) for outcome in outcomes):
            raise InputError(
                f"The cost {self.recipe.cost_name} was infinite for every map that was tried."
            )
        recipe = copy(self.recipe)  # unlike `replace`, this shares the mask and regions
        if p_mut is not None:
            object.__setattr__(recipe, "solver", solver_for(recipe.solver, {"p_mut": p_mut}))
        if seed is not None:
            object.__setattr__(recipe, "seed", seed)
        shared = self.domain, self.guard, self.restraint, self.gain_errors, tuple(outcomes)
        return Result(self.sky, recipe, *shared, *self.domain.solve(self.restraint, outcomes))
