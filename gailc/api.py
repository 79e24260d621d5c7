"""The calls that users type. They join the folders, each of which knows only those below it."""

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from .errors import MAX_SEED, InputError, check_count, log, unknown
from .ilc.costs import CostSpec, Spectra
from .ilc.layout import Bin
from .ilc.needlets import Needlets
from .ilc.paper_ga import PAPER_RATES, PaperGA, checked_rates
from .ilc.recipe import Recipe, Result
from .ilc.solvers import GA, SOLVERS, Solver, setting_names, solver_for
from .io.loading import read_sky
from .io.recipes import with_maps
from .sim.simulator import Simulator
from .sim.sweeps import run_sweep
from .sky.sky import Sky

File = str | os.PathLike[str]


def load_sky(
    source: File = "mock",
    *,
    nside: int | None = None,
    beam_deg: float | None = None,
    lmax: int | None = None,
    field: str | None = None,
    theory: str | None = None,
    r: float | None = None,
) -> Sky:
    """Load a preset or a sky file. Whatever is left out is the file's choice, or the default.

    source: "mock" (simulated), "lite", "paper", or the path of a sky file.
    nside, beam_deg, lmax: the resolution of the analysis; by default 16, 9° and 32.
    field: "T" (the default), "E" or "B".
    theory: the name of a shipped spectrum, "planck2018" (the default) or "planck2015".
    r: the tensor-to-scalar ratio of that spectrum; by default 0.
    """
    options = _given(nside=nside, beam_deg=beam_deg, lmax=lmax, field=field, theory=theory, r=r)
    if source == "mock":
        return Simulator(**options).sky()
    return read_sky(source, **options)


def clean(
    sky: Sky,
    cost: CostSpec | None = None,
    solver: Solver | str | None = None,
    *,
    seed: int | None = None,
    mask: ArrayLike | File | None = None,
    regions: ArrayLike | File | None = None,
    bins: Sequence[Bin] | None = None,
    needlets: Needlets | bool | Literal["auto"] | None = None,
    deproject: Spectra | None = None,
    restraint: float | Literal["auto"] | None = None,
    recipe: Recipe | None = None,
    **settings: Any,
) -> Result:
    """Find the weights, summing to one, that minimise `cost` of the combined map.

    cost: "reduced_variance" (the default), another built-in's name, a function from clean maps
        (n, pixels) to n costs, or a dict that gives a factor to each of several.
    solver: "ga" (the default) is global; "paper_ga" is section 3 as published; "analytic" is Eqs.
        10 and 14. Or one of the objects `GA(...)`, `PaperGA(...)` and `Analytic()`.
    seed: of the search; by default 0.
    mask: a RING map at any Nside or a HEALPix file, 1 where a pixel helps to fit the weights.
    regions: a map or file of labels, or rows of shares; each region has its own weights.
    bins: (first, last) multipoles of ranges that have their own weights.
    needlets: weights that vary with scale and position, the variances' default beyond ℓ = 32.
        False gives the paper's single set; `Needlets(...)` sets the windows and patches.
    deproject: spectra that the weights must null, by name or as vectors in K_CMB.
    restraint: against calibration errors; by default as much as is needed. 0 gives the exact minimum.
    recipe: gives whatever is left out above. Without it, the choices in the sky's file do.
    settings: of the solver, such as `popsize` or `p_mut`; see `GA` and `PaperGA`.
    """
    choices = _given(cost=cost, solver=solver, seed=seed, mask=mask, regions=regions, bins=bins)
    choices |= _given(needlets=needlets, deproject=deproject, restraint=restraint)
    result = _recipe(sky, recipe, choices | settings).run(sky)
    _report(result, solver)
    return result


def sweep(
    sky: Sky,
    p_mut: Iterable[float] = PAPER_RATES,
    *,
    seed: int | Iterable[int] | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    checkpoints: File | None = None,
    recipe: Recipe | None = None,
    **choices: Any,
) -> list[Result]:
    """Run the paper's GA once for each seed and mutation rate. The seeds are the outer loop.

    Each result equals `clean(sky, solver="paper_ga", p_mut=rate, seed=seed, **choices)`.

    p_mut: the rates; by default the paper's 128.
    seed: one seed or several; by default 0.
    executor: runs the searches; by default, a thread on each core.
    progress: whether to show a bar.
    checkpoints: a folder that keeps each finished run, so that a second call runs only the rest.
    recipe, choices: as in `clean`.
    """
    rates = checked_rates(p_mut)
    swept = _recipe(sky, recipe, {"solver": "paper_ga"} | _given(**choices))
    if not isinstance(swept.solver, PaperGA):
        raise InputError("Only solver='paper_ga' has a mutation rate to sweep.")
    if checkpoints is not None and swept.solver.trace:
        raise InputError("Checkpoints do not hold traces. Leave out trace or checkpoints.")
    seeds = list(seed) if isinstance(seed, Iterable) else [swept.seed if seed is None else seed]
    if not seeds:
        raise InputError("seed must hold at least one seed.")
    for one in seeds:
        check_count("seed", one, 0, MAX_SEED)
    runs = [(int(one), rate) for one in seeds for rate in rates]
    folder = None if checkpoints is None else Path(checkpoints).expanduser()
    results = run_sweep(swept.plan(sky), runs, executor, progress, folder)
    _report(results[0])
    return results


def _report(result: Result, solver: Solver | str | None = None) -> None:
    """Tell the caller of anything that did not go as asked. `solver` is as it was given."""
    if result.restraint and result.recipe.restraint == "auto":
        log.warning(
            "The bands' calibrations or beams are not quite as stated, and the exact minimum would "
            "lose some of the CMB. The weights were restrained to keep it; restraint=0 turns that off."
        )
    asked = result.recipe.solver
    if isinstance(asked, GA) and result.solver != GA.name and (solver or asked != GA()):
        log.warning(
            "No GA ran: needlet weights are solved in closed form. For the GA, with one set of "
            "weights, pass needlets=False or --no-needlets."
        )
    if math.isnan(result.gain_response):
        log.warning(
            "These bands cannot show how much of the CMB the map keeps, so cmb_response is NaN: "
            "noise or foregrounds hide it, or its power is far from the theory's. If that is "
            "unexpected, check the units, beams, pixwin and sign of U."
        )


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _recipe(sky: Sky, recipe: Recipe | None, arguments: dict[str, Any]) -> Recipe:
    """The recipe, or else the sky's own choices, changed by the arguments."""
    if not isinstance(recipe, Recipe | None):
        raise InputError("recipe must be a gailc.Recipe. gailc.load_recipe reads a saved one.")
    if recipe and isinstance(sky, Sky):
        recipe.report_other_inputs(sky)
    choices = (recipe or Recipe(**getattr(sky, "choices", {}))).choices()
    solver, settings = choices["solver"], {}
    for name, value in arguments.items():
        if name in choices:
            choices[name] = value
        else:
            settings[name] = value
    if choices["solver"] != solver.name:  # naming the same solver keeps its settings
        solver = solver_for(choices["solver"])
    known = {name for kind in SOLVERS.values() for name in setting_names(kind)}
    for name in settings.keys() - known:
        raise unknown("setting", name, [*choices, *setting_names(type(solver))])
    choices["solver"] = solver_for(solver, settings)
    return Recipe(**with_maps(choices))
