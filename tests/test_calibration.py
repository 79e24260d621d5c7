"""The CMB survives gain errors, and clean skies raise no alarm. Every sky here is simulated."""

import logging
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import gailc
from gailc import InputError, Recipe, latitude_zones
from gailc.galaxy import galaxy

EXACT = Recipe(solver="analytic", restraint=0)
GUARDED = Recipe(solver="analytic")
MODEL = galaxy(seed=21)


def with_gains(sky, gains):
    return replace(sky, modes=sky.modes * np.reshape(gains, (-1, 1)))


def one_off(sky, band, gain):
    return with_gains(sky, np.where(np.arange(len(sky.names)) == band, gain, 1))


def cmb_kept(result):
    """The slope of the map on the input CMB, off the plane."""
    high = latitude_zones(20, nside=result.sky.resolution.nside) == 1
    cmb = result.sky.cmb[high]
    return result.map[high] @ cmb / (cmb @ cmb)


@pytest.mark.parametrize("instrument", ["paper", "litebird"])
@pytest.mark.parametrize("scatter", [1e-4, 1e-3, 1e-2])
def test_the_cmb_survives_gain_scatter(instrument, scatter):
    simulator = gailc.Simulator(MODEL, instrument=instrument, gain_scatter=scatter)
    for index in range(8):
        sky = simulator.sky(index)
        result = GUARDED.run(sky)
        true_response = result.weights @ sky.gains / sky.gains.mean()
        assert 0.97 < true_response < 1.03
        assert result.cmb_response == pytest.approx(true_response, abs=0.025)
        assert np.std(result.map - sky.cmb) < 7


@pytest.mark.parametrize("scatter", [1e-3, 3e-3, 1e-2, 3e-2])
def test_the_response_of_the_exact_minimum_is_measured(scatter):
    sky = gailc.Simulator(MODEL, gain_scatter=scatter).sky()
    result = EXACT.run(sky)
    assert result.restraint == 0
    assert result.cmb_response == pytest.approx(result.weights @ sky.gains, abs=0.04)


def test_the_gain_errors_are_nulled(mock):
    result = gailc.clean(one_off(mock, 9, 1.01))
    assert result.weights.sum() == pytest.approx(1)
    assert result.weights @ result.gain_errors == pytest.approx(0, abs=1e-9)
    assert gailc.clean(mock).gain_errors is None


def test_a_restraint_is_a_ridge_on_eq_14(mock):
    whitened = mock.modes / mock.cmb_sigma
    solved = np.linalg.solve(whitened @ whitened.T + 0.2**2 * 1085 * np.eye(12), np.ones(12))
    result = gailc.clean(mock, restraint=0.2)
    assert result.weights == pytest.approx(solved / solved.sum(), abs=1e-3)
    assert result.cost == pytest.approx(1 / solved.sum())


@pytest.mark.parametrize(
    "choices",
    [
        {"cost": "variance"},
        {"cost": "shrunk_variance", "regions": latitude_zones(20)},
        {"mask": latitude_zones(15), "bins": [(2, 16), (17, 32)], "deproject": "dust"},
        {"cost": "huber"},
        {"cost": {"reduced_variance": 1, "kurtosis": 45}},
        {"solver": "paper_ga", "prior": 3},
        {"needlets": True},
    ],
    ids=lambda choices: "-".join(choices),
)
def test_every_kind_of_recipe_keeps_the_cmb_and_says_so(choices, caplog):
    sky = gailc.Simulator(MODEL, instrument="litebird", gain_scatter=3e-3).sky()
    with caplog.at_level(logging.WARNING, "gailc"):
        result = gailc.clean(sky, **choices)
    assert result.restraint > 0
    assert "restrained" in caplog.text
    assert cmb_kept(result) > 0.95


@pytest.mark.parametrize(("field", "nside"), [("T", 64), ("E", 32)])
def test_needlets_keep_the_cmb_at_every_scale(field, nside):
    sky = gailc.Simulator(instrument="litebird", field=field, nside=nside, gain_scatter=0.01).sky()
    result = gailc.clean(sky)
    own, true = result.modes / sky.cmb_sigma, sky.cmb_modes / sky.cmb_sigma
    for chosen in (sky.resolution.ells <= 24, sky.resolution.ells > 24):
        assert own[chosen] @ true[chosen] / (true[chosen] @ true[chosen]) > 0.95


@pytest.mark.parametrize(
    "bands",
    [
        {},
        {"instrument": "litebird"},
        {"noise": False},
        {"freqs_ghz": [22.8, 33, 40.6, 60.8, 93.5], "depth_uk_arcmin": 300},
        {"freqs_ghz": [30, 70, 353], "depth_uk_arcmin": 150},
        {"freqs_ghz": [61, 94], "depth_uk_arcmin": 350},
    ],
    ids=["paper", "litebird", "no noise", "five", "three", "two"],
)
def test_clean_skies_keep_their_exact_minimum(bands):
    """600 cleanings in all."""
    simulator = gailc.Simulator(MODEL, **bands)
    for choices in (
        {},
        {"cost": "variance"},
        {"mask": latitude_zones(35)},
        {"regions": latitude_zones(8, 25)},
        {"bins": [(2, 12), (13, 32)], "mask": latitude_zones(5)},
    ):
        recipe = Recipe(solver="analytic", **choices)
        assert [recipe.plan(simulator.sky(index)).restraint for index in range(20)] == [0] * 20


def test_noise_on_small_scales_is_no_calibration_error():
    simulator = gailc.Simulator(nside=128, depth_uk_arcmin=np.geomspace(1500, 100, 12))
    assert Recipe("variance", "analytic", needlets=False).plan(simulator.sky()).restraint == 0


def test_a_bin_with_no_weight_to_spare_is_restrained_all_the_same(mock):
    sky = replace(one_off(mock, 9, 1.01), reach=np.where(np.arange(12) == 9, 32, 24))
    result = gailc.clean(sky, solver="analytic", bins=[(2, 24), (25, 32)])
    assert result.restraint > 0
    assert result.weights[0] @ np.where(np.arange(12) == 9, 1.01, 1) > 0.97


def test_close_bands_keep_their_large_weights():
    simulator = gailc.Simulator(MODEL, freqs_ghz=np.linspace(23, 31, 8), depth_uk_arcmin=20)
    for index in range(10):
        result = GUARDED.run(simulator.sky(index))
        assert result.restraint == 0
        assert np.abs(result.weights).max() > 30
        assert np.isnan(result.cmb_response)  # no reference with small weights is clean


def test_no_subset_of_the_real_bands_raises_an_alarm(lite):
    for count in (2, 3, 5, 7):
        for bands in map(list, combinations(range(8), count)):
            sky = gailc.Sky.from_maps(lite.maps[bands], lite.freqs_ghz[bands], 9)
            assert GUARDED.plan(sky).restraint == 0, bands


@pytest.mark.parametrize(("band", "gain"), [(4, 0.97), (4, 0.95), (1, 1.05)])
def test_the_real_sky_survives_one_band_that_is_off(lite, band, gain):
    weights = GUARDED.run(one_off(lite, band, gain)).weights
    assert 1 + (gain - 1) * weights[band] > 0.97


@pytest.mark.parametrize("mask", [None, latitude_zones(20)], ids=["whole", "masked"])
def test_the_real_sky_at_one_degree_raises_no_alarm(lite, mask):
    result = gailc.clean(gailc.load_sky("lite", nside=128, beam_deg=1), mask=mask)
    assert result.restraint == 0
    assert np.std(result.map - result.sky.comparisons["SMICA"]) < (10.5 if mask is None else 12)


def test_the_presets_keep_exact_ss_ilc(mock, lite):
    for sky in (mock, lite):
        result = GUARDED.run(sky)
        assert np.array_equal(result.weights, EXACT.run(sky).weights)
        assert result.cmb_response == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize("band", [2, 7, 9])
@pytest.mark.parametrize("gain", [0.5, 1.25, 3])
def test_a_gross_gain_is_refused_by_name(mock, band, gain):
    with pytest.raises(InputError, match=f"Band {mock.names[band]} seems to hold"):
        gailc.clean(one_off(mock, band, gain))


@pytest.mark.parametrize("size", [0.3, 1, 3])
def test_a_band_without_cmb_is_refused_by_name_or_used_as_a_template(mock, size):
    modes = mock.modes.copy()
    modes[6] = size * mock.cmb_sigma * np.random.default_rng(1).normal(size=1085)
    sky = replace(mock, modes=modes)
    with pytest.raises(InputError, match=r"Band 70 holds no CMB.*template"):
        gailc.clean(sky)
    exact = EXACT.run(sky)
    assert not abs(exact.cmb_response - (1 - exact.weights[6])) > 0.12  # right, or not measured
    declared = gailc.clean(replace(sky, is_template=np.arange(12) == 6))
    assert np.delete(declared.weights, 6).sum() == pytest.approx(1)
    assert cmb_kept(declared) == pytest.approx(1, abs=0.02)


def test_two_bands_without_cmb_are_refused(mock):
    modes = mock.modes.copy()
    modes[[4, 6]] = 0.5 * mock.cmb_sigma * np.random.default_rng(1).normal(size=(2, 1085))
    with pytest.raises(InputError, match=r"no single band.*template"):
        gailc.clean(replace(mock, modes=modes))


@pytest.mark.parametrize("factor", [0.2, 5])
def test_another_amplitude_of_the_theory_is_no_calibration_error(mock, factor):
    result = GUARDED.run(replace(mock, theory_cl=factor * mock.theory_cl))
    assert result.weights == pytest.approx(EXACT.run(mock).weights, abs=1e-6)


def test_a_dust_template_stands_in_for_a_band():
    sky = gailc.Simulator(MODEL, freqs_ghz=[23, 33, 41, 61, 94, 353], depth_uk_arcmin=100).sky()
    maps = [*sky.maps[:5], (sky.maps[5] - sky.cmb) / 1e4]
    freqs, depths = [*sky.freqs_ghz[:5], None], [100] * 5 + [0]
    both = gailc.Sky.from_maps(maps, freqs, 9, template=np.arange(6) == 5, depth_uk_arcmin=depths)
    whitened = both.modes / both.cmb_sigma
    solved = np.linalg.solve(whitened @ whitened.T, [1, 1, 1, 1, 1, 0])
    assert gailc.clean(both).weights == pytest.approx(solved / solved[:5].sum(), rel=1e-2)
    alone = gailc.clean(gailc.Sky.from_maps(maps[:5], freqs[:5], 9))
    assert gailc.clean(both, "shrunk_variance").reduced_variance < alone.reduced_variance
    paper = gailc.clean(both, solver="paper_ga", generations=100)
    assert paper.weights[:5].sum() == pytest.approx(1)
    assert paper.weights[5] != 0
    with pytest.raises(InputError, match="template"):
        gailc.clean(both, deproject="dust")
