"""A loopback server with simulated files in the archives' layouts, for tests and measurements."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import healpy as hp
import numpy as np
from astropy.io import fits

import gailc
from gailc import harmonics
from gailc.galaxy import galaxy, pysm, seds
from gailc.io import downloads
from gailc.sky.theory import kinematic_quadrupole, pixel_window

# Written out again from the archives' documentation, so that a slip in gailc's own list shows.
WMAP = {"K": 22.8, "Ka": 33.0, "Q": 40.6, "V": 60.8, "W": 93.5}
LFI = {"030": (28.4, 32.29), "044": (44.1, 27.94), "070": (70.4, 13.08)}
HFI = {100: 9.66, 143: 7.22, 217: 4.90, 353: 4.92}
STOKES = ["I_STOKES", "Q_STOKES", "U_STOKES"]
FREQUENCY_COLUMNS = [*STOKES, "HITS", "II_COV", "IQ_COV", "IU_COV", "QQ_COV", "QU_COV", "UU_COV"]
CMB_COLUMNS = [
    *STOKES,
    "TMASK",
    "PMASK",
    *(f"{name}_INP" for name in STOKES),
    "TMASKINP",
    "PMASKINP",
]


def write_nested(path: Path, ring: np.ndarray, columns: list[str], unit: str, **cards: Any) -> None:
    """float32, one pixel a row, NESTED, with the map in the first column."""
    rows = np.ones(len(ring), [(name, ">i4" if name == "HITS" else ">f4") for name in columns])
    rows[columns[0]] = hp.reorder(ring, r2n=True)
    table = fits.BinTableHDU(rows[:0])
    table.header.update(
        NAXIS2=len(rows), TUNIT1=unit, PIXTYPE="HEALPIX", ORDERING="NESTED", **cards
    )
    table.header["NSIDE"] = hp.get_nside(ring)
    with path.open("wb") as file:
        for header in (fits.PrimaryHDU().header, table.header):
            file.write(header.tostring().encode())
        rows.tofile(file)
        file.write(bytes(-rows.nbytes % 2880))


def write_paper_files(folder: Path, nsides: tuple[int, int, int]) -> gailc.Sky:
    """The `paper` preset's 16 maps, at the Nsides of WMAP, LFI and HFI. Returns the true sky."""
    truth = gailc.Simulator().sky(seed=5)
    band = dict(zip(truth.freqs_ghz, truth.modes, strict=True))
    cmb = np.asarray(truth.cmb_modes)

    def observed(modes: np.ndarray, fwhm_arcmin: float, nside: int) -> np.ndarray:
        window = harmonics.gaussian_beam(fwhm_arcmin / 60, 32) * pixel_window(nside, 32)
        return harmonics.synthesise(modes * window[truth.resolution.ells], nside) + 500

    for name, freq in WMAP.items():
        path = folder / f"wmap_band_smth_imap_r9_9yr_{name}_v5.fits"
        millikelvin = observed(band[freq] + kinematic_quadrupole(32, freq), 60, nsides[0]) / 1e3
        write_nested(path, millikelvin, ["TEMPERATURE", "N_OBS"], "mK")
    ilc = observed(cmb + kinematic_quadrupole(32), 60, nsides[0]) / 1e3
    write_nested(
        folder / "wmap_ilc_9yr_v5.fits", ilc, ["TEMPERATURE", "N_OBS"], "mK, thermodynamic"
    )
    for name, (freq, fwhm) in LFI.items():
        path = folder / f"LFI_SkyMap_{name}-BPassCorrected_1024_R3.00_full.fits"
        kelvin = observed(band[freq], fwhm, nsides[1]) / 1e6
        write_nested(path, kelvin, FREQUENCY_COLUMNS, "K_CMB", COORDSYS="GALACTIC")
    for freq, fwhm in HFI.items():
        kelvin = observed(band[freq], fwhm, nsides[2]) / 1e6
        kelvin[len(kelvin) // 5] = hp.UNSEEN
        path = folder / f"HFI_SkyMap_{freq}_2048_R3.01_full.fits"
        write_nested(
            path, kelvin, FREQUENCY_COLUMNS, "Kcmb", COORDSYS="GALACTIC", BAD_DATA=hp.UNSEEN
        )
    kelvin = observed(cmb, 5, nsides[2]) / 1e6
    for name, count in (("smica", 10), ("nilc", 8), ("commander", 8)):
        path = folder / f"COM_CMB_IQU-{name}_2048_R3.00_full.fits"
        write_nested(path, kelvin, CMB_COLUMNS[:count], "K_CMB", COORDSYS="GALACTIC")
    return truth


def write_templates(folder: Path) -> None:
    """The built-in Galaxy, under the names of the PySM and CO templates."""
    g = galaxy()
    maps = [g.dust * seds.dust_rj(freq, g.dust_beta, g.dust_kelvin) for freq in (30, 100, 353)]
    maps += [g.synchrotron * (freq / 30) ** g.synchrotron_beta for freq in (30, 100)]
    maps += [
        g.spinning_dust * seds.spinning_dust_rj(freq, g.spinning_peak_ghz) for freq in (30, 100)
    ]
    for name, template in zip(pysm.TEMPLATE_FILES, [*maps, g.free_free, g.co], strict=True):
        hp.write_map(folder / name, template, dtype=float)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: Any) -> None:
        pass


@contextmanager
def serving(folder: Path, handler: type[QuietHandler] = QuietHandler) -> Iterator[Path]:
    """Serve `folder`. Yields a file for GAILC_REGISTRY that points every URL at this server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        lines = ["file\tbytes\thash\turl"]
        for name, source in downloads.registry().items():
            size, digest, path = source.bytes, source.hash or "", folder / name
            if path.exists():
                size = path.stat().st_size
            if path.exists() and digest:
                algorithm = digest.partition(":")[0]
                with path.open("rb") as file:
                    digest = f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"
            lines.append(f"{name}\t{size}\t{digest}\thttp://127.0.0.1:{server.server_port}/{name}")
        registry = folder / f"registry-{server.server_port}.tsv"
        registry.write_text("\n".join(lines))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()
