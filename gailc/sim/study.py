"""The Monte Carlo study of section 5: running it, its statistics, and its checkpoints."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .. import algorithm, harmonics
from ..errors import MAX_SKIES, InputError, check_count, log, unknown
from ..ga.paper import OPERATORS
from ..ilc.paper_ga import PAPER_RATES, PaperGA, checked_rates
from ..ilc.recipe import Recipe
from ..ilc.solvers import Analytic, Solver, setting_names, settings_of
from ..io.files import cache_folder, fingerprint, read_arrays, write_arrays, write_text
from ..sky.resolution import Resolution
from ..sky.theory import cosmic_variance
from .ensemble import run_ensemble
from .simulator import SimulatedSky, Simulator

SETTINGS = tuple(name for name in setting_names(PaperGA) if name not in ("p_mut", "trace"))
FORMAT = 1
WEIGHTS_AND_COST = attrgetter("weights", "cost")
ESTIMATES = ("cmb", "best", "unmutated", "analytic")
ARRAYS = ("weights", "costs", "analytic_weights", "analytic_cost", *ESTIMATES)
Estimate = Literal["cmb", "best", "unmutated", "analytic"]

SkyRecord = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Simulated skies, each cleaned by SS-ILC and by the paper's GA at every rate.

    The last four arrays are modes, (skies, modes): of the input CMB, of the GA's run with the
    least cost, of its run at the lowest rate, and of SS-ILC.
    """

    folder: Path
    settings: dict[str, Any]
    weights: np.ndarray  # (skies, rates, bands)
    costs: np.ndarray  # (skies, rates)
    analytic_weights: np.ndarray  # (skies, bands)
    analytic_cost: np.ndarray  # (skies,)
    cmb: np.ndarray
    best: np.ndarray
    unmutated: np.ndarray
    analytic: np.ndarray

    @classmethod
    def load(cls, folder: str | os.PathLike[str], indices: Sequence[int] | None = None) -> "Study":
        """Open the finished skies of a study, whichever version of gailc ran it."""
        folder = Path(folder).expanduser()
        settings = read_settings(folder)
        paths = sorted(folder.glob("sky_*.npz"))
        if indices is not None:
            paths = [sky_path(folder, index) for index in indices]
        if not paths:
            raise InputError(f"{folder} holds no finished sky.")
        arrays: dict[str, np.ndarray] = {}
        for row, path in enumerate(paths):
            if (record := read_record(path)) is None:
                raise InputError(f"{path} is damaged. Run the study again to replace it.")
            arrays = arrays or {
                name: np.empty((len(paths), *record[name].shape)) for name in ARRAYS
            }
            for name, values in record.items():
                arrays[name][row] = values
        return cls(folder, settings, **arrays)

    @property
    def p_mut(self) -> np.ndarray:
        return np.array(self.settings["p_mut"])

    @property
    def theory_cl(self) -> np.ndarray:
        return np.array(self.settings["theory_cl"])

    @property
    def skies(self) -> int:
        return len(self.costs)

    @property
    def label(self) -> str:
        return f"{self.settings['label']}; {self.skies} skies × {len(self.p_mut)} rates"

    @property
    def gaps(self) -> np.ndarray:
        """How far each run ended above the analytic minimum, as a fraction. (skies, rates)"""
        return self.costs / self.analytic_cost[:, None] - 1

    def cl(self, estimate: Estimate) -> np.ndarray:
        """The spectrum of each sky's map. (skies, ℓ)"""
        return harmonics.spectrum(getattr(self, estimate))

    def residual_maps(self, estimate: Estimate) -> np.ndarray:
        """Clean map minus input CMB, in µK. (skies, pixels)"""
        return Resolution(**self.settings["resolution"]).to_maps(getattr(self, estimate) - self.cmb)

    def mean_residual_cl(self, estimate: Estimate) -> np.ndarray:
        """The spectrum of the mean residual map (Fig. 8)."""
        return harmonics.spectrum((getattr(self, estimate) - self.cmb).mean(axis=0))

    def bias(self, estimate: Estimate, *, paired: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean excess of C_ℓ, and its standard error.

        The paper's test subtracts the theory. The paired test subtracts each sky's own input
        spectrum, which takes cosmic variance out of the error.
        """
        return mean_and_error(self.cl(estimate) - (self.cl("cmb") if paired else self.theory_cl))

    def power_bias(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """The paired bias as a fraction of the theory, averaged over all modes, and its error."""
        theory = self.theory_cl[harmonics.ells(len(self.theory_cl) - 1)]
        return mean_and_error(((getattr(self, estimate) ** 2 - self.cmb**2) / theory).mean(axis=1))

    def cosmic_variance(self) -> np.ndarray:
        """The scatter of C_ℓ between perfect full-sky measurements."""
        return np.sqrt(cosmic_variance(self.theory_cl))

    def __repr__(self) -> str:
        return f"<Study: {self.label}>"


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
    write_text(folder / "study.json", json.dumps({"format": FORMAT, **description}, indent=1))
    todo = [index for index in range(skies) if read_record(sky_path(folder, index)) is None]
    options: dict[str, Any] = {"seed": seed, "executor": executor, "progress": progress}
    recipes = _as_published([replace(solver, p_mut=rate) for rate in rates], seed)
    runs = run_ensemble(simulator, recipes, WEIGHTS_AND_COST, todo, title="Monte Carlo", **options)
    with closing(runs):
        for index, ends in zip(todo, runs, strict=True):
            write_arrays(
                sky_path(folder, index), _record(simulator.sky(index, seed=seed), rates, ends)
            )
    return Study.load(folder, range(skies))


def _as_published(searches: Sequence[PaperGA], seed: int) -> list[Recipe]:
    """A recipe for each, and then SS-ILC's."""
    solvers: list[Solver] = [*searches, Analytic()]
    return [
        Recipe("reduced_variance", one, seed=seed, needlets=False, restraint=0) for one in solvers
    ]


def _record(
    sky: SimulatedSky, rates: list[float], ends: list[tuple[np.ndarray, float]]
) -> SkyRecord:
    """`ends` has the weights and the cost at each rate, and then SS-ILC's."""
    *runs, (analytic, least) = ends
    weights, costs = map(np.array, zip(*runs, strict=True))
    best, unmutated = weights[costs.argmin()], weights[np.argmin(rates)]
    estimates = sky.cmb_modes, best @ sky.modes, unmutated @ sky.modes, analytic @ sky.modes
    return dict(zip(ARRAYS, [weights, costs, analytic, np.array(least), *estimates], strict=True))


def _describe(
    simulator: Simulator, solver: PaperGA, rates: list[float], seed: int
) -> dict[str, Any]:
    """The content of study.json.

    The first sky stands for the simulator. A brief study of it, through both kinds of selection,
    stands for the code, the priors and the encoding.
    """
    sky = simulator.sky(0, seed=seed)
    tried = rates if solver.operators else [max(rates)]  # a user's may differ at one rate alone
    briefly = [replace(solver, generations=4, switch=2, p_mut=rate) for rate in tried]
    recipes = _as_published(briefly, seed)
    (ends,) = run_ensemble(simulator, recipes, WEIGHTS_AND_COST, [0], seed=seed, progress=False)
    brief = _record(sky, tried, ends)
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


def mean_and_error(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the first axis, and its standard error."""
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def sky_path(folder: Path, index: int) -> Path:
    return folder / f"sky_{index:06d}.npz"


def read_settings(folder: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads((folder / "study.json").read_text(encoding="utf-8"))
        is_newer = settings["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} holds no readable study.json.") from None
    if is_newer:
        raise InputError(f"{folder} has format {settings['format']}: it needs a newer gailc.")
    return settings


def read_record(path: Path) -> SkyRecord | None:
    """A finished sky, or None if the file is missing or damaged."""
    record = read_arrays(path)
    return record if record.keys() == set(ARRAYS) else None
