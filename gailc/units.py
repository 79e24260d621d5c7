"""Map units, and their factors to thermodynamic µK."""

import math
import re

from .errors import InputError

T_CMB = 2.7255
KELVIN_PER_GHZ = 0.04799243073  # h / k
RJ_KELVIN_PER_MJY_SR = 32.5482861  # c² / 2k, at 1 GHz
MICROKELVIN = {"n": 1e-3, "u": 1.0, "mu": 1.0, "m": 1e3, "": 1e6}  # by prefix

# Planck HFI: nominal frequency -> band centre in GHz, and the published MJy/sr per K_CMB.
PLANCK_HFI = {
    100: (100.89, 244.096),
    143: (142.88, 371.733),
    217: (221.16, 483.687),
    353: (357.5, 287.452),
    545: (555.2, 58.0356),
    857: (866.8, 2.2681),
}


def _planck_factor(freq_ghz: float) -> float | None:
    """µK_CMB per MJy/sr, if this is a Planck band."""
    for nominal, (centre, mjy_sr_per_kelvin) in PLANCK_HFI.items():
        if freq_ghz in (nominal, centre):
            return 1e6 / mjy_sr_per_kelvin
    return None


def cmb_per_rj(freq_ghz: float) -> float:
    """K_CMB per K_RJ: monochromatic, but through the bandpass at Planck's 545 and 857 GHz."""
    planck = _planck_factor(freq_ghz)
    if planck and freq_ghz > 500:
        return planck * freq_ghz**2 / (1e6 * RJ_KELVIN_PER_MJY_SR)
    x = KELVIN_PER_GHZ * freq_ghz / T_CMB
    return (2 * math.sinh(x / 2) / x) ** 2


def to_uk_cmb(unit: str, freq_ghz: float | None) -> float:
    """The factor that turns a map in `unit` into µK_CMB. A CMB map has no frequency."""
    text = re.sub(r"[\s_,()\[\]{}$^]", "", re.sub("[µμΜ]|micro", "u", unit))
    kelvin = re.fullmatch(
        r"(n|u|mu|m|)k(?:elvin)?(?:cmb|thermo|thermodynamic|(rj|ant|antenna)|)", text.lower()
    )
    if kelvin and not kelvin[2]:
        return MICROKELVIN[kelvin[1]]
    if freq_ghz is None:
        raise InputError(f"A CMB map needs a thermodynamic unit such as K_CMB, not {unit!r}.")
    if kelvin:
        return MICROKELVIN[kelvin[1]] * cmb_per_rj(freq_ghz)
    jansky = re.fullmatch(r"([mk]?)jy(?:/sr|\.?sr-1)", text, re.IGNORECASE)
    if jansky and text.startswith("m") and not text.startswith("mJy"):
        raise InputError(
            f"The unit {unit!r} could be milli- or megajansky. Write MJy/sr or mJy/sr."
        )
    if jansky:
        megajansky = {"m": 1e-9, "": 1e-6, "k": 1e-3, "K": 1e-3, "M": 1.0}[jansky[1]]
        monochromatic = 1e6 * RJ_KELVIN_PER_MJY_SR / freq_ghz**2 * cmb_per_rj(freq_ghz)
        return megajansky * (_planck_factor(freq_ghz) or monochromatic)
    raise InputError(
        f"Unknown unit {unit!r}. Set unit to K_CMB, mK_CMB, uK_CMB, K_RJ, uK_RJ or MJy/sr, "
        "or give the factor as to_uk_cmb."
    )
