"""Crossover, on 64 genes at once, and mutation, at one random number a flip instead of one a gene.

A Poisson number of flips, each at a uniformly random gene, hits every gene independently, a Poisson
number of times with some mean λ. The gene ends up changed if that number is odd, which has
probability (1 - exp(-2λ)) / 2. So λ = -ln(1 - 2 P_mut) / 2 gives exactly the paper's mutation.
"""

import math
from typing import NamedTuple

import numpy as np

from .jit import aligned_words, compiled, inlined
from .stream import draw

MAX_PATCH = 2**10  # words; a 16-bit random number can point at any of their genes


@compiled
def crossover(genes: np.ndarray, parents: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """Swap each gene of a pair on a coin toss (Fig. 2C). Pair i has the children i and pairs + i."""
    pairs = parents.shape[1]
    children = aligned_words(len(genes) * 2 * pairs).reshape(len(genes), 2 * pairs)
    for word in range(len(genes)):
        tosses = draw(stream, pairs)
        for i in range(pairs):
            mother, father = genes[word, parents[0, i]], genes[word, parents[1, i]]
            children[word, i] = inherit(mother, father, tosses[i])
            children[word, np.uint64(pairs + i)] = inherit(father, mother, tosses[i])
    return children


@inlined
def inherit(own: np.uint64, other: np.uint64, tosses: np.uint64) -> np.uint64:
    """One parent's genes, with the other's wherever the toss is a 1."""
    return own ^ ((own ^ other) & tosses)


class Flips(NamedTuple):
    """How many flips are thrown at each patch of so many words, as a cumulative distribution."""

    cumulative: np.ndarray
    patch: int  # a power of two


def flip_table(p_mut: float, children: int) -> Flips:
    """The flips for a mutation rate. The number of children only sets an economical patch size."""
    patch = min(MAX_PATCH, 1 << (children - 1).bit_length())
    mean = -64 * patch * math.log1p(-2 * p_mut) / 2
    if mean == 0:
        return Flips(np.ones(1), patch)
    flips = np.arange(1, mean + 10 * math.sqrt(mean) + 30)
    log_odds = np.concatenate([[0], np.cumsum(math.log(mean) - np.log(flips))])
    cumulative = np.cumsum(np.exp(log_odds - log_odds.max()))
    return Flips(cumulative / cumulative[-1], patch)


@compiled
def mutate(genes: np.ndarray, table: Flips, stream: np.ndarray) -> None:
    """Flip each gene in place, with the probability that `table` was made for."""
    words, (cumulative, size) = genes.reshape(genes.size), table
    if len(cumulative) == 1:  # P_mut = 0
        return
    uniform = draw(stream, (len(words) + size - 1) // size)
    overhang = np.zeros(size, np.uint64)  # stands in for a last patch that is cut short
    whole = len(words) // size
    for i in range(len(uniform)):
        patch = words[i * size :] if i < whole else overhang
        flips = _invert(cumulative, (uniform[i] >> np.uint64(11)) / 2.0**53)
        targets = draw(stream, (flips + 3) // 4).view(np.uint16)
        if size < MAX_PATCH:
            for flip in range(flips):
                targets[flip] &= 64 * size - 1
        for flip in range(flips):
            gene = np.uint64(targets[flip])
            patch[gene >> np.uint64(6)] ^= np.uint64(1) << (gene & np.uint64(63))
    rest = words[whole * size :]
    for i in range(len(rest)):
        rest[i] ^= overhang[i]


@compiled
def _invert(cumulative: np.ndarray, uniform: float) -> int:
    """The first index whose cumulative probability exceeds `uniform`."""
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cumulative[middle] > uniform else (middle + 1, high)
    return low
