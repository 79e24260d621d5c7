"""From native maps to the modes of their sky: no gaps, dipole, beam or pixel window."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..errors import InputError, naming
from ..parallel import one_blas_thread
from .bands import Band, last_ell
from .pixels import SAMPLE, local_variation, mended
from .resolution import PAPER_LMAX, Resolution
from .rings import analyse_fine, is_fine
from .theory import THEORY_LMAX, theory_cl

BATCH_PIXELS = 40_000_000  # transformed together: 320 MB
WITNESS = Resolution.of(64)  # up to ℓ = 128, where E modes stand well above the foregrounds


class Reduced(NamedTuple):
    """One band, reduced."""

    modes: np.ndarray  # (modes,) for T, or (2, modes) for E and B; zero beyond the band's reach
    filled: int  # pixels
    nside: int | None = None  # of the map, if that is known
    frame: str = "G"  # of the map
    variation: Sequence[float] = (np.inf, np.inf)  # `pixels.local_variation`, if that is known
    sha256: str | None = None  # of the map's file, or of a sample of its pixels
    witness: np.ndarray | None = None  # E and B beyond the analysis's lmax, to check the band by


class _Ready(NamedTuple):
    """One band, checked and mended."""

    band: Band
    maps: np.ndarray  # (1 or 2, pixels)
    filled: int
    window: np.ndarray
    tolerance: float  # of its transform


@one_blas_thread()
def reduce_band(
    pixels: np.ndarray, band: Band, resolution: Resolution, frame: str = "G"
) -> Reduced:
    """Check and reduce a RING map in µK_CMB: T, (pixels,), or Q and U, (2, pixels), COSMO sign.

    `frame` is the map's: "G", "C" (equatorial) or "E" (ecliptic). The modes are Galactic.
    """
    return _transformed([_ready(pixels, band, resolution)], resolution, frame)[0]


@one_blas_thread()
def reduce_bands(
    maps: Iterable[np.ndarray], bands: Sequence[Band], resolution: Resolution, frame: str = "G"
) -> list[Reduced]:
    """The same for several, with each run of maps of one Nside transformed together."""
    reduced: list[Reduced] = []
    batch: list[_Ready] = []
    for pixels, band in zip(maps, bands, strict=True):
        with naming(f"Band {band.name}"):
            one = _ready(pixels, band, resolution)
        if batch and not _can_join(one, batch):
            reduced += _transformed(batch, resolution, frame)
            batch = []
        batch.append(one)
    return reduced + _transformed(batch, resolution, frame)


def _can_join(one: _Ready, batch: Sequence[_Ready]) -> bool:
    is_alike = (one.maps.shape, one.tolerance) == (batch[0].maps.shape, batch[0].tolerance)
    return is_alike and (len(batch) + 1) * one.maps.size <= BATCH_PIXELS


def _ready(pixels: np.ndarray, band: Band, resolution: Resolution) -> _Ready:
    nside = harmonics.nside_of(pixels)
    if not nside:
        raise InputError(
            f"{pixels.shape[-1]:,} pixels is not a HEALPix map with a power-of-two Nside."
        )
    window = band.window(nside, resolution, spin=0 if pixels.ndim == 1 else 2)
    if resolution.lmax <= PAPER_LMAX:
        tolerance, harmless_dipole = harmonics.EXACT, 30.0
    else:
        # A real map's power above lmax leaks down by about 4e-3, so stop well below that, after
        # allowing for the power of ten by which dividing out the window magnifies the error.
        faintest = min(0.1, window[window > 0].min())
        tolerance, harmless_dipole = 2.5e-3 * 10 ** round(np.log10(faintest)), 2.0
    maps, filled = mended(np.atleast_2d(pixels), band.template, harmless_dipole)
    _check_blurred(maps, band, resolution)
    return _Ready(band, maps, filled, window, tolerance)


def _transformed(batch: Sequence[_Ready], resolution: Resolution, frame: str) -> list[Reduced]:
    """Eq. 3 inverted, and each band's beam and pixel window divided out."""
    nside, lmax = harmonics.nside_of(batch[0].maps), resolution.lmax
    maps, tolerance = [one.maps for one in batch], batch[0].tolerance
    if is_fine(nside, lmax):
        modes = analyse_fine(maps, lmax)
    else:
        modes = harmonics.analyse_native(maps, min(lmax, 2 * nside), tolerance)
    modes = harmonics.to_galactic(harmonics.resize(modes, lmax), frame)
    windows = np.array([one.window for one in batch])
    inverses = np.divide(1, windows, out=np.zeros_like(windows), where=windows != 0)
    modes *= inverses.take(resolution.ells, axis=1)[:, None]
    return [
        Reduced(
            fields if len(fields) == 2 else fields[0],
            one.filled,
            nside,
            frame,
            local_variation(one.maps),
            sample_checksum(one.maps),
            witness=_witness(one, lmax, frame) if len(fields) == 2 else None,
        )
        for fields, one in zip(modes, batch, strict=True)
    ]


def sample_checksum(rows: np.ndarray) -> str:
    """The SHA-256 of a few thousand numbers of each row, in single precision."""
    sample = rows[:, :: rows.shape[1] // SAMPLE | 1]
    return hashlib.sha256(sample.astype("<f4").tobytes()).hexdigest()


def _witness(one: _Ready, lmax: int, frame: str) -> np.ndarray | None:
    """E and B from one rough transform, if the map resolves more of them than the analysis keeps."""
    with suppress(InputError):  # the map is too coarse, or its beam too wide
        window = one.band.window(harmonics.nside_of(one.maps), WITNESS, spin=2)
        reach = last_ell(window)
        if reach > lmax:
            modes = harmonics.analyse_qu(one.maps, reach, tolerance=1)
            return harmonics.to_galactic(modes, frame) / window[harmonics.ells(reach)]
    return None


def _check_blurred(maps: np.ndarray, band: Band, resolution: Resolution) -> None:
    """Refuse a wide beam that the map plainly does not have, such as 4.9′ given as 4.9°."""
    if isinstance(band.beam, np.ndarray):
        return
    fwhm_deg, nside = band.beam, harmonics.nside_of(maps)
    if fwhm_deg < 1 or (fwhm_deg < 2 and fwhm_deg <= resolution.beam_deg):
        return
    first = round(410 / fwhm_deg)  # from here on, such a beam leaves under 1e-4 of the power
    last, top = round(1.15 * first), min(int(2.5 * nside), THEORY_LMAX)
    if last > top or first < 16:
        return
    cl = _rough_spectrum(maps, last)
    white = np.radians((band.depth_uk_arcmin or 0.0) / 60) ** 2
    fine = cl[first:].mean() - 2 * (white if band.noise is None else band.noise[-1])
    coarse = cl[first // 4 : first // 2].mean()
    cmb = 0.0 if band.template else theory_cl(last, "T" if len(maps) == 1 else "E")[first:].mean()
    if fine <= max(0.3 * cmb, 0.02 * coarse):
        return
    # Noise can be this strong, except beside the temperature's large scales. But noise is flat.
    may_be_noise = band.template or len(maps) == 2 or fwhm_deg < 2
    if may_be_noise and fine < 2 * _rough_spectrum(maps, top)[int(0.8 * top) :].mean():
        return
    raise InputError(
        f"The map is much sharper than its stated beam of {fwhm_deg:g}°. If the width is in "
        "arcminutes, divide it by 60; if the fine structure is noise, give depth_uk_arcmin or noise_cl."
    )


def _rough_spectrum(maps: np.ndarray, lmax: int) -> np.ndarray:
    """TT, or the mean of EE and BB, from a single transform."""
    analyse = harmonics.analyse if len(maps) == 1 else harmonics.analyse_qu
    return harmonics.spectrum(analyse(maps, lmax, tolerance=np.inf)).mean(axis=0)
