"""The three variances, which are quadratic in the weights: the cost is wᵀAw (Eq. 12).

A is never formed, since its condition number reaches 1e13. The code holds a square root of it,
a matrix `root` with A = root @ root.T, so that the cost is |w @ root|².
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..parallel import cached_property
from ..sky.sky import Sky
from . import shrinkage
from .cells import Cell
from .space import Space, compress

VARIANCES = ("variance", "reduced_variance", "shrunk_variance")


@dataclass(frozen=True, eq=False)
class Filtered:
    """The bands in one bin, as one variance weighs their modes. All its regions share it."""

    sky: Sky
    name: str
    selected: np.ndarray

    @cached_property
    def filter(self) -> np.ndarray:
        if self.name == "variance":
            # The plain ILC of Eq. 10: the variance of the map itself, beam and all.
            return self.selected * self.sky.resolution.window / np.sqrt(4 * np.pi)
        # Eq. 17: each mode counts in units of its theoretical rms. Any mask comes after this.
        return self.selected / self.sky.cmb_sigma

    @cached_property
    def _in_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The filtered bands are `mixing @ maps`, where the maps are orthonormal on the full sky."""
        basis, triangle = np.linalg.qr((self.sky.modes * self.filter).T)
        return triangle.T, harmonics.synthesise(basis.T * self.selected, self.sky.resolution.nside)

    def root(self, cell: Cell) -> np.ndarray:
        """The square root of A in one cell."""
        if cell.pixel_weight is None:
            # Eq. 15: on the full sky A is a sum over modes, and no pixel is needed.
            return compress(self.sky.modes * self.filter)
        # Eq. 13: the same as a weighted sum over pixels.
        mixing, maps = self._in_pixels
        weighted = maps * cell.pixel_weight
        covariance = weighted @ maps.T
        if self.name == "variance":
            mean = weighted.sum(axis=1)
            covariance -= np.outer(mean, mean)
        strength, directions = np.linalg.eigh(4 * np.pi * covariance)
        return mixing @ (directions * np.sqrt(strength.clip(0)))

    def overlap(self, cell: Cell, weights: np.ndarray) -> np.ndarray:
        """For each row of weights, the product in this cell of its map with each mode of the CMB."""
        if cell.pixel_weight is None:
            modes = weights @ self.sky.modes * self.filter
        else:
            mixing, maps = self._in_pixels
            combined = weights @ mixing @ maps
            if self.name == "variance":
                combined -= (combined @ cell.pixel_weight)[:, None]
            modes = harmonics.adjoint(
                4 * np.pi * cell.pixel_weight * combined, cell.resolution.lmax
            )
        return modes * self.filter * self.sky.cmb_sigma


class Variance(NamedTuple):
    """A weighted sum of variances in one cell."""

    cell: Cell
    terms: Mapping[Filtered, float]
    data: np.ndarray  # the square root of A
    prior: np.ndarray  # and of the penalty of `shrunk_variance`
    cmb_cost: np.ndarray  # what a pure CMB is expected to cost in each mode

    @classmethod
    def of(
        cls, cell: Cell, factors: Mapping[Filtered, float], constraints: np.ndarray
    ) -> "Variance":
        data, prior = [], [np.empty((constraints.shape[1], 0))]
        cmb_cost = np.zeros(len(cell.selected))
        for filtered, factor in factors.items():
            sky, root = filtered.sky, filtered.root(cell)
            data.append(np.sqrt(factor) * root)
            if filtered.name == "shrunk_variance":
                # In these units the CMB has unit variance along every direction.
                unit = np.sqrt(cell.sky_fraction)
                weight = unit**2 * harmonics.spectrum(1.0 * cell.selected)
                every_band = np.ones(len(sky.names), bool)
                penalty = shrinkage.prior(sky, every_band, root * unit, weight, constraints)
                prior.append(np.sqrt(factor) * penalty / unit)
            cmb_cost += factor * np.square(filtered.filter * sky.cmb_sigma)
        return cls(cell, factors, np.hstack(data), np.hstack(prior), cmb_cost)

    def root(self, restraint: np.ndarray) -> np.ndarray:
        """The square root of the whole cost.

        `restraint` gives each band an ε. It costs as much as noise of ε times the CMB would.
        """
        penalty = np.diag(restraint * np.sqrt(self.cmb_cost.sum()))
        return compress(np.hstack([self.data, self.prior, penalty]))

    def expected_bias(self, space: Space) -> float:
        """The fit takes H s from the CMB s, with H = TᵀT for the CMB-free templates T.

        So it loses tr[(2H - H²) C] / tr C of the power: for SS-ILC, free weights over modes.
        """
        if not len(space.axes):
            return 0.0
        parts = [k * term.overlap(self.cell, space.axes) for term, k in self.terms.items()]
        overlap = np.sum(parts, axis=0)
        caught = overlap @ overlap.T
        templates = space.axes @ self.data
        lost = 2 * np.trace(caught) - np.trace(templates @ templates.T @ caught)
        return float(-lost / self.cmb_cost.sum())
