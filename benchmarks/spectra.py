"""Whether maps, spectra and r can be trusted, on skies that gailc's simulator did not observe."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

import gailc
from gailc import harmonics
from gailc.sky.masked import MaskedSpectrum
from tests.other_skies import SURVEYS, Observation, latitude, observe, slope

from .common import publish
from .error_bars import NSIDE, models
from .litebird import RANGES

TWINS, SEED = 24, 100
SKIES_OF_A_KIND, SKIES_OF_A_MODEL, SLOPE_SKIES = 3, 6, 16
MASK = 1.0 * (np.abs(latitude(NSIDE)) > 25)
SURVEY = {"T": "planck", "E": "litebird", "B": "litebird"}
UNSEEN_MODELS = ("Layered", "Exotic", "Turned", "Clumpy")


@cache
def model_maps(model: str, survey: str) -> np.ndarray:
    one = models()[model]
    return np.array([[one.at(ghz), *one.qu_at(ghz)] for ghz, *_ in SURVEYS[survey]])


def _kinds(survey: str) -> dict[str, dict[str, Any]]:
    return {
        "rigid": {"scatter": 0},
        "PySM": {"foreground_maps": model_maps("PySM", survey)},
        "layered": {"layers": 3},
        "angle errors": {"angle_rms_deg": 0.3},
        "another CMB": {"r": 0.02, "cmb_factor": 1.15},
    }


def _pulls(seen: Observation, field: str, mask: np.ndarray | None) -> np.ndarray:
    """In each range of ℓ, the miss of `cl` from the spectrum of the sky's own CMB, over its error."""
    sky = seen.sky(field, nside=NSIDE)
    errors = gailc.uncertainty(gailc.clean(sky), TWINS, mask, progress=False)
    estimator = harmonics.spectrum if mask is None else MaskedSpectrum(mask, sky).cl
    miss = errors.cl - estimator(harmonics.to_modes(seen.true_alm(field, 2 * NSIDE)))
    ell = np.arange(len(miss))
    weights = np.array([(first <= ell) & (ell <= last) for first, last in RANGES]) * (2 * ell + 1.0)
    weights[:, 2:] /= sky.theory_cl[2:]
    return np.asarray(
        weights @ miss / np.sqrt(np.diag(weights @ errors.cleaning_covariance @ weights.T))
    )


def spectra(fields: str = "TEB") -> None:
    rows = []
    for field, (name, mask) in product(fields, {"full sky": None, "mask": MASK}.items()):
        pulls = {
            kind: np.array([_pulls(seen, field, mask) for seen in _skies(field, number, settings)])
            for number, (kind, settings) in enumerate(_kinds(SURVEY[field]).items())
        }
        by_range = np.sqrt(np.mean(np.vstack(list(pulls.values())) ** 2, axis=0))
        rows.append(
            {"spectrum": f"{field}, {name}"}
            | {f"ℓ = {a}–{b}": f"{rms:.2f}" for (a, b), rms in zip(RANGES, by_range, strict=True)}
            | {kind: f"{np.mean(found**2) ** 0.5:.2f}" for kind, found in pulls.items()}
        )
        print(rows[-1], np.vstack(list(pulls.values())).round(1).T, flush=True)
    publish("error-bars-spectra", rows, {})


def _skies(field: str, kind: int, settings: dict[str, Any]) -> Iterator[Observation]:
    for index in range(SKIES_OF_A_KIND):
        seed = SEED + 10 * kind + index
        yield observe(SURVEY[field], NSIDE, seed, galaxy=seed, **settings)


def _slopes(field: str, r: float, theory_r: float, seed: int) -> list[float]:
    """Half the difference from a sky with the CMB's sign flipped is the CMB that was kept."""
    pair = [observe("litebird", NSIDE, seed, galaxy=seed, r=r, cmb_factor=x) for x in (1, -1)]
    plus, minus = (gailc.clean(one.sky(field, nside=NSIDE, r=theory_r)).alm for one in pair)
    return [slope((plus - minus) / 2, pair[0].true_alm(field, 2 * NSIDE), *span) for span in RANGES]


def slopes() -> None:
    rows = []
    for field, r, theory_r in [("E", 0, 0), ("B", 0, 0), ("B", 0.05, 0), ("B", 0, 0.05)]:
        found = np.array([_slopes(field, r, theory_r, SEED + i) for i in range(SLOPE_SKIES)])
        means, errors = found.mean(axis=0), found.std(axis=0, ddof=1) / len(found) ** 0.5
        rows.append({"field": field, "true r": f"{r:g}", "theory's r": f"{theory_r:g}"})
        for (first, last), mean, error in zip(RANGES, means, errors, strict=True):
            rows[-1][f"ℓ = {first}–{last}"] = f"{mean:.3f} ± {error:.3f}"
    publish("slopes", rows, {})


def tensor_row(
    r: float, fits: Sequence[tuple[float, float]], names: Sequence[str]
) -> dict[str, str]:
    """From the fits of equally many skies of each named model, in that order."""
    found, sigma = np.transpose(fits)
    pulls = (found - r) / sigma
    by_model = pulls.reshape(len(names), -1).mean(axis=1)
    return {
        "true r": f"{r:g}",
        "mean r": f"{found.mean():.4f}",
        "mean σ": f"{sigma.mean():.4f}",
        "bias over σ": f"{pulls.mean():.2f} ± {pulls.std() / len(pulls) ** 0.5:.2f}",
        "covered": f"{np.mean(np.abs(pulls) < 1):.0%}",
        f"bias over σ: {', '.join(names)}": ", ".join(f"{x:.1f}" for x in by_model),
    }


def tensors(ratios: tuple[float, ...] = (0.0, 0.004, 0.02)) -> None:
    rows = []
    for r in ratios:
        fits = []
        for number, (model, _) in enumerate(product(UNSEEN_MODELS, range(SKIES_OF_A_MODEL))):
            seed = SEED + round(1e5 * r) + number
            seen = observe(
                "litebird", NSIDE, seed, r=r, foreground_maps=model_maps(model, "litebird")
            )
            result = gailc.clean(seen.sky("B", nside=NSIDE))
            fits.append(gailc.uncertainty(result, TWINS, MASK, progress=False).fit_r())
        rows.append(tensor_row(r, fits, UNSEEN_MODELS))
        print(rows[-1], flush=True)
    publish("tensor-ratio", rows, {})


def main() -> None:
    logging.getLogger("gailc").setLevel(logging.ERROR)
    slopes()
    spectra()
    tensors()
