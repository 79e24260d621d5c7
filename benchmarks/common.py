"""Timing, and writing a table into its place in the docs."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gailc.io.files import Rows, write_text
from gailc.paper.outputs import Formats, to_markdown
from gailc.parallel import cores

T = TypeVar("T")
ROOT = Path(__file__).parents[1]

# For `python`: this process's peak memory. Unlike ru_maxrss, Linux does not inherit it from a parent.
PEAK_GB = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024 / 1e9"


def timed(function: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    value = function()
    return time.perf_counter() - start, value


def fastest(function: Callable[[], Any], repeats: int = 5) -> float:
    """The least of several timings, which is the one that noise has touched least."""
    return min(timed(function)[0] for _ in range(repeats))


def python(code: str, environment: Mapping[str, str]) -> list[float]:
    """Run code in a new process, and return the numbers that it prints."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        cwd=ROOT,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    return [float(word) for word in done.stdout.split()]


def machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    return (
        f"Measured on {cores()} cores ({platform.machine()}, {get_host_cpu_name()}), "
        f"{platform.system()}, Python {platform.python_version()}."
    )


def report(rows: Rows, formats: Formats, note: str = "") -> str:
    """Print a table, and return its text."""
    text = f"{to_markdown(rows, formats)}\n{note}".strip()
    print(f"\n{text}\n", flush=True)
    return text


def publish(name: str, rows: Rows, formats: Formats, note: str = "") -> None:
    """Print a table, and put it between the marks `<!-- name -->` and `<!-- end -->` in docs/."""
    text = report(rows, formats, note)
    place = re.compile(f"<!-- {name} -->.*?<!-- end -->", re.DOTALL)
    marked = f"<!-- {name} -->\n\n{text}\n\n<!-- end -->"
    for page in (ROOT / "docs").glob("*.md"):
        new, found = place.subn(lambda _: marked, page.read_text(encoding="utf-8"))
        if found:
            write_text(page, new)
