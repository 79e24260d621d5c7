"""Writing a result into a folder, where it replaces gailc's own files and no others."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from io import BytesIO
from pathlib import Path

import numpy as np
from astropy.io import fits

from .. import __version__, plot
from ..errors import InputError, log
from ..ilc.recipe import Result
from ..io import ledger, recipes
from ..io.files import Rows, sha256, to_csv, utf8
from ..io.recipes import RECIPE, RECIPE_MAPS, SkySettings, recipe_maps, recipe_yaml
from ..sim.uncertainty import Uncertainty
from ..sky.theory import FIELDS
from . import products
from .products import Results, Spectrum

FORMAT = 3
FILES = ("clean_map.fits", "weights.csv", "spectrum.csv", "clean_map.png", RECIPE)
ERROR_FILES = ("error_map.fits", "debiased_spectrum.csv", "covariance.fits")
ALM_FILE, WEIGHTS_FILE, R_FILE = "alm.fits", "weights.fits", "tensor_ratio.csv"
PICTURES = ("clean_map_E.png", "clean_map_B.png")  # of a second and third field
OTHER_FILES = (*ERROR_FILES, ALM_FILE, WEIGHTS_FILE, R_FILE, RECIPE_MAPS, *PICTURES)


def save(
    result: Result | Sequence[Result],
    folder: str | os.PathLike[str],
    *,
    errors: Uncertainty | Sequence[Uncertainty] | None = None,
    alm: bool = False,
) -> list[Path]:
    """Write a clean map, its weights, spectrum, picture and recipe, and return their paths.

    result: one result, or a list of those for T, E and B, which also gives Q and U.
    folder: an earlier result there is replaced whole. Inputs, edited files and others' never are.
    errors: from `gailc.uncertainty`, one for each result. They add the error map, and the debiased
        spectrum with its errors and covariance; for B, r too.
    alm: whether to write the a_ℓm too.
    """
    results, errors_by_field = _by_field(result, errors)
    contents = _contents(results, errors_by_field, alm)
    folder = Path(folder).expanduser()
    inputs = [source for one in results.values() for source in one.sky.sources]
    paths = [folder / name for name in contents]
    is_same_map = has_map(folder, results.values())
    prepare_folder(folder, contents, inputs)
    if ledger.is_foreign(folder / RECIPE) and _says_the_same(folder / RECIPE, results):
        del contents[RECIPE]  # as the user worded it
    if is_same_map and not errors_by_field and saved_twins(folder):
        # Keep the old pictures, which show the error bars.
        contents = {name: data for name, data in contents.items() if not name.endswith(".png")}
    ledger.write(folder, contents)

    # What is left of another result would pass for this one's.
    left = [folder / name for name in OTHER_FILES if name not in contents and not is_same_map]
    if stale := [path for path in left if ledger.is_ours(path) and not _is_among(path, inputs)]:
        names = ", ".join(path.name for path in stale)
        log.warning("Removed %s, of the earlier result in %s.", names, folder)
        for path in stale:
            path.unlink()
    return paths


def prepare_folder(folder: Path, names: Iterable[str], inputs: Sequence[Path]) -> None:
    """Refuse a folder in which files of these names would replace an input. Give an old one a ledger."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(f"{folder} cannot be a folder: a file has that name. Choose another.")
    for path in (folder / name for name in names if (folder / name).exists()):
        if _is_among(path, inputs):
            raise InputError(f"{path} is an input and would be replaced. Choose another folder.")
    _adopt_older_format(folder)


def has_map(folder: Path, results: Iterable[Result]) -> bool:
    """Whether the folder holds the very map of these results, so that its other files are theirs."""
    by_field = {result.sky.field: result for result in results}
    return ledger.holds(folder / FILES[0], _fits(products.clean_maps(by_field)))


def saved_twins(folder: Path) -> int | None:
    """How many twins gave the errors that the folder holds, if it holds any."""
    path = folder / ERROR_FILES[0]
    return int(fits.getval(path, "TWINS", ext=-1).split()[0]) if ledger.is_ours(path) else None


def _is_among(path: Path, others: Sequence[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


def _says_the_same(recipe_file: Path, results: Results) -> bool:
    with suppress(InputError):
        settings = _sky_settings(results).loading()
        is_same_sky = settings | recipes.saved_sky_settings(recipe_file) == settings
        return (
            is_same_sky and recipes.load_recipe(recipe_file) == next(iter(results.values())).recipe
        )
    return False


def _adopt_older_format(folder: Path) -> None:
    """Formats 1 and 2 kept no ledger, so an edit cannot be told. Their files are copied aside."""
    version = _format_of(folder / FILES[0])
    if version is None or version >= FORMAT or (folder / ledger.LEDGER).exists():
        return
    paths = [folder / name for name in (*FILES, *OTHER_FILES) if (folder / name).is_file()]
    paths = [path for path in paths if path.suffix != ".fits" or _format_of(path)]
    ledger.write(folder / f"format_{version}", {path.name: path.read_bytes() for path in paths})
    ledger.enter(folder, {path.name: sha256(path) for path in paths})
    log.warning("The earlier result is kept in %s.", folder / f"format_{version}")


def _format_of(path: Path) -> int | None:
    with suppress(OSError, LookupError, fits.VerifyError), path.open("rb") as file:
        header = fits.getheader(file, ext=1)
        return int(header["FORMAT"]) if header["CREATOR"] == "gailc" else None
    return None


def _by_field(
    result: Result | Sequence[Result], errors: Uncertainty | Sequence[Uncertainty] | None
) -> tuple[Results, dict[str, Uncertainty]]:
    results = list(result) if isinstance(result, Sequence) else [result]
    if not results or not all(isinstance(one, Result) for one in results):
        raise InputError("Expected a result of gailc.clean, or a list of those for T, E and B.")
    fields = [one.sky.field for one in results]
    alike = all(
        one.sky.resolution == results[0].sky.resolution and one.recipe == results[0].recipe
        for one in results
    )
    if len(set(fields)) < len(fields) or not alike:
        raise InputError(
            "One folder holds one result for each of T, E and B, made by the same recipe at the "
            "same resolution. Save the others to folders of their own."
        )
    by_field = {field: results[fields.index(field)] for field in FIELDS if field in fields}
    if errors is None:
        return by_field, {}
    errors = list(errors) if isinstance(errors, Sequence) else [errors]
    owners = [one.result_modes.tobytes() for one in errors if isinstance(one, Uncertainty)]
    if owners != [one.modes.tobytes() for one in results]:
        raise InputError(
            "errors must be what gailc.uncertainty gave for each result, in their order."
        )
    return by_field, {field: errors[fields.index(field)] for field in by_field}


def _contents(results: Results, errors: Mapping[str, Uncertainty], alm: bool) -> dict[str, bytes]:
    """Each file's name and bytes."""
    first = next(iter(results.values()))
    spectra = {field: Spectrum.of(one) for field, one in results.items()}
    pictures = [
        _picture(one, spectra[field].cl, errors.get(field)) for field, one in results.items()
    ]
    files = {
        "clean_map.fits": _fits(products.clean_maps(results)),
        "weights.csv": _csv({field: products.weight_rows(one) for field, one in results.items()}),
        "spectrum.csv": _csv({field: one.rows() for field, one in spectra.items()}),
        "clean_map.png": pictures[0],
        RECIPE: recipe_yaml(first.recipe, _sky_settings(results)).encode(),
    }
    for field, picture in list(zip(results, pictures, strict=True))[1:]:
        files[f"clean_map_{field}.png"] = picture
    if tables := recipe_maps(first.recipe):
        files[RECIPE_MAPS] = _fits(tables)
    if tables := products.weight_maps(results):
        files[WEIGHTS_FILE] = _fits(tables)
    if alm:
        files[ALM_FILE] = _fits(products.alm_tables(results))
    if errors:
        debiased = {field: Spectrum(e.cl, e.cl_error).rows() for field, e in errors.items()}
        files["error_map.fits"] = _fits(products.error_maps(results, errors))
        files["debiased_spectrum.csv"] = _csv(debiased)
        files["covariance.fits"] = _fits(products.covariance_images(errors))
    if "B" in errors:
        files[R_FILE] = utf8(to_csv(products.tensor_rows(errors["B"])))
    return files


def _sky_settings(results: Results) -> SkySettings:
    sky = list(results.values())[-1].sky  # B comes last, and it alone depends on r
    checksums = {k: v for one in results.values() for k, v in one.sky.inputs.checksums.items()}
    return SkySettings(
        name=sky.label,
        fields=list(results),
        theory=sky.theory_name,
        r=sky.r,
        checksums=checksums,
        **asdict(sky.resolution),
    )


def _fits(extensions: list[fits.BinTableHDU] | list[fits.ImageHDU]) -> bytes:
    for hdu in extensions:
        hdu.header.update(CREATOR="gailc", VERSION=__version__)
        hdu.header["FORMAT"] = (FORMAT, "of gailc's output files")
    fits.HDUList([fits.PrimaryHDU(), *extensions]).writeto(content := BytesIO())
    return content.getvalue()


def _csv(rows: Mapping[str, Rows]) -> bytes:
    """Anything but temperature alone gets a column for the field."""
    if list(rows) == ["T"]:
        return utf8(to_csv(rows["T"]))
    joined = [{"field": field, **row} for field in rows for row in rows[field]]
    return utf8(to_csv(joined))


def _picture(result: Result, cl: np.ndarray, errors: Uncertainty | None) -> bytes:
    title = f"Clean map: cost {result.cost_name}, solver {result.solver}"
    name, mask = ("debiased", errors.mask) if errors else ("clean map", result.layout.mask)
    name += "" if mask is None else ", off the mask"
    spectrum = (errors.cl, errors.cl_covariance, errors.map) if errors else (cl,)
    figure = plot.summary(result.sky, result.map, title, name, *spectrum)
    return plot.picture(figure, result.sky.label)
