"""Foregrounds of the real sky, from the PySM 2 templates and Planck's CO map."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import harmonics
from . import seds
from .foregrounds import Foregrounds, RandomFields, lognormal

TEMPLATE_FILES = [
    *(f"check1therm_{freq}p0_64.fits" for freq in (30, 100, 353)),
    *(f"check2synch_{freq}p0_64.fits" for freq in (30, 100)),
    *(f"check3spinn_{freq}p0_64.fits" for freq in (30, 100)),
    "check4freef_30p0_64.fits",
    "pCO_dgsm_128_1deg.fits",
]
POLARISED = ("check2synch_30p0_64.fits", "check1therm_353p0_64.fits")
NSIDE = 64  # of the templates
FADE = (128, 160)  # over these multipoles, random structure takes over from the templates'
SLOPE = 2.6  # of its C_ℓ, as Planck measured for the dust
ROUGHNESS_DEG = 6.0  # it is strongest where the templates are roughest, over this width
SEED = 64

# From a file's name and a column (0, 1, 2 for I, Q, U) to a RING map.
Reader = Callable[[str, int], np.ndarray]


def pysm_foregrounds(read: Reader, nside: int = NSIDE) -> Foregrounds:
    """Each pixel's spectral parameters are solved from the templates at 30, 100 and 353 GHz.

    Above Nside 64 the templates are interpolated, and their spectra continued by random clouds.
    """
    *templates, co = (harmonics.regrade(read(name, 0), NSIDE) for name in TEMPLATE_FILES)
    dust30, dust100, dust353, sync30, sync100, spin30, spin100, free30 = np.maximum(templates, 1e-9)
    beta, kelvin = _dust_parameters(dust30 / dust353, dust100 / dust353)
    span = np.log(100 / 30)
    fall = np.log(spin100 / spin30) + 2 * span
    peak = np.sqrt(30 * 100) * np.exp(fall * seds.SPINNING_WIDTH**2 / span)

    fields = RandomFields(SEED, nside)
    cirrus = fields.white()  # shared by all that follows the dust
    return Foregrounds(
        name="PySM foregrounds",
        synchrotron=_finer_amplitude(sync30, fields.white()),
        synchrotron_beta=_finer_parameter(np.log(sync100 / sync30) / span, fields, -3.6, -2.4),
        free_free=_finer_amplitude(free30, fields.white()),
        spinning_dust=_finer_amplitude(spin30, cirrus),
        spinning_peak_ghz=_finer_parameter(peak, fields, 12, 40),
        dust=_finer_amplitude(dust353, cirrus),
        dust_beta=_finer_parameter(beta, fields, 1.0, 2.2),
        dust_kelvin=_finer_parameter(kelvin, fields, 10, 40),
        co=_finer_amplitude(co, cirrus),
        polarisation=partial(_polarisation, read, nside),
    )


def _polarisation(read: Reader, nside: int) -> np.ndarray:
    """Q/I and U/I of the synchrotron and the dust."""
    fields, fractions = RandomFields(SEED + 1, nside), []
    for name in POLARISED:
        qu = np.array([read(name, 1), read(name, 2)], float) / read(name, 0)
        if nside > NSIDE:
            coarse = harmonics.analyse_qu(qu, FADE[1], tolerance=0.01)
            (e, new_e), (b, new_b) = (_continued(modes, fields.white()) for modes in coarse)
            known_e, known_b = _last_known(coarse)
            roughness = _roughness(harmonics.synthesise_qu(known_e, known_b, NSIDE), nside)
            qu = harmonics.synthesise_qu(e, b, nside)
            qu += roughness * harmonics.synthesise_qu(new_e, new_b, nside)
        fractions.append(qu)
    return np.array(fractions)


def _finer_amplitude(coarse: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Interpolate the logarithm, so that the new clouds are bright where the template is."""
    if harmonics.lmax_of(white) <= 2 * NSIDE:
        return coarse
    floor = 0.01 * coarse.mean()
    smooth, fine = _finer(np.log(np.maximum(coarse, 0) + floor), white)
    return np.maximum(np.exp(smooth) - floor, 0) * lognormal(1, fine)


def _finer_parameter(
    coarse: np.ndarray, fields: RandomFields, low: float, high: float
) -> np.ndarray:
    values = np.clip(coarse, low, high)
    if fields.nside > NSIDE:
        values = np.clip(np.add(*_finer(values, fields.white())), low, high)
    return values


def _finer(coarse: np.ndarray, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A map on finer pixels, with no trace of its own, and the random structure that it lacks."""
    nside = harmonics.lmax_of(white) // 2
    dipole = np.array([coarse.mean(), *(3 * harmonics.directions(NSIDE) @ coarse / len(coarse))])
    modes = harmonics.analyse(coarse - harmonics.dipole_map(dipole, NSIDE), FADE[1], tolerance=0.01)
    smooth, fine = harmonics.synthesise(np.array(_continued(modes, white)), nside)
    roughness = _roughness(harmonics.synthesise(_last_known(modes), NSIDE)[None], nside)
    return smooth + harmonics.dipole_map(dipole, nside), roughness * fine


def _last_known(modes: np.ndarray) -> np.ndarray:
    """The finest scales that the templates hold whole."""
    ell = harmonics.ells(FADE[1])
    return modes * np.sin(np.pi * np.clip(2 * ell / FADE[0] - 1, 0, 1))


def _roughness(maps: np.ndarray, nside: int) -> np.ndarray:
    """The local rms of some maps, relative to the whole sky's."""
    power = harmonics.regrade(np.square(maps).sum(axis=0), NSIDE // 2)
    modes = harmonics.analyse(power / power.mean(), NSIDE, tolerance=1)
    beam = harmonics.gaussian_beam(ROUGHNESS_DEG, NSIDE)[harmonics.ells(NSIDE)]
    return np.sqrt(np.maximum(1 + harmonics.synthesise(beam * modes, nside), 0))


def _continued(modes: np.ndarray, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The template's modes fading out, and random ones fading in at the same power."""
    ell, (start, end) = harmonics.ells(harmonics.lmax_of(white)), FADE
    known = harmonics.resize(modes, harmonics.lmax_of(white))
    last_known = (ell > 0.75 * start) & (ell <= start)
    power_law = ell ** (-SLOPE / 2)
    level = np.std(known[last_known] / power_law[last_known])
    angle = np.pi / 2 * np.clip((ell - start) / (end - start), 0, 1)
    return np.cos(angle) * known, np.sin(angle) * level * power_law * white


def _dust_parameters(at30: np.ndarray, at100: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """β and T from two ratios to 353 GHz. The spectrum's curvature depends on T alone."""

    def index(ratio: seds.Array, freq: float) -> np.ndarray:
        return np.log(ratio) / np.log(freq / 353)

    grid = np.geomspace(40, 10, 400)
    curvature = index(seds.dust_rj(30, 0, grid), 30) - index(seds.dust_rj(100, 0, grid), 100)
    kelvin = np.interp(index(at30, 30) - index(at100, 100), curvature, grid)
    return index(at100 / seds.dust_rj(100, 0, kelvin), 100), kelvin
