"""`algorithm.evolve` on packed genes.

For a quadratic cost the loop is compiled whole. For any other, Python runs it over compiled operators.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ... import algorithm
from ...algorithm import Encoding, Generation, first_integers, fitness_areas, pool_size, rank_areas
from ..costs import Cost, Quadratic
from .jit import compiled
from .packing import pack, unpack
from .product import quadratic_costs
from .screen import Screen, contenders
from .selection import Wheel, make_wheel, select_parents
from .stream import new_stream
from .survival import Population, joined, recruit
from .variation import Flips, crossover, flip_table, mutate

SEGMENTS_PER_CALL = 5_000_000  # bred between looks for Ctrl-C, which compiled code does not heed


class Rules(NamedTuple):
    """`Settings` as the compiled loop reads them."""

    switch: int
    elite: int
    max_pool: int
    pool_counts_pairs: bool
    flips: Flips
    rank_wheel: Wheel


def evolve(
    cost: Cost, encoding: Encoding, settings: algorithm.Settings, rng: Generator, yields_all: bool
) -> Iterator[Generation]:
    """Yield the first population and the last, and between them some generations or all."""
    popsize, last = int(settings.popsize), int(settings.generations)
    by_rank = rank_areas(popsize)
    max_pool = int(settings.max_pool or pool_size(by_rank))
    flips, in_pairs = flip_table(settings.p_mut, 2 * max_pool), settings.pool == "pairs"
    switch, elite = int(settings.switch), int(settings.elite)
    rules = Rules(switch, elite, max_pool, in_pairs, flips, make_wheel(by_rank))

    genes = pack(encoding, first_integers(encoding, popsize, rng))
    population = Population(np.empty_like(genes), np.empty(popsize))
    recruit(population, Population(genes, cost(unpack(encoding, genes))))
    evaluations, stream = popsize, new_stream(rng)

    breed = partial(_generations, cost, None)
    if isinstance(cost, Quadratic):
        breed = partial(
            _compiled_generations, None, Screen.of(cost.factor, encoding, settings.p_mut)
        )
    step = 1 if yields_all else math.ceil(SEGMENTS_PER_CALL / (2 * max_pool * len(encoding.origin)))
    for start in range(0, last, step):
        yield Generation(unpack(encoding, population.genes), population.costs, evaluations)
        evaluations += breed(encoding, population, rules, stream, start, min(start + step, last))
    yield Generation(unpack(encoding, population.genes), population.costs, evaluations)


def _generations(
    cost: Cost | None,
    screen: Any,
    encoding: Encoding,
    population: Population,
    rules: Rules,
    stream: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """The loop of Fig. 1, run on `population` from generation `start` to `stop`.

    It is given either a Python `cost`, or the `screen` of a quadratic one. The other is None.
    Returns the number of children.
    """
    born = 0
    for generation in range(start, stop):
        # 3.1.3 and 3.1.4: parents are chosen by fitness, and later by rank
        by_fitness = generation < rules.switch
        wheel = make_wheel(_fitness_areas(population.costs)) if by_fitness else rules.rank_wheel
        pool = int(min(np.ceil(wheel.odds), rules.max_pool))
        pairs = pool if rules.pool_counts_pairs else (pool + 1) // 2
        parents = select_parents(wheel, pairs, stream)
        # 3.1.5: crossover, mutation, and the survival of the fittest children
        if screen is not None and screen.applies:
            # the same steps as below, cut short for the children that cannot survive
            brood = contenders(screen, encoding, population, parents, rules.flips, stream)
        else:
            children = crossover(population.genes, parents, stream)
            mutate(children, rules.flips, stream)
            if cost is None:
                brood = Population(children, quadratic_costs(screen.tiles, encoding, children))
            else:
                brood = Population(children, cost(unpack(encoding, children)))
        if rules.elite:  # none in the paper
            brood = joined(brood, population, rules.elite)
        recruit(population, brood)
        born += 2 * pairs
    return born


_compiled_generations, _fitness_areas = compiled(_generations), compiled(fitness_areas)
