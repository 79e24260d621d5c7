"""The sky file: a YAML list of bands, described in docs/own-maps.md."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from ..errors import InputError, naming, unknown
from ..sky.bands import BAND_FLAGS, Band
from ..sky.reduction import WITNESS
from ..sky.theory import THEORIES
from .fitstable import split_name
from .multipoles import read_beam, read_theory
from .recipes import Choices
from .settings import Model, beside

PUBLIC_SKIES = ("lite", "paper")  # the presets that have a sky file in data/


class MapEntry(Model):
    """A HEALPix file, and what its header may not say."""

    file: str = Field(min_length=1)
    name: str | None = None
    column: str | None = None  # a name, or a number counted from 0
    qu_columns: tuple[str, str] | None = None
    polcconv: str | None = None
    polarised: bool = True
    unit: str | None = None
    to_uk_cmb: PositiveFloat | None = None
    fwhm_deg: NonNegativeFloat | None = None
    fwhm_arcmin: NonNegativeFloat | None = None
    beam_file: str | None = None
    pixwin: bool = True
    ordering: str | None = None
    frame: str | None = None
    kinematic_quadrupole: bool = False

    @model_validator(mode="after")
    def _one_beam(self) -> Self:
        if [self.fwhm_deg, self.fwhm_arcmin, self.beam_file].count(None) != 2:
            raise ValueError("Give the beam once, as fwhm_deg, fwhm_arcmin or beam_file.")
        return self

    @property
    def title(self) -> str:
        return self.name or Path(self.file).name

    def band(self, sky_file: Path, field: str, lmax: int) -> Band:
        """As the library describes it, with its tables read."""
        beam: float | np.ndarray = self.fwhm_deg or (self.fwhm_arcmin or 0.0) / 60
        if self.beam_file:
            with naming(f"Band {self.title}"):
                beam = read_beam(beside(sky_file, self.beam_file), field, max(lmax, 3))
            if field != "T":
                with suppress(InputError):  # it need not go on to where the bands are checked
                    beam = read_beam(
                        beside(sky_file, self.beam_file), field, max(lmax, WITNESS.lmax)
                    )
        return Band(self.title, beam, **self.model_dump(include={*BAND_FLAGS, "freq_ghz"}))


class BandEntry(MapEntry):
    freq_ghz: PositiveFloat | None = None
    template: bool = False
    depth_uk_arcmin: NonNegativeFloat | None = None
    pol_depth_uk_arcmin: NonNegativeFloat | None = None
    noise_cl: str | None = None
    instrument_fwhm_arcmin: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _has_frequency(self) -> Self:
        if self.freq_ghz is None and not self.template:
            raise ValueError("Give freq_ghz, or `template: true` if the map holds no CMB.")
        return self

    def band(self, sky_file: Path, field: str, lmax: int) -> Band:
        depth, noise = self.depth_uk_arcmin, None
        if field != "T" and self.pol_depth_uk_arcmin is not None:
            depth = self.pol_depth_uk_arcmin
        elif field != "T" and depth:  # Q and U each get half of the detectors' time
            depth *= math.sqrt(2)
        if self.noise_cl:
            with naming(f"Band {self.title}"):
                noise = read_theory(beside(sky_file, self.noise_cl), field, lmax, first_ell=0)
        observed = self.instrument_fwhm_arcmin and self.instrument_fwhm_arcmin / 60
        band = super().band(sky_file, field, lmax)
        return replace(band, depth_uk_arcmin=depth, noise=noise, instrument_fwhm_deg=observed)


class Theory(Model):
    """A shipped spectrum by its name alone, or a file."""

    name: str | None = None
    file: str | None = None
    kind: Annotated[
        Literal["dl", "cl"], BeforeValidator(lambda v: str(v).lower().replace("_", ""))
    ] = "cl"
    unit: str | None = None
    first_ell: int | None = Field(None, ge=0, le=2)
    columns: list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.name in THEORIES and self.model_fields_set == {"name"}:
            return self
        if self.model_fields_set == {"name"}:
            raise unknown("theory", self.name, (*THEORIES, "{file: …, kind: Dl}"))
        if self.name or not self.file or "kind" not in self.model_fields_set:
            raise ValueError("Give a file and its kind, Dl or Cl, or else a shipped theory's name.")
        return self


class SkyFile(Choices):
    bands: list[BandEntry]
    comparisons: list[MapEntry] = Field(default_factory=list)
    hits: str | None = None
    label: str | None = None
    theory: Theory | None = None
    field: str = "T"
    r: float | None = None
    nside: int | None = None
    beam_deg: float | None = None
    lmax: int | None = None

    @model_validator(mode="after")
    def _comparisons_differ(self) -> Self:
        titles = [entry.title for entry in self.comparisons]
        if len(set(titles)) < len(titles):
            raise ValueError("Give each of the comparisons a name of its own.")
        return self

    def entries(self, field: str) -> tuple[list[BandEntry], list[MapEntry]]:
        """The bands and the comparisons that have this field."""
        bands = [band for band in self.bands if field == "T" or band.polarised]
        return bands, [entry for entry in self.comparisons if field == "T" or entry.polarised]

    def tables(self) -> list[str]:
        """The names of its tables of beams, noise, hits and theory."""
        theory = self.theory.file if self.theory else None
        beams = [entry.beam_file for entry in [*self.bands, *self.comparisons]]
        return list(
            filter(None, [theory, self.hits, *beams, *(band.noise_cl for band in self.bands)])
        )

    def inputs(self, path: Path) -> list[Path]:
        """The sky file at `path` and every file that it names."""
        maps = [self.mask, self.regions, *(one.file for one in [*self.bands, *self.comparisons])]
        names = filter(None, [*self.tables(), *maps])
        return [path, *(split_name(beside(path, name))[0] for name in names)]
