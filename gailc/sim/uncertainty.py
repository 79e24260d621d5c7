"""Error bars for a result, from its own recipe run on simulated twins of its sky."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_SEED, MAX_SKIES, InputError, check_count
from ..ilc.regions import as_mask, check_frame
from ..ilc.result import Result
from ..sky.masked import MaskedSpectrum
from ..sky.sky import Sky
from .debiasing import TwinSpectra, debias
from .ensemble import run_ensemble
from .twins import Twins

MAX_KEPT_MODES = 250_000_000  # of all twins together: 2 GB
PURE_SKIES_PER_TWIN = 5  # for the cosmic variance off a mask; they cost far less than twins
Estimator = Callable[[np.ndarray], np.ndarray]  # from a batch of modes to their C_ℓ


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Uncertainty:
    """The errors of a clean map and its spectrum. Spectra are C_ℓ in µK², from ℓ = 0."""

    map: np.ndarray  # the rms error of each pixel of `result.map`, in µK
    cl: np.ndarray  # debiased, and decoupled if there is a mask
    cl_raw: np.ndarray  # the same before debiasing
    cleaning_covariance: np.ndarray  # of `cl` about the spectrum of this sky's own CMB
    cosmic_covariance: np.ndarray  # of that spectrum about the true C_ℓ
    mask: np.ndarray | None  # of the spectra, at the sky's Nside
    cmb_modes: np.ndarray  # (twins, modes): each twin's input CMB
    residual_modes: np.ndarray  # (twins, modes): its clean sky minus that
    label: str  # what was simulated, and what was assumed
    result_modes: np.ndarray  # of the result that these are the errors of

    @property
    def skies(self) -> int:
        return len(self.cmb_modes)

    @property
    def clean_modes(self) -> np.ndarray:
        """(twins, modes): each twin's clean sky."""
        return self.cmb_modes + self.residual_modes

    @property
    def cl_covariance(self) -> np.ndarray:
        """Of `cl` about the true C_ℓ: the cleaning's and the cosmic variance together."""
        return self.cleaning_covariance + self.cosmic_covariance

    @property
    def cl_error(self) -> np.ndarray:
        return np.sqrt(np.diag(self.cl_covariance))

    @property
    def cleaning_error(self) -> np.ndarray:
        return np.sqrt(np.diag(self.cleaning_covariance))

    @property
    def cosmic_error(self) -> np.ndarray:
        return np.sqrt(np.diag(self.cosmic_covariance))

    def __repr__(self) -> str:
        return f"<Uncertainty: {np.sqrt(np.mean(self.map**2)):.3g} µK rms, from {self.label}>"


def uncertainty(
    result: Result,
    skies: int = 200,
    mask: ArrayLike | str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    seed: int = 0,
) -> Uncertainty:
    """Run the result's recipe on twins of its sky, which differ in CMB, noise, Galaxy and gains.

    result: from `gailc.clean`.
    skies: how many twins. An error bar is itself uncertain by about 1 / √skies.
    mask: a RING map at any Nside or a HEALPix file, 1 where the spectrum is measured. By default it
        is the recipe's, and False is the full sky. It does not change the cleaning.
    executor: any `concurrent.futures.Executor`; by default a thread on each core.
    progress: show a bar.
    seed: of the twins.
    """
    if not isinstance(result, Result):
        raise InputError("Expected a Result: make one with gailc.clean.")
    sky, modes = result.sky, len(result.modes)
    check_count("skies", skies, 2, min(MAX_SKIES, max(200, MAX_KEPT_MODES // modes)))
    check_count("seed", seed, 0, MAX_SEED)
    kept = _mask_of(result, mask)
    estimator = harmonics.spectrum if kept is None else MaskedSpectrum(kept, sky).cl
    twins = Twins.of(sky)

    cmb, residual = np.empty((2, skies, modes), np.float32)
    squares, spectra = np.zeros(sky.resolution.npix), []
    ensemble = run_ensemble(
        twins,
        [result.recipe],
        partial(_measure, estimator),
        skies,
        seed=seed,
        executor=executor,
        progress=progress,
        title="Twins",
    )
    with closing(ensemble):
        for index, (twin,) in enumerate(ensemble):
            cmb[index], residual[index] = twin.cmb, twin.residual
            squares += twin.error_map**2
            spectra.append(twin.spectra[:, 2:])

    raw, theory = estimator(result.modes), sky.theory_cl[2:]
    if kept is None:
        cosmic = np.diag(2 * theory**2 / (2 * np.arange(2, len(raw)) + 1))
    else:
        cosmic = _cosmic_covariance(sky, estimator, PURE_SKIES_PER_TWIN * skies, seed)
    found = debias(raw[2:], TwinSpectra(*np.stack(spectra, axis=1)), theory, cosmic)
    return Uncertainty(
        map=np.sqrt(squares / skies),
        cl=np.pad(found.cl, (2, 0)),
        cl_raw=raw,
        cleaning_covariance=np.pad(found.cleaning_covariance, (2, 0)),
        cosmic_covariance=np.pad(found.cosmic_covariance, (2, 0)),
        mask=kept,
        cmb_modes=cmb,
        residual_modes=residual,
        label=f"{skies} simulated twins with varied foregrounds and gains; {twins.noise_note}",
        result_modes=result.modes,
    )


class _Twin(NamedTuple):
    cmb: np.ndarray
    residual: np.ndarray
    error_map: np.ndarray
    spectra: np.ndarray  # in the order of `TwinSpectra`


def _measure(estimator: Estimator, result: Result) -> _Twin:
    cmb = np.asarray(result.sky.cmb_modes)
    residual = result.modes - cmb
    spectra = estimator(np.array([cmb, result.modes, residual]))
    return _Twin(cmb, residual, result.sky.resolution.to_maps(residual), spectra)


def _mask_of(result: Result, mask: ArrayLike | str | os.PathLike[str] | None) -> np.ndarray | None:
    if mask is None:
        return result.layout.mask
    if mask is False:
        return None
    if isinstance(mask, str | os.PathLike):
        from ..io.healpix import read_galactic  # slow to import

        mask = read_galactic(mask)
    check_frame("mask", mask, result.sky)
    return harmonics.regrade(as_mask(mask), result.sky.resolution.nside)


def _cosmic_covariance(sky: Sky, estimator: Estimator, skies: int, seed: int) -> np.ndarray:
    """The covariance of a pure CMB's spectrum, by simulation."""
    rng, sigma = np.random.default_rng(seed), sky.cmb_sigma
    spectra = np.array([estimator(sigma * rng.normal(size=len(sigma))) for _ in range(skies)])
    departures = (spectra - sky.theory_cl)[:, 2:]
    return departures.T @ departures / skies
