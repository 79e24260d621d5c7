"""r from a simulated survey like the Simons Observatory's. Needs its hit map in $GAILC_DATA."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import healpy as hp
import numpy as np

import gailc
from gailc import harmonics
from tests.other_skies import SURVEYS, gaussian_alm, latitude, observe

from .common import publish
from .error_bars import NSIDE
from .spectra import UNSEEN_MODELS, model_maps, tensor_row

TWINS, SKIES_OF_A_MODEL, SEED = 12, 2, 300
MODELS = ("PySM", *UNSEEN_MODELS, "Independent")  # the last is `other_skies`' own
HITS_FILE = "nhits_SAT_r7.FITS"  # equatorial
# The small telescopes' baseline, with pessimistic 1/f noise. The depths are for 10% of the sky.
KNEES, SLOPES, QUOTED_SKY = (30, 30, 50, 50, 70, 100), (-2.4, -2.4, -2.5, -3, -3, -3), 0.1


def survey(model: str, seed: int, r: float) -> gailc.Sky:
    equatorial = hp.read_map(Path(os.environ["GAILC_DATA"]) / HITS_FILE)
    hits = harmonics.regrade(harmonics.rotate_pixels(equatorial, "C", "G"), NSIDE)
    used = hits > 0.1 * np.median(hits[hits > 0])
    freqs, fwhm, _, depths = np.transpose(SURVEYS["ground"])
    ell = np.arange(2 * NSIDE + 1).clip(2)
    white = np.radians(depths / 60) ** 2 * used.mean() / QUOTED_SKY  # at the mean hits
    noise_cl = [w * (1 + (ell / k) ** a) for w, k, a in zip(white, KNEES, SLOPES, strict=True)]

    quiet = [(ghz, arcmin, 0, 0) for ghz, arcmin in zip(freqs, fwhm, strict=True)]
    foregrounds = None if model == MODELS[-1] else model_maps(model, "ground")
    observed = observe(quiet, NSIDE, seed, galaxy=seed, r=r, layers=2, foreground_maps=foregrounds)
    rng = np.random.default_rng([seed, 9])
    noise = [hp.alm2map([gaussian_alm(cl, rng) for _ in "TEB"], NSIDE) for cl in noise_cl]
    with np.errstate(divide="ignore", invalid="ignore"):  # unobserved pixels become infinite
        iqu = observed.iqu + np.array(noise) * np.sqrt(hits[used].mean() / hits)
    settings = {"hits": hits, "noise_cl": noise_cl, "depth_uk_arcmin": None}
    return replace(observed, iqu=iqu).sky("B", with_i=False, nside=NSIDE, **settings)


def main() -> None:
    logging.getLogger("gailc").setLevel(logging.ERROR)
    mask, rows = np.abs(latitude(NSIDE)) > 20, []
    for r in (0.0, 0.02):
        fits = []
        for seed, model in enumerate(np.repeat(MODELS, SKIES_OF_A_MODEL), SEED + round(1e4 * r)):
            result = gailc.clean(survey(model, seed, r), mask=mask)
            errors = gailc.uncertainty(result, TWINS, progress=False)
            fits.append(errors.fit_r())
            print(model, fits[-1], result.restraint, errors.label, flush=True)
        rows.append(tensor_row(r, fits, MODELS))
    publish("ground-survey", rows, {})
