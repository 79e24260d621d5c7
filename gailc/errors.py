"""The error that gailc raises for input it cannot use, its warnings, and the limits of size."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral

# Sizes past which gailc refuses at once. The GA's own are in `ga.paper`.
MAX_BANDS = 64
MODES_PER_WEIGHT = 3  # with fewer, a fit removes the CMB itself
AMPLE_MODES_PER_WEIGHT = 15  # in the default's smallest patch, and at least in a window or region
MAX_NSIDE = 512  # of the analysis
MAX_FILE_NSIDE = 8192
MAX_REGIONS = 64
MAX_REGION_PIXELS = 64 * 12 * 256**2  # regions times the pixels of the analysis
MAX_SKIES = 100_000
MAX_SEED = 2**63 - 1

log = logging.getLogger("gailc")


class InputError(ValueError):
    """A setting, file or cost function cannot be used. The message gives the cause and the mend."""


def check_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest known one."""
    choices = list(known)
    near = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put the band or file in front of the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error.__cause__


def check_nside(nside: int, least: int, most: int) -> None:
    check_count("nside", nside, least, most)
    if int(nside).bit_count() != 1:
        raise InputError(f"nside must be a power of two, not {nside}.")
