"""The shape of a cost around a point, measured by finite differences."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .evaluation import Cost

PROBE = 0.5  # the step, in half-widths of the grid
MAX_RATIO = 64.0  # flatter directions count as this much flatter than the steepest
ROUND = 2.0  # curvatures within this ratio need no turn of the grid


class Bowl(NamedTuple):
    """A quadratic with positive curvatures, in half-widths of the grid."""

    slope: np.ndarray  # along each of `directions`
    curvature: np.ndarray
    directions: np.ndarray  # columns

    def turn(self) -> np.ndarray | None:
        """The change of axes, keeping the volume, that makes the bowl round. None if it is."""
        if self.curvature.max() <= ROUND * self.curvature.min():
            return None
        stretch = np.exp(-0.5 * (np.log(self.curvature) - np.log(self.curvature).mean()))
        return self.directions * stretch @ self.directions.T

    def descent(self, reach: float) -> tuple[np.ndarray, float]:
        """The step to the bottom, cut to the length `reach`, and the fall that it should bring."""
        step = -self.slope / self.curvature
        step *= reach / max(reach, float(step @ step) ** 0.5)
        return self.directions @ step, -float(step @ (self.slope + self.curvature * step / 2))


@cache
def _stencil(variables: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """Steps up and down each axis, then up each pair of axes; and those pairs."""
    up, (i, j) = PROBE * np.eye(variables), np.triu_indices(variables, 1)
    return np.vstack([up, -up, up[i] + up[j]]), (i, j)


def probes(variables: int) -> int:
    """The evaluations that `measure` makes."""
    return len(_stencil(variables)[0])


def measure(cost: Cost, centre: np.ndarray, size: float, value: float) -> Bowl | None:
    """The bowl around `centre`, where the cost is `value`. None if it is flat or not finite."""
    variables = len(centre)
    steps, (i, j) = _stencil(variables)
    costs = cost(centre + size * steps)
    if not (np.isfinite(costs).all() and np.isfinite(value)):
        return None
    rises = costs - value
    up, down = rises[:variables], rises[variables : 2 * variables]
    hessian = np.diag(up + down)
    hessian[j, i] = rises[2 * variables :] - up[i] - up[j]
    curvature, directions = np.linalg.eigh(hessian)
    curvature = np.abs(curvature)
    if curvature.max() <= 1e-13 * abs(value):  # rounding error
        return None
    curvature = np.maximum(curvature, curvature.max() / MAX_RATIO) / PROBE**2
    return Bowl((up - down) @ directions / (2 * PROBE), curvature, directions)
