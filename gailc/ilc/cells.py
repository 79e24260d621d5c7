"""The paper's way to split a sky: one set of weights in each cell, and so one problem for a solver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import ga
from ..errors import MODES_PER_WEIGHT, InputError
from ..sky.sky import Sky
from .costs import Term
from .layout import Bin, Cell, CellReport, Fit, Layout, Pixels
from .map_costs import ignores_size, pixel_cost, starting_variance
from .space import Space, best_weights, whitened_space
from .variances import VARIANCES, Filtered, Variance


@dataclass(frozen=True, eq=False)
class Problem:
    """One cell's cost as a function of a batch of weight vectors, and the weights it allows."""

    cost: ga.Cost
    constraints: np.ndarray  # constraints @ w = (1, 0, …)
    space: Space  # whitened by the cost's quadratic part, or else by the variance
    quadratic_best: np.ndarray  # the weights that minimise that part
    quadratic_least: float  # and its value there
    cell: Cell
    ignores_size: bool = False  # moments alone, which amplified noise would satisfy

    @property
    def is_quadratic(self) -> bool:
        return isinstance(self.cost, ga.Quadratic)


def _sum_of_terms(terms: list[tuple[float, ga.Cost]], weights: np.ndarray) -> np.ndarray:
    return np.sum([factor * term(weights) for factor, term in terms], axis=0)


class CellDomain:
    """One set of weights in each cell. `NeedletDomain` is the other way to split a sky."""

    has_needlets = False

    def __init__(
        self, sky: Sky, layout: Layout, terms: Mapping[Term, float], constraints: np.ndarray
    ) -> None:
        self.sky, self.layout = sky, layout
        factors: dict[Any, float] = {
            term: factor for term, factor in terms.items() if term in VARIANCES
        }
        factors = factors or {starting_variance(terms): 1.0}  # any other cost starts from one
        # The same cells and variances on another sky.
        self.on = partial(CellDomain, layout=layout, terms=factors, constraints=constraints)
        filtered: dict[object, dict[Filtered, float]] = {}
        self.variances = []
        for cell in layout.cells:
            # A band that does not resolve the whole bin gets no weight in it.
            unresolved = np.eye(len(sky.names))[sky.reach < cell.bin[1]]
            rows = np.vstack([constraints, unresolved])
            _check_modes(cell, free=len(sky.names) - len(rows))
            if cell.bin not in filtered:
                filtered[cell.bin] = {
                    Filtered(sky, name, cell.selected): k for name, k in factors.items()
                }
            self.variances.append(Variance(cell, filtered[cell.bin], rows))
        self._quadratics: dict[float, list[Problem]] = {}

    def quadratics(self, restraint: float) -> list[Problem]:
        """Each cell's problem with its variances alone."""
        if restraint not in self._quadratics:
            self._quadratics[restraint] = [_quadratic(one, restraint) for one in self.variances]
        return self._quadratics[restraint]

    def solve(self, restraint: float, outcomes: Sequence[ga.Outcome] = ()) -> Fit:
        """From each cell's search, or else the exact minimum of the variances."""
        ends = [(outcome.x, outcome.cost) for outcome in outcomes]
        ends = ends or [
            (one.quadratic_best, one.quadratic_least) for one in self.quadratics(restraint)
        ]
        weights, costs = zip(*ends, strict=True)
        return Fit(np.reshape(weights, (*self.layout.shape, -1)), self.layout.total(costs))

    @property
    def parts(self) -> tuple["CellDomain"]:
        """Those that are fitted apart, and whose clean modes add up."""
        return (self,)

    def combine(self, weights: np.ndarray, modes: np.ndarray) -> np.ndarray:
        return self.layout.combine(weights, modes)

    def mean_weights(self, weights: np.ndarray, pixels: Pixels) -> dict[Bin, np.ndarray]:
        """Each bin's weights, averaged over these pixels."""
        bins = self.layout.all_bins
        by_cell = weights.reshape(len(bins), -1, len(self.sky.names))
        return dict(zip(bins, self.layout.shares(pixels) @ by_cell, strict=True))

    def problems(self, terms: Mapping[Term, float], restraint: float) -> list[Problem]:
        """Each cell's problem with the whole cost."""
        if all(term in VARIANCES for term in terms):
            return self.quadratics(restraint)
        problems = []
        for quadratic, variance in zip(self.quadratics(restraint), self.variances, strict=True):
            if restraint and len(quadratic.space.axes):
                pinned = _same_response(quadratic, self.sky.cmb_sed)
                quadratic = _quadratic(variance, restraint, pinned)
            parts = [(1.0, quadratic.cost)] if any(term in VARIANCES for term in terms) else []
            for term, factor in terms.items():
                if term not in VARIANCES:
                    parts.append((factor, pixel_cost(term, self.sky, quadratic.cell)))
            problems.append(
                replace(
                    quadratic, cost=partial(_sum_of_terms, parts), ignores_size=ignores_size(terms)
                )
            )
        return problems

    def reports(self, restraint: float) -> tuple[CellReport, ...]:
        reports = []
        for quadratic, variance in zip(self.quadratics(restraint), self.variances, strict=True):
            cell, free = quadratic.cell, len(quadratic.space.axes)
            bias = variance.expected_bias(quadratic.space)
            reports.append(CellReport(cell.bin, cell.region, free, cell.effective_modes, bias))
        return tuple(reports)


def _quadratic(variance: Variance, restraint: float, *nulled: np.ndarray) -> Problem:
    root, constraints = variance.root(restraint), np.vstack([variance.constraints, *nulled])
    space = whitened_space(root, constraints)
    best = best_weights(root, space)
    cost = ga.Quadratic.of(root.T, np.zeros(root.shape[1]))
    return Problem(cost, constraints, space, best, float(cost(best)), variance.cell)


def _same_response(quadratic: Problem, cmb_sed: np.ndarray) -> np.ndarray:
    """A constraint that keeps any cost from cancelling more CMB than the restrained weights do.

    Those weights, v, minimise wᵀAw + ε²|w|². So a step u away from them changes the map by
    something whose product with v's map is -ε² u·v. With u·v = 0 it holds none of that map's CMB.
    """
    v = quadratic.quadratic_best * cmb_sed
    return np.asarray(v - (v @ v) * cmb_sed)


def _check_modes(cell: Cell, free: int) -> None:
    if cell.effective_modes < MODES_PER_WEIGHT * free:
        raise InputError(
            f"The cell {cell} has {cell.effective_modes:.0f} effective modes for {free} free weights. "
            f"With under {MODES_PER_WEIGHT} a weight the fit removes the CMB itself: widen the bin, "
            "region or mask, or use fewer bands. Each region must overlap any footprint."
        )
