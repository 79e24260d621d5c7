"""The bands of known instruments."""

import math
from typing import NamedTuple

import numpy as np


class Channel(NamedTuple):
    """One band of an instrument, with its white-noise depths in temperature and in Q or U."""

    name: str
    freq_ghz: float
    fwhm_arcmin: float
    depth_uk_arcmin: float
    pol_depth_uk_arcmin: float


def _wmap(name: str, freq_ghz: float, fwhm_arcmin: float, depth: float) -> Channel:
    """Q and U share the detectors' time, which makes each √2 times noisier than I."""
    return Channel(name, freq_ghz, fwhm_arcmin, depth, math.sqrt(2) * depth)


def _litebird(freq_ghz: float, *telescopes: tuple[float, float]) -> Channel:
    """Combine the (FWHM, polarisation depth) of each telescope, by inverse variance."""
    widths, depths = np.transpose(telescopes)
    depth = float(np.sum(depths**-2) ** -0.5)
    fwhm = math.sqrt(np.average(widths**2, weights=depths**-2))
    return Channel(f"{freq_ghz:g}", freq_ghz, fwhm, depth / math.sqrt(2), depth)


INSTRUMENTS = {
    # WMAP's and Planck's twelve bands, as in the paper
    "paper": (
        _wmap("K", 22.8, 52.8, 290.0),
        Channel("30", 28.4, 32.29, 150.0, 210.0),
        _wmap("Ka", 33.0, 39.6, 295.0),
        _wmap("Q", 40.6, 30.6, 280.0),
        Channel("44", 44.1, 27.94, 162.0, 240.0),
        _wmap("V", 60.8, 21.0, 340.0),
        Channel("70", 70.4, 13.08, 210.0, 300.0),
        _wmap("W", 93.5, 13.2, 410.0),
        Channel("100", 100.0, 9.66, 77.4, 118.0),
        Channel("143", 143.0, 7.22, 33.0, 70.0),
        Channel("217", 217.0, 4.90, 46.8, 105.0),
        Channel("353", 353.0, 4.92, 154.0, 439.0),
    ),
    # LiteBIRD Collaboration 2023, PTEP: 22 channels at 15 frequencies
    "litebird": (
        _litebird(40.0, (70.5, 37.42)),
        _litebird(50.0, (58.5, 33.46)),
        _litebird(60.0, (51.1, 21.31)),
        _litebird(68.0, (41.6, 19.91), (47.1, 31.77)),
        _litebird(78.0, (36.9, 15.55), (43.8, 19.13)),
        _litebird(89.0, (33.0, 12.28), (41.5, 28.77)),
        _litebird(100.0, (30.2, 10.34), (37.8, 8.48)),
        _litebird(119.0, (26.3, 7.69), (33.6, 5.70)),
        _litebird(140.0, (23.7, 7.25), (30.8, 6.38)),
        _litebird(166.0, (28.9, 5.57)),
        _litebird(195.0, (28.0, 7.05), (28.6, 10.50)),
        _litebird(235.0, (24.7, 10.79)),
        _litebird(280.0, (22.5, 13.80)),
        _litebird(337.0, (20.9, 21.95)),
        _litebird(402.0, (17.9, 47.45)),
    ),
}
