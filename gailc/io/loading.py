"""From a preset's name or a sky file to a `Sky`."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, naming, unknown
from ..ilc.recipe import Recipe
from ..sky.bands import Band, check_descriptions
from ..sky.quadrupole import kinematic_quadrupole
from ..sky.reduction import WITNESS, Reduced, reduce_band
from ..sky.resolution import Resolution
from ..sky.sky import Sky
from ..sky.theory import DATA, FIELDS, check_theory
from ..sky.units import to_uk_cmb
from . import downloads, wmap_ilc
from .atomic import sha256
from .cache import Record
from .fitstable import split_name
from .healpix import MapFile, read_map, read_qu
from .multipoles import read_beam, read_theory
from .settings import beside, read_yaml
from .skyfile import PUBLIC_SKIES, BandEntry, MapEntry, SkyFile

# The keys of an entry that are no part of its place in the cache.
NOT_IN_RECORD = {
    "file",
    "name",
    "beam_file",
    "noise_cl",
    "kinematic_quadrupole",
    "instrument_fwhm_arcmin",
}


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
            [MapSource.of(entry, path, resolution, field, public) for entry in entries]
            for entries in spec.entries(field)
        )
        check_descriptions([one.band for one in bands])
        choices = spec.arguments(path)
        Recipe(**choices)  # which checks them

    rebuild = (
        wmap_ilc.Rebuild([one.entry.file for one in bands[:5]], resolution)
        if source == "lite"
        else None
    )
    reduced = _reduce_all(bands + comparisons, [*(rebuild.needs() if rebuild else ()), *also_fetch])
    others = {}
    for one, modes in zip(comparisons, reduced[len(bands) :], strict=True):
        holds_it = one.entry.kinematic_quadrupole and field == "T"
        others[one.entry.title] = _without_quadrupole(modes, resolution) if holds_it else modes
    if rebuild:
        others["WMAP ILC (rebuilt)"] = _without_quadrupole(rebuild.reduced(), resolution)

    checksums = {one.entry.file: found.sha256 for one, found in zip(bands, reduced, strict=False)}
    if not public:
        checksums |= {name: sha256(split_name(beside(path, name))[0]) for name in spec.tables()}
        checksums["the sky file"] = sha256(path)

    def reduce(wanted: str, at: Resolution) -> list[Reduced]:
        if wanted == field:
            return reduced[: len(bands)]
        entries = [one.entry.model_copy(update={"noise_cl": None}) for one in bands]  # not needed
        return _reduce_all([MapSource.of(entry, path, at, wanted, public) for entry in entries], [])

    return Sky.from_reduced(
        [one.band for one in bands],
        reduce,
        resolution,
        field=field,
        theory=theory,
        r=r,
        comparisons=others,
        choices=choices,
        label=spec.label or f"own maps: {os.fsencode(path.name).decode(errors='replace')}",
        sources=() if public else tuple(file.absolute() for file in spec.inputs(path)),
        checksums=checksums,
        is_preset=public,
    )


def _reduce_all(sources: list["MapSource"], also_fetch: list[str]) -> list[Reduced]:
    """Each map from the cache, or else its file. Missing public files are all fetched at once."""
    cached = [one.record.load(one.file) for one in sources]
    wanted = [
        one.entry.file
        for one, found in zip(sources, cached, strict=True)
        if not (found or one.path)
    ]
    if wanted or also_fetch:
        downloads.fetch(dict.fromkeys(wanted + also_fetch))
    return [found or one.reduce() for one, found in zip(sources, cached, strict=True)]


def _without_quadrupole(reduced: Reduced, resolution: Resolution) -> Reduced:
    """For a CMB map made of bands that held it. Such a map has no frequency to scale it by."""
    return reduced._replace(modes=reduced.modes - kinematic_quadrupole(resolution.lmax))


def _theory(spec: SkyFile, path: Path, field: str, lmax: int) -> str | np.ndarray | None:
    if spec.theory is None or spec.theory.file is None:
        return spec.theory.name if spec.theory else None
    layout = spec.theory.model_dump(exclude={"name", "file"})
    return read_theory(beside(path, spec.theory.file), field, lmax, **layout)


@dataclass(frozen=True, eq=False)
class MapSource:
    """One map of a sky file, on its way from its file or the cache to modes."""

    entry: MapEntry
    band: Band
    path: Path | None  # None for a public file, which `downloads` finds
    resolution: Resolution
    field: str

    @classmethod
    def of(
        cls, entry: MapEntry, sky_file: Path, resolution: Resolution, field: str, public: bool
    ) -> "MapSource":
        path = None if public else beside(sky_file, entry.file)
        with naming(f"Band {entry.title}"):
            if path and not split_name(path)[0].is_file():
                raise InputError(f"There is no file {path}. Paths are relative to the sky file.")
            beam: float | np.ndarray = entry.fwhm_deg or (entry.fwhm_arcmin or 0.0) / 60
            if entry.beam_file:
                table = beside(sky_file, entry.beam_file)
                beam = read_beam(table, field, max(resolution.lmax, 3))
                if field != "T":
                    with suppress(InputError):  # it need not go on to where the bands are checked
                        beam = read_beam(table, field, max(resolution.lmax, WITNESS.lmax))
        band = Band(entry.title, beam, pixwin=entry.pixwin)
        if isinstance(entry, BandEntry):
            instrument, noise = entry.instrument_fwhm_arcmin, None
            if entry.noise_cl:
                with naming(f"Band {entry.title}"):
                    table = beside(sky_file, entry.noise_cl)
                    noise = read_theory(table, field, resolution.lmax, kind=None, first_ell=0)
            band = replace(
                band,
                freq_ghz=entry.freq_ghz,
                depth_uk_arcmin=entry.depth(field),
                instrument_fwhm_deg=None if instrument is None else instrument / 60,
                noise=noise,
                template=entry.template,
                kinematic_quadrupole=entry.kinematic_quadrupole,
            )
        return cls(entry, band, path, resolution, field)

    @property
    def file(self) -> Path | None:
        return split_name(self.path)[0] if self.path else downloads.find(self.entry.file)

    @property
    def record(self) -> Record:
        entry, resolution = self.entry, self.resolution
        settings = entry.model_dump(exclude=NOT_IN_RECORD, exclude_defaults=True) | {
            "pixwin": entry.pixwin,
            "beam": np.ravel(self.band.beam).tolist(),
            "nside": resolution.nside,
            "beam_deg": resolution.beam_deg,
            "lmax": resolution.lmax,
        }
        if self.path:
            return Record(self.path.resolve(), settings | {"qu": self.field != "T"})
        return Record(f"{entry.file} {downloads.registry()[entry.file].hash}", settings)

    def reduce(self) -> Reduced:
        """Read the file, and keep its modes in the cache."""
        file = self.file
        assert file, "public files are fetched first"

        def read_and_reduce() -> Reduced:
            pixels, unit, frame = self._read(self.path or file)
            pixels *= self._to_uk_cmb(self.entry.unit or unit)
            return reduce_band(pixels, self.band, self.resolution, frame=frame)

        with naming(f"Band {self.entry.title}"):
            return self.record.store(file, read_and_reduce)

    def _read(self, path: Path) -> MapFile:
        entry = self.entry
        if self.field == "T":
            return read_map(path, column=entry.column, ordering=entry.ordering, frame=entry.frame)
        return read_qu(
            path,
            columns=entry.qu_columns,
            after=entry.column,
            convention=entry.polcconv,
            ordering=entry.ordering,
            frame=entry.frame,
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
