"""Frequency spectra of the foregrounds, up to a factor, and the factors between K_RJ, K_CMB and MJy/sr.

Frequencies are in GHz.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..errors import unknown

T_CMB = 2.7255
KELVIN_PER_GHZ = 0.04799243073  # h / k
RJ_KELVIN_PER_MJY_SR = 32.5482861  # c² / 2k, at 1 GHz

# Planck HFI: nominal frequency -> band centre in GHz, and the published MJy/sr per K_CMB.
PLANCK_HFI = {
    100: (100.89, 244.096),
    143: (142.88, 371.733),
    217: (221.16, 483.687),
    353: (357.5, 287.452),
    545: (555.2, 58.0356),
    857: (866.8, 2.2681),
}
SAME_BAND = 0.003  # 857.1 GHz is Planck's band, but 140 and 220 GHz are not

Array = float | np.ndarray

SYNCHROTRON_BETA = -3.0
FREE_FREE_BETA = -2.14
DUST_BETA = 1.54
DUST_KELVIN = 20.0
SPINNING_WIDTH = 0.5
# µK_RJ per K km/s of the J = 1→0 line, in the Planck bands that hold a CO line.
CO_RESPONSE = {100: 11.06, 217: 14.01 * 0.6239, 353: 12.24 * 0.2907}


def planck_band(freq_ghz: float) -> int | None:
    """The nominal frequency of the Planck HFI band that goes by this name or centre, if any."""
    for nominal, (centre, _) in PLANCK_HFI.items():
        if min(abs(freq_ghz - nominal), abs(freq_ghz - centre)) <= SAME_BAND * nominal:
            return nominal
    return None


def planck_factor(freq_ghz: float) -> float | None:
    """µK_CMB per MJy/sr, if this is a Planck band."""
    band = planck_band(freq_ghz)
    return 1e6 / PLANCK_HFI[band][1] if band else None


@lru_cache(maxsize=1024)
def cmb_per_rj(freq_ghz: float) -> float:
    """K_CMB per K_RJ: monochromatic, but through the bandpass at Planck's 545 and 857 GHz."""
    band = planck_band(freq_ghz)
    if band and band > 500:
        return band**2 / (PLANCK_HFI[band][1] * RJ_KELVIN_PER_MJY_SR)
    x = KELVIN_PER_GHZ * freq_ghz / T_CMB
    return (2 * math.sinh(x / 2) / x) ** 2


def dust_rj(freq: Array, beta: Array = DUST_BETA, kelvin: Array = DUST_KELVIN) -> Array:
    """A modified black body in K_RJ, 1 at 353 GHz."""
    x = KELVIN_PER_GHZ / kelvin
    return np.exp((beta + 1) * np.log(freq / 353)) * np.expm1(x * 353) / np.expm1(x * freq)


def spinning_dust_rj(freq: Array, peak_ghz: Array) -> Array:
    """A log-normal in flux, as K_RJ, 1 at 30 GHz."""
    exponent = np.log(30 / freq) * np.log(30 * freq / peak_ghz**2)
    return (freq / 30) ** -2 * np.exp(exponent / (2 * SPINNING_WIDTH**2))


def co_rj(freq: float) -> float:
    """µK_RJ per K km/s of CO. Only Planck's bands hold a line."""
    return CO_RESPONSE.get(planck_band(freq) or 0, 0.0)


def _dust_temperature_moment(freq: np.ndarray) -> Array:
    x = KELVIN_PER_GHZ * freq / DUST_KELVIN
    return dust_rj(freq) * x / -np.expm1(-x)


_RJ: dict[str, Callable[[np.ndarray], Array]] = {
    "dust": dust_rj,
    "dust_beta": lambda freq: dust_rj(freq) * np.log(freq / 353),
    "dust_temperature": _dust_temperature_moment,
    "synchrotron": lambda freq: (freq / 30) ** SYNCHROTRON_BETA,
    "synchrotron_beta": lambda freq: (freq / 30) ** SYNCHROTRON_BETA * np.log(freq / 30),
    "free_free": lambda freq: (freq / 30) ** FREE_FREE_BETA,
}


def sed(name: str, freqs_ghz: np.ndarray) -> np.ndarray:
    """A spectrum that `deproject` knows by name, in K_CMB."""
    freqs = np.asarray(freqs_ghz, float)
    if name == "tsz":
        x = KELVIN_PER_GHZ * freqs / T_CMB
        return x / np.tanh(x / 2) - 4
    if name not in _RJ:
        raise unknown("spectrum", name, [*_RJ, "tsz"])
    return _RJ[name](freqs) * np.array([cmb_per_rj(freq) for freq in freqs])
