"""Reduced maps on disk, so that a large file is read once and may then be deleted."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..sky.footprint import Footprint
from ..sky.reduction import Reduced
from .files import cache_folder, fingerprint, read_arrays, sha256, write_arrays

# Each stands for the method too: raise it when `reduce_band` would refuse such a file, or give
# other modes. Raising the second makes users download the presets again.
OWN_FORMAT, PUBLIC_FORMAT = 4, 1
DESCRIPTION = ("nside", "frame", "variation", "sha256")  # the fields of `Reduced` kept as JSON


class CacheEntry:
    """The place in the cache for one source reduced with one set of settings.

    `source` is the path of a user's file, or a public file's name and published hash.
    """

    def __init__(self, source: Path | str, settings: dict[str, Any]) -> None:
        version = OWN_FORMAT if isinstance(source, Path) else PUBLIC_FORMAT
        self.key = {"format": version, "source": str(source), "settings": settings}
        digest = fingerprint(self.key, 32)
        self.path = cache_folder() / "reduced" / f"{digest}.npz"

    def load(self, file: Path | None) -> Reduced | None:
        """The stored result, unless it is damaged, or `file` is given and has other content now."""
        stored = read_arrays(self.path)
        if not {"record", "modes"} <= stored.keys():
            return None
        record = json.loads(str(stored["record"]))
        if file and record["stat"] != _stat(file) and record["sha256"] != sha256(file):
            return None
        known = {name: record[name] for name in DESCRIPTION if name in record}
        if "footprint" in stored:
            known["footprint"] = Footprint(stored["footprint"].tobytes())
        return Reduced(
            stored["modes"], record["filled_pixels"], beyond_lmax=stored.get("witness"), **known
        )

    def store(self, file: Path, reduce: Callable[[], Reduced]) -> Reduced:
        """Call `reduce`, which reads `file`, and keep the result if the cache can be written."""
        stat = _stat(file)
        with ThreadPoolExecutor(1) as background:
            checksum = background.submit(sha256, file)
            reduced = reduce()._replace(sha256=checksum.result())
        record = {**self.key, "stat": stat, "filled_pixels": reduced.filled}
        record |= {name: getattr(reduced, name) for name in DESCRIPTION}
        arrays: dict[str, Any] = {"modes": reduced.modes, "record": json.dumps(record)}
        if reduced.beyond_lmax is not None:
            arrays["witness"] = reduced.beyond_lmax
        if reduced.footprint:
            arrays["footprint"] = np.frombuffer(reduced.footprint.bits, np.uint8)
        with suppress(OSError):
            write_arrays(self.path, arrays)
        return reduced


def _stat(file: Path) -> list[int]:
    """Any write changes the status time, even one that restores the modification time."""
    status = file.stat()
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
