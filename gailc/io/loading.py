"""From a preset's name or a sky file to a `Sky`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, naming, unknown
from ..ilc.layout import check_frame
from ..ilc.recipe import Recipe
from ..sky.bands import Band, check_bands
from ..sky.checks import check_cmb_map
from ..sky.footprint import Footprint, from_hits
from ..sky.reduction import Reduced, reduce_band, reduce_together, report_aliasing, report_filled
from ..sky.resolution import Resolution
from ..sky.sky import Sky
from ..sky.theory import DATA, FIELDS, check_theory, kinematic_quadrupole
from ..sky.units import to_uk_cmb
from . import downloads
from .cache import CacheEntry
from .files import fingerprint, sha256
from .fitstable import split_name
from .healpix import MapFile, read_galactic, read_map, read_qu
from .multipoles import read_theory
from .settings import beside, read_yaml
from .skyfile import PUBLIC_SKIES, MapEntry, SkyFile
from .wmap_ilc import WmapIlc

# The keys of an entry that are no part of its place in the cache: names, and what is applied later.
NAMES_OF_ENTRY = {"file", "name", "beam_file"}
APPLIED_LATER = {"noise_cl", "kinematic_quadrupole", "instrument_fwhm_arcmin"}


def read_sky(
    source: str | os.PathLike[str],
    *,
    nside: int | None = None,
    beam_deg: float | None = None,
    lmax: int | None = None,
    field: str | None = None,
    theory: str | ArrayLike | None = None,
    r: float | None = None,
    also_fetch: Iterable[str] = (),
) -> Sky:
    """Load "lite", "paper" or the path of a sky file. `gailc.load_sky` describes the arguments.

    None takes the sky file's value. `also_fetch` names more files to download with a preset's.
    """
    public = source in PUBLIC_SKIES
    path = DATA / f"{source}.yaml" if public else Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"{str(source)!r} is not a sky file, nor one of mock, lite and paper.")
    spec = read_yaml(path, SkyFile)
    field = spec.field if field is None else field
    if field not in FIELDS:
        raise unknown("field", field, FIELDS)
    if public and field != "T":
        raise InputError(f"The {source} preset has no polarisation. Use mock, or your own maps.")
    with naming(path.name):
        resolution = Resolution.of(
            spec.nside if nside is None else nside,
            spec.beam_deg if beam_deg is None else beam_deg,
            spec.lmax if lmax is None else lmax,
        )
        if theory is None:
            theory = _theory(spec, path, field, resolution.lmax)
        r = (spec.r or 0.0) if r is None else r
        check_theory(theory, resolution.lmax, field, r)
        bands, comparisons = (
            [MapSource(entry, path, resolution, field, public) for entry in entries]
            for entries in spec.entries(field)
        )
        check_bands([one.band for one in bands])
        choices = spec.arguments(path)
        Recipe(**choices)  # which checks them

    cmb_maps: list[MapSource | WmapIlc] = [*comparisons]
    if source == "lite":
        cmb_maps.append(WmapIlc([one.entry.file for one in bands[:5]], resolution))
    if public:  # the missing files are all fetched at once
        wanted = [one for one in [*bands, *cmb_maps] if not one.entry_in_cache().load(one.file)]
        names = [name for one in wanted for name in one.public_files]
        downloads.fetch(dict.fromkeys([*names, *also_fetch]))

    within, hits, given = None, None, None
    if spec.hits:
        with naming("The hit map"):
            given = read_galactic(beside(path, spec.hits), is_hits=True)
            within, hits = from_hits(np.asarray(given), "G", resolution)
    reduced = reduce_together([one.reduced for one in bands], within)
    described = [one.band for one in bands]
    sky = Sky.of_bands(described, reduced, resolution, field, theory, r, hits)
    check_frame("hits", given, sky)
    others = [one.reduced(sky.survey) for one in cmb_maps]

    checksums = {
        one.entry.file: str(found.sha256) for one, found in zip(bands, reduced, strict=True)
    }
    if not public:
        report_aliasing(described, [one.nside for one in reduced], resolution.lmax)
        checksums |= {name: sha256(split_name(beside(path, name))[0]) for name in spec.tables()}
        checksums["the sky file"] = sha256(path)

    names = [one.band.name for one in cmb_maps]
    maps = [_comparison(one.band, found, sky) for one, found in zip(cmb_maps, others, strict=True)]

    def temperature() -> Iterator[Reduced]:
        entries = [one.entry.model_copy(update={"noise_cl": None}) for one in bands]  # not needed
        for entry in entries:
            yield MapSource(entry, path, Resolution.of(), "T", public).reduced(sky.survey)

    return replace(
        sky.with_witness(reduced, temperature()),
        comparisons=dict(zip(names, maps, strict=True)),
        filled_pixels={**sky.filled_pixels, **report_filled(names, others)},
        choices=choices,
        label=spec.label or f"own maps: {os.fsencode(path.name).decode(errors='replace')}",
        sources=() if public else tuple(file.absolute() for file in spec.inputs(path)),
        checksums=checksums,
    )


def _comparison(band: Band, reduced: Reduced, sky: Sky) -> np.ndarray:
    """Another team's CMB map, at the sky's resolution."""
    modes = reduced.modes_of(sky.field)
    if band.kinematic_quadrupole and sky.field == "T":  # it has no frequency to scale that by
        modes = modes - kinematic_quadrupole(sky.resolution.lmax)
    sky = replace(sky, survey=reduced.footprint)  # it may cover less than the bands do
    with naming(f"Comparison {band.name}"):
        check_cmb_map(modes, sky)
    return sky.to_maps(modes)


def _theory(spec: SkyFile, path: Path, field: str, lmax: int) -> str | np.ndarray | None:
    if spec.theory is None or spec.theory.file is None:
        return spec.theory.name if spec.theory else None
    layout = spec.theory.model_dump(exclude={"name", "file"})
    return read_theory(beside(path, spec.theory.file), field, lmax, **layout)


class MapSource:
    """One map of a sky file, on its way from its file or the cache to modes."""

    def __init__(
        self, entry: MapEntry, sky_file: Path, resolution: Resolution, field: str, public: bool
    ) -> None:
        self.entry, self.resolution, self.field = entry, resolution, field
        self.public_files = [entry.file] if public else []  # which `downloads` finds
        self.path = None if public else beside(sky_file, entry.file)
        if self.path and not split_name(self.path)[0].is_file():
            raise InputError(
                f"Band {entry.title}: There is no file {self.path}. Paths are relative to the sky file."
            )
        self.band = entry.band(sky_file, field, resolution.lmax)

    @property
    def file(self) -> Path | None:
        return split_name(self.path)[0] if self.path else downloads.find(self.entry.file)

    def entry_in_cache(self, within: Footprint | None = None) -> CacheEntry:
        entry = self.entry
        settings = entry.model_dump(exclude=NAMES_OF_ENTRY | APPLIED_LATER, exclude_defaults=True)
        settings |= {"pixwin": entry.pixwin, "beam": np.ravel(self.band.beam).tolist()}
        settings |= asdict(self.resolution)
        if within:
            settings["within"] = fingerprint(within.bits.hex(), 32)
        if self.path:
            return CacheEntry(self.path.resolve(), settings | {"qu": self.field != "T"})
        return CacheEntry(f"{entry.file} {downloads.registry()[entry.file].hash}", settings)

    def reduced(self, within: Footprint | None) -> Reduced:
        """From the cache, or else from the file."""
        file, entry = self.file, self.entry_in_cache(within)
        if found := entry.load(file):
            return found
        assert file, "public files are fetched first"

        def read_and_reduce() -> Reduced:
            pixels, unit, frame = self._read(self.path or file)
            pixels *= self._to_uk_cmb(self.entry.unit or unit)
            return reduce_band(pixels, self.band, self.resolution, frame, within)

        with naming(f"Band {self.entry.title}"):
            return entry.store(file, read_and_reduce)

    def _read(self, path: Path) -> MapFile:
        entry = self.entry
        if self.field == "T":
            return read_map(path, entry.column, entry.ordering, entry.frame)
        return read_qu(
            path, entry.column, entry.ordering, entry.frame, entry.qu_columns, entry.polcconv
        )

    def _to_uk_cmb(self, unit: str | None) -> float:
        if self.entry.to_uk_cmb:
            return self.entry.to_uk_cmb
        if self.band.template:  # its weight absorbs any unit, such as CO's K km/s
            with suppress(InputError):
                return to_uk_cmb(unit or "uK", self.band.freq_ghz)
            return 1.0
        if not unit:
            raise InputError(
                f"{self.file} states no unit. Set unit in the sky file, such as `unit: K_CMB`."
            )
        return to_uk_cmb(unit, self.band.freq_ghz)
