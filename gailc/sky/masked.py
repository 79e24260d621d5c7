"""The spectrum of a scalar field off a mask, decoupled by MASTER (Hivon et al. 2002)."""

import numpy as np
from ducc0.misc.experimental import coupling_matrix_rect
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import InputError
from .resolution import PAPER_BEAM_DEG, PAPER_LMAX
from .sky import Sky

MAX_CONDITION = 10.0  # beyond it, single multipoles scatter far more than the sky's area implies
PLAIN_LMAX = 5  # up to here a whitened field would give more scatter than a plain one
LOSING_LMAX, CUT_SKIES = 64, 24  # a footprint's loss is measured up to this ℓ, on so many skies
BATCH_PIXELS = 10_000_000


class MaskedSpectrum:
    """Estimates C_ℓ where a mask keeps the sky. Make one for a mask, and use it on many maps.

    mask: a RING map from 0 (drop) to 1 (keep), at any Nside; or None.
    sky: gives the resolution, and the theory by which fields are whitened before they are masked.
        Its footprint and hits multiply the mask, and the power that its edge takes is given back.

    The estimate is unbiased whatever the true spectrum, unless the mask is too harsh to tell
    neighbouring multipoles apart. Then they share one amplitude of the theory: `bins` holds the
    first ℓ of each group, and is otherwise every ℓ from 2.
    """

    def __init__(self, mask: ArrayLike | None, sky: Sky) -> None:
        resolution, lmax = sky.resolution, sky.resolution.lmax
        mask = np.ones(12) if mask is None else np.asarray(mask)
        if mask.ndim != 1 or not harmonics.nside_of(mask):
            raise InputError(f"The mask must be one RING HEALPix map, not shape {mask.shape}.")
        mask = np.asarray(sky.within(harmonics.regrade(mask, resolution.nside)))
        self.mask, self.resolution = mask, resolution
        count = 2 * np.arange(2, lmax + 1) + 1
        coupling = count[:, None] * _coupling(mask, lmax) * count  # between sums over m
        members = _groups(coupling, count)
        self.bins = 2 + members.argmax(axis=1)

        # The taper stops what the mask hides from ringing out of it. The same at any lmax.
        taper = harmonics.gaussian_beam(PAPER_BEAM_DEG * PAPER_LMAX / lmax, lmax)[2:]
        theory = sky.theory_cl[2:]
        # Whitening stops the strong large scales from drowning the small ones at the mask's edge.
        # The very largest are better off without it.
        is_large = members[:, PLAIN_LMAX - 1 :].sum(axis=1) == 0
        self._parts = []
        self.window = np.zeros_like(coupling)  # from ℓ = 2: a spectrum's estimate is window @ it
        for chosen, passed in ((is_large, taper), (~is_large, taper / np.sqrt(theory))):
            # What an amplitude of 1 in each group adds to the masked power of each, and its inverse.
            power = passed**2 * theory
            response = (members / power) @ coupling @ (members * power).T
            amplitudes = np.linalg.solve(response, members / power * count)
            decoupling = theory[:, None] * (members[chosen].T @ amplitudes[chosen])
            self.window += decoupling @ (coupling / count[:, None] * passed**2)
            if sky.survey:
                decoupling /= _kept_by_the_cut(sky, mask, passed)
            self._parts.append((passed[resolution.ells - 2], decoupling))

    def cl(self, modes: np.ndarray) -> np.ndarray:
        """C_ℓ from ℓ = 0, in the units of `modes` squared. Leading axes are batches."""
        rows = modes.reshape(-1, modes.shape[-1])
        cl = np.zeros((len(rows), self.resolution.lmax + 1))
        step = max(1, BATCH_PIXELS // len(self.mask))
        for i in range(0, len(rows), step):
            for passed, decoupling in self._parts:
                maps = harmonics.synthesise(rows[i : i + step] * passed, self.resolution.nside)
                pseudo = harmonics.pseudo_cl(maps * self.mask, self.resolution.lmax)
                cl[i : i + step, 2:] += pseudo[:, 2:] @ decoupling.T
        return cl.reshape(*modes.shape[:-1], -1)


def _kept_by_the_cut(sky: Sky, mask: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """The share of the masked power, from ℓ = 2, that is left of CMB skies once they are cut.

    Only the largest scales lose any: a dipole in T, and the modes that could be either E or B.
    """
    lmax = min(sky.resolution.lmax, LOSING_LMAX)
    ells, coarse = harmonics.ells(lmax), harmonics.regrade(mask, LOSING_LMAX // 2)
    whole = np.random.default_rng(0).normal(0, np.sqrt(sky.theory_cl[ells]), (CUT_SKIES, len(ells)))
    pairs = np.array([whole, sky.cut(whole)]) * passed[ells - 2]
    masked = coarse * harmonics.synthesise(pairs, harmonics.nside_of(coarse))
    before, after = harmonics.pseudo_cl(masked, lmax).sum(axis=1)[:, 2:]
    return np.append(after / before, np.ones(sky.resolution.lmax - lmax))


def _coupling(mask: np.ndarray, lmax: int) -> np.ndarray:
    """MASTER's M_ℓℓ' / (2ℓ' + 1) from ℓ = 2. Exact for pixels too: both sides sum them alike."""
    mask_cl = harmonics.pseudo_cl(mask[None], 2 * lmax)
    return coupling_matrix_rect(mask_cl, (0,), np.empty((1, lmax + 1, lmax + 1)))[0, 2:, 2:]


def _groups(coupling: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The narrowest groups of multipoles that the mask tells apart, as rows of 0 and 1."""
    groups = len(count)
    while groups >= 2:
        members = np.arange(len(count)) * groups // len(count) == np.arange(groups)[:, None]
        scaled = members / np.sqrt(members @ count)[:, None]
        strengths = np.linalg.eigvalsh(scaled @ coupling @ scaled.T)
        if strengths[-1] < MAX_CONDITION * strengths[0]:
            return members.astype(float)
        groups //= 2
    raise InputError("The mask leaves too little sky for a spectrum. In a mask, 1 means keep.")
