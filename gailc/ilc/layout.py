"""Masks, regions and bins: cutting a sky into cells, each with its own weights, and blending them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_REGION_PIXELS, MAX_REGIONS, InputError
from ..parallel import cached_property
from ..sky.pixels import true_ordering
from ..sky.resolution import Resolution
from ..sky.sky import Sky
from ..sky.units import in_unit

Bin = tuple[int, int]  # the first and the last multipole
Pixels = Callable[[int], np.ndarray]  # a part of the sky, as a map of True and False at any Nside
BLEND_DEG_TIMES_LMAX = 9 * 32  # regions are blended under the paper's beam, or a narrower one
RINGING = 0.1  # a smoothed mask may overshoot 0 and 1 by this much; a sharp cut in ℓ gives 9%


class CellReport(NamedTuple):
    """How well a cell constrains its weights."""

    bin: Bin
    region: int | None
    free_weights: int
    effective_modes: float
    # The fraction of the CMB's power that chance correlation removes, negative. It is one term of
    # the bias: foregrounds and noise add power.
    expected_bias: float


class Fit(NamedTuple):
    """Weights, as `Result.weights` describes them, and the cost that they reach."""

    weights: Any
    cost: float


@dataclass(frozen=True, eq=False)
class Cell:
    """The modes and pixels that one set of weights is fitted on."""

    resolution: Resolution
    bin: Bin
    region: int | None
    pixel_weight: np.ndarray | None  # sums to 1; None for the even full sky

    def __str__(self) -> str:
        region = "" if self.region is None else f" of region {self.region}"
        return f"ℓ = {self.bin[0]} to {self.bin[1]}{region}"

    @cached_property
    def selected(self) -> np.ndarray:
        """Which modes lie in the bin."""
        return _in_bin(self.resolution, self.bin)

    @cached_property
    def sky_fraction(self) -> float:
        return harmonics.sky_fraction(self.pixel_weight)

    @property
    def effective_modes(self) -> float:
        return self.sky_fraction * int(self.selected.sum())


@dataclass(frozen=True, eq=False)
class Layout:
    """A recipe's bins, regions and mask at one resolution. None where they are not used."""

    resolution: Resolution
    bins: tuple[Bin, ...] | None = None
    regions: np.ndarray | None = None  # (regions, pixels): shares that sum to 1 in every pixel
    mask: np.ndarray | None = None  # from 0 to 1

    def __post_init__(self) -> None:
        if self.bins is not None:
            _check_bins(self.bins, self.resolution.lmax)

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading axes of the weights."""
        return tuple(len(axis) for axis in (self.bins, self.regions) if axis is not None)

    @property
    def all_bins(self) -> tuple[Bin, ...]:
        return self.bins or ((2, self.resolution.lmax),)

    @cached_property
    def cells(self) -> list[Cell]:
        """The cells, in the order of the weights."""
        regions = [None] if self.regions is None else range(len(self.regions))
        pixel_weights = {region: self._pixel_weight(region) for region in regions}
        return [
            Cell(self.resolution, multipoles, region, weight)
            for multipoles in self.all_bins
            for region, weight in pixel_weights.items()
        ]

    def _pixel_weight(self, region: int | None) -> np.ndarray | None:
        weight = np.ones(1) if self.regions is None else self.regions[region]
        if self.mask is not None:
            weight = weight * self.mask
        if not weight.any():
            raise InputError(
                f"The mask leaves nothing of region {region}. In a mask, 1 means keep."
            )
        return weight / weight.sum() if np.ptp(weight) else None

    def total(self, values: Sequence[float]) -> float:
        """Sum a value for each cell over the bins, and average it over the regions by area."""
        area = np.ones(1) if self.regions is None else self.regions.mean(axis=1)
        return float((np.reshape(values, (-1, len(area))) @ area).sum())

    def shares(self, pixels: Pixels) -> np.ndarray:
        """Each region's share of these pixels."""
        if self.regions is None:
            return np.ones(1)
        return self.regions.mean(axis=1, where=pixels(self.resolution.nside))

    def combine(self, weights: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """The clean modes: each bin takes its own weights, then the regions are blended."""
        by_cell = weights.reshape(len(self.all_bins), -1, len(modes))
        if self.regions is not None and len(self.regions) > len(by_cell) * len(modes):
            # It takes fewer transforms to blend the weights than to blend the regions' maps.
            weight_maps = np.vstack([in_bin.T @ self.regions for in_bin in by_cell])
            filtered = [modes * _in_bin(self.resolution, pair) for pair in self.all_bins]
            return self._blend(weight_maps, np.vstack(filtered))

        by_region = np.empty((by_cell.shape[1], modes.shape[1]))
        for multipoles, in_bin in zip(self.all_bins, by_cell, strict=True):
            selected = _in_bin(self.resolution, multipoles)
            # Eq. 5: the clean sky is the weighted sum of the bands.
            by_region[:, selected] = in_bin @ modes[:, selected]
        return by_region[0] if self.regions is None else self._blend(self.regions, by_region)

    def _blend(self, factors: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """The modes of the sum of these fields, each times its map of factors.

        An edge spreads large scales over all ℓ. Dividing out a wide beam would amplify that.
        """
        widest = BLEND_DEG_TIMES_LMAX / self.resolution.lmax
        seen = replace(self.resolution, beam_deg=min(self.resolution.beam_deg, widest))
        return seen.to_modes(np.einsum("fp,fp->p", factors, seen.to_maps(modes)))


def _in_bin(resolution: Resolution, multipoles: Bin) -> np.ndarray:
    return (multipoles[0] <= resolution.ells) & (resolution.ells <= multipoles[1])


def as_bins(bins: Sequence[Bin]) -> tuple[Bin, ...]:
    with suppress(TypeError, ValueError):
        pairs = tuple((float(first), float(last)) for first, last in bins)
        if all(first.is_integer() and last.is_integer() for first, last in pairs):
            return tuple((int(first), int(last)) for first, last in pairs)
    raise InputError(
        f"bins must be (first, last) pairs of whole numbers, such as [(2, 16), (17, 32)]; not {bins!r}."
    )


def _check_bins(bins: tuple[Bin, ...], lmax: int) -> None:
    starts = [first for first, _ in bins] + [lmax + 1]
    expected = [2] + [last + 1 for _, last in bins]
    if starts != expected or starts != sorted(set(starts)):
        raise InputError(
            f"bins must be (first, last) pairs that cover ℓ = 2 to {lmax} in order, each ℓ once, "
            f"such as [(2, {lmax // 2}), ({lmax // 2 + 1}, {lmax})]; not {list(bins)}."
        )


def effective_modes(power: np.ndarray) -> float:
    """How many equal modes would measure a variance as well as modes with this power at each ℓ."""
    count = 2 * np.arange(len(power)) + 1
    return float((count @ power) ** 2 / (count @ power**2)) if power.any() else 0.0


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


def shares_of(regions: np.ndarray, resolution: Resolution, is_soft: bool = True) -> np.ndarray:
    """Each region's share of each pixel. Soft labels are blended over the analysis beam."""
    labels = labels_of(regions)
    limit = min(MAX_REGIONS, MAX_REGION_PIXELS // resolution.npix)
    if len(labels) > limit:
        raise InputError(
            f"There are {len(labels):,} regions; the limit at Nside {resolution.nside} is {limit}."
        )
    if regions.ndim == 1 and is_soft:
        shares = _soft_edged(regions, labels, resolution)
    else:
        rows = regions if regions.ndim == 2 else regions == labels[:, None]
        shares = harmonics.regrade(rows, resolution.nside)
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
