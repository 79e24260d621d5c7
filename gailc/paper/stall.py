"""Why the paper's GA stalls: the genes of Table 3, and the GA with each remedy on or off."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from .. import ga
from ..algorithm import BINARY, GRAY, encode
from ..ilc.paper_ga import PaperSearch
from ..ilc.recipe import Result
from ..parallel import run_all

REMEDIES = ("Gray coding", "whitening", "elitism")
VARIANTS = [
    *(choice for count in range(4) for choice in combinations(REMEDIES, count)),
    ("whitening", "small box"),
    ("Gray coding", "whitening", "small box"),
]


def genes_of(weights: np.ndarray) -> np.ndarray:
    """Each weight's 25 genes in the paper's encoding, (w + 1) · 10⁷ in binary. (weights, 25)"""
    encoding = ga.offset_binary(-np.ones(len(weights)), np.ones(len(weights)))
    integers = np.rint((weights - encoding.origin) / encoding.step).astype(int)
    return 1 * encode(encoding, integers[None]).reshape(len(weights), -1)


def final_runs(genes: np.ndarray) -> np.ndarray:
    """The length of the run of equal genes that ends each row."""
    return np.cumprod(genes[:, ::-1] == genes[:, -1:], axis=1).sum(axis=1)


def ablation(paper_run: Result, runs: int) -> dict[str, np.ndarray]:
    """For each of the `VARIANTS`, how far `runs` runs end above the least σ², as a fraction.

    Nothing else changes: the cost, the population, the generations, the rate and the genes a
    variable are those of `paper_run`, a result of `solver="paper_ga"` with one set of weights.
    """
    plan = paper_run.recipe.plan(paper_run.sky)
    (problem,), (paper,) = plan.problems, plan.searches
    assert isinstance(paper, PaperSearch)
    round_cost = ga.on_axes(problem.cost, *problem.space)
    # In whitened coordinates σ² = least + distance², so every point is within √σ² of the minimum.
    small = np.sqrt(problem.cost(problem.space.origin[None])[0])
    wide = small + np.sqrt(_most_in_prior(paper))

    gaps = {}
    for variant in VARIANTS:
        cost, encoding = paper.cost, paper.encoding
        if "whitening" in variant:
            box = np.full(len(problem.space.axes), small if "small box" in variant else wide)
            cost, encoding = round_cost, ga.offset_binary(-box, box)
        encoding = encoding._replace(code=GRAY if "Gray coding" in variant else BINARY)
        settings = replace(paper.settings, elite=int("elitism" in variant))
        evolve = partial(ga.evolve, cost, encoding, settings)
        outcomes = run_all(partial(evolve, seed=(paper_run.seed, run)) for run in range(runs))
        costs = np.array([outcome.cost for outcome in outcomes])
        gaps[" + ".join(variant) or "the paper's GA"] = costs / problem.quadratic_least - 1
    return gaps


def _most_in_prior(paper: PaperSearch) -> float:
    """A bound on σ² within the paper's prior, by the triangle inequality."""
    assert isinstance(paper.cost, ga.Quadratic)
    low = paper.encoding.origin
    high = low + paper.encoding.step * paper.encoding.top
    farthest = np.append(np.maximum(abs(low), abs(high)), 1)
    return float(np.sum((abs(paper.cost.factor) @ farthest) ** 2))
