"""Simulated twins of a sky, each with its own CMB, noise, Galaxy and gains."""

from dataclasses import dataclass, replace

import numpy as np

from ..galaxy import galaxy
from ..galaxy.foregrounds import Foregrounds
from ..galaxy.variety import extragalactic, varied_galaxy
from ..sky.sky import Sky
from . import likeness
from .likeness import model_nside
from .simulator import SimulatedSky, draw_noise, sky_stream

# The scatter of the spectra over the sky, in units of the built-in Galaxy's. That is about what
# WMAP and Planck measured, and finer data only find more, so the range starts little below 1.
VARIATIONS = np.geomspace(0.7, 3, 12)
BRIGHTNESS_PILOTS = 4
PILOT_SEED = 2**62
STREAM = (0, 0, 0)  # keeps a twin's random numbers apart from those of a Simulator's sky
# What a template may trace, and at which frequency. The first two are polarised.
TRACED_AT_GHZ = {"synchrotron": 0.408, "dust": 545.0, "free_free": 30.0, "co": 100.0}


@dataclass(frozen=True, eq=False)
class Twins:
    """Makes twins of a sky, as a `Simulator` makes skies. Build it with `Twins.of(sky)`."""

    blank: Sky  # the sky's bands and noise
    gain_loss: float
    traced: dict[int, tuple[str, float]]  # for each template, its component and its size
    noise_note: str
    brightness: np.ndarray | tuple[float, float] = (1.0, 1.0)  # `varied_galaxy`'s radio and dusty
    variation: float = 1.0
    variation_scatter: float = 0.5  # of its logarithm, from twin to twin

    @classmethod
    def of(cls, sky: Sky) -> "Twins":
        """Match the twins to what the differences of this sky's bands show."""
        noise_cl, note = _noise(sky)
        blank = Sky(
            modes=np.empty(0),
            freqs_ghz=sky.freqs_ghz,
            names=sky.names,
            resolution=sky.resolution,
            theory_cl=sky.theory_cl,
            field=sky.field,
            is_template=sky.is_template,
            noise_cl=noise_cl,
            reach=sky.reach,
            is_trusted=True,
            label=f"simulated twin of: {sky.label}",
        )
        twins = cls(blank, likeness.gain_loss(sky), _traced_components(sky), note)
        pilots = [twins._pilot(index, 1.0) for index in range(BRIGHTNESS_PILOTS)]
        twins = replace(twins, brightness=likeness.brightness(sky, pilots))
        # Without a stated noise to compare with, faint foregrounds cannot be told from it.
        if sky.noise_cl is None or not likeness.can_compare(sky, noise_cl):
            return twins
        return twins._as_complex_as(sky, noise_cl)

    def _as_complex_as(self, sky: Sky, noise_cl: np.ndarray) -> "Twins":
        """Raise the noise if the sky shows more, then find the variation that explains the rest."""
        pilots = [self._pilot(index, variation) for index, variation in enumerate(VARIATIONS)]
        excess = likeness.noise_excess(sky, pilots, noise_cl)
        more = np.sqrt(excess[sky.resolution.ells]) - 1
        louder = (replace(one, modes=one.modes + more * one.noise_modes) for one in pilots)
        found = np.array([likeness.complexity(one, noise_cl) for one in louder])

        # Where the complexity says little, this line is flat, and its scatter is the whole range's.
        tried = np.log(VARIATIONS)
        line = np.polynomial.Polynomial.fit(found, tried, 1)
        best = np.clip(line(likeness.complexity(sky, noise_cl)), tried[0], tried[-1])
        note = f"noise up to {np.sqrt(excess.max()):.2f} times that stated"
        return replace(
            self,
            blank=replace(self.blank, noise_cl=excess * noise_cl),
            noise_note=note if excess.max() > 1 else self.noise_note,
            variation=float(np.exp(best)),
            variation_scatter=float(np.std(tried - line(found), ddof=2)),
        )

    def _pilot(self, index: int, variation: float) -> SimulatedSky:
        return replace(self, variation=variation, variation_scatter=0).sky(index, seed=PILOT_SEED)

    def sky(self, index: int, *, seed: int = 0) -> SimulatedSky:
        """Twin number `index` of the ensemble `seed`."""
        blank, lmax = self.blank, self.blank.resolution.lmax
        rng = sky_stream(seed, index, blank.field, *STREAM)
        cmb = blank.cmb_sigma * rng.normal(size=blank.cmb_sigma.shape)
        noise = draw_noise(blank, rng)

        variation = self.variation * rng.lognormal(0, self.variation_scatter)
        variation = np.clip(variation, VARIATIONS[0], VARIATIONS[-1])
        model = varied_galaxy(rng, model_nside(blank), variation, *self.brightness)
        # A template may have no frequency. Its row is filled in below.
        freqs = np.where(blank.is_template, TRACED_AT_GHZ["dust"], blank.freqs_ghz)
        made = model.fields(freqs, lmax, blank.field)
        if blank.field == "T":
            made["T"] += extragalactic(rng, freqs, lmax)
        for band, (component, size) in self.traced.items():
            traced = _template(model, component, blank)
            for field, modes in made.items():
                modes[band] = traced[field] * size / np.linalg.norm(traced[blank.field])
        modes = made.pop(blank.field)
        gains = likeness.draw_gains(replace(blank, modes=modes + noise), self.gain_loss, rng)
        return SimulatedSky.of(replace(blank, modes=modes, witness=made), cmb, noise, gains, rng)


def _noise(sky: Sky) -> tuple[np.ndarray, str]:
    """The stated noise; or else the same white noise in every band, as loud as the sky allows."""
    if sky.noise_cl is not None:
        return sky.noise_cl, "noise as stated"
    white = np.outer(sky.cmb_sed, np.ones(len(sky.theory_cl)))
    white[np.arange(len(sky.theory_cl)) > sky.reach[:, None]] = 0
    level = 0.0
    if likeness.can_compare(sky, white):
        level = likeness.quietest(sky, white, peak=sky.resolution.lmax / 2)
    depth = 60 * np.degrees(np.sqrt(level))
    return level * white, f"no depths given, so white noise of {depth:.3g} µK arcmin in every band"


def _template(model: Foregrounds, component: str, sky: Sky) -> dict[str, np.ndarray]:
    return model.only(component).fields([TRACED_AT_GHZ[component]], sky.resolution.lmax, sky.field)


def _traced_components(sky: Sky) -> dict[int, tuple[str, float]]:
    if not sky.is_template.any():
        return {}
    model = galaxy(nside=model_nside(sky))
    names = list(TRACED_AT_GHZ)[: None if sky.field == "T" else 2]
    candidates = {name: _template(model, name, sky)[sky.field][0] for name in names}
    return {
        int(band): (likeness.nearest_template(modes, candidates, sky), float(np.linalg.norm(modes)))
        for band, modes in enumerate(sky.modes)
        if sky.is_template[band]
    }
