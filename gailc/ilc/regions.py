"""Masks and regions: which pixels fit the weights, and which pixels share them."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_REGION_PIXELS, MAX_REGIONS, InputError
from ..sky.pixels import true_ordering
from ..sky.resolution import Resolution
from ..sky.sky import Sky
from ..sky.units import in_unit

RINGING = 0.1  # a smoothed mask may overshoot 0 and 1 by this much; a sharp cut in ℓ gives 9%


class FrameUnknown(np.ndarray):
    """A mask or regions from a file that names no frame. Only beside Galactic bands is that clear."""


def check_frame(name: str, pixels: object, sky: Sky) -> None:
    if isinstance(pixels, FrameUnknown) and sky.was_rotated:
        raise InputError(
            f"The file of the {name} names no frame, and the bands are not Galactic. Say which it "
            "has: astropy.io.fits.setval(file, 'COORDSYS', value='C', ext=1), with G for Galactic, "
            "C for equatorial or E for ecliptic."
        )


def latitude_zones(*edges_deg: float, nside: int = 64) -> np.ndarray:
    """Labels for `regions=`: zones of Galactic |b|, 0 being the plane.

    edges_deg: the latitudes between the zones, rising.
    nside: of the map of labels.
    """
    edges = [in_unit(edge, "deg", "A zone's edge") for edge in edges_deg]
    if not edges or not all(low < high for low, high in pairwise([0, *edges, 90])):
        raise InputError(f"Zone edges must rise from above 0° to below 90°, not {edges_deg}.")
    return np.digitize(np.abs(harmonics.latitudes(nside)), edges)


def as_mask(given: ArrayLike) -> np.ndarray:
    """A mask from 0 (drop) to 1 (keep). Masked, NaN and UNSEEN pixels are dropped."""
    mask = _as_pixels("mask", given)
    if mask.ndim != 1 or not harmonics.nside_of(mask):
        raise InputError(f"The mask must be one RING HEALPix map, not shape {mask.shape}.")
    mask[harmonics.missing_pixels(mask)] = 0
    _check_ring("The mask", mask)
    low, high = mask.min(), mask.max()
    if low < -RINGING or high > 1 + RINGING:
        raise InputError(
            f"The mask must lie from 0 (drop) to 1 (keep), not {low:.3g} to {high:.3g}."
        )
    if high <= 0:
        raise InputError("The mask leaves nothing of the sky. In a mask, 1 means keep.")
    if low < 0:
        # Ringing swings both ways. Its upward half would let the brightest pixels back in.
        mask[mask < -2 * low] = 0
    return np.minimum(mask, 1, out=mask)


def as_regions(given: ArrayLike) -> np.ndarray:
    """A map of labels, or rows of shares."""
    regions = _as_pixels("regions", given)
    if regions.ndim > 2 or not harmonics.nside_of(regions) or harmonics.is_missing(regions).any():
        raise InputError(
            "regions must be a RING HEALPix map with a label in every pixel, or rows of shares."
        )
    for row in np.atleast_2d(regions):
        _check_ring("The regions", row)
    return regions


def _check_ring(name: str, pixels: np.ndarray) -> None:
    if true_ordering(pixels):
        raise InputError(
            f"{name} must be in RING order, even beside NESTED maps, but the pixels look scrambled. "
            "Reorder a NESTED array with healpy.reorder(..., n2r=True), or mend a file's ORDERING."
        )


def _as_pixels(name: str, given: ArrayLike) -> np.ndarray:
    """A copy as floats, with NaN where the array is masked."""
    given = in_unit(given, "", name)
    try:
        pixels: np.ndarray = np.array(np.ma.asarray(given, float).filled(np.nan))
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be an array of numbers, not {given!r:.80}. For a file, use gailc.clean."
        ) from None
    return pixels.view(FrameUnknown) if isinstance(given, FrameUnknown) else pixels


def labels_of(regions: np.ndarray) -> np.ndarray:
    """One for each region, in their order."""
    return np.unique(regions) if regions.ndim == 1 else np.arange(len(regions))


def shares_of(regions: np.ndarray, resolution: Resolution) -> np.ndarray:
    """Each region's share of each pixel. Labels are blended over the analysis beam."""
    labels = labels_of(regions)
    limit = min(MAX_REGIONS, MAX_REGION_PIXELS // resolution.npix)
    if len(labels) > limit:
        raise InputError(
            f"There are {len(labels):,} regions; the limit at Nside {resolution.nside} is {limit}."
        )
    if regions.ndim == 1:
        shares = _soft_edged(regions, labels, resolution)
    else:
        shares = harmonics.regrade(regions, resolution.nside)
    if shares.min() < -RINGING * shares.max():
        raise InputError("The regions' shares must be zero or more.")
    shares = shares.clip(0)
    if not shares.sum(axis=0).all() or not shares.any(axis=1).all():
        raise InputError("The regions' shares must leave no pixel and no region empty.")
    shares /= shares.sum(axis=0)
    return shares


def _soft_edged(regions: np.ndarray, labels: np.ndarray, resolution: Resolution) -> np.ndarray:
    nside = resolution.nside
    shares, rest = np.empty((len(labels), resolution.npix)), np.ones(4 * resolution.npix)
    for row, label in enumerate(labels[:-1]):
        soft = harmonics.smooth(harmonics.regrade(regions == label, 2 * nside), resolution.beam_deg)
        shares[row] = harmonics.regrade(soft.clip(0), nside)
        rest -= soft
    shares[-1] = harmonics.regrade(rest.clip(0), nside)
    return shares
