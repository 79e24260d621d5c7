"""Running the Monte Carlo study of section 5, with a checkpoint after every sky."""

import hashlib
import os
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import algorithm
from ..errors import MAX_SKIES, InputError, check_count, log, unknown
from ..ga.paper import OPERATORS
from ..ilc.paper_ga import PAPER_RATES, PaperGA, checked_rates
from ..ilc.recipe import Recipe
from ..ilc.result import Result
from ..ilc.solvers import Analytic, Solver, setting_names, settings_of
from ..io.atomic import cache_folder, fingerprint, write_arrays
from .ensemble import run_ensemble
from .simulator import Simulator
from .study import SkyRecord, Study, read_record, read_settings, sky_path, write_settings

SETTINGS = tuple(name for name in setting_names(PaperGA) if name not in ("p_mut", "trace"))


def monte_carlo(
    simulator: Simulator,
    skies: int = 200,
    p_mut: Iterable[float] = PAPER_RATES,
    *,
    seed: int = 0,
    checkpoints: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Run the paper's GA at every rate on `skies` simulated skies, or resume doing so.

    Every sky gets the paper's single set of weights, with no restraint, and exact SS-ILC beside it.

    simulator: makes the skies.
    skies: how many. A larger number extends a finished study.
    p_mut: the mutation rates.
    seed: of the skies and the searches.
    checkpoints: the folder for studies, by default in gailc's cache. Each gets a sub-folder that
        is named for everything its numbers depend on.
    executor: any `concurrent.futures.Executor`; by default a thread on each core.
    progress: show a bar.
    settings: those of `PaperGA`, such as popsize and generations.
    """
    if not isinstance(simulator, Simulator):
        raise InputError("Expected a Simulator, such as gailc.Simulator() or Simulator.like(sky).")
    check_count("skies", skies, 1, MAX_SKIES)
    for name in settings.keys() - SETTINGS:
        raise unknown("setting", name, SETTINGS)
    rates, solver = checked_rates(p_mut), PaperGA(**settings)

    description = _describe(simulator, solver, rates, seed)
    root = cache_folder() / "studies" if checkpoints is None else Path(checkpoints).expanduser()
    folder = root / fingerprint(_behaviour(description))
    if not folder.exists():
        _say_why_not_resumed(root, description)
    write_settings(folder, description)
    todo = [index for index in range(skies) if read_record(sky_path(folder, index)) is None]
    with closing(_records(simulator, solver, rates, todo, seed, executor, progress)) as records:
        for index, record in zip(todo, records, strict=True):
            write_arrays(sky_path(folder, index), record)
    return Study.load(folder, range(skies))


def _records(
    simulator: Simulator,
    solver: PaperGA,
    rates: list[float],
    indices: Sequence[int],
    seed: int,
    executor: Executor | None = None,
    progress: bool = False,
) -> Generator[SkyRecord, None, None]:
    solvers: list[Solver] = [*(replace(solver, p_mut=rate) for rate in rates), Analytic()]
    recipes = [
        Recipe("reduced_variance", one, seed=seed, needlets=False, restraint=0) for one in solvers
    ]
    ensemble = run_ensemble(
        simulator,
        recipes,
        _weights_and_cost,
        indices,
        seed=seed,
        executor=executor,
        progress=progress,
        title="Monte Carlo",
    )
    with closing(ensemble):
        for index, (*runs, (analytic, least)) in zip(indices, ensemble, strict=True):
            sky = simulator.sky(index, seed=seed)
            weights, costs = map(np.array, zip(*runs, strict=True))
            yield {
                "weights": weights,
                "costs": costs,
                "analytic_weights": analytic,
                "analytic_cost": np.array(least),
                "cmb": sky.cmb_modes,
                "best": weights[costs.argmin()] @ sky.modes,
                "unmutated": weights[np.argmin(rates)] @ sky.modes,
                "analytic": analytic @ sky.modes,
            }


def _weights_and_cost(result: Result) -> tuple[np.ndarray, float]:
    return result.weights, result.cost


def _describe(
    simulator: Simulator, solver: PaperGA, rates: list[float], seed: int
) -> dict[str, Any]:
    """The content of study.json.

    The first sky stands for the simulator. A brief study of it, through both kinds of selection,
    stands for the code, the priors and the encoding.
    """
    sky = simulator.sky(0, seed=seed)
    (brief,) = _records(
        simulator, replace(solver, generations=4, switch=2), [max(rates)], [0], seed
    )
    return {
        "label": sky.label,
        "seed": int(seed),
        "p_mut": rates,
        "ga": {name: value for name, value in settings_of(solver).items() if name in SETTINGS},
        "bands": list(sky.names),
        "freqs_ghz": sky.freqs_ghz.tolist(),
        "resolution": asdict(sky.resolution),
        "theory_cl": sky.theory_cl.tolist(),
        "first_sky_sha256": hashlib.sha256(sky.modes.tobytes()).hexdigest(),
        "brief_run": fingerprint({name: values.tolist() for name, values in brief.items()}),
    }


def _behaviour(description: dict[str, Any]) -> dict[str, Any]:
    """What a study's numbers depend on, under names that a message can use. Labels are not."""
    defaults = {
        name: value for name, value in asdict(algorithm.Settings()).items() if name != "p_mut"
    }
    search = defaults | {k: v for k, v in description["ga"].items() if k in (*defaults, *OPERATORS)}
    return {
        "seed": description["seed"],
        "p_mut": description["p_mut"],
        **search,
        "simulated sky": description["first_sky_sha256"],
        "outcome of a brief run": description.get("brief_run"),
    }


def _say_why_not_resumed(root: Path, description: dict[str, Any]) -> None:
    """Name the study that the user may have meant to resume: the same but for its numbers."""
    new = _behaviour(description)
    for path in sorted(root.glob("*/study.json")):
        with suppress(InputError, KeyError):
            stored = read_settings(path.parent)
            changed = [name for name, value in _behaviour(stored).items() if value != new[name]]
            is_alike = all(stored[key] == description[key] for key in ("label", "seed", "p_mut"))
            if is_alike and changed:
                log.warning(
                    "Starting a new study. The one in %s is kept, but has another %s, so its "
                    "numbers would differ.",
                    path.parent.name,
                    changed[0],
                )
                return
