"""Beyond the paper's scales and beyond temperature: needlet weights, and B modes."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ... import harmonics
from ...ilc.local_fit import interpolate
from ...ilc.recipe import Result
from ...plot import ELL, MARKERS, draw_binned, draw_maps, log_axes, plain, styled
from ...sim.uncertainty import Uncertainty
from ...sky.sky import Sky
from ...sky.theory import dl_per_cl
from ..outputs import Plot, markdown_text

DRAWN_NSIDE = 32  # weights are interpolated to at least this, as they are when used


@styled
def windows(all_windows: np.ndarray) -> Plot:
    """The needlet windows, (scales, lmax + 1)."""
    figure = Figure(figsize=(7, 2.6))
    ax = figure.subplots()
    for number, window in enumerate(all_windows**2, 1):
        ax.plot(np.arange(2, len(window)), window[2:], label=f"scale {number}")
    ax.set(xlabel=ELL, ylabel="window, squared")
    figure.legend(ncols=4, loc="outside upper center")
    return Plot("needlet_windows", "**The needlet windows.** Their squares sum to one.", figure)


@styled
def clean_map(result: Result) -> Plot:
    """One wide map."""
    sky = result.sky
    figure = Figure(figsize=(9, 5.4))
    top = 4 * sky.cmb_rms
    maps = {"": result.map}
    draw_maps([figure.subplots()], maps, "temperature (µK)", Normalize(-top, top))
    caption = (
        f"**The clean map** at {sky.resolution.beam_deg:g}°, by needlet weights, with no mask."
    )
    return Plot("needlet_map", caption, figure, sky.label)


@styled
def differences(maps: Mapping[str, np.ndarray], sky: Sky, reference: str) -> Plot:
    """Clean maps minus the map that `reference` names."""
    figure = Figure(figsize=(7, 2.9))
    titled = {f"{name}: {one_map.std():.1f} µK rms": one_map for name, one_map in maps.items()}
    label = f"clean map − {plain(reference)} (µK)"
    draw_maps(list(figure.subplots(1, len(maps))), titled, label, Normalize(-30, 30))
    caption = (
        f"**One set of weights, and needlets,** against {markdown_text(reference)}, at "
        f"{sky.resolution.beam_deg:g}°. The plane goes beyond the colour bar."
    )
    return Plot("needlet_differences", caption, figure, sky.label)


@styled
def weight_maps(result: Result, bands: list[int]) -> Plot:
    """The weights of some bands: a row for each band, and a column for each scale."""
    sky, scales = result.sky, dict.fromkeys(cell.bin for cell in result.cells)
    figure = Figure(figsize=(8, len(bands) * (3.9 / len(scales) + 0.95) + 0.3))
    for band, row in zip(bands, figure.subfigures(len(bands), squeeze=False).flat, strict=True):
        maps = {}
        for scale, weights in zip(scales, result.weights, strict=True):
            nside = max(DRAWN_NSIDE, harmonics.nside_of(weights))
            maps["ℓ = {} to {}".format(*scale)] = interpolate(weights[band], nside)
        axes = list(row.subplots(1, len(maps), squeeze=False).flat)
        draw_maps(axes, maps, f"weight of band {plain(sky.names[band])}")
    caption = "**Needlet weights** of the bands that matter most, at each scale."
    return Plot("needlet_weights", caption, figure, sky.label)


@styled
def b_mode_maps(maps: Mapping[str, np.ndarray], sky: Sky) -> Plot:
    """Maps of B on one scale, which is set by the CMB."""
    figure = Figure(figsize=(7, 5))
    top = 4 * sky.cmb_rms
    draw_maps(list(figure.subplots(2, 2).flat), maps, "B modes (µK)", Normalize(-top, top))
    caption = (
        f"**B modes** at {sky.resolution.beam_deg:g}°, as scalar maps. The plane goes beyond the "
        "colour bar."
    )
    return Plot("b_mode_maps", caption, figure, sky.label)


@styled
def b_mode_residuals(
    signals: Mapping[str, np.ndarray], residuals: Mapping[str, np.ndarray], label: str
) -> Plot:
    """Theory spectra as lines, and residual spectra in bins. All are C_ℓ from ℓ = 0."""
    figure = Figure(figsize=(7, 4.6))
    ax = figure.subplots()
    ell = np.arange(len(next(iter(signals.values()))))
    to_dl = dl_per_cl(ell[-1])
    for (name, cl), style in zip(signals.items(), ("-", "--"), strict=True):
        ax.plot(ell[2:], (cl * to_dl)[2:], style, color="black", linewidth=1.2, label=name)

    means = harmonics.log_bins(ell[-1])
    for (name, cl), marker in zip(residuals.items(), MARKERS, strict=False):
        ax.plot(means @ ell, means @ (cl * to_dl), marker=marker, linewidth=0.9, label=name)
    log_axes(ax, ell[-1])
    figure.legend(ncols=3, loc="outside upper center")
    caption = "**What cleaning leaves** at |b| > 25°, beside the B modes that are sought."
    return Plot("b_mode_residuals", caption, figure, label)


@styled
def b_mode_spectrum(errors: Uncertainty, sky: Sky) -> Plot:
    """The spectrum before and after debiasing."""
    figure = Figure(figsize=(7, 4.2))
    ax, means = figure.subplots(), harmonics.log_bins(sky.resolution.lmax)
    ell, raw = np.arange(len(errors.cl)), errors.cl_raw * dl_per_cl(sky.resolution.lmax)
    ax.plot(means @ ell, means @ raw, "s", color="C1", label="clean map")
    draw_binned(ax, "debiased", errors.cl, sky.theory_cl, errors.cl_covariance)
    caption = f"**The spectrum of B** at |b| > 25°, from {markdown_text(errors.label)}."
    return Plot("b_mode_spectrum", caption, figure, sky.label)
