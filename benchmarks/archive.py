"""The `paper` preset at its real size, on simulated files. Needs 30 GB of temporary disk space."""

import shutil
import tempfile
from pathlib import Path

from . import mock_archive
from .common import PEAK_GB, machine, publish, python

FILE = "HFI_SkyMap_143_2048_R3.01_full.fits"
OURS = f"""
import time
from pathlib import Path
from gailc.io.loading import MapSource, Resolution
from gailc.io.skyfile import BandEntry
band = BandEntry(file="{FILE}", freq_ghz=143, fwhm_arcmin=7.22)
start = time.perf_counter()
MapSource(band, Path(folder, "sky.yaml"), Resolution.of(), "T", public=False).reduce()
print(time.perf_counter() - start, {PEAK_GB})
"""
HEALPY = f"""
import time, healpy as hp
start = time.perf_counter()
hp.map2alm(hp.read_map(folder + "/{FILE}"), lmax=32)
print(time.perf_counter() - start, {PEAK_GB})
"""
PRESET = f"""
import time, gailc
start = time.perf_counter()
sky = gailc.load_sky("paper")
seconds = time.perf_counter() - start
truth = gailc.Simulator().sky(seed=5)
found, ideal = (gailc.clean(s, solver="analytic").map for s in (sky, truth))
print(seconds, {PEAK_GB}, (found - truth.cmb).std(), (found - ideal).std())
"""


def _race(folder: Path, settings: dict[str, str]) -> list[list[float]]:
    """The best of three turns each, so that both find the file in the system's cache."""
    turns = [
        [
            python(
                f"folder = {str(folder)!r}{code}", {**settings, "GAILC_CACHE": f"{folder}-{turn}"}
            )
            for code in (OURS, HEALPY)
        ]
        for turn in range(3)
    ]
    return [min(runs) for runs in zip(*turns, strict=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch, "archive"), Path(scratch, "cache")
        folder.mkdir()
        mock_archive.write_paper_files(folder, (512, 1024, 2048))
        with mock_archive.serving(folder) as registry:
            settings = {
                "GAILC_REGISTRY": str(registry),
                "GAILC_CACHE": str(cache),
                "GAILC_DATA": "",
                "TQDM_DISABLE": "1",
            }
            ours, theirs = _race(folder, settings)
            *first, error, from_ideal = python(PRESET, settings)
        shutil.rmtree(cache / "downloads")
        again = python(PRESET, settings)[:2]
    work = {
        "One Nside 2048 ten-column file: gailc, with its hash and gaps": ours,
        "The same: healpy's read_map and default map2alm": theirs,
        "The paper preset: download from loopback, verify and reduce 16 files": first,
        "The same again, with the downloads deleted and the server gone": again,
    }
    rows = [
        {"work": name, "seconds": seconds, "peak GB": gb} for name, (seconds, gb) in work.items()
    ]
    note = (
        f"gailc takes {ours[0] / theirs[0]:.2f} of healpy's time. The clean map is {error:.2f} µK rms "
        f"from the input CMB, and {from_ideal:.1e} µK from the one made without files. {machine()}"
    )
    publish("archive", rows, {"seconds": ".1f", "peak GB": ".2f"}, note)
