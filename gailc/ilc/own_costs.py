"""A user's own cost function, and the forms of the clean sky that it can ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from .. import ga, harmonics
from ..errors import InputError, unknown
from ..ga.costs import name_of
from ..parallel import check_cancelled
from ..sky.sky import Sky
from .cells import Cell

MapCost = Callable[..., np.ndarray]  # a batch of n clean skies -> n costs
Form = Literal["maps", "whitened", "alm", "cl"]
FORMS = ("maps", "whitened", "alm", "cl")
BATCH_VALUES = 2**16  # clean skies are made this many numbers at a time, to stay in the cache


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
    if not isinstance(cost, CostOf):
        # A plain function cannot weigh pixels, so it sees those that are at least half in the cell.
        function, bands = cost, sky.maps[:, weight >= weight.max() / 2]
    elif cost.form == "alm":
        function, bands = cost, harmonics.to_alm(_modes_in(cell, sky))
    elif cost.form == "cl":
        function, bands = partial(_of_spectra, cost), _modes_in(cell, sky)
    else:
        function = partial(_of_maps, cost, weight)
        bands = whitened_maps(sky) if cost.form == "whitened" else sky.maps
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
