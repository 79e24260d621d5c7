"""Section 3 of the paper, word for word and slowly. It shares no code with the engine."""

import math

import numpy as np


def literal_ga(cost, variables, *, decimals, popsize, generations, switch, p_mut, seed):
    """The sorted costs of every generation, for offset-binary genes and priors of [-1, 1]."""
    rng = np.random.default_rng(seed)
    bits = math.ceil(math.log2(2 * 10**decimals + 1))

    def phenotype(chromosome):
        segments = chromosome.reshape(variables, bits)
        return segments @ 2 ** np.arange(bits - 1, -1, -1) / 10**decimals - 1

    def fittest(chromosomes):
        costs = cost(np.array([phenotype(chromosome) for chromosome in chromosomes]))
        order = np.argsort(costs)[:popsize]
        return [chromosomes[i] for i in order], costs[order]

    population = []
    while len(population) < popsize:
        chromosome = rng.random(variables * bits) < 0.5
        if np.all(phenotype(chromosome) <= 1):
            population.append(chromosome)
    population, costs = fittest(population)
    history, by_rank = [costs], 1 / np.arange(1, popsize + 1)
    for generation in range(generations):
        areas = 1 / costs if generation < switch else by_rank
        pairs = math.ceil(min(areas.sum() / areas.min(), by_rank.sum() / by_rank.min()))
        wheel, children = np.cumsum(areas / areas.sum()), []
        for _ in range(pairs):
            spin = rng.random()
            mother, father = (population[np.sum(wheel <= at)] for at in (spin, (spin + 0.5) % 1))
            swap = rng.random(len(mother)) < 0.5
            for child in (np.where(swap, father, mother), np.where(swap, mother, father)):
                children.append(child ^ (rng.random(len(child)) < p_mut))
        population, costs = fittest(children)
        history.append(costs)
    return np.array(history)
