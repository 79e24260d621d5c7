"""The one loop over simulated skies. The study, the league table and error bars all run on it."""

import pickle
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import Protocol, TypeVar

from tqdm import tqdm

from ..errors import MAX_SEED, MAX_SKIES, InputError, check_count, naming
from ..ilc.paper_ga import PaperGA
from ..ilc.recipe import Recipe, Result
from ..parallel import IN_FLIGHT, check_cancelled, cores, one_blas_thread, run_all
from ..sky.sky import Sky

T = TypeVar("T")
RECIPES_PER_JOB = 32  # enough to share the making of a sky; few enough to fill a cluster
IN_FLIGHT_BYTES = 2**30


class Source(Protocol):
    """Anything that makes numbered skies, such as a `Simulator`. Workers get a pickled copy."""

    def sky(self, index: int, *, seed: int) -> Sky: ...


def run_ensemble(
    simulator: Source,
    recipes: Sequence[Recipe],
    measure: Callable[[Result], T],
    skies: int | Sequence[int],
    *,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = True,
    title: str = "Ensemble",
) -> Generator[list[T], None, None]:
    """Clean simulated skies. For each in turn, yield what `measure` makes of each recipe's result.

    simulator: makes the skies. `result.sky` is one of them, with its `cmb_modes`.
    recipes: how to clean them. Each sky's searches have random streams of their own.
    measure: runs on the worker, and only what it returns is kept. Processes must be able to
        pickle it, so there it cannot be a lambda.
    skies: how many, or their indices.
    seed: of the skies.
    executor: any `concurrent.futures.Executor`; by default a thread on each core.
    progress: show a bar, under `title`, if the work takes over a second.
    """
    if not isinstance(skies, Sequence):
        check_count("skies", skies, 1, MAX_SKIES)
    check_count("seed", seed, 0, MAX_SEED)
    if not (isinstance(recipes, Sequence) and {type(recipe) for recipe in recipes} == {Recipe}):
        raise InputError("recipes must be a list of at least one gailc.Recipe.")
    indices = skies if isinstance(skies, Sequence) else range(skies)
    batches = [recipes[i : i + RECIPES_PER_JOB] for i in range(0, len(recipes), RECIPES_PER_JOB)]
    jobs = (
        partial(_clean_sky, simulator, index, seed, batch, measure)
        for index in indices
        for batch in batches
    )
    bar = tqdm(
        desc=title,
        total=len(indices) * len(recipes),
        unit="run",
        delay=1,
        mininterval=1,
        smoothing=0.05,
        disable=not progress,
    )
    in_flight = IN_FLIGHT if executor is None else _jobs_in_flight(simulator)
    with (
        bar,
        one_blas_thread(in_workers=True),
        closing(run_all(jobs, executor, in_flight)) as finished,
    ):
        for _ in indices:
            measures: list[T] = []
            for batch in batches:
                measures += next(finished)
                bar.update(len(batch))
            yield measures


def _clean_sky(
    simulator: Source,
    index: int,
    seed: int,
    recipes: Sequence[Recipe],
    measure: Callable[[Result], T],
) -> list[T]:
    measures = []
    # With one BLAS thread, sums round alike on every worker.
    with one_blas_thread(in_workers=True), naming(f"Simulated sky {index}"):
        sky = simulator.sky(index, seed=seed)
        # Recipes that differ only in their mutation rate share the linear algebra.
        for shared, group in groupby(recipes, key=_without_rate):
            plan = shared.plan(sky)
            for recipe in group:
                check_cancelled()
                outcomes = [job() for job in plan.jobs(recipe, index)]
                measures.append(measure(plan.result(recipe, outcomes)))
    return measures


def _without_rate(recipe: Recipe) -> Recipe:
    if not isinstance(recipe.solver, PaperGA):
        return recipe
    return recipe.at(recipe.seed, p_mut=0)


def _jobs_in_flight(simulator: Source) -> int:
    """A cluster's scheduler holds a copy of the simulator for each job that waits."""
    return min(IN_FLIGHT, max(2 * cores(), IN_FLIGHT_BYTES // len(pickle.dumps(simulator))))
