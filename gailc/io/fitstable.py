"""Finding a table and a column in a FITS file, as `file.fits[NAME]` names them."""

import os
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from astropy.io import fits

from ..errors import InputError, naming, unknown

FitsName = str | os.PathLike[str]
TableHDU: TypeAlias = fits.BinTableHDU | fits.TableHDU
UNREADABLE = (OSError, EOFError, LookupError, TypeError, ValueError, zlib.error, fits.VerifyError)


class FitsTable(NamedTuple):
    """One table of an open file."""

    hdu: TableHDU
    primary: fits.Header
    picked: str | None  # the column that the file's name asked for

    @property
    def names(self) -> list[str]:
        return list(self.hdu.columns.names)

    def card(self, key: str) -> Any:
        """A keyword's value in the table's header or else the primary one, or None."""
        found = _card(self.hdu.header, key)
        return _card(self.primary, key) if found is None else found


def split_name(name: FitsName) -> tuple[Path, list[str]]:
    """The file, and what its trailing brackets hold. A file really so named is taken as it is."""
    path, selectors = Path(os.path.expanduser(name)), list[str]()
    while not path.is_file() and (found := re.fullmatch(r"(.+)\[([^][]+)\]", str(path))):
        path = Path(found[1].rstrip())
        selectors.insert(0, found[2].strip())
    return path, selectors


def find_column(names: list[str], wanted: int | str) -> str:
    """One of `names`, by its number from 0 or by its name in any case."""
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return names[int(wanted)]
    for name in names:
        if name.upper() == str(wanted).upper():
            return name
    raise unknown("column", wanted, names)


@contextmanager
def open_table(name: FitsName) -> Iterator[FitsTable]:
    """The first table, or what `[EXTENSION]`, `[COLUMN]` or `[EXTENSION][COLUMN]` picks.

    Whatever goes wrong with the file, here or in the block, is an InputError that names it.
    """
    path, selectors = split_name(name)
    with naming(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # astropy warns of cards that it mends, and of truncation
        if not path.is_file():
            raise InputError("There is no such file.")
        try:
            with path.open("rb") as file, fits.open(file, memmap=False) as hdus:
                yield _select(hdus, selectors)
        except InputError:
            raise
        except UNREADABLE as error:
            raise InputError(
                "It cannot be read as FITS. If it is a saved web page or a cut-off download, "
                f"fetch it again. ({str(error).partition('. ')[0]})"
            ) from None


def _tables(hdus: fits.HDUList) -> Iterator[tuple[int, TableHDU]]:
    """Lazily, because passing over a gzipped table means unpacking it."""
    for number, hdu in enumerate(hdus):
        if isinstance(hdu, TableHDU):
            _mend_columns(hdu.header)
            yield number, hdu


def _select(hdus: fits.HDUList, selectors: list[str]) -> FitsTable:
    if len(selectors) > 2:
        raise InputError("Name at most an extension and a column, as file.fits[EXTENSION][COLUMN].")
    wanted = selectors[0].upper() if selectors else None
    column = selectors[1] if len(selectors) == 2 else None
    others, holders = {}, []
    for number, hdu in _tables(hdus):
        title = str(_card(hdu.header, "EXTNAME") or number)
        has_it = wanted in [name.upper() for name in hdu.columns.names]
        if wanted in (None, str(number), title.upper()):
            return FitsTable(hdu, hdus[0].header, column or (wanted if has_it else None))
        others[number, title] = hdu
        if has_it:
            holders.append((number, title))
    if not others:
        raise InputError("It holds no table: it is an image, or a download that was cut off.")
    if column:
        raise unknown("extension", selectors[0], [title for _, title in others])
    if len(holders) == 1:
        return FitsTable(others[holders[0]], hdus[0].header, wanted)
    if holders:
        choices = ", ".join(f"[{number}][{selectors[0]}] ({title})" for number, title in holders)
        raise InputError(f"Several extensions have that column. Write one of {choices}.")
    known = [name for (_, title), hdu in others.items() for name in (title, *hdu.columns.names)]
    raise unknown("extension or column", selectors[0], dict.fromkeys(known))


def _card(header: fits.Header, key: str) -> Any:
    """Only the cards that are asked for are parsed, so a malformed one elsewhere does no harm."""
    if key in header:
        with suppress(fits.VerifyError, ValueError):
            header.cards[key].verify("silentfix+ignore")
            return header[key]
    return None


def _mend_columns(header: fits.Header) -> None:
    """Give each column a name of its own, as astropy needs, and parse the cards that it reads."""
    for key in header:
        if re.fullmatch(r"T[A-Z]+\d+", key):
            _card(header, key)
    names = [str(_card(header, f"TTYPE{i + 1}") or "").strip() for i in range(header["TFIELDS"])]
    for i, name in enumerate(names):
        if not name or [other.upper() for other in names].count(name.upper()) > 1:
            name = f"{name or 'COLUMN'}_{i}"
        header[f"TTYPE{i + 1}"] = name
