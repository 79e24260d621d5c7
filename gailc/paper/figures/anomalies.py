"""The figures and tables of the largest angles.

`ours` holds each map's `large_angles.statistics`. `redrawn` holds, for the maps with errors, those
of the map less each twin's error. `chance` holds those of pure CMB skies.
"""

from collections.abc import Mapping

import healpy as hp
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, StrMethodFormatter

from ... import harmonics
from ...plot import NUMBERS, draw_maps, plain, styled
from ...sky.sky import Sky
from .. import large_angles, published
from ..large_angles import LMAX, NAMES, p_values
from ..outputs import Plot, Table, markdown_text

ByMap = Mapping[str, np.ndarray]
SHORT = [name.split()[0] for name in NAMES]
LABELS = ("$D_2$ (µK²)", "$D_3$ (µK²)", "angle between the two axes (°)", "$S_{1/2}$ (µK$^4$)")
FORMATS = {f"p of {name}": ".1%" for name in SHORT}


@styled
def multipole_maps(modes: np.ndarray, method: str, sky: Sky) -> Plot:
    """One map's quadrupole and octupole, each with its axis."""
    low, maps, places = harmonics.resize(modes, 3), {}, []
    for ell, name in ((2, "Quadrupole"), (3, "Octupole")):
        (longitude,), (latitude,) = hp.vec2ang(large_angles.axis(low, ell), lonlat=True)
        title = f"{name}: axis at (l, b) = ({longitude:.0f}°, {latitude:.0f}°)"
        maps[title] = harmonics.synthesise(low * (harmonics.ells(3) == ell), 32)
        places.append(hp.projector.MollweideProj().ang2xy(longitude, latitude, lonlat=True))
    figure = Figure(figsize=(7, 2.9))
    axes = list(figure.subplots(1, 2))
    draw_maps(axes, maps, f"{method} (µK)")
    for ax, place in zip(axes, places, strict=True):
        ax.annotate("+", np.ravel(place), ha="center", va="center", fontsize=18)
    caption = "**The quadrupole and the octupole** of the clean map. A cross marks each one's axis."
    return Plot("large_angle_maps", caption, figure, sky.label)


@styled
def against_chance(ours: ByMap, redrawn: ByMap, chance: np.ndarray, sky: Sky) -> Plot:
    """Each statistic of each map, over its spread among pure CMB skies."""
    figure = Figure(figsize=(7, 2.4 + 0.42 * len(ours)))
    axes = figure.subplots(2, 2, sharey=True)
    values, rows = np.array(list(ours.values())), np.arange(len(ours))
    errors = np.array([_error(method, ours, redrawn) for method in ours])
    has_error = np.isfinite(errors[:, 0])
    for i, ax in enumerate(axes.flat):
        numbers = {"row from the top": rows, NAMES[i]: values[:, i], "error": errors[:, i]}
        for share, shade in ((95, "0.92"), (68, "0.82")):
            label = f"{share}% of pure CMB skies"
            numbers[label] = np.percentile(chance[:, i], [50 - share / 2, 50 + share / 2])
            ax.axvspan(*numbers[label], color=shade, linewidth=0, label=label)
        ax.errorbar(values[has_error, i], rows[has_error], xerr=errors[has_error, i], fmt="o")
        ax.plot(values[~has_error, i], rows[~has_error], "s", color="C1")
        ax.set_xlabel(LABELS[i])
        if ax is not axes[1, 0]:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1,) if i == 3 else (1, 2, 5)))
            ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            ax.minorticks_off()
        NUMBERS[ax] = numbers
    axes[1, 0].set_xlim(0, 90)
    axes[0, 0].set_yticks(rows, list(map(plain, ours)))
    axes[0, 0].set_ylim(len(ours) - 0.4, -0.6)
    figure.legend(handles=axes[0, 0].patches, ncols=2, loc="outside upper center")
    caption = "**Four large-angle statistics.** Bars are the cleaning errors of our maps."
    return Plot("large_angle_chance", caption, figure, sky.label)


@styled
def correlation(modes: ByMap, sky: Sky) -> Plot:
    """C(θ) of each map, over the theory and its cosmic variance."""
    degrees = np.arange(181.0)
    cosines, theory = np.cos(np.radians(degrees)), sky.theory_cl[: LMAX + 1]
    mean = large_angles.correlation(theory, cosines)
    each_ell = large_angles.correlation(np.diag(theory), cosines)
    scatter = np.sqrt(2 / (2 * np.arange(len(theory)) + 1) @ each_ell**2)
    figure = Figure()
    ax = figure.subplots()
    ax.fill_between(degrees, mean - scatter, mean + scatter, color="0.9", label="cosmic variance")
    ax.plot(degrees, mean, color="black", label="theory")
    for method, one in modes.items():
        cl = harmonics.spectrum(harmonics.resize(one, LMAX))
        ax.plot(degrees, large_angles.correlation(cl, cosines), linewidth=1, label=plain(method))
    ax.axvline(60, color="0.4", linestyle=":", linewidth=0.9)
    ax.set(xlabel=r"separation $\theta$ (°)", ylabel=r"$C(\theta)$ (µK²)", xlim=(0, 180))
    ax.set(xticks=range(0, 181, 30), ylim=(None, 0.5 * mean[0]))
    ax.legend(ncols=3, loc="upper right", frameon=True, framealpha=1, edgecolor="white")
    caption = "**The correlation function.** S_1/2 sums its square to the right of the dotted line."
    return Plot("large_angle_correlation", caption, figure, sky.label)


def statistics_table(
    ours: ByMap, redrawn: ByMap, chance: np.ndarray, sky: Sky, twins_label: str
) -> Table:
    """Each map's statistics, with their errors and p-values."""
    rows = []
    for method, values in ours.items():
        errors = [None if np.isnan(error) else error for error in _error(method, ours, redrawn)]
        row: dict[str, object] = {"map": method}
        for i, p in enumerate(p_values(values, chance)):
            row |= {NAMES[i]: values[i], f"± {SHORT[i]}": errors[i], f"p of {SHORT[i]}": p}
        rows.append(row)
    caption = (
        "**Large-angle statistics** on the full sky. The angle is between the two multipoles' axes. "
        f"± is the cleaning error ({markdown_text(twins_label)}). p is the share of "
        f"{len(chance):,} simulated pure CMB skies that are as low."
    )
    formats = dict.fromkeys(rows[0], _digits(sky)) | FORMATS
    return Table("large_angles", caption, rows, sky.label, formats)


def published_table(modes: ByMap, skies: np.ndarray, mask: np.ndarray, sky: Sky) -> Table:
    """S_1/2 of each map with and without a mask, over the published values. `skies` are pure CMB."""

    def both(modes: np.ndarray) -> np.ndarray:
        whole = large_angles.s_half(harmonics.spectrum(harmonics.resize(modes, LMAX)))
        return np.stack([whole, large_angles.masked_s_half(modes, mask)], axis=-1)

    chance, lines = both(skies), dict[str, tuple[object, ...]]()
    for method, one in modes.items():
        (whole, masked), (p, p_masked) = both(one), p_values(both(one), chance)
        lines[method] = f"{whole:,.0f}", f"{p:.1%}", f"{masked:,.0f}", f"{p_masked:.2%}"
    columns = ("S_1/2 (µK^4)", "p", "S_1/2, common mask", "p, common mask")
    rows = [
        {"map or study": name, **dict(zip(columns, line, strict=True))}
        for name, line in (lines | published.S_HALF).items()
    ]
    caption = "**S_1/2 beside published values,** on the full sky and off Planck's common mask."
    return Table("large_angle_published", caption, rows, sky.label)


def kinematic_table(cases: ByMap, chance: np.ndarray, sky: Sky) -> Table:
    """The statistics of clean maps, by where the kinematic quadrupole was added. The first has none."""
    rows, first = [], next(iter(cases.values()))
    for case, modes in cases.items():
        change = sky.resolution.to_maps(modes - first).std()
        row = {"kinematic quadrupole": case, "change of the map (µK)": change}
        values = large_angles.statistics(modes)
        for i, p in enumerate(p_values(values, chance)):
            row |= {NAMES[i]: values[i], f"p of {SHORT[i]}": p}
        rows.append(row)
    caption = "**What the kinematic quadrupole changes** in SS-ILC."
    formats = dict.fromkeys(rows[0], _digits(sky)) | FORMATS | {"change of the map (µK)": ".2f"}
    return Table("large_angle_kinematic", caption, rows, sky.label, formats)


def _error(method: str, ours: ByMap, redrawn: ByMap) -> np.ndarray:
    """The rms change of each statistic, or NaN for a map that has no twins."""
    if method not in redrawn:
        return np.full(len(NAMES), np.nan)
    return np.sqrt(np.mean((redrawn[method] - ours[method]) ** 2, axis=0))


def _digits(sky: Sky) -> str:
    return ",.0f" if sky.field == "T" else ".3g"
