"""What is known of each band besides its pixels, and the checks of those numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_BANDS, InputError, check_count
from .instruments import noise_cl_of, reach_of
from .resolution import PAPER_LMAX, Resolution
from .theory import pixel_window
from .units import in_unit

FREQ_RANGE_GHZ = (0.01, 5000.0)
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
    pixwin: bool = True
    template: bool = False
    kinematic_quadrupole: bool = False
    noise: np.ndarray | None = None  # the map's own N_ℓ from ℓ = 0, in place of the depth

    @property
    def has_noise(self) -> bool:
        return self.depth_uk_arcmin is not None or self.noise is not None

    def window(self, nside: int | None, resolution: Resolution, spin: int) -> np.ndarray:
        """The beam and pixel window that a map of this Nside carries, and 0 beyond its reach."""
        beam = tuple(self.beam.tolist()) if isinstance(self.beam, np.ndarray) else self.beam
        return _window(beam, self.pixwin, nside, resolution, spin)

    def is_sharp_at(self, ell: int) -> bool:
        """Whether its beam leaves over half of the amplitude there. A short table is extended."""
        if not isinstance(self.beam, np.ndarray):
            return bool(harmonics.gaussian_beam(self.beam, ell)[-1] > 0.5)
        last = min(ell, len(self.beam) - 1)
        return bool(self.beam[last] > 0.5 ** (last / ell) ** 2)

    def noise_cl(self, window: np.ndarray, resolution: Resolution, spin: int) -> np.ndarray:
        """Its noise once `window` is divided out. Noise has no beam of its own (Eq. 1)."""
        reach, observed_deg = last_ell(window), self.instrument_fwhm_deg
        if self.noise is not None:
            return _tabulated_noise(self.noise, window, self.name)
        is_gaussian = not isinstance(self.beam, np.ndarray)
        if (
            observed_deg is None
            and is_gaussian
            and SMOOTHED_DEG <= self.beam <= resolution.beam_deg
        ):
            observed_deg = 0.0
        if observed_deg is not None:
            window = harmonics.gaussian_beam(observed_deg, resolution.lmax, spin)
        return noise_cl_of(self.depth_uk_arcmin or 0.0, window, reach)


@lru_cache(maxsize=2 * MAX_BANDS)
def _window(
    beam: float | tuple[float, ...],
    pixwin: bool,
    nside: int | None,
    resolution: Resolution,
    spin: int,
) -> np.ndarray:
    lmax = resolution.lmax
    needed = min(lmax, PAPER_LMAX)  # no band drops out of these scales
    if isinstance(beam, tuple):
        window, what = _tabulated(np.array(beam, float), lmax, spin), "The tabulated beam"
    elif beam >= 0:
        window, what = harmonics.gaussian_beam(beam, lmax, spin), f"A beam of {beam:g}°"
    else:
        raise InputError(f"fwhm_deg must be zero or more, not {beam}.")
    reach = reach_of(window, resolution)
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
        if pixwin:
            window[: reach + 1] *= pixel_window(nside, reach, spin)
    window[reach + 1 :] = 0
    window.flags.writeable = False
    return window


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


def _tabulated_noise(table: np.ndarray, window: np.ndarray, name: str) -> np.ndarray:
    stop, noise = last_ell(window) + 1, np.zeros(len(window))
    given = table[2:stop]
    if table.ndim != 1 or len(table) < stop or not np.all(np.isfinite(given) & (given > 0)):
        raise InputError(
            f"Band {name}: noise_cl must be one spectrum from ℓ = 0, positive for every ℓ from 2 "
            f"to {stop - 1}. It has the shape {table.shape}."
        )
    if given.max() < np.radians(LEAST_DEPTH / 60) ** 2:
        raise InputError(
            f"Band {name}: noise_cl is far below any survey's. Give it in µK², not K²."
        )
    noise[2:stop] = given / window[2:stop] ** 2
    return noise


def last_ell(window: np.ndarray) -> int:
    """The reach of a band with this window."""
    return int(window.nonzero()[0][-1])


def check_descriptions(
    bands: Sequence[Band],
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray | None]:
    """`check_bands` for a list of `Band`, and the checks of what only a `Band` holds."""
    for band in bands:
        if band.template and band.kinematic_quadrupole:
            raise InputError(
                f"Band {band.name} is a template, with no CMB, so it has no kinematic_quadrupole."
            )
        smoothed_to = np.inf if np.ndim(band.beam) else band.beam
        if band.instrument_fwhm_deg and band.instrument_fwhm_deg > smoothed_to:
            raise InputError(
                f"Band {band.name}: the instrument's beam, {band.instrument_fwhm_deg:g}°, cannot be "
                f"wider than the map's, {smoothed_to:g}°. If it is in arcminutes, divide it by 60."
            )
    holders = [band for band in bands if not band.template]
    without = [band.name for band in holders if not band.has_noise]
    if 0 < len(without) < len(holders):
        raise InputError(
            f"Give depth_uk_arcmin or noise_cl for every band or for none; {without[0]} lacks it."
        )
    freqs: Any = [band.freq_ghz for band in bands]
    freqs, names, depths = check_bands(
        freqs,
        [band.name for band in bands],
        [band.depth_uk_arcmin or 0.0 for band in bands],
        [band.template for band in bands],
    )
    is_white = all(band.depth_uk_arcmin is not None for band in holders)
    return freqs, names, depths if is_white else None


def check_bands(
    freqs_ghz: ArrayLike,
    names: Sequence[str] | None,
    depth_uk_arcmin: ArrayLike | None,
    template: ArrayLike = False,
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray | None]:
    """Frequencies, names and depths as a `Sky` holds them. A template needs neither number."""
    freqs_ghz = in_unit(freqs_ghz, "GHz", "freqs_ghz")
    count = np.size(freqs_ghz)
    check_count("The number of bands", count, 2, MAX_BANDS)
    is_template = flags_per_band("template", template, count)
    if is_template.all():
        raise InputError("Every band is a template. At least one must hold the CMB.")
    freqs = per_band("freqs_ghz", freqs_ghz, count, "GHz", optional=is_template)
    if names is None:
        names = [f"template {i}" if np.isnan(f) else f"{f:g} GHz" for i, f in enumerate(freqs)]
    names = tuple(map(str, names))
    if len(names) != count:
        raise InputError(f"There are {len(names)} names for {count} frequencies.")
    low, high = FREQ_RANGE_GHZ
    for name, freq in zip(names, freqs, strict=True):
        if freq < low or freq > high:
            raise InputError(
                f"Band {name}: the frequency must be in GHz, from {low:g} to {high:g}."
            )
    if depth_uk_arcmin is None:
        return freqs, names, None
    depths = per_band("depth_uk_arcmin", depth_uk_arcmin, count, "uK arcmin", optional=is_template)
    if np.any((depths > 0) & (depths < LEAST_DEPTH) & ~is_template):
        raise InputError(
            f"A depth of {depths[depths > 0].min():.2g} µK arcmin is far below any survey's. Give "
            "depths in µK arcmin, not K arcmin, or 0 for a band without noise."
        )
    return freqs, names, np.where(np.isnan(depths), 0.0, depths)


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


def flags_per_band(name: str, value: ArrayLike, count: int) -> np.ndarray:
    """True or False for each band, from one for all or one each."""
    flags = np.asarray(value)
    if flags.dtype != bool or flags.shape not in ((), (count,)):
        raise InputError(
            f"{name} needs True or False for each of the {count} bands, not {value!r}."
        )
    return np.full(count, flags)


def spectra_per_band(given: Any, count: int) -> list[np.ndarray | None]:
    """The rows of `noise_cl` in µK². A row may be None."""
    with suppress(TypeError, ValueError):
        rows = [None] * count if given is None else list(given)
        rows = [in_unit(row, "uK2", "noise_cl") for row in rows]
        if len(rows) == count:
            return [None if row is None else np.array(row, float, ndmin=1) for row in rows]
    raise InputError(
        f"noise_cl needs a spectrum in µK², from ℓ = 0, for each of the {count} bands."
    )
