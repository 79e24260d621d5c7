"""From arrays to the plain ILC's map, beside BROOM."""

import os
from functools import partial
from types import SimpleNamespace

import numpy as np

import gailc
from gailc import harmonics

from .broom_peer import QUICK
from .common import fastest, machine, publish

# Nside of the input, Nside of the result
CASES = ((16, 16), (32, 16), (128, 16), (512, 16), (64, 64), (256, 256))
PIXEL_NOISE_UK = 0.1


def _broom(maps: np.ndarray, freqs: np.ndarray, fwhm_deg: float, nside: int) -> np.ndarray:
    from broom import Configs, component_separation

    settings = {
        "nside": nside,
        "nside_in": round((maps.shape[1] / 12) ** 0.5),
        "lmax": 2 * nside,
        "fwhm_out": 60 * 144 / nside,
        "data_type": "maps",
        "field_in": "T",
        "field_out": "T",
        "instrument": {"frequency": freqs.tolist(), "fwhm": [60 * fwhm_deg] * len(freqs)},
        "bring_to_common_resolution": True,
        "pixel_window_in": False,  # healpy would download the windows
        "pixel_window_out": False,
        "save_compsep_products": False,
        "return_compsep_products": True,
        "compsep": [{"method": "ilc", "domain": "pixel", "ilc_bias": 0.0}],
    }
    return np.ravel(
        component_separation(Configs(config=settings), SimpleNamespace(total=maps), **QUICK).total
    )


def _gailc(maps: np.ndarray, freqs: np.ndarray, fwhm_deg: float, nside: int) -> gailc.Result:
    sky = gailc.Sky.from_maps(maps, freqs, fwhm_deg, pixwin=False, nside=nside)
    result = gailc.clean(sky, "variance", "analytic", needlets=False)
    assert len(result.map)
    return result


def main() -> None:
    rows = []
    for nside_in, nside in CASES:
        sky = gailc.load_sky("mock", nside=nside)
        fwhm_deg = 144 / nside_in
        beam = harmonics.gaussian_beam(fwhm_deg, 2 * nside)[sky.resolution.ells]
        maps = harmonics.synthesise(sky.modes * beam, nside_in)
        # Like real maps, these have power above lmax, which a band-limited test would not pay for.
        maps += np.random.default_rng(0).normal(0, PIXEL_NOISE_UK, maps.shape)
        case = maps, sky.freqs_ghz, fwhm_deg, nside
        repeats = 2 if nside_in > 128 else 15
        theirs, ours = (fastest(partial(run, *case), repeats) for run in (_broom, _gailc))
        # BROOM's map has no pixel window, so compare with ours before the window goes in.
        smooth = harmonics.gaussian_beam(144 / nside, 2 * nside)[sky.resolution.ells]
        apart = _broom(*case) - harmonics.synthesise(_gailc(*case).modes * smooth, nside)
        rows.append(
            {
                "Nside in": nside_in,
                "Nside out": nside,
                "BROOM (ms)": 1e3 * theirs,
                "gailc (ms)": 1e3 * ours,
                "BROOM / gailc": theirs / ours,
                "rms difference (µK)": apart.std(),
            }
        )
    formats = dict.fromkeys(list(rows[0])[2:5], ".1f") | {"rms difference (µK)": ".2f"}
    limit = os.environ.get("OMP_NUM_THREADS")
    threads = f" Both codes ran with OMP_NUM_THREADS={limit}." if limit else ""
    publish("analytic", rows, formats, machine() + threads)
