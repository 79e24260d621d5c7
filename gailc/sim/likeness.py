"""What differences of a sky's bands, which hold no CMB, say about its foregrounds, noise and gains.

Twins are made to match these. Most are measured beside *pilots*: trial twins, seen the same way.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from .. import harmonics
from ..ilc.probe import HIGH_LATITUDE_DEG
from ..ilc.recipe import Recipe
from ..ilc.space import compress, whitened
from ..sky.resolution import PAPER_BEAM_DEG, PAPER_LMAX, Resolution
from ..sky.sky import Sky

# Foregrounds are compared at lmax over this, where a smoothed map has most of its power,
PEAK_DIVISOR = 5
BRIGHTNESS_BEAMS = 3  # and their brightness is averaged over this many of the usual beams.
MAX_NOISE_EXCESS = 2.0  # in rms, over the stated depths
USUAL_GAIN_SCATTER, MAX_GAIN_SCATTER = 0.002, 0.015
LEAK_ERROR = 0.1  # how well the size of a gain error is measured
SEEN_LOSS = 0.03  # a loss of CMB that only gain errors explain


def model_nside(sky: Sky) -> int:
    """Fine enough that spectra vary within the beam."""
    return max(32, sky.resolution.nside)


def brightness(sky: Sky, pilots: Sequence[Sky]) -> np.ndarray:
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
        return float(np.log(detail.std() / _off_the_plane(detail).std()))

    own = concentration(modes)
    return min(candidates, key=lambda name: abs(concentration(candidates[name]) - own))


def can_compare(sky: Sky, noise_cl: np.ndarray) -> bool:
    """Whether there are differences of bands, and noise in each band to compare them with."""
    bands = _sharp_bands(sky)
    return len(bands) > 1 and bool(noise_cl[bands, 2].all())


def complexity(sky: Sky, noise_cl: np.ndarray) -> float:
    """How many foreground patterns stand above the noise, and how far: a log determinant."""
    modes = _differences(sky, noise_cl, sky.resolution.lmax / PEAK_DIVISOR)
    return float(np.log1p(_principal_powers(modes) / (4 * np.pi)).sum())


def quietest(sky: Sky, noise_cl: np.ndarray, peak: float) -> float:
    """The least power of any CMB-free sum of bands over its noise's, off the plane near ℓ = peak."""
    lmax = min(round(3.5 * peak), sky.resolution.lmax)
    modes = harmonics.resize(_differences(sky, noise_cl, peak), lmax)
    maps = _off_the_plane(harmonics.synthesise(modes, max(8, 1 << (lmax // 3).bit_length())))
    return float(_principal_powers(maps)[-1] / maps.shape[1])


def noise_excess(sky: Sky, pilots: Sequence[Sky], noise_cl: np.ndarray) -> np.ndarray:
    """For each ℓ, the factor on the noise power that makes the loudest pilot as loud as the sky.

    Real noise exceeds the white level on large scales, with drifts, stripes and stray light.
    """
    lmax = sky.resolution.lmax
    peaks = [2**octave * 1.5 for octave in range(1, max(2, (lmax // 4).bit_length()))]
    missing = [
        quietest(sky, noise_cl, peak) - max(quietest(one, noise_cl, peak) for one in pilots)
        for peak in peaks
    ]
    factors = np.clip(np.add(1, missing), 1, MAX_NOISE_EXCESS**2)
    return np.interp(np.arange(lmax + 1), peaks, factors)


def gain_loss(sky: Sky) -> float:
    """The share of the CMB that gain errors cancel in unrestrained SS-ILC."""
    large = _large_scales(sky)
    kept = Recipe(solver="analytic", restraint=0).run(large).cmb_response
    kept = np.nan_to_num(kept, nan=1)
    # Chance takes about half a mode for each weight, and could hide a loss of one mode.
    one_mode = 1 / len(large.cmb_sigma)
    return float(np.clip(1 - kept - one_mode * (len(sky.names) - 1) / 2, one_mode, 0.99))


def draw_gains(sky: Sky, loss: float, rng: np.random.Generator) -> np.ndarray:
    """Random gains that would cancel `loss` of the CMB of this sky, unless they must be huge."""
    large, errors = _large_scales(sky), rng.normal(size=len(sky.names))
    root = compress(large.modes / large.cmb_sigma) / np.sqrt(len(large.cmb_sigma))
    # The errors leak CMB into the differences of bands. If those are scaled to the CMB's power and
    # the leak has size x, then SS-ILC loses x² / (1 + x²).
    leak = np.linalg.norm(whitened(root, sky.cmb_sed[None]).axes @ (errors * sky.cmb_sed))
    wanted = np.sqrt(loss / (1 - loss)) * rng.lognormal(0, LEAK_ERROR)
    most = MAX_GAIN_SCATTER if loss > SEEN_LOSS else USUAL_GAIN_SCATTER
    return np.asarray(1 + errors * wanted / max(leak, wanted / most))


def _large_scales(sky: Sky) -> Sky:
    """They stand furthest above the noise, so there gains matter most."""
    lmax = min(PAPER_LMAX, sky.resolution.lmax)
    return Sky(
        modes=harmonics.resize(sky.modes, lmax),
        freqs_ghz=sky.freqs_ghz,
        names=sky.names,
        resolution=Resolution.of(lmax=lmax),
        theory_cl=sky.theory_cl[: lmax + 1],
        field=sky.field,
        is_template=sky.is_template,
        witness=sky.witness,
        is_trusted=True,
    )


def _filter(sky: Sky, peak: float) -> np.ndarray:
    """It passes the modes near ℓ = peak, and is compact on the sky, so that the plane stays put."""
    x = np.square(sky.resolution.ells / peak)
    return x * np.exp(-x)


def _detail(modes: np.ndarray, sky: Sky) -> np.ndarray:
    peak = sky.resolution.lmax / PEAK_DIVISOR
    return harmonics.synthesise(modes * _filter(sky, peak), model_nside(sky))


def _differences(sky: Sky, noise_cl: np.ndarray, peak: float) -> np.ndarray:
    """Filtered modes of the CMB-free sums of bands, in which the noise has unit variance."""
    bands, passed = _sharp_bands(sky), _filter(sky, peak)
    scale = (noise_cl[bands][:, sky.resolution.ells] @ passed**2 / (4 * np.pi)) ** -0.5
    weights = np.linalg.svd(scale[None])[2][1:] * scale
    return np.asarray(weights @ sky.modes[bands] * passed)


def _off_the_plane(maps: np.ndarray) -> np.ndarray:
    return maps[..., np.abs(harmonics.latitudes(harmonics.nside_of(maps))) > HIGH_LATITUDE_DEG]


def _sharp_bands(sky: Sky) -> np.ndarray:
    """The bands that hold the CMB on all the scales that are compared, by frequency."""
    bands = np.flatnonzero(~sky.is_template & (sky.reach >= 2 * sky.resolution.lmax // 3))
    return bands[np.argsort(sky.freqs_ghz[bands])]


def _principal_powers(rows: np.ndarray) -> np.ndarray:
    return np.linalg.svd(compress(rows), compute_uv=False) ** 2
