"""Tables of a value for each multipole, as text or FITS: theory spectra and beams."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError, naming
from ..galaxy.seds import T_CMB
from ..sky.theory import dl_per_cl
from ..sky.units import to_uk_cmb
from .fitstable import FitsName, find_column, open_table, split_name
from .settings import read_text

ELL_TITLES = ("L", "ELL", "ℓ".upper(), "MULTIPOLE")
# What CAMB, CLASS, healpy and Planck call each field's column.
TITLES = {
    "T": ("TT", "T", "TEMPERATURE", "INT_BEAM"),
    "E": ("EE", "E", "GRADIENT", "POL_BEAM"),
    "B": ("BB", "B", "CURL", "POL_BEAM"),
}


class _Columns(NamedTuple):
    names: list[str]  # of the columns other than ℓ; numbers from 0 where the file names none
    values: np.ndarray  # (rows, columns)
    ell: np.ndarray | None
    places: list[str]  # of the rows, for messages
    units: list[str | None]
    picked: str | None  # the column in the brackets after the file's name
    first_ell: int | None  # what the format implies where there is no column of ℓ


def read_beam(name: FitsName, field: str, lmax: int) -> np.ndarray:
    """b_ℓ from ℓ = 0 to at most `lmax`: the column named for `field`, or else the first."""
    table = _read(name)
    with naming(split_name(name)[0]):
        column = table.picked or _titled(table.names, field) or table.names[0]
        return _by_multipole(table, column, 0, lmax)


def read_theory(
    name: FitsName,
    field: str,
    lmax: int,
    *,
    kind: str | None = None,
    unit: str | None = None,
    first_ell: int | None = None,
    columns: Sequence[str] | None = None,
) -> np.ndarray:
    """C_ℓ in µK² from ℓ = 0 to at most `lmax`. The keywords are those of a sky file's `theory`.

    With no `kind`, the table holds C_ℓ unless its heading says D_ℓ.
    """
    table = _read(name)
    with naming(split_name(name)[0]):
        if columns:
            if len(columns) > len(table.names):
                raise InputError(
                    f"It has {len(table.names)} columns besides ℓ, not {len(columns)}."
                )
            table = table._replace(names=[*columns, *table.names[len(columns) :]])
        column = table.picked or _titled(table.names, field) or _untitled(table.names, field)
        cl = _by_multipole(table, column, table.first_ell if first_ell is None else first_ell, lmax)
        cl *= _to_uk2(unit or table.units[table.names.index(column)] or "uK^2")
    if kind == "dl" or (kind is None and column.upper().startswith("D")):
        cl[2:] /= dl_per_cl(len(cl) - 1)[2:]
    return cl


def _titled(names: list[str], field: str) -> str | None:
    """The field's column, also where it is written as D_TT, Cl_EE, BB(uK^2) or E-mode C_l."""
    before, after = r"^[CDN]_?(L|ELL)?[_^]?(?=TT|EE|BB)", r"([-_ ]MODES?)?( [CD]_?L)? *([(\[].*)?$"
    for name in names:
        if re.sub(f"{before}|{after}", "", name.upper()) in TITLES[field]:
            return name
    return None


def _untitled(names: list[str], field: str) -> str:
    """TT comes first in every code's output, but the order of the others varies."""
    if not any(_titled(names[:1], other) for other in TITLES) and (field == "T" or len(names) == 1):
        return names[0]
    raise InputError(
        f"None of its columns is named {2 * field}. Give them headings or, for a theory, name those "
        "after ℓ in the sky file, as in `columns: [TT, EE, BB, TE]`."
    )


def _to_uk2(unit: str) -> float:
    if unit.strip().lower() in ("dimensionless", "1"):  # (ΔT / T)², as CLASS writes it
        return (1e6 * T_CMB) ** 2
    try:
        return to_uk_cmb(re.sub(r"(?i)[*2²]|-?squared", "", unit), None) ** 2
    except InputError:
        raise InputError(
            f"Unknown unit {unit!r}. Set the theory's unit to uK^2, mK^2, K^2 or dimensionless."
        ) from None


def _by_multipole(table: _Columns, column: str, first_ell: int | None, lmax: int) -> np.ndarray:
    """A column from ℓ = 0, padded with zeros. Rows past `lmax` may have any spacing."""
    if table.ell is not None:
        first_ell = int(table.ell[0]) if 0 <= table.ell[0] <= 2 else 0
        for ell, found, place in zip(
            range(first_ell, lmax + 1), table.ell, table.places, strict=False
        ):
            if found != ell:
                raise InputError(f"{place} should start with ℓ = {ell}, not {found:g}.")
    elif first_ell is None:
        raise InputError("It has no column of ℓ. State the first multipole with first_ell.")
    values = table.values[: lmax + 1 - first_ell, table.names.index(column)]
    if np.isnan(values[2 - first_ell :]).any():
        row = 2 - first_ell + np.isnan(values[2 - first_ell :]).argmax()
        raise InputError(f"{table.places[row]} has no number in column {column}.")
    return np.concatenate([np.zeros(first_ell), values])


def _read(name: FitsName) -> _Columns:
    suffixes = {suffix.lower() for suffix in split_name(name)[0].suffixes}
    return _read_fits(name) if suffixes & {".fits", ".fit", ".fts"} else _read_text(name)


def _read_fits(name: FitsName) -> _Columns:
    with open_table(name) as table:
        data = table.hdu.data
        numeric = [name for name in table.names if data[name].dtype.kind in "fiu"]
        ell = next((name for name in numeric if name.upper() in ELL_TITLES), None)
        names = [name for name in numeric if name != ell]
        if not (names and len(data)):
            raise InputError(
                "That table holds no numbers. Name another, as in file.fits[EXTENSION]."
            )
        names = [name for name in names if data[name].size == data[names[0]].size]
        values = np.column_stack([np.ravel(data[name]).astype(float) for name in names])
        units = [table.hdu.columns[name].unit for name in names]
        return _Columns(
            names,
            values,
            ell=None if ell is None else np.ravel(data[ell]).astype(float),
            places=[f"Row {row + 1}" for row in range(len(values))],
            units=[None if unit == "unknown" else unit for unit in units],
            picked=table.picked and find_column(names, table.picked),
            first_ell=0,
        )


def _read_text(name: FitsName) -> _Columns:
    path, selectors = split_name(name)
    with naming(path):
        titles, rows = _parse(read_text(path))
        width = len(next(iter(rows.values())))
        for line, row in rows.items():
            if len(row) != width:
                raise InputError(f"{line} has {len(row)} columns, but the first has {width}.")
        values = np.array(list(rows.values()))
        heading = next((line for line in reversed(titles) if _is_heading(line, width)), None)
        names, ell = heading or [str(number) for number in range(width)], None
        if width > 1:
            place = next((i for i, name in enumerate(names) if name.upper() in ELL_TITLES), 0)
            ell, values = values[:, place], np.delete(values, place, axis=1)
            del names[place if heading else -1]
        picked = find_column(names, selectors[-1]) if selectors else None
        return _Columns(names, values, ell, list(rows), [None] * len(names), picked, None)


def _is_heading(words: list[str], width: int) -> bool:
    return len(words) == width and (width == 1 or any(word.upper() in ELL_TITLES for word in words))


def _parse(text: str) -> tuple[list[list[str]], dict[str, list[float]]]:
    """The words of each line above the numbers, and the rows by their line. Other text is NaN."""
    titles, rows = [], dict[str, list[float]]()
    for number, whole in enumerate(re.sub("[\"']", "", text).splitlines(), 1):
        line = whole.partition("#")[0].strip().strip(",;")
        # Beside another separator a comma can only be a decimal mark.
        commas_separate = not re.search(r";|\d\s+[-+.\d]", line)
        cells = re.split(r"\s*,\s*" if commas_separate else r"\s*;\s*|\s+", line)
        numbers = [_number(cell) for cell in cells]
        if None not in numbers[:2]:
            rows[f"Line {number}"] = [np.nan if value is None else value for value in numbers]
        elif line and (rows or cells[0] in ("0", "1", "2")):
            raise InputError(f"Line {number} is not a row of numbers: {line[:60]!r}.")
        elif not rows:
            words = re.sub(r"\d+:|#", " ", whole).strip(" \t,;")  # CLASS writes 1:l 2:TT
            titles.append(re.split(r"\s*[,;]\s*|\s+", words))
    if not rows:
        raise InputError("It holds no table of numbers.")
    return titles, rows


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
