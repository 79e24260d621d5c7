"""`make sweep`: papermill runs one notebook for each point of a grid; then come tables and a plot.

A kernel takes longer to start than a run of the GA takes, so each core keeps one warm.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import papermill

from ...errors import InputError
from ...io import ledger
from ...parallel import cores
from ..parameters import Sweep
from .executed import is_whole, records
from .inputs import fetch_maps, source_notebook, write_parameters
from .kernels import kernel

NOTEBOOK = "p_mut_{p_mut!r}_seed_{seed}_popsize_{popsize}_generations_{generations}.ipynb"


def run_grid(grid: Sweep, build: Path, figures: Path, pdf: bool) -> None:
    """Execute what is missing or older than its inputs, and gather all the grid's runs."""
    from ..figures import sweeps  # matplotlib is slow to import, and only this step needs it

    ledger.check_free(figures / f"sweep.{kind}" for kind in ("md", "csv", "tex", "png"))
    source, stamp = source_notebook(Path("notebooks/instance.py")), build / "parameters.yaml"
    write_parameters(stamp, {"sky": grid.sky})
    changed = max(source.stat().st_mtime_ns, stamp.stat().st_mtime_ns)
    runs = {build / NOTEBOOK.format(**run): run for run in grid.runs()}
    missing = {
        target: run
        for target, run in runs.items()
        if not is_whole(target, figures) or target.stat().st_mtime_ns < changed
    }
    print(f"{len(missing)} of {len(runs)} notebooks to run", flush=True)
    if missing:
        fetch_maps(grid.sky)
        _execute(source, missing)

    found = [record for path in runs for record in records(json.loads(path.read_bytes()))]
    rows, sky = [dict(record["row"]) for record in found], found[0]["sky"]
    summary = sweeps.summary_table(rows, sky)
    summary.write(figures)
    sweeps.run_table(rows, sky).write(figures)
    sweeps.spread(rows, sky).write(figures, pdf=pdf)
    print(f"\n{summary.markdown()}\nNotebooks: {build}/\nTables and plot: {figures}/")


def _execute(source: Path, runs: dict[Path, dict[str, Any]]) -> None:
    idle: SimpleQueue[Any] = SimpleQueue()

    def execute(target: Path) -> Path:
        manager = idle.get()
        try:
            options = {"km": manager, "progress_bar": False, "request_save_on_cell_execute": False}
            papermill.execute_notebook(source, target, runs[target], "gailc", **options)
        except papermill.PapermillExecutionError as error:
            raise InputError(f"{target} failed with {error.ename}: {error.evalue}") from None
        finally:
            idle.put(manager)
        return target

    # On Ctrl-C the kernels end first, so that no thread waits for a long run.
    with ThreadPoolExecutor(cores()) as threads, ExitStack() as kernels:
        for _ in range(min(cores(), len(runs))):
            idle.put(kernels.enter_context(kernel()))
        for target in threads.map(execute, runs):
            print("Made", target, flush=True)
