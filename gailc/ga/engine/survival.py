"""Survivors: the least few of many costs, in order.

Random costs defeat the processor's guesses at a comparison sort's branches: NumPy's partition and
argsort, as numba compiles them, would take longer than the rest of a generation.
"""

from typing import NamedTuple

import numpy as np

from .jit import below, compilable, compiled, inlined

DIGITS = 3  # bytes of each cost that the radix sort reads


class Population(NamedTuple):
    """Chromosomes, shape (words, individuals), and their costs."""

    genes: np.ndarray
    costs: np.ndarray


@compiled
def recruit(population: Population, brood: Population) -> None:
    """Replace the whole `population` with the cheapest of the `brood`, best first."""
    order = cheapest(brood.costs, len(population.costs))
    for i in range(len(order)):
        population.costs[i] = brood.costs[order[i]]
    for word in range(len(brood.genes)):
        for i in range(len(order)):
            population.genes[word, i] = brood.genes[word, order[i]]


@compilable
def joined(first: Population, second: Population, count: int) -> Population:
    """All of `first`, and the leading `count` individuals of `second`."""
    words, size = first.genes.shape
    both = Population(np.empty((words, size + count), np.uint64), np.empty(size + count))
    _copy(first, both, np.int64(0), size)  # a bare 0 would be compiled for separately
    _copy(second, both, size, count)
    return both


@compiled
def _copy(source: Population, target: Population, start: int | np.int64, count: int) -> None:
    for i in range(count):
        target.costs[start + i] = source.costs[i]
        for word in range(len(source.genes)):
            target.genes[word, start + i] = source.genes[word, i]


@inlined
def cheapest(costs: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` least costs, in order."""
    cut = _cut(costs, count)
    cheaper = below(costs, cut)
    size = len(cheaper)
    order = np.empty(max(size, count), np.uint32)
    _sort(costs, cheaper, order)
    for i in range(len(costs)):  # a converged population is mostly ties, which need no sorting
        if size >= count:
            break
        order[size] = i
        size += costs[i] == cut
    if size < count:
        raise ValueError("Too few of the costs are numbers.")
    return order[:count]


@inlined
def _cut(costs: np.ndarray, count: int) -> float:
    """A cost that `count` of the costs reach, and few more undercut. Bisects on the costs' values."""
    low, high = -np.inf, np.inf
    for trial in costs:
        if (low < trial) & (trial < high):
            undercut = reached = 0
            for i in range(len(costs)):
                undercut += costs[i] < trial
                reached += costs[i] <= trial
            if reached < count:
                low = trial
            else:
                high = trial
                if undercut <= 1.1 * count:
                    break
    return high


@compiled
def _sort(costs: np.ndarray, chosen: np.ndarray, order: np.ndarray) -> None:
    """Put the `chosen` indices at the front of `order`, sorted by their costs."""
    # A radix sort on the leading bits of each cost's excess over the best, which are in effect its
    # logarithm. Each item holds those bits above its index.
    best = np.inf
    for index in chosen:
        best = min(best, costs[index])
    items, spare = np.empty(len(chosen), np.uint64), np.empty(len(chosen), np.uint64)
    for i in range(len(chosen)):
        bits = np.float64(costs[chosen[i]] - best).view(np.uint64)
        items[i] = bits >> np.uint64(63 - 8 * DIGITS) << np.uint64(32) | np.uint64(chosen[i])
    starts = np.empty(256, np.uint32)
    for digit in range(DIGITS):
        shift, total = np.uint64(32 + 8 * digit), 0
        for byte in range(256):
            starts[byte] = 0
        for item in items:
            starts[np.uint8(item >> shift)] += 1
        for byte in range(256):
            starts[byte], total = total, total + starts[byte]
        for item in items:
            spare[starts[np.uint8(item >> shift)]] = item
            starts[np.uint8(item >> shift)] += 1
        items, spare = spare, items
    # An insertion sort finishes the work, and finds little left to do.
    keys, one = np.empty(len(items)), np.uint64(1)
    for i in range(len(items)):
        index, at = np.uint32(items[i]), np.uint64(i)
        while at and keys[at - one] > costs[index]:
            keys[at], order[at] = keys[at - one], order[at - one]
            at -= one
        keys[at], order[at] = costs[index], index
