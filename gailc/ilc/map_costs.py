"""Costs that are not variances: the built-in ones, and a user's function of the clean sky.

Each becomes a function of a batch of weight vectors.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from .. import ga, harmonics
from ..errors import InputError, unknown
from ..ga.costs import name_of
from ..parallel import check_cancelled
from ..sky.sky import Sky
from .layout import Cell

MapCost = Callable[..., np.ndarray]  # a batch of n clean skies -> n costs
Form = Literal["maps", "whitened", "alm", "cl"]
FORMS = ("maps", "whitened", "alm", "cl")
BATCH_VALUES = 2**16  # clean skies are made this many numbers at a time, to stay in the cache
# name -> coefficients of skewness² and of excess kurtosis²
MOMENT_COSTS = {"skewness": (1.0, 0.0), "kurtosis": (0.0, 1.0), "negentropy": (1 / 12, 1 / 48)}
WHITENED = "whitened_"  # before a name: the same cost of the whitened map
PIXEL_COSTS = tuple(prefix + name for prefix in ("", WHITENED) for name in (*MOMENT_COSTS, "huber"))


@dataclass(frozen=True)
class CostOf:
    """A cost function that asks for the clean sky in a certain form, n trial skies at a time.

    form: what `function` is called with.
        "maps": `function(maps, pixel_weight)`. The maps, (n, pixels), are whole, RING and in µK.
            The weights, (pixels,), sum to 1, and are 0 outside the mask or region.
        "whitened": the same, with each a_ℓm divided by the theory's √C_ℓ, so that a pure CMB has
            a flat spectrum and unit variance.
        "alm": `function(alm)`, complex, in healpy's order, as in `Result.alm`.
        "cl": `function(cl)`, (n, lmax + 1), as in `Result.cl`.
        With a mask or regions, the last two are of the part of the sky that is being fitted.
    function: returns n numbers; lower is better, and +inf rules a sky out.
    """

    form: Form
    function: MapCost

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(
                f"CostOf takes a form and then a function, as in CostOf('cl', my_cost); "
                f"not {self.function!r}."
            )
        if self.form not in FORMS:
            raise unknown("form", self.form, FORMS)

    @property
    def __name__(self) -> str:
        return name_of(self.function)

    def __call__(self, *given: np.ndarray) -> np.ndarray:
        return self.function(*given)


def own_cost(cost: MapCost, sky: Sky, cell: Cell) -> ga.Cost:
    """A user's function, as a function of the weights. Every form but C_ℓ is linear in them."""
    weight = pixel_weights(cell)
    function: ga.Cost
    maps = sky.resolution.to_maps(sky.modes)  # whole, even beyond a footprint
    if not isinstance(cost, CostOf):
        # A plain function cannot weigh pixels, so it sees those that are at least half in the cell.
        function, bands = cost, maps[:, weight >= weight.max() / 2]
    elif cost.form == "alm":
        function, bands = cost, harmonics.to_alm(_modes_in(cell, sky))
    elif cost.form == "cl":
        function, bands = partial(_of_spectra, cost), _modes_in(cell, sky)
    else:
        function = partial(_of_maps, cost, weight)
        bands = whitened_maps(sky) if cost.form == "whitened" else maps
    function = ga.checked(function, name_of(cost), rows="map")
    return partial(in_batches, function, np.ascontiguousarray(bands))


def _of_maps(cost: MapCost, pixel_weight: np.ndarray, maps: np.ndarray) -> np.ndarray:
    read_only = np.broadcast_to(pixel_weight, pixel_weight.shape)
    return cost(maps, read_only)


def _of_spectra(cost: MapCost, modes: np.ndarray) -> np.ndarray:
    return cost(harmonics.spectrum(modes))


def in_batches(cost: ga.Cost, bands: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The cost of each clean sky, `weights @ bands` (Eq. 5)."""
    size = max(8, BATCH_VALUES // bands.shape[1])
    costs = np.empty(len(weights))
    for i in range(0, len(weights), size):
        check_cancelled()
        costs[i : i + size] = cost(weights[i : i + size] @ bands)
    return costs


def pixel_weights(cell: Cell) -> np.ndarray:
    npix = cell.resolution.npix
    return np.full(npix, 1 / npix) if cell.pixel_weight is None else cell.pixel_weight


def whitened_maps(sky: Sky) -> np.ndarray:
    """Each band with its modes in units of the CMB's (Eq. 17), and a pure CMB's variance at 1."""
    scale = np.sqrt(4 * np.pi / len(sky.cmb_sigma))
    return harmonics.synthesise(scale * sky.modes / sky.cmb_sigma, sky.resolution.nside)


def _modes_in(cell: Cell, sky: Sky) -> np.ndarray:
    """The bands' modes within a cell, scaled so that a pure CMB keeps about its full-sky power.

    As for σ², the sky is whitened while it is masked. Otherwise its large scales would leak into
    the small ones, and swamp them.
    """
    if cell.pixel_weight is None:
        return sky.modes
    nside, lmax, npix = sky.resolution.nside, sky.resolution.lmax, sky.resolution.npix
    white = harmonics.synthesise(sky.modes / sky.cmb_sigma, nside)
    masked = white * np.sqrt(npix * cell.pixel_weight)
    return harmonics.adjoint(masked * 4 * np.pi / npix, lmax) * sky.cmb_sigma


def pixel_cost(term: str | MapCost, sky: Sky, cell: Cell) -> ga.Cost:
    """A built-in cost or a user's function, in one cell, as a function of the weights."""
    if not cell.selected.all():
        raise InputError(f"The cost {name_of(term)} cannot be split by multipole. Leave out bins.")
    if callable(term):
        return own_cost(term, sky, cell)
    if term.startswith(WHITENED):
        maps = whitened_maps(sky)
    else:
        maps = sky.resolution.to_maps(sky.modes) / sky.cmb_rms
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


def _mean_huber(pixel_weight: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The mean of x² / 2 where |x| < 1, and of |x| - 1/2 beyond."""
    core = maps.clip(-1, 1)
    maps -= core / 2
    core *= pixel_weight
    return np.einsum("np,np->n", core, maps)  # BLAS would round by its number of threads
