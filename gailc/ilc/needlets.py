"""SS-ILC with weights that vary with scale and position. docs/needlets.md has the method.

Windows split the theory-weighted bands into scales. Each scale gets maps of weights, and the
weighted scales pass through their windows once more and are summed.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from .. import harmonics
from ..errors import AMPLE_MODES_PER_WEIGHT, MAX_NSIDE, MODES_PER_WEIGHT, InputError, check_count
from ..sky.sky import Sky
from ..sky.theory import tensor_cl
from .cells import Problem
from .layout import Bin, CellReport, Fit, Layout, Pixels, effective_modes
from .needlet_scale import Scale, ScaleFit

# The windows' usual peaks. They stay put as lmax rises, and so do the weights of the large scales.
# The first window holds about as many modes as the paper's ℓ = 2 to 32.
PEAKS = (0, 48, 128, 256, 400, 600, 800)
NEW_PEAK = 1.4  # lmax gets a peak of its own if it is this many times the last of them
MAX_SCALES = 16
# In B the foregrounds that are left outshine lensing on large scales, so the fit weighs those modes
# less: as if the theory held tensors with this r.
RESIDUAL_AS_R = 0.0005
MAX_LOAD = 1_850_000  # regions × bands² × lmax, which take about 3 GB


@dataclass(frozen=True)
class Needlets:
    """The settings of weights that vary with scale and position. None suits them to the sky.

    peaks: the rising multipoles at which the windows peak, one for each scale. A window falls to
        zero at its neighbours' peaks; the first and the last stay at 1 out to the ends.
    patch_modes: the independent modes in the smallest patch of sky that may have its own weights.
        Smaller patches follow the foregrounds more closely, and lose more of the CMB.
    """

    peaks: Sequence[int] | None = None
    patch_modes: float | None = None

    def __post_init__(self) -> None:
        if self.peaks is not None:
            object.__setattr__(self, "peaks", _checked_peaks(self.peaks))
        modes = self.patch_modes
        if not (modes is None or (isinstance(modes, Real) and 1 < float(modes) < math.inf)):
            raise InputError(
                f"patch_modes must be a finite number above 1, such as 300; not {modes!r}."
            )


def _checked_peaks(given: Any) -> tuple[int, ...]:
    listed = (isinstance(given, Sequence) and not isinstance(given, str)) or np.ndim(given) == 1
    if not listed or not 1 <= len(given) <= MAX_SCALES:
        raise InputError(
            f"peaks must list 1 to {MAX_SCALES} multipoles, such as (0, 48, 128); not {given!r:.80}."
        )
    for peak in given:
        check_count("Each of the peaks", peak, 0, 4 * MAX_NSIDE)
    peaks = tuple(map(int, given))
    if not all(low < high for low, high in pairwise(peaks)):
        raise InputError(f"peaks must rise, such as (0, 48, 128); not {peaks}.")
    return peaks


def check_memory(sky: Sky, regions: int, masked: bool) -> None:
    """Refuse more regions than fit: each keeps a covariance of the bands in every tile and scale."""
    bands, zones = len(sky.names), 2 if masked else 1  # a region's part in the cut has its own
    most = max(3, MAX_LOAD // (zones * bands**2 * sky.resolution.lmax))
    if regions > most:
        raise InputError(
            f"With needlets, {bands} bands at Nside {sky.resolution.nside} leave memory for {most} "
            f"regions, not {regions}. Needlet weights vary with position without any. For one set of "
            "weights in each region, pass needlets=False."
        )


class NeedletDomain:
    """A sky split into needlet scales."""

    has_needlets = True

    def __init__(
        self,
        sky: Sky,
        needlets: Needlets,
        layout: Layout,
        terms: Mapping[Any, float],
        constraints: np.ndarray,
    ) -> None:
        """Check the settings against the sky. Nothing is transformed until it is needed."""
        lmax = sky.resolution.lmax
        if sky.field == "B":
            sky = replace(sky, theory_cl=sky.theory_cl + RESIDUAL_AS_R * tensor_cl(lmax))
        free = max(1, len(sky.names) - len(constraints))
        usual, least = AMPLE_MODES_PER_WEIGHT * free, MODES_PER_WEIGHT * free
        kept = harmonics.sky_fraction(layout.mask)

        peaks = tuple(needlets.peaks or default_peaks(lmax, usual / kept))
        if len(peaks) > 1 and peaks[-2] >= lmax:
            raise InputError(
                f"With peaks {peaks}, a whole window lies beyond lmax = {lmax}. Leave out the last."
            )
        modes = fewest_modes(peaks, lmax) * kept
        if modes < least:
            raise InputError(
                f"With peaks {peaks} and lmax {lmax}, a needlet scale has {modes:.0f} effective "
                f"modes for {free} free weights. With under {MODES_PER_WEIGHT} a weight the fit "
                "removes the CMB itself: use fewer peaks or bands, or a wider mask."
            )
        patch_modes = needlets.patch_modes or usual
        if patch_modes < least:
            raise InputError(
                f"patch_modes must be at least {least} for {free} free weights, not "
                f"{patch_modes:g}: in a smaller patch the fit removes the CMB itself."
            )
        self.needlets = Needlets(peaks, patch_modes)  # with the defaults filled in
        self.windows = cosine_windows(peaks, lmax)
        self.parts = tuple(
            Scale(sky, w, layout, terms, constraints, patch_modes) for w in self.windows
        )
        self._solved: dict[float, list[ScaleFit]] = {}

    def on(self, sky: Sky) -> "NeedletDomain":
        """The same scales on another sky."""
        other = copy(self)
        other.parts, other._solved = tuple(scale.on(sky) for scale in self.parts), {}
        return other

    def reports(self, restraint: float) -> tuple[CellReport, ...]:
        """One for each scale and region."""
        return tuple(report for fit in self._fits(restraint) for report in fit.reports)

    def problems(self, terms: Mapping[Any, float], restraint: float) -> list[Problem]:
        """None, for needlet weights are solved in closed form."""
        return []

    def solve(self, restraint: float, outcomes: Sequence[object] = ()) -> Fit:
        """`restraint` costs as much as noise of that many times the CMB in each band would."""
        fits = self._fits(restraint)
        return Fit(tuple(fit.weights for fit in fits), float(sum(fit.cost for fit in fits)))

    def combine(self, weights: Sequence[np.ndarray], modes: np.ndarray) -> np.ndarray:
        """The clean modes from the modes of the bands."""
        pairs = zip(self.parts, weights, strict=True)
        return np.sum([scale.combine(maps, modes) for scale, maps in pairs], axis=0)

    def mean_weights(self, weights: Sequence[np.ndarray], pixels: Pixels) -> dict[Bin, np.ndarray]:
        """Each scale's weights, averaged over these pixels."""
        return {
            scale.bin: maps.mean(axis=1, where=pixels(harmonics.nside_of(maps)))
            for scale, maps in zip(self.parts, weights, strict=True)
        }

    def _fits(self, restraint: float) -> list[ScaleFit]:
        if restraint not in self._solved:
            self._solved[restraint] = [scale.solve(restraint) for scale in self.parts]
        return self._solved[restraint]


def default_peaks(lmax: int, least_modes: float) -> tuple[int, ...]:
    """The usual peaks up to `lmax`, less any that leave a window under `least_modes`."""
    peaks = [peak for peak in PEAKS if peak <= lmax]
    if lmax >= NEW_PEAK * peaks[-1]:
        peaks.append(lmax)
    while len(peaks) > 1 and fewest_modes(tuple(peaks), lmax) < least_modes:
        del peaks[1]
    return tuple(peaks)


def cosine_windows(peaks: tuple[int, ...], lmax: int) -> np.ndarray:
    """(scales, lmax + 1). Each is 1 at its peak and 0 at the next, and their squares sum to 1.

    Below the first peak and above the last, the outer windows stay at 1.
    """
    place = np.interp(np.arange(lmax + 1), peaks, np.arange(len(peaks)))
    distance = np.abs(place - np.arange(len(peaks))[:, None])
    windows = np.where(distance < 1, np.cos(np.pi / 2 * distance), 0)
    windows[:, :2] = 0
    return windows


def fewest_modes(peaks: tuple[int, ...], lmax: int) -> float:
    """The effective modes of the narrowest window."""
    return min(effective_modes(window**2) for window in cosine_windows(peaks, lmax))
