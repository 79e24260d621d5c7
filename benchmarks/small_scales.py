"""Needlet weights on temperature: the real sky at 1°, and the large scales as Nside rises."""

from dataclasses import replace
from typing import Any

import numpy as np

import gailc
from gailc import harmonics
from gailc.galaxy import galaxy
from gailc.io.downloads import COMMON_MASK, fetch
from gailc.io.healpix import read_galactic
from gailc.sky.resolution import Resolution
from gailc.sky.sky import Sky

from .broom_peer import Settings, broom_nilc, cosine
from .common import publish, report

NSIDES = (16, 32, 64, 128)
PAPER = Resolution.of()
SKIES = 3  # of each foreground model
SEED = 13  # played no part in the design


def _at_9_degrees(modes: np.ndarray) -> np.ndarray:
    return PAPER.to_maps(harmonics.resize(modes, PAPER.lmax))


def _common_mask() -> np.ndarray:
    return read_galactic(fetch([COMMON_MASK])[0])


def _real_sky() -> None:
    sky, mask = gailc.load_sky("lite", nside=128, beam_deg=1), _common_mask()
    resolution = sky.resolution

    def broom(settings: Settings) -> np.ndarray:
        own = settings.with_beam(resolution)
        clean = broom_nilc(own.to_maps(sky.modes), sky.freqs_ghz, own, settings)
        return resolution.to_maps(own.to_modes(clean))

    cleaned = {
        "gailc, default": gailc.clean(sky).map,
        "gailc, given the mask": gailc.clean(sky, mask=mask).map,
        "gailc, one set of weights": gailc.clean(sky, solver="analytic", needlets=False).map,
        "BROOM, Mexican, ilc_bias 0.001": broom(Settings(beam_arcmin=60)),
        "BROOM, cosine, ilc_bias 0.01": broom(Settings(cosine(0, 64, 128, 256), 0.01, 60)),
        "BROOM, tuned on this sky": broom(Settings(cosine(0, 128, 256), 0.005, beam_arcmin=1)),
    }
    rows = []
    for name, clean in cleaned.items():
        difference = clean - sky.comparisons["SMICA"]
        rows.append(
            {
                "µK rms from SMICA": name,
                "full sky": difference.std(),
                "off the common mask": difference[mask > 0.5].std(),
                "at 9°": _at_9_degrees(resolution.to_modes(difference)).std(),
            }
        )
    publish("needlets-lite", rows, dict.fromkeys(list(rows[0])[1:], ".2f"))


def _coarser(sky: Sky, nside: int) -> Sky:
    """The same sky, cut at a lower ℓ."""
    resolution = Resolution.of(nside)
    lmax = resolution.lmax
    return replace(
        sky,
        resolution=resolution,
        modes=harmonics.resize(sky.modes, lmax),
        theory_cl=sky.theory_cl[: lmax + 1],
        noise_cl=None if sky.noise_cl is None else sky.noise_cl[:, : lmax + 1],
        reach=np.minimum(sky.reach, lmax),
    )


def _large_scales() -> None:
    lite = gailc.load_sky("lite", nside=NSIDES[-1])
    smica = lite.resolution.to_modes(lite.comparisons["SMICA"])
    models = ("pysm", galaxy(SEED, nside=NSIDES[-1], variation=1.5))
    simulators = [gailc.Simulator.like(lite, model) for model in models]
    simulated: list[Sky] = [
        simulator.sky(i, seed=SEED) for simulator in simulators for i in range(SKIES)
    ]

    zones = gailc.latitude_zones(20)
    recipes: dict[str, dict[str, Any]] = {
        "default": {},
        "common mask": {"mask": _common_mask()},
        "mask at 20°": {"mask": zones},
        "zones at 20°": {"regions": zones},
        "plain variance": {"cost": "variance"},
        "shrunk": {"cost": "shrunk_variance"},
        "shrunk, zones at 20°": {"cost": "shrunk_variance", "regions": zones},
        "dust deprojected": {"deproject": "dust"},
    }
    off_plane = np.abs(harmonics.latitudes(PAPER.nside)) > 20

    def distances(recipe: gailc.Recipe, skies: list[Sky], truths: list[Any], nside: int) -> str:
        clean = [recipe.run(_coarser(sky, nside)).modes for sky in skies]
        errors = _at_9_degrees(np.array(clean)) - _at_9_degrees(np.array(truths))
        text = f"{errors.std():.2f} / {errors[:, off_plane].std():.2f}"
        return text if len(skies) > 1 else f"{text} / {_quadrupole(clean[0]):.0f}"

    tables: list[tuple[str, list[Sky], list[Any]]] = [
        ("needlets-large-simulated", simulated, [sky.cmb_modes for sky in simulated]),
        ("needlets-large-lite", [lite], [smica]),
    ]
    for name, skies, truths in tables:
        rows = []
        for title, choices in recipes.items():
            recipe = gailc.Recipe(solver=gailc.Analytic(), **choices)
            found = {f"Nside {n}": distances(recipe, skies, truths, n) for n in NSIDES}
            rows.append({"recipe": title, **found})
        note = f"SMICA's D₂ is {_quadrupole(smica):.0f} µK²." if len(skies) == 1 else ""
        report(rows, {}, f"{name}. {note}")


def _quadrupole(modes: np.ndarray) -> float:
    return float(harmonics.spectrum(modes)[2] * 6 / (2 * np.pi))


def main() -> None:
    _real_sky()
    _large_scales()
