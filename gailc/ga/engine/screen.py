"""Breeding for a quadratic cost, which does not finish the children that cannot survive.

With the paper's settings 400 of 5,256 children survive, and most of the rest have left the cost's
narrow valley. The leading genes show that. So those are crossed and mutated first, and give a lower
bound on each child's cost. Only a child whose bound is low enough gets its other genes, and a cost.
Genes are tossed for and flipped independently, so the survivors are distributed as if all had.
"""

from typing import NamedTuple

import numpy as np

from ...algorithm import BINARY, Encoding
from .jit import below, compiled, inlined
from .packing import HEAD, HEADS_PER_WORD
from .product import in_tiles, quadratic_costs
from .stream import draw_rows
from .survival import Population, joined
from .variation import Flips, crossover, inherit, mutate

HEAD_MASK = 2**HEAD - 1
# Short of either of these, so many children pass the screen that it saves less than it costs.
LEAST_FLIPS = 0.9  # expected in a child's heads
LEAST_STIFFNESS = 1 / 3  # the stiffest direction's share of the curvature


class Screen(NamedTuple):
    """A quadratic, which is at least `least + max(|unit * slopes · heads + offset| - slack, 0)²`."""

    tiles: np.ndarray  # for `quadratic_costs`
    applies: bool  # whether the bound holds for this encoding, and is worth finding
    least: float
    slopes: np.ndarray  # integers, (words of heads, heads in a word)
    unit: float
    offset: float
    slack: float

    @classmethod
    def of(cls, factor: np.ndarray, encoding: Encoding, p_mut: float) -> "Screen":
        """The screen for the cost |factor @ (x, 1)|², with `factor` upper triangular."""
        # The cost is least + |matrix @ k + shift|² in the segments' integers k. A vector is at least
        # as long as its component along any direction, and the stiffest direction tells most.
        matrix = factor[:-1, :-1] * encoding.step
        shift = factor[:-1, :-1] @ encoding.origin + factor[:-1, -1]
        directions, stiffness, _ = np.linalg.svd(matrix)
        applies = (
            encoding.code == BINARY
            and encoding.bits >= HEAD
            and p_mut * HEAD * len(matrix) >= LEAST_FLIPS
            and stiffness[0] ** 2 >= LEAST_STIFFNESS * np.sum(stiffness**2)
        )
        # Whatever the tail, k is span * (head + 1/2) to within span / 2.
        span = 2.0 ** (encoding.bits - HEAD)
        slopes = span * directions[:, 0] @ matrix
        offset = float(directions[:, 0] @ shift + slopes.sum() / 2)
        slack = float(np.abs(slopes).sum() / 2)
        # Rounded to whole units, the slopes give a sum that fits 32 bits, for a little more slack.
        unit = float(np.abs(slopes).sum()) * 2.0 ** (HEAD - 30) or 1.0
        whole = np.rint(slopes / unit).astype(np.int32)
        slack += float(np.abs(slopes - unit * whole).sum()) * HEAD_MASK
        whole = np.pad(whole, (0, -len(whole) % HEADS_PER_WORD)).reshape(-1, HEADS_PER_WORD)
        least = float(factor[-1, -1] ** 2)
        return cls(in_tiles(factor), bool(applies), least, whole, unit, offset, slack)


@compiled
def lower_bounds(screen: Screen, genes: np.ndarray) -> np.ndarray:
    """For each individual, a cost that it reaches or exceeds whatever the tails of its segments."""
    halves, sums = genes.view(np.uint32), np.zeros(genes.shape[1], np.int32)
    for word in range(len(screen.slopes)):
        s = screen.slopes[word]
        first, second = (s[0], s[1], s[2]), (s[3], s[4], s[5])
        for i in range(len(sums)):
            low, high = halves[word, 2 * i], halves[word, 2 * i + 1]
            sums[i] += _dot(first, low) + _dot(second, high)
    bounds = np.empty(len(sums))
    for i in range(len(sums)):
        distance = abs(screen.unit * sums[i] + screen.offset) - screen.slack
        bounds[i] = screen.least + (distance * distance if distance > 0 else 0.0)
    return bounds


@inlined
def _dot(slopes: tuple[int, int, int], half: int) -> int:
    """The three heads in half a word, times their slopes."""
    heads = half & HEAD_MASK, half >> HEAD & HEAD_MASK, half >> 2 * HEAD & HEAD_MASK
    return slopes[0] * heads[0] + slopes[1] * heads[1] + slopes[2] * heads[2]


@inlined
def contenders(
    screen: Screen,
    encoding: Encoding,
    population: Population,
    parents: np.ndarray,
    flips: Flips,
    stream: np.ndarray,
) -> Population:
    """Some of the children of `parents`, with their costs. All that will survive are among them."""
    split, words = len(screen.slopes), len(population.genes)
    heads = crossover(population.genes[:split], parents, stream)
    mutate(heads, flips, stream)
    bounds = lower_bounds(screen, heads)
    tosses = draw_rows(stream, words - split, parents.shape[1])  # which a pair's children share

    # The dearest survivor will probably cost about as much as the dearest parent.
    excess = population.costs[-1] - screen.least
    found = Population(np.empty((words, 0), np.uint64), np.empty(0))
    for limit in (screen.least + 1.4 * excess, screen.least + 4 * excess, np.inf):
        admitted = below(bounds, limit)
        genes = _with_tails(heads, admitted, population.genes, parents, tosses)
        mutate(genes[split:], flips, stream)
        batch = Population(genes, quadratic_costs(screen.tiles, encoding, genes))
        found = joined(found, batch, len(admitted)) if len(found.costs) else batch
        cheap = 0
        for i in range(len(found.costs)):
            cheap += found.costs[i] < limit
        if cheap >= len(population.costs):  # they all beat every child that was left out
            break
        for child in admitted:
            bounds[child] = np.nan  # which no limit admits again
    return found


@compiled
def _with_tails(
    heads: np.ndarray,
    children: np.ndarray,
    genes: np.ndarray,
    parents: np.ndarray,
    tosses: np.ndarray,
) -> np.ndarray:
    """Whole chromosomes for some of the children whose `heads` came from `crossover`."""
    split, pairs = len(heads), np.uint64(parents.shape[1])
    whole = np.empty((len(genes), len(children)), np.uint64)
    for word in range(split):
        for i in range(len(children)):
            whole[word, i] = heads[word, children[i]]
    for word in range(split, len(genes)):
        row, toss = genes[word], tosses[word - split]
        for i in range(len(children)):
            side = np.uint64(children[i] >= pairs)
            pair = children[i] - side * pairs
            own, other = parents[side, pair], parents[side ^ np.uint64(1), pair]
            whole[word, i] = inherit(row[own], row[other], toss[pair])
    return whole
