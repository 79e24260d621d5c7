"""A check that each band is about as bright as the sky is, which catches a wrong unit.

An ILC cannot tell by itself: it uses a band in the wrong unit to cancel the CMB, and reports a
splendidly low variance.
"""

import numpy as np

from . import seds
from .errors import InputError
from .sky import Sky

# The Galaxy's typical scatter in µK_CMB: at 30 GHz for the synchrotron, at 353 GHz for the dust.
SYNCHROTRON_UK, DUST_UK = 250.0, 150.0


def check_units(sky: Sky) -> None:
    """Refuse a band that is too faint to hold the CMB, or that no Galaxy could explain."""
    maps, cmb = sky.maps, sky.cmb_rms
    scatter = 1.48 * np.median(np.abs(maps - np.median(maps, axis=1)[:, None]), axis=1)
    galaxy = SYNCHROTRON_UK * seds.sed("synchrotron", sky.freqs_ghz) + DUST_UK * seds.sed(
        "dust", sky.freqs_ghz
    )
    for name, freq, found, expected in zip(sky.names, sky.freqs_ghz, scatter, galaxy, strict=True):
        faint = found < cmb / 10 or 3 * cmb < found < expected / 100
        if faint or found > max(300 * cmb, 50 * expected):
            raise InputError(
                f"Band {name} is far too {'faint' if faint else 'bright'}: it varies by {found:.3g} µK, "
                f"where the sky at {freq:g} GHz varies by about {np.hypot(cmb, expected):.2g} µK. "
                "Check its unit (K, mK or µK) and its frequency."
            )
