"""From a clean map's spectrum to a debiased one, and its covariance. Arrays start at ℓ = 2.

Once the share of the CMB that the fit keeps is divided out, a clean map's spectrum is the CMB's,
plus the noise's, plus that of the foregrounds that are left. The noise is known: it is drawn through
the sky's own weights. The foregrounds are not: twins show their shape, but only roughly their size.
"""

from typing import NamedTuple

import numpy as np

FOREGROUND_DOUBT = 0.8  # how far their power may be from the twins' mean, as a share of it
CLEAR_DEPARTURE = 3.0  # standard errors, below which the sky is taken to follow the theory


class TwinSpectra(NamedTuple):
    """Each is (twins, ℓ)."""

    cmb: np.ndarray
    noise: np.ndarray
    foregrounds: np.ndarray
    residual: np.ndarray  # of those two together
    clean: np.ndarray  # of all three


class Debiased(NamedTuple):
    cl: np.ndarray
    cleaning_covariance: np.ndarray
    cosmic_covariance: np.ndarray


def debias(
    raw: np.ndarray,
    twins: TwinSpectra,
    noise_doubt: np.ndarray,
    theory: np.ndarray,
    cosmic: np.ndarray,
) -> Debiased:
    """`noise_doubt` is the error of the noise's mean power, and `cosmic` the theory's covariance."""
    noise, foregrounds = twins.noise.mean(axis=0), twins.foregrounds.mean(axis=0)
    cl = raw - noise - foregrounds
    doubts = np.array([noise_doubt, FOREGROUND_DOUBT * foregrounds])  # neither averages down over ℓ

    def covariance(power: np.ndarray) -> np.ndarray:
        """For a CMB with this many times the theory's power."""
        chance = twins.clean - twins.cmb - twins.residual  # the product of the CMB and the residual
        misses = twins.residual + np.sqrt(power) * chance
        # The means that were subtracted have an error too, of one part in the number of twins.
        return np.cov(misses, rowvar=False) * (1 + 1 / len(misses)) + doubts.T @ doubts

    power = _power_over_theory(cl, theory, covariance(np.ones(1)) + cosmic)
    return Debiased(cl, covariance(power), cosmic * np.outer(power, power))


def octave_means(count: int) -> np.ndarray:
    """Rows that average `count` multipoles over the modes of each octave of ℓ."""
    ell = np.arange(2, count + 2)
    octave = np.log2(ell - 1).astype(int)
    weights = (octave == np.unique(octave)[:, None]) * (2 * ell + 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _power_over_theory(cl: np.ndarray, theory: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """1, but the measured ratio in each octave of ℓ that clearly departs from the theory."""
    power = np.ones(len(cl))
    for weights in octave_means(len(cl)) / theory:
        ratio = weights @ cl
        if (ratio - 1) ** 2 > CLEAR_DEPARTURE**2 * (weights @ covariance @ weights):
            power[weights > 0] = max(ratio, 0)
    return power
