"""Galactic emission with spectra that vary from pixel to pixel."""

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
            t = [harmonics.analyse(self.at(f), lmax, tolerance=1) for f in freqs_ghz]
            return {"T": np.array(t)}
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
