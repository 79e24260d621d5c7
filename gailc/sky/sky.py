"""A set of frequency maps at one resolution, ready to be combined."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from dataclasses import field as default
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import healpy as hp
import numpy as np
from numpy.typing import ArrayLike

from .. import harmonics
from ..errors import InputError, naming, unknown
from ..parallel import cached_property
from .bands import Band, bands_of, last_ell
from .footprint import Footprint, from_hits
from .pixels import check_ordering
from .reduction import (
    Reduced,
    reduce_band,
    reduce_together,
    report_aliasing,
    report_filled,
    sample_checksum,
)
from .resolution import Resolution
from .theory import THEORIES, check_theory, kinematic_quadrupole
from .units import map_in_uk

FRAMES = {"galactic": "G", "equatorial": "C", "ecliptic": "E"}


class Inputs(NamedTuple):
    """What a sky was made from."""

    name: str
    checksums: Mapping[str, str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sky:
    """Bands in µK_CMB. Make one with `load_sky`, `Sky.from_maps` or a `Simulator`."""

    modes: np.ndarray  # (bands, modes), with no beam or pixel window; see `harmonics`
    freqs_ghz: np.ndarray
    names: tuple[str, ...]
    resolution: Resolution
    theory_cl: np.ndarray  # µK², from ℓ = 0
    theory_name: str | None = None  # if that is a shipped spectrum, with `r`
    r: float = 0.0
    depth_uk_arcmin: np.ndarray | None = None
    field: str = "T"  # or "E" or "B"
    is_template: np.ndarray  # for each band, whether it holds no CMB
    noise_cl: np.ndarray | None = None  # (bands, lmax + 1) in µK², with each beam divided out
    reach: np.ndarray  # the last ℓ that each band resolves. Its modes are zero beyond
    quadrupole_removed: np.ndarray  # for each band, whether the kinematic one was taken out here
    # For E or B, the bands' modes in the other fields that the input held, and in this one where
    # they go beyond lmax. B is too faint to show a band's gain, so the bands are checked on these.
    witness: Mapping[str, np.ndarray] = default(default_factory=dict)
    # The arguments of `clean` that its sky file carries.
    choices: Mapping[str, Any] = default(default_factory=dict)
    was_rotated: bool = False  # whether any band came in another frame than the Galactic
    variation: np.ndarray | None = None  # (bands, 2): each map's `pixels.local_variation`
    checksums: Mapping[str, str] = default(default_factory=dict)  # of its files or arrays, by name
    is_trusted: bool = False  # spares it the checks that refuse a user's bands
    label: str = "own maps"
    comparisons: Mapping[str, np.ndarray] = default(default_factory=dict)  # other teams' CMB maps
    cmb_modes: np.ndarray | None = None  # the input CMB of a simulated sky
    filled_pixels: Mapping[str, int] = default(default_factory=dict)  # by band, where any were
    sources: tuple[Path, ...] = ()  # the user's files that it was read from
    survey: Footprint | None = None  # of a partial sky. Outside it, the modes hold only a guess
    hits: np.ndarray | None = None  # each pixel's inverse noise variance, over the footprint's mean

    @property
    def cmb_sed(self) -> np.ndarray:
        """How much of the CMB each band holds: 1, or 0 for a template."""
        return np.where(self.is_template, 0.0, 1.0)

    @property
    def inputs(self) -> Inputs:
        """Its label and checksums. A simulated sky is known by its modes."""
        if self.checksums:
            return Inputs(self.label, self.checksums)
        return Inputs(self.label, {f"the maps in {self.field}": sample_checksum(self.modes)})

    @classmethod
    def from_maps(
        cls,
        maps_uk: Iterable[ArrayLike],
        freqs_ghz: ArrayLike,
        fwhm_deg: ArrayLike,
        *,
        field: str = "T",
        depth_uk_arcmin: ArrayLike | None = None,
        noise_cl: Sequence[ArrayLike | None] | np.ndarray | None = None,
        hits: ArrayLike | None = None,
        instrument_fwhm_deg: ArrayLike | None = None,
        template: ArrayLike = False,
        kinematic_quadrupole: ArrayLike = False,
        names: Sequence[str] | None = None,
        pixwin: ArrayLike = True,
        nest: bool = False,
        frame: str = "galactic",
        theory: str | None = None,
        r: float = 0.0,
        theory_cl: ArrayLike | None = None,
        nside: int | None = None,
        beam_deg: float | None = None,
        lmax: int | None = None,
    ) -> "Sky":
        """Prepare HEALPix maps, each at any Nside. The arrays are left untouched.

        Any number may be an astropy Quantity. What describes the bands may be one value for all.

        maps_uk: for each band, in µK_CMB, a temperature map, or rows of I, Q and U, or of Q and U.
            U has the COSMO sign, as in healpy. Outside a survey's footprint a map may be UNSEEN,
            NaN, masked or constant.
        freqs_ghz: each band's frequency. A template's may be None.
        fwhm_deg: each map's own Gaussian beam.
        field: "T", "E" or "B".
        depth_uk_arcmin: each band's white noise: in I for "T", and in Q or U for "E" and "B".
        noise_cl: in its place, each band's noise spectrum in `field`, in µK² from ℓ = 0. It is that
            of the map as given, as anafast would measure it: no beam is divided out.
        hits: for a survey of uneven depth, a map of its hit counts, ordered and oriented like the
            others. The noise is then that of a pixel with the footprint's mean count.
        instrument_fwhm_deg: for a map that was smoothed after observation, noise and all, the
            narrower beam that it was observed with. By default there is none, unless fwhm_deg is
            from 2° up to beam_deg: such a map is taken as smoothed from a much sharper one.
        template: True for each band that holds no CMB. Its unit does not matter.
        kinematic_quadrupole: True for each band that still holds that signal, to have it removed.
        names: for tables and messages.
        pixwin: whether each map carries its pixel window.
        nest: whether they are NESTED rather than RING.
        frame: "galactic", "equatorial" or "ecliptic". The result is Galactic.
        theory, r: "planck2018" (the default) or "planck2015", and the tensor-to-scalar ratio.
        theory_cl: in their place, your own C_ℓ of `field`, in µK² from ℓ = 0.
        nside, beam_deg, lmax: of the result. By default 16, 144° / nside and 2 nside.
        """
        resolution = Resolution.of(nside, beam_deg, lmax)
        if theory is not None and theory_cl is not None:
            raise InputError("Give theory or theory_cl, not both.")
        spectrum = theory if theory_cl is None else theory_cl
        check_theory(spectrum, resolution.lmax, field, r)
        if frame not in FRAMES:
            raise unknown("frame", frame, FRAMES)
        bands = bands_of(
            freqs_ghz,
            names,
            fwhm_deg,
            depth_uk_arcmin=depth_uk_arcmin,
            instrument_fwhm_deg=instrument_fwhm_deg,
            noise_cl=noise_cl,
            pixwin=pixwin,
            template=template,
            kinematic_quadrupole=kinematic_quadrupole,
        )
        maps = list(maps_uk)
        if len(maps) != len(bands):
            raise InputError(f"There are {len(maps)} maps for {len(bands)} frequencies.")

        within, counts = None, None
        if hits is not None:
            with naming("The hit map"):
                counts = map_in_uk(hits, any_unit=True)
                if nest and harmonics.nside_of(counts):
                    counts = hp.reorder(counts, n2r=True)
                within, counts = from_hits(counts, FRAMES[frame], resolution)

        def reduce(
            i: int, within: Footprint | None, field: str = field, to: Resolution = resolution
        ) -> Reduced:
            with naming(f"Band {bands[i].name}"):
                pixels = _pixels(maps[i], bands[i], field, nest)
                return reduce_band(pixels, bands[i], to, FRAMES[frame], within)

        reduced = reduce_together([partial(reduce, i) for i in range(len(bands))], within)
        report_aliasing(bands, [one.nside for one in reduced], resolution.lmax)
        sky = cls.of_bands(bands, reduced, resolution, field, spectrum, r, counts)
        temperature = (reduce(i, sky.survey, "T", Resolution.of()) for i in range(len(bands)))
        return sky.with_witness(reduced, temperature)

    @classmethod
    def of_bands(
        cls,
        bands: Sequence[Band],
        reduced: Sequence[Reduced],
        resolution: Resolution,
        field: str,
        theory: str | ArrayLike | None,
        r: float,
        hits: np.ndarray | None = None,
    ) -> "Sky":
        """Gather bands from arrays, files or a simulation."""
        theory, spin = THEORIES[0] if theory is None else theory, 0 if field == "T" else 2
        modes, noise, reach, checksums = [], [], [], {}
        for band, one in zip(bands, reduced, strict=True):
            window = band.window(one.nside, resolution, spin)
            modes.append(one.modes_of(field))
            noise.append(band.noise_cl(window, resolution, spin))
            reach.append(last_ell(window))
            if one.sha256:
                checksums[f"{'Q and U' if spin else 'I'} of {band.name}"] = one.sha256
        holders = [band for band in bands if not band.template]
        depths = np.array([band.depth_uk_arcmin or 0.0 for band in bands])
        sky = cls(
            modes=np.array(modes),
            freqs_ghz=np.array([band.freq_ghz for band in bands], float),
            names=tuple(band.name for band in bands),
            resolution=resolution,
            theory_cl=check_theory(theory, resolution.lmax, field, r),
            theory_name=theory if isinstance(theory, str) else None,
            r=float(r),
            depth_uk_arcmin=None if any(b.depth_uk_arcmin is None for b in holders) else depths,
            field=field,
            is_template=np.array([band.template for band in bands]),
            noise_cl=np.array(noise) if holders[0].has_noise else None,
            reach=np.array(reach),
            quadrupole_removed=np.array([band.kinematic_quadrupole and not spin for band in bands]),
            was_rotated=any(one.frame != "G" for one in reduced),
            variation=np.array([one.variation for one in reduced]),
            checksums=checksums,
            filled_pixels=report_filled([band.name for band in bands], reduced),
            survey=reduced[0].footprint,
        )
        if sky.survey:
            sky.survey.report(resolution.lmax, free_weights=len(bands) - 1)
        if hits is not None:
            seen = np.ones(len(hits), bool) if sky.footprint is None else sky.footprint
            sky = replace(sky, hits=np.where(seen, hits / hits[seen].mean(), 1))
        # Every scale needs a band with the CMB, and a second band to clean it with.
        limit = min(sky.reach[~sky.is_template].max(), np.sort(reach)[-2])
        if limit < resolution.lmax:
            raise InputError(
                f"Beyond ℓ = {limit} too few bands are left to clean with: their beams are too wide, "
                f"or their maps too coarse. Set lmax to {limit} or less, or lower nside. If the "
                "widths are in arcminutes, divide them by 60."
            )
        return replace(sky, modes=sky.modes - sky._quadrupoles())

    def with_witness(self, reduced: Sequence[Reduced], temperature: Iterable[Reduced]) -> "Sky":
        """A polarised sky with its `witness`. Only then is `temperature` read."""
        if self.field == "T":
            return self
        fields = [one.modes if one.beyond_lmax is None else one.beyond_lmax for one in reduced]
        lmax = min(map(harmonics.lmax_of, fields))
        e, b = np.stack([harmonics.resize(pair, lmax) for pair in fields], axis=1)
        witness = {"E": e, "B": b}
        with suppress(InputError):  # Q and U may come without a usable I
            found = list(temperature)
            t = np.array([one.modes for one in found])
            if t.any(axis=1).all() and all(one.footprint == self.survey for one in found):
                witness["T"] = t
        return replace(self, witness=witness)

    def with_kinematic_quadrupole(self) -> "Sky":
        """This sky with the kinematic quadrupole put back into the bands that it was taken from."""
        none = np.zeros(len(self.names), bool)
        return replace(self, modes=self.modes + self._quadrupoles(), quadrupole_removed=none)

    def _quadrupoles(self) -> np.ndarray:
        modes = np.zeros(self.modes.shape)
        for i in np.flatnonzero(self.quadrupole_removed):
            modes[i] = kinematic_quadrupole(self.resolution.lmax, self.freqs_ghz[i])
            modes[i] = self.cut(modes[i])
        return modes

    @cached_property
    def footprint(self) -> np.ndarray | None:
        """Whether each pixel of `maps` is observed in every band; None for a whole sky."""
        if self.survey is None:
            return None
        return harmonics.regrade(self.survey.seen, self.resolution.nside) > 0.5

    def within(self, mask: np.ndarray | None = None) -> np.ndarray | None:
        """A mask at this resolution, times what each pixel is worth by its hits and the edge."""
        inside = self.survey.inside(self.resolution.nside) if self.survey else None
        hits = None if self.hits is None else self.hits / self.hits.max()
        factors = [factor for factor in (mask, inside, hits) if factor is not None]
        return np.prod(factors, axis=0) if factors else None

    def cut(self, modes: np.ndarray) -> np.ndarray:
        """The modes of a whole sky, after what the footprint did to this one's."""
        return np.apply_along_axis(self.survey.cut, -1, modes, self.field) if self.survey else modes

    def to_maps(self, modes: np.ndarray) -> np.ndarray:
        """Maps at this resolution, UNSEEN outside the footprint. In T they have no dipole in it."""
        maps = self.resolution.to_maps(modes)
        if self.survey and self.field == "T":
            maps = np.apply_along_axis(self.survey.levelled, -1, maps)
        return self.blanked(maps)

    def blanked(self, maps: np.ndarray) -> np.ndarray:
        return maps if self.footprint is None else np.where(self.footprint, maps, hp.UNSEEN)

    @cached_property
    def maps(self) -> np.ndarray:
        """(bands, pixels), µK_CMB, RING, with the beam and pixel window of `resolution`."""
        maps = self.to_maps(self.modes)
        maps.flags.writeable = False  # `modes` would not follow an edit
        return maps

    @cached_property
    def cmb(self) -> np.ndarray | None:
        """The input CMB map, if the sky is simulated."""
        return None if self.cmb_modes is None else self.resolution.to_maps(self.cmb_modes)

    @cached_property
    def cmb_sigma(self) -> np.ndarray:
        """√C_ℓ of the theory, for each mode."""
        return np.sqrt(self.theory_cl[self.resolution.ells])

    @property
    def cmb_rms(self) -> float:
        """The rms that the theory expects of a CMB map at this resolution, in µK."""
        return float(np.linalg.norm(self.cmb_sigma * self.resolution.window) / np.sqrt(4 * np.pi))

    def spectrum(self, maps: np.ndarray) -> np.ndarray:
        """C_ℓ in µK² of maps at this sky's resolution, with the beam and pixel window removed."""
        return harmonics.spectrum(self.resolution.to_modes(maps))

    def __repr__(self) -> str:
        return f"<Sky: {self.label}; bands {', '.join(self.names)}; {self.resolution}>"


def reduced_variance(clean_map: np.ndarray, sky: Sky) -> float | np.ndarray:
    """Eq. 17 for a map, or for each of a batch, with `sky`'s beam, ℓmax and theory."""
    return np.square(sky.resolution.to_modes(clean_map) / sky.cmb_sigma).sum(axis=-1)


def _pixels(maps: ArrayLike, band: Band, field: str, nest: bool) -> np.ndarray:
    """What `reduce_band` takes, from one band as a user holds it."""
    pixels = map_in_uk(maps, band.freq_ghz, any_unit=band.template)
    rows = pixels.shape[:-1] if pixels.ndim else None
    if field == "T" and rows not in ((), (3,)):
        raise InputError(
            f"Expected one temperature map, or I, Q and U, not shape {pixels.shape}. "
            'Q and U alone need field="E" or "B".'
        )
    if field != "T" and rows not in ((2,), (3,)):
        raise InputError(f"{field} needs I, Q and U, or Q and U, not shape {pixels.shape}.")
    is_healpix = harmonics.nside_of(pixels)
    if nest and is_healpix:
        pixels = np.asarray(hp.reorder(pixels, n2r=True))
    if rows == (3,) and field != "T" and is_healpix:
        check_ordering(pixels[0])  # Q and U may be too noisy to show theirs
    if not rows:
        return pixels
    return pixels[0] if field == "T" else pixels[-2:]
