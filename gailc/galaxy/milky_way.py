"""A model of the Milky Way that needs no files: a disc, named features and log-normal clouds.

Its amplitudes give about the rms of the real WMAP and Planck bands, in and out of the plane. The
features sit where the real ones do, but nothing is fitted pixel by pixel.
"""

from functools import lru_cache, partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from .. import harmonics
from ..errors import MAX_NSIDE, MAX_SEED, InputError, check_count, check_nside
from .foregrounds import Foregrounds, RandomFields, lognormal

MAX_VARIATION = 20

# Longitude, latitude and radius in degrees, then brightness relative to the inner disc.
IONISED = [
    (80, 1, 3.0, 0.55),  # Cygnus
    (287, -1, 1.5, 0.7),  # Carina
    (266, -1, 2.0, 0.4),  # Vela
    (258, -2, 12.0, 0.012),  # Gum nebula
    (208, -18, 2.0, 0.2),  # Orion
    (134, 1, 2.0, 0.12),  # Heart and Soul nebulae
    (6, 24, 4.0, 0.012),  # ζ Ophiuchi
    (280, -32, 1.8, 0.035),  # Large Magellanic Cloud
]
DUSTY = [
    (0, 0, 1.3, 1.2),  # Galactic centre
    (80, 1, 3.0, 0.22),  # Cygnus
    (354, 17, 4.0, 0.06),  # Ophiuchus
    (170, -15, 7.0, 0.035),  # Taurus and Perseus
    (209, -17, 4.5, 0.06),  # Orion
    (110, 13, 7.0, 0.018),  # Cepheus flare
    (301, -16, 5.0, 0.015),  # Chamaeleon
    (280, -32, 2.2, 0.03),  # Large Magellanic Cloud
]
# Radio loops I to III: centre and radius in degrees, brightness, and the brightest point.
LOOPS = [
    (329, 17.5, 58, 0.05, 30, 30),
    (100, -32.5, 45, 0.015, 45, -30),
    (124, 15.5, 32, 0.02, 90, 25),
]


def galaxy(seed: int = 0, *, nside: int = 64, variation: float = 1.0) -> Foregrounds:
    """One Galaxy, with structure up to ℓ = 2 `nside`. Its large scales do not depend on `nside`.

    seed: redraws its clouds, its magnetic field and the pattern of its spectra.
    nside: of its maps. Give at least the Nside of the analysis.
    variation: scales the scatter of its spectra over the sky.
    """
    check_count("seed", seed, 0, MAX_SEED)
    check_nside(nside, 1, 2 * MAX_NSIDE)
    if not (isinstance(variation, Real) and 0 <= variation <= MAX_VARIATION):
        raise InputError(f"variation must be from 0 to {MAX_VARIATION}, not {variation!r}.")
    shape, fields = _shape(nside), RandomFields(seed, nside)
    cirrus, knots = fields.modes(2.6), fields.map(1.8)
    dust = shape.dust * lognormal(0.3, knots)
    dust += 0.0019 * shape.slab**1.35 * lognormal(0.6, harmonics.synthesise(cirrus, nside))
    ionised = shape.ionised * lognormal(0.5, 0.7 * knots + 0.7 * fields.map(1.8))
    ionised += 0.0005 * shape.slab * lognormal(0.8, fields.map(2.6))
    filaments = fields.modes(2.8)
    return Foregrounds(
        name="built-in Galaxy",
        synchrotron=950 * shape.radio * lognormal(0.25, harmonics.synthesise(filaments, nside)),
        synchrotron_beta=-3.03 + variation * 0.06 * fields.map(3.0),
        free_free=16_000 * ionised,
        spinning_dust=6_500 * dust * lognormal(0.25, fields.map(2.4)),
        spinning_peak_ghz=21 * np.exp(variation * 0.08 * fields.map(2.6)),
        dust=10_500 * dust,
        dust_beta=1.55 + variation * 0.04 * fields.map(2.6),
        dust_kelvin=20 * np.exp(variation * 0.07 * fields.map(2.6)),
        co=110 * dust**2 / (dust + 0.08) * lognormal(0.4, fields.map(2.0)),
        polarisation=partial(_polarisation, seed, nside, filaments, cirrus),
    )


def _polarisation(seed: int, nside: int, filaments: np.ndarray, cirrus: np.ndarray) -> np.ndarray:
    """Q/I and U/I of the synchrotron and the dust: an ordered magnetic field and a turbulent one."""
    fields = RandomFields(seed + MAX_SEED + 1, nside)  # a seed that no Galaxy's clouds have
    latitude = harmonics.latitudes(nside)
    # Long sight lines through the disc average the turbulence away.
    coherence = 1 - 0.9 * np.exp(-np.abs(latitude) / 10)

    def fractions(ordered: float, turbulent: float, clouds: np.ndarray, slope: float) -> np.ndarray:
        # Clouds lie along the field, which correlates E with T and makes EE the larger.
        e = 0.4 * clouds + 0.8 * fields.modes(slope)
        b = 0.55 * fields.modes(slope)
        q, u = turbulent * coherence * harmonics.synthesise_qu(e, b, nside)
        # The ordered field lies along the plane, and the emission is polarised across it.
        return np.array([q + ordered * np.cos(np.radians(latitude)) ** 2, u])

    return np.array([fractions(0.12, 0.19, filaments, 2.8), fractions(0.028, 0.075, cirrus, 2.6)])


class _Shape(NamedTuple):
    """The smooth brightness that every Galaxy shares, relative to the inner disc."""

    dust: np.ndarray
    ionised: np.ndarray
    radio: np.ndarray
    slab: np.ndarray  # the cosecant law of the local medium


@lru_cache(maxsize=1)
def _shape(nside: int) -> _Shape:
    towards = harmonics.directions(nside)
    latitude = harmonics.latitudes(nside)
    longitude = np.degrees(np.arctan2(towards[1], towards[0]))
    ring_deg = np.degrees(2 / (3 * nside))

    def distance(lon: float, lat: float) -> np.ndarray:
        lon, lat = np.radians([lon, lat])
        centre = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        return np.degrees(np.arccos(np.clip(centre @ towards, -1, 1)))

    def spots(features: list[tuple[int, int, float, float]]) -> np.ndarray:
        return np.asarray(sum(a * _bell(distance(lon, lat), r) for lon, lat, r, a in features))

    def disc(height: float, length: float, outer: float) -> np.ndarray:
        # The mean of exp(-|b| / height) across each ring of pixels, so that any Nside has its flux.
        edges = (latitude - ring_deg / 2, latitude + ring_deg / 2)
        south, north = (-np.sign(b) * np.expm1(-np.abs(b) / height) for b in edges)
        along = outer + np.exp(-np.square(np.square(longitude / length)))
        return (north - south) * height / ring_deg * along

    slab = 1 / np.hypot(towards[2], 0.1)
    spurs = sum(
        a * _bell(distance(lon, lat) - r, 4.5) * _bell(distance(peak_lon, peak_lat), 35)
        for lon, lat, r, a, peak_lon, peak_lat in LOOPS
    )
    return _Shape(
        dust=disc(1.3, 50, 0.14) + spots(DUSTY),
        ionised=disc(0.9, 48, 0.05) + spots(IONISED),
        radio=disc(2.5, 55, 0.2) + 0.1 * _bell(distance(0, 0), 14) + 0.014 * slab + 2 * spurs,
        slab=slab,
    )


def _bell(offset: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (offset / width) ** 2)
