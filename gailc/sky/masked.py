"""The spectrum of a scalar field off a mask, decoupled by MASTER (Hivon et al. 2002)."""

import numpy as np
from ducc0.misc.experimental import coupling_matrix_rect

from .. import harmonics
from ..errors import InputError
from .resolution import PAPER_BEAM_DEG, PAPER_LMAX
from .sky import Sky

MAX_CONDITION = 10.0  # beyond it, single multipoles scatter far more than the sky's area implies
PLAIN_LMAX = 5  # up to here a whitened field would give more scatter than a plain one
BATCH_PIXELS = 10_000_000


class MaskedSpectrum:
    """Estimates C_ℓ where a mask keeps the sky. Make one for a mask, and use it on many maps.

    mask: a RING map from 0 (drop) to 1 (keep), at the sky's Nside.
    sky: gives the resolution, and the theory by which fields are whitened before they are masked.

    The estimate is unbiased whatever the true spectrum, unless the mask is too harsh to tell
    neighbouring multipoles apart. Then they share one amplitude of the theory: `bins` holds the
    first ℓ of each group, and is otherwise every ℓ from 2.
    """

    def __init__(self, mask: np.ndarray, sky: Sky) -> None:
        resolution, lmax = sky.resolution, sky.resolution.lmax
        if mask.shape != (resolution.npix,):
            raise InputError(f"The mask must be one map of Nside {resolution.nside}.")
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
        for chosen, passed in ((is_large, taper), (~is_large, taper / np.sqrt(theory))):
            # What an amplitude of 1 in each group adds to the masked power of each, and its inverse.
            power = passed**2 * theory
            response = (members / power) @ coupling @ (members * power).T
            amplitudes = np.linalg.solve(response, members / power * count)
            decoupling = theory[:, None] * (members[chosen].T @ amplitudes[chosen])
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
