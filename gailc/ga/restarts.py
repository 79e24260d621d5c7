"""The global GA: independent searches, with ever larger populations, until the best ones agree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, check_count
from .costs import Cost, Quadratic, checked
from .grid import CHILDREN, Grid
from .paper import MAX_POPSIZE, Outcome, Seed
from .searches import RESOLUTION, OutOfBudget, Tally, close_in, descend, hop

EVALUATIONS_PER_VARIABLE = 20_000
EVALUATIONS_PER_SURVIVOR = 500  # a population too large for the default budget raises it to this
MAX_EVALUATIONS = 10**12
VOTES = 3  # searches that must agree. Twice as many if they reach one cost in different places
AGREEMENT = 100  # costs agree within this many times the tolerance of a search,
NUDGE = 1e-8  # or within what a step of this share of the radius does to the cost
SAME_PLACE = 1e-3  # of the radius

# Sizes of a search's first grid, in units of the radius
WIDE_GRID, AFTER_HOPS, SCOUTING = 0.4, 0.003, (0.06, 0.6)
QUICK_GENERATIONS = 2  # before a descent
INNER = 0.8  # searches are centred within this share of the box, and so begin mostly inside it
NEAR_RECORD = 2 / 3  # the share of scouts that start from the best point so far

Kind = Literal["quick", "wide", "hopping", "scouting"]


def minimize(
    cost: Cost,
    start: ArrayLike,
    radius: float,
    *,
    seed: Seed = 0,
    popsize: int | None = None,
    polish: bool | None = None,
    max_evaluations: int | None = None,
) -> Outcome:
    """Look for the global minimum of `cost`, with a GA that is restarted until its searches agree.

    cost: a function from vectors (n, variables) to n numbers. +inf rules a vector out.
    start, radius: searches begin in the box `start` ± `radius`, and are free to leave it.
    seed: the same seed gives the same outcome.
    popsize: the survivors of each generation in the first searches; later ones have more. By
        default 4 + 2 a variable, and 50 for a `Quadratic`.
    polish: whether SciPy's L-BFGS-B may finish a search. By default yes, except for a `Quadratic`.
    max_evaluations: the budget; by default 20,000 a variable.

    The outcome is `converged` only if independent searches agree on its cost. Its `reason` says
    why it stopped, and its `rivals` are where the best of those searches ended.
    """
    check_settings(popsize, polish, max_evaluations)
    start = _checked_box(start, radius)
    variables, is_quadratic = len(start), isinstance(cost, Quadratic)
    budget = max_evaluations or max(
        EVALUATIONS_PER_VARIABLE * variables, EVALUATIONS_PER_SURVIVOR * (popsize or 0)
    )
    tally = Tally(checked(cost), budget, start, radius)
    popsize = popsize or (50 if is_quadratic else 4 + 2 * variables)
    polish = not is_quadratic if polish is None else polish
    votes = 2 if is_quadratic else VOTES  # a quadratic has no false bottom
    searches = _Searches(tally, start, popsize, polish, votes, np.random.default_rng(seed))
    try:
        converged, reason = searches.run()
    except OutOfBudget:
        converged, reason = False, f"spent all {budget:,} evaluations before its searches agreed"
    evaluations, rivals = int(budget - tally.left), searches.rivals()
    return Outcome(
        tally.record_x, tally.record, evaluations, converged, reason=reason, rivals=rivals
    )


def check_settings(popsize: int | None, polish: bool | None, max_evaluations: int | None) -> None:
    """Refuse settings that `minimize` cannot use."""
    if popsize is not None:
        check_count("popsize", popsize, 2, MAX_POPSIZE)
    if polish not in (None, True, False):
        raise InputError(f"polish must be True, False or None, not {polish!r}.")
    if max_evaluations is not None:
        check_count("max_evaluations", max_evaluations, 1, MAX_EVALUATIONS)


def _checked_box(start: ArrayLike, radius: float) -> np.ndarray:
    vector = np.asarray(start)
    is_vector = vector.ndim == 1 and len(vector) and vector.dtype.kind in "fiu"
    if not (is_vector and np.isfinite(vector).all()):
        raise InputError(
            f"start must be a vector of finite numbers, one a variable; not {start!r}."
        )
    if not (isinstance(radius, Real) and 0 < float(radius) < math.inf):
        raise InputError(f"radius must be one positive number, not {radius!r}.")
    return vector.astype(float)


class _End(NamedTuple):
    """Where a search ended."""

    kind: Kind
    x: np.ndarray
    cost: float
    evaluations: int


@dataclass
class _Searches:
    """The searches of one call of `minimize`: which comes next, and whether they agree."""

    tally: Tally
    start: np.ndarray
    popsize: int
    polish: bool
    votes: int
    rng: np.random.Generator
    ends: list[_End] = field(default_factory=list)  # but no scout's, which is not independent
    level: float = -math.inf  # a search that ends at or below this agrees with the record

    def run(self) -> tuple[bool, str]:
        """Search until there is a verdict: whether it converged, and why it stopped."""
        tally = self.tally
        tally(self.start[None])
        schedule = self._schedule()
        while True:
            next(schedule)
            agreeing = [end.x for end in self.ends if end.cost <= self.level]
            if len(agreeing) >= self.votes:
                in_one_place = np.ptp(agreeing, axis=0).max() < SAME_PLACE * tally.radius
                if in_one_place or len(agreeing) >= 2 * self.votes:
                    where = "" if in_one_place else ", which they reach in different places"
                    return True, f"{len(agreeing)} independent searches agree on the minimum{where}"
            if np.abs(tally.record_x - self.start).max() > tally.radius / RESOLUTION:
                return False, "the cost falls without bound"
            if tally.record == math.inf and len(self.ends) >= self.votes:
                return False, "the cost is infinite wherever it was tried"

    def rivals(self) -> np.ndarray | None:
        """Where the best independent searches ended, if there were two or more."""
        best = sorted(self.ends, key=lambda end: end.cost)[: self.votes]
        return np.array([end.x for end in best]) if len(best) > 1 else None

    def _schedule(self) -> Iterator[_End]:
        """Run one search after another, without end."""
        # A smooth cost with one minimum needs nothing but these.
        while all(end.cost <= self.level for end in self.ends):
            yield self._search("quick", self.popsize)

        # Then the population doubles. Small searches in between get as many evaluations again.
        popsize, credit = self.popsize, 0
        while True:
            yield (wide := self._search("wide", popsize))
            credit += wide.evaluations
            while credit > 0 and (kind := self._promising()):
                yield (small := self._search(kind, self.popsize))
                credit -= small.evaluations
            affordable = popsize * self.tally.left // wide.evaluations
            popsize = max(self.popsize, min(2 * popsize, affordable, MAX_POPSIZE))

    def _promising(self) -> Kind | None:
        """The kind of small search that suits the cost, by what the searches so far have found."""
        wide = [end.cost for end in self.ends if end.kind == "wide"]
        hopping = [end.cost for end in self.ends if end.kind == "hopping"]
        if not hopping or min(hopping) < max(wide):
            return "hopping"
        has_many_minima = len(wide) > 1 and max(wide) > self.level
        return "scouting" if has_many_minima else None

    def _search(self, kind: Kind, popsize: int) -> _End:
        tally, rng, variables = self.tally, self.rng, len(self.start)
        radius, left_before, record_before = tally.radius, tally.left, tally.record
        tally.least = math.inf
        centre = self.start + INNER * radius * rng.uniform(-1, 1, variables)
        generations = 100 + 10 * variables

        if kind == "quick":
            grid = Grid(centre, WIDE_GRID * radius, popsize, turns=False)
            generations = QUICK_GENERATIONS if self.polish else generations
        elif kind == "wide":
            grid = Grid(centre, WIDE_GRID * radius, popsize)
            # Time enough to learn the shape of a valley, whose entries go as variables².
            generations += int(50 * (variables + 3) ** 2 / math.sqrt(CHILDREN * popsize))
        elif kind == "hopping":
            hop(tally, centre, rng)
            grid = Grid(tally.x, AFTER_HOPS * radius, popsize)
        else:
            centre = tally.record_x if rng.random() < NEAR_RECORD else centre
            size = math.exp(rng.uniform(*np.log(SCOUTING)))
            grid = Grid(centre, size * radius, max(2, popsize // 2))
        if close_in(tally, grid, generations, rng) and self.polish:
            descend(tally, grid)

        end = _End(kind, tally.x, tally.least, left_before - tally.left)
        if kind != "scouting":
            self.ends.append(end)
        if tally.record < record_before or len(self.ends) == 1:
            self.level = self._agreement_level()
        return end

    def _agreement_level(self) -> float:
        """The highest cost that cannot be told from the record.

        A share of the record means nothing where that is zero, so its point is also nudged. Taking a
        quartile of the changes leaves out walls, and the cap keeps noise from passing for agreement.
        """
        tally, record = self.tally, self.tally.record
        if record == math.inf:
            return -math.inf
        steps = NUDGE * tally.radius * np.eye(len(self.start))
        changes = np.abs(tally(tally.record_x + np.vstack([steps, -steps])) - record)
        changes = np.sort(changes[(changes > 0) & (changes < 100 * NUDGE * tally.span)])
        nudged = float(changes[len(changes) // 4]) if len(changes) else 0.0
        return record + max(AGREEMENT * tally.tolerance(record), nudged)
