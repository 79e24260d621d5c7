"""A GA that converges: short runs of the same engine, each on a grid laid around the best so far.

It differs from the paper's GA in three ways. Segments are Gray-coded, so neighbouring values are
one flip apart. The best parent survives. And between runs the grid is moved, resized and turned so
that the cost looks round on it. Only crossover and mutation move the best individual.
"""

from functools import cache

import numpy as np

from ..errors import check_count
from .encoding import GRAY, Encoding, decode, pack
from .engine import MAX_POPSIZE, Outcome, Settings, run_generations
from .evaluation import Cost, on_axes
from .stream import Seed, new_stream

TOLERANCE = 1e-11  # relative variation of the cost over the grid at which the search stops
NEAR_ZERO = 1e-10  # of the cost at the start: the least value that TOLERANCE is relative to
RESOLUTION = 1e-13  # of the first grid: the finest that is worth searching
MAX_EPOCHS = 400
FLIPS_PER_CHILD = 2
SHRINK, GROW = 1 / 4, 3
EDGE = 0.85  # a best individual this far out means that the grid was too small
PROBE = 0.5  # step, in grid half-widths, at which the curvature is measured
ROUND = 2.0  # curvatures within this ratio need no turn of the grid
MAX_STRETCH = 8.0  # between two axes, in one turn
TRUSTED_EPOCHS = 4  # how long a round grid goes unmeasured


def minimize(
    cost: Cost, start: np.ndarray, radius: float, *, seed: Seed = 0, popsize: int = 4
) -> Outcome:
    """Minimise `cost`, a function of a batch of vectors, from the box `start` ± `radius`.

    The box is only a first guess: the grid follows the best individual out of it. The outcome is
    `converged` if the cost came to vary over the grid by less than TOLERANCE of its value, or the
    grid shrank to RESOLUTION. A larger `popsize` searches more widely, on a finer grid.
    """
    check_count("popsize", popsize, 2, MAX_POPSIZE)
    variables, bits = len(start), min(12, 2 * max(2, int(popsize).bit_length() - 1))
    grid = Encoding(
        -np.ones(variables), np.full(variables, 2.0 ** (1 - bits)), 2**bits - 1, bits, GRAY
    )
    rules = Settings(
        p_mut=min(0.25, FLIPS_PER_CHILD / (variables * bits)),
        popsize=popsize,
        generations=2 * bits + variables // 3,
        switch=0,
        max_pool=popsize * max(4, variables // 2),
        elite=1,
    ).rules()
    rng = np.random.default_rng(seed)
    stream = new_stream(rng)
    centre, axes, size = np.array(start, float), radius * np.eye(variables), 1.0
    evaluations, next_probe = 1, 0
    floor = NEAR_ZERO * float(np.nan_to_num(abs(cost(centre[None])[0]), posinf=0))

    for epoch in range(MAX_EPOCHS):
        local = on_axes(cost, centre, axes)
        if epoch >= next_probe:
            turn, probes = _rounding_turn(local, variables)
            evaluations += probes
            if turn is None:
                next_probe = epoch + TRUSTED_EPOCHS
            else:
                axes = turn @ axes
                local = on_axes(cost, centre, axes)

        integers = rng.integers(2**bits, size=(popsize, variables))
        integers[0] = 2 ** (bits - 1)  # the centre itself
        genes, costs, count, _ = run_generations(local, grid, pack(grid, integers), rules, stream)
        step, best = decode(grid, genes)[0], float(costs[0])
        centre = centre + step @ axes
        evaluations += count

        if np.abs(step).max() > EDGE:
            factor: float = GROW
        else:
            factor, flat = SHRINK, False
            tolerance = TOLERANCE * max(abs(best), floor)
            if costs[-1] - best <= tolerance:  # the survivors agree; do the grid's faces?
                faces = local(_stencil(variables)[: 2 * variables] / PROBE)
                evaluations += len(faces)
                flat = bool(np.all(faces - best <= tolerance))
            if flat or size < RESOLUTION:
                return Outcome(centre, best, evaluations, converged=bool(np.isfinite(best)))
        axes, size = factor * axes, factor * size
        if size > 1 / RESOLUTION:  # the cost falls without bound
            break
    return Outcome(centre, best, evaluations)


@cache
def _stencil(variables: int) -> np.ndarray:
    """Steps up and down each axis, up each pair of axes, and none."""
    up = PROBE * np.eye(variables)
    i, j = np.triu_indices(variables, 1)
    return np.vstack([up, -up, up[i] + up[j], np.zeros(variables)])


def _rounding_turn(cost: Cost, variables: int) -> tuple[np.ndarray | None, int]:
    """A volume-preserving change of axes that evens out the cost's curvature, if it is uneven."""
    values = cost(_stencil(variables))
    if not np.all(np.isfinite(values)):
        return None, len(values)
    up, down, pairs = np.split(values[:-1] - values[-1], [variables, 2 * variables])
    i, j = np.triu_indices(variables, 1)
    hessian = np.diag(up + down)
    hessian[j, i] = pairs - up[i] - up[j]
    curvature, directions = np.linalg.eigh(hessian)
    curvature = np.abs(curvature)
    if curvature.max() <= max(ROUND * curvature.min(), 1e-13 * abs(values[-1])):
        return None, len(values)
    stretch = np.maximum(curvature / curvature.max(), MAX_STRETCH**-2) ** -0.5
    stretch /= np.exp(np.log(stretch).mean())
    return directions * stretch @ directions.T, len(values)
