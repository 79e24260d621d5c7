"""Foregrounds that differ in kind as well as in their clouds, for the twins behind error bars.

The ranges span what WMAP, Planck and the radio surveys allow.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from .. import harmonics
from . import seds
from .foregrounds import Foregrounds, RandomFields, lognormal
from .milky_way import galaxy
from .seds import T_CMB, cmb_per_rj


@dataclass(frozen=True, eq=False, kw_only=True)
class VariedGalaxy(Foregrounds):
    """A Galaxy with curved synchrotron, two kinds of dust in each pixel, and varying CO lines."""

    synchrotron_curvature: np.ndarray
    cold_share: np.ndarray  # of the dust at 353 GHz
    cold_beta: float
    cold_kelvin: float
    co_excitation: np.ndarray  # a factor on the lines above J = 1→0

    def _synchrotron_rj(self, freq_ghz: float) -> np.ndarray:
        x = np.log(freq_ghz / 30)
        return self.synchrotron * np.exp(
            x * (self.synchrotron_beta + x * self.synchrotron_curvature)
        )

    def _dust_rj(self, freq_ghz: float) -> np.ndarray:
        warm = seds.dust_rj(freq_ghz, self.dust_beta, self.dust_kelvin)
        cold = seds.dust_rj(freq_ghz, self.cold_beta, self.cold_kelvin)
        return self.dust * (warm + self.cold_share * (cold - warm))

    def _co_rj(self, freq_ghz: float) -> np.ndarray:
        return super()._co_rj(freq_ghz) * (self.co_excitation if freq_ghz > 200 else 1)


def varied_galaxy(
    rng: np.random.Generator,
    nside: int,
    variation: float,
    radio: seds.Array = 1.0,
    dusty: seds.Array = 1.0,
) -> VariedGalaxy:
    """A random Galaxy.

    `variation` scales the scatter of its spectra over the sky, as in `galaxy`. `radio` and `dusty`
    are factors, or maps of them, on its low- and high-frequency components.
    """
    seed, other_seed = map(int, rng.integers(2**63, size=2))
    plain, random = galaxy(seed, nside=nside, variation=variation), RandomFields(other_seed, nside)
    plain = replace(
        plain,
        synchrotron=plain.synchrotron * radio * rng.lognormal(0, 0.2),
        free_free=plain.free_free * radio * rng.lognormal(0, 0.2),
        spinning_dust=plain.spinning_dust * np.sqrt(radio * dusty) * rng.lognormal(0, 0.2),
        dust=plain.dust * dusty,
        co=plain.co * dusty * rng.lognormal(0, 0.2),
        synchrotron_beta=plain.synchrotron_beta + rng.normal(0, 0.08),
        spinning_peak_ghz=plain.spinning_peak_ghz * rng.lognormal(0, 0.1),
        dust_beta=plain.dust_beta + rng.normal(0, 0.04),
        dust_kelvin=plain.dust_kelvin * rng.lognormal(0, 0.05),
    )
    # Each departure from the plain spectra is there in half of all Galaxies, up to these sizes.
    curvature, cold, co = np.maximum(rng.uniform(-1, 1, 3), 0) * [-0.06, 0.25, 0.15]
    cold_dust = cold * lognormal(0.2 * variation, random.map(2.6))
    return VariedGalaxy(
        **{field.name: getattr(plain, field.name) for field in fields(plain)},
        synchrotron_curvature=curvature * (1 + 0.3 * variation * random.map(3.0)),
        cold_share=cold_dust / (1 + cold_dust),
        cold_beta=rng.uniform(1.5, 2.0),
        cold_kelvin=rng.uniform(9, 16),
        co_excitation=lognormal(co * variation, random.map(2.6)),
    )


def extragalactic(rng: np.random.Generator, freqs_ghz: np.ndarray, lmax: int) -> np.ndarray:
    """(bands, modes) in µK_CMB of clusters, dusty galaxies and faint radio sources, as Gaussians."""
    ell = harmonics.ells(lmax)
    from_rj = np.array([cmb_per_rj(freq) for freq in freqs_ghz])
    # Each has a frequency spectrum, and a C_ℓ of about the measured level where that spectrum is 1.
    components = [
        (1e6 * T_CMB * seds.sed("tsz", freqs_ghz), 5e-15 / ell),
        (from_rj * seds.dust_rj(freqs_ghz, 1.6, 12.0), 0.105 / (ell + 30)),  # Lenz et al. 2019
        (from_rj * (freqs_ghz / 40.6) ** -2.1, 0.009),
    ]
    spectra = np.array([spectrum for spectrum, _ in components])
    return spectra.T @ [np.sqrt(cl) * rng.normal(size=len(ell)) for _, cl in components]
