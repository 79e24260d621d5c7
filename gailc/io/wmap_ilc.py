"""WMAP's 12-region ILC, rebuilt from its five bands. It is not the official map."""

from dataclasses import asdict

import numpy as np

from .. import harmonics
from ..ilc.space import best_weights, whitened_space
from ..sky.bands import Band
from ..sky.reduction import Reduced, reduce_band
from ..sky.resolution import Resolution
from . import downloads
from .cache import CacheEntry
from .healpix import read_map

REGIONS_FILE = "wmap_ilc_rgn_defn_r7_9yr_v5.fits"
BLEND_DEG = 1.5


class WmapIlc:
    """The map at one resolution, from the cache or from the public files of the five bands."""

    band = Band("WMAP ILC (rebuilt)", 1.0, kinematic_quadrupole=True)
    file = None  # it has none of its own, that could have changed

    def __init__(self, band_files: list[str], resolution: Resolution) -> None:
        self.public_files, self.resolution = [*band_files, REGIONS_FILE], resolution

    def entry_in_cache(self) -> CacheEntry:
        sources = downloads.registry()
        inputs = " ".join(f"{name} {sources[name].hash}" for name in self.public_files)
        return CacheEntry(inputs, {"blend_deg": BLEND_DEG, **asdict(self.resolution)})

    def reduced(self, within: object) -> Reduced:
        """The preset's bands cover the whole sky, so there is no footprint to be `within`."""
        entry = self.entry_in_cache()
        return entry.load(None) or entry.store(downloads.fetch([REGIONS_FILE])[0], self._rebuilt)

    def _rebuilt(self) -> Reduced:
        """Plain variance in each region, blended over 1.5°, with no bias correction.

        It works on the 1° maps at Nside 128, because most regions are a few pixels at Nside 16.
        """
        *paths, regions = downloads.fetch(self.public_files)
        bands_uk = 1e3 * np.array([read_map(path).pixels for path in paths])
        fitted_on, owner = (read_map(regions, column=i).pixels.astype(int) for i in (0, 1))
        weights = []
        for region in range(12):
            pixels = bands_uk[:, (fitted_on >> region) & 1 == 1]
            design = pixels - pixels.mean(axis=1, keepdims=True)
            weights.append(best_weights(design, whitened_space(design, np.ones((1, len(paths))))))
        weight_maps = harmonics.smooth(np.array(weights)[owner].T, BLEND_DEG)
        clean = (weight_maps * bands_uk).sum(axis=0) / weight_maps.sum(axis=0)
        return reduce_band(clean, self.band, self.resolution)
