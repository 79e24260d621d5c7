"""One needlet scale: the bands seen through one window, and their weights."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from .. import harmonics
from ..errors import AMPLE_MODES_PER_WEIGHT, InputError, naming
from ..parallel import cached_property, check_cancelled
from ..sky.sky import Sky
from .layout import Bin, CellReport, Layout, effective_modes
from .local_fit import TILE_NSIDES, LocalFit, interpolate, weighted_sum
from .space import best_weights, compress, whitened_space
from .variances import Filtered, shrinkage_prior

ELL_PER_NSIDE = 2.4  # above the usual 2: only a small correction passes through the pixels
ZONE_NSIDE = 64  # of the finest grid on which the weights of zones are blended
EDGE_DEG_TIMES_ELL = 1000  # a region's edge is blurred over three of the window's shortest waves
RIM_DEG_TIMES_NSIDE = 400  # and the cut's over about seven pixels of that grid
RIM_SHARPNESS = 8  # a power, so that a pixel with a tenth of the cut near it mostly belongs to it
CUT = 0.1  # a pixel lies in the cut if its mask is under this share of the greatest
LEAST_SHARE = 0.003  # a region's blurred edge ends here, so that most tiles are no work for it
EVERYWHERE = np.ones(12)


class Zone(NamedTuple):
    """A part of the sky with weights of its own."""

    share: np.ndarray  # of each pixel's weights
    region: np.ndarray  # how much each pixel counts in their fit
    mask: np.ndarray  # and a further factor on that


class ScaleFit(NamedTuple):
    weights: np.ndarray  # (bands, pixels)
    cost: float
    reports: list[CellReport]


@dataclass(frozen=True, eq=False)
class Scale:
    """Transforms and covariances are made on first use, and kept for the next `solve`."""

    sky: Sky
    window: np.ndarray  # from ℓ = 0
    layout: Layout
    terms: Mapping[Any, float]
    constraints: np.ndarray
    patch_modes: float

    def __str__(self) -> str:
        return "The needlet scale ℓ = {} to {}".format(*self.bin)

    @cached_property
    def bin(self) -> Bin:
        first, last = np.flatnonzero(self.window)[[0, -1]]
        return int(first), int(last)

    @property
    def nside(self) -> int:
        """The coarsest that holds the window."""
        nside = TILE_NSIDES[0]
        while ELL_PER_NSIDE * nside < self.bin[1]:
            nside *= 2
        return nside

    @property
    def bands(self) -> np.ndarray:
        """Whether each band resolves the whole window. The others have no weight."""
        return self.sky.reach >= self.bin[1]

    def on(self, sky: Sky) -> "Scale":
        return replace(self, sky=sky)

    def solve(self, restraint: float) -> ScaleFit:
        """Each zone's weights, blended into one map for each band."""
        check_cancelled()
        restrained = np.diag(restraint * self.sky.cmb_sed[self.bands])
        solutions = [fit.solve(np.hstack([prior, restrained])) for fit, prior in self._fits]

        blended = solutions[0].weights
        if len(solutions) > 1:
            blended = np.zeros((len(self._zones[0].share), self.bands.sum()))
            for zone, found in zip(self._zones, solutions, strict=True):
                inside = np.flatnonzero(zone.share)
                fine = interpolate(found.weights, harmonics.nside_of(zone.share))
                blended[inside] += zone.share[inside, None] * fine[inside]
        weights = np.zeros((len(self.bands), len(blended)))
        weights[self.bands] = blended.T

        # The zones of the cut come last, and count in neither the reports nor the cost.
        kept = list(zip(self.layout.cells, self._fits, solutions, strict=False))
        reports = [
            CellReport(self.bin, cell.region, len(fit.basis) - 1, fit.mode_count, float(found.bias))
            for cell, (fit, _), found in kept
        ]
        variance = self.layout.total([found.variance for *_, found in kept])
        return ScaleFit(weights, variance * _sum_over_modes(self._cmb_power), reports)

    def combine(self, weights: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """This scale's part of the clean modes."""
        # The mean weights act on the modes. The rest sums to zero over the bands, so the CMB is
        # kept exactly, whatever error the pixels bring.
        mean = weights.mean(axis=1)
        maps = self._maps if modes is self.sky.modes else self._filtered_maps(modes, self._whiten)
        rest = weighted_sum((weights - mean[:, None])[self.bands], maps)
        rest = harmonics.analyse(rest, self.bin[1], tolerance=1)
        rest = harmonics.resize(rest, self.sky.resolution.lmax)

        window = self.window[self.sky.resolution.ells]
        return window * (window * (mean @ modes) + rest * self.sky.cmb_sigma / self._unit)

    # The maps

    @cached_property
    def _unit(self) -> float:
        return np.sqrt(4 * np.pi / _sum_over_modes(self.window**2))

    @cached_property
    def _whiten(self) -> np.ndarray:
        """Eq. 17's weighting within the window, for each ℓ. It gives the CMB a variance of 1."""
        return self._unit * self.window / np.sqrt(self._theory)

    @property
    def _theory(self) -> np.ndarray:
        return np.concatenate([[1, 1], self.sky.theory_cl[2:]])

    def _filtered(self, modes: np.ndarray, response: np.ndarray) -> np.ndarray:
        """The modes of the bands that take part, times `response`, up to the window's last ℓ."""
        ells = self.sky.resolution.ells
        inside = np.flatnonzero(ells <= self.bin[1])
        filtered = modes[np.ix_(self.bands, inside)]
        filtered *= response[ells[inside]]
        return filtered

    def _filtered_maps(self, modes: np.ndarray, response: np.ndarray) -> np.ndarray:
        return harmonics.synthesise(self._filtered(modes, response), self.nside)

    @cached_property
    def _maps(self) -> np.ndarray:
        return self._filtered_maps(self.sky.modes, self._whiten)

    # The fit

    @cached_property
    def _cmb_power(self) -> np.ndarray:
        """What a CMB mode of each ℓ adds to the cost. A sum of variances is one variance."""
        sky, power = self.sky, np.zeros(len(self.window))
        for name, factor in self.terms.items():
            response = Filtered(sky, name, np.array(True)).filter
            power += factor * harmonics.spectrum(response * sky.cmb_sigma)
        return power * self.window**2

    @cached_property
    def _zones(self) -> list[Zone]:
        """The regions, and then their parts in the mask's cut."""
        regions, mask = self.layout.regions, self.layout.mask
        nside = min(self.nside, ZONE_NSIDE)
        shares = np.ones((1, 12 * nside**2))
        if regions is not None:
            # Weights must be fitted on all the foregrounds that the window spreads to their pixels.
            shares = _blurred(regions, nside, EDGE_DEG_TIMES_ELL / min(self.bin[1], 4 * nside))
            shares[shares < LEAST_SHARE] = 0
            shares /= shares.sum(axis=0)
        if mask is None:
            return [Zone(share, share, EVERYWHERE) for share in shares]

        # Weights that never saw the cut would leave its foregrounds whole, and the window would
        # spread them over the sky. So the cut and its rim have weights that are fitted unmasked.
        # Beyond a survey's edge there are no foregrounds to see.
        observed = np.asarray(self.sky.within(np.ones(len(mask))))
        cut = mask / mask.max() < CUT * observed / observed.max()
        kept = (1 - _blurred(cut, nside, RIM_DEG_TIMES_NSIDE / nside)) ** RIM_SHARPNESS
        zones = [Zone(share * kept, share, mask) for share in shares]
        return zones + [Zone(share * (1 - kept), share, observed) for share in shares if cut.any()]

    @cached_property
    def _fits(self) -> list[tuple[LocalFit, np.ndarray]]:
        """For each zone, its covariances and the root of its prior."""
        power = self._cmb_power
        response = np.sqrt(4 * np.pi * power / _sum_over_modes(power) / self._theory)
        plain = "variance" in self.terms
        maps = self._filtered_maps(self.sky.modes, response) if plain else self._maps

        design = compress(self._filtered(self.sky.modes, response)) / np.sqrt(4 * np.pi)
        with naming(f"{self}, which {self.bands.sum()} of the bands resolve"):
            if not self.sky.cmb_sed[self.bands].any():
                raise InputError("None of them holds the CMB. Lower lmax.")
            space = whitened_space(design, self.constraints[:, self.bands])
        basis = np.vstack([best_weights(design, space), space.axes])

        fits, modes = [], effective_modes(power)
        for zone in self._zones:
            kept = harmonics.regrade(zone.mask, self.nside)
            u = kept * harmonics.regrade(zone.region, self.nside)
            if modes * harmonics.sky_fraction(u) < AMPLE_MODES_PER_WEIGHT * len(space.axes):
                u = kept  # the region is too small for this scale, so only patches refine it
            u /= u.max()
            fit = LocalFit(basis, maps, u, zone.region, modes, self.patch_modes)
            fits.append((fit, self._prior(u)))
        return fits

    def _prior(self, u: np.ndarray) -> np.ndarray:
        """The root of the penalty of `shrunk_variance`, where the CMB has unit variance."""
        if "shrunk_variance" not in self.terms:
            return np.empty((self.bands.sum(), 0))
        modes = effective_modes(self.window**2) * harmonics.sky_fraction(u)
        data = self._maps * np.sqrt(modes * u / u.sum())
        weight = modes * self.window**2 / _sum_over_modes(self.window**2)
        root = shrinkage_prior(self.sky, self.bands, data, weight, self.constraints[:, self.bands])
        share = (
            self.terms["shrunk_variance"]
            * _sum_over_modes(self.window**2)
            / _sum_over_modes(self._cmb_power)
        )
        return root * np.sqrt(share / modes)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the maps and covariances, which outweigh the sky."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _sum_over_modes(power: np.ndarray) -> Any:
    """The sum over ℓ and m of a function of ℓ."""
    return power @ (2 * np.arange(power.shape[-1]) + 1)


def _blurred(shares: np.ndarray, nside: int, fwhm_deg: float) -> np.ndarray:
    return harmonics.smooth(harmonics.regrade(shares, nside), fwhm_deg).clip(0, 1)
