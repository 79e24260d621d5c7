"""What `b_modes` and `broom_search` share: LiteBIRD's skies, BROOM on them, and the score."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import gailc
from gailc import harmonics
from gailc.paper.forecast import off_plane
from gailc.sim.simulator import SimulatedSky

from .broom_peer import Settings, broom_nilc

NSIDE = 64
RANGES = ((2, 5), (6, 12), (13, 40), (41, 120))
MASKS = {"no mask": None, "mask": np.abs(harmonics.latitudes(NSIDE)) > 15}

Method = Callable[[SimulatedSky], np.ndarray]  # gives the clean modes
simulate = partial(gailc.Simulator, instrument="litebird", nside=NSIDE)


def by_broom(sky: SimulatedSky, settings: Settings, mask: np.ndarray | None) -> np.ndarray:
    resolution = settings.with_beam(sky.resolution)
    clean = broom_nilc(resolution.to_maps(sky.modes), sky.freqs_ghz, resolution, settings, mask)
    if mask is not None:
        # BROOM blanks the cut. It is not scored, but its edge would ring into the sky that is.
        clean = np.where(mask, clean, resolution.to_maps(sky.cmb_modes))
    return resolution.to_modes(clean)


def moments(sky: SimulatedSky, method: Method) -> np.ndarray:
    """The means of clean², clean × CMB and CMB² off the plane, as (3, ranges).

    The sky is cleaned twice, with the CMB's sign flipped. Chance likenesses between the CMB and
    the residuals then cancel.
    """
    flipped = replace(sky, modes=sky.modes - 2 * sky.cmb_modes, cmb_modes=-sky.cmb_modes)
    plus, minus, cmb = off_plane(sky, [method(sky), method(flipped), sky.cmb_modes])
    products = np.array([(plus**2 + minus**2) / 2, (plus - minus) / 2 * cmb, cmb**2])
    ells = sky.resolution.ells
    return np.transpose([products[:, (a <= ells) & (ells <= b)].mean(axis=1) for a, b in RANGES])


def score(of_skies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The power of clean/t − CMB, and the slope t, from `moments` stacked along the first axis."""
    clean, cross, cmb = np.mean(of_skies, axis=0)
    t = cross / cmb
    return clean / t**2 - cmb, t


def geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))
