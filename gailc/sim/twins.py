"""Simulated twins of a sky, each with its own CMB, noise and Galaxy."""

from dataclasses import dataclass, replace

import numpy as np

from ..galaxy import galaxy
from ..galaxy.foregrounds import Foregrounds
from ..galaxy.variety import extragalactic, varied_galaxy
from ..sky.sky import Sky
from . import likeness
from .likeness import model_nside
from .simulator import SimulatedSky, sky_stream

# The scatter of the spectra over the sky, in units of the built-in Galaxy's. That is about what
# WMAP and Planck measured, so real skies lie well inside this range.
VARIATION = (0.3, 3.0)
PILOTS, PILOT_SEED = 6, 2**62  # trial twins, to compare the sky with
STREAM = (0, 0, 0)  # keeps a twin's random numbers apart from those of a Simulator's sky
# What a template may trace, and at which frequency. The first two are polarised.
TRACED_AT_GHZ = {"synchrotron": 0.408, "dust": 545.0, "free_free": 30.0, "co": 100.0}


@dataclass(frozen=True, eq=False)
class Twins:
    """Makes twins of a sky, as a `Simulator` makes skies. Build it with `Twins.of(sky)`."""

    blank: Sky  # the sky's bands and noise
    traced: dict[int, tuple[str, float]]  # for each template, its component and its size
    brightness: np.ndarray | tuple[float, float] = (1.0, 1.0)  # `varied_galaxy`'s radio and dusty
    noise_factor: np.ndarray | float = 1.0  # for each ℓ, the measured noise power over that stated

    @classmethod
    def of(cls, sky: Sky) -> "Twins":
        """Match the twins to what the differences of this sky's bands show."""
        noise_cl = likeness.guessed_noise(sky) if sky.noise_cl is None else sky.noise_cl
        label = f"simulated twin of: {sky.label}"
        blank = replace(sky, noise_cl=noise_cl, witness={}, is_trusted=True, label=label)
        twins = cls(blank, _traced_components(sky))
        twins = replace(twins, brightness=likeness.brightness(sky, twins._pilots()))
        if sky.noise_cl is None:
            return twins
        factor = likeness.noise_factor(sky, twins._pilots())
        return replace(twins, blank=replace(blank, noise_cl=factor * noise_cl), noise_factor=factor)

    def _pilots(self) -> list[SimulatedSky]:
        return [self.sky(index, seed=PILOT_SEED) for index in range(PILOTS)]

    def sky(self, index: int, *, seed: int = 0) -> SimulatedSky:
        """Twin number `index` of the ensemble `seed`."""
        blank, lmax = self.blank, self.blank.resolution.lmax
        rng = sky_stream(seed, index, blank.field, *STREAM)
        variation = np.exp(rng.uniform(*np.log(VARIATION)))
        model = varied_galaxy(rng, model_nside(blank), variation, *self.brightness)
        is_band = ~blank.is_template
        modes = np.empty(blank.modes.shape)
        modes[is_band] = model.modes(blank.freqs_ghz[is_band], lmax, blank.field)
        if blank.field == "T":
            modes[is_band] += extragalactic(rng, blank.freqs_ghz[is_band], lmax)
        for band, (component, size) in self.traced.items():
            template = _template(model, component, blank)
            modes[band] = template * size / np.linalg.norm(template)
        return SimulatedSky.of(replace(blank, modes=modes), rng)


def _template(model: Foregrounds, component: str, sky: Sky) -> np.ndarray:
    freqs = [TRACED_AT_GHZ[component]]
    return model.only(component).modes(freqs, sky.resolution.lmax, sky.field).ravel()


def _traced_components(sky: Sky) -> dict[int, tuple[str, float]]:
    if not sky.is_template.any():
        return {}
    model = galaxy(nside=model_nside(sky))
    names = list(TRACED_AT_GHZ)[: None if sky.field == "T" else 2]
    candidates = {name: _template(model, name, sky) for name in names}
    return {
        int(band): (likeness.nearest_template(modes, candidates, sky), float(np.linalg.norm(modes)))
        for band, modes in enumerate(sky.modes)
        if sky.is_template[band]
    }
