"""The files that papermill reads. Each is rewritten only when it changes, so Make can go by its time."""

import json
import sysconfig
from pathlib import Path
from typing import Any

import jupytext
import yaml

from ...errors import InputError
from ...io import ledger
from ...io.files import fingerprint, write_text
from ...io.settings import read_yaml

PACKAGE = Path(__file__).parents[2]


def source_notebook(source: Path) -> Path:
    """papermill cannot read a notebook's .py, so it gets a copy in build/sources/."""
    notebook, copy = jupytext.read(source), Path("build/sources", f"{source.stem}.ipynb")
    notebook.metadata.pop("jupytext", None)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # in place of a random one
    _update(copy, json.dumps(notebook))
    return copy


def write_parameters(path: Path, parameters: dict[str, Any]) -> None:
    """A comment in it stands for the library, the installed packages and a user's sky.

    Make cannot watch those itself: a rule cannot name a file whose path holds `%` or `:`.
    """
    files = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.glob("data/*")])
    if parameters["sky"] not in ("mock", "lite", "paper"):
        from ...io.skyfile import SkyFile  # this takes a second, for healpy

        sky_file = Path(parameters["sky"]).expanduser()
        files += read_yaml(sky_file, SkyFile).inputs(sky_file)
    # Any other size or time is a change: an older file may have been moved into place.
    states = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    packages = sorted(one.name for one in Path(sysconfig.get_path("purelib")).glob("*-info"))
    _update(
        path, f"# Code and data: {fingerprint([states, packages])}\n{yaml.safe_dump(parameters)}"
    )


def fetch_maps(sky: str, foregrounds: str = "galaxy") -> None:
    """Download and reduce the maps once, for all the kernels. One error names every missing file."""
    if sky != "mock":
        from ...galaxy import pysm
        from ...harmonics import is_missing
        from ...io.downloads import COMMON_MASK
        from ...io.loading import read_sky

        others = pysm.TEMPLATE_FILES * (foregrounds == "pysm") + [COMMON_MASK] * (sky == "lite")
        read = read_sky(sky, also_fetch=others)
        if read.survey or any(is_missing(one).any() for one in read.comparisons.values()):
            raise InputError(
                f"The paper's figures need whole maps. For part of the sky, run gailc clean {sky} -o out."
            )


def _update(path: Path, text: str) -> None:
    if not ledger.holds(path, text.encode()):
        write_text(path, text)
