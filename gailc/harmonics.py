"""Every healpy transform that gailc makes. None of them downloads anything.

A field is held as *modes*: its a_ℓm for 2 <= ℓ <= lmax as real numbers (a_ℓ0, √2 Re a_ℓm and
√2 Im a_ℓm), so that each has variance C_ℓ and a dot product is a sum over ℓ and m.
Maps are RING. Leading axes are batches, never T, Q and U.
"""

import math
from collections.abc import Callable
from functools import cache

import healpy as hp
import numpy as np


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


def _to_modes(alm: np.ndarray, lmax: int) -> np.ndarray:
    place, scale, _ = _layout(lmax)
    return alm.view(float)[place] * scale


def _to_alm(modes: np.ndarray) -> np.ndarray:
    lmax = lmax_of(modes)
    place, scale, _ = _layout(lmax)
    alm = np.zeros(hp.Alm.getsize(lmax), complex)
    alm.view(float)[place] = modes / scale
    return alm


def _each(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    if rows.ndim == 1:
        return function(np.ascontiguousarray(rows, float))
    return np.array([_each(function, row) for row in rows])


def synthesise(modes: np.ndarray, nside: int) -> np.ndarray:
    """Maps from modes."""
    return _each(lambda row: hp.alm2map(_to_alm(row), nside), modes)


def adjoint(maps: np.ndarray, lmax: int) -> np.ndarray:
    """The transpose of `synthesise`."""
    per_sr = maps.shape[-1] / (4 * np.pi)
    return per_sr * _each(lambda row: _to_modes(hp.map2alm(row, lmax=lmax, iter=0), lmax), maps)


def _map2alm(one_map: np.ndarray, lmax: int) -> np.ndarray:
    # The finer the pixels, the fewer iterations bring the quadrature error down to 1e-8 or less.
    fineness = nside_of(one_map) / lmax
    iterations = 6 if fineness < 1 else 2 if fineness < 2 else 1 if fineness < 4 else 0
    return hp.map2alm(one_map, lmax=lmax, iter=iterations, use_weights=True)


def analyse(maps: np.ndarray, lmax: int) -> np.ndarray:
    """Modes from maps. Exact for maps with no power above `lmax`."""
    return _each(lambda row: _to_modes(_map2alm(row, lmax), lmax), maps)


def analyse_native(one_map: np.ndarray, lmax: int) -> np.ndarray:
    """Modes of a map that may have power above `lmax`.

    Coarse pixels would leak that power downwards, so it is fitted too, as far as they resolve it.
    """
    alm, nside = _map2alm(one_map, lmax), nside_of(one_map)
    if nside <= lmax:
        rest = one_map - hp.alm2map(alm, nside)
        if rest.std() > 1e-6 * one_map.std():
            top = 3 * nside - 1
            steps = max(8, 960 // nside)  # on a large map, more would take seconds and gain little
            fitted = hp.map2alm_lsq(rest, top, top, pol=False, tol=1e-8, maxiter=steps)[0]
            alm += hp.resize_alm(fitted, top, top, lmax, lmax)
    return _to_modes(alm, lmax)


def spectrum(modes: np.ndarray) -> np.ndarray:
    """C_ℓ from ℓ = 0 (Eq. 4)."""
    lmax = lmax_of(modes)
    return _each(lambda row: np.bincount(ells(lmax), row**2), modes) / (2 * np.arange(lmax + 1) + 1)


def gaussian_beam(fwhm_deg: float, lmax: int) -> np.ndarray:
    """b_ℓ from ℓ = 0."""
    return hp.gauss_beam(math.radians(fwhm_deg), lmax)


def smooth(maps: np.ndarray, fwhm_deg: float) -> np.ndarray:
    """Convolve with a Gaussian, keeping the monopole and dipole."""
    return _each(lambda row: hp.smoothing(row, fwhm=math.radians(fwhm_deg), iter=1), maps)


def to_galactic(modes: np.ndarray, frame: str) -> np.ndarray:
    """Rotate from equatorial ("C") or ecliptic ("E") coordinates."""
    if frame == "G":
        return modes
    return _to_modes(hp.Rotator(coord=[frame, "G"]).rotate_alm(_to_alm(modes)), lmax_of(modes))


def pixels_to_galactic(one_map: np.ndarray, frame: str) -> np.ndarray:
    """The same rotation for masks and labels, by nearest pixel."""
    if frame == "G":
        return one_map
    nside = nside_of(one_map)
    return one_map[hp.vec2pix(nside, *hp.Rotator(coord=["G", frame])(directions(nside)))]


def regrade(maps: np.ndarray, nside: int) -> np.ndarray:
    """Average or repeat pixels. For masks and templates: a sky map would alias."""
    return _each(lambda row: hp.ud_grade(row, nside), maps)


def directions(nside: int, pixels: np.ndarray | None = None) -> np.ndarray:
    """Unit vectors to the pixel centres, shape (3, pixels)."""
    return np.array(hp.pix2vec(nside, np.arange(12 * nside**2) if pixels is None else pixels))


def latitudes(nside: int) -> np.ndarray:
    """The latitude of each pixel, in degrees."""
    return np.degrees(np.arcsin(directions(nside)[2]))


def dipole_map(coefficients: np.ndarray, nside: int) -> np.ndarray:
    """The map c + d·n for coefficients (c, dx, dy, dz)."""
    c, x, y, z = coefficients
    alm = math.sqrt(4 * np.pi) * np.array([c, z / math.sqrt(3), (1j * y - x) / math.sqrt(6)])
    return hp.alm2map(alm, nside)


def is_missing(values: np.ndarray) -> np.ndarray:
    """NaN, infinities and UNSEEN, the last also after a change of unit."""
    return ~((values > -1e20) & (values < 1e20))


def missing_pixels(one_map: np.ndarray) -> np.ndarray:
    """Their indices. One quick pass clears a map that has none."""
    with np.errstate(over="ignore", invalid="ignore"):
        whole = one_map @ one_map < 1e40
    return np.empty(0, int) if whole else np.flatnonzero(is_missing(one_map))


neighbours = hp.get_all_neighbours
nest_to_ring = hp.nest2ring
pixel_at = hp.ang2pix
