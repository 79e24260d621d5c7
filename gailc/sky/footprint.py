"""Partial skies: where a survey is observed, and how its maps are continued beyond the edge.

Each map fades out towards the edge, and a smooth guess at the unseen sky fades in. This is linear and
the same for every band, so the bands still share one CMB, and can be cleaned as whole maps are.
The guess for Q and U holds only E modes, so that the edge does not turn E into B.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .. import harmonics
from ..errors import AMPLE_MODES_PER_WEIGHT, MAX_NSIDE, MODES_PER_WEIGHT, InputError, log
from .pixels import beyond_the_edge, check_ordering
from .resolution import Resolution

FOOTPRINT_NSIDE = 128  # its pixels, of half a degree, are small beside the fade
FADE_DEG = 3.0  # inside the edge. It is wider than a survey's beams, so they all fade alike
RIM_DEG = 5.0  # pixels count in a fit or a spectrum more and more, up to about this far inside
PLATEAU = 0.98  # a smoothed footprint that is this near to 1 counts as 1
GUESS_NSIDE = 32  # the guess holds ℓ up to twice this
SHALLOWEST = 0.1  # of the mean hits. Noisier pixels would spoil the large scales of the rest
PASSES, MOMENTUM = 10, 0.6  # with this momentum, ten passes do the work of twenty-five


@dataclass(frozen=True)
class Footprint:
    """Galactic RING pixels, packed into bits so that footprints can be compared and cached."""

    bits: bytes

    @classmethod
    def of(cls, seen: np.ndarray, frame: str) -> "Footprint":
        """From a map of True and False in any frame."""
        share = harmonics.regrade(seen, FOOTPRINT_NSIDE)
        return cls(np.packbits(harmonics.rotate_pixels(share > 0.5, frame, "G")).tobytes())

    @property
    def seen(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(self.bits, np.uint8)).view(bool)

    def inside(self, nside: int) -> np.ndarray:
        """How much each pixel may be trusted: 0 at the edge, rising to 1."""
        return _ramp(self, nside, "G", RIM_DEG) * _ramp(self, nside, "G", FADE_DEG)

    def levelled(self, pixels: np.ndarray, frame: str = "G") -> np.ndarray:
        """A temperature map less the monopole and dipole that fit it best in the footprint."""
        nside = harmonics.nside_of(pixels)
        fitted, fit = _dipole_fit(self, nside, frame)
        return pixels - harmonics.dipole_map(fit @ pixels[fitted], nside)

    def continued(self, maps: np.ndarray, frame: str = "G") -> np.ndarray:
        """Whole maps from T, (1, pixels), or Q and U, (2, pixels). What lies outside is ignored."""
        nside = harmonics.nside_of(maps)
        if len(maps) == 1:
            maps = self.levelled(maps[0], frame)[None]
        fade = _ramp(self, nside, frame, FADE_DEG)
        faded = fade * maps
        return faded + (1 - fade) * _to_pixels(_guess(faded, self, frame), len(maps), nside)

    def cut(self, modes: np.ndarray, field: str) -> np.ndarray:
        """What loading would make of a whole sky's modes, if it saw only this footprint."""
        lmax = harmonics.lmax_of(modes)
        nside = 1 << (lmax - 1).bit_length() >> 1  # the coarsest that holds them
        if field == "T":
            whole = self.continued(harmonics.synthesise(modes[None], nside))
            return harmonics.analyse(whole[0], lmax, harmonics.ROUGH)
        e, b = modes * (field == "E"), modes * (field == "B")
        whole = self.continued(harmonics.synthesise_qu(e, b, nside))
        return harmonics.analyse_qu(whole, lmax, harmonics.ROUGH)["EB".index(field)]

    def report(self, lmax: int, free_weights: int) -> None:
        """Say how large it is, or refuse it if it has too few modes to fit the weights on."""
        size = f"The footprint, where every band is observed, is {self.seen.mean():.1%} of the sky."
        usable = harmonics.sky_fraction(self.inside(FOOTPRINT_NSIDE))
        modes = usable * len(harmonics.ells(lmax))
        if modes >= MODES_PER_WEIGHT * free_weights:
            return log.warning("%s", size)
        nside = 2
        while (
            nside < MAX_NSIDE and usable * (2 * nside) ** 2 < AMPLE_MODES_PER_WEIGHT * free_weights
        ):
            nside *= 2
        remedy = (
            f"Set nside to {nside} or more" if lmax < 2 * nside and usable else "Use a wider survey"
        )
        raise InputError(
            f"{size} Away from its edge it holds {modes:.0f} modes up to ℓ = {lmax}, too few for "
            f"{free_weights} free weights. {remedy}."
        )


def from_hits(
    hits: np.ndarray, frame: str, resolution: Resolution
) -> tuple[Footprint | None, np.ndarray]:
    """A RING hit map's footprint, and its counts in the Galactic pixels of the analysis."""
    hits = np.where(harmonics.is_missing(hits), 0, hits)
    if hits.ndim != 1 or not harmonics.nside_of(hits) or hits.min() < 0 or not hits.any():
        raise InputError("Expected one HEALPix map of counts, or of inverse noise variances.")
    check_ordering(hits)
    least = SHALLOWEST * hits[hits > 0].mean()
    outside = beyond_the_edge(hits < least)
    footprint = Footprint.of(~outside, frame) if outside.any() else None
    fine = harmonics.regrade(hits.clip(least), max(harmonics.nside_of(hits), resolution.nside))
    return footprint, harmonics.regrade(harmonics.rotate_pixels(fine, frame, "G"), resolution.nside)


def overlap(footprints: Sequence[Footprint | None]) -> Footprint | None:
    """Where all of them are observed. None stands for the whole sky."""
    parts = [one.seen for one in set(footprints) if one]
    if not parts:
        return None
    seen = np.all(parts, axis=0)
    if not seen.any():
        raise InputError("No part of the sky is observed in every band. Check each map's frame.")
    return Footprint(np.packbits(seen).tobytes())


def _guess(faded: np.ndarray, footprint: Footprint, frame: str) -> np.ndarray:
    """The large scales of T or E. Each pass fills the outside with those of the last pass."""
    nside = min(harmonics.nside_of(faded), GUESS_NSIDE)
    lmax, outside = 2 * nside, 1 - _ramp(footprint, nside, frame, FADE_DEG)
    # The upper half of the multipoles is tapered off, for a sharp end would ring.
    smoothing = np.cos(np.pi * (harmonics.ells(lmax) / lmax - 0.5).clip(0)) ** 2
    known = _to_modes(faded, lmax)
    guess, step = np.zeros((2, len(known)))
    for _ in range(PASSES):
        filling = outside * _to_pixels(guess + MOMENTUM * step, len(faded), nside)
        step = smoothing * (known + _to_modes(filling, lmax)) - guess
        guess += step
    return guess


def _to_modes(maps: np.ndarray, lmax: int) -> np.ndarray:
    """T from one map, or E from Q and U."""
    analyse = harmonics.analyse if len(maps) == 1 else harmonics.analyse_qu
    return analyse(maps, lmax, tolerance=1)[0]


def _to_pixels(modes: np.ndarray, rows: int, nside: int) -> np.ndarray:
    """One map from T, or Q and U from E."""
    if rows == 1:
        return harmonics.synthesise(modes[None], nside)
    return harmonics.synthesise_qu(modes, 0 * modes, nside)


@lru_cache(maxsize=8)
def _ramp(footprint: Footprint, nside: int, frame: str, width_deg: float) -> np.ndarray:
    """0 outside, and rising smoothly to 1 at about this far inside."""
    share = harmonics.regrade(harmonics.rotate_pixels(footprint.seen, "G", frame), nside)
    rise = (harmonics.smooth(share, width_deg) - 0.5) / (PLATEAU - 0.5)
    return (share > 0.5) * rise.clip(0, 1) ** 2


@lru_cache(maxsize=2)
def _dipole_fit(footprint: Footprint, nside: int, frame: str) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that count, and the matrix that turns their values into a monopole and dipole."""
    fade = _ramp(footprint, nside, frame, FADE_DEG)
    fitted = np.flatnonzero(fade)
    design = np.vstack([np.ones(len(fitted)), harmonics.directions(nside, fitted)])
    weighted = design * fade[fitted]
    return fitted, np.linalg.pinv(weighted @ design.T) @ weighted
