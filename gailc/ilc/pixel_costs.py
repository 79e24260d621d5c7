"""Costs that are not quadratic in the weights. Each is a function of a batch of weight vectors."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from .. import ga
from ..errors import InputError
from ..ga.costs import name_of
from ..ga.engine.jit import compiled
from ..sky.sky import Sky
from .cells import Cell
from .own_costs import CostOf, MapCost, in_batches, own_cost, pixel_weights, whitened_maps

# name -> coefficients of skewness² and of excess kurtosis²
MOMENT_COSTS = {"skewness": (1.0, 0.0), "kurtosis": (0.0, 1.0), "negentropy": (1 / 12, 1 / 48)}
WHITENED = "whitened_"  # before a name: the same cost of the whitened map
PIXEL_COSTS = tuple(prefix + name for prefix in ("", WHITENED) for name in (*MOMENT_COSTS, "huber"))


def pixel_cost(term: str | MapCost, sky: Sky, cell: Cell) -> ga.Cost:
    """A built-in cost or a user's function, in one cell, as a function of the weights."""
    if not cell.selected.all():
        raise InputError(f"The cost {name_of(term)} cannot be split by multipole. Leave out bins.")
    if callable(term):
        return own_cost(term, sky, cell)
    maps = whitened_maps(sky) if term.startswith(WHITENED) else sky.maps / sky.cmb_rms
    weight = pixel_weights(cell)
    maps, weight = maps[:, weight > 0], weight[weight > 0]
    maps = np.ascontiguousarray(maps - (maps @ weight)[:, None])
    name = term.removeprefix(WHITENED)
    if name == "huber":
        return partial(in_batches, partial(_mean_huber, weight), maps)
    return Moments(maps, weight, name)


def starting_variance(terms: Iterable[str | MapCost]) -> str:
    """The variance whose minimum is the place to start, for a cost that has none among its terms."""
    is_of_plain_maps = [
        term.form == "maps" if isinstance(term, CostOf) else not str(term).startswith(WHITENED)
        for term in terms
    ]
    return "variance" if all(is_of_plain_maps) else "reduced_variance"


def ignores_size(terms: Iterable[str | MapCost]) -> bool:
    """Whether the cost is made of moments alone, which are the same for a map and ten times it."""
    return all(isinstance(t, str) and t.removeprefix(WHITENED) in MOMENT_COSTS for t in terms)


class Moments:
    """a · skewness² + b · kurtosis² of centred maps, from tensors that are summed only once.

    The tensors are taken in an orthonormal basis of the maps. In the bands' own basis the fourth
    powers of the foregrounds would cancel to nothing but rounding error.
    """

    def __init__(self, maps: np.ndarray, pixel_weight: np.ndarray, name: str) -> None:
        self.coefficients = MOMENT_COSTS[name]
        root = np.sqrt(pixel_weight)
        basis, triangle = np.linalg.qr((maps * root).T)
        self.to_basis = triangle.T
        self.pairs = i, j = np.triu_indices(basis.shape[1])
        self.third, self.fourth = np.zeros((len(i), basis.shape[1])), np.zeros((len(i), len(i)))
        for start in range(0, len(root), 1024):
            rows = basis[start : start + 1024].T.copy()
            products = (
                rows[i] * rows[j] * np.where(i == j, 1, 2)[:, None] / root[start : start + 1024]
            )
            self.third += products @ rows.T
            self.fourth += products @ products.T

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        unit = weights @ self.to_basis
        unit /= np.sqrt(np.vecdot(unit, unit))[:, None]
        products = unit[:, self.pairs[0]] * unit[:, self.pairs[1]]
        a, b = self.coefficients
        skewness = np.vecdot(products @ self.third, unit) if a else 0.0
        kurtosis = np.vecdot(products @ self.fourth, products) - 3 if b else 0.0
        return np.asarray(a * skewness**2 + b * kurtosis**2)


@partial(compiled, reorder_sums=True)
def _mean_huber(pixel_weight: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The mean of x² / 2 where |x| < 1, and of |x| - 1/2 beyond."""
    sums = np.zeros(len(maps))
    for i in range(len(maps)):
        total = 0.0
        for pixel in range(len(pixel_weight)):
            size = abs(maps[i, pixel])
            core = size if size < 1 else 1.0
            total += pixel_weight[pixel] * core * (size - core / 2)
        sums[i] = total
    return sums
