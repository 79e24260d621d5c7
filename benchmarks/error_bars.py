"""Whether `gailc.uncertainty` is honest on foregrounds that its twins lack. Needs the lite files."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from typing import Any

import healpy as hp
import numpy as np

import gailc
from gailc import harmonics
from gailc.galaxy import galaxy, seds
from gailc.galaxy.foregrounds import COMPONENTS, Foregrounds, RandomFields, lognormal
from gailc.galaxy.seds import cmb_per_rj
from gailc.sim.simulator import foreground_model
from gailc.sky.instruments import INSTRUMENTS

from .common import machine, publish, report, timed

TWINS, SKIES, SEED = 50, 8, 2028
NSIDE = 64  # of the models
PLANE_DEG = 20.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Layered(Foregrounds):
    """Emission summed over several models, as along a line of sight."""

    layers: list[Foregrounds]

    def at(self, freq_ghz: float) -> np.ndarray:
        return np.sum([layer.at(freq_ghz) for layer in self.layers], axis=0)

    def qu_at(self, freq_ghz: float) -> np.ndarray:
        return np.sum([layer.qu_at(freq_ghz) for layer in self.layers], axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Exotic(Foregrounds):
    """With magnetic grains, a hard haze, radio sources, and bands whose centres are 1% off."""

    haze: np.ndarray
    sources: np.ndarray
    source_beta: np.ndarray

    def at(self, freq_ghz: float) -> np.ndarray:
        freq = freq_ghz * (1 + 0.01 * np.sin(freq_ghz))
        extra = self.haze * (freq / 30) ** -2.55 + self.sources * (freq / 30) ** self.source_beta
        return super().at(freq) + cmb_per_rj(freq) * extra

    def _dust_rj(self, freq_ghz: float) -> np.ndarray:
        magnetic = 0.03 * self.dust * seds.dust_rj(freq_ghz, 0.3, self.dust_kelvin)
        return super()._dust_rj(freq_ghz) + magnetic


def _parts(model: Foregrounds) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in fields(Foregrounds)}


def _layered(base: Foregrounds) -> Foregrounds:
    """Three layers, each with its own share of the emission, spectra and magnetic field."""
    random = RandomFields(SEED, NSIDE)
    shares = np.array([lognormal(0.5, random.map(2.4)) for _ in range(3)])
    assert base.polarisation
    fractions, layers = base.polarisation(), []
    for share in shares / shares.sum(axis=0):
        turned = (fractions[:, 0] + 1j * fractions[:, 1]) * np.exp(0.6j * random.map(2.6))
        layers.append(
            replace(
                base,
                **{name: share * getattr(base, name) for name in COMPONENTS},
                synchrotron_beta=base.synchrotron_beta + 0.1 * random.map(3.0),
                dust_beta=base.dust_beta + 0.06 * random.map(2.6),
                dust_kelvin=base.dust_kelvin * np.exp(0.08 * random.map(2.6)),
                polarisation=np.stack([turned.real, turned.imag], axis=1).copy,
            )
        )
    return Layered(**_parts(base), layers=layers)


def _exotic(base: Foregrounds) -> Foregrounds:
    rng, npix = np.random.default_rng(SEED), len(base.dust)
    sources = np.zeros(npix)
    sources[rng.choice(npix, 400)] = 140 * (1 + rng.pareto(1.5, 400)).clip(max=40)  # from 1 Jy
    haze = 30 * np.exp(15 * (harmonics.directions(NSIDE)[0] - 1))
    return Exotic(
        **_parts(base), haze=haze, sources=sources, source_beta=rng.normal(-2.1, 0.3, npix)
    )


def _clumpy() -> Foregrounds:
    """Strong clouds, with spectra that follow the brightness and the latitude."""
    model, random = galaxy(SEED + 1), RandomFields(SEED + 2, NSIDE)
    gas, stars = (lognormal(0.6, random.map(slope)) for slope in (2.0, 2.4))
    dense = np.log(model.dust * gas / np.median(model.dust))
    in_disc = np.exp(-np.abs(harmonics.latitudes(NSIDE)) / 8)
    kelvin = 20 * stars**0.12 * np.exp(-0.02 * dense)
    return replace(
        model,
        synchrotron=model.synchrotron * stars**0.5,
        synchrotron_beta=-3.15 + 0.3 * in_disc + 0.08 * np.log(stars),
        free_free=model.free_free * stars,
        spinning_dust=model.spinning_dust * gas,
        spinning_peak_ghz=19 * stars**0.1 * np.exp(0.03 * dense),
        dust=model.dust * gas,
        dust_beta=1.52 * (kelvin / 20) ** -0.5 + 0.015 * dense,
        dust_kelvin=kelvin,
        co=model.co * gas**1.3,
    )


def _faint_and_turned() -> Foregrounds:
    """A Galaxy a third as bright, whose centre lies where the anticentre should."""
    model = galaxy(SEED)
    x, y, z = harmonics.directions(NSIDE)
    opposite = hp.ang2pix(NSIDE, np.arccos(z), np.arctan2(-y, -x))
    maps = {name: getattr(model, name)[opposite] / 3 for name in COMPONENTS}
    return replace(model, **maps)


@cache
def models() -> dict[str, Foregrounds]:
    pysm = foreground_model("pysm", NSIDE)
    return {
        "PySM": pysm,
        "Layered": _layered(pysm),
        "Exotic": _exotic(pysm),
        "Turned": _faint_and_turned(),
        "Clumpy": _clumpy(),
    }


def _bands(names: str) -> dict[str, Any]:
    known = {c.name: (c.freq_ghz, c.depth_uk_arcmin) for c in INSTRUMENTS["paper"]}
    known |= {"545": (545.0, 806.0), "857": (857.0, 19_000.0)}
    freqs, depths = zip(*(known[name] for name in names.split()), strict=True)
    return {"freqs_ghz": freqs, "depth_uk_arcmin": depths}


class _Altered:
    """A simulator whose skies pass through a function."""

    def __init__(self, source: gailc.Simulator, alter: Callable[[Any], gailc.Sky]) -> None:
        self.source, self.alter = source, alter

    def sky(self, index: int, *, seed: int) -> gailc.Sky:
        return self.alter(self.source.sky(index, seed=seed))


def _without_depths(sky: gailc.Sky) -> gailc.Sky:
    return replace(sky, depth_uk_arcmin=None, noise_cl=None)


def _last_band_as_template(sky: gailc.Sky) -> gailc.Sky:
    is_last = np.arange(len(sky.names)) == len(sky.names) - 1
    modes = sky.modes - np.outer(is_last, np.asarray(sky.cmb_modes))
    freqs = np.where(is_last, np.nan, sky.freqs_ghz)
    return replace(sky, modes=modes, freqs_ghz=freqs, is_template=is_last)


def _cases() -> list[tuple[str, dict[str, Any], Callable[[Any], gailc.Sky], dict[str, Any]]]:
    """A name, the simulator's arguments, a change to its skies, and the recipe's arguments."""
    lite, wmap = _bands("K Ka Q V W 100 545 857"), _bands("K Ka Q V W")
    gains = {"gains": np.random.default_rng(SEED).normal(1, 0.003, 12)}
    zones = {"cost": "shrunk_variance", "regions": gailc.latitude_zones(PLANE_DEG)}
    litebird = {"instrument": "litebird"}
    return [
        ("the paper's 12 bands", {}, replace, {}),
        ("the same, 0.3% gain errors", gains, replace, {}),
        ("the 8 of lite", lite, replace, {}),
        ("the same, shrunk, two zones", lite, replace, zones),
        ("the same, no depths given", lite, _without_depths, {}),
        ("WMAP's 5", wmap, replace, {}),
        ("the same and a dust template", _bands("K Ka Q V W 857"), _last_band_as_template, {}),
        ("LiteBIRD E", litebird | {"field": "E"}, replace, {}),
        ("LiteBIRD B", litebird | {"field": "B"}, replace, {}),
        ("lite's 8, Nside 64, needlets", lite | {"nside": 64}, replace, {}),
        ("LiteBIRD B, Nside 64, needlets", litebird | {"field": "B", "nside": 64}, replace, {}),
    ]


def _squared_error(result: gailc.Result) -> np.ndarray:
    return np.square(result.map - result.sky.cmb)


def _ratios(squares: np.ndarray, bars: np.ndarray) -> str:
    """The rms of error over error bar, in the plane and off it."""
    plane = np.abs(harmonics.latitudes(harmonics.nside_of(bars))) < PLANE_DEG
    return " / ".join(
        f"{np.mean((squares / bars**2)[part]) ** 0.5:.2f}" for part in (plane, ~plane)
    )


def simulated() -> None:
    """The error bars of one sky, against the errors of several with the same foregrounds."""
    maps = []
    for name, arguments, alter, choices in _cases():
        recipe = gailc.Recipe(solver="analytic", **choices)
        maps.append({"bands and recipe": name})
        for model_name, model in models().items():
            source = _Altered(gailc.Simulator(model, **arguments), alter)
            found = gailc.run_ensemble(
                source, [recipe], _squared_error, SKIES, seed=SEED, progress=False
            )
            squares = np.mean([one for (one,) in found], axis=0)
            result = recipe.run(source.sky(0, seed=SEED))
            errors = gailc.uncertainty(result, TWINS, progress=False)
            maps[-1][model_name] = _ratios(squares, errors.map)
        print(maps[-1], flush=True)
    publish("error-bars-maps", maps, {})


def real() -> None:
    rows = []
    lite = gailc.load_sky("lite")
    shrunk: dict[str, Any] = {"cost": "shrunk_variance", "regions": gailc.latitude_zones(PLANE_DEG)}
    per_band = (
        "modes",
        "freqs_ghz",
        "names",
        "depth_uk_arcmin",
        "noise_cl",
        "reach",
        "is_template",
        "quadrupole_removed",
        "variation",
    )
    wmap = replace(lite, **{name: getattr(lite, name)[:5] for name in per_band})
    for name, result in {
        "SS-ILC": gailc.clean(lite, solver="analytic"),
        "shrunk, two zones": gailc.clean(lite, solver="analytic", **shrunk),
        "SS-ILC, WMAP's 5 bands": gailc.clean(wmap, solver="analytic"),
    }.items():
        errors = gailc.uncertainty(result, progress=False)
        rows.append(
            {"recipe on lite": name, "error bar (µK rms)": f"{np.mean(errors.map**2) ** 0.5:.1f}"}
        )
        for other in ("SMICA", "NILC", "Commander"):
            rows[-1][other] = _ratios(np.square(result.map - lite.comparisons[other]), errors.map)
    publish("error-bars-real", rows, {})


def speed() -> None:
    rows = []
    for name in ("lite", "mock"):
        result = gailc.clean(gailc.load_sky(name))
        seconds, _ = timed(partial(gailc.uncertainty, result, progress=False))
        rows.append({"200 twins of": name, "seconds": seconds})
    report(rows, {"seconds": ".1f"}, machine())


def main() -> None:
    speed()
    real()
    simulated()
