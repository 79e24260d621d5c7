"""Cutting a sky into cells, a multipole bin by a region each, and blending them back together."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..parallel import cached_property
from ..sky.resolution import Resolution

Bin = tuple[int, int]  # the first and the last multipole
Pixels = Callable[[int], np.ndarray]  # a part of the sky, as a map of True and False at any Nside
BLEND_DEG_TIMES_LMAX = 9 * 32  # regions are blended under the paper's beam, or a narrower one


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
        return sky_fraction(self.pixel_weight)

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


def sky_fraction(weight: np.ndarray | None) -> float:
    """The fraction of the sky that evenly weighted pixels would need for the same variance."""
    if weight is None:
        return 1.0
    return float(weight.mean() ** 2 / np.mean(weight**2)) if weight.any() else 0.0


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
