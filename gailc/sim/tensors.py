"""The tensor-to-scalar ratio r, from a spectrum of B modes.

The spectrum is lensing + r tensors + noise + foregrounds. In a bin with ν modes it is that model
times χ²/ν. This likelihood holds however few the modes, and needs no covariance from the twins.
"""

from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..sky.theory import cosmic_variance, tensor_cl, theory_cl
from .debiasing import Powers

WIGGLE = 0.3  # the foregrounds' departure from a smooth spectrum in a bin, over their doubt there
DRAWS = 2000  # of the noise and foregrounds, from their priors
TRIED = 1e-4 * np.sinh(np.linspace(-7, 10, 600))  # r may be negative, so that 0 is found unbiased


class TensorRatio(NamedTuple):
    r: float
    sigma: float


def fit_r(powers: Powers, sky_fraction: float) -> TensorRatio:
    """The median of r's posterior under a flat prior, and half of its central 68%."""
    lmax = len(powers.theory) + 1
    lensing, tensors = theory_cl(lmax, "B")[2:], tensor_cl(lmax)[2:]
    # The theory says how much lensing there is. Any tensors in it are fitted afresh.
    shapes = np.column_stack([lensing, tensors]) / powers.theory[:, None]
    lensing *= np.linalg.lstsq(shapes, np.ones(len(shapes)))[0][0]

    draws = np.random.default_rng(0).normal(size=(DRAWS, 3))
    foregrounds = powers.foregrounds * np.exp(draws[:, :2] @ powers.foreground_doubts)
    noise = powers.noise * np.exp(draws[:, 2:] * powers.noise_doubt)
    bins = harmonics.log_bins(lmax)[:, 2:]
    others = (lensing + noise + foregrounds) @ bins.T
    measured = np.maximum(bins @ powers.measured, bins @ lensing / 10)  # a mask can take it below 0

    wiggle = WIGGLE * bins @ (powers.foregrounds * np.hypot(*powers.foreground_doubts))
    variance = bins**2 @ cosmic_variance(np.ones(lmax + 1))[2:] / sky_fraction
    modes = 2 / (variance + (wiggle / np.median(others, axis=0)) ** 2)

    def log_likelihood(r: float) -> float:
        ratio = measured / np.maximum(others + r * (bins @ tensors), 1e-30)
        return float(np.logaddexp.reduce((np.log(ratio) - ratio) @ modes / 2))

    found = np.array([log_likelihood(r) for r in TRIED])
    mass = np.exp(found - found.max()) * np.gradient(TRIED)
    below = (mass.cumsum() - mass / 2) / mass.sum()
    low, median, high = np.interp([0.1587, 0.5, 0.8413], below, TRIED)
    return TensorRatio(float(median), float(high - low) / 2)
