"""The paper's four tables, and the ablation's."""

from collections.abc import Mapping

import numpy as np

from ...ilc.recipe import Result
from ...sky.sky import Sky
from .. import published
from ..outputs import Table


def _trial_formats(row: Mapping[str, object]) -> dict[str, str]:
    return {column: ".0%" if "success" in column else ".16g" for column in row}


def trial_variables(final_f: Mapping[str, np.ndarray]) -> Table:
    """Table 1. `final_f` holds (rows, runs) for each counting of N_pairs."""
    rows = []
    for i, (variables, popsize, generations, f) in enumerate(published.TABLE1):
        row = {"N_var": variables, "Popsize": popsize, "N_gen": generations, "paper": f}
        for pool, values in final_f.items():
            row |= {f"{pool}: best f": values[i].max(), f"{pool}: success": np.mean(values[i] == 1)}
        rows.append(row)
    caption = (
        f"**Table 1.** The best f of {values.shape[1]} runs, and the share of runs that reach "
        "exactly 1, with N_pairs counting pairs or individuals."
    )
    return Table("table1_trial_variables", caption, rows, formats=_trial_formats(row), digits=13)


def trial_popsize(final_f: np.ndarray) -> Table:
    """Table 2, from `final_f` of shape (rows, runs)."""
    rows = []
    for (_, popsize, _, f), runs in zip(published.TABLE2, final_f, strict=True):
        ours = {"best f": runs.max(), "success": np.mean(runs == 1), "worst f": runs.min()}
        rows.append({"Popsize": popsize, "paper": f, **ours})
    variables, _, generations, _ = published.TABLE2[0]
    caption = (
        f"**Table 2.** {variables} variables and {generations} generations, {len(runs)} runs a row."
    )
    return Table("table2_trial_popsize", caption, rows, formats=_trial_formats(rows[0]), digits=13)


def weights(analytic: Result, ga: Result, *, with_papers: bool) -> Table:
    """Table 3. Regions and bins have columns of their own."""
    sky, columns = analytic.sky, {}
    for method, result in (("SS-ILC", analytic), ("GA-ILC", ga)):
        sets = np.reshape(result.weights, (-1, len(sky.names)))
        for cell, values in zip(result.cells, sets, strict=True):
            region = "" if cell.region is None else f", region {cell.region}"
            bin_ = ", ℓ {} to {}".format(*cell.bin) if result.recipe.bins else ""
            columns[method + region + bin_] = values
    if with_papers:
        theirs = np.transpose(list(published.TABLE3.values()))
        columns["SS-ILC, paper"], columns["GA-ILC, paper"] = theirs
    rows = [
        {"band": band, "GHz": None if np.isnan(freq) else freq}
        | {column: values[i] for column, values in columns.items()}
        for i, (band, freq) in enumerate(zip(sky.names, sky.freqs_ghz, strict=True))
    ]
    caption = "**Table 3.** The analytic weights, and those of the best GA run."
    return Table("table3_weights", caption, rows, sky.label, dict.fromkeys(columns, ".7f"))


def reduced_variances(
    ours: Mapping[str, float],
    distance_uk: Mapping[str, float],
    sky: Sky,
    under_2015: Mapping[str, float] | None = None,
) -> Table:
    """Table 4. Given σ² under Planck 2015's spectrum too, the paper's values stand beside ours."""
    rows = []
    for method, value in ours.items():
        row = {"method": method, "σ²": value, "rms from GA-ILC (µK)": distance_uk[method]}
        if under_2015:
            theirs, earlier = (
                published.TABLE4[method.removesuffix(" (rebuilt)")],
                under_2015[method],
            )
            row |= {"σ², paper": theirs, "ratio": value / theirs}
            row |= {"σ², 2015": earlier, "ratio, 2015": earlier / theirs}
        rows.append(row)
    caption = "**Table 4.** The full-sky reduced variance (Eq. 17) of each clean map."
    if under_2015:
        caption += (
            " The theory spectrum is Planck 2018's and, in the last two columns, Planck 2015's. "
            "Each ratio is our value over the paper's."
        )
    formats = {column: ".4f" if "ratio" in column else ".2f" for column in row}
    return Table("table4_reduced_variance", caption, rows, sky.label, formats)


def ablation(gaps: Mapping[str, np.ndarray], sky: Sky) -> Table:
    """The runs of the ablation's figure."""
    rows = [
        {"variant": variant, "median gap": np.median(gap), "within 1e-8": np.mean(gap < 1e-8)}
        for variant, gap in gaps.items()
    ]
    formats = {"median gap": ".1e", "within 1e-8": ".0%"}
    return Table("stall_ablation", "The same runs.", rows, sky.label, formats)
