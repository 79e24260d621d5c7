"""The numbers that a figure shows, read back from its panels, as CSV."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection, QuadMesh
from matplotlib.container import BarContainer, Container, ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..io.files import to_csv
from ..plot import NUMBERS

Columns = Mapping[str, np.ndarray]

DIGITS = 6  # significant ones. The later digits differ from one processor to another


def plotted_numbers(figure: Figure) -> dict[str, np.ndarray]:
    """Columns named "panel 1: series: quantity", of any lengths.

    A series that two panels show is given once, and so is an abscissa that series in a row share.
    """
    panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    columns: dict[str, np.ndarray] = {}
    seen: set[bytes] = set()
    abscissa = np.empty(0)
    for number, ax in enumerate(panels, 1):
        for name, series in _series(ax):
            (x_name, x), *others = ((key, np.ravel(values)) for key, values in series.items())
            key = name.encode() + b"".join(np.ravel(v).tobytes() for v in series.values())
            if key in seen:
                continue
            seen.add(key)
            if not (others and np.array_equal(x, abscissa)):
                others, abscissa = [(x_name, x), *others], x
            for quantity, values in others:
                heading = _words(f"panel {number}: {name}: {quantity}")
                columns[f"{heading} ({len(columns)})" if heading in columns else heading] = values
    return columns


def _series(ax: Axes) -> Iterator[tuple[str, Columns]]:
    """Each series' name, and its numbers by quantity."""
    if ax in NUMBERS:
        yield "", NUMBERS[ax]
    elif ax.axison and ax.name != "3d":  # not a diagram, nor a relief beside its plan
        shared = ax.get_shared_x_axes().get_siblings(ax)
        x_name = next((other.get_xlabel() for other in shared if other.get_xlabel()), "x")
        names = {"x": x_name, "y": ax.get_ylabel() or "y"}
        parts = [part for container in ax.containers for part in container.get_children()]
        drawn: list[Artist | Container] = [*ax.containers, *ax.lines, *ax.collections]
        for artist in drawn:
            if artist not in parts and (numbers := _read(artist, ax)):
                yield _name(artist), {names.get(key, key): numbers[key] for key in numbers}


def _read(artist: Artist | Container, ax: Axes) -> Columns:
    """The numbers of one line, band, mesh or set of points or bars. Other things have none."""
    match artist:
        case Line2D() if artist.get_transform() is ax.get_yaxis_transform():
            # A level. One without a name only guides the eye.
            return {"y": np.asarray(artist.get_ydata())[:1]} if _name(artist) else {}
        case Line2D() if artist.get_transform() is ax.get_xaxis_transform():
            return {"x": np.asarray(artist.get_xdata())[:1]} if _name(artist) else {}
        case Line2D():
            x, y = np.asarray(artist.get_xydata()).T
            return {"x": x, "y": y} if len(x) else {}
        case PathCollection():
            x, y = np.asarray(artist.get_offsets()).T
            return {"x": x, "y": y}
        case ErrorbarContainer():
            points, _, bars = artist.lines
            numbers = dict(_read(points, ax))
            for bar, axis in zip(bars, "xy" if artist.has_xerr else "y", strict=False):
                segments = [s if len(s) else np.full((2, 2), np.nan) for s in bar.get_segments()]
                ends = np.array(segments).reshape(-1, 2, 2)[..., "xy".index(axis)]
                numbers |= {f"{axis} from": ends[:, 0], f"{axis} to": ends[:, 1]}
            return numbers
        case BarContainer():
            x, y = np.array([bar.get_center() for bar in artist]).T
            sizes = np.asarray(artist.datavalues)
            return (
                {"x": x, "y": sizes} if artist.orientation == "vertical" else {"y": y, "x": sizes}
            )
        case QuadMesh():
            corners = np.asarray(artist.get_coordinates())
            x, y = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, -1, 0)
            return {"x": x, "y": y, "value": np.asarray(artist.get_array())}
        case PolyCollection() if artist.get_paths():  # a band, by its outline
            x, y = np.vstack([path.vertices for path in artist.get_paths()]).T
            steps = np.unique(x)
            low, high = np.array([(y[x == step].min(), y[x == step].max()) for step in steps]).T
            return {"x": steps, "y from": low, "y to": high}
    return {}


def _name(artist: Artist | Container) -> str:
    label = str(artist.get_label())
    return "" if label.startswith("_") else label


def _words(heading: str) -> str:
    """Without empty parts, and with matplotlib's mathematics as plain words."""

    def bare(match: re.Match[str]) -> str:
        return re.sub(r"\\mathrm|\\,|[\\{}]", "", match[1].replace(r"\pm", "±"))

    heading = re.sub(r"(?<!\\)\$(.*?)\$", bare, heading).replace(r"\$", "$")
    return re.sub(r"(: )+", ": ", " ".join(heading.split()))


def columns_to_csv(columns: Columns) -> str:
    """`DIGITS` significant digits. Short columns end in empty cells."""
    header = to_csv([dict.fromkeys(columns)]).partition("\n")[0]
    cells = (map(f"{{:.{DIGITS}g}}".format, values.tolist()) for values in columns.values())
    return "\n".join([header, *map(",".join, zip_longest(*cells, fillvalue="")), ""])
