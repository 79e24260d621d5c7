"""Error bars for a result, from its own recipe run on simulated twins of its sky."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_SEED, MAX_SKIES, InputError, check_count
from ..ilc.calibration import ACCEPTED_LOSS, Domain
from ..ilc.costs import spectra_of
from ..ilc.local_fit import sky_fraction
from ..ilc.regions import as_mask, check_frame
from ..ilc.result import Result
from ..sky.masked import MaskedSpectrum
from ..sky.sky import Sky
from . import tensors
from .debiasing import TwinSpectra, debias, octave_means
from .ensemble import run_ensemble
from .simulator import SimulatedSky, draw_noise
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
    powers: tensors.Powers | None  # of B modes

    def fit_r(self) -> tensors.TensorRatio:
        """The tensor-to-scalar ratio and its error, marginalised over the foregrounds left."""
        if self.powers is None:
            raise InputError('r is fitted to B modes. Clean a sky with field="B".')
        return tensors.fit_r(self.powers)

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
    """Run the result's recipe on twins of its sky, which differ in CMB, noise and Galaxy.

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
    doubt, noise_note = _noise_doubt(result, twins)
    response = result.kept_in(np.ones(sky.resolution.npix) if kept is None else kept**2)

    # Twins have no gain errors, so they are given the sky's own remedy for them.
    nulled = [] if result.gain_errors is None else [result.gain_errors]
    deproject = [*spectra_of(result.recipe.deproject or []), *nulled] or None
    recipe = replace(result.recipe, deproject=deproject, restraint=result.restraint)
    is_cancelled = (
        result.recipe.restraint != "auto" and result.gain_response < 1 - 2 * ACCEPTED_LOSS
    )
    gain = result.gain_response if is_cancelled else 1.0
    own = _Own(result.domain, result.weights, result.transfer, response, gain, estimator)

    cmb, residual = np.empty((2, skies, modes), np.float32)
    squares, spectra = np.zeros(sky.resolution.npix), []
    options: dict[str, Any] = {"seed": seed, "executor": executor, "progress": progress}
    with closing(
        run_ensemble(twins, [recipe], own.measure, skies, title="Twins", **options)
    ) as runs:
        for index, (twin,) in enumerate(runs):
            cmb[index], residual[index] = twin.cmb, twin.residual
            squares += twin.error_map**2
            spectra.append(twin.spectra[:, 2:])
    found = TwinSpectra(*np.stack(spectra, axis=1))

    ell, theory = np.arange(2, sky.resolution.lmax + 1), sky.theory_cl[2:]
    cosmic, fraction = np.diag(2 * theory**2 / (2 * ell + 1)), 1.0
    if kept is not None:
        cosmic = _cosmic_covariance(sky, estimator, PURE_SKIES_PER_TWIN * skies, seed)
        fraction = sky_fraction(kept**2)
    weighted_sum = result.domain.combine(result.weights, sky.modes)
    powers = tensors.Powers(
        measured=(estimator(weighted_sum) / (gain * response) ** 2)[2:],
        noise=found.noise.mean(axis=0),
        noise_doubt=doubt[2:] * found.noise.mean(axis=0),
        foregrounds=found.foregrounds.mean(axis=0),
        theory=theory,
        modes=(2 * ell + 1) * fraction / (1 + 1 / skies),
    )
    debiased = debias(powers.measured, found, powers.noise_doubt, theory, cosmic)
    return Uncertainty(
        map=np.sqrt(squares / skies),
        cl=np.pad(debiased.cl, (2, 0)),
        cl_raw=estimator(result.modes),
        cleaning_covariance=np.pad(debiased.cleaning_covariance, (2, 0)),
        cosmic_covariance=np.pad(debiased.cosmic_covariance, (2, 0)),
        mask=kept,
        cmb_modes=cmb,
        residual_modes=residual,
        label=f"{skies} simulated twins with varied foregrounds; {noise_note}",
        result_modes=result.modes,
        powers=powers if sky.field == "B" else None,
    )


class _Twin(NamedTuple):
    cmb: np.ndarray
    residual: np.ndarray
    error_map: np.ndarray
    spectra: np.ndarray  # in the order of `TwinSpectra`


class _Own(NamedTuple):
    """What a twin takes from the sky's own cleaning."""

    domain: Domain
    weights: Any
    transfer: np.ndarray  # what the map was divided by
    response: np.ndarray  # what its spectrum's amplitude is divided by
    gain: float  # the share of the CMB that gain errors leave
    estimator: Estimator

    def measure(self, twin: Result) -> _Twin:
        """Its foregrounds go through its own weights, and its noise through the sky's."""
        sky, ells = cast(SimulatedSky, twin.sky), twin.sky.resolution.ells
        cmb, noise = sky.cmb_modes, self.domain.combine(self.weights, sky.noise_modes)
        foregrounds = twin.domain.combine(twin.weights, sky.foreground_modes)
        residual = (self.gain - 1) * cmb + noise + foregrounds / self.transfer[ells]
        noise, foregrounds = noise / self.gain, foregrounds / self.response[ells] / self.gain
        parts = [cmb, noise, foregrounds, noise + foregrounds, cmb + noise + foregrounds]
        return _Twin(
            cmb, residual, sky.resolution.to_maps(residual), self.estimator(np.array(parts))
        )


def _noise_doubt(result: Result, twins: Twins) -> tuple[np.ndarray, str]:
    """The error of the twins' noise power as a share of it, and a note of where it came from."""
    sky, factor = result.sky, twins.noise_factor * np.ones(len(result.cl))
    noise = result.domain.combine(result.weights, draw_noise(twins.blank, np.random.default_rng(0)))
    doubt = np.abs(1 - 1 / factor) / 2  # the bands need not all be off by the factor that was seen
    note = f"noise power measured as {factor.min():.2g} to {factor.max():.2g} times that stated"
    if sky.noise_cl is None:
        doubt, note = doubt + 1, "no noise given, so the same white noise in every band"
    elif not doubt.any():
        return doubt, "noise as stated"

    # It matters if it is as much as half of the cosmic variance, in any octave of ℓ.
    means, ell = octave_means(len(doubt) - 2), np.arange(2, len(doubt))
    share = means @ ((doubt * harmonics.spectrum(noise))[2:] / sky.theory_cl[2:])
    if np.any(share > np.sqrt(means**2 @ (2 / (2 * ell + 1))) / 2):
        if sky.noise_cl is None:
            raise InputError(
                "The noise matters to this spectrum, and the bands cannot show it well enough. Give "
                "each band its depth_uk_arcmin or, if its noise is not white, its noise_cl."
            )
        logging.getLogger("gailc").warning(
            "Errors are wider for the %s. Give each band's noise_cl.", note
        )
    return doubt, note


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
