"""The bands' covariance far from the Galaxy, and what it says of the CMB in any sum of them.

A gain belongs to a band, not to a field, so it is measured where the CMB is strongest: in T itself,
or in E for both E and B. A map is compared with a *reference*, whose weights cannot cancel the CMB.

- In T the reference is restrained: it is fitted as if each band had noise of ε times the CMB.
- In E it is fitted on B, which has E's noise and spectra of foregrounds, but hardly any CMB. B's
  covariance is also taken from E's, which leaves the CMB without the noise.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..sky.resolution import PAPER_LMAX
from ..sky.sky import Sky
from ..sky.theory import theory_cl
from .cells import Bin

HIGH_LATITUDE_DEG = 30.0  # bands are compared beyond it
SIGMAS = 4.0  # a smaller departure may be chance
# The scale of a mistake: a gain, a power or a response that is off by more is no calibration error.
GROSS = 0.1
MILD, STRONG = 0.1, 1.0  # restraints: the first forgives gain errors of 1%, the second of 10%
PLANE_RATIO = 10.0  # a foreground has at least this much more power on the whole sky than here


class Measured(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True, eq=False)
class Probe:
    """Covariances in one range of ℓ, in units of the CMB's power by Planck's theory."""

    field: str  # "T" or "E"
    cmb: np.ndarray  # 1 for each band, or 0 for a template
    bands: np.ndarray  # whether each resolves the range
    total: np.ndarray  # of the field
    null: np.ndarray  # of B, or zero for T
    whole_sky: np.ndarray  # of the field, plane and all
    modes: float  # the independent ones that `total` was measured on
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
        own = sky.theory_cl[2:] / theory_cl(sky.resolution.lmax, sky.field)[2:]
        return cls(
            field,
            sky.cmb_sed,
            reach_in(sky, field) >= last,
            total,
            null,
            whole_sky,
            modes=min(count * pixels.mean(), pixels.sum()),
            theory=float(np.median(own)) if field == sky.field else 1.0,
        )

    def without(self, band: int) -> "Probe":
        return replace(self, bands=self.bands & (np.arange(len(self.bands)) != band))

    def reference(self, restraint: float = MILD, nulled: np.ndarray | None = None) -> np.ndarray:
        """The reference's weights, by Eq. 14. They also null the spectrum `nulled`."""
        restrained = self.total + np.diag(restraint**2 * self.cmb)
        fitted = (restrained if self.field == "T" else self.null)[self.bands][:, self.bands]
        can_null = nulled is not None and self.bands.sum() > 2
        spectra = np.array([self.cmb, nulled] if can_null else [self.cmb])[:, self.bands]
        solved, weights = _inverse(fitted) @ spectra.T, np.zeros(len(self.bands))
        weights[self.bands] = solved @ _inverse(spectra @ solved)[0]
        return weights

    def fit_to(self, band: int) -> np.ndarray:
        """The weights that best mimic another band."""
        weights, inverse = (
            np.zeros(len(self.bands)),
            _inverse(self.total[self.bands][:, self.bands]),
        )
        weights[self.bands] = inverse @ self.total[self.bands, band]
        return weights

    def product(self, first: np.ndarray, second: np.ndarray) -> Measured:
        """The mean product of the maps with these weights, less B's."""
        variance = sum(
            (first @ part @ first) * (second @ part @ second) + (first @ part @ second) ** 2
            for part in (self.total, self.null)
        )
        signal = first @ (self.total - self.null) @ second
        return Measured(float(signal), float(np.sqrt(abs(variance) / self.modes)))

    def power(self, weights: np.ndarray) -> float:
        return self.product(weights, weights).value

    def slope(self, weights: np.ndarray, reference: np.ndarray) -> Measured:
        """The regression of one map on another."""
        power = max(self.power(reference), 1e-30)
        slope = self.product(weights, reference).value / power
        return Measured(slope, self.product(weights - slope * reference, reference).error / power)

    def is_noise(self) -> bool:
        """Whether no two bands have anything in common."""
        size = np.sqrt(np.diag(self.total))
        shared = np.abs(np.triu(self.total, 1))
        return bool(np.all(shared <= SIGMAS * np.outer(size, size) / np.sqrt(self.modes)))

    def scatter(self, weights: np.ndarray) -> float:
        """The error of this map's power, if it holds the CMB and noise alone."""
        noise = weights @ self.null @ weights
        return float(np.hypot(1 + noise, noise) * np.sqrt(2 / self.modes))

    def allowed(self, weights: np.ndarray) -> tuple[float, float]:
        """The least and the most power that it could then have, by either theory."""
        margin = max(GROSS, SIGMAS * self.scatter(weights))
        return min(1, self.theory) * (1 - margin), max(1, self.theory) * (1 + margin)

    def amplitude(self, reference: np.ndarray) -> Measured:
        """The share of the CMB that the reference itself holds. In T it is the standard.

        In E its weights may rest on one or two bands, so its power is set against the theory's. That
        counts as far as it is more precise than the bands' calibration is likely to be.
        """
        power, (least, most) = self.power(reference), self.allowed(reference)
        if self.field == "T":
            return Measured(1.0, 0.0 if power > least else np.inf)
        if not max(least, 0) < power < most:  # foregrounds, or a fault
            return Measured(1.0, np.inf)
        expected = np.median([1, self.theory, power])  # anything between the two theories will do
        error = self.scatter(reference) / 2
        trust = 1 / (1 + (SIGMAS * error / GROSS) ** 2)
        return Measured(float(1 + trust * (np.sqrt(power / expected) - 1)), error)

    def foreground_slope(self, apart: np.ndarray, reference: np.ndarray) -> float:
        """The most that foregrounds can add to the slope of the CMB-free map `apart` on `reference`.

        Those left in the reference may hide in its allowed range of power, but in E not above B's.
        """
        power, (least, most) = max(self.power(reference), 1e-30), self.allowed(reference)
        left = max(power, most) - least
        if self.field == "E":
            left = min(left, reference @ self.null @ reference)
        return float(np.sqrt(max(self.power(apart), 0) * left) / power)

    def foreground_loss(self, weights: np.ndarray, nulled: np.ndarray | None) -> float:
        """How much CMB a clean map may seem to lack, because the reference keeps foregrounds.

        In T, few or close bands need large weights, which a restraint forbids. Unlike the CMB, what is
        then kept is far brighter in the plane, and changes with the fit's area or its restraint.
        """
        own = self.reference(MILD, nulled)
        if self.field == "E":
            return self.foreground_slope(weights - own, own)
        everywhere = replace(self, total=self.whole_sky)
        mild, exact = everywhere.reference(MILD, nulled), everywhere.reference(0, nulled)
        here, overall = (one.power(mild) - one.power(exact) for one in (self, everywhere))
        stronger = self.reference(2 * MILD, nulled)
        change = 1 - min(1, self.slope(mild, own).value, self.slope(own, stronger).value)
        return max(overall - here, 0) / PLANE_RATIO + change

    def gain_errors(self) -> np.ndarray:
        """Each band's gain less 1, from its product with a reference.

        In T only a strong restraint will do, and the foregrounds that it keeps blur the gains along
        their own spectra. So only the sums of bands that hold little else are trusted. No others
        can cancel the CMB.
        """
        weights = self.reference(STRONG)
        power = max(self.power(weights), 1e-30)
        gains = (self.total - self.null) @ weights / power
        errors = (gains - self.cmb) * self.bands
        if self.field == "E":
            return np.asarray(errors)
        trusted = np.diag(MILD**2 * self.cmb)
        blur = self.total / power - np.outer(gains, gains)
        return np.asarray(trusted @ _inverse(trusted + blur) @ errors)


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


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """Of bands that differ in size by any factor, or repeat each other."""
    size = np.sqrt(np.diag(covariance).clip(1e-200))
    scale = np.outer(size, size)
    return np.asarray(np.linalg.inv(covariance / scale + 1e-12 * np.eye(len(size))) / scale)
