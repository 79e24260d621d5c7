"""The trial problem of section 4: a function with a local maximum near every whole-number point."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from tqdm import tqdm

from .. import ga
from ..ga.engine.jit import compiled
from ..io.files import fingerprint, read_arrays, write_arrays
from ..parallel import run_all

BOUND = 5.0
Row = tuple[int, int, int, float]  # variables, Popsize, N_gen, the paper's best f
Pool = Literal["pairs", "individuals"]


# The Taylor series of sin(πr) / r in r², highest power first. It is exact to rounding for |r| ≤ ½.
SINE = tuple(math.pi * (-(math.pi**2)) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))


@compiled
def trial_cost(x: np.ndarray) -> np.ndarray:
    """1 / f of Eq. 20 for each row of x, so that the GA's fitness 1 / cost is f itself.

    With r the distance to the nearest whole number, 1 − cos 2πx = 2 sin² πr. The series for that
    runs on many individuals at once, which `math.cos` does not.
    """
    sums = np.zeros(len(x))
    for variable in range(x.shape[1]):
        for i in range(len(x)):
            r = x[i, variable] - np.rint(x[i, variable])
            series = 0.0
            for coefficient in SINE:
                series = series * r**2 + coefficient
            sums[i] += x[i, variable] ** 2 + 20 * (r * series) ** 2
    for i in range(len(x)):
        sums[i] += 1
    return sums


def run_trial(
    variables: int,
    popsize: int,
    generations: int,
    *,
    seed: int | Sequence[int] = 0,
    pool: Pool = "pairs",
) -> float:
    """The final f of one run: no mutation, and rank selection after 60% of the generations."""
    settings = ga.Settings(
        p_mut=0,
        popsize=popsize,
        generations=generations,
        switch=round(0.6 * generations),
        pool=pool,
    )
    return 1 / ga.evolve(trial_cost, ga.sign_magnitude(variables, BOUND), settings, seed=seed).cost


def repeat_trials(
    rows: Sequence[Row],
    runs: int,
    *,
    seed: int = 0,
    pool: Pool = "pairs",
    cache: Path | None = None,
) -> np.ndarray:
    """The final f of `runs` runs of each row, (rows, runs). `cache` is a folder to keep them in."""
    brief_run = run_trial(4, 10, 5, pool=pool)  # stands for the code
    path = cache and cache / f"trial-{fingerprint([rows, runs, seed, pool, brief_run])}.npz"
    if path and (stored := read_arrays(path)):
        return stored["final_f"]
    jobs = [
        partial(run_trial, *row[:3], seed=(seed, *row[:3], run), pool=pool)
        for row in rows
        for run in range(runs)
    ]
    finished = tqdm(run_all(jobs), "Trial runs", len(jobs), unit="run", mininterval=1, delay=1)
    values = np.reshape(list(finished), (len(rows), runs))
    if path:
        write_arrays(path, {"final_f": values})
    return values
