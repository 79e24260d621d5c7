"""Parents, from a roulette wheel that can be read in constant time."""

import math
from typing import NamedTuple

import numpy as np

from .jit import compilable, compiled
from .stream import draw

TURN = 2**32  # angles are integers, and this is a full turn
GUIDE_PER_AREA = 8


class Wheel(NamedTuple):
    """Individual i owns the angles below `edges[i]`. `guide[angle >> shift]` is at or before it."""

    edges: np.ndarray
    guide: np.ndarray
    shift: int
    odds: float  # 1 / min p: the spins in which a pointer meets the least area once, on average


@compilable
def make_wheel(areas: np.ndarray) -> Wheel:
    """Lay decreasing areas around the wheel."""
    shift = 32 - math.ceil(math.log2(GUIDE_PER_AREA * len(areas)))
    edges, guide = np.empty(len(areas), np.uint64), np.empty(TURN >> shift, np.uint32)
    return Wheel(edges, guide, shift, _lay(areas, edges, guide, shift))


@compiled
def _lay(areas: np.ndarray, edges: np.ndarray, guide: np.ndarray, shift: int) -> float:
    """Fill in a wheel's `edges` and `guide`, and return its odds."""
    total = 0.0
    for area in areas:
        total += area
    running, slot = 0.0, 0
    for i in range(len(areas)):
        running += areas[i]
        edge = int(running / total * TURN)
        edges[i] = edge
        while slot << shift < edge:
            guide[slot] = i
            slot += 1
    return float(total / areas[-1])


@compiled
def owner(wheel: Wheel, angle: np.int64) -> np.uint64:
    """The individual whose area holds `angle`."""
    edges, guide, shift, _ = wheel
    at = np.uint64(angle)
    i = np.uint64(guide[at >> np.uint64(shift)])
    i += np.uint64(edges[i] <= at)  # nearly always the only step, and so taken without a branch
    while edges[i] <= at:
        i += np.uint64(1)
    return i


@compiled
def select_parents(wheel: Wheel, pairs: int, stream: np.ndarray) -> np.ndarray:
    """Stochastic universal sampling (section 3.1.4, Fig. 2B). Returns indices, shape (2, pairs).

    The wheel is spun once for each pair, and read at two opposite pointers.
    """
    spins = draw(stream, (pairs + 1) // 2).view(np.uint32)
    parents = np.empty((2, pairs), np.uint32)
    for pointer in range(2):
        for pair in range(pairs):
            angle = (np.int64(spins[pair]) + pointer * (TURN // 2)) % TURN
            parents[pointer, pair] = owner(wheel, angle)
    return parents
