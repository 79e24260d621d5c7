"""Statistics of the CMB's largest angles. Each takes one sky's modes, or a batch of them."""

import healpy as hp
import numpy as np
from numpy.polynomial import legendre

from .. import harmonics
from ..sky.theory import dl_per_cl

LMAX = 32
NAMES = ("D_2 (µK²)", "D_3 (µK²)", "angle (°)", "S_1/2 (µK^4)")


def statistics(modes: np.ndarray) -> np.ndarray:
    """The four of `NAMES`, along the last axis. Low values are the unusual ones."""
    modes = harmonics.resize(modes, LMAX)
    cl = harmonics.spectrum(modes)
    dl = cl * dl_per_cl(LMAX)
    cosine = np.abs(np.sum(axis(modes, 2) * axis(modes, 3), axis=-1))  # an axis has no sign
    angle = np.degrees(np.arccos(np.minimum(cosine, 1)))
    return np.stack([dl[..., 2], dl[..., 3], angle, s_half(cl)], axis=-1)


def axis(modes: np.ndarray, ell: int) -> np.ndarray:
    """The northern unit vector n about which multipole `ell` has the largest Σ m² |a_ℓm|².

    That sum is |(n·L) a|², with L the angular momentum. It is a quadratic form in n, whose
    largest eigenvector is the axis.
    """
    m = np.arange(-ell, ell + 1)
    stored = harmonics.to_alm(harmonics.resize(modes, ell))[..., hp.Alm.getidx(ell, ell, abs(m))]
    a = np.where(m < 0, (-1.0) ** m * stored.conj(), stored)
    raising = np.diag(np.sqrt(ell * (ell + 1) - m[:-1] * (m[:-1] + 1)), k=-1)
    momentum = np.array([(raising + raising.T) / 2, (raising - raising.T) / 2j, np.diag(m)])
    turned = np.einsum("imn,...n->...im", momentum, a)
    form = np.einsum("...im,...jm->...ij", turned.conj(), turned).real
    direction = np.linalg.eigh(form).eigenvectors[..., -1]
    return direction * np.copysign(1, direction[..., 2:])


def correlation(cl: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """C(θ) = Σ (2ℓ + 1) C_ℓ P_ℓ(cos θ) / 4π, in µK², from C_ℓ given from ℓ = 0."""
    ell = np.arange(cl.shape[-1])
    return ((2 * ell + 1) * cl / (4 * np.pi)) @ legendre.legvander(cosines, ell[-1]).T


def s_half(cl: np.ndarray, mask_cl: np.ndarray | None = None) -> np.ndarray:
    """The integral of C(θ)² over cos θ from −1 to ½. C is a polynomial, so Gauss's rule is exact.

    With a mask's spectrum, `cl` is the masked map's, and C is the mean over the pairs that are left.
    """
    nodes, weights = legendre.leggauss(cl.shape[-1])
    cosines = 0.75 * nodes - 0.25
    pairs = 1 if mask_cl is None else correlation(mask_cl, cosines)
    return (correlation(cl, cosines) / pairs) ** 2 @ (0.75 * weights)


def masked_s_half(modes: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """S_1/2 off a mask, once the monopole and dipole there are taken out, as Planck does."""
    nside = LMAX // 2
    mask = harmonics.regrade(mask, nside)
    maps = harmonics.synthesise(harmonics.resize(modes, LMAX), nside)
    design = np.vstack([np.ones(len(mask)), harmonics.directions(nside)])
    maps -= maps @ (design * mask).T @ np.linalg.solve(design * mask @ design.T, design)
    return s_half(harmonics.pseudo_cl(maps * mask, LMAX), harmonics.pseudo_cl(mask, LMAX))


def gaussian_skies(theory_cl: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The modes of `count` pure CMB skies, up to `LMAX` at most."""
    sigma = np.sqrt(theory_cl[harmonics.ells(min(LMAX, len(theory_cl) - 1))])
    return np.random.default_rng(seed).normal(0, sigma, (count, len(sigma)))


def p_values(values: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """For each statistic, the share of the rows of `chance` that are as low. It is never zero."""
    as_low = np.sum(chance <= values[..., None, :], axis=-2)
    return (as_low + 1) / (len(chance) + 1)
