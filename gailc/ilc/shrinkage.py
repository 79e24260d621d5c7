"""The penalty of `shrunk_variance`: a prior on the weights, as strong as the data say it should be.

SS-ILC fits one CMB mode by chance for each free weight, even along combinations of bands that hold
nothing but noise. Good weights do two things that can be known beforehand: they keep the noise low,
and they nearly null the usual Galactic spectra. The penalty is

    wᵀNw / α  +  Σ_j (w·g_j)² / γ,

with N the noise's share of the matrix A and g_j those spectra. Each g_j has the largest amplitude
that A leaves room for, so a spectrum that is not in the data carries no weight. α and γ come from
the marginal likelihood. Along a direction where the penalty has e times the curvature of σ², the
step from the prior's best weights to SS-ILC's shrinks by 1 / (1 + e).
"""

from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..galaxy import seds
from ..galaxy.seds import cmb_per_rj
from ..sky.sky import Sky
from .space import NULL, band_sizes, best_weights, compress, whitened_space

LOG_ALPHA = np.log(np.geomspace(1e-2, 1e2, 9))
LOG_GAMMA = np.log(np.geomspace(1e-2, 1e4, 7))


def prior(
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
