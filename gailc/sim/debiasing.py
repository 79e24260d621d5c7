"""What a clean map's spectrum holds besides the CMB. Spectra start at ℓ = 2.

Once the share of the CMB that the fit keeps is divided out, the spectrum is the CMB's, plus the
noise's, plus that of the foregrounds that are left. The noise is known: it is drawn through the sky's
own weights. The foregrounds are not, and come from twins. But weights pay for removing foregrounds
with noise, so the sky's own noise says how hard its foregrounds are, beside each twin's.
"""

from typing import NamedTuple

import numpy as np

# On other Galaxies than the twins', ln(polarised foregrounds left / the twins') is about
# UNDERSTATED × (1 + ln(PIVOT / ℓ)), where the second term is for ℓ < PIVOT. Each term is as unsure.
UNDERSTATED, PIVOT = 0.25, 60
PENALTY_SCATTER = 0.3  # between twins whose foregrounds are equally hard
CLEAR_DEPARTURE = 3.0  # standard errors, below which the sky is taken to follow the theory


class Powers(NamedTuple):
    """C_ℓ in µK²."""

    measured: np.ndarray
    noise: np.ndarray
    foregrounds: np.ndarray
    noise_doubt: np.ndarray  # the error of `noise`, as a share of it
    foreground_doubts: np.ndarray  # (2, ℓ): the errors of ln `foregrounds`, in size and in tilt
    theory: np.ndarray

    @property
    def cmb(self) -> np.ndarray:
        return self.measured - self.noise - self.foregrounds


def matched(penalties: np.ndarray, powers: np.ndarray) -> tuple[np.ndarray, float]:
    """Factors on the twins' foreground powers that make them the sky's, and the error of their ln.

    `penalties` are ln(a twin's noise power over the sky's), so the sky is where they are 0.
    """
    x, y = penalties - penalties.mean(), np.log(powers.clip(1e-300))
    slope = max(x @ y / (x @ x + PENALTY_SCATTER**2), 0)
    sky = np.clip(0, penalties.min(), penalties.max())
    return np.exp(slope * (sky - penalties)), float(slope * abs(penalties.mean()) / 2)


def foreground_prior(field: str, lmax: int, doubt: float) -> tuple[np.ndarray, np.ndarray]:
    """A factor on the matched twins' power, and the `foreground_doubts` of the result."""
    size = np.ones(lmax - 1)
    tilt = np.log(PIVOT / np.arange(2, lmax + 1)).clip(0)
    factor = size if field == "T" else np.exp(UNDERSTATED * (size + tilt))
    return factor, np.array([np.hypot(UNDERSTATED, doubt) * size, UNDERSTATED * tilt])


def covariances(
    powers: Powers, residual: np.ndarray, chance: np.ndarray, cosmic: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of `powers.cmb` about the spectrum of the sky's own CMB, and of that about the true C_ℓ.

    residual: (twins, ℓ), the spectra of the twins' noise and foregrounds together.
    chance: what the product of those with each twin's CMB adds to its spectrum.
    cosmic: the covariance of a sky that follows the theory.
    """
    # These do not average down over ℓ.
    doubts = np.vstack(
        [powers.noise_doubt * powers.noise, powers.foreground_doubts * powers.foregrounds]
    )

    def cleaning(excess: np.ndarray) -> np.ndarray:
        misses = residual + np.sqrt(excess) * chance
        # The means that were subtracted have an error too, of one part in the number of twins.
        return np.cov(misses, rowvar=False) * (1 + 1 / len(misses)) + doubts.T @ doubts

    # Both grow with the CMB's power, in each octave that clearly departs from the theory.
    excess = np.ones(len(cosmic))
    usual = cleaning(excess) + cosmic
    for weights in octave_means(len(cosmic)) / powers.theory:
        ratio = weights @ powers.cmb
        if (ratio - 1) ** 2 > CLEAR_DEPARTURE**2 * (weights @ usual @ weights):
            excess[weights > 0] = max(ratio, 0)
    return cleaning(excess), cosmic * np.outer(excess, excess)


def octave_means(count: int) -> np.ndarray:
    """Rows that average `count` multipoles over the modes of each octave of ℓ."""
    ell = np.arange(2, count + 2)
    octave = np.log2(ell - 1).astype(int)
    weights = (octave == np.unique(octave)[:, None]) * (2 * ell + 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
