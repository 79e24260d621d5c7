"""What a clean map's spectrum holds besides the CMB, and the r that it gives. Spectra start at ℓ = 2.

Once the share of the CMB that the fit keeps is divided out, the spectrum is the CMB's, plus the
noise's, plus that of the foregrounds that are left. The noise is known: it is drawn through the sky's
own weights. The foregrounds are not, and come from twins. But weights pay for removing foregrounds
with noise, so the sky's own noise says how hard its foregrounds are, beside each twin's.

For r, the spectrum is lensing + r tensors + noise + foregrounds. In a bin with ν modes it is that model
times χ²/ν. This likelihood holds however few the modes, and needs no covariance from the twins.
"""

from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..sky.theory import cosmic_variance, tensor_cl, theory_cl

# On other Galaxies than the twins', ln(polarised foregrounds left / the twins') is about
# UNDERSTATED × (1 + ln(PIVOT / ℓ)), where the second term is for ℓ < PIVOT. Each term is as unsure.
UNDERSTATED, PIVOT = 0.25, 60
# In E the level is unsure by a factor of 2. In B, much of what the twins leave comes from fitting
# noise by chance, which is the same on any Galaxy.
LEVEL_DOUBT = {"T": UNDERSTATED, "E": 0.7, "B": UNDERSTATED}
PENALTY_SCATTER = 0.3  # between twins whose foregrounds are equally hard
NO_POWER = 1e-300  # stands for a power of zero, so that we can take its logarithm
CLEAR_DEPARTURE = 3.0  # standard errors, below which the sky is taken to follow the theory
WIGGLE = 0.3  # the foregrounds' departure from a smooth spectrum in a bin, over their doubt there
DRAWS = 2000  # of the noise and foregrounds, from their priors
TRIED = 1e-4 * np.sinh(np.linspace(-7, 10, 600))  # r may be negative, so that 0 is found unbiased


class Powers(NamedTuple):
    """C_ℓ in µK²."""

    measured: np.ndarray
    noise: np.ndarray
    foregrounds: np.ndarray
    noise_doubt: np.ndarray  # the error of `noise`, as a share of it
    foreground_doubts: np.ndarray  # (2, ℓ): the errors of ln `foregrounds`, in size and in tilt
    theory: np.ndarray
    scatter: np.ndarray | float = 0.0  # of ln `foregrounds`, from twin to twin
    window: np.ndarray | None = None  # `MaskedSpectrum.window`

    @property
    def cmb(self) -> np.ndarray:
        return self.measured - self.noise - self.foregrounds


def match(foregrounds: np.ndarray, sizes: np.ndarray, noise: float, field: str) -> np.ndarray:
    """Scale the twins' `foregrounds`, (twins, modes), to what the sky should have. Returns the doubts.

    Each twin has two `sizes`: the powers of noise and of its foregrounds under its own weights. The
    sky is where the first equals `noise`, the power under the sky's weights.
    """
    own_noise, left = sizes.T
    penalty = np.log((own_noise + NO_POWER) / (noise + NO_POWER))
    centred = penalty - penalty.mean()
    slope = max(centred @ np.log(left + NO_POWER) / (centred @ centred + PENALTY_SCATTER**2), 0)
    by_twin = slope * (np.clip(0, penalty.min(), penalty.max()) - penalty)

    lmax = harmonics.lmax_of(foregrounds)
    tilt = np.log(PIVOT / np.arange(2, lmax + 1)).clip(0)
    by_mode = (field != "T") * UNDERSTATED * (1 + tilt[harmonics.ells(lmax) - 2])
    foregrounds *= np.exp(by_twin[:, None] / 2)
    foregrounds *= np.exp(by_mode / 2)
    size = np.hypot(LEVEL_DOUBT[field], slope * penalty.mean() / 2)  # the slope may be off by half
    return np.array([np.full(len(tilt), size), UNDERSTATED * tilt])


def scatter_of(spectra: np.ndarray) -> np.ndarray:
    """For each ℓ, how much ln(foregrounds left) differs between the twins' Galaxies, in its octave.

    spectra: (twins, 2, ℓ), of their noise and foregrounds. The noise shows what few modes alone do.
    """
    octaves = harmonics.log_bins(spectra.shape[-1] + 1, growth=2)[:, 2:]
    by_chance, in_all = np.log(np.abs(spectra @ octaves.T) + NO_POWER).var(axis=0)
    return np.asarray(np.sqrt((in_all - by_chance).clip(0)) @ (octaves > 0))


def covariances(
    powers: Powers, twins: np.ndarray, cosmic: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of `powers.cmb` about the spectrum of the sky's own CMB, and of that about the true C_ℓ.

    twins: (3, twins, ℓ), the spectra of their CMB, of their residual, and of the sum of the two.
    cosmic: the covariance of a sky that follows the theory.
    """
    cmb, residual, clean = twins
    chance = clean - cmb - residual  # the product of the CMB and the residual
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
    for weights in harmonics.log_bins(len(cosmic) + 1, growth=2)[:, 2:] / powers.theory:
        ratio = weights @ powers.cmb
        if (ratio - 1) ** 2 > CLEAR_DEPARTURE**2 * (weights @ usual @ weights):
            excess[weights > 0] = max(ratio, 0)
    return cleaning(excess), cosmic * np.outer(excess, excess)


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
    if powers.window is not None:  # a harsh mask mixes neighbouring multipoles
        lensing, tensors = powers.window @ lensing, powers.window @ tensors

    draws = np.random.default_rng(0).normal(size=(DRAWS, 4))
    # The sky is one Galaxy, like one of the twins. Most of them leave less than their mean.
    as_a_twin = powers.scatter * draws[:, 3:] - powers.scatter**2 / 2
    foregrounds = powers.foregrounds * np.exp(draws[:, :2] @ powers.foreground_doubts + as_a_twin)
    noise = powers.noise * np.exp(draws[:, 2:3] * powers.noise_doubt)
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
