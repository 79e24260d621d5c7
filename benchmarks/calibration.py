"""How much of the CMB survives gain errors and faulty bands, and how often alarms are false."""

import logging
from collections import Counter
from dataclasses import replace
from itertools import product

import healpy as hp
import numpy as np

import gailc
from gailc import harmonics
from gailc.galaxy import galaxy
from gailc.sim.simulator import SimulatedSky
from tests.other_skies import SURVEYS, Observation, observe, slope, thermodynamic

from .common import publish, report

SKIES, SOUND_SKIES, SEED = 100, 12, 2028
KINDS = ("refused", "restrained", "not measured")
FAULTS = ("left in K_RJ", "20% low", "IAU sign", "another frame", "no CMB")
GUARDED = gailc.Recipe(solver="analytic")
EXACT = replace(GUARDED, restraint=0)
MODEL = galaxy(32)  # the guard was developed on other Galaxies


def _scores(result: gailc.Result) -> list[float]:
    sky = result.sky
    assert isinstance(sky, SimulatedSky)
    kept = result.weights @ sky.gains / sky.gains.mean()
    cmb = np.asarray(sky.cmb_modes) / sky.cmb_sigma
    slope = (result.modes / sky.cmb_sigma) @ cmb / (cmb @ cmb) / sky.gains.mean()
    return [kept, np.std(result.map - sky.cmb), result.cmb_response - slope, result.restraint > 0]


def _gain_errors() -> None:
    rows = []
    for instrument in ("paper", "litebird"):
        for scatter in (0, 1e-4, 1e-3, 3e-3, 1e-2):
            simulator = gailc.Simulator(MODEL, instrument=instrument, gain_scatter=scatter)
            runs = gailc.run_ensemble(
                simulator, [EXACT, GUARDED], _scores, SKIES, seed=SEED, progress=False
            )
            exact, (kept, error, miss, restrained) = np.array(list(runs)).transpose(1, 2, 0)
            rows.append(
                {
                    "bands": instrument,
                    "gain scatter": f"{scatter:.2%}",
                    "exact: CMB kept": exact[0].mean(),
                    "exact: error (µK)": exact[1].mean(),
                    "restrained": restrained.mean(),
                    "CMB kept (least)": f"{kept.mean():.3f} ({kept.min():.3f})",
                    "error, µK (worst)": f"{error.mean():.1f} ({error.max():.1f})",
                    "rms miss of cmb_response": np.sqrt(np.mean(miss**2)),
                }
            )
    formats = {"exact: CMB kept": ".2f", "exact: error (µK)": ".1f", "restrained": ".0%"}
    publish("gains", rows, formats | {"rms miss of cmb_response": ".3f"})


FEW_BANDS: dict[str, list[tuple[int, ...]]] = {
    "planck": [(100, 217), (70, 143, 353), (100, 143, 217, 353), ()],
    "wmap": [(61, 94), ()],
    "ground": [(93, 145), (39, 93, 225), ()],
    "litebird": [()],
}
RECIPES = [
    GUARDED,
    replace(GUARDED, mask=gailc.latitude_zones(25)),
    replace(GUARDED, regions=gailc.latitude_zones(15)),
]


def _outcome(recipe: gailc.Recipe, sky: gailc.Sky) -> str:
    try:
        result = recipe.run(sky)
    except gailc.InputError:
        return "refused"
    if result.restraint:
        return "restrained"
    return "not measured" if np.isnan(result.cmb_response) else "measured"


def _false_alarms() -> None:
    rows = []
    for survey, subsets in FEW_BANDS.items():
        counts = {(freqs, field): Counter[str]() for freqs in subsets for field in "TEB"}
        for seed in range(SEED, SEED + SOUND_SKIES):
            seen = observe(survey, seed=seed, galaxy=seed, layers=1 + seed % 2)
            for (freqs, field), nside in product(counts, (16, 64)):
                sky = (seen.only(*freqs) if freqs else seen).sky(field, nside=nside)
                counts[freqs, field].update(_outcome(recipe, sky) for recipe in RECIPES)
        for freqs in subsets:
            row = {"bands": f"{survey}, {', '.join(map(str, freqs)) or 'all'}"}
            for field in "TEB":
                found = counts[freqs, field]
                row[field] = " / ".join(str(found[kind]) for kind in KINDS)
            rows.append(row)
    report(rows, {}, f"{' / '.join(KINDS)}, of {6 * SOUND_SKIES} cleanings.".capitalize())


def _faulty_pair(survey: str, seed: int, fault: str, ghz: float) -> list[Observation]:
    """A sky with one faulty band, and the same with the CMB's sign flipped."""
    plus, minus = (observe(survey, seed=seed, galaxy=seed, cmb_factor=sign) for sign in (1, -1))
    no_cmb = (plus.only(ghz).iqu[0] + minus.only(ghz).iqu[0]) / 2
    rotator = hp.Rotator(coord="GE")
    changes = {
        "left in K_RJ": lambda iqu: iqu / thermodynamic(ghz),
        "20% low": lambda iqu: 0.8 * iqu,
        "IAU sign": lambda iqu: iqu * [[1], [1], [-1]],
        "another frame": lambda iqu: rotator.rotate_map_alms(
            iqu, use_pixel_weights=False, lmax=128
        ),
        "no CMB": lambda iqu: no_cmb,
    }
    return [one.changed(changes[fault], ghz) for one in (plus, minus)]


def _faults() -> None:
    rows = []
    for survey in ("litebird", "ground", "planck"):
        counts, kept, misses = Counter[str](), [], []
        cases = product(FAULTS, [band[0] for band in SURVEYS[survey]])
        for number, (fault, ghz) in enumerate(cases):
            field, nside = "EB"[number % 2], (16, 16, 64, 64)[number % 4]
            pair = _faulty_pair(survey, SEED + number // 5, fault, ghz)
            plus, minus = (one.sky(field, nside=nside, with_i=False) for one in pair)
            try:
                result = GUARDED.run(plus)
            except gailc.InputError as error:
                is_named = str(error).startswith(f"Band {ghz} GHz")
                blames = "another named" if str(error).startswith("Band") else "no band named"
                counts["named" if is_named else blames] += 1
                continue
            # The gains' part alone: what the weights make of the CMB that each band holds.
            cmb = harmonics.to_alm(
                result.domain.combine(result.weights, plus.modes - minus.modes) / 2
            )
            kept.append(slope(cmb, pair[0].true_alm(field, 2 * nside)))
            misses.append(abs(result.gain_response - kept[-1]))
        rows.append(
            {
                "bands": survey,
                **{f"refused, {k}": counts[k] for k in ("named", "no band named", "another named")},
                "cleaned": len(kept),
                "least CMB kept": f"{min(kept):.2f}",
                "not measured": int(np.isnan(misses).sum()),
                "worst miss of the response": f"{np.nanmax(misses):.3f}",
            }
        )
    publish("faults", rows, {})


def main() -> None:
    logging.getLogger("gailc").setLevel(logging.ERROR)
    _gain_errors()
    _faults()
    _false_alarms()
