"""Other GAs on the paper's problem, each set up for speed.

All have 400 survivors, 5,256 children a generation, 275 genes, uniform crossover, per-gene mutation
and one vectorised cost call a generation. Each uses its own cheapest way to pick parents.
"""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from gailc import algorithm
from gailc.ga import Cost

POPSIZE, CHILDREN, VARIABLES, BITS = 400, 5256, 11, 25
GENES = VARIABLES * BITS
PLACE_VALUES = 1e-7 * 2.0 ** np.arange(BITS)[::-1]
Step = Callable[[], object]  # makes one generation


def _costs(cost: Cost, genes: np.ndarray) -> np.ndarray:
    return cost((genes.reshape(-1, BITS) @ PLACE_VALUES).reshape(-1, VARIABLES) - 1)


def numpy_ga(cost: Cost, p_mut: float) -> Step:
    """`gailc.algorithm`, which is written to be read. It is what a user's own operators run in."""
    encoding = algorithm.offset_binary(-np.ones(VARIABLES), np.ones(VARIABLES))
    settings = algorithm.Settings(p_mut=p_mut, switch=0)
    generations = algorithm.evolve(cost, encoding, settings, np.random.default_rng(0))
    next(generations)  # the first population
    return lambda: next(generations)


def pymoo_ga(cost: Cost, p_mut: float, *, by_fitness: bool = False) -> Step:
    """`by_fitness` keeps pymoo's default, a binary tournament, in place of random parents."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.operators.selection.rnd import RandomSelection

    class Weights(Problem):
        def _evaluate(self, x: np.ndarray, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
            out["F"] = _costs(cost, x)

    algorithm = GA(
        pop_size=POPSIZE,
        n_offsprings=CHILDREN,
        sampling=BinaryRandomSampling(),
        crossover=UniformCrossover(prob=1.0),
        mutation=BitflipMutation(prob=1.0, prob_var=p_mut),
        eliminate_duplicates=False,
        **({} if by_fitness else {"selection": RandomSelection()}),
    )
    algorithm.setup(
        Weights(n_var=GENES, xl=0, xu=1, vtype=bool), termination=("n_gen", 10**6), seed=0
    )
    algorithm.next()  # the first population
    return lambda: algorithm.next()


def deap_ga(cost: Cost, p_mut: float) -> Step:
    from deap import tools

    population = [bytearray(random.choices((0, 1), k=GENES)) for _ in range(POPSIZE)]

    def step() -> None:
        children = [parent.copy() for parent in tools.selRandom(population, CHILDREN)]
        for a, b in zip(children[::2], children[1::2], strict=True):
            tools.cxUniform(a, b, 0.5)
        for child in children:
            tools.mutFlipBit(child, p_mut)
        costs = _costs(cost, np.frombuffer(b"".join(children), np.uint8))
        population[:] = [children[i] for i in np.argsort(costs)[:POPSIZE]]

    return step


def pygad_ga(cost: Cost, p_mut: float) -> tuple[Step, int]:
    """A run also evaluates its first population, so a step is several generations."""
    import pygad

    rng, generations = np.random.default_rng(0), 3
    search = pygad.GA(
        num_generations=generations,
        initial_population=rng.integers(2, size=(CHILDREN, GENES)),
        gene_type=np.int8,
        num_parents_mating=POPSIZE,
        parent_selection_type="sss",
        keep_parents=0,
        keep_elitism=0,
        crossover_type="uniform",
        mutation_type=lambda children, _: children ^ (rng.random(children.shape) < p_mut),
        fitness_func=lambda _, genes, index: 1 / _costs(cost, np.asarray(genes)),
        fitness_batch_size=CHILDREN,
        suppress_warnings=True,
    )
    return search.run, generations


def geneticalpy_ga(cost: Cost, p_mut: float) -> Step:
    from geneticalpy.genetical import PopGenetics

    search = PopGenetics(lambda x: 1 / cost(x), VARIABLES, 7, GENES)
    genes = search.initialize_population(POPSIZE, (-1, 1), return_genotype=True, offset=1)
    state = [genes, 1 / _costs(cost, genes)]

    def step() -> None:
        pool = search.create_mating_pool(*state, CHILDREN // 2)
        state[:] = search.breed(
            pool,
            prob_mut=p_mut,
            prune=True,
            pruning_cutoff=POPSIZE,
            return_fitness=True,
            n_workers=1,
        )

    return step
