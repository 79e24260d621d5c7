"""Simulated skies: a Gaussian CMB, fixed foregrounds and white noise (section 5)."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import MAX_SEED, InputError, check_count, unknown
from ..galaxy import galaxy, pysm
from ..galaxy.foregrounds import Foregrounds
from ..sky.bands import bands_of, per_band
from ..sky.checks import check_foregrounds
from ..sky.instruments import INSTRUMENTS
from ..sky.reduction import Reduced
from ..sky.resolution import Resolution
from ..sky.sky import Sky
from ..sky.theory import check_theory, theory_cl

LONE_SKY = 2**32 - 1
MIN_GAIN = 0.1  # anything less was meant as an error, not a factor
MAX_GAIN_SCATTER = 0.2
# What `Simulator.like` takes from a sky.
LIKE = ("freqs_ghz", "names", "is_template", "reach", "theory_cl", "theory_name")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SimulatedSky(Sky):
    """A sky whose parts are known. Its modes are gains × (CMB + foregrounds) + noise."""

    cmb_modes: np.ndarray
    foreground_modes: np.ndarray  # (bands, modes), as observed: times the gains
    noise_modes: np.ndarray  # (bands, modes)
    gains: np.ndarray  # (bands,)

    @classmethod
    def of(
        cls, foregrounds: Sky, rng: np.random.Generator, gains: Any = 1.0, gain_scatter: Any = 0.0
    ) -> "SimulatedSky":
        """Draw a CMB, noise and gains for a sky that holds only foregrounds.

        E and B come together, so the other one is drawn too, as its witness.
        """
        cmb, noise = rng.normal(0, foregrounds.cmb_sigma), draw_noise(foregrounds, rng)
        gains = gains * (1 + gain_scatter * rng.normal(size=len(noise)))
        response, resolution = gains[:, None] * is_resolved(foregrounds), foregrounds.resolution
        observed = response * foregrounds.modes
        known = {field.name: getattr(foregrounds, field.name) for field in fields(Sky)}
        cmb_in_bands = np.outer(foregrounds.cmb_sed, foregrounds.cut(cmb))
        known["modes"] = observed + response * cmb_in_bands + noise
        known |= {"cmb_modes": cmb, "witness": {}}
        for other, modes in foregrounds.witness.items():
            sigma = np.sqrt(theory_cl(resolution.lmax, other))[resolution.ells]
            modes = modes + np.outer(foregrounds.cmb_sed, rng.normal(0, sigma))
            known["witness"][other] = response * modes + draw_noise(foregrounds, rng)
        return cls(**known, foreground_modes=observed, noise_modes=noise, gains=gains)


class Simulator:
    """Makes any number of skies that share their bands and foregrounds.

    foregrounds: "galaxy" (built in), "pysm" (templates of the real sky) or a `Foregrounds`. Or
        your own maps, such as PySM 3's: one for each band, with no beam, as `Sky.from_maps` takes them.
    instrument: "paper" (WMAP's and Planck's twelve bands) or "litebird".
    field: "T", "E" or "B".
    r: the tensor-to-scalar ratio, for B.
    theory: the name of a shipped spectrum. `theory_cl`, in µK² from ℓ = 0, takes its place.
    freqs_ghz: bands of your own, in place of the instrument's.
    depth_uk_arcmin: each band's white noise, in I for T and in Q or U for E and B.
    fwhm_deg: each band's beam, which sets how its noise grows with ℓ. None, for your own bands.
    names: of the bands.
    noise: False leaves the noise out.
    gains: each band's calibration; 1.01 is 1% too bright.
    gain_scatter: the rms of further gain errors, drawn for each band of each sky.
    nside, beam_deg, lmax: the resolution of the skies; by default the paper's.
    """

    def __init__(
        self,
        foregrounds: str | Foregrounds | Iterable[ArrayLike] = "galaxy",
        *,
        instrument: str = "paper",
        field: str = "T",
        r: float = 0.0,
        theory: str = "planck2018",
        theory_cl: ArrayLike | None = None,
        freqs_ghz: ArrayLike | None = None,
        depth_uk_arcmin: ArrayLike | None = None,
        fwhm_deg: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        noise: bool = True,
        gains: ArrayLike = 1.0,
        gain_scatter: ArrayLike = 0.0,
        nside: int | None = None,
        beam_deg: float | None = None,
        lmax: int | None = None,
    ) -> None:
        resolution = Resolution.of(nside, beam_deg, lmax)
        spectrum = theory if theory_cl is None else theory_cl
        check_theory(spectrum, resolution.lmax, field, r)
        if instrument not in INSTRUMENTS:
            raise unknown("instrument", instrument, INSTRUMENTS)
        if freqs_ghz is None:
            usual_names, freqs_ghz, arcmin, *depths = zip(*INSTRUMENTS[instrument], strict=True)
            names = usual_names if names is None else names
            fwhm_deg = np.array(arcmin) / 60 if fwhm_deg is None else fwhm_deg
            depth_uk_arcmin = depths[field != "T"] if depth_uk_arcmin is None else depth_uk_arcmin
        widths, depth = 0.0 if fwhm_deg is None else fwhm_deg, depth_uk_arcmin if noise else 0.0
        bands = bands_of(
            freqs_ghz, names, widths, instrument_fwhm_deg=widths, depth_uk_arcmin=depth
        )
        if not bands[0].has_noise:
            raise InputError("Give depth_uk_arcmin for these bands, or set noise=False.")
        freqs = np.array([band.freq_ghz for band in bands])
        self.gains = per_band("gains", gains, len(freqs))
        self.gain_scatter = per_band("gain_scatter", gain_scatter, len(freqs))
        if self.gains.min() < MIN_GAIN:
            raise InputError("gains are factors near 1, such as 1.01 for a band 1% too bright.")
        if self.gain_scatter.max() > MAX_GAIN_SCATTER:
            raise InputError(
                f"gain_scatter is a fraction of at most {MAX_GAIN_SCATTER}: 0.01 is 1%."
            )

        model_name, made = _foreground_fields(foregrounds, freqs, resolution, field)
        parts = [f"{len(freqs)} bands", model_name, "white noise" if noise else "no noise"]
        if field != "T":
            parts.insert(0, f"{field} modes" + (f" with r = {r:g}" if r and field == "B" else ""))
        if self.gain_scatter.any() or (self.gains != 1).any():
            parts.append("gain errors")
        sky = Sky.of_bands(
            bands, list(map(Reduced, made.pop(field))), resolution, field, spectrum, r
        )
        label = f"simulated: {', '.join(parts)}"
        self.foreground_sky = replace(
            sky, modes=sky.modes * is_resolved(sky), witness=made, label=label
        )

    @classmethod
    def like(cls, sky: Sky, foregrounds: str | Foregrounds = "galaxy") -> "Simulator":
        """With the bands, noise, field, theory and resolution of `sky`.

        It is noise-free if `sky` has no noise. Templates are carried over as they are.
        """
        is_band, is_noisy = ~sky.is_template, sky.noise_cl is not None
        freqs = np.where(is_band, sky.freqs_ghz, sky.freqs_ghz[is_band][0])
        settings: dict[str, Any] = {"field": sky.field, "noise": is_noisy, **asdict(sky.resolution)}
        simulator = cls(foregrounds, freqs_ghz=freqs, depth_uk_arcmin=0.0, r=sky.r, **settings)
        made, rows = simulator.foreground_sky, is_band[:, None]
        witness = {f: np.where(rows, modes, _as_in(sky, f)) for f, modes in made.witness.items()}
        modes = np.where(rows, made.modes * is_resolved(sky), sky.modes)
        taken = {name: getattr(sky, name) for name in LIKE}
        if is_noisy:
            taken |= {"depth_uk_arcmin": sky.depth_uk_arcmin, "noise_cl": sky.noise_cl}
            if sky.depth_uk_arcmin is None:
                taken["label"] = made.label.replace("white noise", "noise as given")
        simulator.foreground_sky = replace(made, modes=modes, witness=witness, **taken)
        return simulator

    @property
    def label(self) -> str:
        return self.foreground_sky.label

    def sky(self, index: int | None = None, *, seed: int = 0) -> SimulatedSky:
        """Sky number `index` of the ensemble `seed`. With no index, a sky outside every ensemble."""
        rng = sky_stream(seed, index, self.foreground_sky.field)
        return SimulatedSky.of(self.foreground_sky, rng, self.gains, self.gain_scatter)


def _foreground_fields(
    given: str | Foregrounds | Iterable[ArrayLike],
    freqs: np.ndarray,
    resolution: Resolution,
    field: str,
) -> tuple[str, dict[str, np.ndarray]]:
    """Their name, and their modes in T, or in E and B."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        model = foreground_model(given, max(64, resolution.nside))
        return model.name, model.fields(freqs, resolution.lmax, field)
    sky = Sky.from_maps(given, freqs, 0, field=field, pixwin=False, **asdict(resolution))
    check_foregrounds(sky)
    others = {other: _as_in(sky, other) for other in sky.witness if other != "T"}
    return "your own foregrounds", others | {field: sky.modes}


def _as_in(sky: Sky, field: str) -> np.ndarray:
    """The bands of `sky` in another field, or nothing if it lacks that."""
    return harmonics.resize(sky.witness.get(field, 0 * sky.modes), sky.resolution.lmax)


def sky_stream(seed: int, index: int | None, field: str, *purpose: int) -> np.random.Generator:
    """The random numbers of one sky. Its T, E and B are independent."""
    check_count("seed", seed, 0, MAX_SEED)
    if index is not None:
        check_count("index", index, 0, LONE_SKY - 1)
    # A spawn key keeps this stream apart from the Galaxy's, which takes the bare seed.
    key = [LONE_SKY if index is None else index]
    if field != "T":
        key.append(ord(field))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*key, *purpose)))


def draw_noise(sky: Sky, rng: np.random.Generator) -> np.ndarray:
    """Gaussian modes with each band's noise spectrum, louder where the hits are few."""
    assert sky.noise_cl is not None
    sigma = np.sqrt(sky.noise_cl)[:, sky.resolution.ells]
    white = rng.normal(size=sigma.shape)
    if sky.hits is not None:
        uneven = harmonics.synthesise(white, sky.resolution.nside) / np.sqrt(sky.hits)
        white = harmonics.analyse(uneven, sky.resolution.lmax, tolerance=1)
    if sky.survey:  # what its edge leaks is in every band, and is debiased as noise is
        leak = sky.survey.leak(sky.field, sky.resolution.lmax, rng)
        return sky.cut(sigma * white) + np.outer(sky.cmb_sed, leak) * is_resolved(sky)
    return sigma * white


def is_resolved(sky: Sky) -> np.ndarray:
    """(bands, modes): whether a mode is within the band's reach."""
    return sky.resolution.ells <= sky.reach[:, None]


def foreground_model(foregrounds: str | Foregrounds, nside: int) -> Foregrounds:
    """The model of that name, at an Nside of 64 or more."""
    if isinstance(foregrounds, Foregrounds):
        return foregrounds
    if foregrounds == "galaxy":
        return galaxy(nside=nside)
    if foregrounds == "pysm":
        from ..io import downloads, healpix  # the download machinery is slow to import

        paths = dict(zip(pysm.TEMPLATE_FILES, downloads.fetch(pysm.TEMPLATE_FILES), strict=True))
        return pysm.pysm_foregrounds(
            lambda name, column: healpix.read_map(paths[name], column=column).pixels, nside
        )
    raise unknown("foreground model", foregrounds, ("galaxy", "pysm"))
