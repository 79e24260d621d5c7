"""The paper's GA on the bands' own weights: their priors, and the one that depends on the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import ga
from ..errors import InputError, check_count, unknown
from ..sky.instruments import INSTRUMENTS
from ..sky.sky import Sky
from .cells import Problem
from .space import Space

PAPER_RATES = tuple(i / 2000 for i in range(128))  # 0 to 6.35% in steps of 0.05%
TRACER_OUTSIDE_GHZ = (10, 400)  # beyond these, a band is all foreground


@dataclass(frozen=True, kw_only=True)
class PaperGA(ga.Settings):
    """The GA of section 3, as published. It takes the fields of `ga.Settings` too, such as
    p_mut and popsize, and a selection, crossover or mutation of your own.

    decimals: each prior is cut into 2 · 10**decimals steps.
    prior: the range of the weights: a half-range, one for each band, or (low, high) for each band.
    dependent: the band, by name or index, whose weight makes the sum 1.
    trace: keep every population, in `result.trace`.
    """

    name: ClassVar[str] = "paper_ga"
    decimals: int = 7
    prior: ArrayLike | None = None
    dependent: int | str | None = None
    trace: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("decimals", self.decimals, 1, 9)
        if self.prior is not None:
            try:
                object.__setattr__(self, "prior", _frozen(np.array(self.prior, float)))
            except (TypeError, ValueError):
                raise InputError(f"prior must hold numbers, not {self.prior!r}.") from None

    def search(self, problem: Problem, sky: Sky) -> "PaperSearch":
        low, high = _prior_bounds(sky, self.prior)
        # Section 3: the constraint of Eq. 7 fixes one weight, so the GA needs no constraint. Each
        # weight is measured in its prior's width while the fixed ones are picked.
        width = high - low
        free, space = _eliminate(problem.constraints * width, _dependent_band(sky, self.dependent))
        space = Space(space.origin * width, space.axes * width / width[free, None])
        encoding = ga.offset_binary(low[free], high[free], decimals=self.decimals)
        return PaperSearch(ga.on_axes(problem.cost, *space), space, encoding, self)


@dataclass(frozen=True, eq=False)
class PaperSearch:
    """One cell's search. The genes spell the free weights."""

    cost: ga.Cost
    space: Space
    encoding: ga.Encoding
    settings: PaperGA

    def __call__(self, seed: np.random.SeedSequence) -> ga.Outcome:
        """The stream depends on the rate's value, so it is the same in any sweep and alone."""
        rate = round(self.settings.p_mut * 1e12)
        seed = np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, rate))
        outcome = ga.evolve(
            self.cost, self.encoding, self.settings, seed=seed, trace=self.settings.trace
        )
        trace = outcome.trace and replace(outcome.trace, x=self.space.weights(outcome.trace.x))
        return replace(outcome, x=self.space.weights(outcome.x), trace=trace)


def checked_rates(p_mut: Iterable[float] | float) -> list[float]:
    rates = list(p_mut) if isinstance(p_mut, Iterable) else [p_mut]
    if not rates:
        raise InputError("p_mut must hold at least one rate.")
    return [float(ga.Settings(p_mut=rate).p_mut) for rate in rates]


def _frozen(numbers: np.ndarray) -> object:
    """An array as nested tuples, which can be compared and cannot change."""
    return tuple(map(_frozen, numbers)) if numbers.ndim else float(numbers)


def _is_tracer(sky: Sky) -> np.ndarray:
    low, high = TRACER_OUTSIDE_GHZ
    return sky.is_template | (sky.freqs_ghz < low) | (sky.freqs_ghz > high)


def default_prior(sky: Sky) -> np.ndarray:
    """Each weight's half-range: 1 on the paper's bands; otherwise 3, as fewer bands need more.

    A foreground tracer is far brighter than the rest. Its range shrinks in proportion, to the
    nearest power of ten.
    """
    paper = [channel.freq_ghz for channel in INSTRUMENTS["paper"]]
    if len(sky.names) == len(paper) and np.allclose(np.sort(sky.freqs_ghz), paper, rtol=0.1):
        return np.ones(len(paper))
    rms = np.linalg.norm(sky.modes * sky.resolution.window, axis=1)
    quietest = rms[~sky.is_template].min()
    return np.where(_is_tracer(sky), 10 ** np.round(np.log10(3 * quietest / rms)), 3.0)


def _prior_bounds(sky: Sky, prior: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    given, bands = np.array(default_prior(sky) if prior is None else prior, float), len(sky.names)
    if given.shape in ((), (bands,)):
        given = np.multiply.outer(given * np.ones(bands), [-1, 1])
    if given.shape != (bands, 2) or not np.all(
        np.isfinite(given).all() & (given[:, 0] < given[:, 1])
    ):
        raise InputError(
            f"prior must be a positive half-range, one for each of the {bands} bands, or a "
            f"(low, high) pair for each; not {prior!r}."
        )
    return given[:, 0], given[:, 1]


def _dependent_band(sky: Sky, dependent: int | str | None) -> int:
    """By default the paper's choice, the highest frequency, but never a foreground tracer."""
    if dependent is None:
        return int(np.argmax(np.where(_is_tracer(sky), sky.cmb_sed, sky.freqs_ghz)))
    if isinstance(dependent, str):
        if dependent not in sky.names:
            raise unknown("band", dependent, sky.names)
        dependent = sky.names.index(dependent)
    check_count("dependent (a band's index)", dependent, -len(sky.names), len(sky.names) - 1)
    if sky.is_template[dependent]:
        raise InputError("The dependent band must hold the CMB: a template is not in the sum.")
    return dependent % len(sky.names)


def _eliminate(constraints: np.ndarray, dependent: int) -> tuple[np.ndarray, Space]:
    """Solve the constraints for one weight each. Returns the free bands, and the space over them."""
    import scipy.linalg  # slow to import, and the other solvers never need it

    count, bands = constraints.shape
    leverage = constraints / np.linalg.norm(constraints, axis=1)[:, None]
    leverage[:, dependent] *= 2 / np.linalg.norm(leverage[:, dependent])  # to be picked first
    solved = scipy.linalg.qr(leverage, pivoting=True)[2][:count]
    free = np.setdiff1d(np.arange(bands), solved)
    origin, axes = np.zeros(bands), np.eye(bands)[free]
    origin[solved] = np.linalg.solve(constraints[:, solved], np.eye(count)[0])
    axes[:, solved] = -np.linalg.solve(constraints[:, solved], constraints[:, free]).T
    return free, Space(origin, axes)
