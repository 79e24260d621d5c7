"""Spherical harmonic transforms, by ducc0, and HEALPix pixels, by healpy. Nothing is downloaded.

A field is held as *modes*: its a_ℓm for 2 <= ℓ <= lmax as real numbers (a_ℓ0, √2 Re a_ℓm and
√2 Im a_ℓm), so that each has variance C_ℓ and a dot product is a sum over ℓ and m.
Maps are RING. Leading axes are batches, never T, Q and U. Q and U have the COSMO sign.
"""

import math
import os
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import healpy as hp
import numpy as np
from astropy.io import fits
from ducc0 import healpix, misc, sht

from .parallel import is_worker, one_blas_thread

THREADED_PIXELS = 30_000  # a smaller job is over before a second thread wakes
SOLVED_NSIDE = 16  # up to here the normal equations are small enough to invert
FINE_NSIDE = 128  # from here, and from 4 lmax, one sum over the pixels is within EXACT
# A quadrature's error times Nside, and what each correction leaves of it, at lmax = 2 Nside. They
# were measured on white spectra, as were the powers by which they fall with lmax.
FIRST_ERROR, LEFT_BY_CORRECTION = 0.12, 0.06
EXACT = 5e-8  # the relative error of an analysis
ROUGH = 2.5e-3  # enough beyond ℓ = 32, where a real map's power above lmax leaks down by 4e-3


def _size_thread_pool() -> None:
    """ducc0 reads OMP_NUM_THREADS once, and fails unless it is one number. OpenMP allows a list."""
    given = os.environ.get("OMP_NUM_THREADS")
    if given is not None:
        first = given.partition(",")[0].strip()
        os.environ["OMP_NUM_THREADS"] = first if first.isdecimal() else "0"
        misc.thread_pool_size()
        os.environ["OMP_NUM_THREADS"] = given


_size_thread_pool()


@cache
def _layout(lmax: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each mode's place in healpy's a_ℓm viewed as floats, its scale, and its ℓ."""
    ell, m = np.repeat(hp.Alm.getlm(lmax), 2, axis=1)
    imaginary = np.arange(len(ell)) % 2 == 1
    place = np.flatnonzero((ell >= 2) & ~(imaginary & (m == 0)))
    return place, np.where(m[place] == 0, 1, math.sqrt(2)), ell[place]


def ells(lmax: int) -> np.ndarray:
    """The multipole of each mode."""
    return _layout(lmax)[2]


def lmax_of(modes: np.ndarray) -> int:
    return math.isqrt(modes.shape[-1] + 4) - 1


def nside_of(maps: np.ndarray) -> int:
    """The Nside of the last axis, or 0 if its length is not 12 times a power of four."""
    nside = math.isqrt(maps.shape[-1] // 12) if maps.ndim else 0
    return nside if nside and maps.shape[-1] == 12 * nside**2 and nside.bit_count() == 1 else 0


def to_modes(alm: np.ndarray) -> np.ndarray:
    """Modes from complex a_ℓm in healpy's order. The monopole and dipole are dropped."""
    place, scale, _ = _layout(hp.Alm.getlmax(alm.shape[-1]))
    return np.ascontiguousarray(alm, complex).view(float).take(place, axis=-1) * scale


def to_alm(modes: np.ndarray) -> np.ndarray:
    """Complex a_ℓm in healpy's order."""
    lmax = lmax_of(modes)
    place, scale, _ = _layout(lmax)
    alm = np.zeros((*modes.shape[:-1], hp.Alm.getsize(lmax)), complex)
    alm.view(float)[..., place] = modes / scale
    return alm


def resize(modes: np.ndarray, lmax: int) -> np.ndarray:
    """The same field cut at `lmax`, or padded with zeros up to it."""
    have = lmax_of(modes)
    if lmax <= have:
        return modes.compress(ells(have) <= lmax, axis=-1)
    padded = np.zeros((*modes.shape[:-1], len(ells(lmax))))
    padded[..., ells(lmax) <= have] = modes
    return padded


@cache
def rings(nside: int) -> dict[str, np.ndarray]:
    """The rings of pixels as ducc0 describes them: theta, nphi, phi0 and ringstart."""
    return dict(healpix.Healpix_Base(nside, "RING").sht_info())


@cache
def ring_areas(nside: int) -> np.ndarray:
    """The quadrature weight of a pixel in each ring, in steradians, from healpy's own tables."""
    area = hp.nside2pixarea(nside)
    if nside == 1:
        return np.full(3, area)
    table = files("healpy") / "data" / f"weight_ring_n{nside:05d}.fits"
    north = 1 + fits.getdata(str(table)).field(0).ravel()
    return area * np.concatenate([north, north[-2::-1]])


def _settings(nside: int, lmax: int, stack: np.ndarray) -> dict[str, Any]:
    """ducc0's arguments for a stack of shape (fields, 1 for a scalar or 2 for Q and U, n)."""
    # 0 is its whole pool of threads, which a small job or a worker does without.
    threads = 1 if is_worker() or len(stack) * 12 * nside**2 < THREADED_PIXELS else 0
    return {**rings(nside), "lmax": lmax, "spin": 2 * (stack.shape[1] - 1), "nthreads": threads}


def _stack(rows: np.ndarray, components: int = 1) -> np.ndarray:
    return np.ascontiguousarray(rows, float).reshape(-1, components, rows.shape[-1])


def _unstack(stack: np.ndarray, like: np.ndarray) -> np.ndarray:
    return stack.reshape(*like.shape[:-1], stack.shape[-1])


def _synthesis(alm: np.ndarray, nside: int) -> np.ndarray:
    return sht.synthesis(alm=alm, **_settings(nside, hp.Alm.getlmax(alm.shape[-1]), alm))


def _pixel_sums(stack: np.ndarray, lmax: int) -> np.ndarray:
    return sht.adjoint_synthesis(map=stack, **_settings(nside_of(stack), lmax, stack))


def _quadrature(stack: np.ndarray, lmax: int) -> np.ndarray:
    """a_ℓm as a weighted sum over the pixels: Eq. 3, inverted."""
    nside = nside_of(stack)
    settings = _settings(nside, lmax, stack)
    return sht.adjoint_synthesis(map=stack, ringfactor=ring_areas(nside), **settings)


@lru_cache(maxsize=16)
def _normal_equations(
    nside: int, top: int, lmax: int, components: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The matrix that turns a quadrature up to ℓ = `top` into a least-squares fit, in blocks.

    Each block comes as (indices read, indices written, matrix). Only ℓ <= lmax is written.
    HEALPix is unchanged by a quarter turn and by two mirrors, and those keep twelve classes of a_ℓm
    from mixing. So one transform gives a row of every block.
    """
    ell, m = np.tile(np.repeat(hp.Alm.getlm(top), 2, axis=1), components)
    is_imaginary = np.arange(len(ell)) % 2
    is_b = np.arange(len(ell)) // (len(ell) // components)  # a mirror gives B the opposite sign
    kind = 4 * np.minimum(m % 4, -m % 4) + 2 * ((ell + m + is_b) % 2) + (is_imaginary + is_b) % 2
    exists = (ell >= 2 * (components - 1)) & ~((m == 0) & (is_imaginary == 1))
    blocks = [np.flatnonzero(exists & (kind == k)) for k in range(12)]
    probes = np.zeros((max(map(len, blocks)), len(ell)))
    for block in blocks:
        probes[np.arange(len(block)), block] = 1
    maps = _synthesis(probes.view(complex).reshape(len(probes), components, -1), nside)
    rows = _quadrature(maps, top).view(float).reshape(probes.shape)
    equations = []
    for block in blocks:
        inverse, is_wanted = np.linalg.inv(rows[: len(block), block]), ell[block] <= lmax
        equations.append((block, block[is_wanted], inverse.compress(is_wanted, axis=1)))
    return equations


@one_blas_thread()
def _solved(stack: np.ndarray, top: int, lmax: int) -> np.ndarray:
    """The modes up to `lmax` of a least-squares fit up to `top`, for one transform a map."""
    alm = _quadrature(stack, top)
    numbers = alm.view(float).reshape(len(alm), -1)
    for read, written, matrix in _normal_equations(nside_of(stack), top, lmax, stack.shape[1]):
        numbers[:, written] = numbers.take(read, axis=1) @ matrix
    return resize(to_modes(alm), lmax)


def _iterated(stack: np.ndarray, lmax: int, tolerance: float) -> np.ndarray:
    """a_ℓm by quadrature, corrected by that of the residual until the error is in tolerance."""
    nside = nside_of(stack)
    crowding = (lmax + 2) / (2 * nside)
    error = 0 if nside >= max(4 * lmax, FINE_NSIDE) else FIRST_ERROR / nside * crowding**5
    shrinks = min(LEFT_BY_CORRECTION * crowding**6, 0.5)
    alm = _quadrature(stack, lmax)
    while error > tolerance:
        residual = _synthesis(alm, nside)
        np.subtract(stack, residual, out=residual)
        alm += _quadrature(residual, lmax)
        error *= shrinks
    return alm


def _analysis(stack: np.ndarray, lmax: int, tolerance: float) -> np.ndarray:
    if tolerance < 1 and nside_of(stack) <= SOLVED_NSIDE:
        return _solved(stack, lmax, lmax)
    return to_modes(_iterated(stack, lmax, tolerance))


def synthesise(modes: np.ndarray, nside: int) -> np.ndarray:
    """Maps from modes."""
    return _unstack(_synthesis(to_alm(_stack(modes)), nside), modes)


def adjoint(maps: np.ndarray, lmax: int) -> np.ndarray:
    """The transpose of `synthesise`."""
    return _unstack(to_modes(_pixel_sums(_stack(maps), lmax)), maps)


def analyse(maps: np.ndarray, lmax: int, tolerance: float = EXACT) -> np.ndarray:
    """Modes up to `lmax` <= 2 Nside: to a relative `tolerance`, if there is no power above it.

    At lmax = 2 Nside, each factor of 20 costs two transforms. A tolerance of 1 costs one in all.
    """
    return _unstack(_analysis(_stack(maps), lmax, tolerance), maps)


def synthesise_qu(e: np.ndarray, b: np.ndarray, nside: int) -> np.ndarray:
    """Q and U from E and B modes, with shape (2, ..., pixels)."""
    pairs = np.stack([e, b], axis=-2)
    return np.moveaxis(_unstack(_synthesis(to_alm(_stack(pairs, 2)), nside), pairs), -2, 0)


def analyse_qu(qu: np.ndarray, lmax: int, tolerance: float = EXACT) -> np.ndarray:
    """E and B modes, (2, ..., modes), from Q and U, (2, ..., pixels)."""
    pairs = np.moveaxis(np.asarray(qu), 0, -2)
    return np.moveaxis(_unstack(_analysis(_stack(pairs, 2), lmax, tolerance), pairs), -2, 0)


def analyse_native(maps: np.ndarray, lmax: int, tolerance: float) -> np.ndarray:
    """Modes of an observed map, which may have power above `lmax`.

    `maps` is (1, pixels) for T, or (2, pixels) for Q and U, which give E and B. Coarse
    pixels would leak that power downwards, so it is fitted too, as far as they resolve it.
    """
    nside, stack = nside_of(maps), maps[None]
    top = 3 * nside - 1
    if nside <= SOLVED_NSIDE:
        return _solved(stack, top, lmax)[0]
    alm = _iterated(stack, lmax, tolerance)
    modes = to_modes(alm)
    if nside == 32 >= lmax:  # finer pixels leak under 0.1%, and at a higher lmax a fit gains little
        rest = stack - _synthesis(alm, nside)
        if rest.std() > 1e-6 * stack.std():
            settings = _settings(nside, top, rest)
            fitted = sht.pseudo_analysis(map=rest, maxiter=4, epsilon=EXACT, **settings)[0]
            modes += resize(to_modes(fitted), lmax)
    return modes[0]


def spectrum(modes: np.ndarray) -> np.ndarray:
    """C_ℓ from ℓ = 0 (Eq. 4)."""
    lmax = lmax_of(modes)
    sums = np.apply_along_axis(lambda row: np.bincount(ells(lmax), row**2), -1, modes)
    return sums / (2 * np.arange(lmax + 1) + 1)


def log_bins(lmax: int, growth: float = 1.35) -> np.ndarray:
    """Rows that average a spectrum, from ℓ = 0, over the modes of bins that widen with ℓ."""
    ell = np.arange(lmax + 1)
    number = np.floor(np.log((ell + 4) / 6) / np.log(growth))  # by default 2-4, 5-6, 7-10, …
    weights = (number == np.unique(number[2:])[:, None]) * (2 * ell + 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def pseudo_cl(maps: np.ndarray, lmax: int) -> np.ndarray:
    """C_ℓ, monopole and dipole included, from plain sums over the pixels. Any lmax will do."""
    alm = hp.nside2pixarea(nside_of(maps)) * _pixel_sums(_stack(maps), lmax)
    return _unstack(np.apply_along_axis(hp.alm2cl, -1, alm), maps)


def gaussian_beam(fwhm_deg: float, lmax: int, spin: int = 0) -> np.ndarray:
    """b_ℓ from ℓ = 0. Polarisation has `spin` 2."""
    ell = np.arange(lmax + 1)
    variance = math.radians(fwhm_deg) ** 2 / (8 * math.log(2))
    return np.exp(-(ell * (ell + 1) - spin**2) * variance / 2)


def smooth(maps: np.ndarray, fwhm_deg: float) -> np.ndarray:
    """Convolve with a Gaussian, keeping the monopole and dipole."""
    stack, nside = _stack(maps), nside_of(maps)
    lmax, area = 3 * nside - 1, hp.nside2pixarea(nside)
    if nside < 256:
        alm = area * _pixel_sums(stack, lmax)
        alm += area * _pixel_sums(stack - _synthesis(alm, nside), lmax)
    else:  # on pixels this fine a plain sum is close enough, as far as the beam lets anything through
        lmax = int(np.flatnonzero(gaussian_beam(fwhm_deg, lmax) > 1e-6)[-1])
        alm = area * _pixel_sums(stack, lmax)
    alm *= gaussian_beam(fwhm_deg, lmax)[hp.Alm.getlm(lmax)[0]]
    return _unstack(_synthesis(alm, nside), maps)


def to_galactic(modes: np.ndarray, frame: str) -> np.ndarray:
    """Rotate from equatorial ("C") or ecliptic ("E") coordinates. E and B rotate as T does."""
    if frame == "G":
        return modes
    angles = hp.rotator.coordsys2euler_zyz([frame, "G"])
    return to_modes(sht.rotate_alm(to_alm(modes), lmax_of(modes), *angles, nthreads=0))


def rotate_pixels(maps: np.ndarray, frame: str, to: str) -> np.ndarray:
    """A rotation for masks and labels, by nearest pixel."""
    if frame == to:
        return maps
    nside = nside_of(maps)
    return maps[..., hp.vec2pix(nside, *hp.Rotator(coord=[to, frame])(directions(nside)))]


def regrade(maps: np.ndarray, nside: int) -> np.ndarray:
    """Average or repeat pixels. For masks and templates: a sky map would alias."""
    own = nside_of(maps)
    if own == nside:
        return np.array(maps, float)
    if own < nside:
        return np.asarray(maps, float).take(_parents(nside, own), axis=-1)
    rows = np.reshape(maps, (-1, maps.shape[-1]))
    sums = [np.bincount(_parents(own, nside), row) for row in rows]
    return np.reshape(sums, (*maps.shape[:-1], -1)) / (own // nside) ** 2


@lru_cache(maxsize=8)
def _parents(fine: int, coarse: int) -> np.ndarray:
    """The coarse pixel that holds each fine one."""
    nested = hp.ring2nest(fine, np.arange(12 * fine**2))
    return hp.nest2ring(coarse, nested // (fine // coarse) ** 2).astype(np.int32)


def sky_fraction(weight: np.ndarray | None) -> float:
    """The fraction of the sky that evenly weighted pixels would need for the same variance."""
    if weight is None:
        return 1.0
    return float(weight.mean() ** 2 / np.mean(weight**2)) if weight.any() else 0.0


def directions(nside: int, pixels: np.ndarray | None = None) -> np.ndarray:
    """Unit vectors to the pixel centres, shape (3, pixels)."""
    return np.array(hp.pix2vec(nside, np.arange(12 * nside**2) if pixels is None else pixels))


def latitudes(nside: int) -> np.ndarray:
    """The latitude of each pixel, in degrees."""
    starts, lengths = (rings(nside)[key].astype(int) for key in ("ringstart", "nphi"))
    return np.repeat(np.degrees(np.arcsin(directions(nside, starts)[2])), lengths)


def dipole_map(coefficients: np.ndarray, nside: int) -> np.ndarray:
    """The map c + d·n for coefficients (c, dx, dy, dz)."""
    c, x, y, z = coefficients
    alm = math.sqrt(4 * np.pi) * np.array([c, z / math.sqrt(3), (1j * y - x) / math.sqrt(6)])
    return _synthesis(alm[None, None], nside)[0, 0]


def dipole_sums(one_map: np.ndarray) -> np.ndarray:
    """Four sums over the pixels, which between them hold its monopole and dipole."""
    return _pixel_sums(_stack(one_map), 1).ravel().view(float)[[0, 2, 4, 5]]


def is_missing(values: np.ndarray) -> np.ndarray:
    """NaN, infinities and UNSEEN, the last also after a change of unit."""
    return ~((values > -1e20) & (values < 1e20))


def missing_pixels(one_map: np.ndarray) -> np.ndarray:
    """Their indices. One quick pass clears a map that has none."""
    with np.errstate(over="ignore", invalid="ignore"):
        whole = one_map @ one_map < 1e40
    return np.empty(0, int) if whole else np.flatnonzero(is_missing(one_map))
