"""The paper's maps: the bands, the clean sky, and what differs from it."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure

from ...ilc.recipe import Result
from ...plot import draw_maps, plain, styled, summary
from ...sim.study import Study
from ...sim.uncertainty import Uncertainty
from ...sky.sky import Sky
from ..outputs import Plot, markdown_text

BRIGHTEST_UK = 3e4  # on the colour bar of the bands


def _grid(
    maps: Mapping[str, np.ndarray], most_columns: int, label: str, norm: Normalize | None = None
) -> Figure:
    """Maps over one colour bar, in as few rows as fit. A short last row is centred."""
    rows = math.ceil(len(maps) / most_columns)
    columns = math.ceil(len(maps) / rows)
    width = 7 if columns > 1 else 5.4
    figure = Figure(figsize=(width, rows * (0.49 * width / columns + 0.25) + 0.95))
    halves = figure.add_gridspec(rows, 2 * columns)
    axes = []
    for row in range(rows):
        count = min(columns, len(maps) - row * columns)
        starts = range(columns - count, columns + count, 2)
        axes += [figure.add_subplot(halves[row, start : start + 2]) for start in starts]
    draw_maps(axes, maps, label, norm)
    return figure


@styled
def bands(sky: Sky) -> Plot:
    """The input maps."""
    maps: dict[str, np.ndarray] = {}
    for i, one_map in enumerate(sky.maps):
        peak = np.abs(one_map).max()
        if sky.is_template[i]:  # its unit is arbitrary
            title, one_map = f"{plain(sky.names[i])} (rescaled)", one_map * BRIGHTEST_UK / peak
        else:
            divisor = 10 ** math.ceil(math.log10(max(1, peak / BRIGHTEST_UK)))
            title = f"{sky.freqs_ghz[i]:g} GHz" + (f" ÷ {divisor:,}" if divisor > 1 else "")
            one_map = one_map / divisor
        maps[f"{title} ({i + 1})" if title in maps else title] = one_map
    scale = SymLogNorm(100, vmin=-BRIGHTEST_UK, vmax=BRIGHTEST_UK)
    figure = _grid(maps, 4, "µK", scale)
    at = sky.resolution
    caption = (
        f"**The input bands** at Nside {at.nside}, with a {at.beam_deg:g}° beam and "
        f"2 ≤ ℓ ≤ {at.lmax}. Maps are in Galactic coordinates. Removing the mean makes the sky off "
        "the plane negative."
    )
    return Plot("input_bands", caption, figure, sky.label)


def _wide_range(maps: Mapping[str, np.ndarray], *, signed: bool = True) -> Normalize:
    """Linear within 10 µK, and logarithmic beyond."""
    top = max(float(np.abs(one_map).max()) for one_map in maps.values()) or 1.0
    if top < 30:  # too narrow a range to need it, as in polarisation
        return Normalize(-top if signed else 0, top)
    return SymLogNorm(10, vmin=-top if signed else 0, vmax=top)


@styled
def residuals(study: Study) -> Plot:
    """Fig. 5."""
    cases = {
        "no mutation": study.residual_maps("unmutated"),
        "best mutation": study.residual_maps("best"),
    }
    means = {f"Mean, {case}": maps.mean(axis=0) for case, maps in cases.items()}
    spreads = {
        f"Standard deviation, {case}": maps.std(axis=0, ddof=1) for case, maps in cases.items()
    }
    figure = Figure(figsize=(7, 5.6))
    top, bottom = (list(row) for row in figure.subplots(2, 2))
    label = "clean map − input CMB (µK)"
    draw_maps(top, means, label, _wide_range(means))
    draw_maps(bottom, spreads, label, _wide_range(spreads, signed=False), "viridis")
    caption = (
        "**Figure 5.** Mean (top) and standard deviation (bottom) over the skies of the clean map "
        "minus the input CMB, without mutation (left) and at each sky's best rate (right)."
    )
    return Plot("fig05_residual_maps", caption, figure, study.label)


@styled
def clean_and_difference(ga: Result, analytic: Result) -> Plot:
    """Fig. 11."""
    figure = Figure(figsize=(5.4, 7.4))
    top, bottom = figure.subplots(2, gridspec_kw={"hspace": 0.05})
    draw_maps([top], {rf"GA-ILC, $P_\mathrm{{mut}}$ = {ga.p_mut:.2%}": ga.map}, "clean map (µK)")
    draw_maps([bottom], {"GA-ILC − SS-ILC": ga.map - analytic.map}, "difference (µK)")
    caption = (
        "**Figure 11.** The GA-ILC map, and its difference from SS-ILC's. Note the two scales."
    )
    return Plot("fig11_clean_map", caption, figure, ga.sky.label)


@styled
def differences(ga: Result, others: Mapping[str, np.ndarray]) -> Plot:
    """Fig. 13."""
    maps = {f"{plain(name)} − GA-ILC": one_map - ga.map for name, one_map in others.items()}
    caption = "**Figure 13.** Each other map minus the GA-ILC map, on one colour scale."
    figure = _grid(maps, 2, "difference (µK)", _wide_range(maps))
    return Plot("fig13_difference_maps", caption, figure, ga.sky.label)


def with_errors(result: Result, errors: Uncertainty) -> Plot:
    """A clean map, its error, and the debiased spectrum."""
    spectrum = errors.cl, errors.cl_covariance, errors.map
    figure = summary(result.sky, result.map, "", "debiased", *spectrum)
    caption = f"**The clean map and its errors**, from {markdown_text(errors.label)}."
    return Plot("own_maps", caption, figure, result.sky.label)
