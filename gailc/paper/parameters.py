"""The parameters of the notebooks and of a sweep. papermill only warns of a wrong one."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .. import ga
from ..errors import MAX_NSIDE, MAX_SEED, MAX_SKIES
from ..io.settings import M, Model, validate

PAPER = ga.Settings()
MAX_RUNS = 10_000
_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"Expected a number, not {value}.")
    return value


Count = Annotated[int, BeforeValidator(_not_a_flag)]
Rate = Annotated[float, BeforeValidator(_not_a_flag)]


def mutation_rates(rates: int, rate_step: float) -> list[float]:
    """0, `rate_step`, 2 `rate_step`, and so on: `rates` of them."""
    return [round(i * rate_step, 12) for i in range(rates)]


class Preset(Model):
    """What every notebook but `instance` accepts. docs/presets.md describes each parameter."""

    name: str = Field("scratch", pattern=r"^\w[\w.-]*$")
    sky: str = "mock"
    foregrounds: Literal["galaxy", "pysm"] = "galaxy"
    skies: Count = Field(24, ge=2, le=MAX_SKIES)
    rates: Count = Field(128, ge=2, le=10_000)
    rate_step: Rate = Field(0.0005, gt=0)
    popsize: Count = PAPER.popsize
    generations: Count = PAPER.generations
    repeats: Count = Field(20, ge=1, le=10_000)
    fine_nside: Count = Field(128, ge=32, le=MAX_NSIDE)
    seed: Count = Field(0, ge=0, le=MAX_SEED)
    scheduler: str | None = None
    pdf: bool = False

    @model_validator(mode="after")
    def _within_the_limits(self) -> Self:
        if mutation_rates(self.rates, self.rate_step)[-1] >= 0.5:
            raise ValueError("rates × rate_step must stay below 0.5. Write 0.05% as 0.0005.")
        if self.fine_nside.bit_count() != 1:
            raise ValueError("fine_nside must be a power of two.")
        ga.Settings(popsize=self.popsize, generations=self.generations)
        return self


def from_notebook(namespace: Mapping[str, Any], model: type[M]) -> M:
    """Check the parameters among a notebook's `globals()`, and any others that papermill set."""
    injected = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    names = [*model.model_fields, *re.findall(r"^(\w+) = ", "".join(injected[-1:]), re.MULTILINE)]
    return validate({name: namespace[name] for name in names if name in namespace}, model)


class Instance(Model):
    """notebooks/instance.ipynb"""

    sky: str = "mock"
    p_mut: Rate = PAPER.p_mut
    seed: Count = Field(0, ge=0, le=MAX_SEED)
    popsize: Count = PAPER.popsize
    generations: Count = PAPER.generations

    @model_validator(mode="after")
    def _within_the_limits(self) -> Self:
        ga.Settings(p_mut=self.p_mut, popsize=self.popsize, generations=self.generations)
        return self


class Sweep(Model):
    """`make sweep`: a run for each combination of these values."""

    sky: str = "mock"
    p_mut: Annotated[list[Rate], _ONE_OR_MORE] = Field(min_length=1)
    seed: Annotated[list[Count], _ONE_OR_MORE] = Field([0], min_length=1)
    popsize: Annotated[list[Count], _ONE_OR_MORE] = Field([PAPER.popsize], min_length=1)
    generations: Annotated[list[Count], _ONE_OR_MORE] = Field([PAPER.generations], min_length=1)

    @model_validator(mode="after")
    def _not_too_large(self) -> Self:
        runs = len(self.p_mut) * len(self.seed) * len(self.popsize) * len(self.generations)
        if runs > MAX_RUNS:
            raise ValueError(
                f"This grid has {runs:,} runs, and a sweep takes {MAX_RUNS:,} notebooks at most. "
                "`gailc.sweep` writes none."
            )
        return self

    def runs(self) -> list[dict[str, Any]]:
        """Each run once, with the rate changing fastest."""
        names = ("popsize", "generations", "seed", "p_mut")
        combinations = dict.fromkeys(product(*(getattr(self, name) for name in names)))
        runs = [{"sky": self.sky, **dict(zip(names, one, strict=True))} for one in combinations]
        return [validate(run, Instance).model_dump() for run in runs]
