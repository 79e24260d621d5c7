"""`make sweep`: one executed notebook for each run of a grid, then its tables and its plot."""

from collections.abc import Sequence
from pathlib import Path

from ...io import ledger
from .grids import Grid
from .jobs import Job
from .records import read_notebook, records

SOURCE = Path("notebooks/instance.py")


def sweep_jobs(grid: Grid, notebooks: Path, figures: Path) -> list[Job]:
    """One job for each run, named for its parameters."""
    ledger.check_free(figures / f"sweep.{kind}" for kind in ("md", "csv", "tex", "png"))
    name = "p_mut_{p_mut!r}_seed_{seed}_popsize_{popsize}_generations_{generations}.ipynb"
    runs = [instance.model_dump() for instance in grid.instances()]
    return [Job(SOURCE, notebooks / name.format(**run), figures, run) for run in runs]


def gather(jobs: Sequence[Job], figures: Path, *, pdf: bool) -> str:
    """Write the tables and the plot of finished jobs, and return the summary as Markdown."""
    from ..figures import sweeps  # matplotlib is slow to import, and only this step needs it

    found = [record for job in jobs for record in records(read_notebook(job.target))]
    runs, sky = [dict(record["row"]) for record in found], found[0]["sky"]
    sweeps.run_table(runs, sky).write(figures)
    summary = sweeps.summary_table(runs, sky)
    summary.write(figures)
    sweeps.spread(runs, sky).write(figures, pdf=pdf)
    return summary.markdown()
