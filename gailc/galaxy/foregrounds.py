"""Galactic emission with spectra that vary from pixel to pixel, and the random fields that shape it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import harmonics
from ..errors import InputError
from ..parallel import cached_property
from . import seds
from .seds import cmb_per_rj

COMPONENTS = ("synchrotron", "free_free", "spinning_dust", "dust", "co")
LARGE_LMAX = 128  # a field has unit variance up to this multipole


@dataclass(frozen=True, eq=False, kw_only=True)
class Foregrounds:
    """RING maps of one Nside. Amplitudes are in µK_RJ, at 30 GHz but for the dust."""

    name: str
    synchrotron: np.ndarray
    synchrotron_beta: np.ndarray
    free_free: np.ndarray
    spinning_dust: np.ndarray
    spinning_peak_ghz: np.ndarray
    dust: np.ndarray  # at 353 GHz
    dust_beta: np.ndarray
    dust_kelvin: np.ndarray
    co: np.ndarray  # K km/s
    # Gives Q/I and U/I of the synchrotron and then the dust, (2, 2, pixels), when they are needed.
    polarisation: Callable[[], np.ndarray] | None = None

    def at(self, freq_ghz: float) -> np.ndarray:
        """The sum of the five components, in µK_CMB."""
        return cmb_per_rj(freq_ghz) * (
            self._synchrotron_rj(freq_ghz)
            + self.free_free * (freq_ghz / 30) ** seds.FREE_FREE_BETA
            + self.spinning_dust * seds.spinning_dust_rj(freq_ghz, self.spinning_peak_ghz)
            + self._dust_rj(freq_ghz)
            + self._co_rj(freq_ghz)
        )

    def qu_at(self, freq_ghz: float) -> np.ndarray:
        """Q and U in µK_CMB, with the COSMO sign. Only the synchrotron and dust are polarised."""
        synchrotron, dust = self._fractions
        return cmb_per_rj(freq_ghz) * (
            synchrotron * self._synchrotron_rj(freq_ghz) + dust * self._dust_rj(freq_ghz)
        )

    def modes(self, freqs_ghz: Iterable[float], lmax: int, field: str = "T") -> np.ndarray:
        """(bands, modes) of T, E or B. The maps stand for the sky itself: they have no beam."""
        return self.fields(freqs_ghz, lmax, field)[field]

    def fields(self, freqs_ghz: Iterable[float], lmax: int, field: str) -> dict[str, np.ndarray]:
        """The same for T alone, or for both E and B, which one transform gives."""
        nside = harmonics.nside_of(self.dust)
        if lmax > 2 * nside:
            raise InputError(
                f"Foregrounds at Nside {nside} have no structure above ℓ = {2 * nside}, but the "
                f"analysis goes to {lmax}. Make them at its Nside, as in galaxy(nside=...)."
            )
        # One pass is enough: its slight error is the same in every band, so it is just another sky.
        if field == "T":
            maps = np.array([self.at(freq) for freq in freqs_ghz])
            return {"T": harmonics.analyse(maps, lmax, tolerance=1)}
        both = [harmonics.analyse_qu(self.qu_at(f), lmax, tolerance=1) for f in freqs_ghz]
        e, b = np.stack(both, axis=1)
        return {"E": e, "B": b}

    def only(self, component: str) -> "Foregrounds":
        """The same with every other component switched off."""
        others: dict[str, Any] = {name: 0 * self.dust for name in COMPONENTS if name != component}
        return replace(self, **others)

    @cached_property
    def _fractions(self) -> np.ndarray:
        if self.polarisation is None:
            raise InputError(f"The foregrounds {self.name!r} have no polarisation: use field='T'.")
        return self.polarisation()

    def _synchrotron_rj(self, freq_ghz: float) -> np.ndarray:
        return self.synchrotron * np.exp(self.synchrotron_beta * np.log(freq_ghz / 30))

    def _dust_rj(self, freq_ghz: float) -> np.ndarray:
        return self.dust * seds.dust_rj(freq_ghz, self.dust_beta, self.dust_kelvin)

    def _co_rj(self, freq_ghz: float) -> np.ndarray:
        return self.co * seds.co_rj(freq_ghz)


class RandomFields:
    """A sequence of independent fields, set by `seed`, with structure up to ℓ = 2 `nside`."""

    def __init__(self, seed: int, nside: int) -> None:
        self.seed, self.nside, self.count = seed, nside, 0
        self.rng = np.random.default_rng(seed)
        self.ell = harmonics.ells(2 * nside)

    def white(self) -> np.ndarray:
        """The next field's modes, each of unit variance. A higher Nside only adds to them."""
        self.count += 1
        large = self.rng.normal(size=len(harmonics.ells(LARGE_LMAX)))
        modes = harmonics.resize(large, 2 * self.nside)
        if 2 * self.nside > LARGE_LMAX:
            small = np.flatnonzero(self.ell > LARGE_LMAX)
            own = np.random.SeedSequence(self.seed, spawn_key=(self.count, 0, 0))
            by_ell = small[np.argsort(self.ell[small], kind="stable")]
            modes[by_ell] = np.random.default_rng(own).normal(size=len(small))
        return modes

    def modes(self, slope: float) -> np.ndarray:
        """The next field's modes, with C_ℓ falling as ℓ to the power -slope."""
        ell = np.arange(max(LARGE_LMAX, 2 * self.nside) + 1)
        cl = (ell + 4.0) ** -slope
        variance = ((2 * ell + 1) * cl)[2 : LARGE_LMAX + 1].sum() / (4 * np.pi)
        return self.white() * np.sqrt(cl / variance)[self.ell]

    def map(self, slope: float) -> np.ndarray:
        """The next field, as a map."""
        return harmonics.synthesise(self.modes(slope), self.nside)


def lognormal(contrast: float, gaussian: np.ndarray) -> np.ndarray:
    """Clouds: a positive factor with a mean of about 1."""
    return np.exp(contrast * gaussian - contrast**2 * gaussian.var() / 2)
