"""The results of a Monte Carlo study, their statistics, and their format on disk."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .. import harmonics
from ..errors import InputError
from ..io.atomic import read_arrays, write_text
from ..sky.resolution import Resolution
from ..sky.theory import cosmic_variance

FORMAT = 1
ESTIMATES = ("cmb", "best", "unmutated", "analytic")
ARRAYS = ("weights", "costs", "analytic_weights", "analytic_cost", *ESTIMATES)
Estimate = Literal["cmb", "best", "unmutated", "analytic"]
SkyRecord = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Simulated skies, each cleaned by SS-ILC and by the paper's GA at every rate.

    The last four arrays are modes, (skies, modes): of the input CMB, of the GA's run with the
    least cost, of its run at the lowest rate, and of SS-ILC.
    """

    folder: Path
    settings: dict[str, Any]
    weights: np.ndarray  # (skies, rates, bands)
    costs: np.ndarray  # (skies, rates)
    analytic_weights: np.ndarray  # (skies, bands)
    analytic_cost: np.ndarray  # (skies,)
    cmb: np.ndarray
    best: np.ndarray
    unmutated: np.ndarray
    analytic: np.ndarray

    @classmethod
    def load(cls, folder: str | os.PathLike[str], indices: Sequence[int] | None = None) -> "Study":
        """Open the finished skies of a study, whichever version of gailc ran it."""
        folder = Path(folder).expanduser()
        settings = read_settings(folder)
        paths = sorted(folder.glob("sky_*.npz"))
        if indices is not None:
            paths = [sky_path(folder, index) for index in indices]
        if not paths:
            raise InputError(f"{folder} holds no finished sky.")
        arrays: dict[str, np.ndarray] = {}
        for row, path in enumerate(paths):
            if (record := read_record(path)) is None:
                raise InputError(f"{path} is damaged. Run the study again to replace it.")
            arrays = arrays or {
                name: np.empty((len(paths), *record[name].shape)) for name in ARRAYS
            }
            for name, values in record.items():
                arrays[name][row] = values
        return cls(folder, settings, **arrays)

    @property
    def p_mut(self) -> np.ndarray:
        return np.array(self.settings["p_mut"])

    @property
    def theory_cl(self) -> np.ndarray:
        return np.array(self.settings["theory_cl"])

    @property
    def skies(self) -> int:
        return len(self.costs)

    @property
    def label(self) -> str:
        return f"{self.settings['label']}; {self.skies} skies × {len(self.p_mut)} rates"

    @property
    def gaps(self) -> np.ndarray:
        """How far each run ended above the analytic minimum, as a fraction. (skies, rates)"""
        return self.costs / self.analytic_cost[:, None] - 1

    def cl(self, estimate: Estimate) -> np.ndarray:
        """The spectrum of each sky's map. (skies, ℓ)"""
        return harmonics.spectrum(getattr(self, estimate))

    def residual_maps(self, estimate: Estimate) -> np.ndarray:
        """Clean map minus input CMB, in µK. (skies, pixels)"""
        return Resolution(**self.settings["resolution"]).to_maps(getattr(self, estimate) - self.cmb)

    def mean_residual_cl(self, estimate: Estimate) -> np.ndarray:
        """The spectrum of the mean residual map (Fig. 8)."""
        return harmonics.spectrum((getattr(self, estimate) - self.cmb).mean(axis=0))

    def bias(self, estimate: Estimate, *, paired: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean excess of C_ℓ, and its standard error.

        The paper's test subtracts the theory. The paired test subtracts each sky's own input
        spectrum, which takes cosmic variance out of the error.
        """
        return mean_and_error(self.cl(estimate) - (self.cl("cmb") if paired else self.theory_cl))

    def power_bias(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """The paired bias as a fraction of the theory, averaged over all modes, and its error."""
        theory = self.theory_cl[harmonics.ells(len(self.theory_cl) - 1)]
        return mean_and_error(((getattr(self, estimate) ** 2 - self.cmb**2) / theory).mean(axis=1))

    def cosmic_variance(self) -> np.ndarray:
        """The scatter of C_ℓ between perfect full-sky measurements."""
        return np.sqrt(cosmic_variance(self.theory_cl))

    def __repr__(self) -> str:
        return f"<Study: {self.label}>"


def mean_and_error(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the first axis, and its standard error."""
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def sky_path(folder: Path, index: int) -> Path:
    return folder / f"sky_{index:06d}.npz"


def write_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    write_text(folder / "study.json", json.dumps({"format": FORMAT, **settings}, indent=1))


def read_settings(folder: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads((folder / "study.json").read_text(encoding="utf-8"))
        is_newer = settings["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} holds no readable study.json.") from None
    if is_newer:
        raise InputError(f"{folder} has format {settings['format']}: it needs a newer gailc.")
    return settings


def read_record(path: Path) -> SkyRecord | None:
    """A finished sky, or None if the file is missing or damaged."""
    record = read_arrays(path)
    return record if record.keys() == set(ARRAYS) else None
