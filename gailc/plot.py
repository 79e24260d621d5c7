"""Maps and spectra in one style, and saving a figure with the name of its sky."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, wraps
from io import BytesIO
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import healpy as hp
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Affine2D

from . import harmonics
from .sky.sky import Sky
from .sky.theory import dl_per_cl

P = ParamSpec("P")
T = TypeVar("T")
STYLE = Path(__file__).parent / "data" / "gailc.mplstyle"
MARKERS = "osD^vP"
ELL = r"multipole $\ell$"
DL = r"$D_\ell = \ell(\ell+1)C_\ell/2\pi$ (µK²)"
FEW_MULTIPOLES = 64  # up to here, each has a marker and an error bar of its own

# The numbers behind a panel that cannot be read back from its lines, such as a map's pixels.
NUMBERS: WeakKeyDictionary[Axes, Mapping[str, np.ndarray]] = WeakKeyDictionary()


def styled(function: Callable[P, T]) -> Callable[P, T]:
    """Draw in gailc's style, and leave the user's settings as they were."""

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.style.context(["default", STYLE]):
            return function(*args, **kwargs)

    return wrapper


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics or, by a leading _, as hidden."""
    text = " ".join(text.split()).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


@styled
def picture(figure: Figure, sky_label: str | None, kind: str = "png") -> bytes:
    """The figure as a PNG or PDF file. No date goes in, so a rerun gives the same bytes."""
    if sky_label:
        footer = textwrap.fill(plain(sky_label), round(16 * figure.get_figwidth()))
        figure.supxlabel(footer, x=0.995, ha="right", fontsize=9, color="0.3")
    if engine := figure.get_layout_engine():
        # Lay it out once and for all. Otherwise each save would first draw it in vain.
        FigureCanvasAgg(figure)
        engine.execute(figure)
        with matplotlib.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
    metadata = {"CreationDate": None} if kind == "pdf" else {"Software": "gailc"}
    figure.savefig(content := BytesIO(), format=kind, metadata=metadata)
    return content.getvalue()


@cache
def _pixels_on_screen(nside: int) -> np.ndarray:
    """The pixel that each point of a Mollweide picture shows, or -1 outside the sky."""
    projector = hp.projector.MollweideProj(xsize=800 if nside <= 64 else 1600)
    pixels = projector.projmap(np.arange(12.0 * nside**2), partial(hp.vec2pix, nside))
    return np.maximum(pixels, -1).astype(int)


def draw_maps(
    axes: Sequence[Axes],
    maps: Mapping[str, np.ndarray],
    label: str,
    norm: Normalize | None = None,
    cmap: str = "RdBu_r",
) -> None:
    """Mollweide views of Galactic RING maps, by title, over one colour bar named `label`.

    Longitude grows to the left, and UNSEEN and NaN are grey. The default `norm` is symmetric and
    spans every map. Axes that are left over stay blank.
    """
    maps = {title: np.where(harmonics.is_missing(m), np.nan, m) for title, m in maps.items()}
    if norm is None:
        top = max(float(np.nanmax(np.abs(one_map))) for one_map in maps.values()) or 1.0
        norm = Normalize(-top, top)
    norm.autoscale_None(np.ma.masked_invalid(np.concatenate(list(maps.values()))))
    scale = ScalarMappable(norm, matplotlib.colormaps[cmap].with_extremes(bad="0.7"))
    for ax in axes:
        ax.set_axis_off()
    for ax, (title, one_map) in zip(axes, maps.items(), strict=False):
        colours = np.asarray(scale.to_rgba(one_map, bytes=True))
        colours = np.vstack([colours, np.zeros((1, 4), np.uint8)])  # clear, outside the sky
        screen = colours.take(_pixels_on_screen(hp.get_nside(one_map)), axis=0)
        ax.imshow(screen, origin="lower", extent=(-2, 2, -1, 1), interpolation="none")
        ax.add_patch(Ellipse((0, 0), 4, 2, fill=False, linewidth=0.5, clip_on=False))
        ax.set_title(title, pad=5)
        NUMBERS[ax] = {"RING pixel": np.arange(len(one_map)), f"{title}: {label}": one_map}
    bar = axes[0].figure.colorbar(
        scale, ax=axes, location="bottom", shrink=0.6, aspect=35, pad=0.04, label=label
    )
    if isinstance(norm, SymLogNorm):
        steps = norm.linthresh * np.array([1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4])
        steps = steps[steps <= norm.vmax]
        steps = steps[:: 2 if len(steps) > 4 else 1]
        bar.set_ticks([*(-steps[::-1] if norm.vmin else []), 0, *steps], minor=False)
        bar.set_label(f"{label}; logarithmic beyond {norm.linthresh:g}")
        bar.formatter = StrMethodFormatter("{x:,g}")
        bar.ax.xaxis.set_minor_locator(NullLocator())


def draw_spectrum(
    ax: Axes, cl: np.ndarray, error: np.ndarray | None = None, *, index: int = 0, **style: Any
) -> None:
    """Draw C_ℓ, given from ℓ = 0, as D_ℓ from ℓ = 2. `style` goes to matplotlib.

    Series number `index` has its own colour and marker, and is nudged aside if it has error bars.
    """
    ell, to_dl = np.arange(2, len(cl)), dl_per_cl(len(cl) - 1)[2:]
    dl, few = cl[2:] * to_dl, len(ell) <= FEW_MULTIPOLES
    marker = MARKERS[index % len(MARKERS)] if few else ""
    style = {"color": f"C{index % 7}", "marker": marker, "linewidth": 0.9, **style}
    if error is None:
        ax.plot(ell, dl, **style)
    elif few:
        aside = Affine2D().translate(0.2 * index, 0) + ax.transData
        ax.errorbar(ell, dl, error[2:] * to_dl, linestyle="", transform=aside, **style)
    else:
        ax.plot(ell, dl, **style)
        low, high = dl - error[2:] * to_dl, dl + error[2:] * to_dl
        ax.fill_between(ell, low, high, color=style["color"], alpha=0.25, linewidth=0)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def draw_spectra(
    ax: Axes, spectra: Mapping[str, np.ndarray], theory: np.ndarray, error: np.ndarray | None = None
) -> None:
    """Spectra, by name, over the theory. All are C_ℓ from ℓ = 0. `error` belongs to the first."""
    draw_spectrum(ax, theory, color="black", marker="", linewidth=1.3, label="theory")
    for i, (name, cl) in enumerate(spectra.items()):
        draw_spectrum(ax, cl, error if i == 0 else None, index=i, label=plain(name))
    ax.set(xlabel=ELL, ylabel=DL)
    expected = (theory * dl_per_cl(len(theory) - 1))[2:]
    if any(np.any(cl[2:] < 0) for cl in spectra.values()):
        # A debiased spectrum can be negative, and its positive half alone would look like a signal.
        ax.set_ylim(top=1.2 * ax.get_ylim()[1])
    elif ax.get_ylim()[1] > 30 * expected.min():  # as in polarisation
        ax.set_yscale("log", nonpositive="clip")
        ax.set_ylim(top=4 * ax.get_ylim()[1])
    else:
        ax.set_ylim(0, 1.2 * ax.get_ylim()[1])
    ax.legend(ncols=3, loc="upper center")


def draw_binned(
    ax: Axes, name: str, cl: np.ndarray, theory: np.ndarray, covariance: np.ndarray | None = None
) -> None:
    """A spectrum in bins on logarithmic axes, as B modes need. A bin under its error is a 2σ limit."""
    lmax = len(cl) - 1
    means = harmonics.log_bins(lmax)
    ell = means @ np.arange(lmax + 1)
    to_dl = means * dl_per_cl(lmax)
    dl = to_dl @ cl
    error = 0 * dl if covariance is None else np.sqrt(np.diag(to_dl @ covariance @ to_dl.T))
    is_limit = dl <= error
    draw_spectrum(ax, theory, color="black", marker="", linewidth=1.3, label="theory")
    bars = None if covariance is None else error[~is_limit]
    if not is_limit.all():
        ax.errorbar(ell[~is_limit], dl[~is_limit], bars, fmt="o", color="C0", label=plain(name))
    if covariance is not None and is_limit.any():
        limits = dl.clip(0) + 2 * error
        ax.plot(
            ell[is_limit], limits[is_limit], "v", color="C0", fillstyle="none", label="2σ limit"
        )
    log_axes(ax, lmax)
    ax.legend(loc="lower right")


def log_axes(ax: Axes, lmax: int) -> None:
    """For D_ℓ against ℓ."""
    ax.set(xscale="log", yscale="log", xlabel=ELL, ylabel=DL)
    ax.set_xticks([tick for tick in (2, 5, 10, 20, 50, 100, 200, 500) if tick <= lmax])
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())


@styled
def summary(
    sky: Sky,
    clean_map: np.ndarray,
    title: str,
    cl_name: str,
    cl: np.ndarray,
    covariance: np.ndarray | None = None,
    error_map: np.ndarray | None = None,
) -> Figure:
    """A clean map of `sky`, in µK, beside its spectrum `cl`, which the legend calls `cl_name`.

    The spectrum's `covariance` adds error bars, and `error_map` a map of each pixel's rms error.
    """
    figure = Figure(figsize=(8.5, 3.7 if error_map is None else 5.6))
    figure.suptitle(plain(title))
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(1.1, 1))[0]
    axes = left.subplots(1 if error_map is None else 2, squeeze=False)
    quantity = "temperature" if sky.field == "T" else f"{sky.field} modes"
    draw_maps(list(axes[0]), {"": clean_map}, f"{quantity} (µK)")
    if error_map is not None:
        scale = Normalize(0, np.nanmax(error_map))
        draw_maps(list(axes[1]), {"": error_map}, "rms error (µK)", scale, "viridis")
    if sky.field == "B":
        draw_binned(right.subplots(), cl_name, cl, sky.theory_cl, covariance)
    else:
        error = None if covariance is None else np.sqrt(np.diag(covariance))
        draw_spectra(right.subplots(), {cl_name: cl}, sky.theory_cl, error)
    return figure
