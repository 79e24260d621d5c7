"""What a cleaning gives back."""

import pickle
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import ga, harmonics
from ..errors import InputError
from ..parallel import cached_property
from ..sky.sky import Sky
from ..sky.units import map_in_uk
from .calibration import Domain, Guard
from .choices import Choices
from .costs import LostFunction
from .layout import CellReport, Layout
from .probe import probed_pixels
from .solvers import Analytic, solver_for
from .transfer import transfer


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The weights that a recipe found on a sky, and the clean sky that they give."""

    sky: Sky
    recipe: Choices  # a `Recipe`
    domain: Domain
    guard: Guard
    restraint: float  # the ε that was used against calibration errors; 0 for the exact minimum
    gain_errors: np.ndarray | None  # as measured, if they had to be nulled to keep the CMB
    outcomes: tuple[ga.Outcome, ...]  # of each cell's search
    weights: Any  # ([bins,] [regions,] bands); with needlets, (bands, pixels) for each scale
    cost: float  # as reached, with any penalty: summed over bins, averaged over regions by area

    # The clean sky

    @cached_property
    def modes(self) -> np.ndarray:
        return self.combine(self.sky.modes)

    @cached_property
    def map(self) -> np.ndarray:
        """The clean map: µK_CMB, RING, full sky, at the sky's resolution."""
        return self.sky.resolution.to_maps(self.modes)

    @cached_property
    def alm(self) -> np.ndarray:
        """Its a_ℓm in µK, in healpy's order, with the beam and pixel window removed."""
        return harmonics.to_alm(self.modes)

    @cached_property
    def cl(self) -> np.ndarray:
        """The full-sky C_ℓ in µK², from ℓ = 0, with the beam and pixel window removed."""
        return harmonics.spectrum(self.modes)

    def combine(self, modes: np.ndarray) -> np.ndarray:
        """Combine other modes of the same bands, (bands, modes), as the sky's were."""
        return self.domain.combine(self.weights, modes) / self.transfer[self.sky.resolution.ells]

    @cached_property
    def transfer(self) -> np.ndarray:
        """What the weighted sum is divided by at each ℓ, to give back the CMB that the fit removed.

        That is much only for needlets in polarisation. Elsewhere this is 1.
        """
        if not self.is_restored:
            return np.ones(self.sky.resolution.lmax + 1)
        where = probed_pixels(self.layout.mask, self.sky.resolution.nside)
        return transfer(self.domain, self.restraint, where)

    @property
    def is_restored(self) -> bool:
        return self.sky.field != "T" and self.domain.has_needlets

    def apply(self, other: Sky | ArrayLike) -> np.ndarray:
        """Combine other maps of the same bands, such as noise or a half mission, with these weights.

        `other` is a `Sky`, or an array like `sky.maps` that is already at the same resolution.
        """
        sky, resolution = self.sky, self.sky.resolution
        if isinstance(other, Sky):
            same_bands = np.array_equal(other.freqs_ghz, sky.freqs_ghz, equal_nan=True)
            if other.resolution != resolution or not same_bands:
                raise InputError(
                    f"The bands, their order and the resolution must be those of {sky}."
                )
            return resolution.to_maps(self.combine(other.modes))
        maps = map_in_uk(other)
        shape = (len(sky.names), resolution.npix)
        if maps.shape != shape or harmonics.is_missing(maps).any():
            raise InputError(
                f"Expected whole maps of shape {shape}, without NaN or UNSEEN; got shape "
                f"{maps.shape}. Prepare other maps with Sky.from_maps, and pass that."
            )
        if not (self.domain.has_needlets or self.layout.shape):
            return np.asarray(self.weights @ maps)
        return resolution.to_maps(self.combine(resolution.to_modes(maps)))

    # How good it is

    @cached_property
    def cmb_response(self) -> float:
        """The measured share of the CMB that the map keeps, or NaN if the data cannot tell."""
        if self.sky.field == "T":  # measured on the fitted modes, with some of that loss in it
            return float(np.minimum(self.gain_response, 1 - self._chance_loss()))
        return self.gain_response * (1 if self.is_restored else 1 - self._chance_loss())

    @cached_property
    def gain_response(self) -> float:
        """The share of the CMB that gain errors leave, without the loss to chance."""
        errors = self.gain_errors
        if errors is None and (self.restraint or self.recipe.restraint != "auto"):
            errors = self.guard.harmful_errors(self.domain)  # which were not nulled
        return self.guard.response(self.weights, self.domain, errors)

    def _chance_loss(self) -> float:
        modes = np.array([(cell.bin[1] + 1) ** 2 - cell.bin[0] ** 2 for cell in self.cells], float)
        if self.layout.regions is not None:
            modes *= self.layout.regions.mean(axis=1)[[cell.region or 0 for cell in self.cells]]
        power = -float(np.average([cell.expected_bias for cell in self.cells], weights=modes))
        # One set of weights is a projection, which takes as much of the amplitude as of the power.
        return power / 2 if self.domain.has_needlets else power

    @property
    def reduced_variance(self) -> float:
        """σ² of the clean map (Eq. 17). A pure CMB would give about the number of modes."""
        return float(np.square(self.modes / self.sky.cmb_sigma).sum())

    @cached_property
    def cells(self) -> tuple[CellReport, ...]:
        """How well each cell, or each needlet scale, constrains its weights."""
        return self.domain.reports(self.restraint)

    # How it was found

    @property
    def evaluations(self) -> int:
        return sum(outcome.evaluations for outcome in self.outcomes)

    @property
    def converged(self) -> bool:
        """Whether the minimum is exact, or independent searches agree on it."""
        return all(outcome.converged for outcome in self.outcomes)

    @property
    def stop_reason(self) -> str:
        """Why the search stopped, in each cell that has a reason of its own."""
        reasons = dict.fromkeys(outcome.reason for outcome in self.outcomes)
        return "; ".join(reasons) or Analytic.reason

    @cached_property
    def spread_uk(self) -> float | None:
        """The rms from this map to the farthest that an independent search ended on, if any did."""
        distances = []
        for outcome, cell in zip(self.outcomes, self.layout.cells, strict=False):
            if outcome.rivals is not None and len(outcome.rivals):
                steps = (outcome.rivals - outcome.x) @ self.sky.modes
                maps = self.sky.resolution.to_maps(steps * cell.selected)
                distances.append(
                    np.average(maps**2, axis=1, weights=cell.pixel_weight).max() ** 0.5
                )
        return float(max(distances)) if distances else None

    @property
    def trace(self) -> ga.Trace | None:
        """Every population of the paper's GA, if asked for. Its x holds the weights."""
        return self.outcomes[0].trace if self.outcomes else None

    # What made it

    @property
    def layout(self) -> Layout:
        return self.recipe.layout(self.sky.resolution)

    @property
    def solver(self) -> str:
        return Analytic.name if self.domain.has_needlets else solver_for(self.recipe.solver).name

    @property
    def cost_name(self) -> str:
        return self.recipe.cost_name

    @property
    def seed(self) -> int:
        return self.recipe.seed

    @property
    def p_mut(self) -> float | None:
        return getattr(self.recipe.solver, "p_mut", None)

    def __getstate__(self) -> dict[str, Any]:
        """A result is worth keeping even if a function of its recipe, such as a lambda, cannot be."""
        recipe = self.recipe
        try:
            pickle.dumps((recipe.cost, recipe.solver))
        except (pickle.PicklingError, AttributeError, TypeError):
            terms: dict[Any, float] = {
                LostFunction(t) if callable(t) else t: k for t, k in recipe.terms.items()
            }
            lost = {k: LostFunction(f) for k, f in getattr(recipe.solver, "operators", {}).items()}
            recipe = replace(recipe, cost=terms, solver=solver_for(recipe.solver, lost))
        return vars(self) | {"recipe": recipe}

    def __repr__(self) -> str:
        return (
            f"<Result: {self.cost_name} = {self.cost:.8g} by {self.solver}, "
            f"{self.evaluations:,} evaluations, converged={self.converged}; {self.sky.label}>"
        )
