"""The weights of one needlet scale in one region: SS-ILC's, then refined in ever smaller patches.

A patch's covariance is an average over its neighbourhood, held on a coarse RING grid of *tiles*.

Weights are held as `x @ basis`, with x[0] = 1. The first row of the basis obeys the constraints.
The others give maps that hold no CMB and are orthonormal on the full sky, so the covariances here
are well conditioned although the bands' own is not.

A small patch follows the foregrounds closely, but also fits the CMB by chance: one mode for each
free weight. So each patch moves the weights only by the share of its fall in variance that chance
cannot explain (James & Stein 1961). Where the CMB outshines what is left, the wide patches' weights stay.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import healpy as hp
import numpy as np

from .. import harmonics

CAUTION = 1.5  # a fall in variance counts only beyond this many times what chance gives
BRIGHTNESS_PASSES = 5  # each finds the faint tiles anew, and so many settle them
SHRINK = 4  # each size of patch has this many times fewer modes than the last
TILES_PER_PATCH = 8  # at least, as far as these grids allow
TILE_NSIDES = (8, 16, 32)
WIDE, WIDE_NSIDE = 0.25, 4  # a patch over more of the sky than this makes do with coarser tiles
BATCH = 2**13  # pixels handled at a time, so that they stay in the processor's cache
TILES_AT_ONCE = 8  # a block of this many tiles on a side shares one list of neighbours
KERNEL_REACH = 8.0  # a patch may end once its Gaussian has fallen by this many factors of e
FAINT = 1.5  # tiles within this factor of the median brightness count as equally faint
SINGLE = np.float32


class Tiles(NamedTuple):
    """Means over the pixels of each tile, where pixel p counts u_p times."""

    products: np.ndarray  # (tiles, maps, maps): of u times the product of two maps
    area: np.ndarray  # of u
    area_squared: np.ndarray  # of u²

    @classmethod
    def of(cls, mixing: np.ndarray, maps: np.ndarray, u: np.ndarray, nside: int) -> "Tiles":
        """For the maps `mixing @ maps`."""
        inside = _children(nside, harmonics.nside_of(maps))
        counted, products = u[inside], np.zeros((len(inside), len(mixing), len(mixing)))
        step, occupied = max(1, BATCH // inside.shape[1]), np.flatnonzero(counted.any(axis=1))
        for first in range(0, len(occupied), step):
            tiles = occupied[first : first + step]
            pixels = inside[tiles]
            values = mixing @ maps.take(pixels.ravel(), axis=1)
            values = values.reshape(-1, *pixels.shape) * np.sqrt(u[pixels])
            products[tiles] = values.transpose(1, 0, 2) @ values.transpose(1, 2, 0)
        return cls(products / inside.shape[1], counted.mean(axis=1), (counted**2).mean(axis=1))

    @property
    def nside(self) -> int:
        return harmonics.nside_of(self.area)

    def pooled(self, nside: int) -> "Tiles":
        """The same on a coarser grid."""
        if nside == self.nside:
            return self
        inside = _children(nside, self.nside)
        return Tiles(*(values[inside].mean(axis=1) for values in self))

    def mean(self, emphasis: np.ndarray | None = None) -> np.ndarray:
        """The covariance over all the tiles, each with its `emphasis`."""
        emphasis = np.ones(len(self.area)) if emphasis is None else emphasis
        return np.tensordot(emphasis, self.products, 1) / (emphasis @ self.area)

    def brightness(self) -> np.ndarray:
        """Each tile's foreground power over the median tile's. An empty tile counts as brightest.

        The first map is left out. The others hold no CMB, so the CMB cannot sway this. Their power
        is measured against their covariance in the faint tiles, which a few passes pick out.
        """
        seen = self.area > 1e-3 * self.area.max()
        tiles, power = Tiles(*(values[seen] for values in self)), np.ones(seen.sum())
        for _ in range(BRIGHTNESS_PASSES):
            faint = tiles.mean(1 / np.maximum(power, 1) ** 2)
            metric = np.zeros_like(faint)
            metric[1:, 1:] = np.linalg.pinv(faint[1:, 1:], hermitian=True)
            power = np.tensordot(tiles.products, metric) / tiles.area
            power = (power / np.median(power)).clip(1e-3)
        brightness = np.full(len(seen), power.max())
        brightness[seen] = power
        return brightness

    def patches(
        self, patch_fraction: float, brightness: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The covariance in a Gaussian patch about each `wanted` tile, and the sky fraction behind it.

        A neighbour that is brighter than the tile counts less in proportion. Otherwise the far
        tail of a patch, where it touches the Galactic plane, would outweigh all the rest.
        """
        count, maps, _ = self.products.shape
        row, column = np.triu_indices(maps)
        summands = np.column_stack([self.area, self.products[:, row, column]])
        sums, squares = np.empty_like(summands), np.empty(count)

        # The kernel exp[(cos θ - 1) / f] averages as well as an even patch over a fraction f of the
        # sky. Single precision serves for it, though not for the products.
        towards = harmonics.directions(self.nside).T
        centres = np.column_stack([towards, -np.ones(count)]).astype(SINGLE) / patch_fraction
        neighbours = np.column_stack([towards, np.ones(count)]).astype(SINGLE)
        ceiling, glare = np.log([brightness.clip(FAINT), brightness]).astype(SINGLE)
        radius = np.arccos(max(-1, 1 - KERNEL_REACH * patch_fraction))
        for block, near in _tile_blocks(self.nside, radius, wanted, self.area > 0):
            kernel = np.minimum(ceiling[block, None] - glare[near], 0)
            kernel += centres[block] @ neighbours[near].T
            np.exp(np.maximum(kernel, -30, out=kernel), out=kernel)  # less is slow to square
            sums[block] = kernel.astype(float) @ summands[near]
            squares[block] = np.square(kernel, out=kernel) @ self.area_squared[near].astype(SINGLE)

        sums, squares = sums[wanted], squares[wanted]
        area, covariance = sums[:, 0].clip(1e-30), np.empty((len(sums), maps, maps))
        covariance[:, row, column] = covariance[:, column, row] = sums[:, 1:] / area[:, None]
        return covariance, area**2 / squares.clip(1e-30) / count


class Level(NamedTuple):
    """One size of patch."""

    wanted: np.ndarray  # whether each tile has a patch
    covariance: np.ndarray  # (wanted tiles, maps, maps)
    mode_count: np.ndarray  # the effective modes behind each


class Solution(NamedTuple):
    weights: np.ndarray  # (tiles, bands)
    variance: float  # with the penalties, where the CMB's is 1
    bias: float  # the expected change in the CMB's power, as a fraction


class LocalFit:
    """The covariances of the maps `basis @ bands`, in units where the CMB has unit variance."""

    def __init__(
        self,
        basis: np.ndarray,
        maps: np.ndarray,
        u: np.ndarray,
        where: np.ndarray,
        sky_modes: float,
        patch_modes: float,
    ) -> None:
        """`u` says how much each pixel counts, and weights are needed `where` that map is not 0.

        `sky_modes` are the modes of the full sky.
        """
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
            wanted = harmonics.regrade(where, nside) > 0
            covariance, seen = grids[nside].patches(fraction, brightness[nside], wanted)
            levels.append(Level(wanted, covariance, seen * sky_modes))
        self.basis, self.tiles, self.levels = basis, tiles, levels
        self.mode_count = sky_modes * harmonics.sky_fraction(u)  # effective, of the whole region

    def solve(self, penalty_root: np.ndarray) -> Solution:
        """Minimise the variance plus |w @ penalty_root|²."""
        root = self.basis @ penalty_root
        penalty, free = root @ root.T, len(self.basis) - 1

        # Eq. 14 on the whole region.
        x = np.eye(1, free + 1)
        x += _best_step(self.tiles.mean()[None] + penalty, x)[0]
        x = np.repeat(x, 12 * WIDE_NSIDE**2, axis=0)
        bias = np.full(len(x), -free / self.mode_count)

        for wanted, covariance, mode_count in self.levels:
            nside = harmonics.nside_of(wanted)
            x, bias = interpolate(x, nside), interpolate(bias, nside)
            step, fall = _best_step(covariance + penalty, x[wanted])
            chance = free / mode_count.clip(1e-9)
            trust = (1 - CAUTION * chance / fall.clip(1e-30)).clip(0)
            x[wanted] += trust[:, None] * step
            # A Gaussian patch counts its own centre twice as much as an even one would.
            bias[wanted] = (1 - trust) * bias[wanted] - trust * 3 * chance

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


def _tile_blocks(
    nside: int, radius: float, wanted: np.ndarray, occupied: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Compact blocks of the `wanted` tiles, each with the `occupied` ones within `radius` of it."""
    towards = harmonics.directions(nside).T
    coarse = max(1, nside // TILES_AT_ONCE)
    for centre, block in zip(harmonics.directions(coarse).T, _children(coarse, nside), strict=True):
        if wanted[block].any():
            closeness = towards @ centre
            reach = min(radius + np.arccos(closeness[block].min()), np.pi)
            yield block[wanted[block]], np.flatnonzero(occupied & (closeness >= np.cos(reach)))


def interpolate(values: np.ndarray, nside: int) -> np.ndarray:
    """From (tiles, …) to a finer grid. Weights that obey the constraints still do afterwards."""
    coarse = harmonics.nside_of(values.T)
    if coarse == nside:
        return values
    return np.concatenate([matrix @ values for _, matrix in _bilinear(coarse, nside)])


def weighted_sum(weights: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """Eq. 5 in each pixel, for weights (bands, tiles) on a coarser grid than the maps."""
    by_tile, total = np.ascontiguousarray(weights.T), np.empty(maps.shape[1])
    for batch, matrix in _bilinear(harmonics.nside_of(weights), harmonics.nside_of(maps)):
        total[batch] = np.einsum("pb,bp->p", matrix @ by_tile, maps[:, batch])
    return total


@lru_cache(maxsize=16)
def _bilinear(coarse: int, fine: int) -> list[tuple[slice, Any]]:
    """For each batch of fine pixels, the matrix that mixes the four nearest coarse ones."""
    from scipy import sparse  # slow to import, and only needlets need it

    matrices = []
    for first in range(0, 12 * fine**2, BATCH):
        pixels = np.arange(first, min(first + BATCH, 12 * fine**2))
        tiles, shares = hp.get_interp_weights(coarse, *hp.pix2ang(fine, pixels))
        starts = np.arange(0, tiles.size + 1, 4, dtype=np.int32)
        entries = (shares.T.ravel(), tiles.T.astype(np.int32).ravel(), starts)
        matrix = sparse.csr_array(entries, shape=(len(pixels), 12 * coarse**2))
        matrices.append((slice(first, first + BATCH), matrix))
    return matrices


@lru_cache(maxsize=32)
def _children(coarse: int, fine: int) -> np.ndarray:
    """The fine pixels inside each coarse one: (coarse pixels, pixels in each), all RING."""
    nested = hp.nest2ring(fine, np.arange(12 * fine**2)).reshape(12 * coarse**2, -1)
    return nested[hp.ring2nest(coarse, np.arange(12 * coarse**2))]
