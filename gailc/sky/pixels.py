"""What is checked and mended in one map's pixels, before any transform."""

from collections.abc import Callable
from functools import cache

import healpy as hp
import numpy as np

from .. import harmonics
from ..errors import InputError

MAX_MISSING = 0.01  # fraction of pixels
MAX_HOLE_DEG = 1.0  # radius
SAMPLE = 3000  # pixels, for the dipole and the ordering
FLAT_SAMPLE = 50_000  # pixels: one in each square degree
LEAST_BLANKS, STANDS_OUT = (
    3,
    4,
)  # a blank value repeats so often, and so many times more than any other
CLEAR_VOTE = 6.0  # standard deviations, which chance never gives


def mended(maps: np.ndarray, is_template: bool, harmless_dipole: float) -> tuple[np.ndarray, int]:
    """T, or Q and U, with no gaps and no large dipole; and the number of pixels filled.

    `maps` has shape (1 or 2, pixels). It is copied only if it must change. A monopole and dipole
    under `harmless_dipole` times the rest of the map are left for the transform to drop.
    """
    gaps = [harmonics.missing_pixels(row) for row in maps]
    if not is_template:  # a template may well be zero off the plane
        gaps += [_blanked(row) for row in maps]
    missing = np.unique(np.concatenate(gaps)) if any(map(len, gaps)) else gaps[0]
    if len(missing) > MAX_MISSING * maps.shape[1]:
        raise too_much_missing(len(missing) / maps.shape[1])
    check_ordering(maps[0])
    if len(maps) == 1:  # Q and U have no monopole or dipole
        maps = _levelled(maps[0], missing, harmless_dipole)[None]
    elif len(missing):
        maps = maps.copy()
    if len(missing):
        for row in maps:
            _fill(row, missing)
    return maps, len(missing)


def too_much_missing(fraction: float) -> InputError:
    """The error for a map whose gaps are too many or too large to fill."""
    return InputError(
        f"{100 * fraction:.3g}% of the sky is missing (UNSEEN, NaN, masked, or blanked with zero or "
        f"another constant). gailc fills up to {MAX_MISSING:.0%}, in holes up to about "
        f"{2 * MAX_HOLE_DEG:g}° across. Give the unmasked map and pass the mask separately, or "
        "inpaint the map first. If it holds no CMB, declare it a template."
    )


def _blanked(pixels: np.ndarray) -> np.ndarray:
    """The pixels of a cut that was filled with one value, as when a map is saved times its mask.

    Neighbours are also equal in a rounded or an upgraded map, but there no one value stands out.
    """
    step = len(pixels) // FLAT_SAMPLE | 1
    left, right = pixels[:-1:step], pixels[1::step]
    repeated = left[left == right]
    if LEAST_BLANKS <= len(repeated) < len(left):
        values, counts = np.unique(repeated, return_counts=True)
        runner_up, most = np.sort(np.append(counts, 0))[-2:]
        if most >= LEAST_BLANKS + STANDS_OUT * runner_up:
            return np.flatnonzero(pixels == values[counts.argmax()])
    return np.empty(0, int)


@cache
def _blocks(nside: int) -> np.ndarray:
    """For each block of 7°, its four quarters, and an even sample of the pixels in each."""
    nested = np.arange(0, 12 * nside**2, max(1, nside // 64) ** 2)
    return hp.nest2ring(nside, nested).reshape(768, 4, -1)


def local_variation(maps: np.ndarray) -> tuple[float, float]:
    """How much a map varies within blocks of 7°: where it is flattest, and where it is lively.

    A cut that was filled and then smoothed or rotated is no longer constant, but it is still flat.
    """
    if harmonics.nside_of(maps) < 16:
        return np.inf, np.inf
    variance = maps[:, _blocks(harmonics.nside_of(maps))].mean(axis=-1).var(axis=-1).mean(axis=0)
    flattest, lively = np.sqrt(np.sort(variance)[[len(variance) // 50, 3 * len(variance) // 4]])
    return float(flattest), float(lively)


@cache
def _neighbours(nside: int) -> list[np.ndarray]:
    """Pairs of pixels that touch, (2, pairs): all over the sky, and across the 12 faces' seams."""
    npix = 12 * nside**2
    along, face = np.mgrid[: nside : max(1, 12 * nside // SAMPLE), :12].reshape(2, -1)
    samples = np.arange(0, npix, npix // SAMPLE | 1), hp.xyf2pix(nside, 0, along, face)
    return [np.array([first, hp.get_all_neighbours(nside, first)[0]]) for first in samples]


def true_ordering(pixels: np.ndarray) -> str | None:
    """If a RING map is plainly scrambled, the order that its numbers were really in.

    That is NESTED if they were never reordered, and RING if they were for no reason. The right
    order has smaller steps between neighbours. The wrong one may too, in a map that follows the
    rings or the faces, but not both within the faces and across their seams. White noise cannot tell.
    """
    nside = harmonics.nside_of(pixels)

    def votes(pairs: np.ndarray, reorder: Callable[..., np.ndarray]) -> float:
        """How many more steps shrink than grow, in standard deviations of a fair coin."""
        values = pixels[np.array([pairs, reorder(nside, pairs)])]
        with np.errstate(invalid="ignore"):  # gaps may be infinite
            steps = np.abs(values[:, 0] - values[:, 1])
        smaller, larger = np.sum(steps[1] < steps[0]), np.sum(steps[1] > steps[0])
        return float((smaller - larger) / np.sqrt(max(smaller + larger, 1)))

    for ordering, reorder in (("NESTED", hp.ring2nest), ("RING", hp.nest2ring)):
        anywhere, seams = (votes(pairs, reorder) for pairs in _neighbours(nside))
        if max(anywhere, seams) > CLEAR_VOTE and min(anywhere, seams) >= 0:
            return ordering
    return None


def check_ordering(pixels: np.ndarray) -> None:
    if found := true_ordering(pixels):
        raise InputError(
            f"The map was given as {'RING' if found == 'NESTED' else 'NESTED'}, but its pixels look "
            f"{found}. Pass nest={found == 'NESTED'} with arrays; in a sky file, set ordering: {found}."
        )


@cache
def _dipole_fit(nside: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An even sample of pixels, the monopole and dipole there, and their least-squares fit."""
    npix = 12 * nside**2
    sample = np.arange(0, npix, npix // SAMPLE | 1)
    design = np.vstack([np.ones(len(sample)), harmonics.directions(nside, sample)])
    return sample, design, np.linalg.pinv(design.T)


def _levelled(pixels: np.ndarray, gaps: np.ndarray, harmless: float) -> np.ndarray:
    """The map itself if it is whole and its dipole too small to leak; else a copy without one."""
    nside = harmonics.nside_of(pixels)
    sample, design, fit = _dipole_fit(nside)
    if len(gaps):
        seen = ~np.isin(sample, gaps)
        dipole = np.linalg.lstsq(design.T[seen], pixels[sample[seen]])[0]
    else:
        values = pixels[sample]
        dipole = fit @ values
        rest = values - dipole @ design
        if dipole @ dipole <= harmless**2 * (rest @ rest) / len(rest):
            return pixels
    level = harmonics.dipole_map(-dipole, nside)
    level += pixels
    return level


def _fill(pixels: np.ndarray, gaps: np.ndarray) -> None:
    """Close each hole from its rim inwards, with the mean of the known neighbours."""
    nside, fraction = harmonics.nside_of(pixels), len(gaps) / len(pixels)
    pixels[gaps] = np.nan
    pixel_deg = hp.nside2resol(nside, arcmin=True) / 60
    for _ in range(max(1, round(MAX_HOLE_DEG / pixel_deg))):
        around = hp.get_all_neighbours(nside, gaps)
        known = (around >= 0) & np.isfinite(pixels[around])
        rim = known.any(axis=0)
        pixels[gaps[rim]] = np.mean(pixels[around[:, rim]], axis=0, where=known[:, rim])
        gaps = gaps[~rim]
        if not len(gaps):
            return
    raise too_much_missing(fraction)
