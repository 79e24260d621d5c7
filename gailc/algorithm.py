"""GA-ILC in one file: sections 2 and 3 of Nayak & Saha (arXiv:2102.06569), on plain arrays.

    a = matrix_a(alm, theory_cl)  # from the bands' a_ℓm
    exact = closed_form(a)        # SS-ILC
    found = ga_ilc(a)             # by breeding. With many bands a run stalls short of the minimum

Which code runs when. With the paper's own operators, `gailc.clean(sky, solver="paper_ga")` runs this
file's compiled twin in `ga/engine/`. That is far faster, and the tests hold it to the same statistics.
Name any operator, as in `gailc.PaperGA(crossover=one_point)`, and it runs `evolve` below instead. So
to try an edit of this file there, pass `crossover=algorithm.crossover`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

# ---- Section 2: the internal linear combination
#
# Each band holds the same CMB, with foregrounds and noise of its own. So a sum of the bands whose
# weights add up to one (Eqs. 5 and 7) keeps the CMB whole. The best weights leave least of the rest.


def matrix_a(alm: np.ndarray, theory_cl: np.ndarray) -> np.ndarray:
    """Eq. 15: the bands' products, summed over ℓ ≥ 2 and m in units of the CMB's expected power.

    alm: (bands, n), in healpy's order, which lists every ℓ for m = 0, then for m = 1, and so on.
    theory_cl: from ℓ = 0, under the same beam as `alm`.
    """
    alm = np.asarray(alm)
    lmax = math.isqrt(2 * alm.shape[1]) - 1
    m, ell = np.triu_indices(lmax + 1)
    used = ell >= 2
    count = np.where(m[used] == 0, 1, 2)  # each m > 0 stands for -m too
    weighted = alm[:, used] * count / theory_cl[ell[used]]
    return np.real(weighted @ alm[:, used].conj().T)


def reduced_variance(weights: np.ndarray, a: np.ndarray) -> np.ndarray:
    """Eqs. 12 and 18: σ² = wᵀAw of the combined map, for each row of weights."""
    return np.sum(weights @ a * weights, axis=-1)


def closed_form(a: np.ndarray) -> np.ndarray:
    """Eq. 14, SS-ILC: the weights with the least σ², which are in proportion to A† (1, …, 1)."""
    weights = np.linalg.pinv(a, hermitian=True) @ np.ones(len(a))
    return weights / weights.sum()


def with_last_weight(x: np.ndarray) -> np.ndarray:
    """The GA chooses every weight but the last, which makes the sum one. It needs no constraint."""
    return np.concatenate([x, 1 - x.sum(axis=-1, keepdims=True)], axis=-1)


# ---- Section 3.1.1: genes
#
# A gene is True or False. A variable is spelt by a segment of genes, and the segments in a row make
# a chromosome. A population is an array of chromosomes, (individuals, genes).

BINARY, SIGN_MAGNITUDE, GRAY = range(3)


class Encoding(NamedTuple):
    """A variable is `origin + step * k`, where its segment of `bits` genes spells k in `code`.

    The priors are 0 <= k <= `top`, or |k| <= `top` with a sign gene. They bind the first population
    only: later ones may use every pattern of genes, which for the paper's weights span -1 to 2.355.
    """

    origin: np.ndarray
    step: np.ndarray
    top: int
    bits: int
    code: int


def offset_binary(low: ArrayLike, high: ArrayLike, *, decimals: int = 7) -> Encoding:
    """Cut each variable's prior into 2 * 10**decimals steps: on [-1, 1], k = (x + 1) * 10**7."""
    low, high, top = np.array(low, float), np.array(high, float), 2 * 10**decimals
    return Encoding(low, (high - low) / top, top, top.bit_length(), BINARY)


def sign_magnitude(variables: int, bound: float, *, decimals: int = 7) -> Encoding:
    """A sign gene, then |x| * 10**decimals in binary. Each prior is [-bound, bound]."""
    top, step = round(bound * 10**decimals), np.full(variables, 10.0**-decimals)
    return Encoding(np.zeros(variables), step, top, top.bit_length() + 1, SIGN_MAGNITUDE)


def segments(encoding: Encoding, k: np.ndarray) -> np.ndarray:
    """The numbers whose binary digits are the genes that spell k."""
    if encoding.code == SIGN_MAGNITUDE:
        return np.abs(k) + (k < 0) * 2 ** (encoding.bits - 1)
    if encoding.code == GRAY:  # not in the paper: neighbouring k differ in one gene
        return k ^ (k >> 1)
    return k


def encode(encoding: Encoding, k: np.ndarray) -> np.ndarray:
    """A population, from the integers k, (individuals, variables)."""
    place_values = 2 ** np.arange(encoding.bits)[::-1]
    genes = segments(encoding, k)[:, :, None] & place_values > 0
    return genes.reshape(len(k), -1)


def decode(encoding: Encoding, population: np.ndarray) -> np.ndarray:
    """The variables that each chromosome spells, (individuals, variables): its phenotype."""
    genes = population.reshape(len(population), -1, encoding.bits)
    if encoding.code == GRAY:
        genes = np.logical_xor.accumulate(genes, axis=2)
    place_values = 2.0 ** np.arange(encoding.bits)[::-1]
    k = genes @ place_values
    if encoding.code == SIGN_MAGNITUDE:
        k = np.where(genes[:, :, 0], place_values[0] - k, k)
    return encoding.origin + encoding.step * k


# ---- Section 3.1.2: the first population


def first_integers(encoding: Encoding, popsize: int, rng: Generator) -> np.ndarray:
    """Uniform within the priors. Tossing coins, and rejecting what lies outside, gives the same."""
    least = -encoding.top if encoding.code == SIGN_MAGNITUDE else 0
    return rng.integers(least, encoding.top, (popsize, len(encoding.origin)), endpoint=True)


# ---- Sections 3.1.3, 3.1.4 and 3.2: fitness and selection
#
# Each individual owns an area of a roulette wheel. Populations are sorted, so the first is largest.


def fitness_areas(costs: np.ndarray) -> np.ndarray:
    """Eq. 19: the fitness is 1 / cost. Here it is a share of the best individual's."""
    best = least = costs[0]
    if best <= 0:  # unlike σ², a user's cost may be. It is lifted to start at its own spread
        spread = costs[len(costs) // 2] - best
        least = spread if 0 < spread < np.inf else 1.0
    areas = np.ones(len(costs))
    for i in range(len(costs)):
        if costs[i] > best:
            areas[i] = least / (least + (costs[i] - best))
    return areas


def rank_areas(popsize: int) -> np.ndarray:
    """Once all are nearly as fit, areas of 1 / rank keep up the pressure."""
    return 1 / np.arange(1, popsize + 1)


def pool_size(areas: np.ndarray) -> float:
    """N_pairs = ⌈1 / min p⌉: so many spins that even the least fit can expect a turn."""
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.ceil(areas.sum() / areas[-1]))


def selection(areas: np.ndarray, pairs: int, rng: Generator) -> np.ndarray:
    """Fig. 2B: spin the wheel once for each pair, and read it at two opposite pointers.

    Returns the places of the mothers and of the fathers in the population, (2, pairs).
    """
    edges = np.cumsum(areas)
    spins = rng.random(pairs)
    pointers = np.array([spins, (spins + 0.5) % 1])
    return np.searchsorted(edges / edges[-1], pointers, side="right")


# ---- Section 3.1.5: crossover, mutation and survival


def crossover(mothers: np.ndarray, fathers: np.ndarray, rng: Generator) -> np.ndarray:
    """Fig. 2C: a pair swaps each gene on the toss of a coin, and so has two children.

    The parents are (pairs, genes) each, and the children (2 * pairs, genes).
    """
    swap = rng.integers(2, size=mothers.shape, dtype=bool)
    return np.vstack([np.where(swap, fathers, mothers), np.where(swap, mothers, fathers)])


def mutation(children: np.ndarray, p_mut: float, rng: Generator) -> np.ndarray:
    """Fig. 2D: each gene flips with probability P_mut. Nothing else brings back a lost gene."""
    return children ^ (rng.random(children.shape) < p_mut)


def survivors(brood: np.ndarray, costs: np.ndarray, popsize: int) -> tuple[np.ndarray, np.ndarray]:
    """The fittest, best first, and their costs."""
    order = np.argsort(costs)[:popsize]
    return brood[order], costs[order]


# ---- Fig. 1: the loop


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The GA's parameters. The defaults are the paper's (section 5), with its best P_mut.

    We depart from it twice. Its N_pairs counts individuals, but only counting pairs gives its Table 1.
    And it puts no cap on N_pairs. docs/paper.md has these and our other readings.
    """

    p_mut: float = 0.01  # probability that a gene flips
    popsize: int = 400
    generations: int = 400
    switch: int = 20  # generations of selection by fitness, before selection by rank
    pool: Literal["pairs", "individuals"] = "pairs"  # what N_pairs counts
    max_pool: int | None = None  # cap on N_pairs; by default its value under rank selection
    elite: int = 0  # parents that compete with the children; the paper has none


class Generation(NamedTuple):
    """One population, best first."""

    x: np.ndarray  # (individuals, variables)
    costs: np.ndarray
    evaluations: int  # of the cost, so far


def evolve(
    cost: Callable[[np.ndarray], np.ndarray],
    encoding: Encoding,
    settings: Settings,
    rng: Generator,
    selection: Callable[..., np.ndarray] = selection,
    crossover: Callable[..., np.ndarray] = crossover,
    mutation: Callable[..., np.ndarray] = mutation,
) -> Iterator[Generation]:
    """Yield the first population, and then each generation. `cost` gives one number for each row."""
    popsize, elite = settings.popsize, settings.elite
    max_pool = settings.max_pool or pool_size(rank_areas(popsize))

    first = encode(encoding, first_integers(encoding, popsize, rng))
    population, costs = survivors(first, cost(decode(encoding, first)), popsize)
    evaluations = popsize
    yield Generation(decode(encoding, population), costs, evaluations)

    for generation in range(settings.generations):
        areas = fitness_areas(costs) if generation < settings.switch else rank_areas(popsize)
        pool = int(
            min(pool_size(areas), max_pool)
        )  # one dreadful individual would ask for millions
        pairs = {"pairs": pool, "individuals": math.ceil(pool / 2)}[settings.pool]

        mothers, fathers = population[selection(areas, pairs, rng)]
        children = crossover(mothers, fathers, rng)
        children = mutation(children, settings.p_mut, rng)

        # The parents die, but for any elite.
        brood = np.vstack([children, population[:elite]])
        costs = np.append(cost(decode(encoding, children)), costs[:elite])
        population, costs = survivors(brood, costs, popsize)
        evaluations += len(children)
        yield Generation(decode(encoding, population), costs, evaluations)


def ga_ilc(a: np.ndarray, settings: Settings | None = None, seed: int = 0) -> np.ndarray:
    """GA-ILC: the weights of the last generation's fittest, with σ² as the cost and priors of ±1."""

    def cost(x: np.ndarray) -> np.ndarray:
        return reduced_variance(with_last_weight(x), a)

    ones = np.ones(len(a) - 1)
    encoding = offset_binary(-ones, ones)
    for generation in evolve(cost, encoding, settings or Settings(), np.random.default_rng(seed)):
        fittest = generation.x[0]
    return with_last_weight(fittest)
