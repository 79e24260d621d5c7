"""Every choice of a cleaning, apart from the sky: what a `Recipe` holds, and a `Result` keeps."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_SEED, InputError, check_count, log
from ..parallel import cached_property
from ..sky.resolution import Resolution
from ..sky.sky import Inputs, Sky
from .costs import CostSpec, Spectra, Term, describe, spectra_of, terms_of
from .layout import Bin, Layout, as_bins, as_mask, as_regions, shares_of
from .needlets import Needlets
from .paper_ga import PaperGA
from .solvers import Solver, solver_for
from .variances import VARIANCES

SINGLE_SET_LMAX = 32  # the paper's. Beyond it, one set of weights spoils the large scales


@dataclass(frozen=True, eq=False, repr=False)
class Choices:
    """How to clean a sky. `gailc.clean` builds one from its arguments, and the result keeps it.

    cost: a built-in's name, a function of clean maps, or a dict that gives a factor to each of
        several.
    solver: `GA()`, `PaperGA()` or `Analytic()`; or "ga", "paper_ga" or "analytic", their names.
    seed: of the search.
    mask: a RING map at any Nside, 1 where a pixel helps to fit the weights.
    regions: a RING map of labels, or rows of shares. Each region has its own weights.
    bins: (first, last) multipoles of ranges that have their own weights.
    needlets: weights that vary with scale and position: True, False or a `Needlets(...)`. "auto"
        takes them beyond ℓ = 32 for the variances, unless there are bins or the paper's GA.
    deproject: spectra that the weights must null, by name or as vectors in K_CMB.
    restraint: "auto" restrains the weights if a calibration error would cancel the CMB. A number is
        the ε of a fixed penalty ε² · modes · |w|²; 0 gives the exact minimum.
    """

    cost: CostSpec = "reduced_variance"
    solver: Solver | str = "ga"
    _: KW_ONLY
    seed: int = 0
    mask: ArrayLike | None = None
    regions: ArrayLike | None = None
    bins: Sequence[Bin] | None = None
    needlets: Needlets | bool | Literal["auto"] = "auto"
    deproject: Spectra | None = None
    restraint: float | Literal["auto"] = "auto"
    made_on: Inputs | None = None  # the inputs that it was saved with. Not an argument of `clean`

    def __post_init__(self) -> None:
        """Check the choices, and keep copies that the caller cannot change."""
        check_count("seed", self.seed, 0, MAX_SEED)
        keep = partial(object.__setattr__, self)
        terms = terms_of(self.cost)
        keep("cost", next(iter(terms)) if list(terms.values()) == [1] else terms)
        keep("solver", solver_for(self.solver))
        converters = {
            "mask": as_mask,
            "regions": as_regions,
            "bins": as_bins,
            "deproject": spectra_of,
        }
        for name, convert in converters.items():
            if getattr(self, name) is not None:
                keep(name, value := convert(getattr(self, name)))
                if isinstance(value, np.ndarray):
                    value.flags.writeable = False
        if isinstance(self.needlets, np.bool_):
            keep("needlets", bool(self.needlets))
        self._check_needlets()
        is_number = isinstance(self.restraint, Real) and not isinstance(self.restraint, bool)
        if not (0 <= float(self.restraint) < math.inf if is_number else self.restraint == "auto"):
            raise InputError(f"restraint must be 'auto', or zero or more; not {self.restraint!r}.")
        is_split = self.bins is not None or self.regions is not None
        if is_split and getattr(self.solver, "trace", False):
            raise InputError("trace follows one population, so it cannot go with bins or regions.")

    def _check_needlets(self) -> None:
        if not (isinstance(self.needlets, Needlets | bool) or self.needlets == "auto"):
            raise InputError(
                f"needlets must be 'auto', True, False or a gailc.Needlets; not {self.needlets!r}."
            )
        if self.needlets not in ("auto", False) and not self._suits_needlets:
            raise InputError(
                "Needlet weights are solved in closed form, so they need a variance as the cost, and "
                "cannot go with bins or paper_ga. Set needlets=False for a single set of weights."
            )

    @property
    def terms(self) -> dict[Term, float]:
        """The cost's terms and their factors."""
        return terms_of(self.cost)

    @property
    def cost_name(self) -> str:
        return describe(self.terms)

    @property
    def _suits_needlets(self) -> bool:
        is_variance = all(term in VARIANCES for term in self.terms)
        return is_variance and self.bins is None and not isinstance(self.solver, PaperGA)

    def needlets_at(self, lmax: int) -> Needlets | None:
        """The needlets that a sky with this band limit gets, if any."""
        if isinstance(self.needlets, Needlets):
            return self.needlets
        if self.needlets == "auto":
            return Needlets() if lmax > SINGLE_SET_LMAX and self._suits_needlets else None
        return Needlets() if self.needlets else None

    @cached_property
    def _layouts(self) -> dict[Resolution, Layout]:
        return {}

    def layout(self, resolution: Resolution) -> Layout:
        """The bins, regions and mask at one resolution. An ensemble of skies lays them out once."""
        if resolution not in self._layouts:
            regions, mask = self.regions, self.mask
            bins = None if self.bins is None else tuple(self.bins)
            shares = None if regions is None else shares_of(np.asarray(regions), resolution)
            kept = None if mask is None else harmonics.regrade(np.asarray(mask), resolution.nside)
            self._layouts[resolution] = Layout(resolution, bins, shares, kept)
        return self._layouts[resolution]

    def report_other_inputs(self, sky: Sky) -> None:
        """Warn if the recipe was saved with a sky that had other inputs than this one."""
        if self.made_on is None:
            return
        name, known = self.made_on.name, self.made_on.checksums.values()
        if others := [key for key, found in sky.inputs.checksums.items() if found not in known]:
            message = "The recipe was saved with other inputs, those of %r. These differ: %s."
            log.warning(message, name, ", ".join(others))

    def choices(self) -> dict[str, Any]:
        """The arguments of `gailc.clean` that make this recipe."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "made_on"}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Choices):
            return NotImplemented
        pairs = zip(self.choices().values(), other.choices().values(), strict=True)
        return all(np.array_equal(a, b) if _is_map(a) or _is_map(b) else a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash((self.cost_name, self.solver, self.seed))

    def __repr__(self) -> str:
        words = [
            f"{name}=<map of shape {value.shape}>" if _is_map(value) else f"{name}={value!r}"
            for name, value in self.choices().items()
            if value is not None
        ]
        return f"Recipe({', '.join(words)})"


def _is_map(choice: object) -> bool:
    return isinstance(choice, np.ndarray)
