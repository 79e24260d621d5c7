"""Finding the public data files: in `GAILC_DATA`, in the cache, or at their publishers."""

import csv
import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from ..errors import InputError, log, naming
from ..sky.theory import DATA
from .files import cache_folder
from .healpix import read_map

if TYPE_CHECKING:
    from filelock import BaseFileLock

COMMON_MASK = "com_mask_cutoff_0.9_nside_128.fits"  # Planck 2018's, for temperature
RETRIES = 2  # in a row, of attempts that get no further than before
TIMEOUT_S = 30
CHUNK_BYTES = 2**16


class PublicFile(NamedTuple):
    bytes: int
    hash: str | None  # "sha256:…" or "md5:…", where one is known
    url: str


def registry() -> dict[str, PublicFile]:
    """The shipped list of files, with the rows of the file `GAILC_REGISTRY` laid over it."""
    sources = {}
    for path in filter(None, [DATA / "registry.tsv", os.environ.get("GAILC_REGISTRY")]):
        try:
            lines = Path(path).expanduser().read_text(encoding="utf-8-sig").splitlines()
            for row in csv.DictReader(lines, delimiter="\t"):
                sources[row["file"]] = PublicFile(
                    int(row["bytes"]), row["hash"] or None, row["url"]
                )
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} must be a tab-separated table with the columns file, bytes, hash and url "
                f"({error!r})."
            ) from None
    return sources


def download_folder() -> Path:
    return cache_folder() / "downloads"


def find(name: str) -> Path | None:
    """The file, if it is already on this machine."""
    folders = filter(None, [os.environ.get("GAILC_DATA"), download_folder()])
    paths = (Path(folder).expanduser() / name for folder in folders)
    return next((path for path in paths if path.is_file()), None)


def fetch(names: Iterable[str]) -> list[Path]:
    """Verified copies of registry files. Downloads those that are not on this machine."""
    names = list(names)
    sources = registry() if names else {}
    missing = [name for name in dict.fromkeys(names) if not find(name)]
    if missing:
        size = describe_size(sum(sources[name].bytes for name in missing))
        log.warning("Downloading %d files, about %s, to %s", len(missing), size, download_folder())
    for done, name in enumerate(missing):
        log.warning("%s (%d to go)", name, len(missing) - done)
        try:
            _download(name, sources[name])
        except (OSError, InputError) as error:
            listing = "".join(f"\n  {file}  from  {sources[file].url}" for file in missing[done:])
            raise InputError(
                f"Could not download {name} ({type(error).__name__}: {str(error)[:200]}).\n"
                f"Try again, or fetch these files yourself and put them in {download_folder()} or "
                f"in a folder named by GAILC_DATA:{listing}"
            ) from None
    paths = [find(name) or download_folder() / name for name in names]
    for name, path in zip(names, paths, strict=True):
        if name not in missing and not _has_hash(path, sources[name].hash):
            raise InputError(
                f"{path} does not have the published hash: it is damaged, or another release. Remove "
                f"it or fetch it again from {sources[name].url}. GAILC_REGISTRY can state another hash."
            )
        if _part(name).exists():  # a download was cut, and the file then came by another way
            with suppress(OSError), _lock(name).acquire(timeout=0):
                _part(name).unlink()
    return paths


def describe_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _has_hash(path: Path, published: str | None) -> bool:
    if published is None:
        return True
    algorithm, _, digest = published.lower().rpartition(":")
    if algorithm not in ("", *hashlib.algorithms_guaranteed):
        raise InputError(f"Write a hash as sha256:… or md5:…, not {published}.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm or "sha256").hexdigest() == digest


def _part(name: str) -> Path:
    return download_folder() / f"{name}.part"


def _lock(name: str) -> "BaseFileLock":
    from filelock import FileLock  # like requests, slow to import and seldom needed

    return FileLock(cache_folder() / "locks" / f"{name}.lock")


def _download(name: str, source: PublicFile) -> None:
    """One process at a time adds to `name.part`, which takes its real name once it is verified."""
    path, part = download_folder() / name, _part(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock(name):
        failures, furthest = 0, _size(part)
        while not path.exists():  # it may also come from the process that we waited for
            time.sleep(failures)
            try:
                _receive(source.url, part)
                _check(part, source)
                part.replace(path)
            except (OSError, InputError):
                failures = 0 if _size(part) > furthest else failures + 1
                furthest = max(furthest, _size(part))
                if failures > RETRIES:
                    raise


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0


def _receive(url: str, part: Path) -> None:
    """Ask for the bytes that `part` lacks. A server that cannot resume sends them all."""
    import requests

    # A server that is busy may say when to come back, with Retry-After.
    waits = requests.adapters.Retry(status=RETRIES, connect=0, read=False, other=0)
    session, have = requests.Session(), _size(part)
    session.mount(url.partition(":")[0] + "://", requests.adapters.HTTPAdapter(max_retries=waits))
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with session, session.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:
            return  # there are no more
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            have = 0
        total = have + int(response.headers.get("Content-Length", 0))
        with (
            part.open("ab" if have else "wb") as file,
            tqdm(initial=have, total=total, unit="B", unit_scale=True) as progress,
        ):
            for chunk in response.iter_content(CHUNK_BYTES):
                progress.update(file.write(chunk))
            file.flush()
            os.fsync(file.fileno())


def _check(part: Path, source: PublicFile) -> None:
    """Remove a finished download that is not the published file."""
    try:
        with naming("the server sent another file"):
            if not _has_hash(part, source.hash):
                raise InputError("It does not have the published hash.")
            if source.hash is None:  # then only reading it shows that it is a whole map
                read_map(part)
    except InputError:
        part.unlink()
        raise
