"""Claims about the real sky. Only `lite` and `paper` test them; other skies just show values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ... import harmonics
from ...ilc.recipe import Result
from ...io.skyfile import PUBLIC_SKIES
from ...sky.theory import cosmic_variance, theory_cl
from .. import published
from ..outputs import markdown_text
from . import Claim, verdict

OFF_PLANE_DEG = 20
PLANCK_MAPS = ("SMICA", "NILC", "Commander")
Row = Mapping[str, Any]


def real_sky_claims(
    source: str, best: Result, analytic: Result, by_seed: Sequence[Result] = ()
) -> list[Claim]:
    """`source` is what the sky was loaded from, and `best` the best run of the paper's sweep.

    by_seed: the best runs of several sweeps, of which `best` is the median.
    """
    is_real, has_twelve = source in PUBLIC_SKIES, source == "paper"
    table4 = table4_rows(best, analytic)
    return [
        _gap(by_seed or [best], analytic, is_real),
        _same_map(best, analytic, is_real),
        _weights(analytic, has_twelve),
        _other_methods(best, is_real),
        _table4("Planck's maps", PLANCK_MAPS, table4, is_real),
        _table4("the ILC maps", ("SS-ILC", "GA-ILC", "WMAP ILC"), table4, has_twelve),
    ]


def table4_rows(best: Result, analytic: Result) -> list[Row]:
    """σ² of each clean map under both of Planck's spectra, and its ratio to the paper's."""
    sky = analytic.sky
    spectra = {"SS-ILC": analytic.cl, "GA-ILC": best.cl}
    spectra |= {name: sky.spectrum(one_map) for name, one_map in sky.comparisons.items()}
    ell = np.arange(2, sky.resolution.lmax + 1)
    rows: list[Row] = []
    for name, cl in spectra.items():
        paper = published.TABLE4.get(name.removesuffix(" (rebuilt)"))
        row: dict[str, Any] = {"map": name, "paper": paper}
        for year in (2018, 2015):
            theory = theory_cl(sky.resolution.lmax, sky.field, f"planck{year}")
            # Eq. 17
            row[f"σ², {year}"] = float(np.sum((2 * ell + 1) * cl[2:] / theory[2:]))
            row[f"ratio, {year}"] = paper and row[f"σ², {year}"] / paper
        rows.append(row)
    return rows


def off_plane_rms(one_map: np.ndarray) -> float:
    latitudes = harmonics.latitudes(harmonics.nside_of(one_map))
    return float(one_map[np.abs(latitudes) > OFF_PLANE_DEG].std())


def _cosmic_sigmas(cl: np.ndarray, result: Result) -> float:
    """The largest difference of `cl` from the result's spectrum, in units of cosmic variance."""
    scatter = np.sqrt(cosmic_variance(result.sky.theory_cl)[2:])
    return float(np.max(np.abs(cl - result.cl)[2:] / scatter))


def over_seeds(by_seed: Sequence[Result], analytic: Result) -> np.ndarray:
    """The 16th, 50th and 84th percentile of the best run's gap, and then of its rate."""
    pairs = [(best.cost / analytic.cost - 1, best.p_mut or 0) for best in by_seed]
    return np.percentile(pairs, [16, 50, 84], axis=0, method="higher").T


def _gap(by_seed: Sequence[Result], analytic: Result, is_real: bool) -> Claim:
    (low, gap, high), (slow, rate, fast) = over_seeds(by_seed, analytic)
    return Claim(
        "Fig. 9: the best run ends just above SS-ILC",
        f"{published.GAP:.2%} above, at P_mut {published.BEST_P_MUT:.0%}",
        f"{gap:.2%} above ({low:.2%} to {high:.2%}), at {rate:.1%} ({slow:.1%} to {fast:.1%})",
        "the median gap is at most 3 times the paper's",
        verdict(gap <= 3 * published.GAP, testable=is_real),
        f"Seeds: {len(by_seed)}, with a sweep each; in brackets, their 16th to 84th percentile. The "
        "other claims take the seed with the median gap. This sky has "
        f"{len(analytic.sky.names)} bands, and the paper's 12. The fewer there are, the easier the search.",
    )


def _same_map(best: Result, analytic: Result, is_real: bool) -> Claim:
    paper_ss, paper_ga = np.array(list(published.TABLE3.values())).T
    weights = np.abs(best.weights - analytic.weights).max()
    maps, sigmas = np.std(best.map - analytic.map), _cosmic_sigmas(analytic.cl, best)
    return Claim(
        "Figs. 11, 12: other weights, yet the same map",
        f"weights {np.abs(paper_ga - paper_ss).max():.2f} apart",
        f"weights {weights:.2f}, maps {maps:.1f} µK apart",
        "some weight of the GA is over 0.1 from SS-ILC's, yet the maps differ by under a tenth of "
        "their rms, and the spectra by less than cosmic variance",
        verdict(weights > 0.1 and maps < analytic.map.std() / 10 and sigmas < 1, testable=is_real),
        f"The map's rms is {analytic.map.std():.1f} µK. The spectra differ by at most "
        f"{sigmas:.2f} of cosmic variance.",
    )


def _weights(analytic: Result, has_twelve: bool) -> Claim:
    paper = np.array([ss for ss, _ in published.TABLE3.values()])
    miss = np.abs(analytic.weights - paper).max() if has_twelve else np.nan
    return Claim(
        "Table 3: the weights of SS-ILC",
        "12 weights",
        f"up to {miss:.2f} away" if has_twelve else "other maps",
        "each is within 0.1 of the paper's",
        verdict(miss <= 0.1, testable=has_twelve),
        "This needs the very same files. The weights lie in a nearly flat valley, along which a "
        "change of 0.2% in the bands' gains moves them by more than "
        "their own size. The paper names no files, only “final-year” maps, so even the `paper` "
        "preset, which takes Planck's 2018 release, may not have its inputs.",
    )


def _other_methods(best: Result, is_real: bool) -> Claim:
    maps, spectra, each = [], [], []
    for name, one_map in best.sky.comparisons.items():
        maps.append(off_plane_rms(one_map - best.map) / off_plane_rms(best.map))
        spectra.append(_cosmic_sigmas(best.sky.spectrum(one_map), best))
        each.append(f"{markdown_text(name)}: {maps[-1]:.1%} and {spectra[-1]:.2f}σ.")
    worst_map, worst_spectrum = max(maps, default=np.inf), max(spectra, default=np.inf)
    return Claim(
        "Figs. 13, 14: other methods agree",
        "but for the plane",
        f"maps to {worst_map:.1%}, spectra to {worst_spectrum:.2f}σ" if maps else "none to compare",
        f"beyond {OFF_PLANE_DEG}° from the plane each map differs from GA-ILC's by under 10% in "
        "rms, and at every ℓ each spectrum differs by under 1σ of cosmic variance",
        verdict(worst_map < 0.1 and worst_spectrum < 1, testable=is_real),
        " ".join(each),
    )


def _table4(subject: str, names: Sequence[str], table4: Sequence[Row], testable: bool) -> Claim:
    rows = [row for row in table4 if row["map"] in names]
    cited, older = ([row[f"ratio, {year}"] - 1 for row in rows] for year in (2018, 2015))
    worst, worst_older = (max(misses, key=abs, default=np.nan) for misses in (cited, older))
    return Claim(
        f"Table 4: σ² of {subject}",
        ", ".join(f"{published.TABLE4[name]:.0f}" for name in names),
        f"{worst:+.2%}; with 2015's spectrum, {worst_older:+.2%}" if rows else "not in this sky",
        f"{', '.join(names)}: each is within 1%, about the step between the paper's own rows",
        verdict(abs(worst) <= 0.01, after_change=abs(worst_older) <= 0.01, testable=testable),
        "Ours is the largest difference in the table below." if rows else "",
    )
