"""B modes of a southern survey, by gailc and by BROOM with its own leakage corrections."""

import logging
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

import gailc
from gailc import harmonics
from gailc.sky.resolution import Resolution
from tests.other_skies import SURVEYS, Observation, observe

from .broom_peer import QUICK, Settings, broom_nilc, cosine
from .common import fastest, machine, publish, timed
from .partial_skies import (
    MARGIN_DEG,
    NSIDE,
    RANGES,
    SEEDS,
    cut,
    degrees_inside,
    footprint,
    power,
    scored,
)

FOOTPRINT, BEAM_ARCMIN = "south, 30%", 70.5
CORRECTIONS = ("B_recycling", "B_recycling_iterations3", "B_purify")  # the last needs NaMaster
BIASES = (0.01, 0.1, 0.3, 0.6)


@cache
def _observe(nside: int, seed: int, **settings: Any) -> Observation:
    """LiteBIRD's bands at one beam, which spares BROOM matching them at the edge."""
    beam = BEAM_ARCMIN * NSIDE / nside
    bands = [(ghz, beam, *depths) for ghz, _, *depths in SURVEYS["litebird"]]
    return observe(bands, nside, seed, galaxy=seed, **settings)


def _resolution(observed: Observation) -> Resolution:
    return Resolution.of(harmonics.nside_of(observed.iqu), observed.bands[0, 1] / 60)


def by_gailc(observed: Observation) -> np.ndarray:
    resolution = _resolution(observed)
    part = cut(observed, footprint(FOOTPRINT, resolution.nside))
    return gailc.clean(part.sky("B", with_i=False, nside=resolution.nside)).modes


def by_broom(correction: str, bias: float, observed: Observation, **quick: Any) -> np.ndarray:
    resolution = _resolution(observed)
    seen = 1.0 * footprint(FOOTPRINT, resolution.nside)
    if correction == "B_purify":  # which needs a smooth edge
        seen = np.sin(np.pi / 2 * (degrees_inside(seen > 0) / MARGIN_DEG).clip(0, 1)) ** 2
    peaks = cosine(0, 50, 100, resolution.lmax)
    settings = Settings(peaks, bias, 60 * resolution.beam_deg, adapt_nside=False)
    extra = {"field_in": "QU", "field_out": "B", "mask_observations": seen}
    extra["leakage_correction"] = correction
    qu, freqs = observed.iqu[:, 1:] * (seen > 0), observed.bands[:, 0]
    clean = broom_nilc(qu, freqs, resolution, settings, None, extra, **quick)
    beam = harmonics.gaussian_beam(resolution.beam_deg, resolution.lmax)
    return harmonics.analyse(np.nan_to_num(clean), resolution.lmax) / beam[resolution.ells]


def error(method: Any, seeds: tuple[int, ...]) -> np.ndarray:
    """The power of clean / t − CMB over the CMB's, where t is the share of the CMB that is kept."""
    pixels, to_map = scored(footprint(FOOTPRINT, NSIDE)), Resolution.of(NSIDE).to_maps
    sums = np.zeros((3, len(RANGES)))
    for seed in seeds:
        pair = [_observe(NSIDE, seed, cmb_factor=sign) for sign in (1, -1)]
        plus, minus = (to_map(method(one)) for one in pair)
        cmb, kept = to_map(harmonics.to_modes(pair[0].cmb[2])), (plus - minus) / 2
        cross = (power(kept + cmb, pixels) - power(kept - cmb, pixels)) / 4
        sums += [(power(plus, pixels) + power(minus, pixels)) / 2, cross, power(cmb, pixels)]
    clean, cross, cmb = sums
    return clean * cmb / cross**2 - 1


def main() -> None:
    logging.getLogger("gailc").setLevel(logging.ERROR)
    methods: dict[str, Any] = {"gailc": by_gailc}
    for correction in CORRECTIONS:  # each at its best ilc_bias, found on another sky
        trials = {bias: error(partial(by_broom, correction, bias), (1,)) for bias in BIASES}
        print(correction, trials, flush=True)
        bias = min(trials, key=lambda bias: np.log(trials[bias]).sum())
        methods[f"BROOM, {correction}, ilc_bias {bias}"] = partial(by_broom, correction, bias)
    rows, skies = [], [_observe(nside, 1) for nside in (NSIDE, 128)]
    for name, method in methods.items():
        quick = partial(method, **({} if name == "gailc" else QUICK))
        errors = zip(RANGES, error(method, SEEDS), strict=True)
        rows.append({"": name} | {f"ℓ = {a}–{b}": f"{value:.2f}" for (a, b), value in errors})
        for sky in skies:
            rows[-1][f"s, Nside {_resolution(sky).nside}"] = (
                f"{fastest(partial(quick, sky), 2):.2g}"
            )
    publish("partial-broom", rows, {}, machine())
    loading()


def loading() -> None:
    """Seconds to load six equatorial bands, over those to clean them."""
    rows: dict[str, dict[str, str]] = {}
    for nside, field in product((16, 64, 256, 512), "TB"):
        part = cut(observe("ground", nside), footprint(FOOTPRINT, nside))
        load = partial(part.sky, field, with_i=field == "T", nside=nside, frame="equatorial")
        seconds, sky = timed(load)
        cleaning = timed(lambda sky=sky: gailc.clean(sky).map)[0]  # type: ignore[misc]
        rows.setdefault(field, {"field": field})[f"Nside {nside}"] = (
            f"{seconds:.2g} / {cleaning:.2g}"
        )
    publish("partial-loading", list(rows.values()), {})
