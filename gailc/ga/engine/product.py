"""A quadratic cost of a whole population, straight from its genes."""

from typing import Any

import numpy as np

from ...algorithm import Encoding
from .jit import aligned_words, compiled
from .packing import decode_into

BLOCK = 224  # individuals decoded at a time, so that they stay in the first-level cache


def in_tiles(factor: np.ndarray) -> np.ndarray:
    """`factor`, padded with zeros to whole tiles of 4 x 4."""
    return np.pad(np.ascontiguousarray(factor, float), (0, -len(factor) % 4))


@compiled
def quadratic_costs(tiles: np.ndarray, encoding: Encoding, genes: np.ndarray) -> np.ndarray:
    """|tiles @ (x, 1)|² for each individual. Skips the tiles below the diagonal."""
    size = len(tiles)
    # Decoding leaves x's last rows at 1. `rows` holds four rows of the product at a time.
    x, rows = _filled(size * BLOCK, 1.0).reshape(size, BLOCK), _filled(4 * BLOCK, 0.0)
    costs = _filled(genes.shape[1], 0.0)
    for start in range(0, genes.shape[1], BLOCK):
        decode_into(x, encoding, genes, start)
        count = min(BLOCK, genes.shape[1] - start)
        for j in range(0, size, 4):
            a, b = _four(tiles, j, j), _four(tiles, j + 1, j)
            c, d = _four(tiles, j + 2, j), _four(tiles, j + 3, j)
            for i in range(count):  # the tile on the diagonal, which is a triangle
                v = x[j, i], x[j + 1, i], x[j + 2, i], x[j + 3, i]
                rows[i] = a[0] * v[0] + a[1] * v[1] + a[2] * v[2] + a[3] * v[3]
                rows[BLOCK + i] = b[1] * v[1] + b[2] * v[2] + b[3] * v[3]
                rows[2 * BLOCK + i] = c[2] * v[2] + c[3] * v[3]
                rows[3 * BLOCK + i] = d[3] * v[3]
            for k in range(j + 4, size, 4):
                for row in range(0, 4, 2):  # half a tile fits the registers
                    a, b = _four(tiles, j + row, k), _four(tiles, j + row + 1, k)
                    two = rows[row * BLOCK :]
                    for i in range(count):
                        v = x[k, i], x[k + 1, i], x[k + 2, i], x[k + 3, i]
                        two[i] = _add_dot(two[i], a, v)
                        two[BLOCK + i] = _add_dot(two[BLOCK + i], b, v)
            for i in range(count):
                at = np.uint64(start + i)
                v = rows[i], rows[BLOCK + i], rows[2 * BLOCK + i], rows[3 * BLOCK + i]
                costs[at] = _add_dot(costs[at], v, v)
    return costs


@compiled
def _filled(count: int, value: float) -> np.ndarray:
    numbers = aligned_words(count).view(np.float64)
    for i in range(count):
        numbers[i] = value
    return numbers


@compiled
def _four(matrix: np.ndarray, j: int, k: int) -> tuple[float, ...]:
    return matrix[j, k], matrix[j, k + 1], matrix[j, k + 2], matrix[j, k + 3]


@compiled
def _add_dot(total: float, a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
