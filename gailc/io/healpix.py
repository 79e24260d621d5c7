"""HEALPix files: maps, masks and regions. They are read a piece at a time, to spare memory."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import healpy as hp
import numpy as np
from astropy.io import fits

from .. import harmonics
from ..errors import MAX_FILE_NSIDE, MAX_NSIDE, InputError, unknown
from ..ilc.layout import FrameUnknown
from .fitstable import FitsName, FitsTable, find_column, open_table

LEAST_SKY = 0.001  # a disc of 3.6° radius, which is all edge
PIECE = 2**15  # pixels read at once: they fit the cache, and other columns never fill the memory
FRAME_SPELLINGS = {
    "G": ("G", "GAL"),
    "C": ("C", "Q", "CEL", "EQU", "ICR", "FK5"),
    "E": ("E", "ECL"),
}
NOT_STATED = ("", "UNKNOWN", "NONE", "N/A")  # HEALPix's Fortran writes 'unknown'
INTENSITY = "(I|T|TEMPERATURE)"
HIT_COUNTS = ("N_OBS", "HITS")
SHARE = "SHARE_"  # columns so named are the regions' shares of each pixel
Column = int | str | None  # by number or by name


class MapFile(NamedTuple):
    pixels: np.ndarray  # RING, float64; NaN or UNSEEN where unobserved
    unit: str | None
    frame: str  # "G", "C" or "E"


def read_map(
    path: FitsName, column: Column = None, ordering: str | None = None, frame: str | None = None
) -> MapFile:
    """Read a temperature map, or any one column. The arguments take the place of the header's."""
    with open_table(path) as table:
        file = _Healpix(table, ordering, frame)
        name = file.chosen(column) or file.temperature()
        return MapFile(file.whole([name])[0], file.unit(name), file.frame)


def read_qu(
    path: FitsName,
    after: Column = None,
    ordering: str | None = None,
    frame: str | None = None,
    columns: Sequence[int | str] | None = None,
    convention: str | None = None,
) -> MapFile:
    """Read Q and U as two rows, with the COSMO sign of U. `convention` stands for POLCCONV.

    They are `columns`, or else the first so named from the temperature's column `after` onwards.
    """
    with open_table(path) as table:
        file = _Healpix(table, ordering, frame)
        names = [find_column(file.columns, name) for name in columns or file.qu(file.chosen(after))]
        if names[0] == names[1] or _stokes(INTENSITY, names) or _stokes("U", names[:1]):
            raise InputError(
                f"qu_columns must name Q and then U, not the columns {' and '.join(names)}. "
                "Numbers count from 0."
            )
        convention = _stated(convention, table.card("POLCCONV"), table.card("POLCONV")) or "COSMO"
        if convention.upper() not in ("COSMO", "IAU"):
            raise unknown("polarisation convention", convention, ("COSMO", "IAU"))
        q_unit, u_unit = map(file.unit, names)
        if q_unit and u_unit and q_unit != u_unit:
            raise InputError(f"Columns {names[0]} and {names[1]} are in {q_unit} and {u_unit}.")
        qu = file.whole(names)
        if convention.upper() == "IAU":
            qu[1] *= -1
        return MapFile(qu, q_unit or u_unit or file.unit(file.columns[0]), file.frame)


def read_galactic(path: FitsName, is_hits: bool = False) -> np.ndarray:
    """A mask or hit map in Galactic coordinates, 0 where unobserved. A very fine one is averaged."""
    with open_table(path) as table:
        file = _Healpix(table)
        likely = [name for name in file.columns if (name.upper() in HIT_COUNTS) == is_hits]
        name = file.chosen() or _only(likely or file.columns)
        nside = min(file.nside, MAX_NSIDE)
        children = (file.nside // nside) ** 2
        nested = np.zeros(12 * nside**2)
        for index, (values,) in file.pieces([name]):
            index = index if file.nested else hp.ring2nest(file.nside, index)
            np.add.at(nested, index // children, np.where(harmonics.is_missing(values), 0, values))
    return file.in_galactic(hp.reorder(nested / children, n2r=True))


def read_regions(path: FitsName) -> np.ndarray:
    """A map of labels in Galactic coordinates, or a row for each column named SHARE_n."""
    with open_table(path) as table:
        file = _Healpix(table)
        if file.count < 12 * file.nside**2:
            raise InputError("It covers only part of the sky. Regions need a label in every pixel.")
        shares = not table.picked and all(name.upper().startswith(SHARE) for name in file.columns)
        rows = file.whole(file.columns if shares else [file.chosen() or _only(file.columns)])
    return file.in_galactic(rows if shares else rows[0])


def map_table(columns: dict[str, np.ndarray], unit: str | None, name: str) -> fits.BinTableHDU:
    """Galactic RING maps of one Nside, as a table that healpy reads."""
    rows = np.rec.fromarrays(
        list(columns.values()), [(key, row.dtype) for key, row in columns.items()]
    )
    table = fits.BinTableHDU(rows, name=name)
    for column in table.columns:
        column.unit = unit
    npix = len(table.data)
    table.header.update(
        PIXTYPE="HEALPIX",
        ORDERING="RING",
        COORDSYS=("G", "Galactic"),
        NSIDE=hp.npix2nside(npix),
        FIRSTPIX=0,
        LASTPIX=npix - 1,
        INDXSCHM="IMPLICIT",
        OBJECT="FULLSKY",
    )
    return table


class _Healpix:
    """A table whose header is understood. The other arguments take the place of the header's."""

    def __init__(
        self, table: FitsTable, ordering: str | None = None, frame: str | None = None
    ) -> None:
        if not isinstance(table.hdu, fits.BinTableHDU):
            raise InputError("That table is text, not a map. Name another, as in file.fits[2].")
        first, *rest = table.names
        if scheme := _stated(table.card("INDXSCHM")):
            indexed = scheme.upper() == "EXPLICIT"
        else:
            indexed = "PARTIAL" in str(table.card("OBJECT")).upper() or first.upper() == "PIXEL"
        count = table.card("NAXIS2") * int(np.prod(table.hdu.columns.dtype[first].shape))
        nside = int(table.card("NSIDE") or round((count / 12) ** 0.5))
        if nside > MAX_FILE_NSIDE:
            raise InputError(f"Nside {nside} is above the limit of {MAX_FILE_NSIDE}.")
        is_part = indexed and rest and table.card("NSIDE")
        if nside.bit_count() != 1 or not (is_part or count == 12 * nside**2):
            raise InputError(
                f"Its {count:,} values are not a HEALPix map with a power-of-two Nside."
            )
        self.table, self.nside, self.count = table, nside, count  # of pixels in the file
        self.index = first if indexed else None  # the column of pixel numbers, if there is one
        self.columns = rest if indexed else table.names  # the others, from 0 as in healpy
        self.nested = _is_nested(ordering or table.card("ORDERING"))
        self.stated_frame = _stated(frame, table.card("COORDSYS"), table.card("SKYCOORD"))

    @property
    def frame(self) -> str:
        return _frame(self.stated_frame or "G")

    def in_galactic(self, pixels: np.ndarray) -> np.ndarray:
        """A mask or regions from this file, rotated; or marked, if the file names no frame."""
        if self.stated_frame is None:
            return pixels.view(FrameUnknown)
        return harmonics.rotate_pixels(pixels, self.frame, "G")

    def chosen(self, column: Column = None) -> str | None:
        """The column that was asked for, as an argument or in the file's name."""
        names = {find_column(self.columns, c) for c in (column, self.table.picked) if c is not None}
        if len(names) > 1:
            raise InputError(f"The column is named twice, as {' and '.join(sorted(names))}.")
        return names.pop() if names else None

    def temperature(self) -> str:
        """The first column, unless Q and U come first."""
        if self.columns[0] != _stokes("Q", self.columns) or not _stokes("U", self.columns):
            return self.columns[0]
        if name := _stokes(INTENSITY, self.columns):
            return name
        raise InputError("It holds Q and U, and no temperature. Load it with field E or B.")

    def qu(self, after: str | None) -> list[str]:
        columns = self.columns[self.columns.index(after) if after else 0 :]
        q, u = _stokes("Q", columns), _stokes("U", columns)
        if not (q and u):
            raise InputError(
                f"Q and U are not among the columns {', '.join(columns)}. In the sky "
                "file, set qu_columns, or `polarised: false` to leave it out of E and B."
            )
        return [q, u]

    def unit(self, name: str) -> str | None:
        return _stated(self.table.hdu.columns[name].unit, self.table.card("BUNIT"))

    def whole(self, names: list[str]) -> np.ndarray:
        """A RING map for each column."""
        shape = (len(names), 12 * self.nside**2)
        if self.count < LEAST_SKY * shape[1]:  # known before any memory is taken
            raise InputError(f"It covers under {LEAST_SKY:.1%} of the sky, too little to clean.")
        maps = np.full(shape, np.nan) if self.index else np.empty(shape)
        for index, rows in self.pieces(names):
            ring = hp.nest2ring(self.nside, index) if self.nested else index
            for one_map, values in zip(maps, rows, strict=True):
                one_map[ring] = values
        return maps

    def pieces(self, names: list[str]) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Pixel numbers in the file's own ordering, and each column's values there."""
        hdu, bad_data = self.table.hdu, self.table.card("BAD_DATA")
        row, length = hdu.columns.dtype.newbyteorder(">"), hdu.header["NAXIS2"]
        for name in names:
            if row[name].base.kind not in "fiub" or row[name].shape != row[0].shape:
                raise InputError(f"Column {name} does not hold a number for each pixel.")
        per_row = int(np.prod(row[0].shape))
        step = max(1, PIECE // per_row)
        location = hdu.fileinfo()
        location["file"].seek(location["datLoc"])
        for first in range(0, length, step):
            size = min(step, length - first) * row.itemsize
            raw = location["file"].read(size)
            if len(raw) < size:
                raise InputError("The file is cut off. Fetch it again.")
            rows = np.frombuffer(raw, row)
            if self.index:
                index = _physical(rows, hdu.columns[self.index], None)
                if not 0 <= index.min() <= index.max() < 12 * self.nside**2:
                    raise InputError(f"Its {self.index} column does not fit Nside {self.nside}.")
            else:
                index = first * per_row + np.arange(len(rows) * per_row)
            values = [_physical(rows, hdu.columns[name], bad_data) for name in names]
            yield index.astype(int, copy=False), values


def _stokes(letter: str, columns: list[str]) -> str | None:
    """The first column with a name such as Q, Q_STOKES or Q_POLARISATION."""
    pattern = rf"(STOKES.?)?{letter}([-_ ]?(STOKES|POL|MAP).*)?"
    return next((name for name in columns if re.fullmatch(pattern, name.upper())), None)


def _only(columns: list[str]) -> str:
    if len(columns) > 1:
        raise InputError(
            f"It has several columns: {', '.join(columns)}. Name one after the file, as in "
            f"file.fits[{columns[-1]}]."
        )
    return columns[0]


def _stated(*values: object) -> str | None:
    """The first that says anything."""
    texts = (str(value).strip() for value in values)
    return next((text for text in texts if text.upper() not in NOT_STATED), None)


def _is_nested(ordering: object) -> bool:
    word = str(ordering or "").strip().upper()
    if word not in ("RING", "NEST", "NESTED"):
        found = f"The ordering {ordering!r} is unknown" if word else "The header has no ORDERING"
        raise InputError(
            f"{found}. Add the keyword, or set `ordering: RING` or `ordering: NESTED` in the sky file."
        )
    return word != "RING"


def _frame(name: str) -> str:
    for frame, spellings in FRAME_SPELLINGS.items():
        if name.upper()[:3] in spellings:
            return frame
    raise unknown("frame", name, ("galactic", "equatorial", "ecliptic"))


def _physical(rows: np.ndarray, column: fits.Column, bad_data: object) -> np.ndarray:
    """A column's values: scaled as its header says, and NaN where it marks them as missing."""
    stored = rows[column.name].ravel()
    if column.format.endswith("L"):
        return (stored == ord("T")).astype(float)
    values = stored.astype(float)
    for marker in (bad_data, column.null):
        if isinstance(marker, int | float):
            values[stored == marker] = np.nan
    if column.bscale or column.bzero:
        values = values * (column.bscale or 1) + (column.bzero or 0)
    return values
