"""From native maps to the modes of their sky: no gaps, dipole, beam or pixel window."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..errors import InputError, log
from ..parallel import one_blas_thread
from .bands import SMOOTHED_DEG, Band, last_ell
from .footprint import Footprint, overlap, with_e_in_holes
from .pixels import SAMPLE, local_variation, mended
from .resolution import PAPER_LMAX, Resolution
from .theory import THEORY_LMAX, theory_cl

# A dipole this many times the rest of a map leaks into ℓ ≥ 2 by less than the transform's tolerance.
HARMLESS_DIPOLE, HARMLESS_DIPOLE_IF_ROUGH = 30.0, 2.0
# A map is sharper than its stated beam if, where that beam leaves nothing, it has over these shares
# of the CMB's own power and of its power on scales three times as large.
SHARP_OVER_CMB, SHARP_OVER_COARSE = 0.3, 0.02
BLURRED_ELL_TIMES_DEG = 410  # from this ℓ on, a beam leaves under 1e-4 of the power
WITNESS = Resolution.of(64)  # up to ℓ = 128, where E modes stand well above the foregrounds


class Reduced(NamedTuple):
    """One band, reduced."""

    modes: np.ndarray  # (modes,) for T, or (2, modes) for E and B; zero beyond the band's reach
    filled: int = 0  # pixels
    nside: int | None = None  # of the map, if that is known
    frame: str = "G"  # of the map
    variation: Sequence[float] = (np.inf, np.inf)  # `pixels.local_variation`, if that is known
    sha256: str | None = None  # of the map's file, or of a sample of its pixels
    beyond_lmax: np.ndarray | None = None  # E and B up to a higher ℓ, to check the band by
    footprint: Footprint | None = None  # the part of the map that was used, unless all of it was

    def modes_of(self, field: str) -> np.ndarray:
        return self.modes if self.modes.ndim == 1 else self.modes["EB".index(field)]


Reducer = Callable[[Footprint | None], Reduced]  # reduces one band, within a footprint


def reduce_together(reducers: Sequence[Reducer], within: Footprint | None) -> list[Reduced]:
    """Every band on the same footprint. One that covers more than the others is reduced twice."""
    reduced = [reduce(within) for reduce in reducers]
    shared = overlap([one.footprint for one in reduced])
    pairs = zip(reduced, reducers, strict=True)
    return [one if one.footprint == shared else reduce(shared) for one, reduce in pairs]


@one_blas_thread()
def reduce_band(
    pixels: np.ndarray,
    band: Band,
    resolution: Resolution,
    frame: str = "G",
    within: Footprint | None = None,
) -> Reduced:
    """Check and reduce a RING map in µK_CMB: T, (pixels,), or Q and U, (2, pixels), COSMO sign.

    `frame` is the map's: "G", "C" (equatorial) or "E" (ecliptic). The modes are Galactic.
    What lies outside the footprint `within` is not used.
    """
    nside, lmax = harmonics.nside_of(pixels), resolution.lmax
    if not nside:
        raise InputError(
            f"{pixels.shape[-1]:,} pixels is not a HEALPix map with a power-of-two Nside."
        )
    is_polarised = pixels.ndim == 2
    window = band.window(nside, resolution, spin=2 * is_polarised)
    if lmax <= PAPER_LMAX:
        tolerance, harmless_dipole = harmonics.EXACT, HARMLESS_DIPOLE
    else:
        # Allow for the power of ten by which dividing out the window magnifies the error.
        faintest = min(0.1, window[window > 0].min())
        tolerance, harmless_dipole = (
            harmonics.ROUGH * 10 ** round(np.log10(faintest)),
            HARMLESS_DIPOLE_IF_ROUGH,
        )
    maps, holes = mended(np.atleast_2d(pixels), band.template, harmless_dipole)
    footprint = within
    if len(harmonics.missing_pixels(maps[0])):
        seen = np.isfinite(maps[0])
        footprint = overlap([within, Footprint.of(seen, frame)])
        maps = np.where(seen, maps, 0)
    used = np.where(footprint.fade(nside, frame), maps, np.nan) if footprint else maps
    maps = footprint.continued(maps, frame) if footprint else maps
    if is_polarised and len(holes):
        maps = with_e_in_holes(maps, holes)
    _check_blurred(maps, band, resolution)

    # Eq. 3 inverted, and the band's beam and pixel window divided out
    modes = harmonics.analyse_native(maps, min(lmax, 2 * nside), tolerance)
    modes = harmonics.to_galactic(harmonics.resize(modes, lmax), frame)
    modes *= np.divide(1, window, out=np.zeros_like(window), where=window != 0)[resolution.ells]
    facts = len(holes), nside, frame, local_variation(used), sample_checksum(maps)
    if is_polarised:
        return Reduced(modes, *facts, _beyond_lmax(maps, band, lmax, frame), footprint)
    return Reduced(modes[0], *facts, footprint=footprint)


def sample_checksum(rows: np.ndarray) -> str:
    """The SHA-256 of a few thousand numbers of each row, in single precision."""
    sample = rows[:, :: rows.shape[1] // SAMPLE | 1]
    return hashlib.sha256(sample.astype("<f4").tobytes()).hexdigest()


def _beyond_lmax(maps: np.ndarray, band: Band, lmax: int, frame: str) -> np.ndarray | None:
    """E and B from one rough transform, if the map resolves more of them than the analysis keeps."""
    with suppress(InputError):  # the map is too coarse, or its beam too wide
        window = band.window(harmonics.nside_of(maps), WITNESS, spin=2)
        reach = last_ell(window)
        if reach > lmax:
            modes = harmonics.analyse_qu(maps, reach, tolerance=1)
            return harmonics.to_galactic(modes, frame) / window[harmonics.ells(reach)]
    return None


def _check_blurred(maps: np.ndarray, band: Band, resolution: Resolution) -> None:
    """Refuse a wide beam that the map plainly does not have, such as 4.9′ given as 4.9°."""
    if isinstance(band.beam, np.ndarray):
        return
    fwhm_deg, nside = band.beam, harmonics.nside_of(maps)
    if fwhm_deg < 1 or (fwhm_deg < SMOOTHED_DEG and fwhm_deg <= resolution.beam_deg):
        return  # a survey may really have such a beam
    first = round(BLURRED_ELL_TIMES_DEG / fwhm_deg)
    last, top = round(1.15 * first), min(int(2.5 * nside), THEORY_LMAX)
    if last > top or first < PAPER_LMAX / 2:
        return  # the pixels are too coarse to show it, or the modes too few
    cl = _rough_spectrum(maps, last)
    white = np.radians((band.depth_uk_arcmin or 0.0) / 60) ** 2
    fine = cl[first:].mean() - 2 * (white if band.noise is None else band.noise[-1])
    coarse = cl[first // 4 : first // 2].mean()
    cmb = 0.0 if band.template else theory_cl(last, "T" if len(maps) == 1 else "E")[first:].mean()
    if fine <= max(SHARP_OVER_CMB * cmb, SHARP_OVER_COARSE * coarse):
        return
    # Noise can be this strong, except beside the temperature's large scales. But noise is flat.
    may_be_noise = band.template or len(maps) == 2 or fwhm_deg < SMOOTHED_DEG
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


def report_aliasing(bands: Sequence[Band], nsides: Sequence[int | None], lmax: int) -> None:
    """Warn of maps whose pixels average over structure that they are too coarse to hold."""
    coarse = {
        band.name: nside
        for band, nside in zip(bands, nsides, strict=True)
        if band.pixwin and nside and nside < 2 * lmax and band.is_sharp_at(3 * nside)
    }
    if coarse:
        log.warning(
            "The pixels of %s are wider than the beam. If they were averaged from finer ones, as by "
            "ud_grade, small scales are folded into large ones: the a_lm are 2%% off at ℓ = Nside/2, "
            "7%% at Nside and 30%% at twice that. Give finer maps, or set lmax to %d or less.",
            ", ".join(coarse),
            min(coarse.values()) // 2,
        )


def report_filled(names: Iterable[str], reduced: Iterable[Reduced]) -> dict[str, int]:
    """Log the bands in which pixels were filled, and return their counts."""
    filled = {name: one.filled for name, one in zip(names, reduced, strict=True) if one.filled}
    for name, count in filled.items():
        log.warning("Band %s: filled %d missing pixels from their neighbours.", name, count)
    return filled
