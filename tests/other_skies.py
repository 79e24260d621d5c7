"""Simulated skies that owe nothing to gailc's simulator: healpy and NumPy alone make them.

Only the table of the CMB's spectra is shared. The Galaxy is a stack of layers, each with its own
clouds, magnetic field and spectral indices. Amplitudes are near the real sky's, off the plane.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import healpy as hp
import numpy as np
import yaml

import gailc

GHZ_PER_KELVIN = 20.8366  # k / h

# For each band: GHz, FWHM in arcminutes, and the depths of I and of Q or U in µK arcmin.
SURVEYS: dict[str, list[tuple[float, float, float, float]]] = {
    "wmap": [
        *[(23, 53, 290, 410), (33, 40, 295, 420), (41, 31, 280, 400)],
        *[(61, 21, 340, 480), (94, 13, 410, 580)],
    ],
    "planck": [
        *[(28, 32, 150, 210), (44, 28, 162, 240), (70, 13, 210, 300), (100, 10, 77, 118)],
        *[(143, 7, 33, 70), (217, 5, 47, 105), (353, 5, 154, 439)],
    ],
    "ground": [
        *[(27, 91, 35, 49), (39, 63, 21, 30), (93, 30, 2.6, 3.7)],
        *[(145, 17, 3.3, 4.7), (225, 11, 6.3, 8.9), (280, 9, 16, 23)],
    ],
    "litebird": [
        (ghz, fwhm, depth / 2**0.5, depth)
        for ghz, fwhm, depth in [
            *[(40, 70.5, 37.4), (50, 58.5, 33.5), (60, 51.1, 21.3), (68, 43, 16.9)],
            *[(78, 40, 12.1), (89, 34, 11.3), (100, 35, 6.6), (119, 31, 4.6), (140, 28, 4.8)],
            *[(166, 29, 5.6), (195, 28, 5.9), (235, 25, 10.8), (280, 22.5, 13.8)],
            *[(337, 21, 22), (402, 18, 47.5)],
        ]
    ],
}
SURVEYS["wmap and planck"] = sorted(SURVEYS["wmap"] + SURVEYS["planck"])


def thermodynamic(ghz: float) -> float:
    """µK_CMB for each µK_RJ."""
    x = ghz / GHZ_PER_KELVIN / 2.7255
    return float((2 * np.sinh(x / 2) / x) ** 2)


def latitude(nside: int) -> np.ndarray:
    return np.asarray(hp.pix2ang(nside, np.arange(12 * nside**2), lonlat=True)[1])


def cmb_spectra(lmax: int, r: float = 0.0) -> np.ndarray:
    """TT, EE and BB as C_ℓ from ℓ = 0."""
    table = Path(__file__).parents[1] / "gailc/data/planck2018.txt"
    ell, tt, ee, lensed, tensor = np.loadtxt(table)[: lmax - 1].T
    cl = np.array([tt, ee, lensed + r * tensor]) * 2 * np.pi / (ell * (ell + 1))
    return np.pad(cl, [(0, 0), (2, 0)])


def gaussian_alm(cl: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    real, imaginary = rng.normal(size=(2, hp.Alm.getsize(len(cl) - 1)))
    alm = (real + 1j * imaginary) / 2**0.5
    alm[: len(cl)] = real[: len(cl)]  # m = 0
    return np.asarray(hp.almxfl(alm, np.sqrt(cl)))


@lru_cache(maxsize=8)
def _galaxy(
    freqs: tuple[float, ...], nside: int, lmax: int, seed: int, layers: int, scatter: float
) -> np.ndarray:
    """a_ℓm of (bands, T E B). Its large scales depend on `seed` alone."""
    streams = iter(np.random.default_rng([seed, 1]).spawn(100))
    height = np.abs(np.sin(np.radians(latitude(nside))))
    ell = np.arange(3 * nside)

    def field(slope: float) -> np.ndarray:
        """Gaussian a_ℓm whose map has unit variance up to ℓ = 128."""
        cl = (ell > 1) * (ell + 3.0) ** slope
        usual = np.arange(2, 129)
        return gaussian_alm(
            cl * 4 * np.pi / ((2 * usual + 1) @ (usual + 3.0) ** slope), next(streams)
        )

    def cloud(slope: float) -> np.ndarray:
        return np.asarray(hp.alm2map(field(slope), nside))

    def emitter(polar_uk: float, thickness: float, polarised: float, slope: float) -> np.ndarray:
        """I, Q and U of a slab with a thin, bright disc."""
        slab = 1 / np.hypot(height, thickness)
        i = polar_uk / layers * np.exp(0.5 * cloud(slope)) * (slab + 40 * np.exp(-height / 0.03))
        _, q, u = hp.alm2map([0 * field(slope), 0.8 * field(slope), 0.6 * field(slope)], nside)
        fraction = polarised * layers**0.5 * (0.25 + 0.75 * np.tanh(4 * height))
        return np.array([i, i * fraction * (q + 0.5 * (1 - height**2)), i * fraction * u])

    iqu = np.zeros((len(freqs), 3, len(height)))
    for layer in range(layers):
        radio, dust = emitter(40, 0.15, 0.18, -2.9), emitter(14, 0.08, 0.09, -2.6)
        ionised = emitter(8, 0.05, 0, -2.3)
        index = -3.05 + scatter * (0.08 * cloud(-2.8) + 0.1 * layer)
        beta = 1.53 + scatter * (0.04 * cloud(-2.8) + 0.08 * layer)
        kelvin = 19.6 + scatter * (1.2 * cloud(-2.8) - 3 * layer)
        for band, ghz in zip(iqu, freqs, strict=True):
            planck = np.expm1(353 / GHZ_PER_KELVIN / kelvin) / np.expm1(
                ghz / GHZ_PER_KELVIN / kelvin
            )
            rj = radio * (ghz / 23) ** index + ionised * (ghz / 23) ** -2.12
            band += thermodynamic(ghz) * (rj + dust * planck * (ghz / 353) ** (beta + 1))
    return np.array([hp.map2alm(band, lmax, iter=0) for band in iqu])


@dataclass(frozen=True)
class Observation:
    """Maps of (bands, I Q U, pixels) in µK_CMB, with no pixel window, and their input CMB."""

    iqu: np.ndarray
    bands: np.ndarray  # rows of a survey
    cmb: np.ndarray  # a_ℓm of T, E and B

    def only(self, *freqs_ghz: float) -> "Observation":
        chosen = np.isin(self.bands[:, 0], freqs_ghz)
        return replace(self, iqu=self.iqu[chosen], bands=self.bands[chosen])

    def changed(self, change: Any, ghz: float | None = None) -> "Observation":
        """With `change` applied to the I, Q and U of one band, or of every band."""
        pairs = zip(self.iqu, self.bands[:, 0], strict=True)
        iqu = [change(maps.copy()) if ghz in (None, own) else maps for maps, own in pairs]
        return replace(self, iqu=np.array(iqu))

    def sky(self, field: str = "T", *, with_i: bool = True, **settings: Any) -> gailc.Sky:
        freqs, fwhm, depths, pol_depths = self.bands.T
        usual = {"depth_uk_arcmin": depths if field == "T" else pol_depths, "pixwin": False}
        maps = self.iqu if with_i else self.iqu[:, 1:]
        return gailc.Sky.from_maps(maps, freqs, fwhm / 60, field=field, **(usual | settings))

    def write(self, folder: Path, band: dict[str, Any] | None = None, **top: Any) -> Path:
        """The maps as FITS files, and a sky file that lists them."""
        entries = []
        for maps, (ghz, fwhm, depth, pol_depth) in zip(self.iqu, self.bands.tolist(), strict=True):
            name = f"{ghz:g}.fits"
            hp.write_map(folder / name, maps, column_units="uK_CMB", dtype=float, overwrite=True)
            entry = {"file": name, "name": f"{ghz:g} GHz", "freq_ghz": ghz, "fwhm_arcmin": fwhm}
            entry |= {"depth_uk_arcmin": depth, "pol_depth_uk_arcmin": pol_depth, "pixwin": False}
            entries.append(entry | (band or {}))
        (folder / "sky.yaml").write_text(yaml.safe_dump({"bands": entries, **top}))
        return folder / "sky.yaml"

    def true_alm(self, field: str, lmax: int) -> np.ndarray:
        have = hp.Alm.getlmax(self.cmb.shape[1])
        return np.asarray(hp.resize_alm(self.cmb["TEB".index(field)], have, have, lmax, lmax))


def observe(
    survey: str | Sequence[Sequence[float]],
    nside: int = 64,
    seed: int = 0,
    *,
    galaxy: int = 0,
    layers: int = 1,
    scatter: float = 1.0,
    r: float = 0.0,
    cmb_factor: float = 1.0,
    gains: Any = 1.0,
    angle_rms_deg: float = 0.0,
    foreground_maps: np.ndarray | None = None,
) -> Observation:
    """`seed` draws the CMB and noise, and `galaxy` the foregrounds. A `scatter` of 0 is rigid.

    `foreground_maps`, (bands, I Q U, pixels), take the place of that Galaxy.
    """
    bands = np.array(SURVEYS[survey] if isinstance(survey, str) else survey, float)
    rng, lmax = np.random.default_rng([seed, 0]), 2 * nside
    cmb = cmb_factor * np.array([gaussian_alm(cl, rng) for cl in cmb_spectra(lmax, r)])
    if foreground_maps is None:
        foregrounds = _galaxy(tuple(bands[:, 0]), nside, lmax, galaxy, layers, scatter)
    else:
        foregrounds = np.array([hp.map2alm(band, lmax, iter=0) for band in foreground_maps])
    angles = np.random.default_rng([seed, 2])
    iqu = []
    for (_, fwhm, depth, pol_depth), alm, gain in zip(
        bands, foregrounds, np.ones(len(bands)) * gains, strict=True
    ):
        sigma = np.array([[depth], [pol_depth], [pol_depth]]) / hp.nside2resol(nside, arcmin=True)
        signal = hp.alm2map(gain * (cmb + alm), nside, fwhm=np.radians(fwhm / 60))
        turned = (signal[1] + 1j * signal[2]) * np.exp(
            2j * np.radians(angles.normal(0, angle_rms_deg))
        )
        signal[1:] = turned.real, turned.imag
        iqu.append(signal + sigma * rng.normal(size=signal.shape))
    return Observation(np.array(iqu), bands, cmb)


def slope(alm: np.ndarray, truth: np.ndarray, first: int = 2, last: int | None = None) -> float:
    """The regression of a field on the true one at |b| > 25°, with every mode weighted alike."""
    lmax = hp.Alm.getlmax(len(alm))
    nside = max(16, 1 << (lmax // 2 - 1).bit_length())
    ell = np.arange(lmax + 1)
    wanted = (first <= ell) & (ell <= (last or lmax))
    whiten = wanted / np.sqrt(hp.alm2cl(truth).clip(1e-30))
    own, true = (hp.alm2map(hp.almxfl(one, whiten), nside) for one in (alm, truth))
    high = np.abs(latitude(nside)) > 25
    return float(own[high] @ true[high] / (true[high] @ true[high]))
