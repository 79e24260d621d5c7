"""The paper's GA for any function: its settings are checked, and `algorithm` or its twin is run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from .. import algorithm
from ..algorithm import Encoding
from ..errors import InputError, check_count, unknown
from ..parallel import check_cancelled
from .costs import Cost, Quadratic, call_users, checked, name_of

Seed = int | Sequence[int] | np.random.SeedSequence
Operator = Callable[..., np.ndarray]
OPERATORS = ("selection", "crossover", "mutation")
MAX_BITS = 31  # genes of a variable, as the engine packs them
MAX_POPSIZE = 20_000
MAX_GENERATIONS = 100_000
MAX_POOL = 1_000_000
MAX_TRACED = 5_000_000  # individuals
MAX_TRACED_NUMBERS = 100_000_000  # individuals times variables


@dataclass(frozen=True, kw_only=True)
class Settings(algorithm.Settings):
    """`algorithm.Settings`, checked, and any operators of your own.

    selection, crossover, mutation: each takes the place of that function of `gailc.algorithm`, and
        has its arguments. Naming any one runs that file's plain loop, and not the compiled one.
    """

    selection: Operator | None = field(default=None, repr=False)
    crossover: Operator | None = field(default=None, repr=False)
    mutation: Operator | None = field(default=None, repr=False)

    @property
    def operators(self) -> dict[str, Operator]:
        """Those that were given."""
        return {kind: given for kind in OPERATORS if (given := getattr(self, kind)) is not None}

    def __post_init__(self) -> None:
        if isinstance(self.p_mut, bool) or not (
            isinstance(self.p_mut, Real) and 0 <= float(self.p_mut) < 0.5
        ):
            raise InputError(
                f"p_mut is a probability per gene, at least 0 and below 0.5, not {self.p_mut!r}. "
                "Write 1% as 0.01."
            )
        check_count("popsize", self.popsize, 2, MAX_POPSIZE)
        check_count("generations", self.generations, 1, MAX_GENERATIONS)
        check_count("switch", self.switch, 0, MAX_GENERATIONS)
        check_count("elite", self.elite, 0, self.popsize - 1)
        if self.max_pool is not None:
            check_count("max_pool", self.max_pool, self.popsize, MAX_POOL)
        if self.pool not in ("pairs", "individuals"):
            raise unknown("pool", self.pool, ("pairs", "individuals"))
        for kind, operator in self.operators.items():
            if not callable(operator):
                raise InputError(f"{kind} must be a function, like gailc.algorithm.{kind}.")


@dataclass(frozen=True, eq=False)
class Trace:
    """Every population of a run, the first included, each sorted best first."""

    costs: np.ndarray  # (generations + 1, popsize)
    x: np.ndarray  # (generations + 1, popsize, variables)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The fittest individual of the last generation."""

    x: np.ndarray
    cost: float
    evaluations: int
    converged: bool = False  # only `minimize` has a stopping rule to meet
    trace: Trace | None = None
    reason: str = ""  # why the search stopped
    rivals: np.ndarray | None = None  # (searches, variables): where independent searches ended


def evolve(
    cost: Cost, encoding: Encoding, settings: Settings, *, seed: Seed = 0, trace: bool = False
) -> Outcome:
    """Minimise `cost` with the paper's GA.

    cost: a function from vectors, shape (individuals, variables), to one cost each. It may return
        +inf to rule a vector out. A `Quadratic` is faster, as it runs in compiled code.
    encoding: each variable's genes and prior, from `offset_binary` or `sign_magnitude`.
    settings: the size of the population, the mutation rate and so on.
    seed: decides every random choice.
    trace: keep every generation, in the outcome's `trace`. That does not change the run.
    """
    from .engine import loop  # numba is slow to import

    cost, rng, variables = checked(cost), np.random.default_rng(seed), len(encoding.origin)
    if encoding.bits > MAX_BITS:
        raise InputError(f"A variable has at most {MAX_BITS} genes. Ask for fewer decimals.")
    if not np.all(np.isfinite(encoding.step) & (encoding.step > 0)):
        raise InputError("Each prior needs finite bounds with low < high.")
    if isinstance(cost, Quadratic) and cost.factor.shape != (variables + 1, variables + 1):
        raise InputError(
            f"The encoding has {variables} variables, but the quadratic's factor has the shape "
            f"{cost.factor.shape}. Give Quadratic.of a matrix with one column a variable."
        )

    history = _empty_trace(settings, variables) if trace else None
    if own := {kind: partial(_operate, kind, given) for kind, given in settings.operators.items()}:
        generations = algorithm.evolve(cost, encoding, settings, rng, **own)
    else:
        generations = loop.evolve(cost, encoding, settings, rng, yields_all=trace)
    for number, last in enumerate(generations):
        check_cancelled()
        if history:
            history.x[number], history.costs[number] = last.x, last.costs
    best, reason = last.x[0].copy(), f"ran all {settings.generations} generations"
    return Outcome(best, float(last.costs[0]), last.evaluations, trace=history, reason=reason)


def _operate(kind: str, operator: Operator, first: np.ndarray, *others: Any) -> np.ndarray:
    """Call a user's operator, and refuse a result that the paper's own could not have given."""
    if kind == "selection":
        shape, top = (2, others[0]), len(first) - 1
    else:
        shape, top = (len(first) * (2 if kind == "crossover" else 1), first.shape[1]), 1
    subject = f"The {kind} {name_of(operator)}"
    found = call_users(subject, operator, first, *others)
    is_right = found.shape == shape and found.dtype.kind in ("iu" if kind == "selection" else "biu")
    if not (is_right and 0 <= found.min() <= found.max() <= top):
        wanted = f"whole numbers from 0 to {top}" if kind == "selection" else "True and False"
        gave = (
            f"{found.min()} to {found.max()}"
            if is_right
            else f"{found.dtype} of shape {found.shape}"
        )
        raise InputError(
            f"{subject} must return an array of {wanted} with the shape {shape}, as "
            f"gailc.algorithm.{kind} does. It gave {gave}."
        )
    return found if kind == "selection" else found.astype(bool, copy=False)


def _empty_trace(settings: Settings, variables: int) -> Trace:
    shape = settings.generations + 1, settings.popsize
    most = min(MAX_TRACED, MAX_TRACED_NUMBERS // variables)
    if math.prod(shape) > most:
        raise InputError(
            f"A trace of {variables} variables holds at most {most:,} individuals. "
            "Lower popsize or generations."
        )
    return Trace(np.empty(shape), np.empty((*shape, variables)))
