"""Cut maps against whole ones with the footprint as a mask, on skies that gailc did not simulate."""

import logging
from functools import cache
from itertools import product

import healpy as hp
import numpy as np
from scipy.spatial import KDTree

import gailc
from gailc import harmonics
from gailc.io import downloads, healpix
from tests.other_skies import Observation, latitude, observe

from .common import publish

NSIDE, SEEDS, MARGIN_DEG = 64, (200, 201, 202), 5
RANGES = ((6, 12), (13, 40), (41, 120))
FOOTPRINTS = ("cap, 10%", "south, 30%", "off the plane, 60%", "south, 75%")
WMAP_GHZ = {"K": 22.8, "Ka": 33.0, "Q": 40.7, "V": 60.8, "W": 93.5}


@cache
def footprint(name: str, nside: int) -> np.ndarray:
    """Caps about the south celestial pole, which cross the Galactic plane; or a Galactic cut."""
    share = float(name.rstrip("%").split()[-1]) / 100
    if name.startswith("off"):
        return np.abs(np.sin(np.radians(latitude(nside)))) > 1 - share
    return hp.Rotator(coord="GC")(harmonics.directions(nside))[2] < 2 * share - 1


def degrees_inside(seen: np.ndarray) -> np.ndarray:
    towards = harmonics.directions(harmonics.nside_of(seen)).T
    return np.degrees(KDTree(towards[~seen]).query(towards)[0])


def scored(seen: np.ndarray, margin_deg: float = MARGIN_DEG) -> np.ndarray:
    """Inside the edge and off the plane."""
    return (degrees_inside(seen) >= margin_deg) & (abs(latitude(harmonics.nside_of(seen))) > 20)


def cut(observed: Observation, seen: np.ndarray) -> Observation:
    return observed.changed(lambda iqu: np.where(seen, iqu, hp.UNSEEN))


def error_of(clean: np.ndarray, observed: Observation, sky: gailc.Sky) -> np.ndarray:
    truth = harmonics.to_modes(observed.true_alm(sky.field, sky.resolution.lmax))
    return np.where(harmonics.is_missing(clean), 0, clean - sky.resolution.to_maps(truth))


def rms(error: np.ndarray, pixels: np.ndarray, field: str) -> float:
    """In T, without the monopole and dipole, which part of the sky cannot tell from the CMB."""
    if field == "T":
        error = hp.remove_dipole(np.where(pixels, error, hp.UNSEEN))
    return float(np.sqrt(np.mean(error[pixels] ** 2)))


def power(error: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """In each range of ℓ, under a window that rises over 5° from the edge of these pixels."""
    window = np.sin(np.pi / 2 * (degrees_inside(pixels) / 5).clip(0, 1)) ** 2
    cl = harmonics.pseudo_cl(error * window, 2 * NSIDE) * (2 * np.arange(2 * NSIDE + 1) + 1)
    return np.array([cl[first : last + 1].sum() for first, last in RANGES])


def _errors(survey: str, field: str, nside: int, name: str, seed: int) -> list[np.ndarray]:
    """Of the cut maps; of the whole ones; and of the cut ones, from the CMB as it is when cut."""
    observed, seen = observe(survey, NSIDE, seed, galaxy=seed), footprint(name, NSIDE)
    part = gailc.clean(cut(observed, seen).sky(field, nside=nside))
    whole = gailc.clean(observed.sky(field, nside=nside), mask=seen)
    cmb = part.sky.cut(harmonics.to_modes(observed.true_alm(field, 2 * nside)))
    errors = [error_of(one.map, observed, one.sky) for one in (part, whole)]
    return [*errors, part.sky.resolution.to_maps(part.modes - cmb)]


def _leak(name: str) -> np.ndarray:
    """The power that a CMB's E puts into B, over that of its own B."""
    pixels, powers = scored(footprint(name, NSIDE)), []
    for seed in SEEDS:
        observed = observe("ground", 2 * NSIDE, seed)  # for E beyond the analysis leaks too
        qu = hp.alm2map(observed.cmb * [[0], [1], [0]], 2 * NSIDE)[1:]
        qu[:, ~footprint(name, 2 * NSIDE)] = hp.UNSEEN
        sky = gailc.Sky.from_maps([qu, qu], [90, 150], 0, field="B", nside=NSIDE, pixwin=False)
        lensing = sky.resolution.to_maps(harmonics.to_modes(observed.true_alm("B", 2 * NSIDE)))
        powers.append([power(sky.maps[0], pixels), power(lensing, pixels)])
    return np.divide(*np.sum(powers, axis=0))


def _words(values: np.ndarray, style: str = ".2f") -> str:
    return ", ".join(format(value, style) for value in values)


def maps() -> None:
    cases = [("planck", "T", 16), ("planck", "T", NSIDE), ("litebird", "E", NSIDE)]
    cases += [("litebird", "B", NSIDE), ("ground", "B", NSIDE)]
    rows: dict[str, dict[str, str]] = {}
    for (survey, field, nside), name in product(cases, FOOTPRINTS):
        pixels = scored(footprint(name, nside), max(MARGIN_DEG, 144 / nside))
        errors = [_errors(survey, field, nside, name, seed) for seed in SEEDS]
        label = f"{field}, {survey}, Nside {nside}"
        if field == "B":
            part, whole, _ = np.sum([[power(e, pixels) for e in sky] for sky in errors], axis=0)
            rows.setdefault(f"{label}: power", {})[name] = _words(part / whole)
            continue
        squares = [[rms(error, pixels, field) ** 2 for error in sky] for sky in errors]
        part, whole, given_the_cut = np.sqrt(np.sum(squares, axis=0))
        rows.setdefault(f"{label}: rms", {})[name] = f"{part / whole:.2f}"
        if field == "E":
            rows.setdefault("the same, less the ambiguous modes", {})[name] = (
                f"{given_the_cut / whole:.2f}"
            )
    rows["E leaked into B, over lensing"] = {n: _words(_leak(n), ".3f") for n in FOOTPRINTS}
    publish("partial-maps", [{"": label, **row} for label, row in rows.items()], {})


def real_bands() -> None:
    names = [f"wmap_band_smth_imap_r7_9yr_{band}_v5.fits" for band in WMAP_GHZ]
    bands = 1e3 * np.array([healpix.read_map(path).pixels for path in downloads.fetch(names)])
    rows = []
    for nside in (16, 64, 128):
        smica = gailc.load_sky("lite", nside=nside).comparisons["SMICA"]
        row = {"Nside": str(nside)}
        for name in FOOTPRINTS[:2] + FOOTPRINTS[3:]:
            seen, found = footprint(name, 128), []
            pixels = scored(footprint(name, nside), max(MARGIN_DEG, 144 / nside))
            for given, mask in (
                (np.where(seen, bands, np.nan), None),
                (bands, seen),
                (bands, None),
            ):
                sky = gailc.Sky.from_maps(
                    given, list(WMAP_GHZ.values()), 1, nside=nside, kinematic_quadrupole=True
                )
                found.append(rms(gailc.clean(sky, mask=mask).map - smica, pixels, "T"))
            row[name] = _words(np.array(found), ".1f")
        rows.append(row)
    publish("partial-wmap", rows, {})


def main() -> None:
    logging.getLogger("gailc").setLevel(logging.ERROR)
    maps()
    real_bands()
