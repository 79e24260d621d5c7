"""What a recipe asks of the weights: the cost's terms, and the constraints."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, unknown
from ..ga.costs import name_of
from ..galaxy import seds
from ..sky.sky import Sky
from .map_costs import PIXEL_COSTS, MapCost
from .variances import VARIANCES

COST_NAMES = (*VARIANCES, *PIXEL_COSTS)

Term = str | MapCost
CostSpec = Term | Mapping[Term, float]
Spectra = str | ArrayLike | Sequence[str | ArrayLike]


class LostFunction:
    """Stands for a user's function that could not be pickled with its result."""

    def __init__(self, function: object) -> None:
        self.__name__ = name_of(function)

    def __call__(self, *arguments: object) -> np.ndarray:
        raise InputError(f"Only the name of {self.__name__} was stored. Give the function again.")


def terms_of(cost: CostSpec) -> dict[Term, float]:
    """A cost as its terms and their positive factors."""
    if not (isinstance(cost, str | Mapping) or callable(cost)):
        raise InputError(
            f"cost must be a name, a function, or a dict of them to factors; not {cost!r}."
        )
    terms = dict(cost) if isinstance(cost, Mapping) else {cost: 1.0}
    for term, factor in terms.items():
        if not callable(term) and term not in COST_NAMES:
            raise unknown("cost", term, COST_NAMES)
        if not (isinstance(factor, Real) and 0 <= float(factor) < math.inf):
            raise InputError(f"The factor of {name_of(term)} must be zero or more, not {factor!r}.")
    if not any(terms.values()):
        raise InputError("The cost needs a term with a positive factor.")
    return {term: float(factor) for term, factor in terms.items() if factor}


def describe(terms: Mapping[Term, float]) -> str:
    return " + ".join((f"{k:g} * " if k != 1 else "") + name_of(term) for term, k in terms.items())


def spectra_of(deproject: Spectra) -> tuple[str | tuple[float, ...], ...]:
    """One spectrum or several, as a tuple of names and vectors."""
    given: Any = deproject
    alone = (
        isinstance(given, str) or not np.iterable(given) or any(isinstance(x, Real) for x in given)
    )
    try:
        return tuple(
            spectrum if isinstance(spectrum, str) else tuple(map(float, np.atleast_1d(spectrum)))
            for spectrum in ([given] if alone else given)
        )
    except (TypeError, ValueError):
        raise InputError(f"deproject takes names, or vectors in K_CMB; not {given!r}.") from None


def constraints_for(sky: Sky, deproject: Spectra | None) -> np.ndarray:
    """Rows such that `constraints @ w = (1, 0, …)`: the CMB's spectrum, then each to be nulled."""
    # Eq. 7: the weights of the bands that hold the CMB sum to one.
    rows = [sky.cmb_sed]
    for spectrum in spectra_of([] if deproject is None else deproject):
        if isinstance(spectrum, str):
            if sky.is_template.any():
                raise InputError(
                    f"How much {spectrum} a template holds is not known. Deproject a vector with a "
                    "value for each band and template, or leave the templates out."
                )
            row = seds.sed(spectrum, sky.freqs_ghz)
        else:
            row = np.array(spectrum)
        if row.shape != rows[0].shape or not np.isfinite(row).all() or not row.any():
            raise InputError(
                f"A spectrum to deproject needs {len(rows[0])} finite values in K_CMB, one a band, "
                f"not all zero; got {spectrum!r}."
            )
        rows.append(row)
    return np.array(rows)
