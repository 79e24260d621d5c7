"""The three variances, which are quadratic in the weights: the cost is wᵀAw (Eq. 12).

A is never formed, since its condition number reaches 1e13. The code holds a square root of it,
a matrix `root` with A = root @ root.T, so that the cost is |w @ root|².

`shrunk_variance` adds a prior on the weights, as strong as the data say it should be.
SS-ILC fits one CMB mode by chance for each free weight, even along combinations of bands that hold
nothing but noise. Good weights do two things that can be known beforehand: they keep the noise low,
and they nearly null the usual Galactic spectra. The penalty is

    wᵀNw / α  +  Σ_j (w·g_j)² / γ,

with N the noise's share of the matrix A and g_j those spectra. Each g_j has the largest amplitude
that A leaves room for, so a spectrum that is not in the data carries no weight. α and γ come from
the marginal likelihood. Along a direction where the penalty has e times the curvature of σ², the
step from the prior's best weights to SS-ILC's shrinks by 1 / (1 + e).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .. import harmonics
from ..errors import InputError
from ..galaxy import seds
from ..galaxy.seds import cmb_per_rj
from ..parallel import cached_property
from ..sky.sky import Sky
from .layout import Cell
from .space import NULL, Space, band_sizes, best_weights, compress, whitened_space

VARIANCES = ("variance", "reduced_variance", "shrunk_variance")
LOG_ALPHA = np.log(np.geomspace(1e-2, 1e2, 9))
LOG_GAMMA = np.log(np.geomspace(1e-2, 1e4, 7))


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


class Variance:
    """A weighted sum of variances in one cell."""

    def __init__(
        self, cell: Cell, factors: Mapping[Filtered, float], constraints: np.ndarray
    ) -> None:
        self.cell, self.terms, self.constraints = cell, factors, constraints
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
                penalty = shrinkage_prior(sky, every_band, root * unit, weight, constraints)
                prior.append(np.sqrt(factor) * penalty / unit)
            cmb_cost += factor * np.square(filtered.filter * sky.cmb_sigma)
        self.data, self.prior = (
            np.hstack(data),
            np.hstack(prior),
        )  # the roots of A and of the penalty
        self.cmb_cost = cmb_cost.sum()  # what a pure CMB is expected to cost

    def root(self, restraint: float) -> np.ndarray:
        """The square root of the whole cost.

        `restraint`, ε, costs as much as noise of ε times the CMB in each band would.
        """
        penalty = np.diag(restraint * self.constraints[0] * np.sqrt(self.cmb_cost))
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
        return float(-lost / self.cmb_cost)


def shrinkage_prior(
    sky: Sky, bands: np.ndarray, data: np.ndarray, weight: np.ndarray, constraints: np.ndarray
) -> np.ndarray:
    """A matrix P such that |w @ P|² is the penalty to add to |w @ data|², for the chosen `bands`.

    That is σ² summed over independent modes, of which the fit has `weight` times those of each ℓ.
    """
    if sky.noise_cl is None:
        raise InputError("shrunk_variance needs the noise: give depth_uk_arcmin or noise_cl.")
    count = (2 * np.arange(len(weight)) + 1) * weight
    noise = np.sqrt(sky.noise_cl[bands, 2:] @ (count[2:] / sky.theory_cl[2:]))
    data = compress(data)
    # How much of a spectrum a template holds is unknown, so with one the noise is the whole prior.
    spectra = data[:, :0]
    if not sky.is_template[bands].any():
        spectra = _at_most_in(data, _galactic_spectra(*sky.freqs_ghz[bands]))

    space = whitened_space(data, constraints)
    fitted = best_weights(data, space)
    log_alpha, log_gamma = (grid.ravel() for grid in np.meshgrid(LOG_ALPHA, LOG_GAMMA))

    def root(log_a: np.ndarray, log_g: np.ndarray) -> np.ndarray:
        parts = (
            np.multiply.outer(np.exp(-log_a / 2), np.diag(noise)),
            np.multiply.outer(np.exp(-log_g / 2), spectra),
        )
        return np.concatenate(parts, axis=-1)

    # Along its own axes, a prior of curvature e expects SS-ILC's step to have variance 1 + 1/e.
    priors = root(log_alpha, log_gamma)
    _, steepness, turn = np.linalg.svd(space.axes @ priors, full_matrices=False)
    curvature = np.maximum(steepness**2, 1e-30)
    pull = np.einsum("gkp,gp->gk", turn, fitted @ priors)  # the step, times √e
    log_evidence = -0.5 * (np.log1p(1 / curvature) + pull**2 / (1 + curvature)).sum(axis=1)
    posterior = np.exp(log_evidence - log_evidence.max())
    posterior /= posterior.sum()
    return root(posterior @ log_alpha, posterior @ log_gamma)


@lru_cache
def _galactic_spectra(*freqs_ghz: float) -> np.ndarray:
    """(bands, spectra) in K_CMB, over the published range of each component's parameters."""
    freqs = np.array(freqs_ghz)
    rj = [
        seds.dust_rj(freqs, beta, kelvin) for beta in (1.45, 1.55, 1.65) for kelvin in (17, 20, 24)
    ]
    rj += [(freqs / 30) ** beta for beta in (-3.2, -3.0, -2.8, seds.FREE_FREE_BETA)]
    rj += [seds.spinning_dust_rj(freqs, peak) for peak in (18, 21, 24)]
    return (np.array(rj) * [cmb_per_rj(freq) for freq in freqs]).T


def _at_most_in(data: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Scale each spectrum g to gᵀA⁻¹g = 1: any brighter, and A - ggᵀ would not be a covariance."""
    floor = np.diag(NULL * band_sizes(data))
    root = compress(np.hstack([data, floor]))
    return spectra / np.linalg.norm(np.linalg.solve(root, spectra), axis=0)
