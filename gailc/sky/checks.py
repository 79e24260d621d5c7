"""Checks of each map by itself: its unit, and a hidden cut.

An ILC cannot tell these: it uses a band in the wrong unit to cancel the CMB, and reports a splendidly
low variance. Units are judged on the paper's scales, where the signal stands furthest above the noise.
"""

import numpy as np

from .. import harmonics
from ..errors import InputError
from ..galaxy import seds
from .resolution import PAPER_BEAM_DEG, PAPER_LMAX
from .sky import Sky
from .theory import theory_cl

# The Galaxy's typical scatter in µK_CMB: at 30 GHz for the synchrotron, at 353 GHz for the dust.
SYNCHROTRON_UK, DUST_UK = 250.0, 150.0
POLARISED_SHARE = 0.06  # the same scatter in E or B, as a fraction
LEEWAY = 100.0  # a band may differ from those by this factor; a wrong prefix gives 1,000
FAINTEST, BRIGHTEST = 0.1, 300  # a map of the CMB, with its noise, over the CMB alone
PLANE_PEAK = 5.0  # standard deviations, which neither the CMB nor noise reaches
FLAT = 0.03  # of the quietest band's variation. The CMB alone never falls so low
QUARTILE_NSIDE, SURVEY_NSIDE = 8, 32  # enough pixels for quartiles, on the sky and on part of it


def check_units(sky: Sky) -> None:
    """Refuse a band that is too faint to hold the CMB, or that no Galaxy could explain."""
    bands = np.flatnonzero(~sky.is_template)
    freqs = sky.freqs_ghz[bands]
    galaxy = SYNCHROTRON_UK * seds.sed("synchrotron", freqs) + DUST_UK * seds.sed("dust", freqs)
    if sky.field != "T":
        galaxy *= POLARISED_SHARE
    maps, (cmb, brightest) = _large_scales(sky.modes, sky)[bands], _cmb_range(sky)
    for band, pixels, expected in zip(bands, maps, galaxy, strict=True):
        found = _scatter(pixels)
        # A simulation may have no Galaxy, and a survey may see only its faintest parts.
        has_plane = np.abs(pixels).max() > PLANE_PEAK * found and not sky.survey
        is_faint = found < FAINTEST * cmb or (has_plane and found < expected / LEEWAY)
        if is_faint or found > max(brightest, expected * LEEWAY):
            raise InputError(
                f"Band {sky.names[band]} is far too {'faint' if is_faint else 'bright'}: it varies "
                f"by {found:.3g} µK, where the sky at {sky.freqs_ghz[band]:g} GHz varies by about "
                f"{np.hypot(cmb, expected):.2g} µK. Check its unit (K, mK or µK), its frequency, "
                "and that missing pixels are UNSEEN. If it holds no CMB, declare it a template."
            )


def check_foregrounds(sky: Sky) -> None:
    """Refuse foregrounds for a simulation that would lack some sky or scales, or all but vanish."""
    if sky.survey:
        raise InputError("Part of these foregrounds is missing. A simulation needs the whole sky.")
    if sky.reach.min() < sky.resolution.lmax:
        raise InputError(
            f"The foregrounds of band {sky.names[sky.reach.argmin()]} end at ℓ = {sky.reach.min()}, "
            f"which is twice their Nside. The simulation goes on to {sky.resolution.lmax}."
        )
    if 0 < _large_scales(sky.modes, sky).std(axis=1).max() < FAINTEST * _cmb_range(sky)[0]:
        raise InputError("These foregrounds are far too faint. Give them in µK_CMB, not K.")


def check_whole(sky: Sky) -> None:
    """Refuse a band that is flat over part of the sky, where it should at least show the CMB."""
    if sky.variation is None:
        return
    flattest, lively = sky.variation[~sky.is_template].T
    if flattest.min() < FLAT * lively.min():
        raise InputError(
            f"Band {np.array(sky.names)[~sky.is_template][flattest.argmin()]} is flat over part of "
            "the sky, as if a mask or missing pixels had been filled, and the map then smoothed or "
            "rotated. Give the map as it was before that, or set the flat part and its rim to UNSEEN. "
            "If it holds no CMB, declare it a template. restraint=0 skips this check."
        )


def check_cmb_map(modes: np.ndarray, sky: Sky) -> None:
    """Refuse a CMB map, given for comparison with `sky`, that is too faint or bright to be one."""
    found, (cmb, brightest) = _scatter(_large_scales(modes, sky)), _cmb_range(sky)
    if not FAINTEST * cmb <= found <= brightest:
        raise InputError(
            f"The map is far too {'faint' if found < cmb else 'bright'}: it varies by {found:.3g} µK, "
            f"where the CMB varies by about {cmb:.2g} µK. Check its unit (K, mK or µK)."
        )


def _beam(sky: Sky) -> np.ndarray:
    lmax = min(sky.resolution.lmax, PAPER_LMAX)
    return harmonics.gaussian_beam(max(sky.resolution.beam_deg, PAPER_BEAM_DEG), lmax)


def _large_scales(modes: np.ndarray, sky: Sky) -> np.ndarray:
    beam = _beam(sky)
    lmax = len(beam) - 1
    smoothed = harmonics.resize(modes, lmax) * beam[harmonics.ells(lmax)]
    if sky.survey:
        seen = sky.survey.inside(SURVEY_NSIDE) > 0
        return harmonics.synthesise(smoothed, SURVEY_NSIDE)[..., seen]
    return harmonics.synthesise(smoothed, QUARTILE_NSIDE)


def _cmb_range(sky: Sky) -> tuple[float, float]:
    """The CMB's rms on the large scales, and the most that noise could plausibly make of it."""
    beam = _beam(sky)
    weights = (2 * np.arange(len(beam)) + 1) / (4 * np.pi) * beam**2
    # B is far fainter than E, but it has the same noise.
    own, strongest = (theory_cl(len(beam) - 1, f) for f in (sky.field, sky.field.replace("B", "E")))
    return np.sqrt(weights @ own), BRIGHTEST * np.sqrt(weights @ strongest)


def _scatter(maps: np.ndarray) -> np.ndarray:
    """The rms that a Gaussian would have, from the quartiles, which the plane does not move."""
    ordered, quarter = np.sort(maps), maps.shape[-1] // 4
    return np.asarray((ordered[..., -quarter] - ordered[..., quarter]) / 1.35)
