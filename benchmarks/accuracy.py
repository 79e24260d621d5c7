"""The statistical figures of docs/accuracy.md. Those on real maps need the lite files."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import gailc
from gailc import harmonics
from gailc.galaxy import galaxy, seds
from gailc.galaxy.seds import cmb_per_rj
from gailc.paper import league

from .common import publish

SKIES, SEED = 200, 2027


def _unfamiliar() -> gailc.Simulator:
    """Spectra that the penalty's family lacks, seen through bandpasses that are wrong by 1%."""
    source, model = gailc.Simulator(galaxy(12)), galaxy(13)
    base = source.foreground_sky
    extra = [
        cmb_per_rj(f)
        * (
            0.2 * model.dust * seds.dust_rj(f, 2.2, 9.5)
            + 0.5 * model.synchrotron * (f / 30) ** (-2.6 - 0.1 * np.log(f / 30))
        )
        for f in base.freqs_ghz
    ]
    gains = np.random.default_rng(SEED).normal(1, 0.01, (len(extra), 1))
    modes = gains * (base.modes + harmonics.analyse(np.array(extra), base.resolution.lmax))
    source.foreground_sky = replace(base, modes=modes)
    return source


def _models() -> Iterator[tuple[str, gailc.Simulator]]:
    yield "the mock's Galaxy", gailc.Simulator()
    yield (
        "Galaxy, seed 11, 1.5 times the spectral scatter",
        gailc.Simulator(galaxy(11, variation=1.5)),
    )
    yield "Galaxy with cold dust, curved synchrotron and 1% bandpass errors", _unfamiliar()
    yield "PySM (seen during development)", gailc.Simulator("pysm")


def _shrinkage() -> None:
    entrants = {
        cost: gailc.Recipe(cost, "analytic") for cost in ("reduced_variance", "shrunk_variance")
    }
    rows = []
    for name, source in _models():
        ss, shrunk = league.score(source, entrants, SKIES, seed=SEED, progress=False).values()
        rows.append(
            {
                "foregrounds": name,
                "error off the plane (µK)": f"{ss[0][0]:.2f} → {shrunk[0][0]:.2f}",
                "gain": ss[0][0] / shrunk[0][0],
                "full-sky error (µK)": f"{ss[1][0]:.2f} → {shrunk[1][0]:.2f}",
                "power bias": f"{ss[2][0]:+.2%} → {shrunk[2][0]:+.2%} (± {shrunk[2][1]:.2%})",
            }
        )
    publish("shrinkage", rows, {"gain": ".2f"})


def _recipes() -> None:
    lite = gailc.load_sky("lite")
    recipes: dict[str, dict[str, Any]] = {"SS-ILC": {}, "shrunk": {"cost": "shrunk_variance"}}
    recipes["SS-ILC, zones at 20°"] = {"regions": gailc.latitude_zones(20)}
    for edge in (20, 10, 15, 25):
        recipes[f"shrunk, zones at {edge}°"] = {
            "cost": "shrunk_variance",
            "regions": gailc.latitude_zones(edge),
        }
    maps = {name: gailc.clean(lite, **settings).map for name, settings in recipes.items()}
    maps["WMAP ILC (rebuilt)"] = lite.comparisons["WMAP ILC (rebuilt)"]
    planck = ("SMICA", "NILC", "Commander")
    rows = [
        {
            "µK rms from": name,
            **{other: np.std(one_map - lite.comparisons[other]) for other in planck},
        }
        for name, one_map in maps.items()
    ]
    publish("recipes", rows, dict.fromkeys(planck, ".2f"))


def main() -> None:
    _shrinkage()
    _recipes()
