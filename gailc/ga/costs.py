"""The cost (section 3.1.3): any Python function, or a quadratic such as σ² of Eq. 18."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..errors import InputError
from ..parallel import check_cancelled


class Cost(Protocol):
    """A function from vectors, shape (individuals, variables), to one cost each."""

    def __call__(self, x: np.ndarray, /) -> np.ndarray: ...


class Quadratic(NamedTuple):
    """The cost |factor @ (x, 1)|², with `factor` upper triangular."""

    factor: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, offset: np.ndarray) -> "Quadratic":
        """The cost |matrix @ x + offset|², for a matrix of any height."""
        size = matrix.shape[1] + 1
        triangle = np.linalg.qr(np.column_stack([matrix, offset]), mode="r")
        factor = np.zeros((size, size))
        factor[: len(triangle)] = triangle
        return cls(factor)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.square(x @ self.factor[:, :-1].T + self.factor[:, -1]).sum(axis=-1)


def checked(cost: Cost, name: str | None = None, rows: str = "vector") -> Cost:
    """`cost`, made to raise InputError unless it gives one float above -inf for each row.

    Every cost passes this door before it reaches the compiled operators, which cannot sort a NaN.
    The messages call the cost `name`, by default its own, and each row of its argument a `rows`.
    """
    if isinstance(cost, Quadratic):
        if not np.isfinite(cost.factor).all():
            raise InputError("A quadratic cost needs a finite matrix and offset.")
        if np.tril(cost.factor, -1).any():
            raise InputError("A quadratic's factor must be upper triangular. Use Quadratic.of.")
        return cost
    if not callable(cost):
        raise InputError(f"The cost must be a function of a batch of {rows}s, not {cost!r}.")
    return partial(_checked_costs, cost, name or name_of(cost), rows)


def _checked_costs(cost: Cost, name: str, rows: str, x: np.ndarray) -> np.ndarray:
    subject = f"The cost function {name}"
    costs = call_users(subject, cost, x)
    if costs.shape != (len(x),) or costs.dtype.kind not in "fiub":
        raise InputError(
            f"{subject} must return one real number for each {rows}, "
            f"shape ({len(x)},), but gave {costs.dtype} of shape {costs.shape}. Reduce with axis=1."
        )
    if not costs.min() > -np.inf:
        raise InputError(f"{subject} returned NaN or -inf. To rule a {rows} out, return +inf.")
    return np.array(costs, float)


def call_users(subject: str, function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    """Call a user's function. Whatever it raises becomes an InputError about `subject`."""
    check_cancelled()
    try:
        return np.asarray(function(*arguments))
    except (InputError, CancelledError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{subject} raised {error!r} on shape {arguments[0].shape}.") from error


def name_of(function: object) -> str:
    """Of a function or any other callable. A name stands for itself."""
    if isinstance(function, str):
        return function
    return getattr(function, "__name__", type(function).__name__)


def on_axes(cost: Cost, origin: np.ndarray, axes: np.ndarray) -> Cost:
    """The function x -> cost(origin + x @ axes). A quadratic stays a quadratic."""
    if isinstance(cost, Quadratic):
        matrix, offset = cost.factor[:, :-1], cost.factor[:, -1]
        return Quadratic.of(matrix @ axes.T, matrix @ origin + offset)
    return partial(_shifted, cost, origin, axes)


def _shifted(cost: Cost, origin: np.ndarray, axes: np.ndarray, x: np.ndarray) -> np.ndarray:
    return cost(origin + x @ axes)
