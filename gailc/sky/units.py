"""Units: of maps, with their factors to thermodynamic µK, and of astropy Quantities."""

import re
from typing import Any

import astropy.units as u
import numpy as np

from ..errors import InputError
from ..galaxy.seds import RJ_KELVIN_PER_MJY_SR, cmb_per_rj, planck_factor

MICROKELVIN = {"n": 1e-3, "u": 1.0, "mu": 1.0, "m": 1e3, "": 1e6}  # by prefix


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
        return megajansky * (planck_factor(freq_ghz) or monochromatic)
    raise InputError(
        f"Unknown unit {unit!r}. Set unit to K_CMB, mK_CMB, uK_CMB, K_RJ, uK_RJ or MJy/sr, "
        "or give the factor as to_uk_cmb."
    )


def in_unit(value: Any, unit: str, name: str) -> Any:
    """An argument with its astropy Quantities, alone or in a list, turned into numbers of `unit`.

    Anything else is returned as it is. `unit` is as astropy spells it, or "" for a pure number.
    """
    if isinstance(value, list | tuple):
        return type(value)(in_unit(item, unit, name) for item in value)
    if not isinstance(getattr(value, "unit", None), u.UnitBase):  # a table's column has one too
        return value
    # PySM's K_CMB is a unit of its own to astropy.
    given = value.unit.to_string().replace("K_CMB", "K")
    try:
        return u.Unit(given).to(unit, value.value, u.spectral() if unit == "GHz" else [])
    except ValueError:
        wanted = f"convertible to {unit}" if unit else "a pure number"
        raise InputError(f"{name} must be {wanted}, not in {value.unit}.") from None


def map_in_uk(maps: Any, freq_ghz: float | None = None, any_unit: bool = False) -> np.ndarray:
    """Maps as a plain array in µK_CMB: a Quantity is converted, and masked pixels become NaN.

    With `any_unit`, as for a template, a Quantity's numbers are taken as they are.
    """
    if isinstance(maps, list | tuple) and len(maps) and np.ndim(maps[0]):
        rows = [map_in_uk(row, freq_ghz, any_unit) for row in maps]
        if len({row.shape for row in rows}) > 1:
            raise InputError("The maps must all have one length.")
        return np.array(rows)
    try:
        values = np.asarray(maps, float)
    except (TypeError, ValueError):
        raise InputError("Expected an array of pixels. For files, write a sky file.") from None
    unit = getattr(maps, "unit", None) or getattr(np.ma.getdata(maps), "unit", None)
    if unit is not None and not any_unit:
        values = values * to_uk_cmb(str(unit), freq_ghz)
    masked = getattr(maps, "mask", False)
    return np.where(masked, np.nan, values) if np.any(masked) else values
