"""Whose file is whose, in a result's folder and among the figures.

Each folder has a ledger with the checksum of every file that gailc wrote there. A file is gailc's
only while it matches. Any other, an edited one included, is never replaced or removed.
"""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from ..errors import InputError
from .files import replacing, sha256

LEDGER = ".gailc-files"


def is_ours(path: Path) -> bool:
    return path.is_file() and _line(path.name, sha256(path)) in _lines(path.parent)


def is_foreign(path: Path) -> bool:
    return path.exists() and not is_ours(path)


def check_free(paths: Iterable[Path]) -> None:
    """Refuse to go on if writing to these paths would replace someone else's file."""
    for path in filter(is_foreign, paths):
        raise InputError(
            f"{path} would be replaced, and gailc did not write it as it is now. Move it, or choose "
            "another folder. If gailc 0.2 or earlier wrote this folder, move or delete it whole."
        )


def write(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write files by name. None is put in place until all are written."""
    check_free(folder / name for name in contents if not holds(folder / name, contents[name]))
    with ExitStack() as stack:
        for name, content in contents.items():
            stack.enter_context(replacing(folder / name)).write_bytes(content)
        enter(folder, {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()})


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def enter(folder: Path, checksums: Mapping[str, str]) -> None:
    """The ledger only grows, so notebooks can share it, and a killed run leaves it true."""
    new = {_line(name, checksum) for name, checksum in checksums.items()} - _lines(folder)
    with (folder / LEDGER).open("ab") as ledger:
        ledger.write(b"".join(line + b"\n" for line in sorted(new)))


def _line(name: str, checksum: str) -> bytes:
    return f"{checksum}  {name}".encode()


def _lines(folder: Path) -> set[bytes]:
    ledger = folder / LEDGER
    return set(ledger.read_bytes().splitlines()) if ledger.exists() else set()
