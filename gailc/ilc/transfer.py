"""The share of the CMB that a fit keeps at each ℓ, measured on the sky itself.

Weights that are fitted to a sky also fit a little of its CMB, and remove it. Red foregrounds put most
of that loss on the largest scales. So a faint known CMB is added, and the weights are fitted again:
how much of it they remove is how much they removed of the real one, whatever its spectrum.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import harmonics
from ..parallel import check_cancelled, one_blas_thread
from .calibration import Domain

ADDED = 0.1  # the added CMB's amplitude at ℓ = 2, over the theory's
TRIALS = 4  # for the first part, which has fewest modes. Each later one has a quarter as many


@one_blas_thread()
def transfer(domain: Domain, restraint: float, where: np.ndarray, repeats: int = 1) -> np.ndarray:
    """The mean slope of the clean sky on the CMB, from ℓ = 0. `where` weighs the pixels.

    Four times the `repeats` halve its error.
    """
    parts: tuple[Any, ...] = domain.parts
    sky = parts[0].sky
    ells, rng = sky.resolution.ells, np.random.default_rng(0)
    size = ADDED * np.sqrt(2 / ells)  # the many small modes must not drown the few large ones
    lost = np.zeros(len(ells))
    for number, part in enumerate(parts):
        weights, trials = part.solve(restraint).weights, repeats * max(1, TRIALS // 4**number)
        for _ in range(trials):
            check_cancelled()
            added = size * rng.choice([-1, 1], len(ells))
            modes = sky.modes + np.outer(sky.cmb_sed, added * sky.cmb_sigma)
            other = part.on(replace(sky, modes=modes))
            removed = other.combine(weights - other.solve(restraint).weights, modes) / sky.cmb_sigma
            seen = harmonics.synthesise(removed, harmonics.nside_of(where)) * where / where.mean()
            lost += harmonics.analyse(seen, sky.resolution.lmax, tolerance=1) / added / trials
    return 1 - _by_octave(lost, ells)


def _by_octave(values: np.ndarray, ells: np.ndarray) -> np.ndarray:
    """A smooth function of ℓ, from 0, through the means of the modes in each octave."""
    octave = np.log2(ells - 1).astype(int)  # 2, 3-4, 5-8, …
    centres, means = (np.bincount(octave, x) / np.bincount(octave) for x in (np.log(ells), values))
    return np.interp(np.log(np.arange(ells.max() + 1).clip(1)), centres, means)
