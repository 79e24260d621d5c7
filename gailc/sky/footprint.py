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
from .theory import theory_cl

FOOTPRINT_NSIDE = 128  # its pixels, of half a degree, are small beside the fade
FADE_DEG = 3.0  # inside the edge. It is wider than a survey's beams, so they all fade alike
RIM_DEG = 5.0  # pixels count in a fit or a spectrum more and more, up to about this far inside
PLATEAU = 0.98  # a smoothed footprint that is this near to 1 counts as 1
GUESS_NSIDE = {"T": 32, "E": 64, "B": 64}  # the guess holds ℓ up to twice this
LEAKING_LMAX = 256  # the fade is too smooth to mix finer scales with coarse ones
SHALLOWEST = 0.1  # of the median hits. Noisier pixels would spoil the large scales of the rest
PASSES, MOMENTUM = 20, 0.85  # which a narrow strip needs. Without momentum it would need hundreds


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

    def fade(self, nside: int, frame: str) -> np.ndarray:
        """The share of each pixel that is the map's own, and not the guess."""
        return _ramp(self, nside, frame, FADE_DEG)

    def inside(self, nside: int) -> np.ndarray:
        """How much each pixel may be trusted: 0 at the edge, rising to 1."""
        return _ramp(self, nside, "G", RIM_DEG) * self.fade(nside, "G")

    def levelled(self, pixels: np.ndarray, frame: str = "G") -> np.ndarray:
        """A temperature map less the monopole and dipole that fit it best in the footprint."""
        nside = harmonics.nside_of(pixels)
        fade = self.fade(nside, frame)
        dipole = _dipole_inverse(self, nside, frame) @ harmonics.dipole_sums(fade * pixels)
        return pixels - harmonics.dipole_map(dipole, nside)

    def continued(self, maps: np.ndarray, frame: str = "G") -> np.ndarray:
        """Whole maps from T, (1, pixels), or Q and U, (2, pixels). What lies outside is ignored."""
        nside, field = harmonics.nside_of(maps), "T" if len(maps) == 1 else "E"
        if field == "T":
            maps = self.levelled(maps[0], frame)[None]
        fade = self.fade(nside, frame)
        outside = 1 - self.fade(min(nside, GUESS_NSIDE[field]), frame)
        faded = fade * maps
        return faded + (1 - fade) * _to_pixels(_guess(faded, field, outside), field, nside)

    def cut(self, modes: np.ndarray, field: str, into: str | None = None) -> np.ndarray:
        """What loading makes of a whole sky's modes, in their own field or `into` another."""
        lmax = harmonics.lmax_of(modes)
        nside = max(GUESS_NSIDE[field], 1 << (lmax - 1).bit_length() >> 1)  # which holds them
        whole = self.continued(_to_pixels(modes, field, nside))
        return _to_modes(whole, into or field, lmax, harmonics.ROUGH)

    def leak(self, field: str, lmax: int, rng: np.random.Generator) -> np.ndarray:
        """A draw of what the edge lets in from the rest of the CMB: E for B, or else finer scales."""
        source, top = field.replace("B", "E"), max(lmax, LEAKING_LMAX)
        ells = harmonics.ells(top)
        rest = rng.normal(0, np.sqrt(theory_cl(top, source)[ells]))
        if source == field:
            rest[ells <= lmax] = 0
        return harmonics.resize(self.cut(rest, source, into=field), lmax)

    def report(self, lmax: int, free_weights: int) -> None:
        """Say how large it is, or refuse it if it has too few modes to fit the weights on."""
        size = f"The footprint, where every band is observed, is {self.seen.mean():.1%} of the sky."
        usable = harmonics.sky_fraction(self.inside(FOOTPRINT_NSIDE))
        modes = usable * len(harmonics.ells(lmax))
        if modes >= MODES_PER_WEIGHT * free_weights:
            return log.warning("%s", size)
        enough = np.sqrt(AMPLE_MODES_PER_WEIGHT * free_weights / max(usable, 1e-9))  # as lmax
        nside = 2 ** int(np.ceil(np.log2(enough / 2)))
        remedy = f"Set nside to {nside} or more" if nside <= MAX_NSIDE else "Use a wider survey"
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
    least = SHALLOWEST * np.median(hits[hits > 0])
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


def with_e_in_holes(qu: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Q and U with as little B in these pixels as can be. A fill from neighbours makes B out of E."""
    nside, qu, step = harmonics.nside_of(qu), qu.copy(), 0.0
    for _ in range(PASSES):
        qu[:, holes] += MOMENTUM * step
        b = _to_modes(qu, "B", min(2 * nside, 2 * LEAKING_LMAX))
        excess = _to_pixels(b, "B", nside)[:, holes]
        qu[:, holes] -= excess
        step = MOMENTUM * step - excess
    return qu


def _guess(faded: np.ndarray, field: str, outside: np.ndarray) -> np.ndarray:
    """The large scales of T or E. Each pass fills the outside with those of the last pass."""
    nside = harmonics.nside_of(outside)
    lmax = 2 * nside
    known = _to_modes(faded, field, lmax)
    guess, step = np.zeros((2, len(known)))
    for _ in range(PASSES):
        filling = outside * _to_pixels(guess + MOMENTUM * step, field, nside)
        step = known + _to_modes(filling, field, lmax) - guess
        guess += step
    return guess


def _to_modes(maps: np.ndarray, field: str, lmax: int, tolerance: float = 1) -> np.ndarray:
    """T from one map, or E or B from Q and U."""
    analyse = harmonics.analyse if field == "T" else harmonics.analyse_qu
    return analyse(maps, lmax, tolerance)[int(field == "B")]


def _to_pixels(modes: np.ndarray, field: str, nside: int) -> np.ndarray:
    """One map from T, or Q and U from E or B alone."""
    if field == "T":
        return harmonics.synthesise(modes[None], nside)
    return harmonics.synthesise_qu(modes * (field == "E"), modes * (field == "B"), nside)


@lru_cache(maxsize=8)
def _ramp(footprint: Footprint, nside: int, frame: str, width_deg: float) -> np.ndarray:
    """0 outside, and rising smoothly to 1 at about this far inside."""
    share = harmonics.regrade(harmonics.rotate_pixels(footprint.seen, "G", frame), nside)
    rise = (harmonics.smooth(share, width_deg) - 0.5) / (PLATEAU - 0.5)
    return (share > 0.5) * rise.clip(0, 1) ** 2


@lru_cache(maxsize=8)
def _dipole_inverse(footprint: Footprint, nside: int, frame: str) -> np.ndarray:
    """The inverse of the normal equations for a monopole and dipole."""
    fade = footprint.fade(nside, frame)
    products = [harmonics.dipole_sums(fade * harmonics.dipole_map(one, nside)) for one in np.eye(4)]
    return np.linalg.pinv(np.transpose(products))
