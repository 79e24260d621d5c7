"""The grid that the global GA's genes refer to, which is laid anew for every generation.

The paper's grid is fixed and fine. This one has only 64 lines along each axis, but it follows the
survivors: it moves to their mean, stretches along the directions in which they did well, and
shrinks when they stop travelling. The rules for that are those of covariance matrix adaptation.
The children come from the paper's own operators.
"""

import math
from statistics import NormalDist

import numpy as np

from .. import algorithm

BITS = 6  # genes a variable, in Gray code, so that neighbouring lines are one flip apart
P_MUT = 0.2
CHILDREN = 2  # for each survivor: the better half live

# The lines crowd towards the centre, so that random genes spell a standard normal number.
LINES = np.array([NormalDist().inv_cdf((k + 0.5) / 2**BITS) for k in range(2**BITS)])
LINES /= LINES.std()
# NEAREST[int(FINE * (z + EDGE))] is the line nearest to z, found faster than by a search.
FINE, EDGE = 256, 3
NEAREST = np.abs(np.arange(0.5, 2 * FINE * EDGE)[:, None] / FINE - EDGE - LINES).argmin(axis=1)


ENCODING = algorithm.Encoding(np.zeros(1), np.ones(1), 2**BITS - 1, BITS, algorithm.GRAY)
GENES = algorithm.encode(ENCODING, np.arange(2**BITS)[:, None])  # of each line
PLACE_VALUES = 2 ** np.arange(BITS, dtype=np.uint8)
SPELT = LINES[np.argsort(GENES @ PLACE_VALUES)]  # the line, by its genes read as a binary number


def breed(
    survivors: np.ndarray, shares: np.ndarray, p_mut: float, rng: np.random.Generator
) -> np.ndarray:
    """The places of the children from those of the survivors, by the paper's own operators.

    shares: each survivor's part of the roulette wheel.
    """
    lines = NEAREST.take((FINE * (survivors + EDGE)).astype(np.intp), mode="clip")
    population = GENES.take(lines, axis=0).reshape(len(survivors), -1)
    mothers, fathers = population[algorithm.selection(shares, len(survivors), rng)]
    children = algorithm.mutation(algorithm.crossover(mothers, fathers, rng), p_mut, rng)
    return SPELT.take(children.reshape(len(children), -1, BITS) @ PLACE_VALUES)


class Grid:
    """The place z on the grid is the point `centre + z @ axes`.

    size: the length of every axis at first.
    popsize: the number of survivors.
    turns: whether the axes may turn and stretch. If not the grid stays round, and shrinks faster.
    """

    def __init__(self, centre: np.ndarray, size: float, popsize: int, turns: bool = True) -> None:
        variables = len(centre)
        self.identity = np.eye(variables)
        self.centre, self.axes, self.turns = centre, size * self.identity, turns
        areas = math.log(popsize + 0.5) - np.log(np.arange(1, popsize + 1))
        self.shares = areas / areas.sum()  # each survivor's say in where the grid goes, by rank
        self.path = np.zeros(variables)  # the centre's recent steps, summed

        # More survivors give better evidence, and more variables leave more to be learnt.
        self.voters = voters = 1 / float(self.shares @ self.shares)
        self.path_rate = (voters + 2) / (variables + voters + 5)
        crowding = max(0, math.sqrt((voters - 1) / (variables + 1)) - 1)
        self.size_rate = self.path_rate / (1 + self.path_rate + 2 * crowding)
        self.trend_rate = 2 / ((variables + 1.3) ** 2 + voters)
        shape_rate = 2 * (voters - 1.75 + 1 / voters) / ((variables + 2) ** 2 + voters)
        self.shape_rate = min(1, shape_rate)

    @property
    def size(self) -> float:
        """The rms length of the axes."""
        return math.sqrt(np.vdot(self.axes, self.axes) / len(self.axes))

    def points(self, places: np.ndarray) -> np.ndarray:
        return self.centre + places @ self.axes

    def follow(self, ranked: np.ndarray) -> np.ndarray:
        """Lay the grid anew, from the places of all the children, best first.

        Returns the places of the survivors on the new grid.
        """
        popsize = len(self.shares)
        step = self.shares @ ranked[:popsize]
        self.centre = self.points(step)
        survivors = ranked[:popsize] - step

        # Only what selection did should count, and not what breeding happened to do.
        offsets = ranked - np.full(len(ranked), 1 / len(ranked)) @ ranked
        offsets /= math.sqrt(np.vdot(offsets, offsets) / offsets.size) or 1
        best, worst = offsets[:popsize], offsets[: -popsize - 1 : -1]
        if self.turns:
            stretch = self._resizing(best) * self._reshaping(best, worst)
            self.axes = stretch @ self.axes
            return survivors @ np.linalg.inv(stretch)
        factor = self._resizing(best) * self._narrowing(best, worst)
        self.axes = factor * self.axes
        return survivors / factor

    def _resizing(self, best: np.ndarray) -> float:
        """Steps that add up call for a larger grid, and steps that cancel for a smaller one."""
        rate = self.path_rate
        step = math.sqrt(rate * (2 - rate) * self.voters) * (self.shares @ best)
        self.path = (1 - rate) * self.path + step
        against_chance = math.sqrt(self.path @ self.path / (len(self.path) - 0.5))
        return math.exp(min(1, self.size_rate * (against_chance - 1)))

    def _reshaping(self, best: np.ndarray, worst: np.ndarray) -> np.ndarray:
        """Stretch towards the best children and along the path; squeeze away from the worst."""
        blame = self.shares / np.maximum(np.vecdot(worst, worst), len(self.path))  # tames outliers
        contrast = (best.T * self.shares) @ best - (worst.T * (blame / blame.sum())) @ worst
        trend = self.path[:, None] * self.path - self.identity
        change = self.shape_rate * contrast + self.trend_rate * trend  # of the log covariance
        root = self.identity + change / 4
        return root @ root  # exp(change / 2), nearly

    def _narrowing(self, best: np.ndarray, worst: np.ndarray) -> float:
        """For a round grid: shrink as far as the best children lie inside the worst."""
        inner, outer = (float(self.shares @ np.vecdot(side, side)) for side in (best, worst))
        return min(max(inner / (outer or 1), 0.25), 2)
