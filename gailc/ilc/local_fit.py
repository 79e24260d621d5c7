"""The weights of one needlet scale in one region: SS-ILC's, then refined in ever smaller patches.

Weights are held as `x @ basis`, with x[0] = 1. The first row of the basis obeys the constraints.
The others give maps that hold no CMB and are orthonormal on the full sky, so the covariances here
are well conditioned although the bands' own is not.

A small patch follows the foregrounds closely, but also fits the CMB by chance: one mode for each
free weight. So each patch moves the weights only by the share of its gain that chance cannot
explain (James & Stein 1961). Where the CMB outshines what is left, the wide patches' weights stay.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .cells import sky_fraction
from .patches import Tiles, interpolate

CAUTION = 1.5  # a gain must be this many times what chance gives, before it counts at all
SHRINK = 4  # each size of patch has this many times fewer modes than the last
TILES_PER_PATCH = 8  # at least, as far as these grids allow
TILE_NSIDES = (8, 16, 32)
WIDE, WIDE_NSIDE = 0.25, 4  # a patch over more of the sky than this makes do with coarser tiles


class Level(NamedTuple):
    """One size of patch."""

    nside: int
    covariance: np.ndarray  # (tiles, maps, maps)
    mode_count: np.ndarray  # the effective modes behind each


class Solution(NamedTuple):
    weights: np.ndarray  # (tiles, bands)
    variance: float  # with the penalties, where the CMB's is 1
    bias: float  # the expected change in the CMB's power, as a fraction


@dataclass(frozen=True, eq=False)
class LocalFit:
    """The covariances of the maps `basis @ bands`, in units where the CMB has unit variance."""

    basis: np.ndarray
    tiles: Tiles
    mode_count: float  # the effective modes of the whole region
    levels: list[Level]

    @classmethod
    def of(
        cls,
        basis: np.ndarray,
        maps: np.ndarray,
        u: np.ndarray,
        sky_modes: float,
        patch_modes: float,
    ) -> "LocalFit":
        """`u` says how much each pixel counts, and `sky_modes` are the modes of the full sky."""
        fractions: list[float] = []
        while len(basis) > 1 and patch_modes < SHRINK * sky_modes:
            fractions.insert(0, patch_modes / sky_modes)
            patch_modes *= SHRINK
        nsides = [_tile_nside(fraction, maps.shape[1]) for fraction in fractions]
        tiles = Tiles.of(basis, maps, u, max(nsides, default=WIDE_NSIDE))

        grids = {nside: tiles.pooled(nside) for nside in nsides}
        brightness = {nside: grid.brightness() for nside, grid in grids.items()}
        levels = []
        for nside, fraction in zip(nsides, fractions, strict=True):
            covariance, seen = grids[nside].patches(fraction, brightness[nside])
            levels.append(Level(nside, covariance, seen * sky_modes))
        return cls(basis, tiles, sky_modes * sky_fraction(u), levels)

    def solve(self, penalty_root: np.ndarray) -> Solution:
        """Minimise the variance plus |w @ penalty_root|²."""
        root = self.basis @ penalty_root
        penalty, free = root @ root.T, len(self.basis) - 1

        # Eq. 14 on the whole region.
        x = np.eye(1, free + 1)
        x += _best_step(self.tiles.mean()[None] + penalty, x)[0]
        x = np.repeat(x, 12 * WIDE_NSIDE**2, axis=0)
        bias = np.full(len(x), -free / self.mode_count)

        for nside, covariance, mode_count in self.levels:
            x, bias = interpolate(x, nside), interpolate(bias, nside)
            step, gain = _best_step(covariance + penalty, x)
            chance = free / mode_count.clip(1e-9)
            trust = (1 - CAUTION * chance / gain.clip(1e-30)).clip(0)
            x = x + trust[:, None] * step
            # A Gaussian patch counts its own centre twice as much as an even one would.
            bias = (1 - trust) * bias - trust * 3 * chance

        total = np.sum(x[:, None] @ self.tiles.products @ x[:, :, None])
        total += np.square(x @ root).sum(axis=1) @ self.tiles.area
        area = self.tiles.area.sum()
        return Solution(x @ self.basis, total / area, bias @ self.tiles.area / area)


def _tile_nside(patch_fraction: float, pixels: int) -> int:
    if patch_fraction > WIDE:
        return WIDE_NSIDE
    possible = [nside for nside in TILE_NSIDES if 12 * nside**2 <= pixels]
    enough = (nside for nside in possible if 12 * nside**2 * patch_fraction >= TILES_PER_PATCH)
    return next(enough, possible[-1])


def _best_step(covariance: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each tile, the step from x to the least variance, and by how much the variance falls."""
    slope = covariance[:, 1:] @ x[:, :, None]
    curvature = covariance[:, 1:, 1:].copy()
    diagonal = np.einsum("tii->ti", curvature)
    diagonal += 1e-10 * diagonal + 1e-30  # a patch with few pixels or none is singular
    step = np.zeros_like(x)
    step[:, 1:] = -np.linalg.solve(curvature, slope)[:, :, 0]
    return step, -(step[:, 1:] * slope[:, :, 0]).sum(axis=1)
