"""The replication report, and its headline numbers for programs to read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...ilc.recipe import Result
from ...sim.study import Study
from ...sky.theory import dl_per_cl
from ..claims import UNTESTED, VERDICTS, Claim
from ..claims.real_sky import OFF_PLANE_DEG, PLANCK_MAPS, off_plane_rms, over_seeds, table4_rows
from ..claims.simulations import best_rates
from ..outputs import Table, markdown_text

SPECTRA = (
    "**Table 4 under two theory spectra.** The paper cites Planck 2018's spectrum, which is "
    "gailc's default. With it, σ² of each of Planck's three CMB maps exceeds the paper's by one "
    "common factor, which points to another spectrum. Having seen that, we tried three of Planck "
    "2015's parameter sets, and TT+lowP was the nearest. So it is a fit after the fact, and no "
    "prediction. The maps and weights are the same in both columns."
)


@dataclass(frozen=True, kw_only=True)
class Report(Table):
    """A table of verdicts whose Markdown goes on to the rule and detail of each, and to Table 4."""

    claims: Sequence[Claim]
    setting: str
    table4: Table

    def markdown(self) -> str:
        summary = [{key: row[key] for key in row if key != "rule"} for row in self.rows]
        details = [
            f"- **{claim.claim}.** *{claim.verdict.capitalize()}.* Rule: {claim.rule}. {claim.detail}"
            for claim in self.claims
        ]
        parts = [Table(self.name, self.caption, summary, self.sky).markdown().strip(), self.setting]
        return "\n\n".join([*parts, "\n".join(map(str.strip, details)), self.table4.markdown()])


def replication_report(
    claims: Sequence[Claim], best: Result, analytic: Result, study: Study
) -> Report:
    """`best` is the best run of the paper's sweep on the sky, and `analytic` its SS-ILC."""
    tally = Counter(claim.verdict for claim in claims)
    counts = "; ".join(f"{verdict}: {tally[verdict]}" for verdict in VERDICTS)
    rows = [{k: v for k, v in claim._asdict().items() if k != "detail"} for claim in claims]
    ga = study.settings["ga"]
    setting = (
        f"**Rules and details.** The GA has {ga['popsize']} individuals and {ga['generations']} "
        f"generations. Claims about simulations are tested on our own ({markdown_text(study.label)})."
        f" “{UNTESTED.capitalize()}” marks a claim whose inputs this run lacks: the real sky of "
        "`lite` or `paper`, the twelve bands of `paper`, or the paper's range of rates. The paper "
        "gives most claims in words, so the thresholds are ours."
    )
    if analytic.restraint:
        setting += (
            " A calibration error was cancelling this sky's CMB, so its weights are restrained."
        )
    table4 = table4_rows(best, analytic)
    formats = {column: ".4f" if "ratio" in column else ".2f" for column in table4[0]}
    return Report(
        "replication_report",
        f"**Replication report.** Of {len(claims)} claims, {counts}.",
        rows,
        best.sky.label,
        claims=claims,
        setting=setting,
        table4=Table("table4_both_spectra", SPECTRA, table4, best.sky.label, formats),
    )


def headline(
    claims: Sequence[Claim],
    results: Mapping[str, Result],
    study: Study,
    by_seed: Sequence[Result] = (),
) -> Table:
    """The numbers that other pages quote. `results` holds "GA-ILC", "SS-ILC" and any others."""
    best, analytic = results["GA-ILC"], results["SS-ILC"]
    verdicts = [claim.verdict for claim in claims]
    residual = study.mean_residual_cl("best")
    values: dict[str, float] = {"claims": len(claims)}
    values |= {name: verdicts.count(name) for name in VERDICTS}
    values["seeds"] = len(by_seed := by_seed or [best])
    for name, found in zip(("gap", "best P_mut"), 100 * over_seeds(by_seed, analytic), strict=True):
        keys = f"{name}, 16th percentile (%)", f"{name} (%)", f"{name}, 84th percentile (%)"
        values |= zip(keys, found, strict=True)
    for which, rate in zip(("5th", "50th", "95th"), best_rates(study), strict=True):
        values[f"best P_mut of the simulated skies, {which} percentile (%)"] = 100 * rate
    values["peak residual D_l (uK2)"] = np.max(residual * dl_per_cl(len(residual) - 1))
    for row in table4_rows(best, analytic):
        for year in (2018, 2015) if row["map"] in PLANCK_MAPS else ():
            values[f"{row['map']} above Table 4, {year} (%)"] = 100 * (row[f"ratio, {year}"] - 1)
    if "SMICA" in best.sky.comparisons:
        for name, result in results.items():
            difference = result.map - best.sky.comparisons["SMICA"]
            values[f"{name} from SMICA (uK)"] = difference.std()
            values[f"{name} from SMICA, beyond {OFF_PLANE_DEG} deg (uK)"] = off_plane_rms(
                difference
            )
    rows = [{"quantity": name, "value": value} for name, value in values.items()]
    return Table("headline", "**Headline numbers.**", rows, best.sky.label, {"value": ".3g"})
