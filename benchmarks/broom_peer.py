"""BROOM's needlet ILC, with the settings that it documents."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from astropy.utils.data import conf
from numpy.typing import ArrayLike

from gailc.sky.resolution import Resolution

# BROOM hands these to healpy's map2alm. They spare it three iterations that barely change its maps.
QUICK = {"iter": 0, "use_weights": True}


class Windows(NamedTuple):
    """Cosine windows by their peaks, or the others by the edges of the groups that are merged."""

    kind: str
    steps: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kind} {', '.join(map(str, self.steps))}"

    def config(self) -> list[dict[str, Any]]:
        steps = list(self.steps)
        if self.kind == "cosine":
            return [{"needlet_windows": self.kind}, {"ell_peaks": steps}]
        return [{"needlet_windows": self.kind}, {"width": 1.3}, {"merging_needlets": steps}]


def cosine(*peaks: int) -> Windows:
    return Windows("cosine", peaks)


class Settings(NamedTuple):
    """The defaults are those of BROOM's example for LiteBIRD."""

    windows: Windows = Windows("mexican", (0, 14, 17, 19, 40))
    ilc_bias: float = 0.001
    beam_arcmin: float = 70.5
    reduce_ilc_bias: bool = False
    b_squared: bool = False
    adapt_nside: bool = True

    def with_beam(self, resolution: Resolution) -> Resolution:
        return replace(resolution, beam_deg=self.beam_arcmin / 60)


def broom_nilc(
    maps: np.ndarray,
    freqs_ghz: ArrayLike,
    resolution: Resolution,
    settings: Settings,
    mask: np.ndarray | None = None,
    extra: Any = None,
    **map2alm: Any,
) -> np.ndarray:
    """The clean map of (bands, pixels) at `settings.with_beam(resolution)`.

    The bands share a beam and pixel window, so BROOM is spared removing them, and its map comes
    back under the same ones. `extra` changes its configuration.
    """
    import broom

    freqs = np.asarray(freqs_ghz).tolist()
    run: dict[str, Any] = {"method": "ilc", "domain": "needlet", **settings._asdict()}
    run["needlet_config"] = run.pop("windows").config()
    fwhm_arcmin = run.pop("beam_arcmin")
    config = {
        "nside": resolution.nside,
        "lmax": resolution.lmax,
        "data_type": "maps",
        "field_in": "T",  # any scalar field
        "field_out": "T",
        "instrument": {"frequency": freqs, "fwhm": [fwhm_arcmin] * len(freqs)},
        "fwhm_out": fwhm_arcmin,
        "bring_to_common_resolution": False,
        "mask_covariance": None if mask is None else mask.astype(float),
        "path_outputs": "unused",
        "save_compsep_products": False,
        "return_compsep_products": True,
        "compsep": [run],
        **(extra or {}),
    }
    with conf.set_temp("allow_internet", False):  # healpy fetches some tables unasked
        data = SimpleNamespace(total=maps.copy())
        found = broom.component_separation(broom.Configs(config=config), data, **map2alm)
    return np.squeeze(found.total)
