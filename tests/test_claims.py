"""Every rule of the replication report can pass, and can fail. docs/paper.md points at real code."""

import csv
import pkgutil
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import gailc
from gailc import harmonics
from gailc.paper import published
from gailc.paper.claims import CHANGED, DIFFERS, REPRODUCED, UNTESTED, real_sky, simulations
from gailc.paper.figures import report
from gailc.sky.theory import theory_cl

RATES = [0, 0.01, 0.03, 0.0625]
BEST = SimpleNamespace(p_mut=0.02, sky=SimpleNamespace(names="abc"))
PAPER_WEIGHTS = np.array(list(published.TABLE3.values())).T


def verdict_on(start, found):
    (claim,) = [claim for claim in found if claim.claim.startswith(start)]
    return claim.verdict


def successes(*counts):
    return np.where(np.arange(20) < np.array(counts)[:, None], 1.0, 0.5)


def test_the_rules_of_the_trial():
    def verdicts(*tables):
        return [claim.verdict for claim in simulations.trial_claims(*tables)]

    solved, one_missed = successes(9, 9, 9, 1, 1, 1), successes(20, 20, 20, 20, 20, 0)
    assert verdicts(solved, solved, successes(5, 8, 11, 14, 17, 20)) == [REPRODUCED] * 2
    assert verdicts(one_missed, solved, successes(10, 9, 11, 10, 12, 11)) == [CHANGED, DIFFERS]
    assert verdicts(one_missed, one_missed, successes(*[20] * 6)) == [DIFFERS] * 2


def test_the_valley_comes_from_foregrounds_that_the_bands_share(mock):
    rng = np.random.default_rng(0)
    noise, shared = rng.normal(size=mock.modes.shape), rng.normal(size=mock.modes.shape[1])
    bright = noise + 100 * np.outer(np.arange(12), shared)
    assert simulations.valley_claim(replace(mock, modes=bright)).verdict == REPRODUCED
    assert simulations.valley_claim(replace(mock, modes=noise)).verdict == DIFFERS


@pytest.fixture(scope="module")
def study(mock):
    """Made up to be just as the paper describes its own."""
    cmb = mock.cmb_sigma * np.random.default_rng(1).normal(size=(200, len(mock.cmb_sigma)))
    plane = np.exp(-((harmonics.latitudes(16) / 6) ** 2)) * (1 + harmonics.directions(16)[0])
    residual = 0.5 * harmonics.analyse(plane, 32) + 1e-3
    costs = np.tile([1500.0, 1010, 1100, 1300], (200, 1))
    costs[::2, 2] = 1005
    settings = {"p_mut": RATES, "theory_cl": mock.theory_cl, "label": "made up"}
    settings |= {"resolution": {"nside": 16, "beam_deg": 9.0, "lmax": 32}}
    settings |= {"ga": {"popsize": 400, "generations": 400}}
    maps = {"best": cmb + residual, "analytic": cmb + residual, "unmutated": 2 * cmb + 9 * residual}
    weights = {"weights": np.zeros((200, 4, 12)), "analytic_weights": np.zeros((200, 12))}
    least = np.full(200, 1000.0)
    return gailc.Study(None, settings, costs=costs, analytic_cost=least, cmb=cmb, **maps, **weights)


def test_a_study_like_the_papers_reproduces_every_claim(study):
    assert {claim.verdict for claim in simulations.study_claims(study, BEST)} == {REPRODUCED}


@pytest.mark.parametrize(
    ("claim", "change"),
    [
        ("Fig. 5", lambda s: {"best": s.cmb + 0.01 * s.cmb[0]}),  # small, but everywhere
        ("Fig. 5", lambda s: {"unmutated": s.best}),
        ("Fig. 6: the spectrum", lambda s: {"best": 1.03 * s.best}),
        ("Fig. 6: the errors", lambda s: {"best": s.best * np.resize([0.85, 1.13], (200, 1))}),
        ("Fig. 7", lambda s: {"unmutated": s.cmb}),
        ("Fig. 8: the residual", lambda s: {"analytic": s.cmb + 0.1 * s.cmb[0]}),
        ("Fig. 8: the GA", lambda s: {"analytic": (s.best + s.cmb) / 2}),
        ("Fig. 9", lambda s: {"costs": s.costs - [0, 0, 200, 0]}),
        ("Fig. 10", lambda s: {"costs": s.costs - [0, 0, 0, 295]}),
        ("Fig. 10", lambda s: {"costs": s.costs - [495, 0, 0, 0]}),
    ],
)
def test_each_rule_of_the_study_can_fail(study, claim, change):
    assert (
        verdict_on(claim, simulations.study_claims(replace(study, **change(study)), BEST))
        == DIFFERS
    )


def test_a_narrow_grid_of_rates_tests_no_claim_about_rates(study):
    narrow = replace(study, settings=study.settings | {"p_mut": [0, 0.005, 0.01, 0.015]})
    assert [claim.verdict for claim in simulations.study_claims(narrow, BEST)[-2:]] == [
        UNTESTED
    ] * 2


def as_published(mock, theory="planck2018", *, stray=0.0, ga_stray=0.0, gap=0.005, weights=0.0):
    """The best run and SS-ILC of a made-up sky whose maps have Table 4's values under `theory`."""
    sigma = np.sqrt(theory_cl(32, name=theory)[harmonics.ells(32)])
    is_quadrupole = harmonics.ells(32) == 2

    def modes(name, extra=0.0):
        size = np.linalg.norm(mock.cmb_modes / sigma)
        return mock.cmb_modes * (published.TABLE4[name] ** 0.5 / size + extra * is_quadrupole)

    others = ("SMICA", "NILC", "Commander", "WMAP ILC")
    maps = {name: mock.resolution.to_maps(modes(name, stray)) for name in others}
    sky = replace(mock, comparisons=maps)

    def result(modes, **fields):
        clean_map = mock.resolution.to_maps(modes)
        return SimpleNamespace(sky=sky, map=clean_map, cl=harmonics.spectrum(modes), **fields)

    ss, ga = PAPER_WEIGHTS
    best = result(modes("GA-ILC", ga_stray), cost=1000 * (1 + gap), weights=ga, p_mut=0.01)
    return best, result(modes("SS-ILC"), cost=1000, weights=ss + weights, restraint=0)


def test_a_sky_like_the_papers_reproduces_only_what_its_source_can_test(mock):
    def verdicts(source):
        return [claim.verdict for claim in real_sky.real_sky_claims(source, *as_published(mock))]

    assert set(verdicts("paper")) == {REPRODUCED}
    assert verdicts("lite").count(UNTESTED) == 2
    assert set(verdicts("mock") + verdicts("my_sky.yaml")) == {UNTESTED}


@pytest.mark.parametrize(
    ("claim", "change", "expected"),
    [
        ("Fig. 9", {"gap": 0.03}, DIFFERS),
        ("Figs. 11", {"ga_stray": 1}, DIFFERS),
        ("Figs. 11", {"weights": PAPER_WEIGHTS[1] - PAPER_WEIGHTS[0]}, DIFFERS),
        ("Table 3", {"weights": 0.2}, DIFFERS),
        ("Figs. 13", {"stray": 1}, DIFFERS),
        ("Table 4: σ² of Planck", {"stray": 3}, DIFFERS),
        ("Table 4: σ² of the ILC", {"ga_stray": 3}, DIFFERS),
        ("Table 4: σ² of Planck", {"theory": "planck2015"}, CHANGED),
    ],
)
def test_each_rule_of_the_real_sky_can_fail(mock, claim, change, expected):
    found = real_sky.real_sky_claims("paper", *as_published(mock, **change))
    assert verdict_on(claim, found) == expected


def test_the_report_on_an_own_sky_shows_its_smica_and_counts_its_verdicts(mock, study, tmp_path):
    best, analytic = as_published(mock)
    found = [
        *simulations.study_claims(study, BEST),
        *real_sky.real_sky_claims("my.yaml", best, analytic),
    ]
    text = report.replication_report(found, best, analytic, study).markdown()
    assert "reproduced: 8; reproduced after a change: 0; differs: 0; not tested here: 6" in text
    assert "| SMICA | 1003.35 | 1003.35 | 1.0000 |" in text
    assert "not in this sky" not in text
    report.headline(found, {"GA-ILC": best, "SS-ILC": analytic}, study).write(tmp_path)
    with (tmp_path / "headline.csv").open(encoding="utf-8") as file:
        numbers = {row["quantity"]: float(row["value"]) for row in csv.DictReader(file)}
    assert (numbers["reproduced"], numbers["gap (%)"]) == pytest.approx((8, 0.5))
    assert numbers["SS-ILC from SMICA (uK)"] < 1e-3


def test_plancks_maps_fit_table_4_under_the_2015_spectrum(lite):
    (run,) = gailc.sweep(lite, [0.01], generations=5)
    analytic = gailc.clean(lite, solver="analytic")
    assert (
        verdict_on("Table 4: σ² of Planck", real_sky.real_sky_claims("lite", run, analytic))
        == CHANGED
    )
    for row in real_sky.table4_rows(run, analytic)[2:5]:
        assert row["σ², 2018"] == pytest.approx(
            gailc.reduced_variance(lite.comparisons[row["map"]], lite)
        )
        assert row["ratio, 2015"] == pytest.approx(1, abs=0.002)


def test_the_map_of_the_paper_names_real_code(root):
    text = (root / "docs" / "paper.md").read_text(encoding="utf-8")
    rows = [line.split("|") for line in text.partition("## Our readings")[0].splitlines()]
    names = [name for row in rows if len(row) > 2 for name in re.findall(r"`([\w.]+)`", row[2])]
    assert len(names) > 10
    for name in names:
        owner, _, last = f"gailc.{name}".rpartition(".")
        if last not in getattr(pkgutil.resolve_name(owner), "__dataclass_fields__", ()):
            pkgutil.resolve_name(f"gailc.{name}")
