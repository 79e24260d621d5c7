"""Where gailc keeps files, and how it writes them: text as text, and never half of a file."""

import csv
import fcntl
import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
import platformdirs

TEMPORARY_NAMES = f".{32 * '[0-9a-f]'}.part*"
Rows = Sequence[Mapping[str, object]]


def cache_folder() -> Path:
    """`GAILC_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("GAILC_CACHE") or platformdirs.user_cache_dir("gailc")).expanduser()


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file with the same suffix; it becomes `path` if the block succeeds.

    The writer holds a lock on that file, which the system drops when a process dies. So the files
    that killed runs left can be told from those of live ones, and are removed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(TEMPORARY_NAMES):
        with suppress(OSError), leftover.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            leftover.unlink()
    with _locked_temporary(path) as file:
        temporary = Path(file.name)
        try:
            yield temporary
            os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def _locked_temporary(path: Path) -> BinaryIO:
    while True:
        file = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}").open("xb")
        with suppress(OSError):  # on a file system without locks, nothing is removed either
            fcntl.flock(file, fcntl.LOCK_EX)
        if os.path.exists(file.name):  # else another run removed it just before we locked it
            return file
        file.close()


def utf8(text: str) -> bytes:
    """Bytes that the locale could not decode go back as they came."""
    return text.encode(errors="surrogateescape")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(utf8(text))


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as temporary:
        np.savez(temporary, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an .npz file, or none if it is missing or fails its checksums."""
    # A flipped bit can raise almost anything. Whole members are read, since NumPy would trust a
    # damaged header, and stop short of the sum.
    with suppress(Exception), ZipFile(path) as archive:
        return {
            Path(name).stem: np.load(BytesIO(archive.read(name))) for name in archive.namelist()
        }
    return {}


def fingerprint(inputs: object, digits: int = 16) -> str:
    """A name for stored results that changes with `inputs` (JSON)."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:digits]


def to_csv(rows: Rows) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[-=+@]", value) else value

    def line(values: Iterable[object]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(map(cell, values))  # with CR LF at the end, it quotes either
        return text.getvalue().removesuffix("\r\n") + "\n"

    return line(rows[0]) + "".join(line(row.values()) for row in rows)
