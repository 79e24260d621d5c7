"""Error bars for a result, from its own recipe run on simulated twins of its sky."""

import os
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_SEED, MAX_SKIES, InputError, check_count, log
from ..ilc.calibration import PRECISION, Domain
from ..ilc.costs import spectra_of
from ..ilc.layout import as_mask, check_frame
from ..ilc.probe import probed_pixels
from ..ilc.recipe import Recipe, Result
from ..ilc.transfer import transfer
from ..ilc.variances import VARIANCES
from ..io.recipes import with_maps
from ..sky.masked import MaskedSpectrum
from ..sky.theory import cosmic_variance
from . import debiasing
from .debiasing import Powers
from .ensemble import run_ensemble
from .simulator import SimulatedSky, draw_noise
from .twins import Twins

MAX_KEPT_MODES = 250_000_000  # of all twins together: 2 GB kept, and 5 GB for a moment
REPEATS = 6  # of the response's measurement, whose error is then small beside the twins' scatter
PURE_SKIES_PER_TWIN = 5  # for the cosmic variance off a mask; they cost far less than twins
CANCELLED = 0.97  # a lower response is no chance loss, but the work of gain errors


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
    residual_modes: np.ndarray  # (twins, modes): its error, from noise and foregrounds
    label: str  # what was simulated, and what was assumed
    result_modes: np.ndarray  # of the result that these are the errors of
    field: str
    powers: Powers  # what `cl` was made from

    def fit_r(self) -> debiasing.TensorRatio:
        """The tensor-to-scalar ratio and its error, marginalised over the foregrounds left."""
        if self.field != "B":
            raise InputError('r is fitted to B modes. Clean a sky with field="B".')
        fraction = harmonics.sky_fraction(None if self.mask is None else self.mask**2)
        return debiasing.fit_r(self.powers, fraction / (1 + 1 / self.skies))  # as the twins are few

    @property
    def skies(self) -> int:
        return len(self.cmb_modes)

    @property
    def clean_modes(self) -> np.ndarray:
        """(twins, modes): each twin's CMB plus its error."""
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
        rms = np.sqrt(np.mean(self.map**2, where=self.map >= 0))
        return f"<Uncertainty: {rms:.3g} µK rms, from {self.label}>"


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
        is the recipe's, and False is all of the sky or footprint. It does not change the cleaning.
    executor: any `concurrent.futures.Executor`; by default a thread on each core.
    progress: show a bar.
    seed: of the twins.
    """
    if not isinstance(result, Result):
        raise InputError("Expected a Result: make one with gailc.clean.")
    sky = result.sky
    check_count("skies", skies, 2, min(MAX_SKIES, max(200, MAX_KEPT_MODES // len(result.modes))))
    check_count("seed", seed, 0, MAX_SEED)
    given = _mask_of(result, mask)
    masked = None if given is None and sky.within() is None else MaskedSpectrum(given, sky)
    kept, estimator = (masked.mask, masked.cl) if masked else (None, harmonics.spectrum)
    twins = Twins.of(sky)
    sample = draw_noise(twins.blank, np.random.default_rng(0))  # no twin's weights are fitted to it
    # The same filters, which transform the sample once for all twins
    on_sample = result.domain.on(replace(result.domain.parts[0].sky, modes=sample))
    own_sample = on_sample.combine(result.weights, sample)
    noise_doubt, noise_note = _noise_doubt(result, twins, own_sample)
    options: dict[str, Any] = {"seed": seed, "executor": executor, "progress": progress}
    measure = partial(_measure, on_sample, result.weights, sample)
    runs = run_ensemble(twins, [_twins_recipe(result)], measure, skies, title="Twins", **options)
    parts, sizes = np.empty((3, skies, len(result.modes)), np.float32), np.empty((skies, 2))
    for i, (twin,) in enumerate(runs):
        parts[:, i], sizes[i] = twin
    cmb, noise, foregrounds = parts
    doubts = debiasing.match(foregrounds, sizes, _power(own_sample, result), sky.field)

    # The spectrum is the weighted sum's, with what gain errors and chance took divided out.
    has_lost_cmb = result.recipe.restraint != "auto" and result.gain_response < CANCELLED
    gain, ells = result.gain_response if has_lost_cmb else 1.0, sky.resolution.ells
    where = np.ones(sky.resolution.npix) if kept is None else kept**2
    response = gain * transfer(result.domain, result.restraint, where, REPEATS)
    measured = estimator(result.domain.combine(result.weights, sky.modes)) / response**2
    spectra, residual = [], np.empty_like(cmb)
    for i in range(skies):  # one at a time, for they are large
        # The noise was not fitted, so it lost nothing to chance that could be given back.
        c, n, f = sky.cut(cmb[i]), noise[i] / gain, foregrounds[i] / response[ells]
        spectra.append(estimator(np.array([n, f, c, n + f, c + n + f]))[:, 2:])
        residual[i] = gain * c - cmb[i] + noise[i] + foregrounds[i] / result.transfer[ells]

    means = np.mean(spectra, axis=0)
    powers = Powers(measured[2:], means[0], means[1], noise_doubt[2:], doubts, sky.theory_cl[2:])
    scatter = debiasing.scatter_of(np.array(spectra)[:, :2])
    powers = powers._replace(scatter=scatter, window=masked.window if masked else None)
    cosmic = np.diag(cosmic_variance(sky.theory_cl)[2:])
    if kept is not None:  # then it comes from pure CMB skies
        rng, count = np.random.default_rng(seed), PURE_SKIES_PER_TWIN * skies
        pure = np.array([estimator(sky.cut(rng.normal(0, sky.cmb_sigma))) for _ in range(count)])
        departures = (pure - sky.theory_cl)[:, 2:]
        cosmic = departures.T @ departures / count
    cleaning, cosmic = debiasing.covariances(powers, np.stack(spectra, axis=1)[2:], cosmic)
    if has_lost_cmb:  # `gain` is known to half of PRECISION, and enters squared
        cleaning += (PRECISION / gain) ** 2 * np.outer(powers.cmb, powers.cmb)
    return Uncertainty(
        map=sky.blanked(np.sqrt(sum(sky.to_maps(twin) ** 2 for twin in residual) / skies)),
        cl=np.pad(powers.cmb, (2, 0)),
        cl_raw=estimator(result.modes),
        cleaning_covariance=np.pad(cleaning, (2, 0)),
        cosmic_covariance=np.pad(cosmic, (2, 0)),
        mask=kept,
        cmb_modes=cmb.copy(),  # so that the other parts can be freed
        residual_modes=residual,
        label=f"{skies} simulated twins with varied foregrounds; {noise_note}",
        result_modes=result.modes,
        field=sky.field,
        powers=powers,
    )


def _twins_recipe(result: Result) -> Recipe:
    """Twins have no gain errors, so they are given the sky's own remedy for them."""
    nulled = [] if result.gain_errors is None else [result.gain_errors]
    deproject = [*spectra_of(result.recipe.deproject or []), *nulled] or None
    recipe = replace(result.recipe, deproject=deproject, restraint=result.restraint)
    is_exact = result.converged and all(term in VARIANCES for term in recipe.terms)
    return replace(recipe, solver="analytic") if is_exact else recipe  # the same minimum, sooner


def _measure(
    domain: Domain, weights: Any, sample: np.ndarray, twin: Result
) -> tuple[np.ndarray, list[float]]:
    """A twin's CMB, its noise through the sky's `weights`, and its foregrounds through its own.

    Then the powers that its own weights leave of a `sample` of noise, and of those foregrounds.
    """
    sky = cast(SimulatedSky, twin.sky)
    noise = domain.combine(weights, sky.noise_modes)
    foregrounds = domain.combine(twin.weights, sky.foreground_modes)
    powers = [_power(domain.combine(twin.weights, sample), twin), _power(foregrounds, twin)]
    return np.array([sky.cmb_modes, noise, foregrounds], np.float32), powers


def _power(modes: np.ndarray, result: Result) -> float:
    """Their mean square where the result is judged: off the plane and the mask."""
    nside = result.sky.resolution.nside
    pixels = harmonics.synthesise(modes, nside)[probed_pixels(result.layout.mask, nside)]
    return float(np.mean(pixels**2))


def _noise_doubt(result: Result, twins: Twins, noise: np.ndarray) -> tuple[np.ndarray, str]:
    """The error of the twins' noise power as a share of it, and a note of where it came from.

    `noise` is a draw of it, through the result's weights.
    """
    sky, factor = result.sky, twins.noise_factor * np.ones(len(result.cl))
    if sky.noise_cl is None:
        doubt, note = np.ones(len(factor)), "no noise given, so the same white noise in every band"
    elif np.all(factor == 1):
        return np.zeros(len(factor)), "noise as stated"
    else:
        doubt = np.abs(1 - 1 / factor) / 2  # the bands need not all be off by the factor seen
        doubt = np.maximum.accumulate(doubt[::-1])[::-1]  # larger scales may just not show it
        note = f"noise power measured as {factor.min():.2g} to {factor.max():.2g} times that stated"

    # It matters if it is as much as half of the cosmic variance, in any octave of ℓ.
    means = harmonics.log_bins(len(doubt) - 1, growth=2)[:, 2:] / sky.theory_cl[2:]
    error = means @ (doubt * harmonics.spectrum(noise))[2:]
    if np.any(error > np.sqrt(means**2 @ cosmic_variance(sky.theory_cl)[2:]) / 2):
        if sky.noise_cl is None:
            raise InputError(
                f"The noise matters to {sky.field}'s spectrum, and the bands cannot show it well "
                "enough. Give each band its depth_uk_arcmin or, if its noise is not white, its noise_cl."
            )
        log.warning("The errors rest on %s. Give or mend each band's noise_cl.", note)
    return doubt, note


def _mask_of(result: Result, mask: ArrayLike | str | os.PathLike[str] | None) -> np.ndarray | None:
    if mask is None:
        mask = result.recipe.mask
    if mask is None or mask is False:
        return None
    mask = with_maps({"mask": mask})["mask"]
    check_frame("mask", mask, result.sky)
    return as_mask(mask)
