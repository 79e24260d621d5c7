"""A cleaning: the `Recipe` with every choice, its `Plan` on one sky, and the `Result`."""

import math
import pickle
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import ga, harmonics
from ..errors import MAX_SEED, InputError, check_count, log
from ..parallel import cached_property, one_blas_thread
from ..sky.masked import MaskedSpectrum
from ..sky.resolution import Resolution
from ..sky.sky import Inputs, Sky
from ..sky.units import map_in_uk
from .calibration import Domain, Guard
from .cells import CellDomain
from .costs import (
    CostSpec,
    LostFunction,
    Spectra,
    Term,
    constraints_for,
    describe,
    spectra_of,
    terms_of,
)
from .layout import (
    Bin,
    CellReport,
    Layout,
    as_bins,
    as_mask,
    as_regions,
    check_frame,
    labels_of,
    shares_of,
)
from .needlets import NeedletDomain, Needlets, check_memory
from .paper_ga import PaperGA, PaperSearch
from .probe import probed_pixels
from .solvers import Analytic, Solver, known, solver_for
from .transfer import transfer
from .variances import VARIANCES

SINGLE_SET_LMAX = 32  # the paper's. Beyond it, one set of weights spoils the large scales


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """How to clean a sky. `gailc.clean` builds one from its arguments, and the result keeps it.

    cost: a built-in's name, a function of clean maps, or a dict that gives a factor to each of
        several.
    solver: `GA()`, `PaperGA()` or `Analytic()`; or "ga", "paper_ga" or "analytic", their names.
    seed: of the search.
    mask: a RING map at any Nside, 1 where a pixel helps to fit the weights.
    regions: a RING map of labels, or rows of shares. Each region has its own weights.
    bins: (first, last) multipoles of ranges that have their own weights.
    needlets: weights that vary with scale and position: True, False or a `Needlets(...)`. "auto"
        takes them beyond ℓ = 32 for the variances, unless there are bins or the paper's GA.
    deproject: spectra that the weights must null, by name or as vectors in K_CMB.
    restraint: "auto" restrains the weights if a calibration error would cancel the CMB. A number is
        the ε of a fixed penalty ε² · modes · |w|²; 0 gives the exact minimum.
    """

    cost: CostSpec = "reduced_variance"
    solver: Solver | str = "ga"
    _: KW_ONLY
    seed: int = 0
    mask: ArrayLike | None = None
    regions: ArrayLike | None = None
    bins: Sequence[Bin] | None = None
    needlets: Needlets | bool | Literal["auto"] = "auto"
    deproject: Spectra | None = None
    restraint: float | Literal["auto"] = "auto"
    made_on: Inputs | None = None  # the inputs that it was saved with. Not an argument of `clean`

    def __post_init__(self) -> None:
        """Check the choices, and keep copies that the caller cannot change."""
        check_count("seed", self.seed, 0, MAX_SEED)
        keep = partial(object.__setattr__, self)
        terms = terms_of(self.cost)
        keep("cost", next(iter(terms)) if list(terms.values()) == [1] else terms)
        keep("solver", solver_for(self.solver))
        converters = {
            "mask": as_mask,
            "regions": as_regions,
            "bins": as_bins,
            "deproject": spectra_of,
        }
        for name, convert in converters.items():
            if getattr(self, name) is not None:
                keep(name, value := convert(getattr(self, name)))
                if isinstance(value, np.ndarray):
                    value.flags.writeable = False
        if isinstance(self.needlets, np.bool_):
            keep("needlets", bool(self.needlets))
        self._check_needlets()
        is_number = isinstance(self.restraint, Real) and not isinstance(self.restraint, bool)
        if not (0 <= float(self.restraint) < math.inf if is_number else self.restraint == "auto"):
            raise InputError(f"restraint must be 'auto', or zero or more; not {self.restraint!r}.")
        is_split = self.bins is not None or self.regions is not None
        if is_split and getattr(self.solver, "trace", False):
            raise InputError("trace follows one population, so it cannot go with bins or regions.")

    def _check_needlets(self) -> None:
        if not (isinstance(self.needlets, Needlets | bool) or self.needlets == "auto"):
            raise InputError(
                f"needlets must be 'auto', True, False or a gailc.Needlets; not {self.needlets!r}."
            )
        if self.needlets not in ("auto", False) and not self._suits_needlets:
            raise InputError(
                "Needlet weights are solved in closed form, so they need a variance as the cost, and "
                "cannot go with bins or paper_ga. Set needlets=False for a single set of weights."
            )

    @property
    def terms(self) -> dict[Term, float]:
        """The cost's terms and their factors."""
        return terms_of(self.cost)

    @property
    def cost_name(self) -> str:
        return describe(self.terms)

    @property
    def _suits_needlets(self) -> bool:
        is_variance = all(term in VARIANCES for term in self.terms)
        return is_variance and self.bins is None and not isinstance(self.solver, PaperGA)

    def needlets_at(self, lmax: int) -> Needlets | None:
        """The needlets that a sky with this band limit gets, if any."""
        if isinstance(self.needlets, Needlets):
            return self.needlets
        if self.needlets == "auto":
            return Needlets() if lmax > SINGLE_SET_LMAX and self._suits_needlets else None
        return Needlets() if self.needlets else None

    @cached_property
    def _layouts(self) -> dict[Resolution, Layout]:
        return {}

    def layout(self, sky: Sky) -> Layout:
        """The bins, regions and mask on a sky. An ensemble of whole skies lays them out once."""
        resolution = sky.resolution
        if resolution not in self._layouts:
            regions, mask = self.regions, self.mask
            bins = None if self.bins is None else tuple(self.bins)
            is_soft = not self.needlets_at(resolution.lmax)  # each scale blurs them for itself
            shares = (
                None if regions is None else shares_of(np.asarray(regions), resolution, is_soft)
            )
            kept = None if mask is None else harmonics.regrade(np.asarray(mask), resolution.nside)
            self._layouts[resolution] = Layout(resolution, bins, shares, kept)
        layout = self._layouts[resolution]
        if sky.within() is None:
            return layout
        if not (weight := np.asarray(sky.within(layout.mask))).any():
            raise InputError(
                "The mask leaves nothing of the footprint. Check its frame; 1 means keep."
            )
        return replace(layout, mask=weight)

    def plan(self, sky: Sky) -> "Plan":
        return Plan(self, sky)

    @one_blas_thread()
    def run(self, sky: Sky) -> "Result":
        """Clean `sky`."""
        plan = self.plan(sky)
        self.report_other_inputs(sky)
        return plan.result(self, [job() for job in plan.jobs(self)])

    def at(self, seed: int, p_mut: float) -> "Recipe":
        """For one run of a sweep. Unlike `replace`, this shares the mask, regions and layouts."""
        recipe = copy(self)
        vars(recipe).update(seed=seed, solver=solver_for(self.solver, {"p_mut": p_mut}))
        return recipe

    def report_other_inputs(self, sky: Sky) -> None:
        """Warn if the recipe was saved with a sky that had other inputs than this one."""
        if self.made_on is None:
            return
        name, known = self.made_on.name, self.made_on.checksums.values()
        if others := [key for key, found in sky.inputs.checksums.items() if found not in known]:
            message = "The recipe was saved with other inputs, those of %r. These differ: %s."
            log.warning(message, name, ", ".join(others))

    def choices(self) -> dict[str, Any]:
        """The arguments of `gailc.clean` that make this recipe."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "made_on"}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recipe):
            return NotImplemented
        pairs = zip(self.choices().values(), other.choices().values(), strict=True)
        return all(np.array_equal(a, b) if _is_map(a) or _is_map(b) else a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash((self.cost_name, self.solver, self.seed))

    def __repr__(self) -> str:
        words = [
            f"{name}=<map of shape {value.shape}>" if _is_map(value) else f"{name}={value!r}"
            for name, value in self.choices().items()
            if value is not None
        ]
        return f"Recipe({', '.join(words)})"


def _is_map(choice: object) -> bool:
    return isinstance(choice, np.ndarray)


class Plan:
    """A recipe laid out on a sky. All the linear algebra is done, and one search a cell is left."""

    @one_blas_thread()
    def __init__(self, recipe: Recipe, sky: Sky) -> None:
        if not isinstance(sky, Sky):
            raise InputError("Expected a Sky: make one with gailc.load_sky or gailc.Sky.from_maps.")
        check_frame("mask", recipe.mask, sky)
        check_frame("regions", recipe.regions, sky)
        self.recipe, self.sky, is_guarded = recipe, sky, recipe.restraint == "auto"
        if recipe.regions is not None and recipe.needlets_at(sky.resolution.lmax):
            check_memory(sky, len(labels_of(np.asarray(recipe.regions))), recipe.mask is not None)
        constraints = constraints_for(sky, recipe.deproject)
        self.guard = guard = Guard(sky, recipe.layout(sky), constraints)
        if not sky.is_trusted:
            guard.check(is_strict=is_guarded)

        self.domain, self.gain_errors = self._split(constraints), None
        self.restraint = 0.0 if is_guarded else float(recipe.restraint)
        if is_guarded and (measured := guard.harmful_errors(self.domain)) is not None:
            with suppress(InputError):  # a bin or scale may have no weight to spare
                nulling = self._split(np.vstack([constraints, measured]))
                nulling.solve(0.0)
                self.domain, self.gain_errors = nulling, measured
            self.restraint = guard.least_restraint(self.domain, measured)

        self.problems = self.domain.problems(recipe.terms, self.restraint)
        solver = solver_for(recipe.solver)
        self.searches = [
            solver.search(problem, sky) if len(problem.space.axes) else known(problem)
            for problem in self.problems
        ]

    def _split(self, constraints: np.ndarray) -> Domain:
        """The sky in needlets or in cells."""
        recipe, sky = self.recipe, self.sky
        layout = self.guard.layout
        if needlets := recipe.needlets_at(sky.resolution.lmax):
            return NeedletDomain(sky, needlets, layout, recipe.terms, constraints)
        return CellDomain(sky, layout, recipe.terms, constraints)

    def jobs(self, recipe: Recipe, sky_index: int | None = None) -> list[partial[ga.Outcome]]:
        """One small job a cell. Its random stream depends on the seed, sky, cell and rate alone.

        `recipe` may have another seed and rate than the plan's. `sky_index` numbers an ensemble's skies.
        """
        jobs = []
        for cell, search in enumerate(self.searches):
            if isinstance(search, PaperSearch) and isinstance(recipe.solver, PaperGA):
                search = replace(search, settings=recipe.solver)
            key = (0 if sky_index is None else sky_index + 1, cell)
            jobs.append(partial(search, np.random.SeedSequence(recipe.seed, spawn_key=key)))
        return jobs

    def result(self, recipe: Recipe, outcomes: Sequence[ga.Outcome]) -> "Result":
        """From the outcomes of `jobs(recipe)`."""
        if not all(np.isfinite(outcome.cost) for outcome in outcomes):
            raise InputError(
                f"The cost {recipe.cost_name} was infinite for every map that was tried."
            )
        shared = self.domain, self.guard, self.restraint, self.gain_errors, tuple(outcomes)
        return Result(self.sky, recipe, *shared, *self.domain.solve(self.restraint, outcomes))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The weights that a recipe found on a sky, and the clean sky that they give."""

    sky: Sky
    recipe: Recipe
    domain: Domain
    guard: Guard
    restraint: float  # the ε that was used against calibration errors; 0 for the exact minimum
    gain_errors: np.ndarray | None  # as measured, if they had to be nulled to keep the CMB
    outcomes: tuple[ga.Outcome, ...]  # of each cell's search
    weights: Any  # ([bins,] [regions,] bands); with needlets, (bands, pixels) for each scale
    cost: float  # as reached, with any penalty: summed over bins, averaged over regions by area

    # The clean sky

    @cached_property
    def modes(self) -> np.ndarray:
        return self.combine(self.sky.modes)

    @cached_property
    def map(self) -> np.ndarray:
        """The clean map: µK_CMB, RING, at the sky's resolution; UNSEEN outside any footprint."""
        return self.sky.to_maps(self.modes)

    @cached_property
    def alm(self) -> np.ndarray:
        """Its a_ℓm in µK, in healpy's order, with the beam and pixel window removed."""
        return harmonics.to_alm(self.modes)

    @cached_property
    def cl(self) -> np.ndarray:
        """C_ℓ in µK², from ℓ = 0, with no beam or pixel window: the full sky's, or the footprint's."""
        if self.sky.within() is not None:
            return MaskedSpectrum(None, self.sky).cl(self.modes)
        return harmonics.spectrum(self.modes)

    def combine(self, modes: np.ndarray) -> np.ndarray:
        """Combine other modes of the same bands, (bands, modes), as the sky's were."""
        return self.domain.combine(self.weights, modes) / self.transfer[self.sky.resolution.ells]

    @cached_property
    def transfer(self) -> np.ndarray:
        """What the weighted sum is divided by at each ℓ, to give back the CMB that the fit removed.

        That is much only for needlets in polarisation. Elsewhere this is 1.
        """
        if not self.is_restored:
            return np.ones(self.sky.resolution.lmax + 1)
        where = probed_pixels(self.layout.mask, self.sky.resolution.nside)
        return transfer(self.domain, self.restraint, where)

    @property
    def is_restored(self) -> bool:
        return self.sky.field != "T" and self.domain.has_needlets

    def apply(self, other: Sky | ArrayLike) -> np.ndarray:
        """Combine other maps of the same bands, such as noise or a half mission, with these weights.

        `other` is a `Sky`, or an array of whole maps that are already at the same resolution.
        """
        sky, resolution = self.sky, self.sky.resolution
        if isinstance(other, Sky):
            same_bands = np.array_equal(other.freqs_ghz, sky.freqs_ghz, equal_nan=True)
            same_pixels = other.resolution == resolution and other.survey in (None, sky.survey)
            if not (same_bands and same_pixels):
                raise InputError(
                    f"The bands, their order, the resolution and any footprint must be those of {sky}."
                )
            return sky.to_maps(self.combine(other.modes))
        maps = map_in_uk(other)
        shape = (len(sky.names), resolution.npix)
        if maps.shape != shape or harmonics.is_missing(maps).any():
            raise InputError(
                f"Expected whole maps of shape {shape}, without NaN or UNSEEN; got shape "
                f"{maps.shape}. Prepare other maps, and partial ones, with Sky.from_maps, and pass that."
            )
        if not (self.domain.has_needlets or self.layout.shape):
            return sky.blanked(self.weights @ maps)
        return sky.to_maps(self.combine(resolution.to_modes(maps)))

    # How good it is

    @cached_property
    def cmb_response(self) -> float:
        """The measured share of the CMB that the map keeps, or NaN if the data cannot tell."""
        if self.sky.field == "T":  # measured on the fitted modes, with some of that loss in it
            return float(np.minimum(self.gain_response, 1 - self._chance_loss()))
        return self.gain_response * (1 if self.is_restored else 1 - self._chance_loss())

    @cached_property
    def gain_response(self) -> float:
        """The share of the CMB that gain errors leave, without the loss to chance."""
        errors = self.gain_errors
        if errors is None and (self.restraint or self.recipe.restraint != "auto"):
            errors = self.guard.harmful_errors(self.domain)  # which were not nulled
        return self.guard.response(self.weights, self.domain, errors)

    def _chance_loss(self) -> float:
        modes = np.array([(cell.bin[1] + 1) ** 2 - cell.bin[0] ** 2 for cell in self.cells], float)
        if self.layout.regions is not None:
            modes *= self.layout.regions.mean(axis=1)[[cell.region or 0 for cell in self.cells]]
        power = -float(np.average([cell.expected_bias for cell in self.cells], weights=modes))
        # One set of weights is a projection, which takes as much of the amplitude as of the power.
        return power / 2 if self.domain.has_needlets else power

    @property
    def reduced_variance(self) -> float:
        """σ² of the clean map (Eq. 17). A pure CMB would give about the number of modes."""
        whitened = self.modes / self.sky.cmb_sigma
        if self.sky.survey:  # as if the whole sky were like the footprint
            pixels = harmonics.synthesise(whitened, self.sky.resolution.nside)
            return float(4 * np.pi * np.average(pixels**2, weights=self.sky.within()))
        return float(np.square(whitened).sum())

    @cached_property
    def cells(self) -> tuple[CellReport, ...]:
        """How well each cell, or each needlet scale, constrains its weights."""
        return self.domain.reports(self.restraint)

    # How it was found

    @property
    def evaluations(self) -> int:
        return sum(outcome.evaluations for outcome in self.outcomes)

    @property
    def converged(self) -> bool:
        """Whether the minimum is exact, or independent searches agree on it."""
        return all(outcome.converged for outcome in self.outcomes)

    @property
    def stop_reason(self) -> str:
        """Why the search stopped, in each cell that has a reason of its own."""
        reasons = dict.fromkeys(outcome.reason for outcome in self.outcomes)
        return "; ".join(reasons) or Analytic.reason

    @cached_property
    def spread_uk(self) -> float | None:
        """The rms from this map to the farthest that an independent search ended on, if any did."""
        distances = []
        for outcome, cell in zip(self.outcomes, self.layout.cells, strict=False):
            if outcome.rivals is not None and len(outcome.rivals):
                steps = (outcome.rivals - outcome.x) @ self.sky.modes
                maps = self.sky.resolution.to_maps(steps * cell.selected)
                distances.append(
                    np.average(maps**2, axis=1, weights=cell.pixel_weight).max() ** 0.5
                )
        return float(max(distances)) if distances else None

    @property
    def trace(self) -> ga.Trace | None:
        """Every population of the paper's GA, if asked for. Its x holds the weights."""
        return self.outcomes[0].trace if self.outcomes else None

    # What made it

    @property
    def layout(self) -> Layout:
        return self.guard.layout

    @property
    def solver(self) -> str:
        return Analytic.name if self.domain.has_needlets else solver_for(self.recipe.solver).name

    @property
    def cost_name(self) -> str:
        return self.recipe.cost_name

    @property
    def seed(self) -> int:
        return self.recipe.seed

    @property
    def p_mut(self) -> float | None:
        return getattr(self.recipe.solver, "p_mut", None)

    def __getstate__(self) -> dict[str, Any]:
        """A result is worth keeping even if a function of its recipe, such as a lambda, cannot be."""
        recipe = self.recipe
        try:
            pickle.dumps((recipe.cost, recipe.solver))
        except (pickle.PicklingError, AttributeError, TypeError):
            terms: dict[Any, float] = {
                LostFunction(t) if callable(t) else t: k for t, k in recipe.terms.items()
            }
            lost = {k: LostFunction(f) for k, f in getattr(recipe.solver, "operators", {}).items()}
            recipe = replace(recipe, cost=terms, solver=solver_for(recipe.solver, lost))
        return vars(self) | {"recipe": recipe}

    def __repr__(self) -> str:
        return (
            f"<Result: {self.cost_name} = {self.cost:.8g} by {self.solver}, "
            f"{self.evaluations:,} evaluations, converged={self.converged}; {self.sky.label}>"
        )
