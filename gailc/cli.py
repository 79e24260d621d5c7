"""The `gailc` command. The library is imported only once the arguments are understood."""

import argparse
import gc
import io
import logging
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import __version__
from .errors import MAX_SKIES, InputError, check_count, log, unknown

if TYPE_CHECKING:
    from .ilc.recipe import Result

# The options that pass straight to `clean` and `load_sky`.
WHERE = ("mask", "regions", "zones", "bins", "needlets", "deproject")
HOW = ("solver", "seed", "restraint", "p_mut", "popsize", "generations", "max_evaluations")
SKY_SETTINGS = ("nside", "beam_deg", "lmax", "theory", "r")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return without_traceback(lambda: options.command(options))


def without_traceback(command: Callable[[], None]) -> int:
    """Run a command, and turn bad input or Ctrl-C into one message and an exit status."""
    log.handlers = [logging.StreamHandler()]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may hold letters that the locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command()
    except (InputError, OSError) as error:
        print(f"gailc: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("gailc: interrupted", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gailc", description="Clean the CMB with an ILC.")
    parser.add_argument("--version", action="version", version=f"gailc {__version__}")
    commands = parser.add_subparsers(required=True)

    clean = commands.add_parser("clean", help="write a clean map, its weights, spectrum and recipe")
    clean.set_defaults(command=_clean)
    clean.add_argument("sky", metavar="SKY", help="mock, lite, paper, or the path of a sky file")
    _add_outputs(clean)
    _add_sky_settings(clean)
    _add_recipe(clean)

    fetch = commands.add_parser("fetch", help="download and reduce the maps of a preset")
    fetch.set_defaults(command=_fetch)
    fetch.add_argument("sky", choices=("lite", "paper"))
    _add_resolution(fetch.add_argument)
    return parser


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to write").add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="folder for the files")
    add(
        "--errors",
        metavar="SKIES",
        type=int,
        nargs="?",
        const=200,
        help="also the error map and the debiased spectrum, from simulated twins (200 by default)",
    )
    add("--alm", action="store_true", help="also the a_lm, in healpy's format")


def _add_resolution(add: Callable[..., object]) -> None:
    add("--nside", type=int, help="of the analysis (default: 16)")
    add("--beam-deg", type=float, help="FWHM of the analysis (default: 9 at Nside 16)")
    add("--lmax", type=int, help="default: twice the Nside")


def _add_sky_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the sky").add_argument
    add("--field", metavar="F", nargs="+", help="T (default), E or B; T E B gives I, Q and U")
    _add_resolution(add)
    add("--theory", metavar="NAME", help="planck2018 (default) or planck2015")
    add("--r", type=float, help="the theory's tensor-to-scalar ratio (default: 0)")


def _add_recipe(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the recipe")
    add = group.add_argument
    add("--recipe", metavar="DIR", help="a saved result, or a YAML file: gives what is left out")
    add(
        "--cost",
        metavar="NAME[=FACTOR]",
        type=_term,
        action="append",
        help="reduced_variance (default), shrunk_variance, variance, kurtosis, skewness, "
        "negentropy or huber; repeat it for a weighted sum",
    )
    add("--solver", choices=("ga", "paper_ga", "analytic"), help="default: ga")
    add("--p-mut", type=float, help="mutation probability of paper_ga (default: 0.01)")
    add("--popsize", type=int, help="of either GA")
    add("--generations", type=int, help="of paper_ga")
    add("--max-evaluations", metavar="N", type=int, help="the budget of ga")
    add("--seed", type=int, help="default: 0")
    add("--mask", metavar="FITS", help="HEALPix map, 1 where pixels count; or FITS[COLUMN]")
    regions = group.add_mutually_exclusive_group().add_argument
    regions("--regions", metavar="FITS", help="HEALPix map of region labels; or FITS[COLUMN]")
    regions(
        "--zones", metavar="DEG", type=float, nargs="+", help="regions cut at these |latitudes|"
    )
    add("--bins", metavar="FIRST-LAST", type=_bin, nargs="+", help="multipole bins, as 2-16 17-32")
    add(
        "--needlets",
        action=argparse.BooleanOptionalAction,
        help="weights that vary with scale and position (the variances' default where lmax is "
        "above 32), or the paper's single set",
    )
    add("--needlet-peaks", metavar="L", type=int, nargs="+", help="where the windows peak")
    add("--patch-modes", metavar="N", type=float, help="modes in a needlet patch")
    add("--deproject", metavar="NAME", nargs="+", help="spectra to null, as dust synchrotron tsz")
    add(
        "--restraint",
        metavar="EPSILON",
        type=_restraint,
        help="against calibration errors: auto (default), or a number; 0 is the exact minimum",
    )


def _term(text: str) -> tuple[str, float]:
    name, _, factor = text.partition("=")
    try:
        return name, float(factor or 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write a term as kurtosis=50, not {text!r}") from None


def _bin(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    if not (first.isdecimal() and last.isdecimal()):
        raise argparse.ArgumentTypeError(f"write a bin as 2-16, not {text!r}")
    return int(first), int(last)


def _restraint(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write auto or a number, not {text!r}") from None


def _clean(options: argparse.Namespace) -> None:
    gc.disable()  # searching the libraries for garbage would take a tenth of a short run
    import gailc

    from .io import ledger
    from .io.recipes import RECIPE, recipe_path
    from .output import saving

    gc.freeze()
    gc.enable()

    # Whatever can be refused is, before the slow work starts.
    folder, choices = options.output.expanduser(), _choices(options)
    recipe = gailc.load_recipe(options.recipe, choices.get("cost")) if options.recipe else None
    is_rerun = bool(recipe) and recipe_path(options.recipe).resolve() == (folder / RECIPE).resolve()
    _check_output(options, folder, is_rerun, choices)

    results = []
    for settings in _skies(options):
        sky = gailc.load_sky(options.sky, **settings)
        results.append(gailc.clean(sky, recipe=recipe, **choices))
        print(_summary(results[-1]), flush=True)

    twins, alm = options.errors, options.alm
    if is_rerun and not saving.has_map(folder, results):  # what it had is made again
        twins = twins or saving.saved_twins(folder)
        alm = alm or ledger.is_ours(folder / saving.ALM_FILE)
    errors = None
    try:
        errors = [gailc.uncertainty(result, twins) for result in results] if twins else None
    except InputError as error:
        gailc.save(results, folder, alm=alm)
        raise InputError(f"The map is saved in {folder}, but has no errors. {error}") from None
    for one in errors or []:
        print(f"Errors in {one.field}: {one.label}")
        if one.field == "B":
            where = "on the full sky" if one.mask is None else "off the mask"
            r, sigma = one.fit_r()
            print(f"Tensor-to-scalar ratio: r = {r:.4f} +- {sigma:.4f}, {where}")
    paths = gailc.save(results, folder, errors=errors, alm=alm)
    print(f"Wrote {', '.join(path.name for path in paths)} to {options.output}")


def _check_output(
    options: argparse.Namespace, folder: Path, is_rerun: bool, choices: dict[str, Any]
) -> None:
    from .io import ledger
    from .io.fitstable import split_name
    from .output import saving

    names = [*saving.FILES, *[saving.ALM_FILE] * options.alm]
    if options.errors is not None:
        check_count("--errors", options.errors, 2, MAX_SKIES)
        names += [*saving.ERROR_FILES, saving.R_FILE]
    if is_rerun:
        names += [*saving.ERROR_FILES, saving.R_FILE, saving.ALM_FILE]
        if not (choices or _typed(options, "field", *SKY_SETTINGS)):  # an edited recipe stays true
            names.remove(saving.RECIPE)
    inputs = [split_name(name)[0] for name in (options.mask, options.regions) if name]
    saving.prepare_folder(folder, names, inputs)
    ledger.check_free(folder / name for name in names)


def _typed(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _choices(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `clean`. What is left out falls to the recipe, the sky file or the default."""
    from . import Needlets
    from .io.recipes import with_maps

    choices = _typed(options, *WHERE, *HOW)
    for name, factor in options.cost or []:
        factors = choices.setdefault("cost", {})
        factors[name] = factors.get(name, 0) + factor
    if options.needlet_peaks or options.patch_modes is not None:
        if options.needlets is False:
            raise InputError("--needlet-peaks and --patch-modes cannot go with --no-needlets.")
        choices["needlets"] = Needlets(options.needlet_peaks, options.patch_modes)
    return with_maps(choices)


def _skies(options: argparse.Namespace) -> list[dict[str, Any]]:
    """The arguments of `load_sky` for each field: as typed, or else as the recipe recorded them."""
    from .io.recipes import saved_sky_settings
    from .sky.theory import FIELDS

    settings = saved_sky_settings(options.recipe) if options.recipe else {}
    if options.nside is not None:  # the beam and band limit follow it
        settings |= {"beam_deg": None, "lmax": None}
    settings |= _typed(options, *SKY_SETTINGS)
    recorded = settings.pop("fields", None)
    fields = "".join(options.field or recorded or "").upper().replace(",", "")
    for field in set(fields) - set(FIELDS):
        raise unknown("field", field, FIELDS)
    return [settings | {"field": field} for field in FIELDS if field in fields] or [settings]


def _summary(result: "Result") -> str:
    sky, modes = result.sky, len(result.modes)
    lines = [
        ("Sky" if sky.field == "T" else f"Sky, field {sky.field}") + f": {sky.label}",
        f"{result.cost_name} = {result.cost:.8g} by {result.solver}: {result.stop_reason}",
    ]
    if result.solver == "ga" and not result.converged:
        spread = f" They are up to {result.spread_uk:.2g} uK rms apart." if result.spread_uk else ""
        lines.append(f"The searches did not agree on a minimum.{spread}")
    response = "not measured" if math.isnan(result.cmb_response) else f"{result.cmb_response:.3f}"
    lines.append(f"CMB response: {response} (1 keeps all of the CMB)")
    if result.restraint:
        lines.append(f"The weights are restrained, with epsilon = {result.restraint:.3g}.")
    if sky.survey:
        lines.append("The map holds from 5 degrees, or one beam, inside the footprint's edge.")
    else:  # Eq. 17 of a pure CMB is chi-squared, with a degree of freedom for each mode
        lines.append(
            f"sigma^2 of the whole map: {result.reduced_variance:.1f}; a pure CMB would give {modes} "
            f"+- {math.sqrt(2 * modes):.0f}. Foregrounds and noise raise it."
        )
    if result.is_restored:
        lost = max(1 - result.transfer.min(), 0)
        lines.append(
            f"The fit removed up to {lost:.0%} of the CMB's amplitude by chance. "
            "That was measured, and divided out."
        )
        return "\n".join(lines)
    worst = min(result.cells, key=lambda cell: cell.expected_bias)
    where = " where the weights have the fewest modes" if len(result.cells) > 1 else ""
    lines.append(
        f"The fit removes {-worst.expected_bias:.2%} of the power by chance{where}. That is only "
        "one part of the spectrum's bias: --errors measures the whole."
    )
    return "\n".join(lines)


def _fetch(options: argparse.Namespace) -> None:
    from .galaxy import pysm
    from .io import downloads
    from .io.loading import read_sky

    others = [*pysm.TEMPLATE_FILES, *[downloads.COMMON_MASK] * (options.sky == "lite")]
    read_sky(options.sky, **_typed(options, "nside", "beam_deg", "lmax"), also_fetch=others)
    print(f"The {options.sky} preset is ready, and needs the network no more.")
    if options.sky == "paper":
        print(
            "Its maps are reduced and cached. At this resolution, the files over 20 MB in "
            f"{downloads.download_folder()} may be deleted, but a first `make figures` reads them "
            "once more, at Nside 128."
        )
