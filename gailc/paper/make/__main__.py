"""The Makefile's steps around papermill: `python -m gailc.paper.make STEP PRESET_FILE NAME`."""

import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

from ...cli import without_traceback
from ...errors import InputError
from ...io.settings import read_yaml, validate
from ..parameters import Preset, Sweep
from .executed import is_whole, publish, write_gallery
from .inputs import fetch_maps, source_notebook, write_parameters

NOTEBOOKS = Path("notebooks")


def prepare(preset: Preset, build: Path, figures: Path) -> None:
    """Write papermill's inputs, and forget the notebooks that were cut short or lost an output."""
    write_parameters(build / "parameters.yaml", preset.model_dump())
    for source in NOTEBOOKS.glob("*.py"):
        executed = build / source_notebook(source).name
        if not is_whole(executed, figures):
            executed.unlink(missing_ok=True)


def fetch(preset: Preset, build: Path, figures: Path) -> None:
    fetch_maps(preset.sky, preset.foregrounds)


def gallery(preset: Preset, build: Path, figures: Path) -> None:
    numbered = [build / f"{source.stem}.ipynb" for source in sorted(NOTEBOOKS.glob("[0-9]*.py"))]
    print("Open", write_gallery(figures, numbered))


def pairs(preset: Preset, build: Path, figures: Path) -> None:
    for source in NOTEBOOKS.glob("*.py"):
        publish(build / f"{source.stem}.ipynb", source)


def sweep(preset: Preset, build: Path, figures: Path) -> None:
    """The preset's values give way to the grid file's, and those to Make's variables."""
    from .sweep import run_grid

    values = preset.model_dump(include=set(Sweep.model_fields))
    given = _from_make("SKY", "P_MUT", "SEED", "GRID")
    if "grid" in given or "p_mut" not in given:
        grid = read_yaml(Path(given.pop("grid", "params/sweep.yaml")).expanduser(), Sweep)
        values |= grid.model_dump(exclude_unset=True)
    rates = given.get("p_mut", "")
    if re.search(r"\d,\d+(\s|$)", rates) and "." not in rates:
        raise InputError("P_MUT: write decimals with a point, and put spaces between the rates.")
    for name in given.keys() & {"p_mut", "seed"}:
        given[name] = given[name].replace(",", " ").split()
    run_grid(validate(values | given, Sweep), build, figures, preset.pdf)


def _from_make(*names: str) -> dict[str, Any]:
    """Make's variables come through the environment, so that no shell ever reads them."""
    return {name.lower(): os.environ[name] for name in names if os.environ.get(name)}


def main() -> None:
    steps = {step.__name__: step for step in (prepare, fetch, gallery, pairs, sweep)}
    step, preset_file, name = sys.argv[1:]
    given = read_yaml(Path(preset_file), Preset).model_dump()
    preset = validate({**given, "name": name, **_from_make("SKY", "PDF")}, Preset)
    steps[step](preset, Path("build", name), Path("figures", name))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C: end the kernels too
    sys.exit(without_traceback(main))
