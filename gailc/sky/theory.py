"""What is known beforehand: the CMB's spectra, its kinematic quadrupole, and the pixel windows.

The scripts that made the tables are in scripts/.
"""

from functools import cache
from numbers import Real
from pathlib import Path

import healpy as hp
import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import InputError, check_count, unknown
from ..galaxy.seds import KELVIN_PER_GHZ, T_CMB
from .units import in_unit

DATA = Path(__file__).parents[1] / "data"
FIELDS = ("T", "E", "B")
THEORIES = ("planck2018", "planck2015")
THEORY_LMAX = 1024
MAX_R = 1.0
USUAL_DECADES, MOST_DECADES = 1, 2  # no theory is further from Planck's, but D_ℓ given as C_ℓ is
ALIKE = 0.15  # no BB is as near as this to EE at half of the multipoles
BETA = 369.82 / 299_792.458  # Planck 2018's solar velocity, over c
APEX_DEG = (264.021, 48.253)  # Galactic longitude and latitude


@cache
def _pixel_windows(spin: int) -> dict[int, np.ndarray]:
    table = DATA / ("pixel_windows_pol.csv" if spin else "pixel_windows.csv")
    lines = table.read_text(encoding="utf-8").splitlines()
    rows = [np.array(line.split(","), float) for line in lines if not line.startswith("#")]
    return {int(row[0]): row[1:] for row in rows}


def pixel_window(nside: int, lmax: int, spin: int = 0) -> np.ndarray:
    """The HEALPix pixel window P_ℓ for ℓ = 0 to `lmax`. Polarisation has `spin` 2."""
    window = _pixel_windows(spin).get(nside, np.empty(0))[: lmax + 1].copy()
    if len(window) <= lmax:
        raise InputError(f"There is no pixel window for Nside {nside} up to ℓ = {lmax}.")
    window[:spin] = 1  # the table has 0 where polarisation has no modes
    return window


def dl_per_cl(lmax: int) -> np.ndarray:
    """ℓ(ℓ + 1) / 2π, which turns C_ℓ into D_ℓ."""
    ell = np.arange(lmax + 1)
    return ell * (ell + 1) / (2 * np.pi)


@cache
def _spectra(name: str) -> np.ndarray:
    """C_ℓ from ℓ = 0 in four rows: TT, EE, lensed BB, and tensor BB for r = 1."""
    dl = np.loadtxt(DATA / f"{name}.txt")[:, 1:].T
    return np.pad(dl / dl_per_cl(dl.shape[1] + 1)[2:], [(0, 0), (2, 0)])


def theory_cl(lmax: int, field: str = "T", name: str = "planck2018", r: float = 0.0) -> np.ndarray:
    """A lensed best-fit C_ℓ in µK², from ℓ = 0 to `lmax` (at most 1024), with no ℓ < 2.

    `field` is "T", "E" or "B", and `name` is "planck2018" or "planck2015". `r`, the
    tensor-to-scalar ratio, adds primordial B modes; it leaves T and E as they are.
    """
    if field not in FIELDS:
        raise unknown("field", field, FIELDS)
    if name not in THEORIES:
        raise unknown("theory", name, THEORIES)
    if not (isinstance(r, Real) and 0 <= float(r) <= MAX_R):
        raise InputError(f"r must be a number from 0 to {MAX_R:g}, not {r!r}.")
    check_count("The lmax of a theory spectrum", lmax, 0, THEORY_LMAX)
    tt, ee, lensed, tensor = _spectra(name)[:, : lmax + 1]
    return np.array({"T": tt, "E": ee, "B": lensed + r * tensor}[field])


def tensor_cl(lmax: int) -> np.ndarray:
    """The primordial B modes for r = 1."""
    return theory_cl(lmax, "B", r=1) - theory_cl(lmax, "B")


def check_theory(
    theory: str | ArrayLike | None, lmax: int, field: str = "T", r: float = 0.0
) -> np.ndarray:
    """C_ℓ up to `lmax`, from a theory's name, a user's C_ℓ in µK², or None for Planck 2018."""
    if theory is None or isinstance(theory, str):
        return theory_cl(lmax, field, THEORIES[0] if theory is None else theory, r)
    if r:
        raise InputError("r adds tensor modes only to a named theory. Add them to your spectrum.")
    cl = np.array(in_unit(theory, "uK2", "The theory spectrum"), float, ndmin=1)[: lmax + 1]
    if cl.shape != (lmax + 1,) or not np.all(np.isfinite(cl[2:]) & (cl[2:] > 0)):
        raise InputError(f"The theory spectrum must be positive for every ℓ from 2 to {lmax}.")
    # B may lie anywhere between lensing alone and a large r.
    nearest = np.clip(cl, theory_cl(lmax, field), theory_cl(lmax, field, r=MAX_R))
    excess = np.log10(cl[2:] / nearest[2:])
    if abs(np.median(excess)) > USUAL_DECADES or np.abs(excess).max() > MOST_DECADES:
        worst = np.abs(excess).argmax()
        raise InputError(
            f"At ℓ = {worst + 2} the theory spectrum is {10 ** excess[worst]:.2g} times Planck's. "
            f"It must be {2 * field} in µK²; check whether it is C_ℓ or D_ℓ."
        )
    if field == "B" and np.median(np.abs(np.log(cl[2:] / theory_cl(lmax, "E")[2:]))) < ALIKE:
        raise InputError(
            "The theory spectrum given for B looks like EE. Check its column: the orders TT EE BB TE "
            "and TT TE EE BB are both in use."
        )
    cl[:2] = 0
    return cl


def kinematic_quadrupole(lmax: int, freq_ghz: float | None = None) -> np.ndarray:
    """The modes of T₀ β² Q(ν) (cos²θ − ⅓) in µK_CMB, up to `lmax`.

    Q = (x/2) coth(x/2) with x = hν/kT₀ at `freq_ghz`; with no frequency, Q = 1.
    """
    factor = 1.0
    if freq_ghz is not None:
        half_x = KELVIN_PER_GHZ * in_unit(freq_ghz, "GHz", "freq_ghz") / T_CMB / 2
        factor = half_x / np.tanh(half_x)
    cosine = hp.ang2vec(*APEX_DEG, lonlat=True) @ harmonics.directions(32)
    pattern = 1e6 * T_CMB * BETA**2 * factor * (cosine**2 - 1 / 3)
    return harmonics.resize(harmonics.analyse(pattern, 2), lmax)


def cosmic_variance(cl: np.ndarray) -> np.ndarray:
    """The variance of C_ℓ, from ℓ = 0, between perfect measurements of different whole skies."""
    return 2 * cl**2 / (2 * np.arange(len(cl)) + 1)
