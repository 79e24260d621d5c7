"""A recipe as YAML. A sky file and a saved result's recipe.yaml hold the same keys."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import yaml
from astropy.io import fits
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator

from ..errors import InputError, naming, unknown
from ..ga.costs import name_of
from ..ga.paper import OPERATORS, Operator
from ..ilc.costs import CostSpec
from ..ilc.layout import latitude_zones
from ..ilc.needlets import Needlets
from ..ilc.recipe import Recipe
from ..ilc.solvers import FUNCTION, settings_of, solver_for
from ..sky.sky import Inputs
from .healpix import SHARE, map_table, read_galactic, read_regions
from .settings import Model, Typed, beside, read_yaml

RECIPE, RECIPE_MAPS = "recipe.yaml", "recipe.fits"
FIRST_LINE = (
    "# A gailc recipe: gailc clean SKY --recipe THIS_FILE, or gailc.load_recipe(THIS_FILE).\n"
)
TypedBin = Annotated[
    tuple[int, int], BeforeValidator(lambda v: v.split("-") if isinstance(v, str) else v)
]


class Choices(Model):
    """The arguments of `gailc.clean`. `Recipe` checks their values."""

    cost: Typed = None
    solver: Typed = None  # a name, or {name: …} with the solver's settings
    seed: int | None = None
    mask: str | None = None
    regions: str | None = None
    zones: (
        Annotated[list[float], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] | None
    ) = None
    bins: list[TypedBin] | None = None
    needlets: Typed = None  # auto, true, false, or the settings of `Needlets`
    deproject: Typed = None
    restraint: Annotated[float | str | None, Field(union_mode="left_to_right")] = None

    @model_validator(mode="after")
    def _one_set_of_regions(self) -> Self:
        if self.regions and self.zones:
            raise ValueError("Give regions or zones, not both.")
        return self

    def arguments(self, path: Path) -> dict[str, Any]:
        """Those that the file at `path` gives, with the mask and regions read."""
        given = {name: getattr(self, name) for name in Choices.model_fields}
        given |= {name: beside(path, given[name]) for name in ("mask", "regions") if given[name]}
        given = with_maps(given)
        if isinstance(self.solver, dict):
            settings = dict(self.solver)
            given["solver"] = solver_for(settings.pop("name", "ga"), settings)
        if isinstance(self.needlets, dict):
            for name in self.needlets.keys() - asdict(Needlets()).keys():
                raise unknown("setting of the needlets", name, asdict(Needlets()))
            given["needlets"] = Needlets(**self.needlets)
        return {name: value for name, value in given.items() if value is not None}


def with_maps(choices: dict[str, Any]) -> dict[str, Any]:
    """The same, with pixels in place of the path of a mask or of regions, and in place of zones."""
    choices = dict(choices)
    for name, read in (("mask", read_galactic), ("regions", read_regions)):
        if isinstance(choices.get(name), str | os.PathLike):
            choices[name] = read(choices[name])
    if zones := choices.pop("zones", None):
        choices["regions"] = latitude_zones(*zones)
    return choices


class SkySettings(Model):
    """Which sky a saved result was made from, and how it was loaded."""

    name: str | None = None
    fields: list[str] | None = None
    nside: int | None = None
    beam_deg: float | None = None
    lmax: int | None = None
    theory: str | None = None
    r: float | None = None
    checksums: dict[str, str] | None = None

    def loading(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name", "checksums"}, exclude_none=True)


class RecipeFile(Choices):
    sky: SkySettings = Field(default_factory=SkySettings)


def load_recipe(
    source: str | os.PathLike[str], cost: CostSpec | None = None, **operators: Operator
) -> Recipe:
    """The recipe of a saved result, for `gailc.clean(sky, recipe=...)`.

    source: the result's folder, a FITS file in it, or a YAML file like its recipe.yaml.
    cost: takes the place of the saved cost. A function of your own is saved by name alone, so a
        recipe that had one needs its cost again.
    operators: likewise, any selection, crossover or mutation of your own.
    """
    path = recipe_path(source)
    choices = read_yaml(path, RecipeFile)
    with naming(path):
        if isinstance(choices.solver, dict):
            choices.solver.update(operators)
            for kind in OPERATORS:
                if str(choices.solver.get(kind)).startswith(FUNCTION):
                    raise InputError(
                        f"Its {kind} is {choices.solver[kind]}, which is saved by name alone. Give it "
                        f"again, in Python: gailc.load_recipe(folder, {kind}=...)."
                    )
        arguments = choices.arguments(path)
        arguments["solver"] = solver_for(arguments.get("solver", "ga"), operators)
        terms = choices.cost if isinstance(choices.cost, dict) else [choices.cost]
        if cost is not None:
            arguments["cost"] = cost
        elif any(str(term).startswith(FUNCTION) for term in terms):
            raise InputError(
                f"Its cost is {choices.cost}, and a function of your own is saved by name alone. "
                "Give the cost again, in Python: gailc.load_recipe(folder, cost=...)."
            )
        if choices.sky.checksums:
            arguments["made_on"] = Inputs(choices.sky.name or "", choices.sky.checksums)
        return Recipe(**arguments)


def saved_sky_settings(source: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields, resolution and theory that a recipe's file records."""
    return read_yaml(recipe_path(source), RecipeFile).sky.loading()


def recipe_path(source: str | os.PathLike[str]) -> Path:
    """The YAML file that `load_recipe` reads."""
    path = Path(source).expanduser()
    if path.suffix == ".fits" and path.is_file():
        path = path.parent
    if path.is_dir() and not (path / RECIPE).exists():
        raise InputError(
            f"{path} has no {RECIPE}. Results in output format 1 have none: the header of their "
            "clean_map.fits gives the cost, solver and seed, but not the other choices."
        )
    return path / RECIPE if path.is_dir() else path


def recipe_yaml(recipe: Recipe, sky: SkySettings) -> str:
    """Every choice, defaults too. It refers to the tables of `recipe_maps`."""
    solver = solver_for(recipe.solver)
    choices = recipe.choices() | {
        "cost": _cost(recipe),
        "solver": {"name": solver.name, **settings_of(solver)},
        "sky": sky.model_dump(exclude_none=True),
    }
    if isinstance(recipe.needlets, Needlets):
        choices["needlets"] = asdict(recipe.needlets)
    for table in recipe_maps(recipe):
        choices[table.name.lower()] = f"{RECIPE_MAPS}[{table.name}]"
    plain = json.loads(json.dumps(choices, default=lambda value: value.tolist()))  # no NumPy types
    return FIRST_LINE + yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, width=70)


def recipe_maps(recipe: Recipe) -> list[fits.BinTableHDU]:
    """The mask and the regions, where the recipe has them."""
    tables = []
    if recipe.mask is not None:
        tables.append(map_table({"MASK": _compact(recipe.mask)}, None, "MASK"))
    if recipe.regions is not None:
        regions = _compact(recipe.regions)
        if regions.ndim == 1:
            tables.append(map_table({"REGION": regions}, None, "REGIONS"))
        else:
            shares = {f"{SHARE}{i}": row for i, row in enumerate(regions)}
            tables.append(map_table(shares, None, "REGIONS"))
    return tables


def _cost(recipe: Recipe) -> str | dict[str, float]:
    if isinstance(recipe.cost, str):
        return recipe.cost
    terms: dict[str, float] = {}
    for number, (term, factor) in enumerate(recipe.terms.items(), 1):
        name = FUNCTION + name_of(term) if callable(term) else term
        terms[f"{name} ({number})" if name in terms else name] = factor
    return terms


def _compact(values: ArrayLike) -> np.ndarray:
    """As bytes where that loses nothing."""
    values = np.asarray(values)
    small = values.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, values) else values
