"""Simulated twins of a sky, each with its own CMB, noise and Galaxy.

They are matched to what differences of the sky's bands, which hold no CMB, say of its foregrounds and
noise. Most of that is measured beside *pilots*: trial twins, seen the same way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import harmonics
from ..errors import InputError
from ..galaxy import galaxy
from ..galaxy.foregrounds import Foregrounds
from ..galaxy.variety import extragalactic, varied_galaxy
from ..ilc.probe import SIGMAS, Measured, probed_pixels
from ..ilc.space import compress
from ..sky.resolution import PAPER_BEAM_DEG, PAPER_LMAX
from ..sky.sky import Sky
from .simulator import SimulatedSky, sky_stream

# The scatter of the spectra over the sky, in units of the built-in Galaxy's. That is about what
# WMAP and Planck measured, so real skies lie well inside this range.
VARIATION = (0.3, 3.0)
PILOTS, PILOT_SEED = 6, 2**62  # trial twins, to compare the sky with
STREAM = (0, 0, 0)  # keeps a twin's random numbers apart from those of a Simulator's sky
# Foregrounds are compared at lmax over this, where a smoothed map has most of its power,
PEAK_DIVISOR = 5
BRIGHTNESS_BEAMS = 3  # and their brightness is averaged over this many of the usual beams.
HIGHEST_PEAK = 0.6  # of lmax: the noise is measured around this ℓ, and in octaves below it
FILTER_REACH = 3.5  # times its peak, beyond which `_filter` passes under 2e-4 of the most
LOWEST_PEAK = 4  # below this ℓ there are too few modes to measure the noise
# What a template may trace, and at which frequency. The first two are polarised.
TRACED_AT_GHZ = {"synchrotron": 0.408, "dust": 545.0, "free_free": 30.0, "co": 100.0}


@dataclass(frozen=True, eq=False)
class Twins:
    """Makes twins of a sky, as a `Simulator` makes skies. Build it with `Twins.of(sky)`."""

    blank: Sky  # the sky's bands and noise
    traced: dict[int, tuple[str, float]]  # for each template, its component and its size
    brightness: np.ndarray | tuple[float, float] = (1.0, 1.0)  # `varied_galaxy`'s radio and dusty
    noise_factor: np.ndarray | float = 1.0  # for each ℓ, the measured noise power over that stated

    @classmethod
    def of(cls, sky: Sky) -> "Twins":
        """Match the twins to what the differences of this sky's bands show."""
        noise_cl = guessed_noise(sky) if sky.noise_cl is None else sky.noise_cl
        label = f"simulated twin of: {sky.label}"
        blank = replace(sky, noise_cl=noise_cl, witness={}, is_trusted=True, label=label)
        twins = cls(blank, _traced_components(sky))
        twins = replace(twins, brightness=relative_brightness(sky, twins._pilots()))
        if sky.noise_cl is None:
            return twins
        factor = measured_noise_factor(sky, twins._pilots())
        return replace(twins, blank=replace(blank, noise_cl=factor * noise_cl), noise_factor=factor)

    def _pilots(self) -> list[SimulatedSky]:
        return [self.sky(index, seed=PILOT_SEED) for index in range(PILOTS)]

    def sky(self, index: int, *, seed: int = 0) -> SimulatedSky:
        """Twin number `index` of the ensemble `seed`."""
        blank, lmax = self.blank, self.blank.resolution.lmax
        rng = sky_stream(seed, index, blank.field, *STREAM)
        variation = np.exp(rng.uniform(*np.log(VARIATION)))
        model = varied_galaxy(rng, model_nside(blank), variation, *self.brightness)
        is_band = ~blank.is_template
        modes = np.empty(blank.modes.shape)
        modes[is_band] = model.modes(blank.freqs_ghz[is_band], lmax, blank.field)
        if blank.field == "T":
            modes[is_band] += extragalactic(rng, blank.freqs_ghz[is_band], lmax)
        modes[is_band] = blank.cut(modes[is_band])
        for band, (component, size) in self.traced.items():
            template = blank.cut(_template(model, component, blank))
            modes[band] = template * size / np.linalg.norm(template)
        return SimulatedSky.of(replace(blank, modes=modes), rng)


def _template(model: Foregrounds, component: str, sky: Sky) -> np.ndarray:
    freqs = [TRACED_AT_GHZ[component]]
    return model.only(component).modes(freqs, sky.resolution.lmax, sky.field).ravel()


def _traced_components(sky: Sky) -> dict[int, tuple[str, float]]:
    if not sky.is_template.any():
        return {}
    model = galaxy(nside=model_nside(sky))
    names = list(TRACED_AT_GHZ)[: None if sky.field == "T" else 2]
    candidates = {name: _template(model, name, sky) for name in names}
    return {
        int(band): (nearest_template(modes, candidates, sky), float(np.linalg.norm(modes)))
        for band, modes in enumerate(sky.modes)
        if sky.is_template[band]
    }


def model_nside(sky: Sky) -> int:
    """Fine enough that spectra vary within the beam."""
    return max(32, sky.resolution.nside)


def relative_brightness(sky: Sky, pilots: Sequence[Sky]) -> np.ndarray:
    """Maps of the sky's foregrounds over the pilots', at the lowest and the highest frequency."""
    bands = _sharp_bands(sky)
    if len(bands) < 2:
        return np.ones(2)
    quiet = bands[np.argmin(np.linalg.norm(sky.modes[bands], axis=1))]
    ends = bands[bands != quiet][[0, -1]]

    def strength(one: Sky) -> np.ndarray:
        return np.abs(_detail(one.modes[ends] - one.modes[quiet], sky))

    width_deg = BRIGHTNESS_BEAMS * PAPER_BEAM_DEG * PAPER_LMAX / sky.resolution.lmax
    own = harmonics.smooth(strength(sky), width_deg)
    usual = harmonics.smooth(np.mean([strength(one) for one in pilots], axis=0), width_deg)
    return np.maximum(own / usual, 1e-3)


def nearest_template(modes: np.ndarray, candidates: Mapping[str, np.ndarray], sky: Sky) -> str:
    """The name of the candidate that is as concentrated towards the plane as these modes are."""

    def concentration(one: np.ndarray) -> float:
        detail = _detail(one, sky)
        return float(np.log(detail.std() / _off_the_plane(detail, sky).std()))

    own = concentration(modes)
    return min(candidates, key=lambda name: abs(concentration(candidates[name]) - own))


def guessed_noise(sky: Sky) -> np.ndarray:
    """The same white noise in every band, as loud as the quietest sum of bands allows."""
    white = sky.cmb_sed[:, None] * (np.arange(len(sky.theory_cl)) <= sky.reach[:, None])
    if len(_sharp_bands(sky)) < 2:
        raise InputError("One band cannot show its own noise. Give depth_uk_arcmin or noise_cl.")
    return white * _quietest(sky.modes, sky, white, peak=sky.resolution.lmax / 2)[0]


def measured_noise_factor(sky: Sky, pilots: Sequence[SimulatedSky]) -> np.ndarray:
    """For each ℓ, the sky's noise power over that stated; 1 unless the bands clearly show another.

    The quietest sum of bands cannot be quieter than its noise. Nor should it be louder than in any
    pilot, whose foregrounds are like the sky's.
    """
    lmax, noise_cl = sky.resolution.lmax, np.asarray(sky.noise_cl)
    peaks = [
        peak
        for octave in range(8, -1, -1)
        if (peak := HIGHEST_PEAK * lmax / 2**octave) >= LOWEST_PEAK
    ]
    if len(_noisy_bands(sky, noise_cl)) < 2 or not peaks:
        return np.ones(lmax + 1)
    factors = []
    for peak in peaks:
        own, error = _quietest(sky.modes, sky, noise_cl, peak)
        loud = [_quietest(one.modes, sky, noise_cl, peak)[0] for one in pilots]
        quiet = np.mean([_quietest(one.noise_modes, sky, noise_cl, peak)[0] for one in pilots])
        margin = np.exp(SIGMAS * error)
        if own > max(np.mean(loud) * margin, max(loud)):
            factors.append(own / np.mean(loud))
        else:
            factors.append(own / quiet if own < quiet / margin else 1.0)
    return np.exp(np.interp(np.log(np.arange(lmax + 1).clip(1)), np.log(peaks), np.log(factors)))


def _quietest(modes: np.ndarray, sky: Sky, noise_cl: np.ndarray, peak: float) -> Measured:
    """The least power of any CMB-free sum of bands over its noise's, off the plane near ℓ = peak.

    The error is that of its logarithm.
    """
    bands, passed = _noisy_bands(sky, noise_cl), _filter(sky, peak)
    scale = (noise_cl[bands][:, sky.resolution.ells] @ passed**2 / (4 * np.pi)) ** -0.5
    cmb_free = np.linalg.svd(scale[None])[2][1:] * scale  # each has noise of unit variance
    lmax = min(round(FILTER_REACH * peak), sky.resolution.lmax)
    sums = harmonics.resize(cmb_free @ modes[bands] * passed, lmax)
    maps = _off_the_plane(harmonics.synthesise(sums, max(8, 1 << (lmax // 3).bit_length())), sky)
    least = np.linalg.svd(compress(maps), compute_uv=False)[-1] ** 2 / maps.shape[1]
    share = probed_pixels(sky.within(), sky.resolution.nside).mean()
    spare_modes = share * np.sum(passed**2) ** 2 / np.sum(passed**4) - len(bands)
    return Measured(float(least), np.sqrt(2 / max(spare_modes, 1e-3)))


def _filter(sky: Sky, peak: float) -> np.ndarray:
    """It passes the modes near ℓ = peak, and is compact on the sky, so that the plane stays put."""
    x = np.square(sky.resolution.ells / peak)
    return x * np.exp(-x)


def _detail(modes: np.ndarray, sky: Sky) -> np.ndarray:
    peak = sky.resolution.lmax / PEAK_DIVISOR
    return harmonics.synthesise(modes * _filter(sky, peak), model_nside(sky))


def _off_the_plane(maps: np.ndarray, sky: Sky) -> np.ndarray:
    return maps[..., probed_pixels(sky.within(), harmonics.nside_of(maps))]


def _noisy_bands(sky: Sky, noise_cl: np.ndarray) -> list[int]:
    return [band for band in _sharp_bands(sky) if noise_cl[band, 2]]


def _sharp_bands(sky: Sky) -> np.ndarray:
    """The bands that hold the CMB on all the scales that are compared, by frequency."""
    bands = np.flatnonzero(~sky.is_template & (sky.reach >= 2 * sky.resolution.lmax // 3))
    return bands[np.argsort(sky.freqs_ghz[bands])]
