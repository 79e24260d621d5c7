"""Needlet weights against BROOM's, from arrays to a clean map, in CPU time."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import gailc
from gailc.ilc.needlets import default_peaks

from .broom_peer import QUICK, Settings, broom_nilc, cosine
from .common import PEAK_GB, machine, publish, python

REPEATS = {64: 4, 128: 2, 512: 1}  # by Nside; the first run of all also pays for the imports
CLEAN = """
import numpy as np, gailc
maps, freqs = np.load({maps!r}), {freqs}
gailc.clean(gailc.Sky.from_maps(maps, freqs, {beam_deg}, nside={nside})).map
print({peak})
"""


def _cpu_seconds(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    value = function()
    return time.process_time() - start, value


def _row(nside: int, repeats: int) -> dict[str, object]:
    # With no beams of their own, all twelve bands take part in every scale.
    sky = gailc.Simulator(nside=nside, fwhm_deg=0).sky(0)
    maps, freqs, resolution = sky.maps, sky.freqs_ghz, sky.resolution
    windows = cosine(*default_peaks(resolution.lmax, 0)[:-1], resolution.lmax)  # as many as ours

    def ours() -> np.ndarray:
        return gailc.clean(gailc.Sky.from_maps(maps, freqs, resolution.beam_deg, nside=nside)).map

    def theirs(ilc_bias: float) -> np.ndarray:
        settings = Settings(windows, ilc_bias, 60 * resolution.beam_deg)
        return broom_nilc(maps, freqs, resolution, settings, None, **QUICK)

    contenders: list[Callable[[], np.ndarray]] = [ours, partial(theirs, 0.01), partial(theirs, 0.0)]
    runs = [list(map(_cpu_seconds, contenders)) for _ in range(repeats)]
    own, other, unpatched = (min(run[i][0] for run in runs) for i in range(3))
    errors = [np.std(clean - sky.cmb) for _, clean in runs[0]]
    with TemporaryDirectory() as folder:
        path = str(Path(folder) / "maps.npy")
        np.save(path, maps)
        settings = {"freqs": freqs.tolist(), "beam_deg": resolution.beam_deg, "nside": nside}
        (peak_gb,) = python(CLEAN.format(maps=path, peak=PEAK_GB, **settings), {})
    return {
        "Nside": nside,
        "gailc (s)": own,
        "BROOM (s)": other,
        "times faster": other / own,
        "BROOM, no patches (s)": unpatched,
        "gailc's peak memory (GB)": peak_gb,
        "error, gailc / BROOM / no patches (µK)": "{:.1f} / {:.1f} / {:.1f}".format(*errors),
    }


def main() -> None:
    rows = [_row(nside, repeats) for nside, repeats in REPEATS.items()]
    formats = dict.fromkeys(list(rows[0])[1:-1], ".2f")
    publish("needlet-speed", rows, formats | {"times faster": ".1f"}, machine())
