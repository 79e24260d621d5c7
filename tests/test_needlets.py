"""Needlet weights, against closed forms, slow literal sums and the known CMB of simulations."""

import pickle
from dataclasses import replace

import healpy as hp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from other_skies import observe, slope

import gailc
from gailc import InputError, Needlets, harmonics
from gailc.galaxy import seds
from gailc.ilc import local_fit
from gailc.ilc.local_fit import FAINT, Tiles
from gailc.ilc.needlets import cosine_windows, default_peaks, fewest_modes
from gailc.ilc.transfer import transfer

UNPATCHED = 1e9


@pytest.fixture(scope="module")
def sky():
    return gailc.Simulator(nside=32).sky(0)


@pytest.fixture(scope="module")
def default(sky):
    return exact(sky)


@pytest.fixture(scope="module")
def few_bands():
    return gailc.Simulator(freqs_ghz=[30, 70, 143, 353], depth_uk_arcmin=300, nside=32).sky(0)


def exact(sky, cost="reduced_variance", **choices):
    return gailc.clean(sky, cost, "analytic", restraint=0, **choices)


def error(result, where=slice(None)):
    return (result.map - result.sky.cmb)[where].std()


def off_plane(nside):
    return np.abs(harmonics.latitudes(nside)) > 20


@given(st.sets(st.integers(0, 1100), min_size=1, max_size=8), st.integers(2, 1024))
def test_the_squares_of_any_windows_sum_to_one(peaks, lmax):
    found = cosine_windows(tuple(sorted(peaks)), lmax)
    assert np.allclose(np.square(found).sum(axis=0)[2:], 1, atol=1e-14)


def test_every_lmax_has_default_windows_with_enough_modes():
    for lmax in range(33, 1025):
        peaks = default_peaks(lmax, 165)
        assert len(peaks) > 1
        assert fewest_modes(peaks, lmax) > 400
        assert lmax < 48 or peaks[:2] == (0, 48)


@pytest.mark.parametrize(
    "cost",
    ["reduced_variance", "variance", "shrunk_variance", {"variance": 0.5, "shrunk_variance": 2}],
)
def test_one_window_and_no_patches_is_the_single_set_of_weights(mock, cost):
    single = exact(mock, cost)
    needlet = exact(mock, cost, needlets=Needlets([0], UNPATCHED))
    assert np.abs(needlet.map - single.map).max() < 0.02 * error(single) + 0.1
    assert needlet.cost == pytest.approx(single.cost, rel=2e-3)


def test_without_patches_each_scale_has_the_weights_of_eq_14(few_bands):
    sky = few_bands
    result = exact(sky, needlets=Needlets((0, 24, 64), UNPATCHED))
    expected = 0
    for window, weights in zip(result.domain.windows, result.weights, strict=True):
        h = window[sky.resolution.ells]
        filtered = sky.modes * h / sky.cmb_sigma
        w = np.linalg.solve(filtered @ filtered.T, np.ones(4))
        assert np.allclose(weights.T, w / w.sum(), atol=2e-3)
        expected += h**2 * (w / w.sum() @ sky.modes)
    assert sky.resolution.to_maps(result.modes - expected).std() < 0.05


@pytest.mark.parametrize(("nside", "fraction"), [(8, 0.3), (16, 0.004)])
def test_patches_equal_a_literal_sum_over_pixels(nside, fraction):
    rng = np.random.default_rng(0)
    maps, u = rng.normal(size=(3, 12 * 32**2)), rng.random(12 * 32**2)
    brightness = np.exp(rng.normal(size=12 * nside**2))
    tiles = Tiles.of(np.eye(3), maps, u, 32).pooled(nside)
    covariance, seen = tiles.patches(fraction, brightness, np.ones(len(brightness), bool))

    centres = harmonics.directions(nside)
    tile_of = hp.vec2pix(nside, *harmonics.directions(32))
    for tile in (0, 100, 400, 767):
        kernel = np.exp((centres[:, tile] @ centres - 1) / fraction)
        kernel *= np.minimum(1, max(brightness[tile], FAINT) / brightness)
        counts = kernel[tile_of] * u
        assert np.allclose(covariance[tile], maps * counts @ maps.T / counts.sum(), atol=2e-3)
        assert seen[tile] == pytest.approx(counts.mean() ** 2 / np.mean(counts**2), rel=3e-3)


def test_varying_weights_act_as_in_healpy(sky, default):
    lmax, ells = sky.resolution.lmax, sky.resolution.ells
    angles = hp.pix2ang(64, np.arange(12 * 64**2))
    expected = 0
    for window, weights in zip(default.domain.windows, default.weights, strict=True):
        alms = harmonics.to_alm(sky.noise_modes * window[ells] / sky.cmb_sigma)
        pixels = sum(
            hp.get_interp_val(w, *angles) * hp.alm2map(alm, 64)
            for w, alm in zip(weights, alms, strict=True)
        )
        expected += harmonics.to_modes(hp.map2alm(pixels, lmax)) * window[ells] * sky.cmb_sigma
    assert np.std(default.combine(sky.noise_modes) - expected) < 2e-3 * expected.std()


def test_the_weights_keep_the_cmb_and_null_what_is_deprojected(sky):
    zones, mask = gailc.latitude_zones(30), gailc.latitude_zones(5)
    result = exact(sky, deproject="dust", regions=zones, mask=mask)
    dust = seds.sed("dust", sky.freqs_ghz)
    assert np.allclose(result.combine(np.outer(sky.cmb_sed, sky.cmb_modes)), sky.cmb_modes)
    assert np.abs(result.combine(np.outer(dust / dust.max(), sky.cmb_modes))).max() < 1e-8
    assert [cell.region for cell in result.cells] == [0, 1, 0, 1]


def test_patches_follow_a_spectrum_that_differs_between_the_hemispheres():
    sky = gailc.Simulator(freqs_ghz=[100, 200], noise=False, nside=32).sky(0)
    rng, z = np.random.default_rng(0), harmonics.directions(32)[2]
    cloud = harmonics.synthesise(3 * sky.cmb_sigma * rng.normal(size=sky.cmb_sigma.shape), 32)
    foregrounds = harmonics.analyse(np.array([cloud, cloud * (3 + np.tanh(4 * z))]), 64)
    sky = replace(sky, modes=sky.cmb_modes + foregrounds)
    result = exact(sky)
    # A ratio ρ between the bands is nulled by the weights (ρ, -1) / (ρ - 1).
    assert result.weights[1][1, [0, -1]] == pytest.approx([-1 / 3, -1], rel=0.1)
    assert error(result) < 0.4 * error(exact(sky, needlets=False))


def test_with_nothing_to_gain_the_patches_leave_the_cmb_alone(sky):
    plain = replace(sky, modes=sky.cmb_modes + sky.noise_modes)
    assert error(exact(plain)) < 1.1 * error(exact(plain, needlets=Needlets(None, UNPATCHED)))


def test_a_duplicated_band_changes_nothing(sky, default):
    order = [*range(12), 3]
    per_band = ("modes", "freqs_ghz", "depth_uk_arcmin", "is_template", "noise_cl", "reach")
    doubled = {name: getattr(sky, name)[order] for name in (*per_band, "quadrupole_removed")}
    same = default.domain.needlets
    result = exact(replace(sky, names=(*sky.names, "again"), **doubled), needlets=same)
    assert np.std(result.map - default.map) < 1e-3
    assert np.allclose(result.weights[0][3], result.weights[0][12], atol=1e-6)


def test_noise_free_bands_give_a_cleaner_map(sky, default):
    result = gailc.clean(replace(sky, modes=sky.modes - sky.noise_modes))
    assert result.restraint == 0
    assert error(result, off_plane(32)) < error(default, off_plane(32))


def test_a_template_is_left_out_of_the_sum_of_weights(sky, default):
    modes = sky.modes.copy()
    modes[-1] = 1e-9 * sky.foreground_modes[-1]
    result = gailc.clean(replace(sky, modes=modes, is_template=np.arange(12) == 11))
    assert all(np.allclose(weights[:-1].sum(axis=0), 1) for weights in result.weights)
    assert error(result) < 1.1 * error(default)


def test_a_band_drops_out_of_the_scales_that_it_does_not_resolve(sky):
    def cut(reach):
        modes = sky.modes * (sky.resolution.ells <= reach[:, None])
        return replace(sky, modes=modes, reach=reach)

    result = gailc.clean(cut(np.array([50] + 11 * [64])), "shrunk_variance")
    assert result.weights[0][0].any()
    assert not result.weights[1][0].any()
    assert error(result) < 5

    lone = cut(np.where(np.arange(12) == 8, 64, 50))
    assert np.allclose(gailc.clean(lone).weights[1][8], 1)
    with pytest.raises(InputError, match="which 1 of the bands resolve"):
        gailc.clean(lone, deproject="dust")


def test_the_kept_sky_has_the_weights_of_eq_14_on_kept_pixels(few_bands):
    sky, kept = few_bands, harmonics.latitudes(32) > 20
    result = exact(sky, mask=kept, needlets=Needlets(None, UNPATCHED))
    for window, weights in zip(result.domain.windows, result.weights, strict=True):
        filtered = sky.modes * window[sky.resolution.ells] / sky.cmb_sigma
        maps = harmonics.synthesise(filtered, 32)[:, kept]
        w = np.linalg.solve(maps @ maps.T, np.ones(4))
        assert np.allclose(weights[:, 0], w / w.sum(), atol=2e-3)  # at the north pole


def test_a_mask_leaves_the_map_good_inside_the_cut(sky, default):
    result = exact(sky, mask=off_plane(32))
    assert error(result) < 1.4 * error(default)
    assert result.cl[2] == pytest.approx(harmonics.spectrum(sky.cmb_modes)[2], rel=0.1)


def test_a_region_too_small_for_a_scale_is_fitted_with_the_rest(sky, default):
    result = exact(sky, regions=harmonics.latitudes(32) > 85)
    assert result.domain.needlets == default.domain.needlets
    assert result.cells[1].effective_modes == pytest.approx(default.cells[0].effective_modes)
    assert error(result) < 1.1 * error(default)


def test_a_small_mask_merges_the_first_windows(sky):
    cap = harmonics.latitudes(32) > 65
    result = exact(sky, mask=cap)
    assert len(result.weights) == 1
    assert error(result, cap) < 0.3 * sky.cmb_rms


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"mask": gailc.latitude_zones(10)},
        {"cost": "shrunk_variance", "regions": gailc.latitude_zones(20)},
    ],
)
def test_the_large_scales_do_not_worsen_as_nside_rises(sky, mock, choices):
    def variance_at_9_degrees(template, cmb):
        lmax = template.resolution.lmax
        modes = harmonics.resize(sky.modes - sky.cmb_modes + cmb, lmax)
        clean = exact(replace(template, modes=modes), **choices).modes
        return mock.resolution.to_maps(
            harmonics.resize(clean, 32) - harmonics.resize(cmb, 32)
        ).var()

    cmbs = sky.cmb_sigma * np.random.default_rng(0).normal(size=(3, len(sky.cmb_sigma)))
    fine, coarse = (sum(variance_at_9_degrees(one, cmb) for cmb in cmbs) for one in (sky, mock))
    assert fine < coarse


def test_b_modes_gain_from_patches():
    sky, high = gailc.Simulator(instrument="litebird", field="B", nside=64).sky(0), off_plane(64)
    assert error(gailc.clean(sky), high) < 0.85 * error(exact(sky, needlets=False), high)


@pytest.mark.parametrize(("r", "theory_r"), [(0, 0.05), (0.05, 0)])
def test_b_modes_keep_the_cmb_whatever_the_theory(r, theory_r):
    """Half the difference from a sky with the CMB's sign flipped is the CMB that was kept."""
    slopes, unrestored = [], []
    for seed in range(8):
        pair = [observe("litebird", 32, seed, r=r, cmb_factor=sign) for sign in (1, -1)]
        plus, minus = (gailc.clean(one.sky("B", nside=32, r=theory_r)) for one in pair)
        kept, truth = (plus.alm - minus.alm) / 2, pair[0].true_alm("B", 64)
        slopes.append([slope(kept, truth, *span) for span in [(2, 5), (6, 12), (13, 64)]])
        unrestored.append(slope(hp.almxfl(kept, plus.transfer), truth, 13, 64))
    assert np.all(np.abs(np.mean(slopes, axis=0) - 1) < [0.1, 0.05, 0.02])  # as 8 skies can show it
    assert np.mean(unrestored) < np.mean(slopes, axis=0)[-1] - 0.005


def test_the_loss_of_one_set_of_weights_is_measured_as_its_closed_form(mock):
    """SS-ILC projects out the CMB-free maps, so a mode loses its share of the space they span."""
    whitened = mock.modes / mock.cmb_sigma
    leverage = np.square(np.linalg.qr((whitened[1:] - whitened[0]).T)[0]).sum(axis=1)
    result, ells = exact(mock), mock.resolution.ells
    found = transfer(result.domain, 0.0, np.ones(3072), repeats=20)[ells]
    for chosen in (ells <= 8, ells > 8):
        assert 1 - found[chosen].mean() == pytest.approx(leverage[chosen].mean(), rel=0.2)
    assert np.all(result.transfer == 1)


def test_a_pickle_leaves_out_the_maps_of_the_scales(sky):
    result = exact(sky)
    assert result.map.any()
    stored = pickle.dumps(result)
    assert len(stored) < 2 * len(pickle.dumps(sky))
    assert np.array_equal(pickle.loads(stored).combine(sky.modes), result.modes)


def test_the_real_sky_at_one_degree(lite):
    sky = gailc.load_sky("lite", nside=128, beam_deg=1)
    difference = gailc.clean(sky).map - sky.comparisons["SMICA"]
    assert difference.std() < 12
    modes = harmonics.resize(sky.resolution.to_modes(difference), 32)
    assert lite.resolution.to_maps(modes).std() < 4.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"peaks": []}, "must list"),
        ({"peaks": 48}, "must list"),
        ({"peaks": "0 48"}, "must list"),
        ({"peaks": range(40)}, "must list"),
        ({"peaks": [0, 4.5]}, "whole number"),
        ({"peaks": [-1, 40]}, "whole number"),
        ({"peaks": [0, 40, 40]}, "must rise"),
        ({"peaks": [0, 4, 64]}, "effective modes"),
        ({"peaks": [0, 64, 128]}, "beyond lmax"),
        ({"patch_modes": 20}, "at least 33"),
        *[({"patch_modes": bad}, "finite") for bad in (0, True, np.nan, np.inf, "300")],
    ],
)
def test_bad_settings_are_refused(sky, settings, message):
    with pytest.raises(InputError, match=message):
        gailc.clean(sky, needlets=Needlets(**settings))


def test_a_region_fitted_on_its_own_tiles_gets_the_weights_of_a_fit_everywhere():
    rng, is_north = np.random.default_rng(0), 1.0 * (harmonics.latitudes(32) > 30)
    maps = rng.normal(size=(3, len(is_north)))
    maps[0] += maps[1] * harmonics.directions(32)[0]
    own, everywhere = (
        local_fit.LocalFit(np.eye(3), maps, is_north, where, 12288, 200).solve(np.zeros((3, 0)))
        for where in (is_north, np.ones(12))
    )
    inside = harmonics.latitudes(harmonics.nside_of(own.weights.T)) > 50
    assert own.weights[inside] == pytest.approx(everywhere.weights[inside], abs=0.02)
    assert np.ptp(own.weights[inside, 1]) > 0.5
