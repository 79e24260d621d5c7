"""BROOM's best settings for LiteBIRD, found on skies that `b_modes` does not score."""

from functools import cache, partial
from typing import Any

import numpy as np

from gailc.galaxy import galaxy

from .broom_peer import Settings, Windows, cosine
from .common import report
from .litebird import MASKS, by_broom, geometric_mean, moments, score, simulate

SEED = 1
EXAMPLE = Settings()
STARTS = {
    "B": Settings(cosine(0, 50, 100, 128), 0.6),
    "E": Settings(ilc_bias=0.01),
}
BIASES = {"B": (0.1, 0.3, 0.6, 1.0), "E": (0.0, 0.003, 0.01, 0.03, 0.1)}
CHOICES: dict[str, tuple[Any, ...]] = {
    "windows": (
        EXAMPLE.windows,
        Windows("mexican", (0, 17, 40)),
        Windows("standard", EXAMPLE.windows.steps),
        cosine(0, 100, 128),
        cosine(0, 50, 100, 128),
    ),
    "ilc_bias": tuple(sorted({*BIASES["B"], *BIASES["E"]})),
    "beam_arcmin": (30, 70.5, 135),
    "reduce_ilc_bias": (False, True),
    "b_squared": (False, True),
    "adapt_nside": (False, True),
}

# What the search finds, by field and mask. `main` says if that changes.
WINNERS = {
    ("B", "no mask"): Settings(cosine(0, 50, 100, 128), 0.6, adapt_nside=False),
    ("B", "mask"): Settings(cosine(0, 50, 100, 128), 0.3, adapt_nside=False),
    ("E", "no mask"): Settings(cosine(0, 100, 128), 0.003, beam_arcmin=30, adapt_nside=False),
    ("E", "mask"): Settings(ilc_bias=0.003, beam_arcmin=30, adapt_nside=False),
}


@cache
def _error(field: str, mask: str, settings: Settings) -> float:
    """On the foregrounds that gailc was designed on."""
    models: tuple[Any, ...] = (galaxy(0), "pysm")
    skies = [simulate(model, field=field).sky(i, seed=SEED) for i, model in enumerate(models)]
    method = partial(by_broom, settings=settings, mask=MASKS[mask])
    return 1e6 * geometric_mean(score(np.array([moments(sky, method) for sky in skies]))[0])


def _search(field: str, mask: str) -> dict[str, str]:
    """Vary each setting in turn and keep its best value. Give the error of each trial."""
    error, best = partial(_error, field, mask), STARTS[field]
    column = {"BROOM's example": f"{error(EXAMPLE):.2f}"}
    for name, values in CHOICES.items():
        tried: tuple[Any, ...] = BIASES[field] if name == "ilc_bias" else values
        trials = {value: best._replace(**{name: value}) for value in tried}
        best = min(trials.values(), key=error)
        for value in values:
            mark = " ✓" if trials.get(value) == best else ""
            column[f"{name} {value}"] = (
                f"{error(trials[value]):.2f}{mark}" if value in tried else "–"
            )
    if best != WINNERS[field, mask]:
        print(f"Put this in WINNERS for {field}, {mask}: {best}")
    return column


def main() -> None:
    found = {f"{field}, {mask}": _search(field, mask) for field in STARTS for mask in MASKS}
    rows = [
        {"setting": trial} | {case: column[trial] for case, column in found.items()}
        for trial in found["B, mask"]
    ]
    report(rows, {}, "Geometric mean of the error over the ranges, in 10⁻⁶ µK².")
