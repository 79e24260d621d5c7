"""The weights that obey the constraints, in coordinates that make a quadratic cost a round bowl."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError

# A combination of bands this much fainter than the bands themselves is near the rounding error of a
# float32 map. Fitting it would eat a CMB mode with weights of 1e7 and remove no foreground.
NULL = 1e-6
SAME_SPECTRUM = 1e-10  # constraints this alike are one, but for rounding


class Space(NamedTuple):
    """The weights `origin + x @ axes`."""

    origin: np.ndarray
    axes: np.ndarray

    def weights(self, x: np.ndarray) -> np.ndarray:
        return self.origin + x @ self.axes


def compress(design: np.ndarray) -> np.ndarray:
    """A square R with |w @ R|² = |w @ design|², found without forming the ill-conditioned A."""
    return np.transpose(np.linalg.qr(design.T, mode="r"))


def band_sizes(design: np.ndarray) -> np.ndarray:
    """Each band's own size. An empty band counts as 1."""
    sizes = np.linalg.norm(design, axis=1)
    return np.where(sizes > 0, sizes, 1.0)


def whitened_space(design: np.ndarray, constraints: np.ndarray) -> Space:
    """All w with `constraints @ w = (1, 0, …)`, leaving out directions that change nothing.

    The rows of `axes @ design` are orthonormal. The origin knows nothing of the best weights: it is
    the least-norm solution of the constraints, with each band scaled by its rms.
    """
    # Eq. 7, and any other constraint: one solution, and the directions that leave it a solution.
    origin, free = _solutions(constraints, band_sizes(design))

    # Turn the directions until their maps are orthogonal. `strength` is the size of each map.
    turn, strength, _ = np.linalg.svd(free @ design, full_matrices=False)
    directions = turn.T @ free
    seen = strength > NULL
    axes = directions[seen] / strength[seen, None]
    if seen.all():
        return Space(origin, axes)

    # The pseudoinverse of Eqs. 10 and 14: of the weights that give one map, take the least.
    idle = np.linalg.qr(directions[~seen].T)[0]
    keep = np.eye(len(origin)) - idle @ idle.T
    return Space(origin @ keep, axes @ keep)


def _solutions(constraints: np.ndarray, sizes: np.ndarray) -> Space:
    """Solve the constraints for the bands in units of their sizes, which differ by up to 1e6."""
    scaled = constraints / sizes
    norms = np.linalg.norm(scaled, axis=1)
    left, singular, right = np.linalg.svd(scaled / norms[:, None])
    count = len(constraints)
    if count > len(sizes) or singular[-1] < SAME_SPECTRUM:
        raise InputError(
            f"{len(sizes)} bands cannot keep the CMB and null {count - 1} other spectra that are "
            "this alike. Deproject fewer, none twice, and none that is flat like the CMB."
        )
    # The first `count` rows of `right` span the constraints, and the rest are free of them.
    least_norm = (left[0] / norms[0] / singular) @ right[:count]
    return Space(least_norm / sizes, right[count:] / sizes)


def best_weights(design: np.ndarray, space: Space) -> np.ndarray:
    """The minimum of |w @ design|² over `space`."""
    # Eqs. 10 and 14, w = A†e / eᵀA†e, without inverting A: a least-squares fit of the CMB-free
    # maps `axes @ design` to the origin's map leaves the least variance.
    cmb_free, start = space.axes @ design, space.origin @ design
    x = np.linalg.lstsq(cmb_free.T, -start, rcond=None)[0]
    return space.weights(x)
