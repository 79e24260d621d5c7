"""The costs that are not variances, a user's own, and how `solver="ga"` fares on them."""

import pickle

import healpy as hp
import numpy as np
import pytest
from scipy import optimize, special, stats

import gailc
from gailc import CostOf, InputError, harmonics
from gailc.ilc.map_costs import PIXEL_COSTS
from gailc.ilc.solvers import search_box
from gailc.paper import league
from gailc.sky.instruments import INSTRUMENTS

HIGH = np.abs(harmonics.latitudes(16)) > 20


def by_pixels(name, maps, sky):
    skewness, kurtosis = stats.skew(maps, axis=-1), stats.kurtosis(maps, axis=-1)
    centred = maps - maps.mean(axis=-1, keepdims=True)
    unit = 1 if name.startswith("whitened") else sky.cmb_rms
    return {
        "skewness": skewness**2,
        "kurtosis": kurtosis**2,
        "negentropy": skewness**2 / 12 + kurtosis**2 / 48,
        "huber": special.huber(1, centred / unit).mean(axis=-1),
    }[name.removeprefix("whitened_")]


def whitened_by_healpy(sky):
    per_ell = np.append([0, 0], (4 * np.pi / 1085 / sky.theory_cl[2:]) ** 0.5)
    return np.array(
        [hp.alm2map(hp.almxfl(alm, per_ell), 16) for alm in harmonics.to_alm(sky.modes)]
    )


def variance(maps, pixel_weight):
    return maps**2 @ pixel_weight - (maps @ pixel_weight) ** 2


def largest(maps):
    return np.abs(maps).max(axis=1)


@pytest.fixture(scope="module")
def five_bands():
    return gailc.Simulator(freqs_ghz=[30, 70, 100, 143, 353], depth_uk_arcmin=100).sky()


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", PIXEL_COSTS)
def test_each_cost_is_its_formula_on_the_pixels(mock, name, masked):
    kept = np.abs(harmonics.latitudes(16)) >= 10 * masked
    (problem,) = gailc.Recipe(name, mask=kept).plan(mock).problems
    steps = np.geomspace(1e-5, 1, 40)[:, None] * np.random.default_rng(0).normal(size=(40, 12))
    weights = problem.quadratic_best + steps
    maps = whitened_by_healpy(mock) if name.startswith("whitened") else mock.maps
    expected = by_pixels(name, weights @ maps[:, kept], mock)
    assert problem.cost(weights) == pytest.approx(expected, rel=1e-7)


def test_on_a_variance_the_ga_starts_far_from_the_answer(mock):
    (problem,) = gailc.Recipe().plan(mock).problems
    cost, _, _ = search_box(problem)
    assert cost(np.zeros(11)) > 10 * gailc.clean(mock, solver="analytic").cost


def test_the_largest_pixel_meets_the_linear_programme(five_bands):
    maps, column = five_bands.maps, np.ones((3072, 1))
    exact = optimize.linprog(
        [0, 0, 0, 0, 0, 1],
        np.block([[maps.T, -column], [-maps.T, -column]]),
        np.zeros(6144),
        [[1, 1, 1, 1, 1, 0]],
        [1],
        bounds=(None, None),
    )
    result = gailc.clean(five_bands, largest)
    assert result.cost == pytest.approx(exact.fun, rel=1e-7)
    assert result.converged and result.spread_uk < 1e-3


def test_a_search_cut_short_says_so_and_how_far_apart_its_maps_are(mock):
    result = gailc.clean(mock, largest, max_evaluations=6000)
    assert result.evaluations == 6000 and not result.converged
    assert "6,000 evaluations" in result.stop_reason and 0.1 < result.spread_uk < 30


@pytest.mark.parametrize("name", ["skewness", "kurtosis", "negentropy", "whitened_negentropy"])
def test_moments_alone_never_give_amplified_noise(name):
    """Without the plane in the fit, a map of any size can be made as Gaussian as one likes."""
    simulator = gailc.Simulator()
    start = "reduced_variance" if name.startswith("whitened") else "variance"
    for index in range(4):
        sky, mask = simulator.sky(index), HIGH if index % 2 else None
        (bowl,) = gailc.Recipe(start, mask=mask).plan(sky).problems
        result = gailc.clean(sky, name, seed=index, mask=mask, max_evaluations=5000)
        assert bowl.cost(result.weights) <= 1.0626 * bowl.quadratic_least
        assert (result.map - sky.cmb)[HIGH].std() < 0.5 * sky.cmb_rms


@pytest.mark.parametrize("settings", [{}, {"mask": HIGH}, {"regions": gailc.latitude_zones(20)}])
def test_whole_maps_and_pixel_weights_give_the_variances(five_bands, settings):
    def mean_square(maps, pixel_weight):
        assert maps.shape[1] == 3072 and not pixel_weight.flags.writeable
        return maps**2 @ pixel_weight

    for own, name, factor in [
        (CostOf("maps", variance), "variance", 1),
        (CostOf("whitened", mean_square), "reduced_variance", 1085),
    ]:
        found = gailc.clean(five_bands, own, **settings)
        exact = gailc.clean(five_bands, name, "analytic", **settings)
        assert found.converged
        assert factor * found.cost == pytest.approx(exact.cost, rel=2e-3)  # pixels against modes
        assert (found.map - exact.map).std() < 0.1


def test_spectra_and_alm_give_the_reduced_variance(five_bands):
    def of_cl(cl):
        return cl[:, 2:] @ ((2 * np.arange(2, 33) + 1) / five_bands.theory_cl[2:])

    def of_alm(alm):
        return of_cl(np.array([hp.alm2cl(row) for row in alm]))

    exact = gailc.clean(five_bands, solver="analytic")
    for own in CostOf("cl", of_cl), CostOf("alm", of_alm):
        found = gailc.clean(five_bands, own)
        assert found.cost == pytest.approx(exact.cost, rel=1e-8)
        assert found.map == pytest.approx(exact.map, abs=1e-3)


def test_a_masked_spectrum_is_that_of_the_whitened_map_and_keeps_the_cmbs_power(five_bands):
    seen = []
    recipe = gailc.Recipe(CostOf("cl", lambda cl: seen.append(cl[0]) or cl[:, 2]), mask=HIGH)
    (problem,) = recipe.plan(five_bands).problems
    problem.cost(problem.quadratic_best[None])
    white = problem.quadratic_best @ whitened_by_healpy(five_bands)
    by_healpy = hp.anafast(white * HIGH, lmax=32, iter=0)[2:] / HIGH.mean() * 1085 / (4 * np.pi)
    assert seen[0][2:] / five_bands.theory_cl[2:] == pytest.approx(by_healpy)
    assert np.average(by_healpy, weights=2 * np.arange(2, 33) + 1) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("field", ["E", "B"])
def test_costs_work_on_polarisation(field):
    sky = gailc.Simulator(instrument="litebird", field=field).sky()
    errors = [
        (gailc.clean(sky, cost).map - sky.cmb).std()
        for cost in ("reduced_variance", "whitened_huber")
    ]
    assert errors[1] < 1.5 * errors[0]


def test_a_recipe_with_a_users_cost_can_be_pickled_and_sent_to_workers(five_bands):
    recipe = gailc.Recipe({CostOf("maps", variance): 1, largest: 1e-9, "huber": 1})
    assert pickle.loads(pickle.dumps(recipe)) == recipe
    assert recipe.cost_name == "variance + 1e-09 * largest + huber"
    for sent in recipe, gailc.Recipe("kurtosis"):
        (job,) = sent.plan(five_bands).jobs(sent)
        assert pickle.loads(pickle.dumps(job))().cost == job().cost


def test_a_misspelt_form_is_named():
    with pytest.raises(InputError, match="Did you mean 'whitened'"):
        CostOf("whiten", variance)
    with pytest.raises(InputError, match="a form and then a function"):
        CostOf(variance, "maps")


@pytest.mark.parametrize("polish", [True, False])
def test_a_weighted_sum_reaches_the_minimum_that_bfgs_finds(mock, polish):
    def total(free):
        weights = np.append(free, 1 - free.sum())
        centred = weights @ mock.maps - (weights @ mock.maps).mean()
        kurtosis = np.mean(np.square(centred**2)) / centred.var() ** 2 - 3
        return np.square(weights @ mock.modes / mock.cmb_sigma).sum() + 500 * kurtosis**2

    result = gailc.clean(mock, {"reduced_variance": 1, "kurtosis": 500}, polish=polish)
    assert result.cost == pytest.approx(total(result.weights[:-1]), rel=1e-8)
    start = gailc.clean(mock, solver="analytic").weights[:-1]
    assert result.cost <= optimize.minimize(total, start).fun * (1 + 1e-8)
    assert result.cost < total(start)


def test_sums_of_variances_stay_analytic(mock):
    cost = {"reduced_variance": 2, "variance": 0.5}
    result = gailc.clean(mock, cost, "analytic")
    assert result.cost == pytest.approx(
        2 * gailc.reduced_variance(result.map, mock) + result.map.var() / 2, rel=1e-3
    )
    assert gailc.clean(mock, cost).cost == pytest.approx(result.cost, rel=1e-8)


@pytest.mark.parametrize("offset", [0, -1048.5, -5000])
def test_a_users_cost_may_be_zero_or_negative_and_unlike_the_variance(mock, offset):
    result = gailc.clean(mock, lambda maps: gailc.reduced_variance(maps, mock) + offset)
    assert result.converged
    assert result.cost - offset == pytest.approx(
        gailc.clean(mock, solver="analytic").cost, rel=1e-8
    )


def test_the_paper_ga_takes_a_negative_users_cost(mock):
    settings = {"popsize": 40, "generations": 30, "trace": True}
    result = gailc.clean(mock, lambda maps: maps.var(axis=1) - 1e9, "paper_ga", **settings)
    assert result.cost == pytest.approx(result.map.var() - 1e9)
    assert result.cost < result.trace.costs[0, 0]


def test_a_users_cost_sees_the_kept_pixels_and_may_forbid_maps(mock):
    kept, widths = np.abs(harmonics.latitudes(16)) > 20, set()
    floor = 1.2 * gailc.clean(mock, "variance", mask=kept).cost

    def cost(maps):
        widths.add(maps.shape[1])
        return np.where(maps.var(axis=1) < floor, np.inf, maps.var(axis=1))

    result = gailc.clean(mock, cost, mask=kept, max_evaluations=5000)
    assert result.cost == pytest.approx(floor, rel=1e-4)
    assert widths == {kept.sum()}


@pytest.mark.parametrize(
    ("cost", "settings", "message"),
    [
        (lambda maps: maps[:, 0] * np.nan, {}, "NaN"),
        (lambda maps: maps.var(), {}, "one real number for each map"),
        (lambda maps: maps.var(axis=0), {}, r"shape \(3072,\)"),
        (lambda maps: None, {}, "one real number"),
        (lambda maps: 1 / 0, {}, "raised ZeroDivisionError"),
        (lambda maps: np.full(len(maps), np.inf), {}, "infinite for every map"),
        (CostOf("maps", largest), {}, "largest raised TypeError"),
        ("huber", {"max_evaluations": 0.5}, "max_evaluations"),
        ("kurtossis", {}, "Did you mean 'kurtosis'"),
        ({"variance": -1}, {}, "factor of variance"),
        ("huber", {"solver": "analytic"}, "analytic"),
        ("kurtosis", {"bins": [(2, 16), (17, 32)]}, "bins"),
    ],
)
def test_a_bad_cost_gets_a_clear_error(mock, cost, settings, message):
    with pytest.raises(InputError, match=message):
        gailc.clean(mock, cost, **settings)


@pytest.mark.parametrize("foregrounds", ["galaxy", "pysm"])
def test_shrunk_variance_beats_ss_ilc(foregrounds, request):
    if foregrounds == "pysm":
        request.getfixturevalue("lite")
    entrants = {
        cost: gailc.Recipe(cost, "analytic", restraint=0)
        for cost in ("reduced_variance", "shrunk_variance")
    }
    ss, shrunk = league.score(gailc.Simulator(foregrounds), entrants, 80, seed=1).values()
    assert ss.high_latitude_uk[0] > 1.4 * shrunk.high_latitude_uk[0]
    assert ss.full_sky_uk[0] > shrunk.full_sky_uk[0]
    assert abs(ss.power_bias[0]) > 2 * abs(shrunk.power_bias[0])


def test_shrunk_variance_needs_only_what_an_observer_has(mock):
    observed = gailc.Sky.from_maps(
        mock.maps,
        mock.freqs_ghz,
        9,
        depth_uk_arcmin=mock.depth_uk_arcmin,
        instrument_fwhm_deg=[channel.fwhm_arcmin / 60 for channel in INSTRUMENTS["paper"]],
    )
    expected = gailc.clean(mock, "shrunk_variance", "analytic").weights
    assert gailc.clean(observed, "shrunk_variance").weights == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="depth_uk_arcmin"):
        gailc.clean(gailc.Sky.from_maps(mock.maps, mock.freqs_ghz, 9), "shrunk_variance")


@pytest.mark.parametrize("bands", [2, 30])
@pytest.mark.parametrize("noise", [True, False])
def test_shrunk_variance_at_the_extremes(bands, noise):
    sky = gailc.Simulator(
        freqs_ghz=np.geomspace(40, 150, bands), depth_uk_arcmin=100, noise=noise
    ).sky()
    shrunk, ss = (
        gailc.clean(sky, cost).map - sky.cmb for cost in ("shrunk_variance", "reduced_variance")
    )
    assert shrunk.std() < 1.1 * ss.std()


def test_the_league_scores_by_the_definitions_and_sets_aside_what_a_sky_cannot_support(mock):
    simulator, entrants = gailc.Simulator(), {"SS-ILC": gailc.Recipe(solver="analytic")}
    skies = [simulator.sky(index) for index in range(3)]
    errors = np.array([entrants["SS-ILC"].run(sky).map - sky.cmb for sky in skies])
    score = league.score(simulator, entrants, 3)["SS-ILC"]
    assert score.high_latitude_uk[0] == pytest.approx(np.mean(errors[:, HIGH] ** 2) ** 0.5)
    assert score.full_sky_uk[0] == pytest.approx(np.mean(errors**2) ** 0.5)

    no_depths = gailc.Sky.from_maps(mock.maps, mock.freqs_ghz, 9)
    entrants = {"shrunk": gailc.Recipe("shrunk_variance"), **entrants}
    rows = league.on_sky(no_depths, entrants, {"CMB": mock.cmb}, simulator, 3)
    assert [row["estimator"] for row in rows] == ["SS-ILC", "shrunk (not possible here)"]
    assert rows[0]["scatter"] == pytest.approx(np.sqrt(np.mean(errors**2, axis=1)).std(ddof=1))
