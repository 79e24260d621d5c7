"""The tensor-to-scalar ratio r, from a spectrum of B modes. Arrays start at ℓ = 2.

The spectrum is lensing + r tensors + noise + foregrounds. In a bin with ν modes it is that model
times χ²/ν. This likelihood holds however few the modes, and needs no covariance from the twins.
"""

from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..sky.theory import theory_cl

# The priors on the foregrounds, beside the twins' mean: the logarithm of a factor on their power,
AMPLITUDE = 1.0
TILT, PIVOT = 0.3, 15  # a change in its slope with ℓ, about this multipole,
WIGGLE = 0.15  # and a share by which each bin departs from that.
DRAWS = 3000  # from those priors
TRIED = 1e-4 * np.sinh(np.linspace(-7, 10, 600))  # r may be negative, so that 0 is found unbiased


class TensorRatio(NamedTuple):
    r: float
    sigma: float


class Powers(NamedTuple):
    """What r is fitted to. Each is C_ℓ in µK²."""

    measured: np.ndarray  # with the share of the CMB that is kept divided out
    noise: np.ndarray
    noise_doubt: np.ndarray
    foregrounds: np.ndarray  # the twins' mean
    theory: np.ndarray
    modes: np.ndarray  # the independent ones at each ℓ


def fit_r(powers: Powers) -> TensorRatio:
    """The median of r's posterior under a flat prior, and half of its central 68%."""
    lmax = len(powers.theory) + 1
    lensing = theory_cl(lmax, "B")[2:]
    tensors = theory_cl(lmax, "B", r=1)[2:] - lensing
    # The theory says how much lensing there is. Any tensors in it are fitted afresh.
    shapes = np.column_stack([lensing, tensors]) / powers.theory[:, None]
    lensing *= np.linalg.lstsq(shapes, np.ones(len(shapes)))[0][0]

    bins = harmonics.log_bins(lmax)[:, 2:]
    amplitude, tilt, louder = np.random.default_rng(0).normal(size=(3, DRAWS, 1))
    factors = np.exp(AMPLITUDE * amplitude) * (np.arange(2, lmax + 1) / PIVOT) ** (TILT * tilt)
    foregrounds = ((factors * powers.foregrounds) @ bins.T).clip(0)
    others = bins @ (lensing + powers.noise) + louder * (bins @ powers.noise_doubt) + foregrounds
    measured = np.maximum(
        bins @ powers.measured, bins @ lensing / 10
    )  # a mask can make it negative
    modes = 1 / (
        bins**2 @ (1 / powers.modes) + (WIGGLE * foregrounds.mean(axis=0) / measured) ** 2 / 2
    )

    def log_likelihood(r: float) -> float:
        ratio = measured / np.maximum(others + r * (bins @ tensors), 1e-30)
        return float(np.logaddexp.reduce((np.log(ratio) - ratio) @ modes / 2))

    found = np.array([log_likelihood(r) for r in TRIED])
    mass = np.exp(found - found.max()) * np.gradient(TRIED)
    low, median, high = np.interp(
        [0.1587, 0.5, 0.8413], (mass.cumsum() - mass / 2) / mass.sum(), TRIED
    )
    return TensorRatio(float(median), float(high - low) / 2)
