"""What is known of each band besides its pixels, and the checks of those numbers."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_BANDS, InputError, check_count, naming
from .resolution import PAPER_LMAX, Resolution
from .theory import pixel_window
from .units import in_unit

FREQ_RANGE_GHZ = (0.01, 5000.0)
FAINTEST_BEAM = 0.01  # a band does not resolve scales where its b_ℓ is less
BAND_FLAGS = ("pixwin", "template", "kinematic_quadrupole")
SAME_BEAM = 0.95  # a b_ℓ this near the analysis beam's counts as no wider
SMOOTHED_DEG = 2.0  # no CMB survey has so wide a beam: the map was smoothed, noise and all
LEAST_DEPTH = 1e-3  # µK arcmin: a thousand times below the deepest plans
BEAM_START = 0.01  # how far from 1 a beam table may start: LFI's lack their sidelobes


@dataclass(frozen=True, eq=False)
class Band:
    """One input map. `Sky.from_maps` describes the fields."""

    name: str
    beam: float | np.ndarray  # a FWHM in degrees, or b_ℓ from ℓ = 0
    freq_ghz: float | None = None
    depth_uk_arcmin: float | None = None
    instrument_fwhm_deg: float | None = None
    noise: np.ndarray | None = None  # the map's own N_ℓ from ℓ = 0, in place of the depth
    pixwin: bool = True
    template: bool = False
    kinematic_quadrupole: bool = False

    def __post_init__(self) -> None:
        low, high = FREQ_RANGE_GHZ
        smoothed_to = np.inf if np.ndim(self.beam) else self.beam
        with naming(f"Band {self.name}"):
            if self.freq_ghz is not None and not low <= self.freq_ghz <= high:
                raise InputError(f"the frequency must be in GHz, from {low:g} to {high:g}.")
            if 0 < (self.depth_uk_arcmin or 0) < LEAST_DEPTH and not self.template:
                raise InputError(
                    f"A depth of {self.depth_uk_arcmin:.2g} µK arcmin is far below any survey's. Give "
                    "depths in µK arcmin, not K arcmin, or 0 for a band without noise."
                )
            if self.template and self.kinematic_quadrupole:
                raise InputError(
                    "It is a template, with no CMB, so it has no kinematic_quadrupole."
                )
            if (self.instrument_fwhm_deg or 0) > smoothed_to:
                raise InputError(
                    f"the instrument's beam, {self.instrument_fwhm_deg:g}°, cannot be wider than "
                    f"the map's, {smoothed_to:g}°. If it is in arcminutes, divide it by 60."
                )

    @property
    def has_noise(self) -> bool:
        return self.depth_uk_arcmin is not None or self.noise is not None

    def window(self, nside: int | None, resolution: Resolution, spin: int) -> np.ndarray:
        """The beam and pixel window that a map of this Nside carries, and 0 beyond its reach.

        A beam can be divided out wherever it is no wider than the analysis beam. An analysis beyond
        the paper's ℓ = 32 can drop a band from its small scales, so there it counts until it is faint.
        """
        lmax, needed = resolution.lmax, min(resolution.lmax, PAPER_LMAX)
        if isinstance(self.beam, np.ndarray):
            window, what = _tabulated(self.beam, lmax, spin), "The tabulated beam"
        else:
            window, what = (
                harmonics.gaussian_beam(self.beam, lmax, spin),
                f"A beam of {self.beam:g}°",
            )
        least = SAME_BEAM * harmonics.gaussian_beam(resolution.beam_deg, lmax)
        if lmax > PAPER_LMAX:
            least = np.minimum(least, FAINTEST_BEAM)
        reach = 1 + int(np.cumprod(window[2:] > least[2:]).sum())
        if reach < needed:
            raise InputError(
                f"{what} is too wide to divide out: the analysis beam is {resolution.beam_deg:g}°. "
                "If the width is in arcminutes, divide it by 60; otherwise raise beam_deg."
            )
        if nside:
            if 2 * nside < needed:
                raise InputError(
                    f"Nside {nside} is too coarse for ℓ = {lmax}. "
                    f"Use a finer map, or set lmax to {2 * nside}."
                )
            reach = min(reach, 2 * nside)
            if self.pixwin:
                window[: reach + 1] *= pixel_window(nside, reach, spin)
        window[reach + 1 :] = 0
        return window

    def noise_cl(self, window: np.ndarray, resolution: Resolution, spin: int) -> np.ndarray:
        """Its noise once `window` is divided out. Noise has no beam of its own (Eq. 1)."""
        stop, noise = last_ell(window) + 1, np.zeros(len(window))
        if self.noise is not None:
            with naming(f"Band {self.name}"):
                noise[2:stop] = _tabulated_noise(self.noise, stop) / window[2:stop] ** 2
            return noise
        is_smoothed = not np.ndim(self.beam) and SMOOTHED_DEG <= self.beam <= resolution.beam_deg
        if is_smoothed or self.instrument_fwhm_deg is not None:
            window = harmonics.gaussian_beam(self.instrument_fwhm_deg or 0, resolution.lmax, spin)
        noise[2:stop] = (math.radians((self.depth_uk_arcmin or 0) / 60) / window[2:stop]) ** 2
        return noise

    def is_sharp_at(self, ell: int) -> bool:
        """Whether its beam leaves over half of the amplitude there. A short table is extended."""
        if not isinstance(self.beam, np.ndarray):
            return bool(harmonics.gaussian_beam(self.beam, ell)[-1] > 0.5)
        last = min(ell, len(self.beam) - 1)
        return bool(self.beam[last] > 0.5 ** (last / ell) ** 2)


def _tabulated(table: np.ndarray, lmax: int, spin: int) -> np.ndarray:
    """A user's b_ℓ up to `lmax`. A table that stops short, but beyond ℓ = 32, ends the reach."""
    if len(table) <= max(min(lmax, PAPER_LMAX), 3):
        raise InputError(f"The beam table must start near 1 and reach ℓ = {lmax}.")
    # Some tables hold 0 below ℓ = 2. For a smooth beam, b_0 is b_2² / b_3.
    start = table[0] if table[0] > 0 or table[3] <= 0 else table[2] ** 2 / table[3]
    # healpy's polarised beam is 1 where ℓ(ℓ + 1) = 4, which is most of the way to ℓ = 2.
    starts = [start, start ** (1 / 3) * abs(table[2]) ** (2 / 3)] if spin and start > 0 else [start]
    if not any(abs(one - 1) <= BEAM_START for one in starts):
        raise InputError(
            f"The beam table must start near 1, not at {start:.4g}, or it would change the "
            "band's calibration. Divide it by that number; any gain belongs in the map."
        )
    window = np.pad(table, (0, lmax))[: lmax + 1]
    window[:2] = 1
    if not np.isfinite(window).all():
        raise InputError("The beam table holds NaN or an infinity.")
    return window


def _tabulated_noise(table: np.ndarray, stop: int) -> np.ndarray:
    """A user's N_ℓ from ℓ = 2 up to, but not including, `stop`."""
    given = table[2:stop]
    if table.ndim != 1 or len(table) < stop or not np.all(np.isfinite(given) & (given > 0)):
        raise InputError(
            f"noise_cl must be one spectrum from ℓ = 0, positive for every ℓ from 2 to {stop - 1}. "
            f"It has the shape {table.shape}."
        )
    if given.max() < np.radians(LEAST_DEPTH / 60) ** 2:
        raise InputError("noise_cl is far below any survey's. Give it in µK², not K².")
    return given


def last_ell(window: np.ndarray) -> int:
    """The reach of a band with this window."""
    return int(window.nonzero()[0][-1])


def check_bands(bands: Sequence[Band]) -> None:
    """Refuse bands that cannot be combined, whatever their maps."""
    check_count("The number of bands", len(bands), 2, MAX_BANDS)
    holders = [band for band in bands if not band.template]
    if not holders:
        raise InputError("Every band is a template. At least one must hold the CMB.")
    without = [band.name for band in holders if not band.has_noise]
    if 0 < len(without) < len(holders):
        raise InputError(
            f"Give depth_uk_arcmin or noise_cl for every band or for none; {without[0]} lacks it."
        )


def bands_of(
    freqs_ghz: ArrayLike, names: Sequence[str] | None, fwhm_deg: ArrayLike, **given: Any
) -> list[Band]:
    """Bands from the arguments of `Sky.from_maps`, each of which is one value for all or one each."""
    freqs_ghz = in_unit(freqs_ghz, "GHz", "freqs_ghz")
    count = np.size(freqs_ghz)
    check_count("The number of bands", count, 2, MAX_BANDS)
    flags = {flag: _flags(flag, given.get(flag, False), count) for flag in BAND_FLAGS}
    flags["kinematic_quadrupole"] &= ~flags["template"]
    freqs = per_band("freqs_ghz", freqs_ghz, count, "GHz", optional=flags["template"])
    if names is None:
        names = [f"template {i}" if np.isnan(f) else f"{f:g} GHz" for i, f in enumerate(freqs)]
    if len(names := list(map(str, names))) != count:
        raise InputError(f"There are {len(names)} names for {count} frequencies.")

    numbers = {"freq_ghz": freqs, "beam": per_band("fwhm_deg", fwhm_deg, count, "deg")}
    for key, unit in (("depth_uk_arcmin", "uK arcmin"), ("instrument_fwhm_deg", "deg")):
        numbers[key] = per_band(key, given.get(key), count, unit, optional=True)
    columns: dict[str, Any] = {
        "name": names,
        "noise": _noise_rows(given.get("noise_cl"), count),
        **flags,
    }
    columns |= {key: [None if np.isnan(x) else x for x in row] for key, row in numbers.items()}
    bands = [Band(**{key: column[i] for key, column in columns.items()}) for i in range(count)]
    if given.get("depth_uk_arcmin") is not None and not any(band.has_noise for band in bands):
        raise InputError("depth_uk_arcmin holds no number. Leave it out if the noise is not known.")
    check_bands(bands)
    return bands


def per_band(
    name: str, value: Any, count: int, unit: str = "", optional: bool | np.ndarray = False
) -> np.ndarray:
    """A number in `unit` for each band, from one for all or one each. None is NaN if `optional`."""
    value = in_unit(value, unit, name)
    try:
        values = np.full(count, np.ma.filled(np.asanyarray(value, float), np.nan))
    except (TypeError, ValueError):
        values = np.full(count, -1.0)
    if not np.all((np.isfinite(values) & (values >= 0)) | (np.isnan(values) & optional)):
        raise InputError(
            f"{name} needs one number of zero or more for each of the {count} bands, not {value!r}."
        )
    return values


def _flags(name: str, value: ArrayLike, count: int) -> np.ndarray:
    """True or False for each band, from one for all or one each."""
    flags = np.asarray(value)
    if flags.dtype != bool or flags.shape not in ((), (count,)):
        raise InputError(
            f"{name} needs True or False for each of the {count} bands, not {value!r}."
        )
    return np.full(count, flags)


def _noise_rows(given: Any, count: int) -> list[np.ndarray | None]:
    """The rows of `noise_cl` in µK². A row may be None."""
    with suppress(TypeError, ValueError):
        rows = [None] * count if given is None else list(given)
        rows = [in_unit(row, "uK2", "noise_cl") for row in rows]
        if len(rows) == count:
            return [None if row is None else np.array(row, float, ndmin=1) for row in rows]
    raise InputError(
        f"noise_cl needs a spectrum in µK², from ℓ = 0, for each of the {count} bands."
    )
