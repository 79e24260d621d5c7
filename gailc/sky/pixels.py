"""What is checked and mended in one map's pixels, before any transform."""

from collections.abc import Callable
from functools import cache

import healpy as hp
import numpy as np

from .. import harmonics
from ..errors import InputError

MAX_HOLES = 0.05  # of the observed sky; a mask of point sources takes 2%
HOLE_NSIDE = 64  # a gap is a hole, to be filled, unless it covers three by three such pixels
SAMPLE = 3000  # pixels, for the dipole and the ordering
FLAT_SAMPLE = 50_000  # pixels: one in each square degree
# A blank value repeats so often, and so many times more than any other.
LEAST_BLANKS, STANDS_OUT = 3, 4
SINKS = 0.75  # in one step towards the edge. An apodised map falls by half or more
CLEAR_VOTE = 6.0  # standard deviations, which chance never gives


def mended(
    maps: np.ndarray, is_template: bool, harmless_dipole: float
) -> tuple[np.ndarray, np.ndarray]:
    """T, or Q and U, with no holes and no large dipole; and the pixels that were filled.

    `maps` has shape (1 or 2, pixels). It is copied only if it must change. A monopole and dipole
    under `harmless_dipole` times the rest of the map are left for the transform to drop.
    Gaps that are too large to fill come back as NaN.
    """
    gaps = [harmonics.missing_pixels(row) for row in maps]
    if not is_template:  # a template may well be zero off the plane
        gaps += [_blanked(row) for row in maps]
    missing = np.zeros(maps.shape[1], bool)
    missing[np.concatenate(gaps)] = True
    if missing.all():
        raise InputError("Every pixel is missing: UNSEEN, NaN or masked.")
    check_ordering(maps[0])
    given = maps[0]
    if len(maps) == 1:  # Q and U have no monopole or dipole
        maps = _levelled(given, missing, harmless_dipole)[None]
    if not missing.any():
        return maps, gaps[0]
    outside = beyond_the_edge(missing)
    _check_sharp_edge(given, outside)
    holes = np.flatnonzero(missing & ~outside)
    if len(holes) > MAX_HOLES * (len(holes) + np.sum(~missing)):
        raise InputError(
            f"{len(holes) / len(missing):.1%} of the sky is missing in small holes. gailc fills up "
            f"to {MAX_HOLES:.0%} of what is observed. Inpaint the map first, or give a coarser one."
        )
    maps = np.where(missing, np.nan, maps)
    for row in maps:
        _fill(row, holes)
    return maps, holes


def beyond_the_edge(missing: np.ndarray) -> np.ndarray:
    """Those of the missing pixels that lie in large gaps, and not in small holes."""
    nside = min(harmonics.nside_of(missing), HOLE_NSIDE)
    share, around = harmonics.regrade(missing, nside), _around(nside)
    is_large = (share == 1)[around].all(axis=0)
    for _ in range(3):  # grow back to the edge, and into its corners
        is_large = is_large[around].any(axis=0) & (share > 0)
    return missing & (harmonics.regrade(is_large, harmonics.nside_of(missing)) > 0)


def _check_sharp_edge(pixels: np.ndarray, outside: np.ndarray) -> None:
    """Refuse a map that sinks to the blank value at its edge, for that is not the sky's own."""
    nside, beyond = harmonics.nside_of(pixels), np.flatnonzero(outside)
    beyond = beyond[:: len(beyond) // FLAT_SAMPLE | 1]
    first = hp.get_all_neighbours(nside, beyond)[::2]  # a step in each of four directions
    way, start = np.nonzero(~outside[first])
    first = first[way, start]
    second = hp.get_all_neighbours(nside, first)[2 * way, np.arange(len(way))]
    values = pixels[np.array([beyond[start], first, second])]
    blank, near, further = np.where(harmonics.is_missing(values), 0, values)
    sinks = np.abs(near - blank) < SINKS * np.abs(further - blank)
    if sinks.sum() > (len(sinks) + CLEAR_VOTE * np.sqrt(len(sinks))) / 2:
        raise InputError(
            "The map fades out at its edge, as if it were saved times an apodised mask, or averaged "
            "with blank pixels. Divide it by that mask, or set the faded rim to UNSEEN."
        )


@cache
def _around(nside: int) -> np.ndarray:
    """Each pixel and its neighbours, (9, pixels)."""
    pixels = np.arange(12 * nside**2)
    around = hp.get_all_neighbours(nside, pixels)
    return np.vstack([pixels, np.where(around < 0, pixels, around)])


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
    variance = np.sort(variance[np.isfinite(variance)])  # of the blocks that are observed
    if not len(variance):
        return np.inf, np.inf
    flattest, lively = np.sqrt(variance[[len(variance) // 50, 3 * len(variance) // 4]])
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
        values = np.where(harmonics.is_missing(values), 0.0, values)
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


def _levelled(pixels: np.ndarray, missing: np.ndarray, harmless: float) -> np.ndarray:
    """The map itself if it is whole and its dipole too small to leak; else a copy without one."""
    nside = harmonics.nside_of(pixels)
    sample, design, fit = _dipole_fit(nside)
    if missing.any():
        seen = ~missing[sample]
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
    while len(gaps):
        around = hp.get_all_neighbours(harmonics.nside_of(pixels), gaps)
        known = (around >= 0) & np.isfinite(pixels[around])
        rim = known.any(axis=0)
        if not rim.any():  # what is left touches only the outside
            return
        pixels[gaps[rim]] = np.mean(pixels[around[:, rim]], axis=0, where=known[:, rim])
        gaps = gaps[~rim]
