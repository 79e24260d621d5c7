"""Angular power spectra. Each is given as C_ℓ from ℓ = 0, and drawn as D_ℓ from ℓ = 2."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from ...ilc.recipe import Result
from ...plot import ELL, MARKERS, draw_spectra, draw_spectrum, plain, styled
from ...sim.study import Estimate, Study
from ...sim.uncertainty import Uncertainty
from ...sky.theory import dl_per_cl
from ..outputs import Plot, markdown_text

NAMES: dict[Estimate, str] = {
    "best": "GA-ILC, best mutation",
    "analytic": "SS-ILC",
    "unmutated": "GA-ILC, no mutation",
}


def _zero(ax: Axes) -> None:
    ax.axhline(0, color="black", linewidth=0.7)


@styled
def study_spectrum(study: Study) -> Plot:
    """Fig. 6."""
    figure = Figure(figsize=(7, 7.2))
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=(1.4, 1, 1))
    cl = study.cl("best")
    scatter = cl.std(axis=0, ddof=1)
    draw_spectra(
        top, {"GA-ILC: mean and standard deviation": cl.mean(axis=0)}, study.theory_cl, scatter
    )
    top.set_xlabel("")
    excess, error = study.bias("best")
    band = 3 * (error * dl_per_cl(len(error) - 1))[2:]
    middle.fill_between(
        np.arange(2, len(error)), -band, band, color="0.9", label=r"$\pm3\sigma_\mu$"
    )
    draw_spectrum(middle, excess, error, label=r"mean $\pm\,\sigma_\mu$")
    _zero(middle)
    middle.set_ylabel(r"$D_\ell$ − theory (µK²)")
    middle.legend(ncols=2)
    draw_spectrum(
        bottom, study.cosmic_variance(), color="black", marker="", label="cosmic variance"
    )
    draw_spectrum(bottom, scatter, linestyle="", label="GA-ILC")
    bottom.set(xlabel=ELL, ylabel=r"scatter of $D_\ell$ (µK²)")
    bottom.legend()
    caption = (
        "**Figure 6.** Top: the mean spectrum of the best-mutated clean maps. Middle: its "
        "difference from the theory. Bottom: its scatter from sky to sky, against cosmic variance."
    )
    return Plot("fig06_spectrum", caption, figure, study.label)


@styled
def mutation_bias(study: Study) -> Plot:
    """Fig. 7."""
    figure = Figure()
    ax = figure.subplots()
    draw_spectrum(ax, *study.bias("best"), label=NAMES["best"])
    draw_spectrum(ax, *study.bias("unmutated"), index=1, label=NAMES["unmutated"])
    _zero(ax)
    ax.set(xlabel=ELL, ylabel=r"mean $D_\ell$ − theory (µK²)")
    figure.legend(ncols=2, loc="outside upper center")
    caption = "**Figure 7.** The mean spectrum minus the theory, with its standard error."
    return Plot("fig07_mutation_bias", caption, figure, study.label)


@styled
def residual_power(study: Study, bound_uk2: float) -> Plot:
    """Fig. 8."""
    figure = Figure()
    ax = figure.subplots()
    for i, estimate in enumerate(list(NAMES)[:2]):
        draw_spectrum(ax, study.mean_residual_cl(estimate), index=i, label=NAMES[estimate])
    ax.axhline(bound_uk2, color="black", linestyle="--", linewidth=0.9, label="the paper's bound")
    ax.set(xlabel=ELL, ylabel=r"$D_\ell$ of the mean residual map (µK²)", ylim=(0, None))
    figure.legend(ncols=3, loc="outside upper center")
    caption = "**Figure 8.** D_ℓ of the mean difference map, for the GA and for SS-ILC."
    return Plot("fig08_residual_power", caption, figure, study.label)


@styled
def paired_bias(study: Study) -> Plot:
    """Clean minus input spectrum, as a fraction of the theory."""
    figure = Figure()
    ax = figure.subplots()
    ell, per_cent = np.arange(2, len(study.theory_cl)), 100 / study.theory_cl[2:]
    for i, estimate in enumerate(list(NAMES)[:2]):
        excess, error = (per_cent * values[2:] for values in study.bias(estimate, paired=True))
        mean, spread = 100 * np.array(study.power_bias(estimate))
        overall = f"({mean:.2f} ± {spread:.2f})% over all modes".replace("-", "−")
        aside = Affine2D().translate(0.2 * i, 0) + ax.transData
        label = f"{NAMES[estimate]}: {overall}"
        ax.errorbar(ell, excess, error, fmt=MARKERS[i], lw=0.9, label=label, transform=aside)
    _zero(ax)
    ax.set(xlabel=ELL, ylabel=r"(clean − input) $C_\ell$ / theory (%)")
    figure.legend(loc="outside upper center")
    caption = "**The paired test.** Clean minus input spectrum, with its standard error."
    return Plot("paired_bias", caption, figure, study.label)


@styled
def clean_spectrum(ga: Result, analytic: Result, errors: Uncertainty) -> Plot:
    """Fig. 12."""
    figure = Figure()
    spectra = {"GA-ILC": ga.cl, "SS-ILC": analytic.cl}
    draw_spectra(figure.subplots(), spectra, ga.sky.theory_cl, errors.cl_error)
    caption = (
        "**Figure 12.** The clean spectrum. Error bars hold cosmic variance and the cleaning's own "
        f"error, from {markdown_text(errors.label)}."
    )
    return Plot("fig12_clean_spectrum", caption, figure, ga.sky.label)


@styled
def compared_spectra(ga: Result, others: Mapping[str, np.ndarray]) -> Plot:
    """Fig. 14. `others` holds C_ℓ by method."""
    figure = Figure(figsize=(7, 5.8))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(1.5, 1))
    draw_spectra(top, {"GA-ILC": ga.cl, **others}, ga.sky.theory_cl)
    top.set_xlabel("")
    for i, (name, cl) in enumerate(others.items(), 1):
        draw_spectrum(bottom, cl - ga.cl, index=i, label=plain(name))
    _zero(bottom)
    bottom.set(xlabel=ELL, ylabel=r"$D_\ell$ − GA-ILC's (µK²)")
    caption = (
        "**Figure 14.** The spectra of the clean maps, and below, their differences from GA-ILC's."
    )
    return Plot("fig14_spectra", caption, figure, ga.sky.label)
