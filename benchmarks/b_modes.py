"""LiteBIRD's B and E modes, by gailc's default and by BROOM at the winners of `broom_search`."""

from dataclasses import replace
from functools import partial

import numpy as np

import gailc
from gailc.galaxy import galaxy
from gailc.sim.simulator import SimulatedSky

from .broom_peer import Settings, cosine
from .broom_search import WINNERS
from .common import publish
from .litebird import MASKS, RANGES, Method, by_broom, geometric_mean, moments, score, simulate

SEED = 13
PAIRS = {"B": 3, "E": 2}  # of skies, for each foreground model
SPARING = Settings(cosine(0, 50, 100, 128), 0.3, reduce_ilc_bias=True)  # loses less of B's CMB
IN_RANGES = ", ".join(f"{first}–{last}" for first, last in RANGES)


def _two_layers(field: str) -> gailc.Simulator:
    """Behind one Galaxy, another with its own angles, colder dust and a curved synchrotron."""
    simulator, behind = simulate(galaxy(12), field=field), galaxy(13)
    sky = simulator.foreground_sky
    colder = replace(behind, dust_kelvin=0.7 * behind.dust_kelvin, dust_beta=behind.dust_beta + 0.2)
    layer = []
    for freq in sky.freqs_ghz:
        curved = replace(
            colder, synchrotron_beta=colder.synchrotron_beta - 0.05 * np.log(freq / 30)
        )
        layer.append(0.5 * curved.modes([freq], sky.resolution.lmax, sky.field)[0])
    simulator.foreground_sky = replace(sky, modes=sky.modes + layer)
    return simulator


def _held_out(field: str) -> list[gailc.Simulator]:
    """Foregrounds that played no part in gailc's design or in BROOM's tuning."""
    models = (galaxy(11, variation=1.5), galaxy(14, variation=0.5))
    return [*(simulate(model, field=field) for model in models), _two_layers(field)]


def _by_gailc(sky: SimulatedSky, mask: np.ndarray | None) -> np.ndarray:
    return gailc.clean(sky, mask=mask).modes


def _methods(field: str, mask: str) -> dict[str, Method]:
    broom = partial(by_broom, mask=MASKS[mask])
    methods: dict[str, Method] = {
        "gailc": partial(_by_gailc, mask=MASKS[mask]),
        "BROOM": partial(broom, settings=WINNERS[field, mask]),
    }
    if (field, mask) == ("B", "no mask"):
        methods["BROOM, reduce_ilc_bias"] = partial(broom, settings=SPARING)
    return methods


def _mean_ratio(theirs: np.ndarray, ours: np.ndarray) -> str:
    """The geometric mean over the ranges, and its jackknife error over the skies."""

    def ratio(skies: np.ndarray) -> float:
        return geometric_mean(score(theirs[skies])[0] / score(ours[skies])[0])

    every = np.arange(len(ours))
    spread = np.std([ratio(every != left_out) for left_out in every]) * np.sqrt(len(every) - 1)
    return f"{ratio(every):.2f} ± {spread:.2f}"


def _words(values: np.ndarray, style: str) -> str:
    return ", ".join(format(value, style).rstrip(".") for value in values)


def _rows(field: str, mask: str, skies: list[SimulatedSky]) -> list[dict[str, str]]:
    methods = _methods(field, mask)
    found = {name: np.array([moments(sky, f) for sky in skies]) for name, f in methods.items()}
    ours, rows = found["gailc"], []
    for name, theirs in found.items():
        error, t = score(theirs)
        rows.append(
            {
                f"{field}, ℓ = {IN_RANGES}": f"{name}, {mask}",
                "error (10⁻⁶ µK²)": _words(1e6 * error, "#.3g"),
                "t": _words(t, ".2f"),
                "error over gailc's": "–"
                if theirs is ours
                else _words(error / score(ours)[0], ".2f"),
                "geometric mean": "–" if theirs is ours else _mean_ratio(theirs, ours),
            }
        )
    return rows


def main() -> None:
    for field, pairs in PAIRS.items():
        simulators = pairs * _held_out(field)
        skies = [simulator.sky(index, seed=SEED) for index, simulator in enumerate(simulators)]
        publish(f"{field}-errors", [row for m in MASKS for row in _rows(field, m, skies)], {})
