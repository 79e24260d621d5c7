"""The bands' covariance far from the Galaxy, and what it says of the CMB in any sum of them.

A gain belongs to a band, not to a field, so it is measured where the CMB is strongest: in T itself,
or in E for both E and B. A map is compared with a *reference*, whose weights cannot cancel the CMB.

The reference is restrained: it is fitted as if each band had noise of ε times the CMB. For E it is
fitted on B, which has E's noise and spectra of foregrounds, but hardly any CMB. B's covariance is
also taken from E's, which leaves the CMB without the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..sky.resolution import PAPER_LMAX
from ..sky.sky import Sky
from ..sky.theory import theory_cl
from .layout import Bin

HIGH_LATITUDE_DEG = 30.0  # bands are compared beyond it
SIGMAS = 4.0  # a smaller departure may be chance
# The scale of a mistake: a gain, a power or a response that is off by more is no calibration error.
GROSS = 0.1
MILD, STRONG = 0.1, 1.0  # restraints: the first forgives gain errors of 1%, the second of 10%
PLANE_RATIO = 5.0  # a foreground has at least this much more power on the whole sky than here
Nulled = Sequence[np.ndarray]  # each with a value for every band


class Measured(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True, eq=False)
class Probe:
    """Covariances in one range of ℓ, in units of the CMB's power by Planck's theory."""

    field: str  # "T" or "E"
    span: Bin
    cmb: np.ndarray  # 1 for each band, or 0 for a template
    bands: np.ndarray  # whether each resolves the range
    total: np.ndarray  # of the field
    null: np.ndarray  # of B, or zero for T
    whole_sky: np.ndarray  # of the field, plane and all
    mode_count: float  # the independent modes that `total` was measured on
    theory: float  # the CMB's power by the sky's own theory

    @classmethod
    def of(cls, sky: Sky, field: str, span: Bin, mask: np.ndarray | None) -> "Probe":
        first, last = span
        ells, nside = harmonics.ells(last), 16 if last <= PAPER_LMAX else 64
        pixels, count = probed_pixels(mask, nside), np.sum(ells >= first)
        whiten = (ells >= first) / np.sqrt(theory_cl(last, field)[ells] * count)

        def covariances(name: str) -> tuple[np.ndarray, np.ndarray]:
            whitened = harmonics.resize(sky.witness.get(name, sky.modes), last) * whiten
            samples = harmonics.synthesise(whitened, nside)[:, pixels]
            return 4 * np.pi * samples @ samples.T / pixels.sum(), whitened @ whitened.T

        total, whole_sky = covariances(field)
        null = covariances("B")[0] if field == "E" else np.zeros_like(total)
        theory = 1.0
        if field == sky.field or (field, sky.field) == ("E", "B"):
            own = np.median(sky.theory_cl[2:] / theory_cl(sky.resolution.lmax, field)[2:])
            theory = float(own if field == sky.field else max(1 - own, 0))  # B's is taken from E's
        bands, modes = reach_in(sky, field) >= last, min(count * pixels.mean(), pixels.sum())
        return cls(field, span, sky.cmb_sed, bands, total, null, whole_sky, modes, theory)

    def without(self, band: int) -> "Probe":
        return replace(self, bands=self.bands & (np.arange(len(self.bands)) != band))

    def without_plane(self) -> "Probe":
        """With its reference fitted on the probed pixels alone."""
        return replace(self, whole_sky=self.total)

    # Maps, each given by its weights

    def reference(self, restraint: float = MILD, nulled: Nulled = ()) -> np.ndarray:
        """The reference's weights, by Eq. 14. They also null the spectra `nulled`, if they can."""
        fitted = self.whole_sky if self.field == "T" else self.null
        can_null = 1 + len(nulled) < self.bands.sum()
        spectra = np.array([self.cmb, *nulled] if can_null else [self.cmb])
        solved = self._precision(fitted + np.diag(restraint**2 * self.cmb)) @ spectra.T
        return np.asarray(solved @ inverse(spectra @ solved)[0])

    def fit_to(self, band: int) -> np.ndarray:
        """The weights that best mimic another band."""
        return np.asarray(self._precision(self.total) @ self.total[band])

    def _precision(self, covariance: np.ndarray) -> np.ndarray:
        """Its inverse among the bands that take part, and zero for the rest."""
        precision, chosen = np.zeros_like(covariance), np.ix_(self.bands, self.bands)
        precision[chosen] = inverse(covariance[chosen])
        return precision

    # What they hold

    def power(self, weights: np.ndarray) -> float:
        """The mean square of a map, less B's."""
        return float(weights @ (self.total - self.null) @ weights)

    def gains(self, reference: np.ndarray) -> np.ndarray:
        """The regression of each band on a map."""
        return np.asarray((self.total - self.null) @ reference / max(self.power(reference), 1e-30))

    def slope(self, weights: np.ndarray, reference: np.ndarray) -> Measured:
        """The regression of one map on another."""
        slope = float(weights @ self.gains(reference))
        pair, variance = np.array([weights - slope * reference, reference]), 0.0
        for part in (self.total, self.null):
            (rest, product), (_, power) = pair @ part @ pair.T
            variance += rest * power + product**2
        return Measured(
            slope, np.sqrt(abs(variance) / self.mode_count) / max(self.power(reference), 1e-30)
        )

    def noise(self, weights: np.ndarray) -> float:
        """The most that a map of E can hold: all of its B, or what no two bands share of that."""
        if self.field == "T":  # which has no B to tell
            return 0.0
        unshared = 1 / np.diag(inverse(self.null))
        return float(min(weights @ self.null @ weights, weights**2 @ unshared))

    def scatter(self, weights: np.ndarray) -> float:
        """The error of a map's power, if it holds the CMB and noise alone."""
        noise = self.noise(weights)
        return float(np.hypot(1 + noise, noise) * np.sqrt(2 / self.mode_count))

    def allowed(self, weights: np.ndarray) -> tuple[float, float]:
        """The least and the most power that it could then have, by either theory."""
        margin = max(GROSS, SIGMAS * self.scatter(weights))
        return min(1, self.theory) * (1 - margin), max(1, self.theory) * (1 + margin)

    def may_lack_cmb(self) -> bool:
        """Whether over half of the CMB may be missing: beyond a band limit, or under the noise."""
        weights = self.reference()
        return self.power(weights) - SIGMAS * self.scatter(weights) < 0.5

    def is_empty(self) -> bool:
        """Whether there is no CMB to lose: the bands share nothing, or their sum holds nothing."""
        size, weights = np.sqrt(np.diag(self.total)), self.reference()
        chance = SIGMAS * np.outer(size, size) / np.sqrt(self.mode_count)
        is_noise = np.all(np.abs(np.triu(self.total, 1)) <= chance)
        return bool(is_noise or weights @ self.total @ weights < GROSS)

    def amplitude(self, reference: np.ndarray) -> Measured:
        """The share of the CMB that the reference itself holds. In T it is the standard.

        In E its weights may rest on one or two bands, so its power is set against the theory's. That
        counts as far as it is more precise than the bands' calibration is likely to be.
        """
        power, (least, most) = self.power(reference), self.allowed(reference)
        if self.field == "T":  # beyond the largest scales, noise may add any power
            is_cmb = power > least and (power < most or self.span[1] > 2 * PAPER_LMAX)
            return Measured(1.0, 0.0 if is_cmb else np.inf)
        if not 0 < least <= power <= most:
            return Measured(1.0, np.inf)
        expected = np.median([1, self.theory, power])  # anything between the two theories will do
        error = self.scatter(reference) / 2
        trust = 1 / (1 + (SIGMAS * error / GROSS) ** 2)
        return Measured(float(1 + trust * (np.sqrt(power / expected) - 1)), error)

    def foreground_slope(self, apart: np.ndarray, reference: np.ndarray) -> float:
        """The most that foregrounds can add to the slope of the CMB-free map `apart` on `reference`.

        Those left in the reference may hide in its allowed range of power. In E they are at most
        what is left in B, and any excess over the theory.
        """
        power, (least, most) = max(self.power(reference), 1e-30), self.allowed(reference)
        left = max(power, most) - least
        if self.field == "E":
            left = min(left, reference @ self.null @ reference + max(power - 1, 0))
        return float(np.sqrt(max(self.power(apart), 0) * left) / power)

    def foreground_loss(self, weights: np.ndarray, nulled: Nulled) -> float:
        """How much CMB a clean map may seem to lack, because the reference keeps foregrounds.

        In T, few or close bands need large weights, which a restraint forbids. Unlike the CMB, what
        is then kept is far brighter in the plane.
        """
        reference = self.reference(MILD, nulled)
        if self.field == "E":
            return self.foreground_slope(weights - reference, reference)
        exact, plane = self.reference(0, nulled), self.whole_sky - self.total
        return float(max(reference @ plane @ reference - exact @ plane @ exact, 0)) / PLANE_RATIO

    def gain_errors(self) -> np.ndarray:
        """Each band's gain less 1, from its product with a reference.

        In T only a strong restraint will do, and the foregrounds that it keeps blur the gains along
        their own spectra. So only the sums of bands that hold little else are trusted. No others
        can cancel the CMB.
        """
        weights = self.without_plane().reference(STRONG if self.field == "T" else MILD)
        power = max(self.power(weights), 1e-30)
        gains = self.gains(weights)
        errors = (gains - self.cmb) * self.bands
        if self.field == "E":
            return np.asarray(errors)
        trusted = np.diag(MILD**2 * self.cmb)
        blur = self.total / power - np.outer(gains, gains)
        return np.asarray(trusted @ inverse(trusted + blur) @ errors)


def reach_in(sky: Sky, field: str) -> np.ndarray:
    """The last ℓ that each band has in this field."""
    lmax = harmonics.lmax_of(sky.witness.get(field, sky.modes))
    return sky.reach if lmax == sky.resolution.lmax else np.full(len(sky.names), lmax)


def probed_pixels(mask: np.ndarray | None, nside: int) -> np.ndarray:
    """Those that the mask keeps, and of them those far from the plane if there are enough."""
    kept = np.ones(12 * nside**2) if mask is None else harmonics.regrade(mask, nside)
    kept = kept >= kept.max() / 2
    high = kept & (np.abs(harmonics.latitudes(nside)) > HIGH_LATITUDE_DEG)
    return np.asarray(high if high.sum() > kept.sum() / 4 else kept)


def inverse(covariance: np.ndarray) -> np.ndarray:
    """Of bands that differ in size by any factor, or repeat each other."""
    size = np.sqrt(np.diag(covariance).clip(1e-200))
    scale = np.outer(size, size)
    return np.asarray(np.linalg.inv(covariance / scale + 1e-12 * np.eye(len(size))) / scale)
