"""The paper's GA on one sky, at many mutation rates and seeds (section 6)."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from .. import ga
from ..ga.costs import name_of
from ..ilc.paper_ga import PaperSearch
from ..ilc.recipe import Plan, Result
from ..io.files import fingerprint, write_text
from ..parallel import one_blas_thread, run_all

Run = tuple[int, float]  # a seed and a mutation rate
# From a minimum, in units where a step of 1 changes the map's variance by 1
DISTANCES = np.append(0, np.geomspace(1e-3, 1e3, 255))


def run_sweep(
    plan: Plan, runs: Sequence[Run], executor: Executor | None, progress: bool, root: Path | None
) -> list[Result]:
    """One result a run. With a `root` folder, each run is kept there and is never repeated."""
    folder = root and root / f"sweep-{_sweep_name(plan)}"
    done = {run: outcomes for run in runs if folder and (outcomes := _read(plan, folder, run))}
    todo = [run for run in dict.fromkeys(runs) if run not in done]
    jobs = (job for run in todo for job in plan.jobs(plan.recipe.at(*run)))
    with one_blas_thread(), closing(run_all(jobs, executor)) as finished:
        for run in tqdm(todo, desc="Sweep", unit="run", disable=not (progress and todo)):
            done[run] = list(islice(finished, len(plan.searches)))
            if folder:
                _write(plan, folder, run, done[run])
    return [plan.result(plan.recipe.at(*run), done[run]) for run in runs]


def _sweep_name(plan: Plan) -> str:
    """A name for the settings and the outcome of a brief run, which stands for sky, cost and code."""
    return hashlib.sha256(_brief_run(plan, p_mut=0.01).encode()).hexdigest()[:16]


def _brief_run(plan: Plan, p_mut: float) -> str:
    facts = []
    for search in plan.searches:
        if isinstance(search, PaperSearch):
            settings = replace(search.settings, p_mut=p_mut)
            facts += [repr(settings), *map(name_of, settings.operators.values())]
            search = replace(search, settings=replace(settings, generations=3, switch=1))
        outcome = search(np.random.SeedSequence(0))
        facts.append(repr([outcome.cost, *outcome.x.tolist()]))
    return "".join(facts)


@one_blas_thread()  # so that it always rounds alike
def _surroundings(plan: Plan, run: Run, outcomes: Sequence[ga.Outcome]) -> str:
    """A name for the cost at and around each minimum, which a brief run never comes near."""
    rng, costs = np.random.default_rng(0), []
    for problem, outcome in zip(plan.problems, outcomes, strict=True):
        steps = DISTANCES[:, None] * rng.normal(size=(len(DISTANCES), len(problem.space.axes)))
        costs += problem.cost(outcome.x + steps @ problem.space.axes).tolist()
    if getattr(plan.recipe.solver, "operators", None):  # a user's may differ at this rate alone
        costs.append(_brief_run(plan, p_mut=run[1]))
    return fingerprint(costs)


def _stem(run: Run) -> str:
    return f"seed_{run[0]}_p_mut_{run[1]!r}"


def _write(plan: Plan, folder: Path, run: Run, outcomes: Sequence[ga.Outcome]) -> None:
    cells = [[o.x.tolist(), o.cost, int(o.evaluations), o.converged, o.reason] for o in outcomes]
    path = folder / f"{_stem(run)}_{_surroundings(plan, run, outcomes)}.json"
    write_text(path, json.dumps({"cells": cells, "crc": _checksum(cells)}))


def _read(plan: Plan, folder: Path, run: Run) -> list[ga.Outcome] | None:
    """A finished run of this very problem, or None if its file is missing or damaged."""
    format_1 = folder / f"{_stem(run)}.json"
    for path in [*folder.glob(f"{_stem(run)}_*.json"), format_1]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(path.read_bytes())
            outcomes = [
                ga.Outcome(np.array(x), cost, evaluations, converged, reason=reason)
                for x, cost, evaluations, converged, reason in stored["cells"]
            ]
            if path == format_1:  # it has only the cost of the minimum itself to go by
                pairs = zip(plan.problems, outcomes, strict=True)
                is_same = all(np.isclose(p.cost(o.x[None])[0], o.cost, 1e-6, 0) for p, o in pairs)
            else:
                is_same = path.stem.endswith(_surroundings(plan, run, outcomes))
            if is_same and stored["crc"] == _checksum(stored["cells"]):
                return outcomes
    return None


def _checksum(cells: object) -> int:
    return zlib.crc32(json.dumps(cells).encode())
