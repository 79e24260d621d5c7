"""Claims about the trial function and about simulated skies, which any preset can test."""

from itertools import combinations

import numpy as np

from ... import harmonics
from ...ilc.recipe import Result
from ...sim.study import Study
from ...sky.sky import Sky
from ...sky.theory import dl_per_cl
from .. import published
from . import Claim, verdict

NEAR_PLANE_DEG = 10


def trial_claims(individuals: np.ndarray, pairs: np.ndarray, by_popsize: np.ndarray) -> list[Claim]:
    """Each argument is the final f of every run, (rows, runs).

    The first two are Table 1, with N_pairs counting individuals or pairs. The last is Table 2.
    """
    return [_table1(individuals, pairs), _table2(by_popsize)]


def _table1(individuals: np.ndarray, pairs: np.ndarray) -> Claim:
    literal, doubled = np.sum(individuals == 1, axis=1), np.sum(pairs == 1, axis=1)
    return Claim(
        "Table 1: the GA finds the trial function's peak",
        f"in all {len(pairs)} rows",
        f"in {np.sum(literal > 0)}; with twice the children, in {np.sum(doubled > 0)}",
        "in every row, some run reaches exactly f = 1",
        verdict(literal.all(), after_change=doubled.all()),
        f"Of {pairs.shape[1]} runs a row, {_listed(literal)} do so if N_pairs counts individuals, "
        f"as section 3.1.4 says. If it counts pairs, {_listed(doubled)} do. Every other run in "
        "this report counts pairs.",
    )


def _table2(final_f: np.ndarray) -> Claim:
    sizes = np.array([row[1] for row in published.TABLE2])
    successes, runs = np.sum(final_f == 1, axis=1), final_f.shape[1]
    # The Cochran-Armitage test for a trend in proportions.
    offsets, share = sizes - sizes.mean(), successes.sum() / final_f.size
    error = np.sqrt(share * (1 - share) * runs * offsets @ offsets)
    sigmas = successes @ offsets / error if error else 0.0
    return Claim(
        "Table 2: a larger population does better",
        f"from Popsize {sizes[0]} to {sizes[-1]}",
        f"success {successes[0] / runs:.0%} to {successes[-1] / runs:.0%}",
        "the share of runs that reach f = 1 rises with Popsize, by over 2 standard errors",
        verdict(sigmas > 2),
        f"Of {runs} runs at each Popsize, {_listed(successes)} succeed: a trend of {sigmas:.1f}σ.",
    )


def valley_claim(sky: Sky) -> Claim:
    """Fig. 3, on a simulated sky. Two weights vary, and the last keeps the sum at one."""
    steps = (sky.modes[:-1] - sky.modes[-1]) / sky.cmb_sigma
    pairs = np.array([steps[[i, j]] for i, j in combinations(range(len(steps)), 2)])
    across, along = np.linalg.svd(pairs, compute_uv=False).T  # σ² rises as their squares
    ratios = across / along
    return Claim(
        "Fig. 3: σ² has a long valley",
        "for any two weights",
        f"length over width at least {ratios.min():.1f}",
        "for every pair of free weights, the contours of σ² are over 3 times as long as wide",
        verdict(ratios.min() > 3),
        f"The median over the {len(ratios)} pairs is {np.median(ratios):.0f}.",
    )


def study_claims(study: Study, best: Result) -> list[Claim]:
    """Section 5, and what section 6 says of the mutation rate. `best` is the sky's own best run."""
    tests = (_residuals, _bias, _scatter, _no_mutation, _bound, _like_ss_ilc, _balance)
    return [*(test(study) for test in tests), _best_rate(study, best)]


def _residuals(study: Study) -> Claim:
    best, unmutated = (study.residual_maps(name).mean(axis=0) for name in ("best", "unmutated"))
    plane = np.abs(harmonics.latitudes(harmonics.nside_of(best))) < NEAR_PLANE_DEG
    in_plane = np.sum(best[plane] ** 2) / np.sum(best**2)
    return Claim(
        "Fig. 5: mutation leaves little, near the plane",
        "small and local",
        f"{best.std():.2g} µK rms, {in_plane:.0%} in the plane",
        "the mean residual has under a third of the rms that it has without mutation, and over "
        f"half of its power within {NEAR_PLANE_DEG}° of the plane",
        verdict(best.std() < unmutated.std() / 3 and in_plane > 0.5),
        f"Without mutation its rms is {unmutated.std():.3g} µK.",
    )


def _bias(study: Study) -> Claim:
    excess, error = study.bias("best")
    largest = np.abs(excess[2:] / error[2:]).max()
    paired, paired_error = study.power_bias("best")
    return Claim(
        "Fig. 6: the spectrum has no bias",
        "within 3σ at every ℓ",
        f"within {largest:.2f}σ",
        "the mean spectrum is within 3 standard errors of the theory at every ℓ",
        verdict(largest < 3),
        "With no bias at all, this rule fails about one study of 200 skies in ten, and a smaller "
        "study more often. A sharper test than the "
        f"paper's, against each sky's own input, gives {paired:+.2%} ± {paired_error:.2%}.",
    )


def _scatter(study: Study) -> Claim:
    ratio = np.mean(study.cl("best").std(axis=0, ddof=1)[2:] / study.cosmic_variance()[2:])
    return Claim(
        "Fig. 6: the errors are cosmic variance",
        "ratio 1",
        f"ratio {ratio:.3f}",
        "the scatter of C_ℓ over cosmic variance, averaged over ℓ, is within 5% of 1",
        verdict(abs(ratio - 1) < 0.05),
    )


def _no_mutation(study: Study) -> Claim:
    excess, error = study.bias("unmutated")
    is_high = excess[2:] > 3 * error[2:]
    return Claim(
        "Fig. 7: excess power without mutation",
        "3σ or more at most ℓ",
        f"at {is_high.sum()} of {len(is_high)}",
        "over half of the multipoles are over 3 standard errors high",
        verdict(is_high.mean() > 0.5),
        f"The errors are those of {study.skies} skies, where the paper has {published.SKIES}. "
        "With fewer, the same excess stands out less.",
    )


def _bound(study: Study) -> Claim:
    cl = np.array([study.mean_residual_cl(name) for name in ("best", "analytic")])
    ga, ss = np.max(cl * dl_per_cl(cl.shape[1] - 1), axis=1)
    return Claim(
        "Fig. 8: the residual power is small",
        f"at most {published.RESIDUAL_POWER_UK2} µK²",
        f"GA {ga:.2g}, SS-ILC {ss:.2g} µK²",
        "D_ℓ of neither mean residual map exceeds the paper's bound",
        verdict(max(ga, ss) <= published.RESIDUAL_POWER_UK2),
        f"The text does not say whether it bounds D_ℓ or C_ℓ. In C_ℓ the peaks are "
        f"{cl[0].max():.2g} and {cl[1].max():.2g} µK². Our foreground model is not the paper's.",
    )


def _like_ss_ilc(study: Study) -> Claim:
    ga, ss = (study.mean_residual_cl(name)[2:] for name in ("best", "analytic"))
    factor = np.median(np.maximum(ga / ss, ss / ga))
    return Claim(
        "Fig. 8: the GA's residual is SS-ILC's",
        "they agree at every ℓ",
        f"a factor of {factor:.1f} apart",
        "at over half of the multipoles, the two spectra are within a factor of 2",
        verdict(factor < 2),
        "The factor is the median over ℓ.",
    )


def best_rates(study: Study) -> np.ndarray:
    """The 5th, 50th and 95th percentile of the rate at which a sky has its best run."""
    return np.percentile(study.p_mut[study.costs.argmin(axis=1)], [5, 50, 95])


def _best_rate(study: Study, best: Result) -> Claim:
    low, median, high = best_rates(study)
    return Claim(
        "Fig. 9: the best mutation rate",
        f"{published.BEST_P_MUT:.0%}",
        f"{low:.1%} to {high:.1%} over the skies",
        "the paper's rate lies within the central 90% of the best rates of our simulated skies",
        verdict(low <= published.BEST_P_MUT <= high, testable=_spans_the_papers_rates(study)),
        f"The median over {study.skies} skies is {median:.2%}. A sweep makes one random run at "
        "each rate, so a sky's best rate is a single draw from a wide spread. That spread is for "
        f"{study.weights.shape[-1]} bands, and this sky has {len(best.sky.names)}.",
    )


def _balance(study: Study) -> Claim:
    rates = (0, published.BEST_P_MUT, published.HIGH_P_MUT)
    nearest = [np.abs(study.p_mut - rate).argmin() for rate in rates]
    none, moderate, high = np.median(study.gaps[:, nearest], axis=0)
    return Claim(
        "Fig. 10: moderate mutation beats none and much",
        f"{rates[1]:.0%} beats 0 and {rates[2]:.2%}",
        f"gap {moderate:.0%}, against {none:.0%} and {high:.0%}",
        f"over the simulated skies, the median gap to the minimum is least at {rates[1]:.0%}",
        verdict(moderate < min(none, high), testable=_spans_the_papers_rates(study)),
    )


def _spans_the_papers_rates(study: Study) -> bool:
    return bool(study.p_mut.max() >= published.HIGH_P_MUT)


def _listed(counts: np.ndarray) -> str:
    return ", ".join(map(str, counts))
