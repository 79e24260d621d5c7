"""Every estimator on the same simulated skies, scored against the input CMB."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import harmonics
from ..errors import InputError
from ..ilc.costs import CostSpec
from ..ilc.layout import latitude_zones
from ..ilc.paper_ga import PaperGA
from ..ilc.recipe import SINGLE_SET_LMAX, Recipe, Result
from ..ilc.solvers import GA
from ..sim.ensemble import Source, run_ensemble
from ..sim.study import mean_and_error
from ..sky.sky import Sky

PLANE_DEG = 20.0
Recipes = Mapping[str, Recipe]


def recipes(sky: Sky, paper_ga: PaperGA) -> dict[str, Recipe]:
    """The entrants. σ² is -2 ln L of a Gaussian sky, which sets the factors of the mixed costs."""
    modes, lmax = len(sky.cmb_sigma), sky.resolution.lmax
    zones, bins = latitude_zones(PLANE_DEG), [(2, lmax // 2), (lmax // 2 + 1, lmax)]
    exact = Recipe(solver="analytic", needlets=False)
    entrants = {
        "SS-ILC": exact,
        "paper GA, one run": replace(exact, solver=paper_ga),
        "plain ILC": replace(exact, cost="variance"),
        "shrunk variance": replace(exact, cost="shrunk_variance"),
        "shrunk variance, two zones": replace(exact, cost="shrunk_variance", regions=zones),
        "SS-ILC, two zones": replace(exact, regions=zones),
        "SS-ILC, plane masked": replace(exact, mask=zones),
        "SS-ILC, two bins": replace(exact, bins=bins),
        "SS-ILC, dust deprojected": replace(exact, deproject="dust"),
    }
    if lmax > SINGLE_SET_LMAX:
        entrants["needlets"] = Recipe()
    searched: dict[str, CostSpec] = {
        "σ² + kurtosis": {"reduced_variance": 1, "kurtosis": modes / 24},
        "σ² + whitened negentropy": {"reduced_variance": 1, "whitened_negentropy": 2 * modes},
        "Huber": "huber",
        "whitened Huber": "whitened_huber",
        "skewness": "skewness",
        "kurtosis": "kurtosis",
        "negentropy": "negentropy",
        "whitened negentropy": "whitened_negentropy",
    }
    # A moment alone now and then has many minima, and would spend the default budget on them.
    brief = GA(max_evaluations=20_000)
    return entrants | {name: Recipe(cost, brief) for name, cost in searched.items()}


class Score(NamedTuple):
    """Means over the skies, each with its standard error."""

    high_latitude_uk: tuple[float, float]  # rms error at |b| > PLANE_DEG
    full_sky_uk: tuple[float, float]
    power_bias: tuple[float, float]  # clean minus input power, as a fraction, over all modes


def _errors(result: Result) -> tuple[float, float, float]:
    """On a simulated sky: the mean square error off the plane and overall, and the excess power."""
    sky, cmb = result.sky, np.asarray(result.sky.cmb_modes)
    squares = np.square(sky.resolution.to_maps(result.modes - cmb))
    high = np.abs(harmonics.latitudes(sky.resolution.nside)) > PLANE_DEG
    excess = np.mean((result.modes**2 - cmb**2) / sky.cmb_sigma**2)
    return squares[high].mean(), squares.mean(), excess


def _race(source: Source, entrants: Recipes, skies: int, seed: int, progress: bool) -> np.ndarray:
    """The `_errors`, shape (entrants, skies, 3)."""
    runs = run_ensemble(
        source,
        list(entrants.values()),
        _errors,
        skies,
        seed=seed,
        progress=progress,
        title="League",
    )
    return np.array(list(runs)).swapaxes(0, 1)


def score(
    simulator: Source, entrants: Recipes, skies: int, *, seed: int = 0, progress: bool = True
) -> dict[str, Score]:
    """Each entrant's errors, over the same `skies` simulated skies."""
    scores = {}
    errors = _race(simulator, entrants, skies, seed, progress)
    for name, samples in zip(entrants, errors, strict=True):
        mean, error = mean_and_error(samples)
        rms = np.sqrt(mean[:2])
        rms_error = error[:2] / (2 * rms)
        scores[name] = Score((rms[0], rms_error[0]), (rms[1], rms_error[1]), (mean[2], error[2]))
    return scores


def on_sky(
    sky: Sky,
    entrants: Recipes,
    references: Mapping[str, np.ndarray],
    twin: Source,
    skies: int,
    *,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Each entrant's rms distance from each reference map, nearest to the first one first.

    `scatter` is the standard deviation of its rms error over `skies` simulations by `twin`. An
    entrant that this sky cannot support, for lack of modes or of noise depths, comes last and empty.
    """
    columns = [*(f"from {name}" for name in references), "scatter"]
    maps, refused = {}, []
    for name, recipe in entrants.items():
        try:
            maps[name] = replace(recipe, seed=seed).run(sky).map
        except InputError:
            refused.append({"estimator": f"{name} (not possible here)", **dict.fromkeys(columns)})
    errors = _race(twin, {name: entrants[name] for name in maps}, skies, seed, progress=True)
    scatters = np.sqrt(errors[..., 1]).std(axis=1, ddof=1)
    rows = []
    for (name, clean_map), scatter in zip(maps.items(), scatters, strict=True):
        distances = [np.std(clean_map - other) for other in references.values()]
        rows.append({"estimator": name, **dict(zip(columns, [*distances, scatter], strict=True))})
    return sorted(rows, key=lambda row: row[columns[0]]) + refused
